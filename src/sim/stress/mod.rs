//! The stress solver: breaking under sustained load. `docs/breaking.md` explains the method. For a large
//! model the GPU back end takes over in the first step (`gpu/stress`).
//!
//! Each cluster is a rigid-body-spring model (Kawai 1978), solved for static equilibrium. A bond's
//! utilisation is its stress over its strength, so that 1 is breaking.

mod aggregates;
pub mod bond_law;
mod convergence;
pub mod equilibrium;
mod external_loads;
mod failure_set;
mod hinges;
mod ldlt;
mod loading;
mod multigrid;
mod network;
mod samples;
mod solving;
mod spring;
mod structure;
mod sweeps;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod twins;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Settings,
    rigid::{ContactForce, RigidSolver},
    spatial::DSpatialVector,
    split::{
        breakage::{Breakage, Failures},
        clusters::Clusters,
    },
};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, Lineage, Model, PieceId},
    sim::{
        rules::breaking::{
            CAPACITY_SHARE, DUCTILE_LOAD_PERIOD, LOAD_PERIOD, MARGINAL_UTILISATION,
            MAX_CRACK_ITERATIONS, MAX_ROUNDS, MAX_URGENCY, MIN_SPARE_CAPACITY, PIECES_PER_STEP,
            SAMPLES_PER_PERIOD,
        },
        spatial::SpatialVector,
    },
};
use failure_set::FailureSet;
use samples::{Loads, Samples};
use solving::Solved;
pub use solving::load_path;
use structure::CrackState;

#[derive(Serialize, Deserialize)]
pub struct StressSolver {
    /// The highest utilisation on any bond of each piece.
    pub piece_utilisations: Vec<f32>,
    /// Each piece's displacement about its own centre, which warm-starts the next solve.
    pub displacements: Vec<SpatialVector>,
    /// Each broken bond's crack state.
    pub crack_states: Vec<CrackState>,
    samples: Samples,
    /// Contact loads sampled in the previous period.
    pub loads: Loads,
    /// The contact load with which each piece was last solved.
    pub solved_loads: BTreeMap<PieceId, DSpatialVector>,
    /// The force of wind and bursts on each piece, in the axes of frame 0. It is empty until there
    /// is any.
    forces: Vec<DVec3>,
    pub records: BTreeMap<BodyId, ClusterRecord>,
    pub pending: BTreeSet<BodyId>,
    steps_per_sample: u64,
    last_sampled_step: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ClusterRecord {
    /// The cluster's angular velocity, in the axes of frame 0.
    pub angular_velocity: DVec3,
    pub solved_angular_velocity: DVec3,
    /// The acceleration that an immovable cluster feels beyond plain gravity, as it is shaken or
    /// moved kinematically.
    extra_gravity: DVec3,
    solved_extra_gravity: DVec3,
    /// The change of the cluster's external forces since it was solved, in newtons.
    force_change: f64,
    pub peak: f32,
    /// The load that could matter, in newtons. It is worked out when first needed.
    capacity: Option<f64>,
    /// The first step in which the cluster may be solved again.
    next_step: u64,
    pub crack_iterations: u8,
}

impl StressSolver {
    pub fn new(model: &Model, settings: &Settings) -> Self {
        let period = match model.has_ductile_bonds() {
            true => DUCTILE_LOAD_PERIOD,
            false => LOAD_PERIOD,
        };
        Self {
            piece_utilisations: vec![0.0; model.pieces.len()],
            displacements: vec![
                SpatialVector::ZERO;
                if model.bonds.is_empty() {
                    0
                } else {
                    model.pieces.len()
                }
            ],
            crack_states: vec![CrackState::CLOSED; model.bonds.len()],
            samples: Samples::default(),
            loads: Loads::new(),
            solved_loads: BTreeMap::new(),
            forces: Vec::new(),
            records: BTreeMap::new(),
            pending: BTreeSet::new(),
            steps_per_sample: ((period / settings.step) as u64 / SAMPLES_PER_PERIOD as u64).max(1),
            last_sampled_step: 0,
        }
    }

    /// Loads change only while something moves, so sampling ends with one whole period at rest.
    pub fn extend_load_sampling(&mut self, steps: u64) {
        self.last_sampled_step = steps + SAMPLES_PER_PERIOD as u64 * self.steps_per_sample;
    }

    pub fn is_load_sample_due(&self, steps: u64) -> bool {
        let goes_on = steps <= self.last_sampled_step || !self.samples.is_empty();
        !self.crack_states.is_empty() && goes_on && steps.is_multiple_of(self.steps_per_sample)
    }

    /// The sample of its period that is due after so many steps, where sampling never pauses.
    pub fn sample_after(&self, steps: u64) -> Option<usize> {
        let index = (steps / self.steps_per_sample + SAMPLES_PER_PERIOD as u64 - 1) as usize;
        (steps.is_multiple_of(self.steps_per_sample)).then_some(index % SAMPLES_PER_PERIOD)
    }

