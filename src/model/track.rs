//! The keyed pose of an object.

use glam::{DQuat, DVec3};

use crate::{curve::Curve, math::Motion};

#[derive(Clone, Debug)]
pub struct Track {
    pub object: u32,
    /// Of the object's own origin.
    pub position: [Curve; 3],
    /// As `euler_degrees` takes them.
    pub angles: [Curve; 3],
}

/// About the world's X, then Y, then Z.
pub fn euler_degrees(degrees: DVec3) -> DQuat {
    let [x, y, z] = degrees.to_array().map(f64::to_radians);
    DQuat::from_rotation_z(z) * DQuat::from_rotation_y(y) * DQuat::from_rotation_x(x)
}

impl Track {
    pub fn pose(&self, time: f64) -> (DVec3, DQuat) {
        let at = |curves: &[Curve; 3]| DVec3::from(curves.each_ref().map(|curve| curve.at(time)));
        (at(&self.position), euler_degrees(at(&self.angles)))
    }

    /// Of the point that lay at `rest` at frame 0, with the velocity that brings it to its pose
    /// one `step` later.
    pub fn motion(&self, rest: DVec3, time: f64, step: f64) -> Motion {
        let (origin, start) = self.pose(0.0);
        let at = |time: f64| {
            let (position, rotation) = self.pose(time);
            let turn = if rotation == start {
                DQuat::IDENTITY
            } else {
                rotation * start.inverse()
            };
            let arm = rest - origin;
            (rest + ((position - origin) + (turn * arm - arm)), turn)
        };
        let ((position, rotation), (next, turned)) = (at(time), at(time + step));
        let turn = if turned == rotation {
            DQuat::IDENTITY
        } else {
            turned * rotation.inverse()
        };
        Motion {
            position,
            rotation,
            velocity: (next - position) / step,
            spin: (turn * turn.w.signum()).to_scaled_axis() / step,
        }
    }
}
