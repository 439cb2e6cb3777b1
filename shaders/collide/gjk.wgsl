// The axis that best separates two hulls, whether they are apart or penetrate.
//
// GJK needs hulls that are apart. So penetrating ones are first offset along the best axis so far;
// their closest points then give a better axis, and a few rounds converge. That needs no polytope
// in memory, as EPA does, and no pass over pairs of edges, as SAT does.

struct Separation {
    normal: vec3f,
    // The distance along the normal, without the convex radii. It is negative in penetration.
    gap: f32,
    // The closest point of `a`.
    witness: vec3f,
    vertex_a: u32,
    vertex_b: u32,
    // The packed simplex, or NONE where no search has ended.
    simplex: u32,
}

fn initial_separation(normal: vec3f, simplex: u32) -> Separation {
    return Separation(normal, -FAR, vec3f(0.0), 0u, 0u, simplex);
}

fn tolerance_of(local: HullPair) -> f32 {
    return GJK_TOLERANCE * min(local.a.radius, local.b.radius)
        + GJK_ROUNDING * max(local.a.radius, local.b.radius);
}

// Whether an iteration returned the normal that it began with, along which the gap was `gap`.
fn has_converged(next: GjkStep, normal: vec3f, gap: f32, tolerance: f32) -> bool {
    return length_squared(next.normal - normal) < GJK_NORMAL_TOLERANCE * GJK_NORMAL_TOLERANCE
        && next.distance - gap < tolerance;
}

// One GJK iteration from a cached simplex. The result's simplex is NONE if more are needed.
fn confirm_separation(local: HullPair, start: Separation) -> Separation {
    let tolerance = tolerance_of(local);
    let clearance = CLEARANCE * tolerance;
    let old = unpack_simplex(local, start.simplex);
    let normal = warm_start_normal(old.corners, start.normal, clearance);
    let a = support(local.a, normal);
    let b = support_of_b(local, normal);
    let gap = dot(b.point - a.point, normal);
    let next = gjk_step(old, a, b, normal, normal * max(0.0, clearance - gap));
    let is_confirmed = has_converged(next, normal, max(gap, clearance), tolerance);
    return Separation(
        normal,
        gap,
        next.witness,
        a.index,
        b.index,
        select(NONE, pack_simplex(next.simplex), is_confirmed),
    );
}

fn run_gjk(local: HullPair, start: Separation) -> Separation {
    let tolerance = tolerance_of(local);
    let clearance = CLEARANCE * tolerance;

    var best = initial_separation(start.normal, NONE);
    var current = GjkStep(Simplex(), start.normal, FAR, vec3f(0.0));
    if start.simplex != NONE {
        current.simplex = unpack_simplex(local, start.simplex);
        current.normal = warm_start_normal(current.simplex.corners, start.normal, clearance);
    }
    var b_offset = vec3f(0.0);
    var distance = FAR;
    var gap_at_offset = -FAR;

    for (var step = 0u; ; step++) {
        let normal = current.normal;
        let a = support(local.a, normal);
        let b = support_of_b(local, normal);
        let gap = dot(b.point - a.point, normal);
        if step == 0u {
            current.witness = a.point;
            if start.simplex == NONE { current.simplex = point_simplex(a, b); }
        }
        if gap > best.gap - 0.1 * tolerance {
            best = Separation(normal, gap, vec3f(0.0), a.index, b.index, NONE);
        }

        let converged = distance - gap - dot(b_offset, normal) < tolerance;
        if converged && (gap_at_offset >= clearance || best.gap < gap_at_offset + tolerance) {
            break;
        }
        if gap - local.a.convex_radius - local.b.convex_radius > max_gap_along(local, normal) {
            break;
        }
        if converged || step == 0u {
            gap_at_offset = best.gap;
            b_offset = best.normal * max(0.0, clearance - best.gap);
            distance = FAR;
        }

        current = gjk_step(current.simplex, a, b, normal, b_offset);
        // Rounding can stall the descent short of the tolerance, which counts as converged.
        distance = select(-FAR, current.distance, current.distance < distance);
        let is_last_offset = gap_at_offset >= clearance || best.gap < gap_at_offset + tolerance;
        if (is_last_offset && has_converged(current, normal, gap + dot(b_offset, normal), tolerance))
            || step == MAX_GJK_STEPS {
            break;
        }
    }
    best.witness = current.witness;
    best.simplex = pack_simplex(current.simplex);
    return best;
}

