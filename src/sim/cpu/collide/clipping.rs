//! Clips two faces against each other, for the candidate points of their manifold (`clipping.wgsl`).

use glam::{Vec3A, Vec4};

use super::{bvh::set_bits, gjk::Separation, hull_pair::PlacedPair, reduction::Candidates};
use crate::sim::{
    cpu::{
        hulls::{Face, Hull},
        quad::{Quad, direction_or, max, min},
    },
    rules::{CLIP_TOLERANCE, FAR, MAX_FACE_CORNERS},
};

/// Four corners of a face, each with the outward normal of the edge that ends there.
#[derive(Clone, Copy, Default)]
struct SidePlanes {
    corners: Quad,
    outward: Quad,
    /// Each plane's offset along its normal, with the tolerance.
    offsets: Vec4,
}

impl SidePlanes {
    /// The last corner repeats to fill the four. It then has no edge, and so clips nothing.
    #[inline(always)]
    fn new(hull: &Hull, face: &Face, first: usize, normal: Vec3A, tolerance: f32) -> Self {
        let last = face.corners.len() - 1;
        let corner = |index: usize| hull.vertex(face.corner(index.min(last)));
        let before = corner(first.wrapping_sub(1));
        let (a, b, c) = (corner(first), corner(first + 1), corner(first + 2));
        let corners = Quad::new([a, b, c, corner(first + 3)]);
        let outward = (corners - Quad::new([before, a, b, c]))
            .cross(normal)
            .directions();
        Self {
            corners,
            outward,
            offsets: corners.dot(outward) + tolerance,
        }
    }

    /// The fractions of a segment at which it enters each plane, and at which it leaves (Cyrus and
    /// Beck 1978).
    #[inline(always)]
    fn clip(&self, start: Vec3A, end: Vec3A) -> [Vec4; 2] {
        let before = self.outward.dot(start) - self.offsets;
        let after = self.outward.dot(end) - self.offsets;
        let crossing = before.abs() / (before.abs() + after.abs()).max(Vec4::splat(1e-30));
        let ends_outside = after.cmpgt(Vec4::ZERO);
        let entry = Vec4::select(ends_outside, Vec4::splat(2.0), crossing);
        [
            Vec4::select(before.cmpgt(Vec4::ZERO), entry, Vec4::ZERO),
            Vec4::select(ends_outside, crossing, Vec4::ONE),
        ]
    }
}

/// Adds the overlap of two faces, seen along the normal, as candidates: the parts of the edges of
/// `b` that lie over `a`, and the corners of `a` that lie under `b`. Returns their smallest gap.
/// Both faces' normals are in the frame of `a`.
#[inline(always)]
pub fn clip_faces(
    pair: &PlacedPair,
    separation: &Separation,
    [face_a, face_b]: [Face; 2],
    candidates: &mut Candidates,
) -> f32 {
    let (hull_a, normal) = (pair.local.a, separation.normal);
    let (tolerance, max_gap) = (
        CLIP_TOLERANCE * pair.local.size,
        pair.local.max_gap_along(normal),
    );
    let (count_a, count_b) = (face_a.corners.len(), face_b.corners.len());
    let last_a = hull_a.vertex(face_a.corner(count_a - 1));
    let last_b = pair.vertex_of_b(face_b.corner(count_b - 1));
    let height_over_a = face_a.normal / max(face_a.normal.dot(normal), 1e-3);
    let depth_under_b = face_b.normal / max(-face_b.normal.dot(normal), 1e-3);

    let mut planes = [SidePlanes::default(); MAX_FACE_CORNERS as usize / 4];
    let planes = &mut planes[..count_a.div_ceil(4)];
    for (group, planes) in planes.iter_mut().enumerate() {
        *planes = SidePlanes::new(hull_a, &face_a, 4 * group, normal, tolerance);
    }

    let (mut min_gap, mut under_b, mut b0) = (FAR, (1_u32 << count_a) - 1, last_b);
    for corner in 0..count_b {
        let b1 = pair.vertex_of_b(face_b.corner(corner));
        let out_of_b = direction_or(normal.cross(b1 - b0), Vec3A::ZERO);
        // A corner on the very edge is left to the edge, which finds it too.
        let edge_offset = Vec4::splat(b0.dot(out_of_b) - tolerance);
        let (mut enters, mut leaves) = (Vec4::ZERO, Vec4::ONE);
        for (group, planes) in planes.iter().enumerate() {
            let [entries, exits] = planes.clip(b0, b1);
            (enters, leaves) = (enters.max(entries), leaves.min(exits));
            under_b &= !(planes.corners.dot(out_of_b).cmpgt(edge_offset).bitmask() << (4 * group));
        }
        let (enters, leaves) = (enters.max_element(), leaves.min_element());
        // An end that was not clipped is the next edge's start.
        let overlaps = enters <= leaves;
        for (along, is_wanted) in [(enters, overlaps), (leaves, overlaps & (leaves < 1.0))] {
            let point = b0 + (b1 - b0) * along;
            let gap = max((point - last_a).dot(height_over_a), separation.gap);
            let gap_if_wanted = if is_wanted { gap } else { FAR };
            candidates.add(point - normal * gap, gap_if_wanted, max_gap);
            min_gap = min(min_gap, gap_if_wanted);
        }
        b0 = b1;
    }
    for corner in set_bits(under_b.into()) {
        let point = hull_a.vertex(face_a.corner(corner));
        let gap = max((point - last_b).dot(depth_under_b), separation.gap);
        candidates.add(point, gap, max_gap);
        min_gap = min(min_gap, gap);
    }
    min_gap
}
