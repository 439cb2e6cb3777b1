//! The impact stage in shaders against the host's. In step after step, both start from the host's state.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, Mat3, Quat, dvec3};
use serde::{Serialize, de::DeserializeOwned};

use super::{ImpactSolver, ImpactState};
use crate::{
    base::material::{BUILT_IN, CONCRETE, Material},
    fracture::Pattern,
    gpu::{Device, test_device},
    mesh::{Bounds, Solid},
    model::{Anchor, Behaviour, BodyId, BondId, Model, PieceId},
    sim::{
        Damping, RigidSolver, SolverOptions,
        cases::CaseScene,
        direct::ExternalLoads,
        gpu::{
            self, GpuSolver,
            impact::layout::{CRUSHED_PIECE, KeptContact, RingingBond, RingingPiece, buffers},
            layout::DIRTY,
        },
        rules::{GROUNDED, NONE, YIELDING},
        solve::joints::Joints,
        split::{breakage::Breakage, clusters::Clusters, graph::BondGraph},
        stress::StressSolver,
    },
};

const STEP_RATE: f64 = 240.0;

/// The stages of a simulation that blows need, on the GPU back end.
struct Run<'m> {
    model: &'m Model,
    step: u64,
    solver: ImpactSolver,
    rigid: GpuSolver,
    clusters: Clusters,
    stress: StressSolver,
    state: ImpactState,
    /// The bonds that the last blows have broken.
    broken: BTreeSet<BondId>,
}

/// What one step's blows have left. Velocities are those of pieces, with their ringing.
#[derive(Debug, PartialEq)]
struct Found {
    velocities: BTreeMap<u32, DVec3>,
    positions: BTreeMap<u32, DVec3>,
    stresses: BTreeMap<u32, DVec3>,
    broken: BTreeSet<BondId>,
    crushed: BTreeSet<PieceId>,
    /// The first pieces of the clusters that yield.
    yielding: BTreeSet<PieceId>,
    /// That of the rigid bodies alone.
    momentum: DVec3,
}

fn copy<T: Serialize + DeserializeOwned>(value: &T) -> T {
    postcard::from_bytes(&postcard::to_stdvec(value).unwrap()).unwrap()
}

impl<'m> Run<'m> {
    fn new(model: &'m Model, device: &Device, min_items: usize) -> Self {
        let options = SolverOptions {
            fps: STEP_RATE,
            step_rate: None,
            substeps: None,
            sleep: false,
            damping: Damping::NONE,
        };
        let (settings, clusters, mut device) = (
            options.settings(model),
            Clusters::new(model),
            device.clone(),
        );
        device.min_items = min_items;
        let mut rigid = GpuSolver::new(&device, model, settings).unwrap();
        let body = |id| {
            (
                clusters.initial_body(id, model),
                &clusters.get(id).pieces[..],
            )
        };
        (rigid.set_bodies(&Vec::from_iter(clusters.ids().into_iter().map(body)))).unwrap();
        Self {
            model,
            step: 0,
            solver: ImpactSolver::new(model, &clusters, settings),
            rigid,
            clusters,
            stress: StressSolver::new(model, &settings),
            state: ImpactState::default(),
            broken: BTreeSet::new(),
        }
    }

    fn begin_resident_step(&mut self) {
        let context = (self.solver).context(self.model, &self.state, &self.stress, &self.clusters);
        (self
            .rigid
            .begin_step(self.step, 0.0, &context, &Joints::new(self.model)))
        .unwrap();
    }

    fn break_under_load(&mut self, step: u64) {
        self.step = step;
        if self.rigid.has_resident_stages() {
            self.begin_resident_step();
            return (self.rigid.break_under_load(&ExternalLoads::default())).unwrap();
        }
        let mut breakage = Breakage {
            model: self.model,
            clusters: &mut self.clusters,
            breaks: &mut Vec::new(),
            time: 0.0,
        };
        (self
            .stress
            .break_overloaded_bonds(step, &mut breakage, &mut self.rigid))
        .unwrap();
    }

    fn break_on_impact(&mut self) -> Found {
        if self.rigid.has_resident_stages() {
            self.begin_resident_step();
            self.rigid.take_blows().unwrap();
            self.read_clusters();
            return self.found();
        }
        let mut breaks = Vec::new();
        let mut breakage = Breakage {
            model: self.model,
            clusters: &mut self.clusters,
            breaks: &mut breaks,
            time: 0.0,
        };
        let (joints, rigid) = (&mut Joints::new(self.model), &mut self.rigid);
        (self
            .solver
            .break_on_impact(&mut self.state, &self.stress, joints, &mut breakage, rigid))
        .unwrap();
        self.broken = breaks.iter().map(|event| event.bond).collect();
        self.found()
    }

