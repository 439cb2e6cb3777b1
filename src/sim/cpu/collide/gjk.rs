//! The axis that best separates two hulls, whether they are apart or penetrate. `gjk.wgsl` explains
//! the method.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Mat3A, Vec3A};

use super::{
    hull_pair::{HullPair, PlacedPair},
    simplex::{GjkStep, Simplex},
};
use crate::sim::{
    cpu::{
        hulls::Support,
        quad::{max, min},
    },
    rules::{
        CLEARANCE, DEEP_RADIUS_FRACTION, FAR, GJK_NORMAL_TOLERANCE, GJK_ROUNDING, GJK_TOLERANCE,
        MAX_GJK_STEPS, NONE,
    },
};

#[derive(Clone, Copy)]
pub struct Separation {
    pub normal: Vec3A,
    /// The closest point of `a`.
    pub witness: Vec3A,
    /// The distance along the normal, without the convex radii. It is negative in penetration.
    pub gap: f32,
    /// The support vertices of `a` and `b`.
    pub vertices: [usize; 2],
    /// The packed simplex, or `NONE` where no search has ended.
    pub simplex: u32,
}

/// The normal and the packed simplex from which a search starts.
pub type WarmStart = (Vec3A, u32);

impl Separation {
    #[inline(always)]
    pub fn along(normal: Vec3A, [a, b]: [Support; 2]) -> Self {
        Self {
            normal,
            witness: a.point,
            gap: (b.point - a.point).dot(normal),
            vertices: [a.index, b.index],
            simplex: NONE,
        }
    }
}

#[inline(always)]
fn tolerance_of(local: &HullPair) -> f32 {
    GJK_TOLERANCE * local.size + GJK_ROUNDING * max(local.a.radius, local.b.radius)
}

/// Whether an iteration returned the normal that it began with, along which the gap was `gap`.
#[inline(always)]
fn has_converged(next: &GjkStep, normal: Vec3A, gap: f32, tolerance: f32) -> bool {
    (next.normal - normal).length_squared() < GJK_NORMAL_TOLERANCE * GJK_NORMAL_TOLERANCE
        && next.distance - gap < tolerance
}

/// Returns the separation, and whether the first iteration confirmed the cached simplex.
#[simd]
fn run_gjk<S: Simd>(simd: S, pair: &PlacedPair, start: WarmStart) -> (Separation, bool) {
    let local = &pair.local;
    let tolerance = tolerance_of(local);
    let clearance = CLEARANCE * tolerance;

    let (mut normal, is_cached) = (start.0, start.1 != NONE);
    let mut simplex = Simplex::default();
    if is_cached {
        simplex = Simplex::unpack(pair, start.1);
        normal = simplex.warm_start_normal(normal, clearance);
    }
    let mut supports = pair.supports(simd, normal);
    if !is_cached {
        simplex = Simplex::point(supports);
    }
    let mut best = Separation::along(normal, supports);
    let (mut gap, mut witness, mut b_offset) = (best.gap, best.witness, Vec3A::ZERO);
    let (mut distance, mut gap_at_offset, mut steps) = (FAR, -FAR, 0);
    loop {
        let is_last_offset =
            |at_offset: f32| at_offset >= clearance || best.gap < at_offset + tolerance;
        let converged = distance - gap - b_offset.dot(normal) < tolerance;
        if (converged && is_last_offset(gap_at_offset))
            || gap - local.convex_radii() > local.max_gap_along(normal)
        {
            break;
        }
        if converged || steps == 0 {
            (gap_at_offset, distance) = (best.gap, FAR);
            b_offset = best.normal * max(0.0, clearance - best.gap);
        }
        let next = simplex.step(supports, normal, b_offset);
        (simplex, witness) = (next.simplex, next.witness);
        // Rounding can stall the descent short of the tolerance, which counts as converged.
        distance = if next.distance < distance {
            next.distance
        } else {
            -FAR
        };
        let offset_gap = gap + b_offset.dot(normal);
        if (is_last_offset(gap_at_offset) && has_converged(&next, normal, offset_gap, tolerance))
            || steps == MAX_GJK_STEPS
        {
            break;
        }
        (normal, steps) = (next.normal, steps + 1);
        supports = pair.supports(simd, normal);
        let found = Separation::along(normal, supports);
        gap = found.gap;
        if gap > best.gap - 0.1 * tolerance {
            best = found;
        }
    }
    (best.witness, best.simplex) = (witness, simplex.vertex_ids);
    (best, is_cached && steps == 0)
}

