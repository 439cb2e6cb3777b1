//! What the simulator asks of a rigid-body solver. All quantities are in world space.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::solve::constraint::{JointId, JointState, Linkage};
use crate::{
    base::{
        clock::Stages,
        error::Result,
        math::{MassProperties, Motion},
    },
    gpu::Usage,
    model::{PieceId, frame::PieceImpulse},
};

/// Dense, counted from 0, and never more of them than pieces.
pub type BodyId = u32;

/// Moves compound rigid bodies under contacts and joints. It knows nothing of bonds.
///
/// A back end is made from a `Model`, which gives it the pieces' shapes and materials, gravity
/// and the ground, and from `Settings`. Every piece must be in a body before any other call.
pub trait Backend {
    /// Makes or replaces bodies, awake. Their pieces leave the bodies that held them, and a body
    /// that loses pieces must be replaced in the same call.
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()>;

    /// Replaces bodies but leaves them their pieces, and wakes them.
    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()>;

    /// The contacts of watched bodies that will close in the next step, faster than
    /// `Settings::impact_speed`. Sorted by their pieces. Where `among` is given, those of other
    /// bodies may be left out.
    fn impacts(&mut self, among: Option<&[BodyId]>) -> Result<Vec<Contact>>;

    /// All contacts of these bodies, touching or about to, asleep or awake. Sorted by their pieces.
    fn contacts(&mut self, bodies: &[BodyId]) -> Result<Vec<Contact>>;

    /// What the resting contacts of these bodies bore in the last step, asleep or awake. Sorted
    /// by their pieces. No body may have been edited since, here or for `blows`.
    fn pushes(&mut self, bodies: &[BodyId]) -> Result<Vec<Push>>;

    /// The contacts of these bodies whose impulse in the last step was over `least`. Sorted by
    /// their pieces.
    fn blows(&mut self, bodies: &[BodyId], least: f64) -> Result<Vec<Contact>>;

    /// Makes, replaces or removes joints, and wakes their bodies. A joint must be set again when
    /// one of its bodies has been.
    fn set_joints(&mut self, joints: &[(JointId, Option<Linkage>)]) -> Result<()>;

    /// One of `Model::wheels` collides as its own hull from now on. Its body must be set again.
    fn stop_rolling(&mut self, wheel: PieceId);

    /// By id, as of the last step in which each was awake.
    fn joint_states(&mut self) -> Result<Vec<JointState>>;

    /// Whether every body is asleep or still, so that a step would change nothing.
    fn is_at_rest(&mut self) -> Result<bool>;

    /// The loose bodies that are awake, and either watched or passing through another. In order.
    fn stirred(&mut self) -> Result<Vec<BodyId>>;

    /// Forces on loose bodies, for the coming step only. No body may be named twice.
    fn drive(&mut self, drives: &[Drive]) -> Result<()>;

    fn step(&mut self) -> Result<()>;

    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>>;

    fn snapshot(&mut self) -> PendingSnapshot;

    /// The whole state between two steps. Only the build that wrote it can read it.
    fn save(&mut self) -> Result<Vec<u8>>;

    /// On a back end made from the same model and settings, later steps repeat bit for bit.
    fn restore(&mut self, saved: &[u8]) -> Result<()>;

    fn profile(&mut self) -> Profile;
}

#[derive(Clone, Copy, Debug)]
pub struct Drive {
    pub id: BodyId,
    pub force: DVec3,
    pub torque: DVec3,
    /// Otherwise a sleeping body ignores it.
    pub wakes: bool,
}

pub struct Snapshot {
    /// For each body.
    pub motions: Vec<Motion>,
    /// For each piece, since the previous snapshot.
    pub impulses: Vec<PieceImpulse>,
}

/// Another thread can wait for it while the next steps are taken.
pub type PendingSnapshot = Box<dyn FnOnce() -> Result<Snapshot> + Send>;

/// What has been spent so far, and the counts of the last step.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub device: Usage,
    /// The stepping thread's time.
    pub host_stages: Stages,
    /// Of colliders whose boxes meet.
    pub pairs: usize,
    pub contacts: usize,
    /// `None` where the solver does not tell.
    pub colours: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Seconds a step.
    pub step: f64,
    pub substeps: u32,
    /// The size of a typical piece. Margins, tolerances and speed limits scale with it.
    pub length: f64,
    /// Slower contacts are resting ones: they neither bounce nor count as impacts.
    pub impact_speed: f64,
    /// Back ends compute in f32 relative to this point, so a scene may lie anywhere.
    pub origin: DVec3,
    pub sleep: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Body {
    pub id: BodyId,
    /// Of its pieces as they lay at frame 0.
    pub mass: MassProperties,
    pub motion: Motion,
    /// No force moves it, but it keeps to the velocity that it is given.
    pub fixed: bool,
    /// Whether `Backend::impacts` reports its contacts.
    pub watched: bool,
    /// A body that it does not collide with.
    pub passes_through: Option<BodyId>,
    /// It is fixed, and collides with nothing. Only `Backend::set_bodies` can change this.
    pub absent: bool,
    /// It is fixed, and an earlier layer has seen to its contacts with the ground and its like.
    pub replayed: bool,
}

impl Body {
    /// Loose, and where it is at frame 0.
    pub fn at_rest(id: BodyId, mass: MassProperties) -> Self {
        Self {
            id,
            mass,
            motion: Motion {
                position: mass.centre,
                ..Motion::default()
            },
            fixed: false,
            watched: false,
            passes_through: None,
            absent: false,
            replayed: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyState {
    pub motion: Motion,
    pub asleep: bool,
}

/// Where one hull meets another, or the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    pub piece: PieceId,
    /// `None` is the ground.
    pub other: Option<PieceId>,
    /// On `piece`: the middle of the points that touch first.
    pub point: DVec3,
    /// Out of `piece`.
    pub normal: DVec3,
    /// The least along the normal; negative where they overlap.
    pub gap: f64,
    /// At `point`; positive where they approach.
    pub closing_speed: f64,
    /// The normal impulse of the last step. Only `Backend::blows` has to give it.
    pub impulse: f64,
}

/// A steady force between two pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Push {
    pub piece: PieceId,
    /// `None` is the ground, or the world that a joint holds on to.
    pub other: Option<PieceId>,
    pub point: DVec3,
    /// On `piece`.
    pub force: DVec3,
    pub torque: DVec3,
    pub is_joint: bool,
}

impl Push {
    /// Itself, and itself as the other piece feels it.
    pub fn ends(&self) -> impl Iterator<Item = Self> + use<> {
        let reversed = |piece| Self {
            piece,
            other: Some(self.piece),
            force: -self.force,
            torque: -self.torque,
            ..*self
        };
        std::iter::once(*self).chain(self.other.map(reversed))
    }
}

impl Contact {
    pub fn pieces(&self) -> impl Iterator<Item = PieceId> + use<> {
        std::iter::once(self.piece).chain(self.other)
    }

    pub fn normal_out_of(&self, piece: PieceId) -> DVec3 {
        if piece == self.piece {
            self.normal
        } else {
            -self.normal
        }
    }
}
