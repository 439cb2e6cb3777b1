//! The few shape queries that the simulator needs outside its back ends.

use glam::{DVec3, Vec3};
use rapier3d::parry::shape::SupportMap;

use crate::{
    base::math::Motion,
    mesh::Hull,
    model::{Model, PieceId, Shape},
};

/// A piece's shape in its present pose.
pub struct PosedShape<'m> {
    pub shape: &'m Shape,
    pub motion: Motion,
}

impl<'m> PosedShape<'m> {
    /// Poses a piece of a body whose centre lay at `rest_centre` at frame 0.
    pub fn in_body(model: &'m Model, piece: PieceId, rest_centre: DVec3, motion: &Motion) -> Self {
        let piece = &model.pieces[piece];
        Self {
            shape: &piece.shape,
            motion: motion.of_part(piece.mass.centre - rest_centre),
        }
    }

    pub fn radius(&self) -> f64 {
        self.shape.farthest(Vec3::length)
    }

    /// The velocity of the outline at a point. A sphere's rotation moves nothing into the way.
    pub fn surface_velocity(&self, point: DVec3) -> DVec3 {
        match self.shape {
            Shape::Sphere { .. } => self.motion.velocity,
            _ => self.motion.velocity_at(point),
        }
    }

    /// A swept separating-axis test: whether some plane keeps this shape out of `other`, give or
    /// take `slack`, all along `travel`. The axes tried are both shapes' face normals and `hint`.
    pub fn is_separated_along(&self, other: &Self, travel: DVec3, hint: DVec3, slack: f64) -> bool {
        if [self, other]
            .iter()
            .any(|piece| matches!(piece.shape, Shape::Facets(_)))
        {
            return false;
        }
        let separates = |axis: DVec3| {
            let apart = (other.motion.position - self.motion.position).dot(axis);
            let gap = apart - self.support(axis) - other.support(-axis);
            gap - travel.dot(axis).max(0.0) > -slack
        };
        (hint.try_normalize().into_iter())
            .chain(self.face_normals())
            .chain(other.face_normals().map(|normal| -normal))
            .any(separates)
    }

    fn support(&self, direction: DVec3) -> f64 {
        self.shape
            .support(self.motion.rotation.inverse() * direction)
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

/// A convex part of a piece, rounded by a radius.
#[derive(Clone, Copy)]
pub struct Convex<'a>(pub &'a [Vec3], f32);

pub fn convex_parts(shape: &Shape) -> impl Iterator<Item = Convex<'_>> {
    shape
        .parts()
        .map(|part| Convex(part, shape.convex_radius()))
}

impl SupportMap for Convex<'_> {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        let reaches = self.0.iter().map(|&at| (at.dot(direction), at));
        let farthest = reaches.reduce(|best, own| if own.0 > best.0 { own } else { best });
        farthest.unwrap_or_default().1 + direction.normalize_or_zero() * self.1
    }
}
