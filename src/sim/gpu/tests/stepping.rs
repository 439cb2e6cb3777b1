use std::collections::HashSet;

use glam::{DVec3, dvec3};

use super::{TestScene, cuboid, stone};
use crate::{
    base::math::Random,
    gpu::test_device,
    model::BodyId,
    sim::{
        Backend,
        gpu::{
            GpuBackend, buffers,
            layout::{COLOURS, Capacity, OVERFLOW, SLEEPING},
        },
    },
};

/// Stones that fall into a heap under a slab, whose many contacts cannot be coloured.
fn heap(side: u32) -> TestScene {
    let (mut scene, mut random) = (TestScene::new(), Random::new(7));
    for index in 0..side * side * 4 {
        let cell = [index % side, index / (side * side), index / side % side];
        let centre = DVec3::from(cell.map(f64::from)) * 0.9 + 0.55;
        scene
            .add([(stone(&mut random, DVec3::splat(0.45)), centre)])
            .reports_impacts = true;
    }
    let width = f64::from(side) * 0.9;
    scene.add([(
        cuboid(dvec3(width, 0.3, width)),
        dvec3(width / 2.0, 4.0, width / 2.0),
    )]);
    scene
}

#[test]
fn no_two_contacts_of_a_colour_move_one_body() {
    let mut scene = heap(16);
    // The slab may come to lie on only a few stones, but a tray touches all of its cubes.
    scene.add([(cuboid(dvec3(6.0, 0.3, 6.0)), dvec3(-20.0, 0.15, 0.0))]);
    for index in 0..36 {
        let [x, z] = [index % 6, index / 6].map(|cell| f64::from(cell) - 2.5);
        scene.add([(cuboid(DVec3::splat(0.8)), dvec3(x - 20.0, 0.7, z))]);
    }
    let Some(mut backend) = scene.start() else {
        return;
    };
    let (mut max_overflow, mut max_coloured) = (0, 0);
    for _ in 0..150 {
        let counters = backend.collide().unwrap();
        let (starts, count) = (counters.colour_starts, counters.contacts as usize);
        assert_eq!(
            starts[SLEEPING], counters.contacts,
            "every contact is solved"
        );
        let headers = backend
            .compute
            .read(buffers::contact_headers, count)
            .unwrap();
        let sorted = backend.compute.read(buffers::sort_items, count).unwrap();
        for colour in 0..COLOURS {
            let mut moved = HashSet::from([backend.counts.ground_body]);
            for item in &sorted[starts[colour] as usize..starts[colour + 1] as usize] {
                let header = headers[item[1] as usize];
                let (a, b) = (header.body_a, header.body_b);
                assert!(moved.insert(a) && (moved.insert(b) || b == backend.counts.ground_body));
            }
        }
        max_overflow = max_overflow.max(starts[SLEEPING] - starts[OVERFLOW]);
        max_coloured = max_coloured.max(starts[OVERFLOW]);
        backend.step().unwrap();
    }
    assert!(
        max_overflow > 20 && max_coloured > 1000,
        "{max_overflow} in overflow, {max_coloured} coloured"
    );
}

#[test]
fn buffers_that_start_far_too_small_change_nothing() {
    let Some(device) = test_device() else { return };
    let mut scene = heap(6);
    scene.settings.sleep = true;
    let [small, large] = [1, 20_000].map(|room| {
        let capacity = Capacity {
            pairs: room,
            contacts: room,
            reports: room,
        };
        let backend = GpuBackend::with_capacity(&device, &scene.model, scene.settings, capacity);
        let mut backend = scene.filled(backend.unwrap());
        let mut impacts = Vec::new();
        for _ in 0..80 {
            impacts.extend(backend.impacts(None).unwrap());
            backend.step().unwrap();
        }
        assert!(impacts.len() > 100);
        let contacts = backend.contacts(&scene.ids()).unwrap();
        (
            impacts,
            contacts,
            backend.states(&scene.ids()).unwrap(),
            backend.snapshot()().unwrap().impulses,
        )
    });
    assert!(small == large);
}

