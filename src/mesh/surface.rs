//! Geometry for drawing and export.

use glam::{Vec2, Vec3};

/// Indexed triangles, wound anticlockwise from outside. The three vertex arrays are equally long.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surface {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// With the origin at the bottom left, as in OBJ.
    pub uvs: Vec<Vec2>,
    pub triangles: Vec<SurfaceTriangle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfaceTriangle {
    pub vertices: [u32; 3],
    /// An index into the owner's list of `SurfaceMaterial`s.
    pub material: u32,
    /// Whether a cut made this face.
    pub inner: bool,
}

/// A material of the source file. It has no physical meaning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SurfaceMaterial {
    pub name: String,
    /// Linear RGB, where the file gives one.
    pub colour: Option<[f32; 3]>,
}

impl Surface {
    /// How far it reaches from its origin.
    pub fn radius(&self) -> f32 {
        let squares = self.positions.iter().map(|point| point.length_squared());
        squares.fold(0.0, f32::max).sqrt()
    }
}
