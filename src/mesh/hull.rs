//! Convex hulls for collision.

use glam::{DVec3, Vec3};

use crate::math::MassProperties;

pub const MAX_HULL_VERTICES: usize = 32;

/// A convex polyhedron with volume and at most `MAX_HULL_VERTICES` vertices.
#[derive(Clone, Debug, PartialEq)]
pub struct Hull {
    vertices: Vec<Vec3>,
    /// Each face is its corner count and then its corners.
    faces: Vec<u8>,
}

impl Hull {
    /// `None` where the points span no volume.
    pub fn from_points(points: &[DVec3]) -> Option<Self> {
        let _ = points;
        todo!()
    }

    pub fn vertices(&self) -> &[Vec3] {
        &self.vertices
    }

    /// Convex polygons, anticlockwise from outside. Coplanar triangles form one face.
    pub fn faces(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.faces.as_slice();
        std::iter::from_fn(move || {
            let (&count, tail) = rest.split_first()?;
            let (face, tail) = tail.split_at(count.into());
            rest = tail;
            Some(face)
        })
    }

    pub fn mass_properties(&self, density: f64) -> MassProperties {
        let _ = density;
        todo!()
    }
}
