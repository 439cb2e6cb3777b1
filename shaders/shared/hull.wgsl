// Vertices, faces and support mappings of the packed hulls that `hulls.rs` writes.

var<storage, read> hulls: array<Hull>;
var<storage, read> vertices: array<vec2u>;
// A coarse copy of the vertices: three signed 10-bit numbers each, and four to an element.
var<storage, read> coarse_vertices: array<vec4i>;
// Each vertex has one bit for each face of which it is a corner.
var<storage, read> vertex_faces: array<vec2u>;
var<storage, read> face_normals: array<vec2u>;
var<storage, read> face_corners: array<vec2u>;

// Three signed 21-bit numbers, each between -PACKED_ONE and PACKED_ONE.
fn unpack_vector(packed: vec2u) -> vec3f {
    let z = ((packed.x >> 21u) << 11u) | ((packed.y >> 21u) << 22u);
    return vec3f(bitcast<vec3i>(vec3u(packed << vec2u(11u), z)) >> vec3u(11u));
}

fn vertex(hull: Hull, index: u32) -> vec3f {
    return unpack_vector(vertices[hull.first_vertex + index]) * (hull.half_extent / PACKED_ONE);
}

fn face_normal(hull: Hull, index: u32) -> vec3f {
    return unpack_vector(face_normals[hull.first_face + index]) / PACKED_ONE;
}

fn height_over_face(hull: Hull, face: u32, point: vec3f) -> f32 {
    let corner = vertex(hull, face_corners[hull.first_face + face].x & 31u);
    return dot(point - corner, face_normal(hull, face));
}

fn is_triangle(hull: Hull) -> bool {
    return hull.vertex_count == 3u;
}

// The direction, within a triangle's plane, in which an edge faces.
fn outward_of_edge(triangle: Hull, edge: u32) -> vec3f {
    let along = vertex(triangle, (edge + 1u) % 3u) - vertex(triangle, edge);
    return direction_or(cross(along, face_normal(triangle, 0u)), vec3f(0.0));
}

// Projects four coarse vertices on `scaled`, which is a direction times the hull's half extent.
fn coarse_projections(hull: Hull, first: u32, scaled: vec3f) -> vec4f {
    let packed = coarse_vertices[(hull.first_vertex + first) / 4u];
    let x = vec4f((packed << vec4u(22u)) >> vec4u(22u));
    let y = vec4f((packed << vec4u(12u)) >> vec4u(22u));
    let z = vec4f((packed << vec4u(2u)) >> vec4u(22u));
    return x * scaled.x + y * scaled.y + z * scaled.z;
}

// The largest error of a coarse projection.
fn coarse_error(scaled: vec3f) -> f32 {
    return 0.51 * dot(abs(scaled), vec3f(1.0));
}

// An upper bound on the support function: no vertex lies farther along `direction`.
fn support_bound(hull: Hull, direction: vec3f) -> f32 {
    let scaled = direction * hull.half_extent;
    var farthest = -3e38;
    var i = 0u;
    loop {
        farthest = max(farthest, max4(coarse_projections(hull, i, scaled)));
        continuing { i += 4u; break if i >= hull.vertex_count; }
    }
    return (farthest + coarse_error(scaled)) / COARSE_ONE;
}

// One bit for each vertex that may be the farthest, as far as the coarse copy can tell.
fn support_candidates(hull: Hull, scaled: vec3f) -> u32 {
    let uncertainty = 2.0 * coarse_error(scaled);
    var candidate_mask = 0u;
    var farthest = -3e38;
    var i = 0u;
    loop {
        let projections = coarse_projections(hull, i, scaled);
        candidate_mask = select(candidate_mask, 0u, max4(projections) > farthest + uncertainty);
        farthest = max(max4(projections), farthest);
        candidate_mask |= bits4(projections >= vec4f(farthest - uncertainty)) << i;
        continuing { i += 4u; break if i >= hull.vertex_count; }
    }
    return candidate_mask & (0xffffffffu >> (32u - hull.vertex_count));
}

struct Support {
    point: vec3f,
    index: u32,
}

// The support mapping: the vertex that lies farthest along `direction`.
fn support(hull: Hull, direction: vec3f) -> Support {
    let scaled = direction * hull.half_extent;
    var candidate_mask = support_candidates(hull, scaled);
    var best = Support(vec3f(0.0), 0u);
    var farthest = -3e38;
    loop {
        // A direction that is NaN leaves no candidate.
        let index = min(firstTrailingBit(candidate_mask), hull.vertex_count - 1u);
        let point = unpack_vector(vertices[hull.first_vertex + index]);
        let projection = dot(point, scaled);
        let farther = projection > farthest;
        farthest = max(projection, farthest);
        best = Support(select(best.point, point, farther), select(best.index, index, farther));
        continuing { candidate_mask &= candidate_mask - 1u; break if candidate_mask == 0u; }
    }
    best.point *= hull.half_extent / PACKED_ONE;
    return best;
}

struct Face {
    normal: vec3f,
    // Each word holds six 5-bit vertex indices.
    corners: vec2u,
    count: u32,
}

fn corner(face: Face, index: u32) -> u32 {
    let in_second_word = index >= 6u;
    return (select(face.corners.x, face.corners.y, in_second_word)
        >> (5u * select(index, index - 6u, in_second_word))) & 31u;
}

// The face at a vertex whose normal is closest to `direction`.
fn support_face(hull: Hull, vertex_index: u32, direction: vec3f) -> Face {
    var remaining = vertex_faces[hull.first_vertex + vertex_index];
    var best = 0u;
    var best_alignment = -2.0;
    while any(remaining != vec2u(0u)) {
        let in_second_word = remaining.x == 0u;
        let index = select(
            firstTrailingBit(remaining.x), 32u + firstTrailingBit(remaining.y), in_second_word,
        );
        remaining &= remaining - select(vec2u(1u, 0u), vec2u(0u, 1u), in_second_word);
        let alignment = dot(face_normal(hull, index), direction);
        best = select(best, index, alignment > best_alignment);
        best_alignment = max(alignment, best_alignment);
    }
    let corners = face_corners[hull.first_face + best];
    return Face(
        normalize(face_normal(hull, best)),
        corners,
        (corners.x >> 30u) | ((corners.y >> 30u) << 2u),
    );
}
