//! The sustained load's stage in shaders against the host's. Both start from the host's state.

use std::collections::BTreeSet;

use glam::{DVec3, dvec3};

use super::{
    StressSolver,
    convergence::Accuracy,
    solving::Solved,
    structure::CrackState,
    tests::{block, splintered},
};
use crate::{
    base::math::Motion,
    fracture::Pattern,
    gpu::{Compute, Device, test_device},
    mesh::Solid,
    model::{Anchor, Behaviour, BodyId, BondId, BondMaterial, Model, PieceId},
    sim::{
        Damping, RigidSolver, SolverOptions,
        cases::CaseScene,
        cpu::CpuSolver,
        direct::ExternalLoads,
        gpu::{
            GpuSolver,
            impact::layout::{self as impact, SPALLING_PIECE},
            stress::layout::buffers,
        },
        impact::{ImpactSolver, ImpactState},
        rules::breaking::{MAX_CRACK_ITERATIONS, MAX_ROUNDS},
        solve::joints::Joints,
        spatial::DSpatialVector,
        split::{breakage::Breakage, clusters::Clusters},
    },
};

const OPTIONS: SolverOptions = SolverOptions {
    fps: 60.0,
    step_rate: None,
    substeps: None,
    sleep: false,
    damping: Damping::NONE,
};

/// A model's clusters under some loads.
struct Loaded<'m> {
    model: &'m Model,
    clusters: Clusters,
    stress: StressSolver,
}

/// What one solve of every cluster has found.
#[derive(Default, PartialEq)]
struct Found {
    utilisations: Vec<f32>,
    failed: BTreeSet<BondId>,
    crushed: BTreeSet<PieceId>,
}

impl<'m> Loaded<'m> {
    fn new(model: &'m Model) -> Self {
        Self {
            model,
            clusters: Clusters::new(model),
            stress: StressSolver::new(model, &OPTIONS.settings(model)),
        }
    }

    /// Adds a load and a rotation that bend a block 9 m high until some bonds fail.
    fn bent(mut self) -> Self {
        let count = self.model.pieces.len();
        let load = |piece: PieceId| {
            let height = self.model.piece(piece).mass.centre.y - 4.5;
            let force = DVec3::Z * height * height * 5e4 / count as f64;
            (piece, DSpatialVector::new(force, DVec3::ZERO))
        };
        self.stress.loads = PieceId::all(count).map(load).collect();
        for id in self.clusters.breakable() {
            self.stress.records.entry(id).or_default().angular_velocity = DVec3::Z * 12.0;
        }
        self
    }

    /// Cracks a twentieth of the bonds, and leaves half of them open.
    fn cracked(mut self) -> Self {
        for bond in (0..self.model.bonds.len()).step_by(20) {
            self.clusters.break_bond(self.model, BondId::new(bond));
            self.stress.crack_states[bond] = CrackState([[0.0; 3], [1.0, 0.3, 0.6]][bond / 20 % 2]);
        }
        self.split()
    }

    fn split(mut self) -> Self {
        self.clusters
            .split(BodyId(0), Motion::default(), self.model);
        self.clusters.end_period();
        self
    }

    fn on_host(&self, accuracy: Accuracy) -> Found {
        let mut found = Found {
            utilisations: vec![0.0; self.model.pieces.len()],
            ..Found::default()
        };
        for id in self.clusters.breakable() {
            let view = self.stress.view(id, self.model, &self.clusters);
            let (structure, solution) = self.stress.solve(view, accuracy);
            let solved = Solved::new(self.model, &structure, solution);
            for (&piece, &own) in solved.pieces.iter().zip(&solved.piece_utilisations) {
                found.utilisations[piece] = own;
            }
            let failures = solved.failure_set.failures;
            let freed =
                (failures.crushed.iter()).flat_map(|&piece| self.clusters.intact_bonds(piece));
            found.failed.extend(freed.chain(failures.bonds));
            found.crushed.extend(failures.crushed);
        }
        found
    }

    fn with_bodies<R: RigidSolver>(&self, mut rigid: R) -> R {
        let (model, clusters) = (self.model, &self.clusters);
        let body = |id| {
            (
                clusters.initial_body(id, model),
                &clusters.get(id).pieces[..],
            )
        };
        (rigid.set_bodies(&Vec::from_iter(clusters.ids().into_iter().map(body)))).unwrap();
        rigid
    }

