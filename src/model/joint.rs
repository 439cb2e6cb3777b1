//! Joints as a scene describes them.

use glam::DVec3;
use serde::Serialize;

use super::{Model, PieceId};
use crate::base::curve::Varying;

/// What the joints of one table have in common.
#[derive(Clone, Debug, Serialize)]
pub struct JointSet {
    pub kind: JointKind,
    /// The parameters that are set. Angles are in radians.
    pub parameters: Vec<(JointParameter, Varying)>,
    /// Whether the two bodies collide while the joint holds.
    pub collide: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Joint {
    /// An index into `Model::joint_sets`.
    pub set: u32,
    pub piece: PieceId,
    /// What the piece's motion is measured against. `None` is the world.
    pub base: Option<PieceId>,
    /// The anchors on the piece and on the base, at frame 0.
    pub anchors: [DVec3; 2],
    pub axis: DVec3,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum JointKind {
    Point,
    Hinge,
    Slider,
    ConeTwist,
    Weld,
    Spring,
    Rope,
    /// Suspension, steering and axle in one. The axis is the axle.
    Wheel(Wheel),
    /// A ball joint with a spring about each axis. The springs rest at this rotation vector, so
    /// that the limb bears its own weight where it is modelled.
    Limb(DVec3),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Wheel {
    pub up: DVec3,
    /// The piece collides as a sphere of this radius while the joint holds. A hull would bump
    /// along.
    pub radius: f64,
    /// The wheel's offset from the middle of the rear axle, in wheelbases.
    pub ahead: f64,
    pub left: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum JointParameter {
    Lower,
    Upper,
    Swing,
    Length,
    Rest,
    Stiffness,
    Damping,
    AngularStiffness,
    AngularDamping,
    MotorSpeed,
    MotorStrength,
    BreakForce,
    BreakTorque,
    BreakDistance,
    BreakAngle,
    Steering,
    /// A torque that takes the place of the motor.
    Brake,
}

impl JointParameter {
    /// What breaks a joint.
    pub const LIMITS: [Self; 4] = [
        Self::BreakForce,
        Self::BreakTorque,
        Self::BreakDistance,
        Self::BreakAngle,
    ];
}

impl JointKind {
    pub const LIMB: &str = "limb";
    /// The kinds that a scene can ask for.
    pub const NAMED: [(&str, Self); 7] = [
        ("point", Self::Point),
        ("hinge", Self::Hinge),
        ("slider", Self::Slider),
        ("cone_twist", Self::ConeTwist),
        ("weld", Self::Weld),
        ("spring", Self::Spring),
        ("rope", Self::Rope),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wheel(_) => "wheel",
            Self::Limb(_) => Self::LIMB,
            _ => (Self::NAMED.iter().find(|named| named.1 == self)).map_or("", |named| named.0),
        }
    }

    /// Whether the joint's two anchors lie apart.
    pub fn has_length(self) -> bool {
        matches!(self, Self::Spring | Self::Rope)
    }
}

impl JointSet {
    pub fn get(&self, parameter: JointParameter) -> Option<&Varying> {
        let found = self.parameters.iter().find(|entry| entry.0 == parameter);
        found.map(|entry| &entry.1)
    }
}

impl Joint {
    pub fn pieces(&self) -> impl Iterator<Item = PieceId> + use<> {
        self.base.into_iter().chain([self.piece])
    }

    pub fn length(&self) -> f64 {
        self.anchors[0].distance(self.anchors[1])
    }
}

impl Model {
    /// The pieces that a joint or a storey spring holds, some of them several times.
    pub fn jointed_pieces(&self) -> impl Iterator<Item = PieceId> {
        let on_springs = self
            .direction
            .storey_springs
            .iter()
            .map(|spring| spring.upper);
        self.joints.iter().flat_map(Joint::pieces).chain(on_springs)
    }

    /// The pieces that roll, with their radii.
    pub fn wheels(&self) -> impl Iterator<Item = (PieceId, f32)> {
        let rolling = |joint: &Joint| match self.joint_sets[joint.set as usize].kind {
            JointKind::Wheel(wheel) => Some((joint.piece, wheel.radius as f32)),
            _ => None,
        };
        self.joints.iter().filter_map(rolling)
    }
}
