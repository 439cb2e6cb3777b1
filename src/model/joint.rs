//! Joints as a scene describes them.

use glam::DVec3;
use serde::Serialize;

use super::PieceId;
use crate::curve::Varying;

/// What the joints of one table have in common.
#[derive(Clone, Debug, Serialize)]
pub struct JointSet {
    pub kind: JointKind,
    /// In radians where they are angles.
    pub parameters: Vec<(JointParameter, Varying)>,
    /// Whether the two bodies collide while the joint holds.
    pub collide: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Joint {
    /// In `Model::joint_sets`.
    pub set: u32,
    pub piece: PieceId,
    /// What the piece's motion is measured against. `None` is the world.
    pub base: Option<PieceId>,
    /// On the piece, and on the base.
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
}

impl JointKind {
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
        Self::NAMED[self as usize].0
    }

    /// Whether its two anchors lie apart.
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
    pub fn length(&self) -> f64 {
        self.anchors[0].distance(self.anchors[1])
    }
}