    /// Runs the stage for some steps, with so many rounds in each. It stops once each cluster has been solved.
    fn on_device(mut self, device: &Device, rounds: usize) -> Found {
        let (model, mut device) = (self.model, device.clone());
        device.min_items = 0;
        let mut rigid =
            self.with_bodies(GpuSolver::new(&device, model, OPTIONS.settings(model)).unwrap());
        for id in self.clusters.breakable().filter(|_| rounds == 1) {
            self.stress.records.entry(id).or_default().crack_iterations = MAX_CRACK_ITERATIONS;
        }
        let solver = ImpactSolver::new(model, &self.clusters, OPTIONS.settings(model));
        let bodies = self.clusters.list.len();
        let (state, joints) = (ImpactState::default(), Joints::new(model));
        let context = solver.context(model, &state, &self.stress, &self.clusters);
        // Each step is a turn of the large clusters.
        for step in (0..)
            .step_by(self.stress.steps_per_period() as usize)
            .take(8)
        {
            rigid.compute().1.dropped_rounds = MAX_ROUNDS - rounds;
            rigid.begin_step(step, 0.0, &context, &joints).unwrap();
            (rigid.break_under_load(&ExternalLoads::default())).unwrap();
            let records = rigid
                .compute()
                .0
                .read(buffers::cluster_records, bodies)
                .unwrap();
            if (self.clusters.breakable()).all(|id| records[id].capacity > 0.0) {
                break;
            }
        }
        read_found(rigid.compute().0, model)
    }
}

fn read_found(compute: &mut Compute, model: &Model) -> Found {
    let cracks = compute
        .read(buffers::crack_records, model.bonds.len())
        .unwrap();
    let states = (compute.read(impact::buffers::piece_states, model.pieces.len())).unwrap();
    Found {
        utilisations: compute
            .read(buffers::piece_utilisations, model.pieces.len())
            .unwrap(),
        failed: BondId::all(cracks.len())
            .filter(|&id| cracks[id].is_unreported != 0)
            .collect(),
        crushed: (PieceId::all(states.len()).filter(|&id| states[id].flags & SPALLING_PIECE != 0))
            .collect(),
    }
}

fn peak(found: &Found) -> f32 {
    found.utilisations.iter().copied().fold(0.0, f32::max)
}

#[track_caller]
fn assert_same_items<T: Ord>(found: &BTreeSet<T>, right: &BTreeSet<T>) {
    let (shared, sizes) = (
        found.intersection(right).count(),
        [found.len(), right.len()],
    );
    assert!(
        10 * shared >= 9 * sizes[0].max(sizes[1]),
        "{shared} of {sizes:?}"
    );
}

/// Returns what the host and the device have found.
#[track_caller]
fn assert_same_utilisations(loaded: Loaded, device: &Device) -> (Found, Found) {
    let right = loaded.on_host(Accuracy::ForReporting);
    let (found, allowed) = (loaded.on_device(device, 1), 0.01 * peak(&right));
    for (piece, (own, right)) in found
        .utilisations
        .iter()
        .zip(&right.utilisations)
        .enumerate()
    {
        assert!(
            (own - right).abs() <= allowed,
            "piece {piece}: {own} is not {right}"
        );
    }
    (right, found)
}

/// Returns what the device has found.
#[track_caller]
fn assert_as_on_host(loaded: Loaded, device: &Device) -> Found {
    let (right, found) = assert_same_utilisations(loaded, device);
    assert!(!right.failed.is_empty());
    assert_same_items(&found.failed, &right.failed);
    assert_same_items(&found.crushed, &right.crushed);
    found
}

fn wall(pieces: usize, seed: u64) -> Model {
    let anchor = seed.is_multiple_of(2).then_some(Anchor::Ground);
    block(dvec3(6.0, 9.0, 0.8), pieces, seed, anchor)
}

#[test]
fn the_device_finds_the_loads_and_failures_that_the_host_does() {
    let Some(device) = test_device() else { return };
    for (seed, pieces) in [
        (0, 2500),
        (1, 4000),
        (2, 40),
        (3, 700),
        (4, 400),
        (5, 150),
        (7, 4),
    ] {
        let model = wall(pieces, seed);
        let loaded = || Loaded::new(&model).cracked().bent();
        let found = assert_as_on_host(loaded(), &device);
        assert!(
            loaded().on_device(&device, 1) == found,
            "seed {seed} does not repeat"
        );
    }
}

