//! What a lattice has found at the end of a step. All vectors are in world axes.

use glam::Vec3A;

use crate::{
    base::math::Motion,
    model::{BodyId, BondId, PieceId},
    sim::{spatial::SpatialVector, stress::bond_law::Stress},
};

pub struct Outcome {
    /// The bodies that took part. Each has the motion of its pieces that are not in `pieces`.
    pub bodies: Vec<(BodyId, Motion)>,
    pub pieces: Vec<PieceOutcome>,
    pub bonds: Vec<BondOutcome>,
    pub contacts: Vec<ContactOutcome>,
    pub breaks: Vec<BondBreak>,
    pub crushed: Vec<PieceId>,
}

pub struct PieceOutcome {
    pub piece: PieceId,
    /// The velocity against its body's motion.
    pub velocity: SpatialVector,
    /// The highest utilisation of its bonds.
    pub utilisation: f32,
    /// The mean utilisation that a wave gives its bonds for each metre per second.
    pub utilisation_per_speed: f32,
}

pub struct BondOutcome {
    pub bond: BondId,
    pub stress: Stress,
    pub softening: f32,
    pub yielded: f32,
}

pub struct ContactOutcome {
    /// The index in `Island::contacts`.
    pub index: usize,
    /// The normal impulse over the step, and the normal force at its end.
    pub impulse: f32,
    pub force: f32,
    pub yielded: f32,
}

pub struct BondBreak {
    pub bond: BondId,
    /// Seconds since the start of the step.
    pub time: f32,
    pub velocity: Vec3A,
}
