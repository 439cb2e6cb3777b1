use glam::{DQuat, DVec3, Vec3A, Vec3Swizzles};
use tempfile::tempdir;

use super::{
    Renderer, Settings, SheetLayout, Size, frame_delays, picture::Picture, representative_frames,
    shape::Shape, world::World, write_gif,
};
use crate::{
    base::math::Random,
    cache::{
        Cache,
        samples::{BREAK, Sample},
    },
    model::{Camera, frame::Frame},
};

const SETTINGS: Settings = Settings::new(Size::new(160, 90), 4);

/// A point's normalised screen coordinates, from -1 to 1 with y up.
fn on_screen(camera: &Camera, point: DVec3) -> [f64; 2] {
    let seen = camera.rotation().inverse() * (point - camera.position);
    let place = seen.xy() / -seen.z / (Camera::FIELD_OF_VIEW / 2.0).tan();
    [place.x / SETTINGS.size.aspect(), place.y]
}

fn pixel_at(picture: &Picture, camera: &Camera, point: DVec3) -> [u8; 3] {
    let ([x, y], Size { width, height }) = (on_screen(camera, point), picture.size);
    let (column, row) = ((1.0 + x) * width as f64, (1.0 - y) * height as f64);
    picture.pixels[row as usize / 2 * width + column as usize / 2]
}

/// A ball from 500 m away hits a 2 m column in frame 20, and flings one piece just as far.
fn column_shot(place: DVec3, scale: f64) -> (Sample, Vec<Frame>) {
    let at = |x: f64, y: f64| place + DVec3::new(x, y, 0.0) * scale;
    let column = Vec::from_iter((0..10).map(|level| at(0.0, 0.1 + 0.2 * f64::from(level))));
    let sample = Sample::cubes(0.2 * scale, &[&column, &[at(-500.0, 1.0)]]);
    let frame = |number: u32| {
        let since = f64::from(number.saturating_sub(19)) / 20.0;
        let mut frame = sample.loose(|id, motion| {
            let distance = match id {
                10 => 25.0 * f64::from(number),
                5 => 500.0 * since,
                _ => 0.15 * id as f64 * since,
            };
            motion.position.x += distance * scale;
            motion.velocity.x = if id == 10 { 600.0 } else { 0.0 };
        });
        frame.breaks.extend((number == 20).then_some(BREAK));
        frame
    };
    let frames = (0..=40).map(frame).collect();
    (sample, frames)
}

fn with_column_shot(test: impl FnOnce(&Cache)) {
    let (folder, (sample, frames)) = (tempdir().unwrap(), column_shot(DVec3::ZERO, 1.0));
    test(&sample.bake(folder.path(), &frames));
}

#[test]
fn rays_hit_what_brute_force_hits() {
    let mut random = Random::new(1);
    let mut point = || random.in_box(DVec3::splat(-12.0), DVec3::splat(12.0));
    // There are enough cubes for a parallel build, and many of them coincide.
    let mut centres = Vec::from_iter((0..9000).map(|_| point()));
    centres[..100].fill(DVec3::ONE);
    let sample = Sample::cubes(0.5, &[&centres]);
    let frame = sample.loose(|_, motion| motion.rotation = DQuat::from_scaled_axis(point()));
    let shapes = Vec::from_iter(sample.surfaces.iter().cloned().map(Shape::new));
    let world = World::new(
        &sample.shot,
        &sample.shot.header.materials,
        (&shapes, Default::default()),
        &frame,
        &Default::default(),
        DVec3::ZERO,
    );
    let mut hits = 0;
    for _ in 0..300 {
        let (origin, direction) = (point(), point().normalize());
        let entries = frame.clusters.iter().filter_map(|cluster| {
            let to_local = cluster.motion.rotation.inverse();
            let start = to_local * (origin - cluster.motion.position);
            let [a, b] = [-0.25, 0.25].map(|side| (side - start) / (to_local * direction));
            let entry = a.min(b).max_element();
            (entry > 0.0 && entry < a.max(b).min_element()).then_some(entry)
        });
        let expected = entries.min_by(f64::total_cmp);
        let (origin, direction) = (origin.as_vec3a(), direction.as_vec3a());
        let hit = world.closest_hit(origin, direction, 100.0);
        assert_eq!(hit.is_some(), expected.is_some());
        assert_eq!(
            world.is_occluded(origin, direction, 100.0),
            expected.is_some()
        );
        if let (Some(hit), Some(expected)) = (hit, expected) {
            assert!((f64::from(hit.distance) - expected).abs() < 1e-3);
            assert!(hit.normal.dot(direction) < 0.0);
            assert!(!world.is_occluded(origin, direction, hit.distance * 0.99));
            hits += 1;
        }
    }
    assert!((100..290).contains(&hits), "{hits} hits");
    assert!(world.is_occluded(Vec3A::new(1.0, 1.0, 50.0), Vec3A::NEG_Z, 100.0));
}

#[test]
fn rays_hit_nothing_in_an_empty_world() {
    let world = World::placed(&[], &[], |_| DVec3::ZERO, DVec3::ZERO);
    for direction in [Vec3A::NEG_Y, Vec3A::ONE.normalize(), Vec3A::NAN] {
        assert!(world.closest_hit(Vec3A::ONE, direction, 100.0).is_none());
    }
}

