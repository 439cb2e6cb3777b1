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
}

// The point of a simplex that is closest to the origin. It always uses the newest corner.
struct Closest {
    point: vec3f,
    // Points from the origin toward `point`. For a triangle it is the exact normal.
    direction: vec3f,
    distance_squared: f32,
    // Which of the three older corners it uses, and their weights.
    weights: vec3f,
}

fn nearer(first: Closest, second: Closest) -> Closest {
    let take = second.distance_squared < first.distance_squared;
    return Closest(
        select(first.point, second.point, take),
        select(first.direction, second.direction, take),
        min(first.distance_squared, second.distance_squared),
        select(first.weights, second.weights, take),
    );
}

fn on_edge(newest: vec3f, edge: vec3f, slot: vec3f) -> Closest {
    let along = saturate(-dot(newest, edge) / max(squared(edge), 1e-30));
    let point = newest + along * edge;
    return Closest(point, point, squared(point), along * slot);
}

fn in_triangle(newest: vec3f, first: vec3f, second: vec3f, first_slot: vec3f, second_slot: vec3f) -> Closest {
    let area = cross(first, second);
    let size = squared(area);
    let scaled = area / max(size, 1e-36);
    let u = dot(cross(second, newest), scaled);
    let v = dot(cross(newest, first), scaled);
    let inside = (size > 1e-10 * squared(first) * squared(second)) & (u >= 0.0) & (v >= 0.0) & (u + v <= 1.0);
    let point = scaled * dot(newest, area);
    // A hair nearer, so that it wins the tie with its own edges.
    return Closest(point, point, select(3e38, 0.99999 * squared(point), inside), u * first_slot + v * second_slot);
}

fn closest_on_simplex(newest: vec3f, older: mat3x3f) -> Closest {
    let e = older - mat3x3f(newest, newest, newest);
    let x = vec3f(1, 0, 0);
    let y = vec3f(0, 1, 0);
    let z = vec3f(0, 0, 1);
    var best = nearer(on_edge(newest, e[0], x), on_edge(newest, e[1], y));
    best = nearer(best, on_edge(newest, e[2], z));
    best = nearer(best, in_triangle(newest, e[0], e[1], x, y));
    best = nearer(best, in_triangle(newest, e[1], e[2], y, z));
    return nearer(best, in_triangle(newest, e[2], e[0], z, x));
}

// Corners with no weight make way for the newest, so a smaller simplex just repeats it.
fn keep_weighted(older: mat3x3f, newest: vec3f, weights: vec3f) -> mat3x3f {
    return mat3x3f(
        select(newest, older[0], weights.x > 0.0),
        select(newest, older[1], weights.y > 0.0),
        select(newest, older[2], weights.z > 0.0),
    );
}

const MOST_GJK_STEPS = 48u;

fn separate_from(meeting: Meeting, start: vec3f) -> Separation {
    let small = min(meeting.a.radius, meeting.b.radius);
    let tolerance = 1e-4 * small + 5e-7 * max(meeting.a.radius, meeting.b.radius);
    let clearance = 30.0 * tolerance;

    var best = Separation(start, -FAR, vec3f(0.0), 0u, 0u);
    var normal = start;
    // The simplex, as points of `b - a` and the points of `a` behind them.
    var corners: mat3x3f;
    var on_a: mat3x3f;
    var witness: vec3f;
    var drawn_apart = vec3f(0.0);
    var distance = FAR;
    var gap_when_drawn = -FAR;

    for (var step = 0u; step < MOST_GJK_STEPS; step++) {
        let a = support(meeting.a, normal);
        let b = support_of_b(meeting, normal);
        let newest = b.point - a.point;
        let gap = dot(newest, normal);
        if step == 0u {
            corners = mat3x3f(newest, newest, newest);
            on_a = mat3x3f(a.point, a.point, a.point);
            witness = a.point;
        }
        if gap > best.gap - 0.1 * tolerance {
            best = Separation(normal, gap, witness, a.index, b.index);
        }

        let converged = distance - gap - dot(drawn_apart, normal) < tolerance;
        if converged && (gap_when_drawn >= clearance || best.gap < gap_when_drawn + tolerance) { break; }
        if gap - meeting.a.rounding - meeting.b.rounding > reach_along(meeting, normal) { break; }
        if converged || step == 0u {
            gap_when_drawn = best.gap;
            drawn_apart = best.normal * max(0.0, clearance - best.gap);
            distance = FAR;
        }

        let closest = closest_on_simplex(newest + drawn_apart, corners + mat3x3f(drawn_apart, drawn_apart, drawn_apart));
        witness = a.point * (1.0 - closest.weights.x - closest.weights.y - closest.weights.z) + on_a * closest.weights;
        corners = keep_weighted(corners, newest, closest.weights);
        on_a = keep_weighted(on_a, a.point, closest.weights);
        normal = direction_or(closest.direction, normal);
        // Rounding can stall the descent short of the tolerance, which counts as converged.
        let reached = length(closest.point);
        distance = select(-FAR, reached, reached < distance);
    }
    best.witness = witness;
    return best;
}

// The normal of the face that separates best, or zero if none comes near to doing so as well as
// `found`. The other hull's deepest vertex rules out most faces before it is searched.
fn best_face_direction(meeting: Meeting, found: Separation) -> vec3f {
    let deepest_of_b = meeting.b_position + rotate(meeting.b_rotation, vertex(meeting.b, found.vertex_b));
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
fn separate(meeting: Meeting, start: vec3f) -> Separation {
    let deep = -min(0.5 * world.margin, 0.02 * min(meeting.a.radius, meeting.b.radius));
    var best = Separation(start, -FAR, vec3f(0.0), 0u, 0u);
    var direction = start;
    for (var retried = false; ; retried = true) {
        let found = separate_from(meeting, direction);
        if found.gap > best.gap { best = found; }
        if retried || best.gap > deep { break; }
        direction = best_face_direction(meeting, best);
        if all(direction == vec3f(0.0)) { break; }
    }
    return best;
}
