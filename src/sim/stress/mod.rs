//! Breaking under sustained load, for both back ends. `docs/breaking.md` explains the method.

mod aggregates;
pub mod bond_law;
mod coarse_levels;
mod convergence;
mod device;
pub mod equilibrium;
mod external_loads;
mod failure_set;
mod iteration;
mod ldlt;
mod loading;
mod multigrid;
mod network;
mod resident;
mod samples;
mod solving;
mod spring;
mod structure;
#[cfg(test)]
mod tests;
mod upload;

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Settings,
    backend::{Backend, BodyId, Push},
    spatial::DSpatialVector,
    split::{
        breakage::{Damage, Failures},
        clusters::Clusters,
    },
};
use crate::{
    base::error::Result,
    model::{BondId, Model, PieceId},
    sim::spatial::SpatialVector,
};
pub use device::{DeviceSolver, SHADERS, Skeletons};
use failure_set::Verdict;
pub use samples::SAMPLES;
use samples::{Loads, Samples};
use solving::Solved;
pub use solving::load_path;
use structure::Grip;

/// The longest that a change of load goes unanswered, in seconds.
const PERIOD: f64 = 0.1;
/// A cluster is solved for about this many pieces a step: a small one several times, so that its
/// cracks run, and a large one every few steps.
const PIECES_A_STEP: usize = 1000;
const MAX_ROUNDS: usize = 6;
const MAX_HASTE: f32 = 8.0;
/// How many solves in a row may go to cracks that keep shifting.
const MAX_REFITS: u8 = 3;

#[derive(Serialize, Deserialize)]
pub struct Statics {
    /// By piece: the highest load on any of its bonds, where 1 is breaking.
    pub piece_loads: Vec<f32>,
    /// By piece, about its own centre. The next solve starts from these.
    displacements: Vec<SpatialVector>,
    /// By bond, for those that are broken.
    grips: Vec<Grip>,
    samples: Samples,
    /// Of the last period.
    loads: Loads,
    /// As each piece was last solved.
    solved_loads: BTreeMap<PieceId, DSpatialVector>,
    /// By piece, once there are any: wind and bursts, in the axes of frame 0.
    forces: Vec<DVec3>,
    records: BTreeMap<BodyId, Record>,
    pending: BTreeSet<BodyId>,
    /// Loose pieces to crush, each with what lies on it.
    squeezed: Vec<(PieceId, BodyId)>,
    steps_a_sample: u64,
    last_sampled_step: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Record {
    /// In the axes of frame 0.
    spin: DVec3,
    solved_spin: DVec3,
    /// What a fixed cluster feels beyond plain gravity, as it is shaken or carried.
    lurch: DVec3,
    solved_lurch: DVec3,
    /// By how many newtons its `forces` have changed since it was solved.
    unsolved: f64,
    peak: f32,
    /// The load that could matter, in newtons. It is worked out when first needed.
    capacity: Option<f64>,
    /// The first step in which it may be solved again.
    ready: u64,
    refits: u8,
}

impl Statics {
    pub fn new(model: &Model, settings: &Settings) -> Self {
        Self {
            piece_loads: vec![0.0; model.pieces.len()],
            displacements: vec![
                SpatialVector::ZERO;
                if model.bonds.is_empty() {
                    0
                } else {
                    model.pieces.len()
                }
            ],
            grips: vec![Grip::FULL; model.bonds.len()],
            samples: Samples::default(),
            loads: Loads::new(),
            solved_loads: BTreeMap::new(),
            forces: Vec::new(),
            records: BTreeMap::new(),
            pending: BTreeSet::new(),
            squeezed: Vec::new(),
            steps_a_sample: ((PERIOD / settings.step) as u64 / SAMPLES as u64).max(1),
            last_sampled_step: 0,
        }
    }

    /// Loads change only while something moves, so sampling ends with one whole period at rest.
    pub fn note_motion(&mut self, steps: u64) {
        self.last_sampled_step = steps + SAMPLES as u64 * self.steps_a_sample;
    }

    pub fn wants_sample(&self, steps: u64) -> bool {
        let goes_on = steps <= self.last_sampled_step || !self.samples.is_empty();
        !self.grips.is_empty() && goes_on && steps.is_multiple_of(self.steps_a_sample)
    }

    /// After a step, with the pushes of all joints. Loose clusters that have not been `stirred` in
    /// this period keep their loads.
    pub fn sample(
        &mut self,
        stirred: &[BodyId],
        mut pushes: Vec<Push>,
        model: &Model,
        clusters: &mut Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let sampled =
            (self.samples).include(stirred.iter().copied().chain(clusters.standing()), clusters);
        if !sampled.is_empty() {
            pushes.extend(backend.pushes(&sampled)?);
        }
        if !self.samples.add(&pushes, model, clusters, backend)? {
            return Ok(());
        }
        self.squeezed = self.samples.finish(&mut self.loads, clusters);
        clusters.end_period();
        let mut changes = self.changes_of_load(&sampled, model, clusters);
        let free = sampled.into_iter().filter(|&id| !clusters.get(id).fixed);
        for (id, motion) in clusters.motions(free, backend)? {
            let (record, mass) = (self.records.entry(id).or_default(), &clusters.get(id).mass);
            record.spin = motion.rotation.inverse() * motion.spin;
            let quickening = record.spin.distance(record.solved_spin)
                * (record.spin + record.solved_spin).length();
            *changes.entry(id).or_default() +=
                quickening * (mass.mass * mass.inertia.diagonal().max_element()).sqrt();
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
            if change > capacity * f64::from(1.0 - record.peak).max(0.05) {
                self.pending.insert(id);
            }
        }
    }

