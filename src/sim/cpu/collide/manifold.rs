//! Narrowphase, part 2 (`manifold.wgsl`): finds a pair's manifold afresh.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Vec3A, Vec4};

use super::{
    Impulses, Manifold,
    clipping::clip_faces,
    gjk::{Separation, WarmStart, find_separation},
    hull_pair::{HullPair, PlacedPair, VertexBuffer},
    internal_edges::corrected_normal,
    reduction::Candidates,
};
use crate::sim::{
    cpu::{hulls::support, quad::min},
    rules::{CLIP_TOLERANCE, FAR, MAX_ADVANCES, MIN_NORMAL_ALIGNMENT, NONE},
};

/// The fields of a `Manifold` that a search finds, beside its candidate points.
struct ManifoldNormal {
    normal: Vec3A,
    normal_of_b: bool,
    b_advance: Vec3A,
    simplex: u32,
}

/// Returns the manifold, or else the axis that separates the hulls.
#[simd]
pub fn find_manifold<S: Simd>(
    simd: S,
    local: HullPair,
    start: WarmStart,
    buffer: &mut VertexBuffer,
) -> Result<Manifold, Vec3A> {
    let mut candidates = Candidates::new();
    let found = if local.is_on_ground {
        collide_with_ground(simd, &local, &mut candidates)
    } else {
        let mut pair = PlacedPair::new(simd, local, buffer);
        let separation = advance_to_contact(simd, &mut pair, start)?;
        ManifoldNormal {
            b_advance: pair.local.b_position - local.b_position,
            ..collect_candidates(simd, &pair, separation, &mut candidates)
        }
    };
    if candidates.count == 0 {
        return Err(found.normal);
    }
    let (points, gaps) = candidates.reduce(found.normal, local.size);
    let is_used = gaps.cmplt(Vec4::splat(FAR));
    let (a, b) = (&local.a.surface, &local.b.surface);
    Ok(Manifold {
        points,
        gaps: Vec4::select(is_used, gaps - found.b_advance.dot(found.normal), gaps),
        normal: found.normal.into(),
        b_rotation: local.b_rotation,
        b_position: local.b_position.into(),
        // Points that were found ahead of time must not be reused.
        drift: if found.b_advance == Vec3A::ZERO {
            0.0
        } else {
            FAR
        },
        b_advance: found.b_advance.into(),
        simplex: found.simplex,
        normal_of_b: found.normal_of_b,
        friction: 0.5 * (a.friction + b.friction),
        rolling_friction: 0.5 * (a.rolling_friction + b.rolling_friction),
        inner_radii: [local.a.inner_radius, local.b.inner_radius],
        restitution: 0.5 * (a.restitution + b.restitution),
    })
}

#[inline(always)]
fn collide_with_ground<S: Simd>(
    simd: S,
    local: &HullPair,
    candidates: &mut Candidates,
) -> ManifoldNormal {
    let (hull, down) = (local.a, local.b_rotation * Vec3A::NEG_Y);
    let (height, max_gap) = (
        local.b_position.dot(down) - hull.convex_radius,
        local.max_gap_along(down),
    );
    let lowest = support(simd, &hull.vertices, down);
    let min_gap = height - lowest.point.dot(down);
    candidates.add(lowest.point + down * hull.convex_radius, min_gap, max_gap);
    if min_gap <= max_gap && hull.face_count > 0 {
        // The lowest face, and whatever else nearly touches when it does.
        let corners = hull.support_face(simd, lowest.index, down).corners;
        let in_face = corners
            .iter()
            .fold(0_u32, |bits, corner| bits | 1 << corner);
        let near = min(min_gap + local.near_distance(), max_gap);
        for index in (0..hull.vertex_count as usize).filter(|&index| index != lowest.index) {
            let limit = if in_face >> index & 1 != 0 {
                max_gap
            } else {
                near
            };
            let point = hull.vertex(index);
            candidates.add(point, height - point.dot(down), limit);
        }
    }
    ManifoldNormal {
        normal: down,
        normal_of_b: true,
        b_advance: Vec3A::ZERO,
        simplex: NONE,
    }
}

