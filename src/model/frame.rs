//! What the simulator reports for each frame, and the cache stores.

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

use crate::{
    base::math::Motion,
    model::{BodyId, BondId, PieceCut, PieceId},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Each piece's index in `clusters`. Indices are stable from frame to frame: a split leaves its
    /// largest part the old index and appends the others.
    pub cluster_of: Vec<BodyId>,
    pub clusters: Vec<Cluster>,
    /// Each piece's contact impulses since the previous frame.
    pub impulses: Vec<PieceImpulse>,
    /// The bonds that broke since the previous frame.
    pub breaks: Vec<Break>,
    /// The highest utilisation, or sustained stress over strength, on any bond of each piece.
    pub utilisations: Vec<f32>,
    /// Each joint's reaction.
    pub joints: Vec<JointLoad>,
    pub ties: Vec<Tie>,
    /// The ground's displacement in an earthquake.
    pub ground: DVec3,
    /// The cuts that were made at the end of the previous frame. Only a layer with spares has any.
    pub cuts: Vec<PieceCut>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Presence {
    #[default]
    Here,
    /// The piece has been removed, or is not yet made.
    Gone,
    /// The piece is left to a later layer. In its first such frame it has the motion that it goes
    /// on with.
    HandedOn,
}

/// What a joint does to its first piece. The torque is about its anchor there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JointLoad {
    pub broken: bool,
    pub force: Vec3,
    pub torque: Vec3,
}

/// Reinforcement that still holds across a broken bond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tie {
    pub bond: BondId,
    /// The force on the bond's first piece.
    pub force: Vec3,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cluster {
    /// The position at frame 0 of the centre of mass of the cluster's present pieces.
    pub rest_centre: DVec3,
    pub motion: Motion,
    pub presence: Presence,
}

/// Normal impulses in newton seconds, resting contacts included. A sleeping piece has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PieceImpulse {
    /// The most that one contact gave in one step.
    pub max: f32,
    pub total: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Break {
    pub bond: BondId,
    /// Seconds since frame 0.
    pub time: f64,
    /// The position of the bond's centre at that time.
    pub position: DVec3,
    pub velocity: Vec3,
}

impl PieceImpulse {
    pub fn add(&mut self, other: Self) {
        (self.max, self.total) = (self.max.max(other.max), self.total + other.total);
    }
}

impl Frame {
    /// All pieces are where they are modelled, in one cluster.
    pub fn at_rest(pieces: usize) -> Self {
        Self {
            cluster_of: vec![BodyId(0); pieces],
            clusters: vec![Cluster::default()],
            impulses: vec![PieceImpulse::default(); pieces],
            utilisations: vec![0.0; pieces],
            ..Self::default()
        }
    }

    pub fn presence(&self, piece: PieceId) -> Presence {
        self.clusters[self.cluster_of[piece]].presence
    }

    pub fn is_present(&self, piece: PieceId) -> bool {
        self.presence(piece) == Presence::Here
    }

    /// Interpolates the poses back toward those of an earlier frame, to `share` of the way from
    /// there.
    pub fn rewind(&mut self, earlier: &Self, share: f64) {
        let mut is_done = vec![false; self.clusters.len()];
        for (piece, &id) in PieceId::enumerate(&self.cluster_of) {
            let cluster = &mut self.clusters[id];
            if !std::mem::replace(&mut is_done[id], true) && earlier.is_present(piece) {
                let from = earlier.piece_motion(piece, cluster.rest_centre).pose();
                let between = Motion::towards(from, cluster.motion.pose(), 1.0).after(share);
                (cluster.motion.position, cluster.motion.rotation) = between.pose();
            }
        }
        self.ground = earlier.ground.lerp(self.ground, share);
    }

    /// The motion of a piece whose centre of mass lay at `rest_centre` at frame 0.
    pub fn piece_motion(&self, piece: PieceId, rest_centre: DVec3) -> Motion {
        let cluster = &self.clusters[self.cluster_of[piece]];
        let offset = rest_centre - cluster.rest_centre;
        // Adding the displacement last leaves a piece that has not moved exactly where it was.
        let translation = cluster.motion.position - cluster.rest_centre;
        Motion {
            position: rest_centre + (translation + (cluster.motion.rotation * offset - offset)),
            ..cluster.motion.of_part(offset)
        }
    }
}
