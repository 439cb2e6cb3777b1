use std::{fs, path::Path};

use glam::{DQuat, DVec3};
use tempfile::tempdir;

use super::{
    Cache, WriteLock,
    channels::{ChannelReader, ChannelWriter},
    samples::{BREAK, Sample},
};
use crate::{
    base::{
        error::{Error, Result},
        math::{Motion, Random},
    },
    model::{
        BodyId, PieceId,
        frame::{Cluster, Frame, PieceImpulse},
    },
};

fn scattered(count: usize, side: f64, middle: DVec3) -> Sample {
    let mut random = Random::new(1);
    let reach = DVec3::splat(side * (count as f64).cbrt());
    let centres = (0..count).map(|_| random.in_box(middle - reach, middle + reach));
    Sample::cubes(side, &[&Vec::from_iter(centres)])
}

fn fling(motion: &mut Motion, random: &mut Random, reach: f64) {
    motion.position += random.in_box(DVec3::splat(-reach), DVec3::splat(reach));
    let axis = random.direction();
    motion.rotation = DQuat::from_axis_angle(axis, random.unit() * std::f64::consts::TAU);
    motion.velocity = random.direction() * 30.0;
    motion.angular_velocity = random.direction() * 5.0;
}

/// The largest errors of any piece: in metres, in radians, and in metres per second.
fn errors(cache: &Cache, number: u32, original: &Frame) -> [f64; 3] {
    let read = cache.frame(number).unwrap();
    assert_eq!(read.cluster_of, original.cluster_of);
    let pieces = PieceId::enumerate(&cache.shot.pieces);
    pieces.fold([0.0; 3], |worst, (id, piece)| {
        let [a, b] = [&read, original].map(|frame| frame.piece_motion(id, piece.rest_centre));
        let angle = 2.0 * (a.rotation * b.rotation.inverse()).xyz().length();
        [
            worst[0].max(a.position.distance(b.position)),
            worst[1].max(angle),
            worst[2].max(a.velocity.distance(b.velocity)),
        ]
    })
}

fn frame_path(folder: &Path, number: u32) -> std::path::PathBuf {
    folder.join(format!("take-1/frames/{number:06}.bin"))
}

fn frame_bytes(folder: &Path, number: u32) -> u64 {
    frame_path(folder, number).metadata().unwrap().len()
}

fn refusal<T>(result: Result<T>) -> String {
    match result {
        Err(Error::Input(message)) => message,
        Err(other) => panic!("the wrong kind of error: {other}"),
        Ok(_) => panic!("it was not refused"),
    }
}

#[test]
fn the_shot_and_frame_zero_are_exact() {
    let (folder, sample) = (tempdir().unwrap(), scattered(50, 0.3, DVec3::splat(77.7)));
    let mut frame = sample.loose(|id, motion| {
        motion.velocity = DVec3::new(25.3, 0.1, id as f64 / 3.0);
        motion.angular_velocity.y = 1.234_567_890_123;
    });
    frame.impulses[7] = PieceImpulse {
        max: 0.3,
        total: 1e9,
    };
    frame.breaks.push(BREAK);
    let cache = sample.bake(folder.path(), &[frame.clone()]);
    assert_eq!(cache.shot, sample.shot);
    assert_eq!(cache.surfaces().unwrap(), sample.surfaces);
    assert_eq!(cache.frame(0).unwrap(), frame);
    assert_eq!(cache.summary().unwrap().broken_bonds, 1);
}

#[test]
fn poses_are_accurate_at_any_place_and_scale() {
    let far = DVec3::new(1e4, 0.0, -1e4);
    let cases = [(1.0, far, 1e4, 1e-4), (0.001, DVec3::ZERO, 1.0, 1e-6)];
    for (side, middle, reach, limit) in cases {
        let (folder, sample) = (tempdir().unwrap(), scattered(2000, side, middle));
        let mut random = Random::new(2);
        let flung = sample.loose(|_, motion| fling(motion, &mut random, reach));
        let cache = sample.bake(folder.path(), &[sample.still(), flung.clone()]);
        let [position, angle, velocity] = errors(&cache, 1, &flung);
        assert!(position < limit, "{position} m with {side} m cubes");
        assert!(angle < 1e-4 && velocity < 1e-5, "{angle}, {velocity}");
    }
}

