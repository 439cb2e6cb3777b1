//! Normals and UVs interpolated from one triangle to other points of its plane.

use glam::{DVec3, Vec2, Vec3};

/// Normals and UVs, as values at `origin` and their gradients along two directions.
#[derive(Clone, Copy)]
pub struct Shading {
    origin: DVec3,
    directions: [DVec3; 2],
    normals: [Vec3; 3],
    uvs: [Vec2; 3],
    /// A cut is flat, and shades like no other side.
    pub is_cut: bool,
}

impl Shading {
    /// A planar mapping with one UV unit per unit of length, and the same UVs on both sides of a
    /// cut.
    pub fn planar(normal: DVec3, origin: DVec3) -> Self {
        let facing = normal * normal[normal.abs().max_position()].signum();
        Self {
            origin,
            directions: (facing + 0.0).any_orthonormal_pair().into(),
            normals: [normal.as_vec3(), Vec3::ZERO, Vec3::ZERO],
            uvs: [Vec2::ZERO, Vec2::X, Vec2::Y],
            is_cut: true,
        }
    }

    pub fn blended([a, b, c]: [DVec3; 3], normals: [Vec3; 3], uvs: [Vec2; 3]) -> Self {
        let normal = (b - a).cross(c - a);
        let dual = normal / normal.length_squared().max(f64::MIN_POSITIVE);
        Self {
            origin: a,
            directions: [(c - a).cross(dual), dual.cross(b - a)],
            normals: [normals[0], normals[1] - normals[0], normals[2] - normals[0]],
            uvs: [uvs[0], uvs[1] - uvs[0], uvs[2] - uvs[0]],
            is_cut: false,
        }
    }

    pub fn at(&self, point: DVec3) -> (Vec3, Vec2) {
        let along = |direction: DVec3| direction.dot(point - self.origin) as f32;
        let (u, v) = (along(self.directions[0]), along(self.directions[1]));
        if self.is_cut {
            return (self.normals[0], Vec2::new(u, v));
        }
        let normal = self.normals[0] + self.normals[1] * u + self.normals[2] * v;
        let uv = self.uvs[0] + self.uvs[1] * u + self.uvs[2] * v;
        (normal.normalize_or(self.normals[0]), uv)
    }
}
