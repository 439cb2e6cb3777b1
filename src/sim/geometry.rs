//! The little that the simulator itself needs to know of shapes.

use glam::DVec3;

use crate::model::{Model, PieceId, Shape};

/// The edge of a cube of the piece's volume.
pub fn size(model: &Model, piece: PieceId) -> f64 {
    let piece = &model.pieces[piece as usize];
    (piece.mass.mass / model.materials[piece.material as usize].density).cbrt()
}

/// How far the shape reaches from its centre of mass along a unit vector.
pub fn reach(shape: &Shape, direction: DVec3) -> f64 {
    let direction = direction.as_vec3();
    f64::from(match shape {
        Shape::Sphere { radius } => *radius,
        Shape::Hulls(hulls) => (hulls.iter().flat_map(|hull| hull.vertices()))
            .map(|vertex| vertex.dot(direction))
            .fold(f32::MIN, f32::max),
    })
}