#[test]
fn the_far_pieces_of_a_large_cluster_are_as_accurate() {
    let (folder, sample) = (tempdir().unwrap(), scattered(200, 50.0, DVec3::ZERO));
    let mut whole = sample.still();
    whole.cluster_of.fill(BodyId(0));
    whole.clusters = vec![Cluster::default()];
    let mut frames = vec![whole; 30];
    let mut random = Random::new(3);
    for frame in &mut frames[1..] {
        fling(&mut frame.clusters[0].motion, &mut random, 10.0);
    }
    let cache = sample.bake(folder.path(), &frames);
    assert_eq!(errors(&cache, 0, &frames[0]), [0.0; 3]);
    for (number, frame) in (0..).zip(&frames) {
        let [position, ..] = errors(&cache, number, frame);
        assert!(position < 1e-4, "{position} m in frame {number}");
    }
}

#[test]
fn a_moving_pose_takes_at_most_16_bytes_and_a_still_one_next_to_nothing() {
    const PIECES: u64 = 10_000;
    let folder = tempdir().unwrap();
    let sample = scattered(PIECES as usize, 0.5, DVec3::ZERO);
    let mut random = Random::new(4);
    let flung = sample.loose(|_, motion| {
        fling(motion, &mut random, 200.0);
        (motion.velocity, motion.angular_velocity) = Default::default();
    });
    let mut frames = vec![flung; 40];
    frames[0] = sample.still();
    sample.bake(folder.path(), &frames);
    let moving = frame_bytes(folder.path(), 1);
    assert!(moving <= 16 * PIECES, "{moving} bytes");
    for number in 3..40 {
        assert!(frame_bytes(folder.path(), number) < 200);
    }
}

#[test]
fn any_frame_needs_at_most_one_other() {
    let (folder, sample) = (tempdir().unwrap(), scattered(60, 0.5, DVec3::ZERO));
    let (mut random, mut frames) = (Random::new(5), vec![sample.still()]);
    for number in 1..60 {
        // One more piece comes to rest in each frame.
        let mut frame = frames[number - 1].clone();
        for cluster in &mut frame.clusters[number..] {
            fling(&mut cluster.motion, &mut random, 1.0);
        }
        frames.push(frame);
    }
    let cache = sample.bake(folder.path(), &frames);
    let key_of = |number| {
        let file = ChannelReader::open(&frame_path(folder.path(), number)).unwrap();
        file.one::<[u32; 2]>("frame").unwrap()[1]
    };
    for (number, frame) in (0..).zip(&frames) {
        assert!(errors(&cache, number, frame)[0] < 1e-4);
        assert_eq!(key_of(key_of(number)), key_of(number));
    }
    let key = key_of(58);
    assert!(0 < key && key < 58, "keyframe {key}");
    for number in (0..58).filter(|&number| number != key) {
        fs::remove_file(frame_path(folder.path(), number)).unwrap();
    }
    assert!(errors(&cache, 58, &frames[58])[0] < 1e-4);
    assert!(refusal(cache.verify()).contains("frame 0 is damaged"));
}

#[test]
fn every_flipped_byte_and_every_cut_names_the_frame() {
    let (folder, sample) = (tempdir().unwrap(), scattered(3, 0.5, DVec3::ZERO));
    let mut random = Random::new(6);
    let flung = sample.loose(|_, motion| fling(motion, &mut random, 1.0));
    let cache = sample.bake(folder.path(), &[sample.still(), flung]);
    let path = frame_path(folder.path(), 1);
    let intact = fs::read(&path).unwrap();
    for place in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[place] ^= 1 << (place % 8);
        for corrupt in [&flipped, &intact[..place]] {
            fs::write(&path, corrupt).unwrap();
            assert!(refusal(cache.frame(1)).contains("frame 1 is damaged"));
        }
    }
    fs::copy(frame_path(folder.path(), 0), &path).unwrap();
    assert!(refusal(cache.frame(1)).contains("another frame"));
    assert!(cache.frame(0).is_ok());
}

