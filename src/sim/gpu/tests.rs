//! What only this back end has: shaders, records and buffers. `backend_tests` covers its stages.

use std::collections::BTreeMap;

use glam::{DVec3, dvec3};

use super::{
    GpuSolver, buffers,
    collide::Forecast,
    kernels,
    layout::{self, Capacity, Counters, SLEEPING},
    shaders::SHADERS,
};
use crate::{
    base::math::Random,
    fracture::Pattern,
    gpu::{assert_handles, assert_layouts, assert_translates, test_device},
    mesh::Solid,
    model::{Behaviour, Shape},
    sim::{
        RigidSolver,
        backend_tests::{Inspect, SETTINGS, TestScene, cuboid, heap},
        cases::CaseScene,
        rigid::{Contact, Wanted},
        rules,
        solve::ambient::Ambient,
    },
};

impl Inspect for GpuSolver {
    fn pairs(&mut self) -> Vec<[u32; 2]> {
        let count = self.collide().unwrap().pairs as usize;
        let pairs = self.compute.read(buffers::pairs, count).unwrap();
        pairs.iter().map(|pair| [pair.a, pair.b]).collect()
    }

    /// The colours are read through the sorted list, as the solver reads them.
    fn colours(&mut self) -> BTreeMap<[u32; 2], u32> {
        self.collide().unwrap();
        let counters = loop {
            self.prepare_pass().unwrap();
            self.colour(0);
            let counters = self.compute.read(buffers::counters, 1).unwrap()[0];
            if counters.coloured == counters.uncoloured {
                break counters;
            }
        };
        let (starts, count) = (counters.colour_starts, counters.contacts as usize);
        let headers = self.compute.read(buffers::contact_headers, count).unwrap();
        let sorted = self.compute.read(buffers::sort_items, count).unwrap();
        let entry = |(place, item): (u32, &[u32; 2])| {
            let header = headers[item[1] as usize];
            (
                [header.a, header.b],
                starts.partition_point(|&start| start <= place) as u32 - 1,
            )
        };
        (0..starts[SLEEPING as usize])
            .zip(&sorted)
            .map(entry)
            .collect()
    }
}

#[test]
fn every_shader_translates_to_spir_v_msl_and_hlsl() {
    (crate::sim::SHADERS.into_iter().flatten()).for_each(assert_translates);
}

#[test]
fn records_lie_as_the_shaders_expect() {
    assert_layouts(&SHADERS, &[layout::LAYOUTS, rules::LAYOUTS].concat());
}

#[test]
fn the_resident_stages_match_their_shaders() {
    macro_rules! check {
        ($($stage:ident),+) => {$({
            use super::$stage::layout::{LAYOUTS, SHADERS, buffers, kernels};
            assert_layouts(&SHADERS, LAYOUTS);
            assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
        })+};
    }
    check!(stress, impact, joints, resident);
}

#[test]
fn handles_match_the_shaders() {
    assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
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
        let rigid = GpuSolver::with_capacity(&device, &scene.model, scene.settings, capacity);
        let mut rigid = scene.filled(rigid.unwrap());
        let mut impacts = Vec::new();
        for _ in 0..80 {
            impacts.extend(rigid.blows().unwrap().unwrap_or_default());
            rigid.step().unwrap();
        }
        assert!(impacts.len() > 100);
        let contacts = rigid.contacts(&scene.ids()).unwrap();
        (
            impacts,
            contacts,
            rigid.states(&scene.ids()).unwrap(),
            rigid.snapshot()().unwrap().impulses,
        )
    });
    assert!(small == large);
}

/// The heap lands within these steps, so the colours and their sizes change from each to the next.
#[test]
fn a_step_that_does_not_suit_its_forecast_is_recorded_again_and_changes_nothing() {
    let Some(device) = test_device() else { return };
    let mut scene = heap(6);
    // It has too many contacts to be coloured.
    scene.add([(cuboid(dvec3(9.0, 0.2, 9.0)), DVec3::Y * 0.1)]);
    let [(forgetful, more_waits), (usual, waits)] = [true, false].map(|forgets| {
        let rigid = GpuSolver::new(&device, &scene.model, scene.settings);
        let mut rigid = scene.filled(rigid.unwrap());
        for _ in 0..40 {
            if forgets {
                rigid.forecast = Forecast::NONE;
            }
            rigid.step().unwrap();
        }
        (
            rigid.states(&scene.ids()).unwrap(),
            rigid.compute.usage().waits,
        )
    });
    assert!(forgetful == usual);
    assert!(more_waits > waits + 20, "{more_waits} and {waits}");
}

