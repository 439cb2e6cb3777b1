//! The shaders' lattice against the host's, on the same islands in step after step.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, dvec3};

use super::{
    DeviceLattice, SHADERS,
    layout::{LAYOUTS, buffers, kernels},
};
use crate::{
    base::material::{BUILT_IN, CONCRETE, Material},
    fracture::Pattern,
    gpu::{Device, assert_handles, assert_layouts, assert_translates, test_device},
    mesh::{Bounds, Solid},
    model::{Anchor, Behaviour, BondId, Model, PieceId},
    sim::{
        Damping, Processor, SolverOptions,
        cases::CaseScene,
        impact::{
            ImpactContext, ImpactSolver, ImpactState, islands::Island, lattice, outcome::Outcome,
            places::Places, posed::PosedIsland,
        },
        solve::joints::Joints,
        split::{breakage::Breakage, clusters::Clusters},
        stress::StressSolver,
    },
};

const STEP_RATE: f64 = 240.0;

/// What one lattice has found.
#[derive(Debug, PartialEq)]
struct Found {
    velocities: BTreeMap<u32, DVec3>,
    stresses: BTreeMap<u32, DVec3>,
    utilisations: BTreeMap<u32, DVec3>,
    broken: BTreeSet<BondId>,
    crushed: BTreeSet<PieceId>,
    momentum: DVec3,
}

/// Steps the CPU back end, with `device` for the lattices if there is one. `observe` sees each step's
/// islands as one. Returns the number of broken bonds, and the last body's velocity.
fn simulate(
    model: &Model,
    steps: u64,
    mut device: Option<&mut DeviceLattice>,
    mut observe: impl FnMut(&ImpactContext, &Places, &Island),
) -> (usize, DVec3) {
    let options = SolverOptions {
        fps: STEP_RATE,
        step_rate: None,
        substeps: None,
        sleep: false,
        damping: Damping::NONE,
    };
    let (settings, mut clusters) = (options.settings(model), Clusters::new(model));
    let (mut backend, ids) = (
        Processor::Cpu.backend(model, settings).unwrap(),
        clusters.ids(),
    );
    let body = |&id| {
        (
            clusters.initial_body(id, model),
            &clusters.get(id).pieces[..],
        )
    };
    backend
        .set_bodies(&Vec::from_iter(ids.iter().map(body)))
        .unwrap();
    let (solver, backend) = (ImpactSolver::new(model, &clusters, settings), &mut *backend);
    let (mut state, mut stress) = (ImpactState::default(), StressSolver::new(model, &settings));
    let mut joints = Joints::new(model);
    let mut breakage = Breakage {
        model,
        clusters: &mut clusters,
        breaks: &mut Vec::new(),
        time: 0.0,
    };
    for step in 0..steps {
        (stress.break_overloaded_bonds(step, &mut breakage, backend, None)).unwrap();
        let context = solver.context(&state, &stress, breakage.clusters);
        let islands = context.islands(
            backend.blows().unwrap().unwrap_or_default(),
            Vec::new(),
            backend,
        );
        if let Some(island) = Island::merged(islands.unwrap()) {
            observe(&context, &solver.places, &island);
        }
        let device = device.as_deref_mut();
        (solver.break_on_impact(
            &mut state,
            &stress,
            &mut joints,
            &mut breakage,
            backend,
            device,
        ))
        .unwrap();
        backend.step().unwrap();
    }
    let last = backend.states(&ids[ids.len() - 1..]).unwrap()[0];
    (breakage.breaks.len(), last.motion.velocity)
}

impl Found {
    fn new(outcome: Outcome, posed: &PosedIsland) -> Self {
        let (model, clusters) = (posed.context.model, posed.context.clusters);
        let mut velocities = BTreeMap::new();
        for (id, motion) in posed.island.bodies.iter().chain(&outcome.bodies) {
            let velocity = |&piece: &PieceId| (piece.0, motion.velocity_at(posed.centre_of(piece)));
            velocities.extend(clusters.get(*id).pieces.iter().map(velocity));
        }
        for own in &outcome.pieces {
            *velocities.entry(own.piece.0).or_default() += own.velocity.linear.as_dvec3();
        }
        let momentum =
            |(&id, velocity): (&u32, &DVec3)| velocity * model.piece(PieceId(id)).mass.mass;
        Self {
            momentum: velocities.iter().map(momentum).sum(),
            velocities,
            stresses: (outcome.bonds.iter())
                .map(|own| (own.bond.0, own.stress.mean.as_dvec3()))
                .collect(),
            utilisations: (outcome.pieces.iter())
                .map(|own| (own.piece.0, DVec3::X * f64::from(own.utilisation)))
                .collect(),
            broken: outcome.breaks.iter().map(|event| event.bond).collect(),
            crushed: outcome.crushed.into_iter().collect(),
        }
    }

