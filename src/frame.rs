//! What the simulator reports for each frame, and the cache stores.

use glam::{DVec3, Vec3};

use crate::{math::Motion, model::PieceId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// For each piece, its index in `clusters`. Indices are stable from frame to frame: a split
    /// leaves its largest part the old index and appends the others.
    pub cluster_of: Vec<u32>,
    pub clusters: Vec<Cluster>,
    /// For each piece, since the previous frame.
    pub impulses: Vec<PieceImpulse>,
    /// The bonds that broke since the previous frame.
    pub breaks: Vec<Break>,
    /// For each piece, the highest sustained load on any of its bonds. 1 is breaking.
    pub loads: Vec<f32>,
    /// For each joint.
    pub joints: Vec<JointLoad>,
    pub ties: Vec<Tie>,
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
    pub bond: u32,
    /// On the bond's first piece.
    pub force: Vec3,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cluster {
    /// Where the centre of mass of its present pieces lay at frame 0.
    pub rest_centre: DVec3,
    pub motion: Motion,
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
    pub bond: u32,
    /// Seconds since frame 0.
    pub time: f64,
    /// Of the bond's centre at that time.
    pub position: DVec3,
    pub velocity: Vec3,
}

impl Frame {
    /// The motion of a piece whose centre of mass lay at `rest_centre` at frame 0.
    pub fn piece_motion(&self, piece: PieceId, rest_centre: DVec3) -> Motion {
        let cluster = &self.clusters[self.cluster_of[piece as usize] as usize];
        let offset = rest_centre - cluster.rest_centre;
        // Adding the displacement last leaves a piece that has not moved exactly where it was.
        let shift = cluster.motion.position - cluster.rest_centre;
        Motion {
            position: rest_centre + (shift + (cluster.motion.rotation * offset - offset)),
            ..cluster.motion.of_part(offset)
        }
    }
}