    /// Breaks and crushes in the host's clusters what the device has, and divides them afresh.
    fn read_clusters(&mut self) {
        let (model, clusters, compute) = (self.model, &mut self.clusters, self.rigid.compute().0);
        let (times, count) = (
            compute
                .read(buffers::break_times, model.bonds.len())
                .unwrap(),
            model.pieces.len(),
        );
        let has_broken = |&id: &BondId| times[id] != NONE && clusters.is_intact(id);
        self.broken = BondId::all(times.len()).filter(has_broken).collect();
        (self.broken.iter()).for_each(|&id| clusters.break_bond(model, id));
        let states = compute.read(buffers::piece_states, count).unwrap();
        let crushed = PieceId::all(count).filter(|&id| states[id].flags & CRUSHED_PIECE != 0);
        crushed.for_each(|id| clusters.set_crushed(id));
        let numbers = compute.read(gpu::buffers::piece_bodies, count).unwrap();
        clusters.regroup(model, bytemuck::cast_slice(&numbers));
        assert_eq!(
            bytemuck::cast_slice::<_, u32>(&clusters.cluster_of),
            numbers
        );
        let bodies = compute
            .read(gpu::buffers::bodies, clusters.list.len())
            .unwrap();
        clusters.yielding =
            (BodyId::all(bodies.len()).filter(|&id| bodies[id].flags & YIELDING != 0)).collect();
    }

    fn step(&mut self, step: u64) -> Found {
        self.break_under_load(step);
        let found = self.break_on_impact();
        match self.rigid.has_resident_stages() {
            true => self.rigid.finish_step().unwrap(),
            false => drop(self.rigid.step().unwrap()),
        }
        found
    }

    /// Gives a resident lattice the state of one on the host.
    fn copy_from(&mut self, host: &mut Self) {
        let last = self.rigid.compute().1.serial;
        (self.rigid.restore(&host.rigid.save(Vec::new()).unwrap())).unwrap();
        (self.clusters, self.stress) = (copy(&host.clusters), copy(&host.stress));
        self.clusters.graph = BondGraph::new(self.model);
        let (compute, state) = self.rigid.compute();
        // What the device has kept itself is for an earlier step.
        state.serial = last + 1;
        let (serial, ringing) = (state.serial + 1, &host.state.ringing);
        state.may_ring = true;
        for &(piece, own) in &ringing.velocities {
            let record = RingingPiece {
                velocity: own.linear.into(),
                serial,
                spin: own.angular.into(),
                padding: [0],
            };
            compute.write_at(buffers::ringing_pieces, piece.index(), &[record]);
        }
        let bond = |id| RingingBond {
            mean: ringing.bond(id).stress.mean.into(),
            softening: host.state.softening_of(id),
            gradient: ringing.bond(id).stress.gradient.into(),
            yielded: ringing.bond(id).yielded,
        };
        let bonds = Vec::from_iter(BondId::all(self.model.bonds.len()).map(bond));
        compute.write(buffers::ringing_bonds, &bonds).unwrap();
        (compute.write(buffers::bond_serials, &vec![serial; bonds.len()])).unwrap();
        // Each piece has one hull, and all entries make one chain.
        let pieces = self.model.pieces.len();
        let kept = (0..)
            .zip(&ringing.contacts)
            .map(|(next, &((a, b, _), own))| KeptContact {
                key: [a.0, b.map_or(pieces as u32, |id| id.0)],
                force: own.force,
                yielded: own.yielded,
                serial,
                next,
            });
        (compute.write(buffers::old_kept_contacts, &Vec::from_iter(kept))).unwrap();
        (compute.write(
            buffers::old_kept_chains,
            &vec![ringing.contacts.len() as u32; pieces],
        ))
        .unwrap();
    }

