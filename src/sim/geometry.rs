//! The little that the simulator itself needs to know of shapes.

use glam::{DVec3, Vec3};

use crate::{
    math::Motion,
    mesh::{Hull, area_normal},
    model::{Model, PieceId, Shape},
};

/// The edge of a cube of the piece's volume.
pub fn size(model: &Model, piece: PieceId) -> f64 {
    let piece = &model.pieces[piece as usize];
    (piece.mass.mass / model.materials[piece.material as usize].density).cbrt()
}

/// How far the shape reaches from its centre of mass along a unit vector.
pub fn reach(shape: &Shape, direction: DVec3) -> f64 {
    let direction = direction.as_vec3();
    farthest(shape, |vertex| vertex.dot(direction))
}

fn farthest(shape: &Shape, distance: impl Fn(Vec3) -> f32) -> f64 {
    f64::from(match shape {
        Shape::Sphere { radius } => *radius,
        Shape::Hulls(hulls) => (hulls.iter().flat_map(|hull| hull.vertices()))
            .map(|&vertex| distance(vertex))
            .fold(f32::MIN, f32::max),
    })
}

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
        farthest(self.shape, Vec3::length)
    }

    /// The velocity that carries its outline: a sphere's spin moves nothing into the way.
    pub fn outline_velocity(&self, point: DVec3) -> DVec3 {
        match self.shape {
            Shape::Sphere { .. } => self.motion.velocity,
            Shape::Hulls(_) => self.motion.velocity_at(point),
        }
    }

    /// Whether some plane keeps it out of `other`, give or take `slack`, all along `travel`.
    /// The planes tried are their faces and the one that `hint` is normal to.
    pub fn misses(&self, other: &Self, travel: DVec3, hint: DVec3, slack: f64) -> bool {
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
        reach(self.shape, self.motion.rotation.inverse() * direction)
    }

    fn face_normals(&self) -> impl Iterator<Item = DVec3> {
        let hulls = match self.shape {
            Shape::Sphere { .. } => &[][..],
            Shape::Hulls(hulls) => hulls,
        };
        let normal = |hull: &Hull, face| {
            hull.triangles(face)
                .map(area_normal)
                .sum::<DVec3>()
                .try_normalize()
        };
        (hulls
            .iter()
            .flat_map(move |hull| hull.faces().filter_map(move |face| normal(hull, face))))
        .map(|normal| self.motion.rotation * normal)
    }
}
