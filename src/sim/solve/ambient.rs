//! Wind and shaking, which act on every dynamic body. `ambient.wgsl` has the same equations.

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

use super::guides::Target;
use crate::{base::math::Motion, model::WindField, sim::rules::AIR_DENSITY};

/// The wind, shaking and guides of one step.
#[derive(Clone, Default)]
pub struct Ambient {
    /// The acceleration of all dynamic bodies, beside gravity.
    pub acceleration: DVec3,
    /// Whether no body may sleep through the next step.
    pub wakes_all: bool,
    pub airs: Vec<Air>,
    /// One for each of `GuideTable::sources`, or none at all.
    pub targets: Vec<Target>,
}

/// The sum of all winds that some bodies feel.
#[derive(Clone)]
pub struct Air {
    pub field: WindField,
    pub drag_coefficient: f64,
}

/// How a body feels the wind.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Exposure {
    /// The index in `Ambient::airs`.
    pub air: u32,
    /// The integral of `n nᵀ` over the body's surface, in the axes of frame 0.
    pub area_tensor: DMat3,
    /// The force of wind that wakes the body, in newtons.
    pub waking_force: f64,
}

impl Ambient {
    pub fn is_calm(&self) -> bool {
        self.acceleration == DVec3::ZERO && !self.can_wake()
    }

    pub fn can_wake(&self) -> bool {
        self.wakes_all || !self.airs.is_empty() || !self.targets.is_empty()
    }

    /// Drag is integrated implicitly over a step of `seconds`, or a light body would overshoot the wind.
    pub fn wind_force(
        &self,
        exposure: &Exposure,
        motion: &Motion,
        mass: f64,
        seconds: f64,
    ) -> DVec3 {
        let Some(air) = self.airs.get(exposure.air as usize) else {
            return DVec3::ZERO;
        };
        let (force, damping) = air.drag(exposure.area_tensor, motion);
        force / (1.0 + damping * seconds / mass)
    }
}

impl Air {
    /// Quadratic drag: the force, and how much it falls for each metre per second.
    pub fn drag(&self, area_tensor: DMat3, motion: &Motion) -> (DVec3, f64) {
        let flow = motion.rotation.inverse() * (self.field.at(motion.position) - motion.velocity);
        // Half of the surface faces the wind.
        let force =
            area_tensor * flow * (0.25 * AIR_DENSITY * self.drag_coefficient * flow.length());
        match force.dot(flow) > 0.0 {
            true => (
                motion.rotation * force,
                force.dot(flow) / flow.length_squared(),
            ),
            false => (DVec3::ZERO, 0.0),
        }
    }
}
