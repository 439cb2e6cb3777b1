//! What the host's stages ask of a rigid-body solver. All quantities are in world space.
//!
//! A piece is the smallest unbreakable part, and bonds glue pieces together. Each connected set of
//! pieces is a cluster, which the solver sees as one rigid body with the same id.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::solve::{
    ambient::{Ambient, Exposure},
    constraint::{Constraint, JointState},
    stops::Stop,
};
use crate::{
    base::{
        clock::Stages,
        error::Result,
        math::{MassProperties, Motion},
    },
    gpu::Usage,
    model::{BodyId, JointId, Model, PieceId, frame::PieceImpulse},
};

/// Moves compound rigid bodies under contacts and joints.
///
/// A solver is made from a `Model`, which gives it the pieces' shapes and materials, gravity, the
/// ground and the guided pieces, and from `Settings`. Every piece must be in a body before any other
/// call.
pub trait RigidSolver {
    /// Makes or replaces bodies, awake. Their pieces leave the bodies that held them, and a body
    /// that loses pieces must also be listed in this call.
    fn set_bodies(&mut self, bodies: &[(Body, &[PieceId])]) -> Result<()>;

    /// Overwrites the mass, motion and flags of existing bodies, and wakes them. Their pieces stay.
    fn update_bodies(&mut self, bodies: &[Body]) -> Result<()>;

    /// Returns the blows on bodies that report impacts, sorted by their pieces, or `None` where
    /// everything is at rest. A blow is a contact that will close in the next step, at the speeds that
    /// `rules` gives.
    fn blows(&mut self) -> Result<Option<Vec<Contact>>>;

    /// Returns all contacts of these bodies, touching or speculative, asleep or awake, sorted by
    /// their pieces.
    fn contacts(&mut self, bodies: &[BodyId]) -> Result<Vec<Contact>> {
        self.contacts_around(bodies, 0)
    }

    /// Like `contacts`, with those of the dynamic bodies that are up to `rings` contacts away.
    fn contacts_around(&mut self, bodies: &[BodyId], rings: u32) -> Result<Vec<Contact>>;

    /// Makes, replaces or removes joints, and wakes their bodies. A joint must be set again when
    /// one of its bodies has been.
    fn set_joints(&mut self, joints: &[(JointId, Option<Constraint>)]) -> Result<()>;

    /// Makes a piece that has a proxy (`Colliders::proxied`) collide as its own hull from now on. Its
    /// body must be set again.
    fn drop_proxy(&mut self, piece: PieceId);

    /// Gives some pieces the shapes and masses that they now have in the model. Each has as many hulls as before. Their
    /// bodies must be set again.
    fn reshape(&mut self, model: &Model, pieces: &[PieceId]) -> Result<()>;

    /// Says how bodies feel the wind from now on. One that has never been named feels none.
    fn set_exposures(&mut self, exposures: &[(BodyId, Option<Exposure>)]) -> Result<()>;

    /// Takes one step, and reports what happened. What `ambient` wakes moves from the step after.
    fn advance(&mut self, ambient: &Ambient, wanted: &Wanted) -> Result<Report>;

    /// Takes one step with no wind, shaking or guides.
    fn step(&mut self) -> Result<Report> {
        self.advance(&Ambient::default(), &Wanted::default())
    }

    /// Takes several such steps, and gives the last report.
    #[cfg(test)]
    fn steps(&mut self, count: usize) -> Report {
        let reports = (0..count).map(|_| self.step().unwrap());
        reports.reduce(|_, last| last).unwrap()
    }

    /// Returns bodies as the last step and the edits since have left them.
    fn states(&mut self, bodies: &[BodyId]) -> Result<Vec<BodyState>>;

    /// Counts the dynamic bodies that are awake.
    fn awake_bodies(&mut self) -> Result<usize>;

    fn snapshot(&mut self) -> PendingSnapshot;

    /// Leaves the contact impulses so far out of the next snapshot.
    fn forget_impulses(&mut self) -> Result<()> {
        self.snapshot()().map(drop)
    }

    /// Appends the whole state between two steps, which is too large to copy. Only the build that wrote
    /// it can read it.
    fn save(&mut self, saved: Vec<u8>) -> Result<Vec<u8>>;

    /// Restores a saved state. On a solver made from the same model and settings, later steps
    /// repeat bit for bit.
    fn restore(&mut self, saved: &[u8]) -> Result<()>;

    /// Returns once the device has done all that it was given, so that this can be timed.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn profile(&mut self) -> Profile;
}

/// What a step is to report, besides its joints.
#[derive(Default)]
pub struct Wanted<'a> {
    /// Whether `Report::watched` is wanted. `RigidSolver::states` then needs no wait of its own.
    pub bodies: bool,
    pub forces_on: &'a [BodyId],
    pub impulses_on: &'a [BodyId],
}

/// What happened in a step. Contacts are sorted by their pieces.
#[derive(Default)]
pub struct Report {
    /// It is false where every body was asleep or motionless, so that the step changed nothing.
    pub has_moved: bool,
    /// The dynamic bodies that are awake and either report impacts or have a collision filter, in order
    /// of id.
    pub watched: Vec<BodyId>,
    /// Each joint's state, by id, as of the last step in which it was awake.
    pub joints: Vec<JointState>,
    /// The forces in the resting contacts of `Wanted::forces_on`, asleep or awake.
    pub forces: Vec<ContactForce>,
    /// The contacts of `Wanted::impulses_on` that passed an impulse.
    pub impulses: Vec<Contact>,
}