#[test]
fn unknown_channels_are_skipped_and_invalid_ones_refused() {
    let (folder, sample) = (tempdir().unwrap(), scattered(1, 0.5, DVec3::ZERO));
    let cache = sample.bake(folder.path(), &[sample.still()]);
    let read_with = |name: &str, value: u32| {
        let mut file = ChannelWriter::default();
        file.put(name, [value]);
        file.put("frame", [[0u32; 2]]);
        file.put("clusters", [1u32]);
        file.write(&frame_path(folder.path(), 0)).unwrap();
        cache.frame(0)
    };
    assert_eq!(read_with("from the future", 9).unwrap(), sample.still());
    for name in ["piece.cluster", "break.bond", "pose.mask", "clusters"] {
        assert!(refusal(read_with(name, 9)).contains("frame 0"), "{name}");
    }
}

#[test]
fn a_newer_version_is_neither_read_nor_overwritten() {
    let (folder, sample) = (tempdir().unwrap(), scattered(1, 0.5, DVec3::ZERO));
    sample.bake(folder.path(), &[sample.still()]);
    let marker = r#"{"format": "spalt cache", "version": 2, "more": true}"#;
    fs::write(folder.path().join("spalt-cache.json"), marker).unwrap();
    assert!(refusal(Cache::open(folder.path())).contains("newer spalt"));
    assert!(refusal(WriteLock::new(folder.path())).contains("version 2"));
}

#[test]
fn what_is_not_a_cache_is_left_alone() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "mine").unwrap();
    assert!(refusal(WriteLock::new(folder.path())).contains("not a spalt cache"));
    assert!(refusal(WriteLock::new(&file)).contains("is a file"));
    assert!(refusal(Cache::open(folder.path())).contains("not a spalt cache"));
    drop(WriteLock::new(&folder.path().join("unused")).unwrap());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}

#[test]
fn a_new_bake_replaces_the_old_one_but_not_the_users_files() {
    let (folder, sample) = (tempdir().unwrap(), scattered(1, 0.5, DVec3::ZERO));
    sample.bake(folder.path(), &vec![sample.still(); 3]);
    let own = ["a.csv", "take-1/b.png", "take-1/frames/1.bin"].map(|f| folder.path().join(f));
    own.iter().for_each(|file| fs::write(file, "mine").unwrap());
    assert_eq!(sample.bake(folder.path(), &[sample.still()]).last_frame, 0);
    assert!(!frame_path(folder.path(), 0).exists());
    assert!(own.iter().all(|file| file.exists()));
}

#[test]
fn a_running_bake_can_be_read_but_not_joined() {
    let (folder, sample) = (tempdir().unwrap(), scattered(1, 0.5, DVec3::ZERO));
    let _writer = sample.start(folder.path(), 9, &vec![sample.still(); 3]);
    let cache = Cache::open(folder.path()).unwrap();
    assert_eq!(cache.summary().unwrap().frames, 2);
    assert!(cache.status_warning().unwrap().contains("frame 2 of 9"));
    assert!(refusal(WriteLock::new(folder.path())).contains("another bake"));
}

#[test]
fn a_failed_bake_keeps_its_frames_and_the_last_good_bake() {
    let (folder, sample) = (tempdir().unwrap(), scattered(2, 0.5, DVec3::ZERO));
    sample.bake(folder.path(), &vec![sample.still(); 5]);
    let mut writer = sample.start(folder.path(), 9, &vec![sample.still(); 2]);
    let lost = sample.loose(|id, motion| motion.velocity.x = [0.0, f64::NAN][id]);
    let message = writer.append(&lost).unwrap_err().to_string();
    assert!(message.contains("object0/1") && message.contains("frame 2"));
    drop(writer);

    let good = Cache::open(folder.path()).unwrap();
    assert_eq!(good.last_frame, 4);
    assert!(good.status_warning().unwrap().contains("failed-2"));
    let failed = Cache::open(&folder.path().join("failed-2")).unwrap();
    assert_eq!(failed.last_frame, 1);
    assert!(good.verify().is_ok() && failed.verify().is_ok());
}