#[test]
fn a_step_and_its_whole_report_take_one_wait() {
    let Some(device) = test_device() else { return };
    let mut scene = TestScene::new();
    for level in 0..3 {
        let cube = scene.add([(cuboid(DVec3::ONE), DVec3::Y * (0.5 + f64::from(level)))]);
        cube.reports_impacts = true;
    }
    let mut rigid = scene.filled(GpuSolver::new(&device, &scene.model, scene.settings).unwrap());
    rigid.steps(5);
    let (ids, waits) = (scene.ids(), rigid.compute.usage().waits);
    let wanted = Wanted {
        bodies: true,
        forces_on: &ids,
        impulses_on: &[],
    };
    let report = rigid.advance(&Ambient::default(), &wanted).unwrap();
    rigid.states(&ids).unwrap();
    assert_eq!((report.watched, report.forces.len()), (ids, 3));
    assert_eq!(rigid.compute.usage().waits, waits + 1);
}

#[test]
fn a_scene_too_large_for_the_device_is_refused_with_the_memory_that_it_needs() {
    let Some(mut device) = crate::gpu::test_device() else {
        return;
    };
    device.binding_bytes = 1 << 20;
    let start = |bodies: usize| GpuSolver::new(&device, &crate::bench::boxes(bodies), SETTINGS);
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

#[test]
fn the_memory_that_a_scene_needs_includes_that_of_breaking() {
    let Some(mut device) = test_device() else {
        return;
    };
    device.binding_bytes = 4 << 20;
    let mebibytes = |bonded: bool| {
        let (mut scene, cube) = (CaseScene::new(), Solid::cuboid(DVec3::splat(24.0)));
        let behaviour = Behaviour {
            bonded,
            ..Behaviour::default()
        };
        let grid = (Pattern::Grid { cells: [24; 3] }, 1);
        scene.cut(&cube, grid, DVec3::Y * 12.0, &behaviour).unwrap();
        // The bonds can be bound, and it is for these hulls that the scene is refused.
        if let Shape::Hulls(hulls) = &mut scene.block(DVec3::ONE, DVec3::X * 20.0).unwrap().shape {
            *hulls = std::iter::repeat_n(hulls[0].clone(), 10_000).collect();
        }
        let refusal = GpuSolver::new(&device, &scene.model, SETTINGS).err();
        let message = refusal.unwrap().to_string();
        (message.split(' ').find_map(|word| word.parse::<u32>().ok())).unwrap()
    };
    // The cube has 39,744 bonds, and the stress solver alone needs over 300 bytes for each.
    assert!(mebibytes(true) > mebibytes(false) + 22);
}

#[test]
fn a_scene_that_sleeps_costs_nothing() {
    let Some(device) = test_device() else { return };
    let mut scene = TestScene::new();
    scene.settings.sleep = true;
    scene.add([(cuboid(DVec3::ONE), DVec3::Y * 0.5)]);
    let mut rigid = scene.filled(GpuSolver::new(&device, &scene.model, scene.settings).unwrap());
    rigid.steps(60);
    let dispatches = rigid.compute.usage().dispatches;
    rigid.step().unwrap();
    assert_eq!(rigid.compute.usage().dispatches, dispatches);
}

#[test]
fn a_pass_after_an_edit_searches_only_around_the_edited_body() {
    let Some(device) = test_device() else { return };
    let scene = heap(6);
    let mut rigid = scene.filled(GpuSolver::new(&device, &scene.model, scene.settings).unwrap());
    rigid.steps(30);
    let searches = |counters: Counters| counters.incremental_pairs + counters.full_search_pairs;
    let first = rigid.collide().unwrap();
    let before = rigid.contacts(&scene.ids()).unwrap();
    let mut body = scene.bodies[0].0;
    body.motion = rigid.states(&[body.id]).unwrap()[0].motion;
    rigid.update_bodies(&[body]).unwrap();
    let second = rigid.collide().unwrap();
    assert!(
        10 * searches(second) < searches(first),
        "{first:?} {second:?}"
    );
    let others = |mut contacts: Vec<Contact>| {
        let own = &scene.bodies[0].1;
        contacts.retain(|contact| !contact.pieces().any(|piece| own.contains(&piece)));
        contacts
    };
    assert!(others(rigid.contacts(&scene.ids()).unwrap()) == others(before));
}

#[test]
fn rocking_bodies_keep_their_closest_features() {
    let Some(device) = test_device() else { return };
    let (mut scene, mut random) = (TestScene::new(), Random::new(6));
    (scene.model.gravity, scene.model.ground) = (DVec3::ZERO, None);
    for index in 0..100 {
        let place = DVec3::X * 5.0 * f64::from(index);
        scene.add([(cuboid(dvec3(4.0, 1.0, 4.0)), place)]);
        let body = scene.add([(cuboid(DVec3::ONE), place + DVec3::Y * 1.02)]);
        body.motion.angular_velocity = random.direction();
    }
    let mut rigid = scene.filled(GpuSolver::new(&device, &scene.model, scene.settings).unwrap());
    rigid.steps(2);
    let counters = rigid.collide().unwrap();
    assert!(
        counters.incremental_pairs > 50 && counters.full_search_pairs < 25,
        "{counters:?}"
    );
}
