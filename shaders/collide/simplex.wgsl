// The simplex of GJK (Gilbert, Johnson and Keerthi 1988): one iteration, and its packing from step
// to step.

struct Simplex {
    // Points of the Minkowski difference `b - a`, and the points of `a` that they come from.
    corners: mat3x3f,
    on_a: mat3x3f,
    // Each corner has a 5-bit vertex index of `a`, and then one of `b`.
    vertex_ids: vec3u,
}

const ID_SHIFTS = vec3u(0u, 10u, 20u);

fn vertex_id_pair(a: Support, b: Support) -> u32 {
    return a.index | (b.index << 5u);
}

fn point_simplex(a: Support, b: Support) -> Simplex {
    let corner = b.point - a.point;
    return Simplex(
        mat3x3f(corner, corner, corner),
        mat3x3f(a.point, a.point, a.point),
        vec3u(vertex_id_pair(a, b)),
    );
}

fn pack_simplex(simplex: Simplex) -> u32 {
    let vertex_ids = simplex.vertex_ids << ID_SHIFTS;
    return vertex_ids.x | vertex_ids.y | vertex_ids.z;
}

fn unpack_simplex(local: HullPair, packed: u32) -> Simplex {
    let vertex_ids = (vec3u(packed) >> ID_SHIFTS) & vec3u(1023u);
    let of_a = vertex_ids & vec3u(31u);
    let of_b = vertex_ids >> vec3u(5u);
    let on_a = mat3x3f(vertex(local.a, of_a.x), vertex(local.a, of_a.y), vertex(local.a, of_a.z));
    let on_b =
        mat3x3f(vertex_of_b(local, of_b.x), vertex_of_b(local, of_b.y), vertex_of_b(local, of_b.z));
    return Simplex(on_b - on_a, on_a, vertex_ids);
}

// The point of a simplex that is closest to the origin. It always uses the newest corner.
struct Closest {
    point: vec3f,
    // The direction from the origin to `point`. For a triangle it is the exact normal.
    direction: vec3f,
    distance_squared: f32,
    // The barycentric weights of the three older corners.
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
    let along = saturate(-dot(newest, edge) / max(length_squared(edge), 1e-30));
    let point = newest + along * edge;
    return Closest(point, point, length_squared(point), along * slot);
}

fn in_triangle(
    newest: vec3f, first: vec3f, second: vec3f, first_slot: vec3f, second_slot: vec3f,
) -> Closest {
    let area = cross(first, second);
    let size = length_squared(area);
    let scaled = area / max(size, 1e-36);
    let u = dot(cross(second, newest), scaled);
    let v = dot(cross(newest, first), scaled);
    let inside = (size > 1e-10 * length_squared(first) * length_squared(second))
        & (u >= 0.0) & (v >= 0.0)
        & (u + v <= 1.0);
    let point = scaled * dot(newest, area);
    // The triangle counts as slightly nearer, so that it wins a tie with its own edges.
    return Closest(
        point,
        point,
        select(3e38, 0.99999 * length_squared(point), inside),
        u * first_slot + v * second_slot,
    );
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

struct GjkStep {
    simplex: Simplex,
    normal: vec3f,
    distance: f32,
    witness: vec3f,
}

// One GJK iteration: adds the support points along `normal`, with `b` translated by `b_offset`.
fn gjk_step(old: Simplex, a: Support, b: Support, normal: vec3f, b_offset: vec3f) -> GjkStep {
    let newest = b.point - a.point;
    let closest =
        closest_on_simplex(newest + b_offset, old.corners + mat3x3f(b_offset, b_offset, b_offset));
    let weights = closest.weights;
    let vertex_ids = select(vec3u(vertex_id_pair(a, b)), old.vertex_ids, weights > vec3f(0.0));
    return GjkStep(
        Simplex(
            keep_weighted(old.corners, newest, weights),
            keep_weighted(old.on_a, a.point, weights),
            vertex_ids,
        ),
        direction_or(closest.direction, normal),
        length(closest.point),
        a.point * (1.0 - weights.x - weights.y - weights.z) + old.on_a * weights,
    );
}

// The normal that a cached simplex has now. It is exact if the same features are still closest.
fn warm_start_normal(corners: mat3x3f, old: vec3f, clearance: f32) -> vec3f {
    let first = corners[1] - corners[0];
    let second = corners[2] - corners[0];
    let area = cross(first, second);
    let heights = old * corners;
    let start = corners[0] + old * max(0.0, clearance - min(heights.x, min(heights.y, heights.z)));
    let to_edge = on_edge(
        start, select(first, second, length_squared(second) > length_squared(first)), vec3f(0.0),
    ).point;
    let is_triangle = length_squared(area) > 1e-6 * length_squared(first) * length_squared(second);
    let normal = direction_or(select(to_edge, area * sign(dot(area, old)), is_triangle), old);
    return select(old, normal, dot(normal, old) > MIN_NORMAL_ALIGNMENT);
}
