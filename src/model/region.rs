//! A box or a sphere, which may move.

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::euler_degrees;
use crate::{base::curve::Curve, mesh::Bounds};

/// A region with neither a box nor a radius is everywhere.
#[derive(Clone, Debug, Serialize)]
pub struct Region {
    pub position: [Curve; 3],
    pub angles: [Curve; 3],
    pub bounds: Option<Bounds>,
    pub radius: Option<Curve>,
}

/// A region at one time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RegionPose {
    pub position: DVec3,
    pub rotation: DQuat,
    /// The lowest and the highest corner of its box.
    pub bounds: Option<[DVec3; 2]>,
    pub radius: Option<f64>,
}

impl Region {
    pub fn is_everywhere(&self) -> bool {
        self.bounds.is_none() && self.radius.is_none()
    }

    /// The region's bounding box at one time.
    pub fn bounds_at(&self, time: f64) -> Bounds {
        let position = Curve::vector(&self.position, time);
        let rotation = euler_degrees(Curve::vector(&self.angles, time));
        let radius = self
            .radius
            .as_ref()
            .map_or(f64::INFINITY, |curve| curve.at(time));
        let ball = Bounds::of([position]).grown(radius);
        let rotated =
            |bounds: Bounds| Bounds::of(bounds.corners().map(|at| position + rotation * at));
        let tight = self
            .bounds
            .map_or(ball, |bounds| rotated(bounds).intersection(ball));
        // The test in `at` rounds in another way.
        tight.grown(1e-9 * (position.length() + tight.diagonal()))
    }

    pub fn pose_at(&self, time: f64) -> RegionPose {
        RegionPose {
            position: Curve::vector(&self.position, time),
            rotation: euler_degrees(Curve::vector(&self.angles, time)),
            bounds: self.bounds.map(|bounds| [bounds.min, bounds.max]),
            radius: self.radius.as_ref().map(|curve| curve.at(time)),
        }
    }

    /// Returns the test of whether a point lies in the region at one time.
    pub fn at(&self, time: f64) -> impl Fn(DVec3) -> bool + use<> {
        let (pose, bounds) = (self.pose_at(time), self.bounds);
        move |point| {
            let local = pose.rotation.inverse() * (point - pose.position);
            bounds.is_none_or(|bounds| bounds.contains(local))
                && pose.radius.is_none_or(|radius| local.length() <= radius)
        }
    }
}