/// The cluster cracks, is weakened, sheds pieces and comes off the ground.
#[test]
fn the_device_solves_a_cluster_that_has_changed() {
    let Some(device) = test_device() else { return };
    let model = wall(2500, 0);
    let is_high = |piece| model.piece(piece).mass.centre.y > 8.0;
    for changes in 1..=3 {
        let mut loaded = Loaded::new(&model).cracked();
        for (id, bond) in BondId::enumerate(&model.bonds) {
            if id.0.is_multiple_of(7) {
                let (tensile, young) = (0.5 * bond.material.tensile, 0.5 * bond.material.young);
                let weakened = BondMaterial {
                    tensile,
                    young,
                    ..bond.material
                };
                loaded.clusters.set_bond_material(&model, id, weakened);
            }
            let sheds = bond.pieces().any(is_high) && !bond.pieces().all(is_high);
            if (changes >= 2 && sheds) || (changes == 3 && bond.other.is_none()) {
                loaded.clusters.break_bond(&model, id);
            }
        }
        let loaded = loaded.split().bent();
        assert_eq!(loaded.clusters.list.len() > 1, changes >= 2);
        assert_eq!(loaded.clusters.get(BodyId(0)).immovable, changes < 3);
        assert_as_on_host(loaded, &device);
    }
}

/// The upper half of a wall hangs on one bond, which is as soft as a sliver of sealant.
#[test]
fn a_part_that_swings_on_a_hinge_breaks_only_that() {
    let device = test_device();
    for (seed, pieces, softness) in [
        (0, 2500, 1e-7),
        (1, 2500, 1e-10),
        (2, 60, 1e-7),
        (3, 700, 1e-5),
    ] {
        let mut model = wall(pieces, seed);
        let is_high = |piece: PieceId| model.piece(piece).mass.centre.y > 4.5;
        let mut crossing = Vec::from_iter(BondId::all(model.bonds.len()).filter(|&id| {
            let bond = &model.bonds[id];
            (bond.other).is_some_and(|other| is_high(other) != is_high(bond.piece))
        }));
        crossing.sort_by(|&a, &b| model.bonds[a].area.total_cmp(&model.bonds[b].area));
        let hinge = crossing.pop().unwrap();
        model.bonds[hinge].material.young *= softness;
        let mut loaded = Loaded::new(&model);
        (crossing.iter()).for_each(|&bond| loaded.clusters.break_bond(&model, bond));
        loaded.stress.crack_states.fill(CrackState::OPEN);
        let loaded = loaded.split().bent();

        let on_host = loaded.on_host(Accuracy::ForBreaking);
        let in_shaders = device.as_ref().map(|device| loaded.on_device(device, 1));
        for found in [on_host].into_iter().chain(in_shaders) {
            assert_eq!(
                (found.failed, found.crushed),
                ([hinge].into(), [].into()),
                "seed {seed}"
            );
        }
    }
}

fn grid(size: DVec3, cells: [usize; 3], anchor: Option<Anchor>) -> Model {
    let (mut scene, pattern) = (CaseScene::new(), (Pattern::Grid { cells }, 0));
    let behaviour = Behaviour {
        anchor,
        ..Behaviour::default()
    };
    (scene.cut(
        &Solid::cuboid(size),
        pattern,
        DVec3::Y * size.y / 2.0,
        &behaviour,
    ))
    .unwrap();
    scene.model
}

/// Posts that only a static base joins leave the coarsest level a node each.
#[test]
fn the_device_solves_more_separate_parts_than_its_exact_level_holds() {
    let Some(device) = test_device() else { return };
    let mut model = grid(dvec3(6.0, 3.0, 6.0), [14, 4, 14], None);
    (model.pieces.iter_mut()).for_each(|piece| piece.is_static = piece.mass.centre.y < 0.75);
    (model.bonds).retain(|bond| bond.normal.y.abs() > 0.5 || bond.centre.y < 0.75);
    assert_as_on_host(Loaded::new(&model).bent(), &device);
}

