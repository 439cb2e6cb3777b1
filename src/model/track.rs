//! Keyed motion.

use glam::{DAffine3, DQuat, DVec3};
use serde::Serialize;

use crate::{
    base::{
        curve::Curve,
        math::{Motion, turn_between},
    },
    mesh::NodePath,
};

#[derive(Clone, Debug, Serialize)]
pub enum Track {
    /// It carries things from where they are at time 0.
    Keys {
        position: [Curve; 3],
        /// As `euler_degrees` takes them.
        angles: [Curve; 3],
    },
    Node {
        path: NodePath,
        /// From the world as it is modelled to the node's own coordinates.
        to_node: DAffine3,
        /// From the file's coordinates to the world.
        placement: DAffine3,
    },
}

/// About the world's X, then Y, then Z.
pub fn euler_degrees(degrees: DVec3) -> DQuat {
    let [x, y, z] = degrees.to_array().map(f64::to_radians);
    DQuat::from_rotation_z(z) * DQuat::from_rotation_y(y) * DQuat::from_rotation_x(x)
}

impl Track {
    /// Where a point that is modelled at `rest` has gone, and how it has turned.
    fn carry(&self, rest: DVec3, time: f64) -> (DVec3, DQuat) {
        match self {
            Self::Keys { position, angles } => {
                let [origin, position] = [0.0, time].map(|time| Curve::vector(position, time));
                let [start, now] =
                    [0.0, time].map(|time| euler_degrees(Curve::vector(angles, time)));
                let (turn, arm) = (turn_between(start, now), rest - origin);
                (rest + ((position - origin) + (turn * arm - arm)), turn)
            }
            Self::Node {
                path,
                to_node,
                placement,
            } => {
                let change = *placement * path.at(time) * *to_node;
                (
                    change.transform_point3(rest),
                    change.to_scale_rotation_translation().1.normalize(),
                )
            }
        }
    }

    /// Of the point that is modelled at `rest`, with the velocity that brings it to its pose one
    /// `step` later. A negative step gives the velocity with which it came.
    pub fn motion(&self, rest: DVec3, time: f64, step: f64) -> Motion {
        Motion::towards(self.carry(rest, time), self.carry(rest, time + step), step)
    }
}
