// The direction that best separates two hulls, whether they are apart or overlap.
//
// GJK needs hulls that are apart. So overlapping ones are first drawn apart along the best
// direction so far; their closest points then give a better one, and a few rounds converge.
// That needs no polytope in memory, as EPA does, and no pass over pairs of edges.

struct Separation {
    normal: vec3f,
    // Along the normal, with no rounding; negative where they overlap.
    gap: f32,
    // The closest point of `a`.
    witness: vec3f,
    vertex_a: u32,
    vertex_b: u32,
    // Packed. NONE where no search has ended.
    simplex: u32,
}

const MAX_GJK_STEPS = 48u;
// Overlapping hulls are drawn this many tolerances apart.
const CLEARANCE = 30.0;

fn start_at(normal: vec3f, simplex: u32) -> Separation {
    return Separation(normal, -FAR, vec3f(0.0), 0u, 0u, simplex);
}

fn tolerance_of(meeting: Meeting) -> f32 {
    return 1e-4 * min(meeting.a.radius, meeting.b.radius) + 5e-7 * max(meeting.a.radius, meeting.b.radius);
}

// Whether a step leads back to the normal that it came from, where the hulls were `gap` apart.
fn leads_back(next: Descent, normal: vec3f, gap: f32, tolerance: f32) -> bool {
    return squared(next.normal - normal) < 1e-8 && next.distance - gap < tolerance;
}

// One step from the end of an earlier search. The simplex is NONE if more are needed.
fn confirm(meeting: Meeting, start: Separation) -> Separation {
    let tolerance = tolerance_of(meeting);
    let clearance = CLEARANCE * tolerance;
    let old = unpack_simplex(meeting, start.simplex);
    let normal = resumed_normal(old.corners, start.normal, clearance);
    let a = support(meeting.a, normal);
    let b = support_of_b(meeting, normal);
    let gap = dot(b.point - a.point, normal);
    let next = descend(old, a, b, normal, normal * max(0.0, clearance - gap));
    let holds = leads_back(next, normal, max(gap, clearance), tolerance);
    return Separation(normal, gap, next.witness, a.index, b.index, select(NONE, pack_simplex(next.simplex), holds));
}

fn separate_from(meeting: Meeting, start: Separation) -> Separation {
    let tolerance = tolerance_of(meeting);
    let clearance = CLEARANCE * tolerance;

    var best = start_at(start.normal, NONE);
    var at = Descent(Simplex(), start.normal, FAR, vec3f(0.0));
    if start.simplex != NONE {
        at.simplex = unpack_simplex(meeting, start.simplex);
        at.normal = resumed_normal(at.simplex.corners, start.normal, clearance);
    }
    var drawn_apart = vec3f(0.0);
    var distance = FAR;
    var gap_when_drawn = -FAR;

    for (var step = 0u; ; step++) {
        let normal = at.normal;
        let a = support(meeting.a, normal);
        let b = support_of_b(meeting, normal);
        let gap = dot(b.point - a.point, normal);
        if step == 0u {
            at.witness = a.point;
            if start.simplex == NONE { at.simplex = single_corner(a, b); }
        }
        if gap > best.gap - 0.1 * tolerance {
            best = Separation(normal, gap, vec3f(0.0), a.index, b.index, NONE);
        }

        let converged = distance - gap - dot(drawn_apart, normal) < tolerance;
        if converged && (gap_when_drawn >= clearance || best.gap < gap_when_drawn + tolerance) { break; }
        if gap - meeting.a.rounding - meeting.b.rounding > reach_along(meeting, normal) { break; }
        if converged || step == 0u {
            gap_when_drawn = best.gap;
            drawn_apart = best.normal * max(0.0, clearance - best.gap);
            distance = FAR;
        }

        at = descend(at.simplex, a, b, normal, drawn_apart);
        // Rounding can stall the descent short of the tolerance, which counts as converged.
        distance = select(-FAR, at.distance, at.distance < distance);
        let is_last_draw = gap_when_drawn >= clearance || best.gap < gap_when_drawn + tolerance;
        if (is_last_draw && leads_back(at, normal, gap + dot(drawn_apart, normal), tolerance)) || step == MAX_GJK_STEPS { break; }
    }
    best.witness = at.witness;
    best.simplex = pack_simplex(at.simplex);
    return best;
}

// The normal of the face that separates best, or zero if none comes near to doing so as well as
// `found`. The other hull's deepest vertex rules out most faces before it is searched.
fn best_face_direction(meeting: Meeting, found: Separation) -> vec3f {
    let deepest_of_b = vertex_of_b(meeting, found.vertex_b);
    let deepest_of_a = unrotate(meeting.b_rotation, vertex(meeting.a, found.vertex_a) - meeting.b_position);
    var best = vec3f(0.0);
    var best_gap = 2.0 * found.gap;
    for (var i = 0u; i < meeting.a.face_count + meeting.b.face_count; i++) {
        let is_of_b = i >= meeting.a.face_count;
        var hull = meeting.a;
        if is_of_b { hull = meeting.b; }
        let face = select(i, i - meeting.a.face_count, is_of_b);
        let own = face_normal(hull, face);
        let on_face = vertex(hull, face_corners[hull.first_face + face].x & 31u);
        if dot(select(deepest_of_b, deepest_of_a, is_of_b) - on_face, own) > best_gap {
            let normal = direction_or(select(own, -rotate(meeting.b_rotation, own), is_of_b), found.normal);
            let gap = dot(support_of_b(meeting, normal).point - support(meeting.a, normal).point, normal);
            best = select(best, normal, gap > best_gap);
            best_gap = max(gap, best_gap);
        }
    }
    return best;
}

// A deep overlap may be only a local minimum, such as the rim of a plate, so it is
// tried again from the best face.
fn separate(meeting: Meeting, start: Separation) -> Separation {
    let deep = -min(0.5 * world.margin, 0.02 * min(meeting.a.radius, meeting.b.radius));
    var best = start_at(start.normal, NONE);
    var attempt = start;
    for (var retried = false; ; retried = true) {
        let found = separate_from(meeting, attempt);
        if found.gap > best.gap { best = found; }
        if retried || best.gap > deep { break; }
        attempt = start_at(best_face_direction(meeting, best), NONE);
        if all(attempt.normal == vec3f(0.0)) { break; }
    }
    return best;
}