#[test]
fn a_cube_casts_a_shadow_darkens_its_foot_and_shows_its_inner_face() {
    let mut sample = Sample::cubes(1.0, &[&[DVec3::Y * 0.5]]);
    let camera = Camera::new(DVec3::new(3.0, 3.0, 3.0), DVec3::Y * 0.5);
    sample.shot.header.camera = Some(camera);
    sample.shot.header.materials[0].inner_colour = [0.65, 0.26, 0.13];
    let folder = tempdir().unwrap();
    let cache = sample.bake(folder.path(), &[sample.still()]);
    let size = Size::new(480, 270);
    let renderer = Renderer::new(&cache, &Settings { size, ..SETTINGS }).unwrap();
    assert_eq!(renderer.camera, camera);
    let picture = renderer.picture(0).unwrap();
    let at = |point: [f64; 3]| pixel_at(&picture, &camera, point.into()).map(i32::from);

    let [inner, outer] = [at([0.5, 0.5, 0.0]), at([0.0, 0.5, 0.5])];
    assert!(inner[0] > inner[2] + 25 && (outer[0] - outer[2]).abs() < 10);
    let (open, foot) = (at([-0.7, 0.0, 1.6])[1], at([0.2, 0.0, 0.54])[1]);
    assert!(foot < open - 3, "{foot} at the foot, {open} in the open");
    let away = -renderer.tracer.environment.to_sun.as_dvec3();
    let shadow = at((DVec3::new(0.4, 0.8, -0.3) + away * (0.8 / -away.y)).into())[1];
    assert!(shadow < open - 25, "{shadow} in shadow, {open} in the open");
}

#[test]
fn the_camera_frames_the_target_and_not_what_flies_far() {
    let far = DVec3::new(1e4, 0.0, -1e4);
    for (place, scale) in [(DVec3::ZERO, 1.0), (far, 0.01), (far, 100.0)] {
        let (folder, (sample, frames)) = (tempdir().unwrap(), column_shot(place, scale));
        let cache = sample.bake(folder.path(), &frames);
        let camera = Renderer::new(&cache, &SETTINGS).unwrap().camera;
        let [foot, top] = [0.0, 2.0].map(|y| on_screen(&camera, place + DVec3::Y * y * scale));
        assert!(foot.into_iter().chain(top).all(|place| place.abs() < 1.0));
        assert!(top[1] - foot[1] > 1.2, "it spans {foot:?} to {top:?}");
        assert!(camera.position.x < place.x, "the struck side is hidden");
    }
}

#[test]
fn a_lone_falling_body_stays_in_view() {
    let sample = Sample::cubes(1.0, &[&[DVec3::Y * 30.0]]);
    let frame = |number: u32| {
        sample.loose(|_, motion| {
            motion.position.y -= f64::from(number);
            motion.velocity.y = -24.0;
        })
    };
    let folder = tempdir().unwrap();
    let cache = sample.bake(folder.path(), &Vec::from_iter((0..30).map(frame)));
    let camera = Renderer::new(&cache, &SETTINGS).unwrap().camera;
    for height in [0.5, 30.5] {
        assert!(on_screen(&camera, DVec3::Y * height)[1].abs() < 1.0);
    }
}

#[test]
fn pictures_do_not_depend_on_the_thread_count() {
    with_column_shot(|cache| {
        let [one, four] = [1, 4].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let render = || Renderer::new(cache, &SETTINGS)?.picture(25);
            pool.build().unwrap().install(render).unwrap()
        });
        assert!(one == four);
    });
}

#[test]
fn a_sheet_shows_both_ends_and_the_moment_of_impact() {
    with_column_shot(|cache| {
        let frames = representative_frames(cache).unwrap();
        assert_eq!((frames.len(), frames[0], frames[11]), (12, 0, 40));
        assert!(frames.is_sorted_by(|a, b| a < b), "{frames:?}");
        assert!(frames.contains(&19) && frames.contains(&20), "{frames:?}");
    });
    let smallest = SheetLayout::new(256, Some(Size::new(16, 16)));
    assert_eq!(smallest.tile, Size::new(1, 1));
}

#[test]
fn a_gif_keeps_the_shots_own_time() {
    for fps in [12.0, 23.976, 60.0, 240.0] {
        let table = frame_delays(&Vec::from_iter(0..480), fps);
        let hundredths: f64 = table.iter().map(|entry| f64::from(entry.1)).sum();
        assert!((hundredths - 48000.0 / fps).abs() <= 2.0, "{fps} fps");
        assert!(table.iter().all(|entry| entry.1 >= 2));
    }
}

#[test]
fn a_gif_plays_back_as_the_pictures() {
    with_column_shot(|cache| {
        let (folder, renderer) = (tempdir().unwrap(), Renderer::new(cache, &SETTINGS).unwrap());
        let (path, frames) = (folder.path().join("a.gif"), [0, 1, 25, 30, 35, 40]);
        write_gif(&renderer, &frame_delays(&frames, 24.0), &path, &|| ()).unwrap();
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let mut decoder = options
            .read_info(std::fs::File::open(path).unwrap())
            .unwrap();
        let mut shown = vec![0; 160 * 90 * 4];
        for frame in frames {
            let image = decoder.read_next_frame().unwrap().unwrap();
            let pixels = shown.chunks_mut(4).zip(image.buffer.chunks(4));
            pixels
                .filter(|(_, new)| new[3] > 0)
                .for_each(|(old, new)| old.copy_from_slice(new));
            let picture = renderer.picture(frame).unwrap();
            let pairs = shown.chunks(4).zip(&picture.pixels);
            let errors = pairs.map(|(a, b)| a[1].abs_diff(b[1]));
            assert!(errors.filter(|&error| error > 12).count() < 50);
        }
        assert!(decoder.read_next_frame().unwrap().is_none());
    });
}