    fn on_device(
        device: &mut DeviceLattice,
        context: &ImpactContext,
        places: &Places,
        island: &Island,
    ) -> Self {
        let running = device.start(PosedIsland::new(context, places, island));
        let outcome = running.unwrap().unwrap().finish().unwrap();
        Self::new(outcome, &PosedIsland::new(context, places, island))
    }
}

/// What the host and the device find in each step of a simulation on the CPU.
fn twins(model: &Model, steps: u64, device: &Device) -> Vec<[Found; 2]> {
    let (mut device, mut all) = (DeviceLattice::new(device, 0).unwrap(), Vec::new());
    simulate(model, steps, None, |context, places, island| {
        let on_host = lattice::solve(context, places, island);
        let on_host = Found::new(on_host, &PosedIsland::new(context, places, island));
        all.push([
            on_host,
            Found::on_device(&mut device, context, places, island),
        ]);
    });
    all
}

/// A ball of 260 kg is about to hit a wall.
fn struck_wall(material: Material, anchor: Option<Anchor>, speed: f64, seed: u64) -> Model {
    let (mut scene, size) = (CaseScene::of(material), dvec3(2.0, 2.0, 0.2));
    let behaviour = Behaviour {
        anchor,
        ..Behaviour::default()
    };
    let pattern = (Pattern::Voronoi { pieces: 150 }, seed);
    (scene.cut(&Solid::cuboid(size), pattern, DVec3::Y, &behaviour)).unwrap();
    (scene.steel_ball(0.2, dvec3(0.1, 1.4, -0.301), DVec3::Z * speed)).unwrap();
    scene.model
}

/// A spinning block lands in its eleventh step, when its bonds have turned since frame 0.
fn landing_block(speed: f64, seed: u64) -> Model {
    let (mut scene, size) = (CaseScene::new(), dvec3(1.0, 0.5, 0.7));
    let behaviour = Behaviour {
        velocity: DVec3::NEG_Y * speed,
        angular_velocity: dvec3(0.0, 10.0, 1.0),
        ..Behaviour::default()
    };
    let pattern = (Pattern::Voronoi { pieces: 150 }, seed);
    let height = 0.26 + speed * 10.5 / STEP_RATE;
    (scene.cut(&Solid::cuboid(size), pattern, DVec3::Y * height, &behaviour)).unwrap();
    scene.model
}

/// The norm of the device's differences from the host's values, over the norm of those.
fn difference(all: &[[Found; 2]], values: impl Fn(&Found) -> &BTreeMap<u32, DVec3>) -> f64 {
    let (mut error, mut size) = (0.0, 0.0);
    for [on_host, on_device] in all {
        for (key, &value) in values(on_host) {
            error +=
                value.distance_squared(values(on_device).get(key).copied().unwrap_or_default());
            size += value.length_squared();
        }
    }
    (error / size).sqrt()
}

/// How many items both sides list, and how many either does.
fn agreement<T: Ord>(all: &[[Found; 2]], items: impl Fn(&Found) -> &BTreeSet<T>) -> [f64; 2] {
    let sets = all.iter().map(|twins| twins.each_ref().map(&items));
    sets.fold([0.0; 2], |[both, either], [a, b]| {
        [
            both + a.intersection(b).count() as f64,
            either + a.union(b).count() as f64,
        ]
    })
}

#[test]
fn the_shaders_translate_and_match_the_host() {
    SHADERS.iter().for_each(assert_translates);
    assert_layouts(&SHADERS, LAYOUTS);
    assert_handles(&SHADERS, buffers::ALL, kernels::ALL);
}

