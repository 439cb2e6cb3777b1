//! Two hulls in the frame of the first (`hull_pair.wgsl`).

use fearless_simd::prelude::*;
use glam::{Mat3A, Quat, Vec3A};

use super::{HullPose, Scene};
use crate::sim::{
    cpu::{
        hulls::{Hull, MAX_VERTEX_GROUPS, Support, reach, support, vertex},
        lanes::{Lanes3, Wide3},
        quad::{max, min},
    },
    rules::{NEAR_RADIUS_FRACTION, STATIC},
};

#[derive(Clone, Copy)]
pub struct HullPair<'a> {
    pub a: &'a Hull,
    pub b: &'a Hull,
    pub b_rotation: Quat,
    pub b_position: Vec3A,
    /// The translation of `b` in the coming step.
    pub travel: Vec3A,
    /// The speculative distance: gaps up to this can close whichever way the hulls travel.
    pub max_gap: f32,
    pub margin: f32,
    /// The smaller of the two radii.
    pub size: f32,
    pub is_on_ground: bool,
    pub is_static: [bool; 2],
}

/// A pair for searching, which has the vertices of `b` in the frame of `a`.
pub struct PlacedPair<'a> {
    pub local: HullPair<'a>,
    pub b_axes: Mat3A,
    b_vertices: &'a mut [Lanes3],
}

/// Room for the vertices of a `PlacedPair`.
pub type VertexBuffer = [Lanes3; MAX_VERTEX_GROUPS];

impl<'a> HullPair<'a> {
    #[inline(always)]
    pub fn new([a, b]: [u32; 2], poses: &[HullPose], scene: Scene<'a>) -> Self {
        let (pose_a, pose_b) = (&poses[a as usize], &poses[b as usize]);
        let (is_on_ground, world) = (b == scene.hulls.ground(), scene.world);
        let (a, b) = (&scene.hulls.list[a as usize], &scene.hulls.list[b as usize]);
        let mut offset = (pose_b.position - pose_a.position).as_vec3a();
        // The ground is an infinite plane, so take the point below the hull, which keeps numbers small.
        if is_on_ground {
            offset *= Vec3A::Y;
        }
        let to_a = pose_a.rotation.inverse();
        let velocity = Vec3A::from(pose_b.velocity) - Vec3A::from(pose_a.velocity);
        Self {
            a,
            b,
            b_rotation: to_a * pose_b.rotation,
            b_position: to_a * offset,
            travel: to_a * velocity * world.step,
            max_gap: world.margin + pose_a.angular_reach + pose_b.angular_reach,
            margin: world.margin,
            size: min(pose_a.radius, pose_b.radius),
            is_on_ground,
            is_static: [pose_a.flags & STATIC != 0, pose_b.flags & STATIC != 0],
        }
    }

    /// The largest gap along `normal` that can close in the coming step.
    #[inline(always)]
    pub fn max_gap_along(&self, normal: Vec3A) -> f32 {
        self.max_gap + max(0.0, -self.travel.dot(normal))
    }

    #[inline(always)]
    pub fn convex_radii(&self) -> f32 {
        self.a.convex_radius + self.b.convex_radius
    }

    /// The distance within which points count as near each other.
    #[inline(always)]
    pub fn near_distance(&self) -> f32 {
        min(self.margin, NEAR_RADIUS_FRACTION * self.size)
    }

    /// Whether the hulls stay apart along `axis` for the whole step.
    #[inline(always)]
    pub fn is_separated_by<S: Simd>(&self, simd: S, axis: Vec3A) -> bool {
        let gap = self.b_position.dot(axis)
            - reach(simd, &self.a.vertices, axis)
            - reach(simd, &self.b.vertices, self.b_rotation.inverse() * -axis);
        gap - self.convex_radii() > self.max_gap_along(axis)
    }
}

impl<'a> PlacedPair<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, local: HullPair<'a>, buffer: &'a mut VertexBuffer) -> Self {
        let mut placed = Self {
            local,
            b_axes: Mat3A::from_quat(local.b_rotation),
            b_vertices: &mut buffer[..local.b.vertices.len()],
        };
        placed.place_b(simd);
        placed
    }

    /// Moves `b` along a part of its travel.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, translation: Vec3A) {
        self.local.b_position += translation;
        self.local.travel -= translation;
        self.place_b(simd);
    }

    #[inline(always)]
    fn place_b<S: Simd>(&mut self, simd: S) {
        for (placed, group) in self.b_vertices.iter_mut().zip(&self.local.b.vertices) {
            let (own, mut sum) = (group.load(simd), Wide3::splat(simd, self.local.b_position));
            for axis in 0..3 {
                sum = Wide3::splat(simd, self.b_axes.col(axis)).mul_add(own.axis(axis), sum);
            }
            placed.store(sum);
        }
    }

    #[inline(always)]
    pub fn vertex_of_b(&self, index: usize) -> Vec3A {
        vertex(self.b_vertices, index)
    }

    #[inline(always)]
    pub fn core_of_b(&self) -> Vec3A {
        self.local.b_position + self.b_axes * Vec3A::from(self.local.b.core)
    }

    /// The support point of `a` along `normal`, and that of `b` against it.
    #[inline(always)]
    pub fn supports<S: Simd>(&self, simd: S, normal: Vec3A) -> [Support; 2] {
        [
            support(simd, &self.local.a.vertices, normal),
            support(simd, self.b_vertices, -normal),
        ]
    }
}
