//! The little that the simulator itself needs to know of shapes.

use glam::{DVec3, Vec3};

use crate::{
    base::math::Motion,
    mesh::Hull,
    model::{Model, PieceId, Shape},
};

/// A piece where it is now.
pub struct Placed<'m> {
    pub shape: &'m Shape,
    pub motion: Motion,
}

impl<'m> Placed<'m> {
    /// In a body whose centre lay at `rest_centre` at frame 0.
    pub fn in_body(model: &'m Model, piece: PieceId, rest_centre: DVec3, motion: &Motion) -> Self {
        let piece = &model.pieces[piece as usize];
        Self {
            shape: &piece.shape,
            motion: motion.of_part(piece.mass.centre - rest_centre),
        }
    }

    pub fn radius(&self) -> f64 {
        self.shape.farthest(Vec3::length)
    }

    /// The velocity that carries its outline: a sphere's spin moves nothing into the way.
    pub fn outline_velocity(&self, point: DVec3) -> DVec3 {
        match self.shape {
            Shape::Sphere { .. } => self.motion.velocity,
            _ => self.motion.velocity_at(point),
        }
    }

    /// Whether some plane keeps it out of `other`, give or take `slack`, all along `travel`.
    /// The planes tried are their faces and the one that `hint` is normal to.
    pub fn misses(&self, other: &Self, travel: DVec3, hint: DVec3, slack: f64) -> bool {
        if [self, other]
            .iter()
            .any(|piece| matches!(piece.shape, Shape::Facets(_)))
        {
            return false;
        }
        let separates = |axis: DVec3| {
            let apart = (other.motion.position - self.motion.position).dot(axis);
            let gap = apart - self.reach(axis) - other.reach(-axis);
            gap - travel.dot(axis).max(0.0) > -slack
        };
        (hint.try_normalize().into_iter())
            .chain(self.face_normals())
            .chain(other.face_normals().map(|normal| -normal))
            .any(separates)
    }

    fn reach(&self, direction: DVec3) -> f64 {
        self.shape.reach(self.motion.rotation.inverse() * direction)
    }

    fn face_normals(&self) -> impl Iterator<Item = DVec3> {
        let hulls = match self.shape {
            Shape::Hulls(hulls) => &hulls[..],
            _ => &[],
        };
        let normal = |hull: &Hull, face| hull.face_area(face).try_normalize();
        (hulls
            .iter()
            .flat_map(move |hull| hull.faces().filter_map(move |face| normal(hull, face))))
        .map(|normal| self.motion.rotation * normal)
    }
}