// The normal of the face that separates best, or zero if none comes near to doing so as well as
// `found`. The other hull's deepest vertex rules out most faces before it is searched.
fn best_face_direction(local: HullPair, found: Separation) -> vec3f {
    let deepest_of_b = vertex_of_b(local, found.vertex_b);
    let deepest_of_a =
        unrotate(local.b_rotation, vertex(local.a, found.vertex_a) - local.b_position);
    var best = vec3f(0.0);
    var best_gap = 2.0 * found.gap;
    for (var i = 0u; i < local.a.face_count + local.b.face_count; i++) {
        let is_of_b = i >= local.a.face_count;
        var hull = local.a;
        if is_of_b { hull = local.b; }
        let face = select(i, i - local.a.face_count, is_of_b);
        if height_over_face(hull, face, select(deepest_of_b, deepest_of_a, is_of_b)) > best_gap {
            let own = face_normal(hull, face);
            let normal =
                direction_or(select(own, -rotate(local.b_rotation, own), is_of_b), found.normal);
            let gap =
                dot(support_of_b(local, normal).point - support(local.a, normal).point, normal);
            best = select(best, normal, gap > best_gap);
            best_gap = max(gap, best_gap);
        }
    }
    return best;
}

// Whether a moving hull's core lies within the reach of a static hull along the normal. The shortest
// way out then leads through or around the static hull, and not back the way that the core came.
fn is_core_behind(local: HullPair, found: Separation) -> bool {
    if found.gap >= -min(local.a.inner_radius, local.b.inner_radius) { return false; }
    let is_a_static = hull_poses[local.hulls.x].is_static != 0u;
    if is_a_static == (hull_poses[local.hulls.y].is_static != 0u) { return false; }
    let ahead = select(
        vertex_of_b(local, found.vertex_b) - local.a.core,
        core_of_b(local) - vertex(local.a, found.vertex_a),
        is_a_static,
    );
    return dot(ahead, found.normal) < 0.0;
}

// The normal of the static hull's face that the other's core is farthest outside of, or zero.
fn direction_to_core(local: HullPair) -> vec3f {
    let is_a_static = hull_poses[local.hulls.x].is_static != 0u;
    let hull = hulls[select(local.hulls.y, local.hulls.x, is_a_static)];
    let core_of_a = unrotate(local.b_rotation, local.a.core - local.b_position);
    let core = select(core_of_a, core_of_b(local), is_a_static);
    var best = vec4f(0.0);
    for (var face = 0u; face < hull.face_count; face++) {
        let height = height_over_face(hull, face, core);
        best = select(best, vec4f(face_normal(hull, face), height), height > best.w);
    }
    return direction_or(select(-rotate(local.b_rotation, best.xyz), best.xyz, is_a_static), vec3f(0.0));
}

// The search is repeated where a penetration leads out on the wrong side of something static. A
// deep one may also be only a local minimum, such as the rim of a plate.
fn find_separation(local: HullPair, start: Separation) -> Separation {
    let deep = -min(0.5 * world.margin, DEEP_RADIUS_FRACTION * min(local.a.radius, local.b.radius));
    var best = initial_separation(start.normal, NONE);
    var attempt = start;
    var was_behind = true;
    for (var retried = false; ; retried = true) {
        let found = run_gjk(local, attempt);
        let is_behind = is_core_behind(local, found);
        if select(was_behind, found.gap > best.gap, is_behind == was_behind) { best = found; }
        if retried || (best.gap > deep && !is_behind) { break; }
        was_behind = is_behind;
        attempt = initial_separation(vec3f(0.0), NONE);
        if is_behind { attempt.normal = direction_to_core(local); }
        if all(attempt.normal == vec3f(0.0)) && best.gap <= deep {
            attempt.normal = best_face_direction(local, best);
        }
        if all(attempt.normal == vec3f(0.0)) { break; }
    }
    return best;
}