    /// The clusters whose contact forces the coming sample needs. Dynamic ones that have not been `active`
    /// in this period keep their loads.
    pub fn begin_sample(&mut self, active: &[BodyId], clusters: &Clusters) -> Vec<BodyId> {
        (self.samples).include(active.iter().copied().chain(clusters.anchored()), clusters)
    }

    /// Takes a step's `forces`: those of all joints, and of the contacts of what `begin_sample` gave.
    pub fn sample(
        &mut self,
        sampled: Vec<BodyId>,
        forces: &[ContactForce],
        model: &Model,
        clusters: &mut Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        if !self.samples.add(forces, model, clusters, rigid)? {
            return Ok(());
        }
        self.samples.finish(&mut self.loads, clusters);
        clusters.end_period();
        let mut changes = self.changes_of_load(&sampled, model, clusters);
        let free = sampled
            .into_iter()
            .filter(|&id| !clusters.get(id).immovable);
        for (id, motion) in clusters.motions(free, rigid)? {
            let (record, mass) = (self.records.entry(id).or_default(), &clusters.get(id).mass);
            record.angular_velocity = motion.rotation.inverse() * motion.angular_velocity;
            let centrifugal_change = record
                .angular_velocity
                .distance(record.solved_angular_velocity)
                * (record.angular_velocity + record.solved_angular_velocity).length();
            *changes.entry(id).or_default() +=
                centrifugal_change * (mass.mass * mass.inertia.diagonal().max_element()).sqrt();
        }
        for (id, change) in changes {
            self.note_change(id, change, model, clusters);
        }
        Ok(())
    }

    /// Has a cluster solved again, if a change of so many newtons could matter.
    fn note_change(&mut self, id: BodyId, change: f64, model: &Model, clusters: &Clusters) {
        let record = self.records.entry(id).or_default();
        if change > 0.0 && clusters.get(id).breakable {
            let capacity = *record
                .capacity
                .get_or_insert_with(|| capacity(model, clusters, id));
            if change > capacity * f64::from((1.0 - record.peak).max(MIN_SPARE_CAPACITY)) {
                self.pending.insert(id);
            }
        }
    }

    /// How far the loads of some sorted clusters have changed since each was last solved, in
    /// newtons.
    fn changes_of_load(
        &self,
        among: &[BodyId],
        model: &Model,
        clusters: &Clusters,
    ) -> BTreeMap<BodyId, f64> {
        let mut changes: BTreeMap<BodyId, f64> = BTreeMap::new();
        let is_among = |piece: PieceId| among.binary_search(&clusters.id_of(piece)).is_ok();
        let new = (self.loads.iter().copied())
            .filter(|(piece, _)| is_among(*piece) && !self.solved_loads.contains_key(piece));
        let changed = (self.solved_loads.iter())
            .filter(|(piece, _)| is_among(**piece))
            .map(|(&piece, &solved)| (piece, self.load_on(piece) - solved));
        for (piece, change) in new.chain(changed) {
            *changes.entry(clusters.id_of(piece)).or_default() +=
                change.linear.length() + change.angular.length() / model.size_of(piece);
        }
        changes
    }

    pub fn load_on(&self, piece: PieceId) -> DSpatialVector {
        (self.loads.binary_search_by_key(&piece, |load| load.0))
            .map_or(DSpatialVector::ZERO, |found| self.loads[found].1)
    }

    /// Breaks what cannot bear its load.
    pub fn break_overloaded_bonds(
        &mut self,
        steps: u64,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let (model, period) = (
            breakage.model,
            self.steps_per_sample * SAMPLES_PER_PERIOD as u64,
        );
        // What is left of a cluster that has only lost its hinges is solved again at once.
        let mut unhinged = BTreeSet::new();
        for round in 1..=MAX_ROUNDS {
            self.note_changes(breakage.clusters);
            let clusters = &*breakage.clusters;
            // A cluster that hangs far overloaded on its last supports must not be seen to wait.
            let urgency = |id: BodyId, peak: f32| {
                if clusters.get(id).immovable {
                    peak.clamp(1.0, MAX_URGENCY)
                } else {
                    1.0
                }
            };
            let cost = |id: BodyId, peak: f32| {
                clusters.get(id).pieces.len() as f32 / (PIECES_PER_STEP as f32 * urgency(id, peak))
            };
            let is_due = |&id: &BodyId| {
                let record = self.records.get(&id).copied().unwrap_or_default();
                let has_time = round == 1 || round as f32 * cost(id, record.peak) <= 1.0;
                record.next_step <= steps && has_time || unhinged.contains(&id)
            };
            let due = Vec::from_iter(self.pending.iter().copied().filter(is_due));
            if due.is_empty() {
                break;
            }
            let mut failures = Failures::default();
            let solved = self.solve_all(&due, model, clusters);
            let mut hinges = Vec::new();
            for (&id, solved) in due.iter().zip(solved) {
                let failure_set = self.store_solution(id, solved);
                if failure_set.are_hinges {
                    hinges.extend_from_slice(&failure_set.failures.bonds);
                } else {
                    let record = self.records.entry(id).or_default();
                    let longest = period as f32 / urgency(id, record.peak);
                    record.next_step = steps + cost(id, record.peak).min(longest) as u64;
                }
                failures.extend(failure_set.failures);
            }
            breakage.apply(&failures, rigid)?;
            let sides = hinges.iter().flat_map(|&bond| model.bonds[bond].pieces());
            unhinged = sides.map(|piece| breakage.clusters.id_of(piece)).collect();
        }
        Ok(())
    }