    /// The ringing pieces' velocities and the bonds' stresses, in the axes of frame 0.
    fn ringing(&mut self) -> [BTreeMap<u32, DVec3>; 2] {
        if !self.rigid.has_resident_stages() {
            let ringing = &self.state.ringing;
            return [
                (ringing
                    .velocities
                    .iter()
                    .map(|(id, own)| (id.0, own.linear.as_dvec3())))
                .collect(),
                (ringing
                    .bonds
                    .iter()
                    .map(|own| (own.bond.0, own.stress.mean.as_dvec3())))
                .collect(),
            ];
        }
        let (compute, state) = self.rigid.compute();
        let last = state.serial;
        let pieces = compute
            .read(buffers::ringing_pieces, self.model.pieces.len())
            .unwrap();
        let count = self.model.bonds.len();
        let (bonds, serials) = compute
            .read_both(
                (buffers::ringing_bonds, count),
                (buffers::bond_serials, count),
            )
            .unwrap();
        [
            ((0..).zip(pieces).filter(|entry| entry.1.serial > last))
                .map(|(id, own)| (id, own.velocity.as_dvec3()))
                .collect(),
            ((0..)
                .zip(bonds)
                .filter(|entry| serials[entry.0 as usize] > last))
            .map(|(id, own)| (id, own.mean.as_dvec3()))
            .collect(),
        ]
    }

    fn found(&mut self) -> Found {
        let [ringing, stresses] = self.ringing();
        let (model, clusters) = (self.model, &self.clusters);
        let motions = clusters
            .motions(clusters.ids().into_iter(), &mut self.rigid)
            .unwrap();
        let pieces = || PieceId::all(model.pieces.len());
        let motion = |piece: PieceId| {
            let arm = model.piece(piece).mass.centre - clusters.of_piece(piece).mass.centre;
            motions[&clusters.id_of(piece)].of_part(arm)
        };
        let velocity = |piece: PieceId| {
            let own = ringing.get(&piece.0).copied().unwrap_or_default();
            (
                piece.0,
                motion(piece).velocity + motion(piece).rotation * own,
            )
        };
        Found {
            velocities: pieces().map(velocity).collect(),
            positions: pieces()
                .map(|piece| (piece.0, motion(piece).position))
                .collect(),
            stresses,
            broken: self.broken.clone(),
            crushed: pieces()
                .filter(|&piece| clusters.is_crushed(piece))
                .collect(),
            yielding: (clusters
                .yielding
                .iter()
                .map(|&id| clusters.get(id).pieces[0]))
            .collect(),
            momentum: (motions
                .iter()
                .map(|(&id, own)| own.velocity * clusters.get(id).mass.mass))
            .sum(),
        }
    }
}

/// What the host and the device find in each step of the host's simulation.
fn twins(model: &Model, steps: u64, device: &Device) -> Vec<[Found; 2]> {
    let [mut host, mut resident] =
        [usize::MAX, 0].map(|min_items| Run::new(model, device, min_items));
    let of_step = |step| {
        host.break_under_load(step);
        resident.copy_from(&mut host);
        let found = [&mut host, &mut resident].map(Run::break_on_impact);
        host.rigid.step().unwrap();
        found
    };
    (0..steps).map(of_step).collect()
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
        let mut own = twins(&model, steps, &device);
        own.retain(|twins| {
            twins
                .iter()
                .any(|found| !found.stresses.is_empty() || !found.broken.is_empty())
        });
        let [both, either] = agreement(&own, |found| &found.broken);
        assert!(both > 100.0 && both > 0.9 * either, "{both} of {either}");
        let velocities = difference(&own, |found| &found.velocities);
        assert!(velocities < 0.05, "{velocities}");
        // A part that is not moved up to what it hits is off by centimetres.
        let positions = difference(&own, |found| &found.positions);
        assert!(positions < 2e-3, "{positions}");
        all.extend(own);
    }
    let [both, either] = agreement(&all, |found| &found.yielding);
    assert!(both > 5.0 && both > 0.5 * either, "{both} of {either}");
    let [both, either] = agreement(&all, |found| &found.crushed);
    assert!(both > 30.0 && both > 0.9 * either, "{both} of {either}");
}

#[test]
fn free_bodies_keep_their_momentum() {
    let Some(device) = test_device() else { return };
    let mut model = struck_wall(CONCRETE, None, 10.0, 1);
    (model.gravity, model.ground) = (DVec3::ZERO, None);
    let first = DVec3::Z * 10.0 * model.pieces[model.pieces.len() - 1].mass.mass;
    let mut run = Run::new(&model, &device, 0);
    for step in 0..3 {
        let found = run.step(step);
        assert!(step > 0 || !found.broken.is_empty());
        assert!(
            found.momentum.distance(first) < 1e-5 * first.length(),
            "{}",
            found.momentum
        );
    }
}

