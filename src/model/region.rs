//! A box, a sphere or a mesh, which may move.

use glam::{DQuat, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::{euler_degrees, track::samples_around};
use crate::{
    base::curve::Curve,
    mesh::{Bounds, levelset::WindingTree},
};

/// A region with no box, radius or mesh is everywhere.
#[derive(Clone, Debug, Serialize)]
pub struct Region {
    pub position: [Curve; 3],
    pub angles: [Curve; 3],
    pub bounds: Option<Bounds>,
    pub radius: Option<Curve>,
    pub mesh: Option<RegionMesh>,
}

/// The inside of a mesh, which need not be closed: where its generalized winding number exceeds a half.
#[derive(Clone, Debug, Serialize)]
pub struct RegionMesh {
    pub triangles: Vec<[u32; 3]>,
    /// There are so many samples of its positions a second, from time 0.
    pub rate: f64,
    pub samples: Vec<Vec<Vec3>>,
}

/// A region at one time.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RegionPose {
    pub position: DVec3,
    pub rotation: DQuat,
    /// The lowest and the highest corner of its box.
    pub bounds: Option<[DVec3; 2]>,
    pub radius: Option<f64>,
    /// The triangles of its mesh, around which the box then lies.
    pub triangles: Vec<[Vec3; 3]>,
}

impl Region {
    pub fn is_everywhere(&self) -> bool {
        self.bounds.is_none() && self.radius.is_none() && self.mesh.is_none()
    }

    /// The region's bounding box at one time. It takes no account of a mesh.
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
        let triangles = self.mesh.as_ref().map_or(Vec::new(), |mesh| mesh.at(time));
        let of_mesh = || Bounds::of(triangles.iter().flatten().map(|at| at.as_dvec3()));
        let bounds = self.bounds.or((!triangles.is_empty()).then(of_mesh));
        RegionPose {
            position: Curve::vector(&self.position, time),
            rotation: euler_degrees(Curve::vector(&self.angles, time)),
            bounds: bounds.map(|bounds| [bounds.min, bounds.max]),
            radius: self.radius.as_ref().map(|curve| curve.at(time)),
            triangles,
        }
    }

    /// Returns the test of whether a point lies in the region at one time.
    pub fn at(&self, time: f64) -> impl Fn(DVec3) -> bool + use<> {
        let pose = self.pose_at(time);
        let triangles = Vec::from_iter(pose.triangles.iter().map(|own| own.map(Vec3::as_dvec3)));
        let winding = (!triangles.is_empty()).then(|| WindingTree::new(&triangles));
        move |point| {
            let local = pose.rotation.inverse() * (point - pose.position);
            pose.bounds
                .is_none_or(|[min, max]| Bounds { min, max }.contains(local))
                && pose.radius.is_none_or(|radius| local.length() <= radius)
                && winding.as_ref().is_none_or(|own| own.at(local).abs() > 0.5)
        }
    }
}

impl RegionMesh {
    fn at(&self, time: f64) -> Vec<[Vec3; 3]> {
        let ([from, to], share) = samples_around(&self.samples, time * self.rate);
        let at = |point: u32| {
            from[point as usize] + (to[point as usize] - from[point as usize]) * share as f32
        };
        self.triangles.iter().map(|own| own.map(at)).collect()
    }
}