    /// Fragments start unloaded, or an heir would bear all that lay on its parent.
    pub fn inherit(&mut self, made: &Lineage) {
        let pieces = made.reshaped();
        self.loads
            .retain(|load| pieces.binary_search(&load.0).is_err());
        pieces
            .iter()
            .for_each(|&piece| self.piece_utilisations[piece] = 0.0);
    }

    /// Clears the sampled loads, for a fresh start after a trial run.
    pub fn forget_loads(&mut self) {
        (self.loads, self.samples) = Default::default();
    }

    fn note_changes(&mut self, clusters: &mut Clusters) {
        for id in clusters.take_altered() {
            let (cluster, record) = (clusters.get(id), self.records.entry(id).or_default());
            record.capacity = None;
            if cluster.breakable && (cluster.immovable || !clusters.is_new(id)) {
                self.pending.insert(id);
                continue;
            }
            self.records.remove(&id);
            self.pending.remove(&id);
            for &piece in &cluster.pieces {
                self.piece_utilisations[piece] = 0.0;
                self.solved_loads.remove(&piece);
            }
        }
    }

    /// Records the loads with which some sorted pieces were solved. Few of a large cluster's pieces
    /// have a load, and the others are skipped.
    fn note_solved_loads(&mut self, mut pieces: &[PieceId]) {
        while let Some((&piece, rest)) = pieces.split_first() {
            match self.load_on(piece) {
                DSpatialVector::ZERO => self.solved_loads.remove(&piece),
                load => self.solved_loads.insert(piece, load),
            };
            let later = &self.loads[self.loads.partition_point(|load| load.0 <= piece)..];
            let solved = self
                .solved_loads
                .range((Bound::Excluded(piece), Bound::Unbounded))
                .map(|entry| *entry.0)
                .next();
            let next = later
                .first()
                .map(|load| load.0)
                .into_iter()
                .chain(solved)
                .min();
            pieces = next.map_or(&[], |next| {
                &rest[rest.partition_point(|&other| other < next)..]
            });
        }
    }

    /// Stores a solution. The returned set keeps its failures only where moving cracks were not
    /// about to relieve them.
    fn store_solution(&mut self, id: BodyId, solved: Solved) -> FailureSet {
        let (mut failure_set, pieces) = (solved.failure_set, solved.pieces);
        for (node, &piece) in pieces.iter().enumerate() {
            self.displacements[piece] = solved.displacements[node];
            self.piece_utilisations[piece] = solved.piece_utilisations[node];
        }
        self.note_solved_loads(&pieces);
        failure_set
            .crack_states
            .iter()
            .for_each(|&(bond, crack_state)| self.crack_states[bond] = crack_state);
        let record = self.records.entry(id).or_default();
        (record.solved_angular_velocity, record.peak) = (record.angular_velocity, failure_set.peak);
        (record.solved_extra_gravity, record.force_change) = (record.extra_gravity, 0.0);
        let is_marginal = failure_set.cracks_closed && failure_set.peak < MARGINAL_UTILISATION;
        let iterate_cracks = failure_set.cracks_moved
            && record.crack_iterations < MAX_CRACK_ITERATIONS
            && (is_marginal || failure_set.failures.is_empty());
        record.crack_iterations = if iterate_cracks {
            record.crack_iterations + 1
        } else {
            0
        };
        if iterate_cracks {
            failure_set.failures = Failures::default();
        } else {
            self.pending.remove(&id);
        }
        failure_set
    }
}

/// A share of the force that would snap the weakest piece off, with the whole cluster as lever.
fn capacity(model: &Model, clusters: &Clusters, id: BodyId) -> f64 {
    let cluster = clusters.get(id);
    let moment = |bond: BondId| {
        f64::from(clusters.bond_material(bond).weakest()) * model.bonds[bond].area.powf(1.5) / 6.0
    };
    let hold = |&piece: &PieceId| clusters.intact_bonds(piece).map(moment).fold(0.0, f64::max);
    let length =
        2.0 * (3.0 * cluster.mass.inertia.diagonal().max_element() / cluster.mass.mass).sqrt();
    CAPACITY_SHARE * cluster.pieces.iter().map(hold).fold(f64::MAX, f64::min) / length
}
