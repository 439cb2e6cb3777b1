//! The simplex of GJK (Gilbert, Johnson and Keerthi 1988), as in `simplex.wgsl`: one iteration, and
//! its packing from step to step.

use glam::{Vec3A, Vec4, Vec4Swizzles};

use super::hull_pair::PlacedPair;
use crate::sim::{
    cpu::{
        hulls::Support,
        quad::{Quad, direction_or, max, min, position_of},
    },
    rules::MIN_NORMAL_ALIGNMENT,
};

/// Up to three corners. A smaller simplex repeats its newest, and the fourth lane repeats the first.
#[derive(Clone, Copy, Default)]
pub struct Simplex {
    /// Points of the Minkowski difference `b - a`, and the points of `a` that they come from.
    corners: Quad,
    on_a: Quad,
    /// Each corner has a 5-bit vertex index of `a`, and then one of `b`.
    pub vertex_ids: u32,
}

/// The lowest bit of each corner's pair of indices.
const EACH_CORNER: u32 = 1 | 1 << 10 | 1 << 20;

#[derive(Clone, Copy)]
pub struct GjkStep {
    pub simplex: Simplex,
    pub normal: Vec3A,
    pub distance: f32,
    pub witness: Vec3A,
}

/// The point of a simplex that is closest to the origin. It always uses the newest corner.
struct Closest {
    point: Vec3A,
    /// The barycentric weights of the three older corners, and zero.
    weights: Vec4,
}

impl Simplex {
    #[inline(always)]
    pub fn point([a, b]: [Support; 2]) -> Self {
        Self {
            corners: (b.point - a.point).into(),
            on_a: a.point.into(),
            vertex_ids: (a.index | b.index << 5) as u32 * EACH_CORNER,
        }
    }

    #[inline(always)]
    pub fn unpack(pair: &PlacedPair, vertex_ids: u32) -> Self {
        let [mut on_a, mut on_b] = [[Vec3A::ZERO; 4]; 2];
        for corner in 0..4 {
            let ids = (vertex_ids >> (10 * (corner % 3))) as usize;
            on_a[corner] = pair.local.a.vertex(ids & 31);
            on_b[corner] = pair.vertex_of_b(ids >> 5 & 31);
        }
        let on_a = Quad::new(on_a);
        Self {
            corners: Quad::new(on_b) - on_a,
            on_a,
            vertex_ids,
        }
    }

    /// One GJK iteration: adds the support points along `normal`, with `b` translated by `b_offset`.
    #[inline(always)]
    pub fn step(&self, supports: [Support; 2], normal: Vec3A, b_offset: Vec3A) -> GjkStep {
        let newest = Self::point(supports);
        let apex = supports[1].point - supports[0].point + b_offset;
        let Closest { point, weights } = closest(apex, self.corners - newest.corners);
        let is_kept = weights.xyzx().cmpgt(Vec4::ZERO);
        let bits = is_kept.bitmask();
        let kept_ids = 1023 * ((bits | bits << 9 | bits << 18) & EACH_CORNER);
        GjkStep {
            simplex: Self {
                corners: Quad::select(is_kept, self.corners, newest.corners),
                on_a: Quad::select(is_kept, self.on_a, newest.on_a),
                vertex_ids: self.vertex_ids & kept_ids | newest.vertex_ids & !kept_ids,
            },
            normal: direction_or(point, normal),
            distance: point.length(),
            witness: supports[0].point + (self.on_a - newest.on_a).weighted_sum(weights),
        }
    }

    /// The normal that a cached simplex has now. It is exact if the same features are still closest.
    #[inline(always)]
    pub fn warm_start_normal(&self, old: Vec3A, clearance: f32) -> Vec3A {
        let corner = self.corners.get(0);
        let (first, second) = (self.corners.get(1) - corner, self.corners.get(2) - corner);
        let (area, sizes) = (
            first.cross(second),
            [first.length_squared(), second.length_squared()],
        );
        let direction = if area.length_squared() > 1e-6 * sizes[0] * sizes[1] {
            area * area.dot(old).signum()
        } else {
            let start = corner + old * max(0.0, clearance - self.corners.dot(old).min_element());
            let edge = if sizes[1] > sizes[0] { second } else { first };
            let along = -start.dot(edge) / max(edge.length_squared(), 1e-30);
            start + edge * min(max(along, 0.0), 1.0)
        };
        let normal = direction_or(direction, old);
        if normal.dot(old) > MIN_NORMAL_ALIGNMENT {
            normal
        } else {
            old
        }
    }
}

/// Tries the three edges from the newest corner, and the three triangles between them, all at once.
#[inline(always)]
fn closest(newest: Vec3A, edges: Quad) -> Closest {
    let (apex, sizes) = (Quad::from(newest), edges.length_squared());
    let along = (-edges.dot(apex) / sizes.max(Vec4::splat(1e-30))).clamp(Vec4::ZERO, Vec4::ONE);
    let on_edges = apex + edges * along;

    let next = Quad {
        x: edges.x.yzxy(),
        y: edges.y.yzxy(),
        z: edges.z.yzxy(),
    };
    let areas = edges.cross(next);
    let area_sizes = areas.length_squared();
    let scaled = areas * area_sizes.max(Vec4::splat(1e-36)).recip();
    let (u, v) = (next.cross(apex).dot(scaled), apex.cross(edges).dot(scaled));
    let is_inside = area_sizes.cmpgt(1e-10 * sizes * sizes.yzxy())
        & u.min(v).cmpge(Vec4::ZERO)
        & (u + v).cmple(Vec4::ONE);
    let in_triangles = scaled * areas.dot(apex);

    // A triangle counts as slightly nearer, so that it wins a tie with its own edges.
    let to_triangles = Vec4::select(
        is_inside,
        0.99999 * in_triangles.length_squared(),
        Vec4::MAX,
    );
    let to_edges = on_edges.length_squared();
    let is_triangle = to_triangles.cmplt(to_edges);
    let distances = to_triangles.min(to_edges);
    let lane = position_of(distances.min_element(), distances) % 3;
    let own_weight = Vec4::select(is_triangle, u, along)[lane];
    let next_weight = Vec4::select(is_triangle, v, Vec4::ZERO)[lane];
    Closest {
        point: Quad::select(is_triangle, in_triangles, on_edges).get(lane),
        weights: Vec4::AXES[lane] * own_weight + Vec4::AXES[(lane + 1) % 3] * next_weight,
    }
}