/// The wall is preloaded by its weight, and its swing cracks it. The host coasts in a blow's first step,
/// so there its time steps are not the device's.
#[test]
fn a_ringing_wall_moves_and_cracks_alike() {
    let Some(device) = test_device() else { return };
    let foot = Bounds::of([dvec3(-2.0, -1.0, -1.0), dvec3(2.0, 0.3, 1.0)]);
    for anchor in [Anchor::Ground, Anchor::Box(foot)] {
        let of_seed =
            |seed| twins(&struck_wall(CONCRETE, Some(anchor), 1.0, seed), 5, &device).split_off(1);
        let all = Vec::from_iter((1..=2).flat_map(of_seed));
        let differences = [
            difference(&all, |found| &found.velocities),
            difference(&all, |found| &found.stresses),
            difference(&all, |found| &found.utilisations),
        ];
        assert!(differences.iter().all(|&own| own < 2e-3), "{differences:?}");
        let [both, either] = agreement(&all, |found| &found.broken);
        assert!(both > 10.0 && both == either, "{both} of {either}");
    }
}

#[test]
fn hard_blows_break_and_crush_alike() {
    let Some(device) = test_device() else { return };
    let glass = BUILT_IN.iter().find(|entry| entry.0 == "glass").unwrap().1;
    let scenes = [
        (struck_wall(CONCRETE, Some(Anchor::Ground), 10.0, 1), 4),
        (struck_wall(glass, Some(Anchor::Ground), 5.0, 1), 2),
        (landing_block(2.0, 1), 15),
        (landing_block(15.0, 1), 14),
    ];
    let mut all = Vec::new();
    for (model, steps) in scenes {
        let own = twins(&model, steps, &device);
        let [both, either] = agreement(&own, |found| &found.broken);
        assert!(both > 100.0 && both > 0.9 * either, "{both} of {either}");
        let velocities = difference(&own, |found| &found.velocities);
        assert!(velocities < 0.05, "{velocities}");
        all.extend(own);
    }
    let [both, either] = agreement(&all, |found| &found.crushed);
    assert!(both > 30.0 && both > 0.9 * either, "{both} of {either}");
}

#[test]
fn free_bodies_keep_their_momentum() {
    let Some(device) = test_device() else { return };
    let mut model = struck_wall(CONCRETE, None, 10.0, 1);
    (model.gravity, model.ground) = (DVec3::ZERO, None);
    let first = DVec3::Z * 10.0 * model.pieces[model.pieces.len() - 1].mass.mass;
    let [_, found] = &twins(&model, 1, &device)[0];
    assert!(!found.broken.is_empty());
    assert!(
        found.momentum.distance(first) < 1e-5 * first.length(),
        "{}",
        found.momentum
    );
}

/// A resumed bake has fresh buffers.
#[test]
fn what_earlier_steps_left_in_the_buffers_changes_no_bit() {
    let Some(device) = test_device() else { return };
    let (mut used, mut steps) = (DeviceLattice::new(&device, 0).unwrap(), 0);
    simulate(
        &landing_block(15.0, 2),
        14,
        None,
        |context, places, island| {
            let fresh = &mut DeviceLattice::new(&device, 0).unwrap();
            let [a, b] =
                [&mut used, fresh].map(|own| Found::on_device(own, context, places, island));
            assert_eq!(a, b);
            steps += 1;
        },
    );
    assert!(steps >= 3);
}

#[test]
fn a_ball_leaves_a_wall_alike_and_the_host_takes_what_cannot_be_bound() {
    let Some(mut device) = test_device() else {
        return;
    };
    let model = struck_wall(CONCRETE, Some(Anchor::Ground), 10.0, 1);
    let on_host = simulate(&model, 8, None, |_, _, _| ());
    let mut lattice = DeviceLattice::new(&device, 0).unwrap();
    let on_device = simulate(&model, 8, Some(&mut lattice), |_, _, _| ());
    assert!(lattice.usage().dispatches > 1000);
    assert!(
        on_host.0.abs_diff(on_device.0) < on_host.0 / 4,
        "{on_host:?}, {on_device:?}"
    );
    assert!(
        on_host.1.distance(on_device.1) < 0.5,
        "{on_host:?}, {on_device:?}"
    );

    device.binding_bytes = 4096;
    let mut cramped = DeviceLattice::new(&device, 0).unwrap();
    assert_eq!(
        simulate(&model, 3, Some(&mut cramped), |_, _, _| ()),
        simulate(&model, 3, None, |_, _, _| ())
    );
    assert_eq!(cramped.usage().dispatches, 0);
}