/// The normal of the face that separates best, if one comes near to doing so as well as `found`.
/// The other hull's deepest vertex rules out most faces before it is searched.
#[simd]
fn best_face_direction<S: Simd>(simd: S, pair: &PlacedPair, found: &Separation) -> Option<Vec3A> {
    let local = &pair.local;
    let deepest_of_a = local.a.vertex(found.vertices[0]) - local.b_position;
    let sides = [
        (local.a, pair.vertex_of_b(found.vertices[1]), false),
        (local.b, pair.b_axes.mul_transpose_vec3a(deepest_of_a), true),
    ];
    let (mut best, mut best_gap) = (None, 2.0 * found.gap);
    for (hull, deepest, is_of_b) in sides {
        for index in 0..hull.face_count as usize {
            if hull.height_over(index, deepest) > best_gap {
                let face = hull.face(index);
                let normal = if is_of_b {
                    pair.b_axes * -face.normal
                } else {
                    face.normal
                };
                let gap = Separation::along(normal, pair.supports(simd, normal)).gap;
                if gap > best_gap {
                    (best, best_gap) = (Some(normal), gap);
                }
            }
        }
    }
    best
}

/// Whether a moving hull's core lies within the reach of a static hull along the normal.
#[inline(always)]
fn is_core_behind(pair: &PlacedPair, found: &Separation) -> bool {
    let (local, [on_a, on_b]) = (&pair.local, found.vertices);
    let ahead = match local.is_static {
        [true, false] => pair.core_of_b() - local.a.vertex(on_a),
        [false, true] => pair.vertex_of_b(on_b) - Vec3A::from(local.a.core),
        _ => return false,
    };
    ahead.dot(found.normal) < 0.0
}

/// The normal of the static hull's face that the other's core is farthest outside of, if any.
fn direction_to_core(pair: &PlacedPair) -> Option<Vec3A> {
    let local = &pair.local;
    let core_of_a = Vec3A::from(local.a.core) - local.b_position;
    let (hull, core, to_a) = match local.is_static[0] {
        true => (local.a, pair.core_of_b(), Mat3A::IDENTITY),
        false => (
            local.b,
            pair.b_axes.mul_transpose_vec3a(core_of_a),
            -pair.b_axes,
        ),
    };
    let heights = (0..hull.face_count as usize).map(|face| (hull.height_over(face, core), face));
    let (height, face) = heights.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    (height > 0.0).then(|| to_a * hull.face(face).normal)
}

/// The search is repeated where a penetration leads out on the wrong side of something static, or
/// may be only a local minimum and has not had the same closest features before.
#[inline(always)]
pub fn find_separation<S: Simd>(simd: S, pair: &PlacedPair, start: WarmStart) -> Separation {
    let deep = -min(
        0.5 * pair.local.margin,
        DEEP_RADIUS_FRACTION * pair.local.size,
    );
    let (found, is_confirmed) = run_gjk(simd, pair, start);
    let is_behind = is_core_behind(pair, &found);
    let attempt = match is_behind.then(|| direction_to_core(pair)).flatten() {
        None if found.gap <= deep && !is_confirmed => best_face_direction(simd, pair, &found),
        to_core => to_core,
    };
    if let Some(normal) = attempt {
        let (other, _) = run_gjk(simd, pair, (normal, NONE));
        if (!is_core_behind(pair, &other), other.gap) > (!is_behind, found.gap) {
            return other;
        }
    }
    found
}
