//! Tracks: the animation that kinematic bodies follow.

use glam::{DAffine3, DQuat, DVec3};
use serde::Serialize;

use crate::{
    base::{
        curve::Curve,
        math::{Motion, rotation_between},
    },
    mesh::NodePath,
};

#[derive(Clone, Debug, Serialize)]
pub enum Track {
    /// Keyed curves, which carry things from where they are at time 0.
    Keys {
        position: [Curve; 3],
        /// Euler angles, as `euler_degrees` takes them.
        angles: [Curve; 3],
    },
    Node {
        path: NodePath,
        /// The transform from the world as it is modelled to the node's own coordinates.
        to_node: DAffine3,
        /// The transform from the file's coordinates to the world.
        placement: DAffine3,
    },
    /// The poses of the point that is modelled at `centre`, so many times a second from time 0.
    Sampled {
        rate: f64,
        centre: DVec3,
        poses: Vec<(DVec3, DQuat)>,
    },
}

/// The rotation about the world's X, then Y, then Z.
pub fn euler_degrees(degrees: DVec3) -> DQuat {
    let [x, y, z] = degrees.to_array().map(f64::to_radians);
    DQuat::from_rotation_z(z) * DQuat::from_rotation_y(y) * DQuat::from_rotation_x(x)
}

/// The samples on either side of a place in their list, and how far that lies between them.
pub fn samples_around<T>(samples: &[T], place: f64) -> ([&T; 2], f64) {
    let (place, last) = (place.max(0.0), samples.len() - 1);
    (
        [0, 1].map(|step| &samples[(place as usize).saturating_add(step).min(last)]),
        place.fract(),
    )
}

impl Track {
    /// The position and rotation at `time` of a point that is modelled at `rest`, without the
    /// jumps of its keys since `from`.
    fn pose_at(&self, rest: DVec3, [from, time]: [f64; 2]) -> (DVec3, DQuat) {
        match self {
            Self::Keys { position, angles } => {
                let values = |curves: &[Curve; 3]| {
                    let now = curves.each_ref().map(|curve| curve.continued(from, time));
                    [Curve::vector(curves, 0.0), now.into()]
                };
                let ([origin, position], [start, now]) =
                    (values(position), values(angles).map(euler_degrees));
                let (rotation, arm) = (rotation_between(start, now), rest - origin);
                (
                    rest + ((position - origin) + (rotation * arm - arm)),
                    rotation,
                )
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
            Self::Sampled {
                rate,
                centre,
                poses,
            } => {
                let ([from, to], share) = samples_around(poses, time * rate);
                let rotation = if from.1 == to.1 {
                    from.1
                } else {
                    from.1.slerp(to.1, share)
                };
                (
                    from.0 + (to.0 - from.0) * share + rotation * (rest - centre),
                    rotation,
                )
            }
        }
    }

    /// The motion of the point that is modelled at `rest`, with the velocity that brings it to its
    /// pose one `step` later. A negative step gives the velocity with which it came. A jump in
    /// the keys is no motion, so it throws nothing.
    pub fn motion(&self, rest: DVec3, time: f64, step: f64) -> Motion {
        Motion::towards(
            self.pose_at(rest, [time; 2]),
            self.pose_at(rest, [time, time + step]),
            step,
        )
    }
}