/// Hulls that are still far apart are moved to where they will meet, by conservative advancement
/// (Mirtich 1996) along their translation. Returns the separating axis of hulls that will miss.
#[inline(always)]
fn advance_to_contact<S: Simd>(
    simd: S,
    pair: &mut PlacedPair,
    mut start: WarmStart,
) -> Result<Separation, Vec3A> {
    let mut advances = 0;
    loop {
        let (separation, local) = (find_separation(simd, pair, start), &pair.local);
        let gap = separation.gap - local.convex_radii();
        let closing = -local.travel.dot(separation.normal);
        if gap > local.max_gap_along(separation.normal) || (advances > 0 && closing <= 0.0) {
            return Err(separation.normal);
        }
        if gap <= local.max_gap || advances == MAX_ADVANCES {
            return Ok(separation);
        }
        pair.advance(
            simd,
            local.travel * min((gap - 0.5 * local.margin) / closing, 1.0),
        );
        (start, advances) = ((separation.normal, separation.simplex), advances + 1);
    }
}

#[inline(always)]
fn collect_candidates<S: Simd>(
    simd: S,
    pair: &PlacedPair,
    mut separation: Separation,
    candidates: &mut Candidates,
) -> ManifoldNormal {
    let (local, corrected) = (&pair.local, corrected_normal(pair, separation.normal));
    if let Some(normal) = corrected {
        separation = Separation::along(normal, pair.supports(simd, normal));
    }
    let (normal, [vertex_a, vertex_b]) = (separation.normal, separation.vertices);
    let (mut normal_of_b, mut min_gap) = (local.a.face_count == 0, FAR);
    if local.a.face_count > 0 && local.b.face_count > 0 {
        let face_a = local.a.support_face(simd, vertex_a, normal);
        let against = pair.b_axes.mul_transpose_vec3a(-normal);
        let mut face_b = local.b.support_face(simd, vertex_b, against);
        face_b.normal = pair.b_axes * face_b.normal;
        normal_of_b = -face_b.normal.dot(normal) > face_a.normal.dot(normal) + 1e-6;
        min_gap = clip_faces(pair, &separation, [face_a, face_b], candidates);
    }
    // The faces can miss the closest point, as where sharp edges cross.
    let is_missed = candidates.count == 0 || min_gap > separation.gap + CLIP_TOLERANCE * local.size;
    if corrected.is_none() && is_missed {
        let point = separation.witness + normal * local.a.convex_radius;
        candidates.add(point, separation.gap - local.convex_radii(), FAR);
    }
    ManifoldNormal {
        normal,
        normal_of_b,
        b_advance: Vec3A::ZERO,
        simplex: separation.simplex,
    }
}

/// Matches points for the warm start. Each old impulse goes to the nearest new point, which keeps
/// their sum.
#[inline(always)]
pub fn match_impulses(impulses: &Impulses, old: &Manifold, new: &Manifold) -> Impulses {
    if old.normal.dot(new.normal) < MIN_NORMAL_ALIGNMENT {
        return Impulses::default();
    }
    let (is_used, mut carried) = (new.gaps.cmplt(Vec4::splat(FAR)), Vec4::ZERO);
    for (index, impulse) in impulses.normal.into_iter().enumerate() {
        let distances = (new.points - old.points.get(index)).length_squared();
        let distances = Vec4::select(is_used, distances, Vec4::splat(FAR));
        let is_nearest = distances.cmpeq(Vec4::splat(distances.min_element()));
        let share = impulse / is_nearest.bitmask().count_ones().max(1) as f32;
        carried += Vec4::select(is_nearest, Vec4::splat(share), Vec4::ZERO);
    }
    Impulses {
        normal: carried.into(),
        ..*impulses
    }
}
