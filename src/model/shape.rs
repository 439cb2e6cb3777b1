//! What a piece collides as.

use glam::{DAffine3, DQuat, DVec3, Vec3};
use serde::Serialize;

use crate::mesh::{ColliderTriangle, Hull};

#[derive(Clone, Debug, Serialize)]
pub enum Shape {
    Sphere {
        radius: f32,
    },
    Hulls(Vec<Hull>),
    /// A triangle mesh, which only static and kinematic pieces may have.
    Facets(Vec<ColliderTriangle>),
}

impl Shape {
    /// The corners of each convex part, before `Shape::convex_radius` rounds them.
    pub fn parts(&self) -> Box<dyn Iterator<Item = &[Vec3]> + '_> {
        match self {
            Self::Sphere { .. } => Box::new(std::iter::once(&[Vec3::ZERO][..])),
            Self::Hulls(hulls) => Box::new(hulls.iter().map(Hull::vertices)),
            Self::Facets(facets) => Box::new(facets.iter().map(|facet| &facet.corners[..])),
        }
    }

    /// Rotates the shape about the centre of mass.
    pub fn rotate(&mut self, rotation: DQuat) {
        match self {
            Self::Sphere { .. } => {}
            Self::Hulls(hulls) => hulls
                .iter_mut()
                .for_each(|hull| hull.transform(&DAffine3::from_quat(rotation))),
            Self::Facets(facets) => facets
                .iter_mut()
                .flat_map(|facet| &mut facet.corners)
                .for_each(|corner| *corner = rotation.as_quat() * *corner),
        }
    }

    pub fn convex_radius(&self) -> f32 {
        match self {
            Self::Sphere { radius } => *radius,
            _ => 0.0,
        }
    }

    /// The greatest value that a linear measure or a length has anywhere on the shape.
    pub fn farthest(&self, distance: impl Fn(Vec3) -> f32) -> f64 {
        let within = |corners: &[Vec3]| {
            corners
                .iter()
                .map(|&at| distance(at))
                .fold(f32::MIN, f32::max)
        };
        f64::from(match self {
            Self::Sphere { radius } => *radius,
            Self::Hulls(hulls) => hulls
                .iter()
                .map(|hull| within(hull.vertices()))
                .fold(f32::MIN, f32::max),
            Self::Facets(facets) => facets
                .iter()
                .map(|facet| within(&facet.corners))
                .fold(f32::MIN, f32::max),
        })
    }

    /// The support function: how far the shape reaches from its centre of mass along a unit vector.
    pub fn support(&self, direction: DVec3) -> f64 {
        let direction = direction.as_vec3();
        self.farthest(|corner| corner.dot(direction))
    }
}
