//! Loads that come from the scene's forces and kinematic motion, and not from contacts.

use glam::DVec3;

use super::StressSolver;
use crate::{
    model::{BodyId, Model, PieceId},
    sim::{
        rules::breaking::{MIN_ACCELERATION_CHANGE, SAMPLES_PER_PERIOD},
        split::clusters::Clusters,
    },
};

impl StressSolver {
    pub fn steps_per_period(&self) -> u64 {
        self.steps_per_sample * SAMPLES_PER_PERIOD as u64
    }

    /// Sets the gravity that a static or kinematic cluster feels, and its angular velocity. Both
    /// are in the axes of frame 0.
    pub fn set_inertial_load(
        &mut self,
        id: BodyId,
        [gravity, angular_velocity]: [DVec3; 2],
        model: &Model,
        clusters: &Clusters,
    ) {
        let record = self.records.entry(id).or_default();
        (record.extra_gravity, record.angular_velocity) =
            (gravity - model.gravity, angular_velocity);
        let mass = &clusters.get(id).mass;
        let radius = (mass.inertia.diagonal().max_element() / mass.mass).sqrt();
        let centrifugal_change = angular_velocity.distance(record.solved_angular_velocity)
            * (angular_velocity + record.solved_angular_velocity).length();
        let change = record.extra_gravity.distance(record.solved_extra_gravity)
            + centrifugal_change * radius;
        if change > MIN_ACCELERATION_CHANGE {
            self.note_change(id, change * mass.mass, model, clusters);
        }
    }

    /// Replaces the forces on a cluster's pieces, in the axes of frame 0.
    pub fn set_external_forces(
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
            record.force_change +=
                std::mem::replace(&mut self.forces[piece], force).distance(force);
        }
        let change = record.force_change;
        self.note_change(id, change, model, clusters);
    }

    /// Lets every cluster be solved at once, for a load that is over too soon to wait its turn.
    pub fn solve_at_once(&mut self) {
        self.records
            .values_mut()
            .for_each(|record| record.next_step = 0);
    }
}