pub struct Snapshot {
    /// Each body's motion.
    pub motions: Vec<Motion>,
    /// Each piece's contact impulses since the previous snapshot.
    pub impulses: Vec<PieceImpulse>,
}

/// A snapshot that another thread can wait for while the next steps are taken.
pub type PendingSnapshot = Box<dyn FnOnce() -> Result<Snapshot> + Send>;

/// What has been spent so far, and the counts of the last step.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub device: Usage,
    /// The stepping thread's time.
    pub host_stages: Stages,
    pub collision_passes: u64,
    /// How often a stage was recorded again, with more room than the host had expected it to need.
    pub repeated_stages: u64,
    /// Broadphase pairs: colliders whose bounding boxes overlap.
    pub pairs: usize,
    pub contacts: usize,
    /// Colours of the constraint graph.
    pub colours: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The time step, in seconds.
    pub step: f64,
    pub substeps: u32,
    /// The size of a typical piece, in metres. Margins, tolerances and speed limits scale with it.
    pub length_scale: f64,
    /// Contacts that close at fewer metres per second are resting: they neither bounce nor count as
    /// impacts.
    pub impact_speed: f64,
    /// Bounding boxes are in f32 relative to this point, so a scene may lie anywhere.
    pub origin: DVec3,
    pub sleep: bool,
    pub damping: Damping,
}

/// The rates, per second, at which dynamic bodies' velocities decay exponentially.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Damping {
    pub linear: f64,
    pub angular: f64,
}

impl Damping {
    pub const NONE: Self = Self {
        linear: 0.0,
        angular: 0.0,
    };
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Body {
    pub id: BodyId,
    /// The mass properties of its pieces as they lay at frame 0.
    pub mass: MassProperties,
    pub motion: Motion,
    /// Whether the body is static or kinematic: no force moves it, but it keeps the velocity that
    /// it is given.
    pub immovable: bool,
    /// Whether a kinematic body has just jumped to its pose, and so wakes what it lands on even if
    /// it has no velocity.
    pub has_jumped: bool,
    /// Whether `RigidSolver::blows` reports the body's contacts.
    pub reports_impacts: bool,
    /// Whether the body has a bond whose failure would free something.
    pub is_breakable: bool,
    /// Whether blows on the body pass nothing, because the impact solver has taken them.
    pub is_yielding: bool,
    /// The limits of a fragment's contacts.
    pub crush_strength: Option<CrushStrength>,
    /// The collision filter: a body that this one does not collide with.
    pub ignored_body: Option<BodyId>,
    /// An absent body is static and collides with nothing. Only `RigidSolver::set_bodies` can change
    /// this.
    pub absent: bool,
    /// A background body is kinematic, and passes through the ground and others of its kind. The force
    /// with which it presses is limited, since nothing can stop it.
    pub is_background: bool,
}

/// How a loose piece resists being pressed, in newtons.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CrushStrength {
    pub peak: f32,
    /// The force that it bears once it is crushed.
    pub residual: f32,
    /// The edge of a cube of its volume, in metres.
    pub size: f32,
    pub is_crushed: bool,
}

impl Body {
    /// A dynamic body, motionless in its pose of frame 0.
    pub fn in_initial_pose(id: BodyId, mass: MassProperties) -> Self {
        Self {
            id,
            mass,
            motion: Motion {
                position: mass.centre,
                ..Motion::default()
            },
            immovable: false,
            has_jumped: false,
            reports_impacts: false,
            is_breakable: false,
            is_yielding: false,
            crush_strength: None,
            ignored_body: None,
            absent: false,
            is_background: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyState {
    pub motion: Motion,
    pub asleep: bool,
}

/// A contact between two hulls, or a hull and the ground. The impact solver also takes the rigid
/// directions of joints as contacts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    pub piece: PieceId,
    /// `None` is the ground.
    pub other: Option<PieceId>,
    /// The point on `piece`, in the middle of the manifold points that touch first.
    pub point: DVec3,
    /// How far `other` travels against `piece` before it touches that point. It is zero where the
    /// two are near, or `other` is the ground.
    pub advance: DVec3,
    /// The normal points out of `piece`.
    pub normal: DVec3,
    /// How many of the manifold's points touch first. Three or more make a face.
    pub touching_points: u32,
    /// The area between those points.
    pub touching_area: f32,
    /// The least separation along the normal. It is negative where the hulls overlap.
    pub gap: f64,
    /// The relative normal speed at `point`. It is positive where the hulls approach.
    pub closing_speed: f64,
    /// The normal impulse of the last step. Only `Report::impulses` has to give it.
    pub impulse: f64,
    /// The part of a joint that this stands for. Solvers report none.
    pub stop: Option<Stop>,
}

/// A steady force between two pieces, from a resting contact or a joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactForce {
    pub piece: PieceId,
    /// `None` is the ground, or the world that a joint holds on to.
    pub other: Option<PieceId>,
    pub point: DVec3,
    /// The force and the torque act on `piece`.
    pub force: DVec3,
    pub torque: DVec3,
}

impl ContactForce {
    /// The force on `piece`, and the reaction on `other`.
    pub fn both_sides(&self) -> impl Iterator<Item = Self> + use<> {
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
