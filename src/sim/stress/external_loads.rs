//! Loads that come from the scene's forces and keys, and not from contacts.

use glam::DVec3;

use super::{SAMPLES, Statics};
use crate::{
    model::{Model, PieceId},
    sim::{backend::BodyId, split::clusters::Clusters},
};

/// A smaller change of acceleration is not worth a solve, in metres a second squared.
const MIN_LURCH: f64 = 0.05;

impl Statics {
    pub fn steps_a_period(&self) -> u64 {
        self.steps_a_sample * SAMPLES as u64
    }

    /// What a fixed cluster feels as gravity, and its spin. Both are in the axes of frame 0.
    pub fn carry(
        &mut self,
        id: BodyId,
        [gravity, spin]: [DVec3; 2],
        model: &Model,
        clusters: &Clusters,
    ) {
        let record = self.records.entry(id).or_default();
        (record.lurch, record.spin) = (gravity - model.gravity, spin);
        let mass = &clusters.get(id).mass;
        let radius = (mass.inertia.diagonal().max_element() / mass.mass).sqrt();
        let quickening = spin.distance(record.solved_spin) * (spin + record.solved_spin).length();
        let change = record.lurch.distance(record.solved_lurch) + quickening * radius;
        if change > MIN_LURCH {
            self.note_change(id, change * mass.mass, model, clusters);
        }
    }

    /// Replaces the forces on a cluster's pieces, in the axes of frame 0.
    pub fn blow(
        &mut self,
        id: BodyId,
        force_on: impl Fn(PieceId) -> DVec3,
        model: &Model,
        clusters: &Clusters,
    ) {
        self.forces.resize(model.pieces.len(), DVec3::ZERO);
        let record = self.records.entry(id).or_default();
        for &piece in &clusters.get(id).pieces {
            let force = force_on(piece);
            record.unsolved +=
                std::mem::replace(&mut self.forces[piece as usize], force).distance(force);
        }
        let change = record.unsolved;
        self.note_change(id, change, model, clusters);
    }

    /// For a load that is over too soon to wait its turn.
    pub fn hurry(&mut self) {
        self.records
            .values_mut()
            .for_each(|record| record.ready = 0);
    }
}
