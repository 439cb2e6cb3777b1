// Reading the packed hulls that `hulls.rs` writes.

var<storage, read> hulls: array<Hull>;
var<storage, read> vertices: array<vec2u>;
// One bit for each face that has the vertex as a corner.
var<storage, read> vertex_faces: array<vec2u>;
var<storage, read> face_normals: array<vec2u>;
var<storage, read> face_corners: array<vec2u>;

const PACKED_ONE: f32 = 1048575.0;

// Three signed 21-bit numbers, each between -PACKED_ONE and PACKED_ONE.
fn unpack_vector(packed: vec2u) -> vec3f {
    let z = ((packed.x >> 21u) << 11u) | ((packed.y >> 21u) << 22u);
    return vec3f(bitcast<vec3i>(vec3u(packed << vec2u(11u), z)) >> vec3u(11u));
}

fn vertex(hull: Hull, index: u32) -> vec3f {
    return unpack_vector(vertices[hull.first_vertex + index]) * (hull.extent / PACKED_ONE);
}

fn face_normal(hull: Hull, index: u32) -> vec3f {
    return unpack_vector(face_normals[hull.first_face + index]) / PACKED_ONE;
}

struct Support {
    point: vec3f,
    index: u32,
}

// The vertex that lies farthest along `direction`.
fn support(hull: Hull, direction: vec3f) -> Support {
    let scaled = direction * hull.extent;
    var best = Support(vec3f(0.0), 0u);
    var farthest = -3e38;
    for (var i = 0u; i < hull.vertex_count; i++) {
        let point = unpack_vector(vertices[hull.first_vertex + i]);
        let reach = dot(point, scaled);
        let farther = reach > farthest;
        farthest = max(reach, farthest);
        best = Support(select(best.point, point, farther), select(best.index, i, farther));
    }
    best.point *= hull.extent / PACKED_ONE;
    return best;
}

struct Face {
    normal: vec3f,
    // Six 5-bit vertex numbers in each word.
    corners: vec2u,
    count: u32,
}

fn corner(face: Face, index: u32) -> u32 {
    let late = index >= 6u;
    return (select(face.corners.x, face.corners.y, late) >> (5u * select(index, index - 6u, late))) & 31u;
}

// Of the faces at a vertex, the one that looks most nearly along `direction`.
fn facing(hull: Hull, vertex_index: u32, direction: vec3f) -> Face {
    var left = vertex_faces[hull.first_vertex + vertex_index];
    var best = 0u;
    var best_alignment = -2.0;
    while any(left != vec2u(0u)) {
        let late = left.x == 0u;
        let index = select(firstTrailingBit(left.x), 32u + firstTrailingBit(left.y), late);
        left &= left - select(vec2u(1u, 0u), vec2u(0u, 1u), late);
        let alignment = dot(face_normal(hull, index), direction);
        best = select(best, index, alignment > best_alignment);
        best_alignment = max(alignment, best_alignment);
    }
    let corners = face_corners[hull.first_face + best];
    return Face(normalize(face_normal(hull, best)), corners, (corners.x >> 30u) | ((corners.y >> 30u) << 2u));
}