/// Whether two records have the same flags and strengths, and nearly the same mass properties.
fn are_alike(a: &gpu::layout::Body, b: &gpu::layout::Body) -> bool {
    let inertia = |body: &gpu::layout::Body| {
        let axes = Mat3::from_quat(Quat::from_array(body.principal_axes));
        axes * Mat3::from_diagonal(body.principal_inertia) * axes.transpose()
    };
    let centres = (a.rest_cell - b.rest_cell).as_vec3() + (a.rest_centre - b.rest_centre);
    (a.flags ^ b.flags) & !(DIRTY | GROUNDED) == 0
        && a.crush_strength == b.crush_strength
        && (a.mass / b.mass - 1.0).abs() < 1e-5
        && centres.length() < 1e-5
        && a.principal_inertia.to_array().is_sorted()
        && inertia(a).abs_diff_eq(inertia(b), 1e-5 * b.principal_inertia.z)
        && a.core_hull == b.core_hull
}

#[test]
fn new_bodies_are_those_that_the_host_would_send() {
    let Some(device) = test_device() else { return };
    for (model, steps) in [
        (struck_wall(CONCRETE, Some(Anchor::Ground), 20.0, 1), 2),
        (landing_block(15.0, 1), 12),
    ] {
        let mut run = Run::new(&model, &device, 0);
        (0..steps).for_each(|step| drop(run.step(step)));
        run.break_on_impact();
        let ids = run.clusters.ids();
        assert!(ids.len() > 10, "{} bodies", ids.len());
        let motions = run
            .clusters
            .motions(ids.iter().copied(), &mut run.rigid)
            .unwrap();
        let read = |rigid: &mut GpuSolver| {
            let (compute, ..) = rigid.compute();
            compute.read(gpu::buffers::bodies, ids.len()).unwrap()
        };
        let made = read(&mut run.rigid);
        let body = |&id: &BodyId| {
            (
                run.clusters.body(id, motions[&id]),
                &run.clusters.get(id).pieces[..],
            )
        };
        (run.rigid.set_bodies(&Vec::from_iter(ids.iter().map(body)))).unwrap();
        for (made, sent) in made.iter().zip(read(&mut run.rigid)) {
            assert!(are_alike(made, &sent), "{made:?}, {sent:?}");
        }
    }
}

/// A resumed bake has fresh buffers, and knows nothing of the last lattice's size.
#[test]
fn what_earlier_steps_left_behind_changes_no_bit() {
    let Some(device) = test_device() else { return };
    let model = landing_block(15.0, 2);
    let (mut used, mut struck_steps) = (Run::new(&model, &device, 0), 0);
    (0..9).for_each(|step| drop(used.step(step)));
    for step in 9..14 {
        let mut fresh = Run::new(&model, &device, 0);
        (fresh.rigid.restore(&used.rigid.save(Vec::new()).unwrap())).unwrap();
        (fresh.clusters, fresh.stress) = (copy(&used.clusters), copy(&used.stress));
        fresh.clusters.graph = BondGraph::new(&model);
        let found = used.step(step);
        assert_eq!(fresh.step(step), found);
        struck_steps += usize::from(!found.crushed.is_empty());
    }
    assert!(struck_steps >= 3);
}

#[test]
fn a_ball_leaves_a_wall_alike() {
    let Some(device) = test_device() else { return };
    let model = struck_wall(CONCRETE, Some(Anchor::Ground), 10.0, 1);
    let [on_host, on_device] = [usize::MAX, 0].map(|min_items| {
        let mut run = Run::new(&model, &device, min_items);
        let all = Vec::from_iter((0..8).map(|step| run.step(step)));
        let broken: usize = all.iter().map(|found| found.broken.len()).sum();
        (broken, all[7].velocities[&(model.pieces.len() as u32 - 1)])
    });
    assert!(
        on_host.0.abs_diff(on_device.0) < on_host.0 / 4 && on_host.1.distance(on_device.1) < 0.5,
        "{on_host:?}, {on_device:?}"
    );
}

#[test]
fn the_host_follows_the_blows_where_the_bonds_cannot_be_bound() {
    let Some(mut device) = test_device() else {
        return;
    };
    let mut model = struck_wall(CONCRETE, Some(Anchor::Ground), 10.0, 1);
    model.bonds = std::iter::repeat_n(model.bonds.clone(), 4)
        .flatten()
        .collect();
    assert!(Run::new(&model, &device, 0).rigid.has_resident_stages());
    device.binding_bytes = 64 * model.bonds.len() as u64;
    let mut cramped = Run::new(&model, &device, 0);
    assert!(!cramped.rigid.has_resident_stages());
    assert!(!cramped.step(0).stresses.is_empty());
}