/// Smoothing does nothing for a row of pieces that bends.
#[test]
fn the_device_solves_masts_that_are_one_piece_thick() {
    let Some(device) = test_device() else { return };
    for (pieces, anchor) in [
        (30, Some(Anchor::Ground)),
        (200, Some(Anchor::Ground)),
        (200, None),
    ] {
        let model = grid(dvec3(0.05, 9.0, 0.05), [1, pieces, 1], anchor);
        let mut loaded = Loaded::new(&model).bent();
        // Neighbours in a row are too nearly alike to say which is the worse.
        (loaded.stress.loads.iter_mut()).for_each(|own| own.1 = own.1 * 1e-4);
        loaded.stress.records.clear();
        assert_same_utilisations(loaded, &device);
    }
}

/// Long pieces are strongly joined in few directions, so their levels shrink slowly and take the most room.
#[test]
fn the_device_solves_clusters_of_planks_and_splinters() {
    let Some(device) = test_device() else { return };
    let planks = |size, cells| grid(size, cells, Some(Anchor::Ground));
    for model in [
        planks(dvec3(16.0, 9.0, 0.2), [160, 9, 1]),
        planks(dvec3(2.0, 9.0, 2.0), [20, 6, 20]),
        planks(dvec3(9.0, 9.0, 4.0), [9, 90, 4]),
        splintered(400, [1, 0, 0]),
        splintered(3000, [1, 0, 0]),
        splintered(3000, [0, 1, 0]),
        splintered(3000, [0, 0, 1]),
    ] {
        assert_same_utilisations(Loaded::new(&model).bent(), &device);
    }
}

/// A slab is cut into 64 walls of 45 pieces, and one of 2,880. They are too many to factorise in one step.
#[test]
fn the_device_solves_many_clusters_at_once() {
    let Some(device) = test_device() else { return };
    let mut model = grid(dvec3(64.0, 9.0, 0.2), [640, 9, 1], None);
    model.bonds.retain(|bond| {
        let columns = bond.centre.x * 10.0 / 5.0;
        bond.normal.x.abs() < 0.5
            || bond.centre.x > 0.01
            || (columns - columns.round()).abs() > 0.01
    });
    let mut loaded = Loaded::new(&model).bent();
    // Nothing is to fail, as the stage is run again without a split.
    (loaded.stress.records.values_mut()).for_each(|own| own.angular_velocity *= 0.01);
    assert_eq!(loaded.clusters.list.len(), 65);
    let (right, found) = assert_same_utilisations(loaded, &device);
    assert!(right.failed.is_empty() && found.utilisations.iter().all(|&own| own > 0.0));
}

/// A small cluster's cracks run on in the same step, though it is not split between its rounds.
#[test]
fn later_rounds_break_what_they_do_on_the_host() {
    let Some(device) = test_device() else { return };
    let [mut first, mut on_host, mut on_device] = [(); 3].map(|()| BTreeSet::new());
    for seed in [0, 2, 4, 6, 8, 10] {
        let model = wall(120, seed);
        let loaded = || {
            let mut loaded = Loaded::new(&model).bent();
            (loaded.stress.records.values_mut()).for_each(|own| own.angular_velocity *= 0.4);
            loaded
        };
        let tagged = |bond: BondId| (seed, bond);
        first.extend(
            loaded()
                .on_device(&device, 1)
                .failed
                .into_iter()
                .map(tagged),
        );
        on_device.extend(
            loaded()
                .on_device(&device, MAX_ROUNDS)
                .failed
                .into_iter()
                .map(tagged),
        );
        let (mut own, mut breaks) = (loaded(), Vec::new());
        let mut rigid = own.with_bodies(CpuSolver::new(&model, OPTIONS.settings(&model)));
        let mut breakage = Breakage {
            model: &model,
            clusters: &mut own.clusters,
            breaks: &mut breaks,
            time: 0.0,
        };
        (own.stress
            .break_overloaded_bonds(0, &mut breakage, &mut rigid))
        .unwrap();
        on_host.extend(breaks.iter().map(|event| tagged(event.bond)));
    }
    assert!(
        2 * on_host.len() > 3 * first.len(),
        "{} and {}",
        on_host.len(),
        first.len()
    );
    assert_same_items(&on_device, &on_host);
}