    /// In newtons, for each of some sorted clusters since it was last solved.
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

    fn load_on(&self, piece: PieceId) -> DSpatialVector {
        (self.loads.binary_search_by_key(&piece, |load| load.0))
            .map_or(DSpatialVector::ZERO, |found| self.loads[found].1)
    }

    /// Breaks what cannot bear its load.
    pub fn before_step(
        &mut self,
        steps: u64,
        damage: &mut Damage,
        backend: &mut dyn Backend,
        mut device: Option<&mut DeviceSolver>,
    ) -> Result<()> {
        let (model, period) = (damage.model, self.steps_a_sample * SAMPLES as u64);
        damage.crush_loose(&std::mem::take(&mut self.squeezed), backend)?;
        for round in 1..=MAX_ROUNDS {
            self.note_changes(damage.clusters);
            let clusters = &*damage.clusters;
            device.iter_mut().for_each(|device| device.evict(clusters));
            // One that hangs far overloaded on its last supports must not be seen to wait.
            let haste = |id: BodyId, peak: f32| {
                if clusters.get(id).fixed {
                    peak.clamp(1.0, MAX_HASTE)
                } else {
                    1.0
                }
            };
            let cost = |id: BodyId, peak: f32| {
                clusters.get(id).pieces.len() as f32 / (PIECES_A_STEP as f32 * haste(id, peak))
            };
            let is_due = |&id: &BodyId| {
                let record = self.records.get(&id).copied().unwrap_or_default();
                record.ready <= steps && (round == 1 || round as f32 * cost(id, record.peak) <= 1.0)
            };
            let due = Vec::from_iter(self.pending.iter().copied().filter(is_due));
            if due.is_empty() {
                break;
            }
            let mut failures = Failures::default();
            let solved = self.solve_all(&due, model, clusters, device.as_deref_mut())?;
            for (&id, solved) in due.iter().zip(solved) {
                failures.extend(self.keep(id, solved, clusters).failures);
                let record = self.records.entry(id).or_default();
                let longest = period as f32 / haste(id, record.peak);
                record.ready = steps + cost(id, record.peak).min(longest) as u64;
            }
            damage.apply(&failures, backend)?;
        }
        Ok(())
    }

    /// For a fresh start after a trial run.
    pub fn forget_loads(&mut self) {
        (self.loads, self.squeezed, self.samples) = Default::default();
    }

    fn note_changes(&mut self, clusters: &mut Clusters) {
        for id in clusters.take_altered() {
            let (cluster, record) = (clusters.get(id), self.records.entry(id).or_default());
            record.capacity = None;
            if cluster.breakable && (cluster.fixed || !clusters.is_new(id)) {
                self.pending.insert(id);
                continue;
            }
            self.records.remove(&id);
            self.pending.remove(&id);
            for &piece in &cluster.pieces {
                self.piece_loads[piece as usize] = 0.0;
                self.solved_loads.remove(&piece);
            }
        }
    }

    /// Of sorted pieces. Few of a large cluster's have a load, and it skips the others.
    fn note_solved_loads(&mut self, mut pieces: &[PieceId]) {
        while let Some((&piece, rest)) = pieces.split_first() {
            match self.load_on(piece) {
                DSpatialVector::ZERO => self.solved_loads.remove(&piece),
                load => self.solved_loads.insert(piece, load),
            };
            let later = &self.loads[self.loads.partition_point(|load| load.0 <= piece)..];
            let solved = self
                .solved_loads
                .range(piece + 1..)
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

    /// The verdict keeps its failures only where its cracks were not about to relieve them.
    fn keep(&mut self, id: BodyId, solved: Solved, clusters: &Clusters) -> Verdict {
        let (mut verdict, mut pieces) = (solved.verdict, solved.pieces);
        let is_own = |piece: PieceId| clusters.id_of(piece) == id;
        for (node, &piece) in pieces.iter().enumerate().filter(|entry| is_own(*entry.1)) {
            self.displacements[piece as usize] = solved.displacements[node];
            self.piece_loads[piece as usize] = solved.piece_loads[node];
        }
        pieces.retain(|&piece| is_own(piece));
        self.note_solved_loads(&pieces);
        verdict
            .grips
            .iter()
            .for_each(|&(bond, grip)| self.grips[bond as usize] = grip);
        let record = self.records.entry(id).or_default();
        (record.solved_spin, record.peak) = (record.spin, verdict.peak);
        (record.solved_lurch, record.unsolved) = (record.lurch, 0.0);
        let is_marginal = verdict.cracks_closed && verdict.peak < 2.0;
        let refit = verdict.cracks_moved
            && record.refits < MAX_REFITS
            && (is_marginal || verdict.failures.is_empty());
        record.refits = if refit { record.refits + 1 } else { 0 };
        if refit {
            verdict.failures = Failures::default();
        } else {
            self.pending.remove(&id);
        }
        verdict
    }
}

/// A fifth of the force that would snap the weakest piece off, with the whole cluster as lever.
fn capacity(model: &Model, clusters: &Clusters, id: BodyId) -> f64 {
    let cluster = clusters.get(id);
    let moment = |bond: BondId| {
        f64::from(clusters.mortar(bond).weakest()) * model.bonds[bond as usize].area.powf(1.5) / 6.0
    };
    let hold = |&piece: &PieceId| clusters.whole_bonds(piece).map(moment).fold(0.0, f64::max);
    let length =
        2.0 * (3.0 * cluster.mass.inertia.diagonal().max_element() / cluster.mass.mass).sqrt();
    0.2 * cluster.pieces.iter().map(hold).fold(f64::MAX, f64::min) / length
}