#[test]
fn an_island_wakes_whole_and_keeps_its_impulses() {
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    for level in 0..8 {
        scene.add([(cuboid(DVec3::ONE), dvec3(0.0, 0.5 + f64::from(level), 0.0))]);
    }
    scene.add([(cuboid(DVec3::ONE), dvec3(5.0, 0.5, 0.0))]);
    let Some(mut backend) = scene.start() else {
        return;
    };
    let run = |backend: &mut GpuBackend, steps| {
        (0..steps).for_each(|_| backend.step().unwrap());
        backend.states(&scene.ids()).unwrap()
    };
    let asleep = run(&mut backend, 120);
    assert!(asleep.iter().all(|state| state.asleep));
    let dispatches = backend.compute.usage().dispatches;
    backend.step().unwrap();
    assert_eq!(
        backend.compute.usage().dispatches,
        dispatches,
        "a scene that sleeps costs nothing"
    );

    let mut top = scene.bodies[7].0;
    top.motion = asleep[7].motion;
    backend.update_bodies(&[top]).unwrap();
    let woken = run(&mut backend, 2);
    assert!(woken[..8].iter().all(|state| !state.asleep) && woken[8].asleep);
    assert!(
        woken
            .iter()
            .all(|state| state.motion.velocity.length() < 0.02),
        "{woken:?}"
    );
}

#[test]
fn a_body_falls_through_the_one_that_it_passes_through() {
    let mut scene = TestScene::new();
    scene.add([(cuboid(DVec3::splat(2.0)), DVec3::Y)]).immovable = true;
    scene
        .add([(cuboid(DVec3::splat(0.5)), dvec3(0.5, 2.25, 0.0))])
        .ignored_body = Some(BodyId(0));
    scene.add([(cuboid(DVec3::splat(0.5)), dvec3(-0.5, 2.25, 0.0))]);
    let Some(mut backend) = scene.start() else {
        return;
    };
    (0..60).for_each(|_| backend.step().unwrap());
    let heights = backend
        .states(&[BodyId(1), BodyId(2)])
        .unwrap()
        .into_iter()
        .map(|state| state.motion.position.y);
    assert!(
        heights
            .zip([0.25, 2.25])
            .all(|(height, right)| (height - right).abs() < 0.01)
    );
}

#[test]
fn a_kinematic_body_does_not_press_a_piece_into_what_it_stands_on() {
    let mut scene = TestScene::new();
    // One cube on the ground, and one on a static plinth.
    let floors = [dvec3(0.0, 0.0, 0.0), dvec3(10.0, 2.0, 0.0)];
    for floor in floors {
        scene.add([(cuboid(DVec3::ONE), floor + 0.5 * DVec3::Y)]);
    }
    scene
        .add([(cuboid(DVec3::splat(2.0)), floors[1] - DVec3::Y)])
        .immovable = true;
    for floor in floors {
        let press = scene.add([(cuboid(dvec3(4.0, 2.0, 4.0)), floor + 2.0 * DVec3::Y)]);
        press.immovable = true;
        press.motion.velocity = -0.4 * DVec3::Y;
    }
    let Some(mut backend) = scene.start() else {
        return;
    };
    for step in 0..60 {
        backend.step().unwrap();
        for (state, floor) in backend
            .states(&[BodyId(0), BodyId(1)])
            .unwrap()
            .iter()
            .zip(floors)
        {
            let sunk = floor.y + 0.5 - state.motion.position.y;
            assert!(sunk < 0.05, "step {step}: {sunk} m into {floor}");
        }
    }
    let press = backend.states(&[BodyId(3)]).unwrap()[0].motion.position;
    assert!((press.y - 1.6).abs() < 1e-3, "{press}");
}

#[test]
fn a_scene_too_large_for_the_device_is_refused_with_the_memory_that_it_needs() {
    let Some(mut device) = crate::gpu::test_device() else {
        return;
    };
    device.binding_bytes = 1 << 20;
    let start =
        |bodies: usize| GpuBackend::new(&device, &crate::bench::boxes(bodies), super::SETTINGS);
    assert!(start(4000).is_ok());
    // This scene's bodies fit, but their contacts would not.
    let message = start(6000).err().unwrap().to_string();
    let mebibytes = message.split(' ').find_map(|word| word.parse::<u32>().ok());
    // Each box takes about 3 kB.
    assert!((15..=19).contains(&mebibytes.unwrap()), "{message}");
    for part in ["at most 1 MiB", "--backend cpu"] {
        assert!(message.contains(part), "{message}");
    }
}
