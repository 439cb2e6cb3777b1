// Reading the packed hulls that `hulls.rs` writes.

var<storage, read> hulls: array<Hull>;
var<storage, read> vertices: array<vec2u>;
// The same again in three signed 10-bit numbers each, and in fours.
var<storage, read> rough_vertices: array<vec4i>;
// One bit for each face that has the vertex as a corner.
var<storage, read> vertex_faces: array<vec2u>;
var<storage, read> face_normals: array<vec2u>;
var<storage, read> face_corners: array<vec2u>;

const PACKED_ONE: f32 = 1048575.0;
const ROUGH_ONE: f32 = 511.0;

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

fn rough_reaches(hull: Hull, first: u32, scaled: vec3f) -> vec4f {
    let packed = rough_vertices[(hull.first_vertex + first) / 4u];
    let x = vec4f((packed << vec4u(22u)) >> vec4u(22u));
    let y = vec4f((packed << vec4u(12u)) >> vec4u(22u));
    let z = vec4f((packed << vec4u(2u)) >> vec4u(22u));
    return x * scaled.x + y * scaled.y + z * scaled.z;
}

// The most by which a rough reach is off.
fn rough_error(scaled: vec3f) -> f32 {
    return 0.51 * dot(abs(scaled), vec3f(1.0));
}

// No vertex lies farther than this along `direction`.
fn reach_bound(hull: Hull, direction: vec3f) -> f32 {
    let scaled = direction * hull.extent;
    var farthest = -3e38;
    var i = 0u;
    loop {
        farthest = max(farthest, max4(rough_reaches(hull, i, scaled)));
        continuing { i += 4u; break if i >= hull.vertex_count; }
    }
    return (farthest + rough_error(scaled)) / ROUGH_ONE;
}

// One bit for each vertex that may be the farthest, as far as the rough ones can tell.
fn rivals_along(hull: Hull, scaled: vec3f) -> u32 {
    let doubt = 2.0 * rough_error(scaled);
    var rivals = 0u;
    var farthest = -3e38;
    var i = 0u;
    loop {
        let reaches = rough_reaches(hull, i, scaled);
        rivals = select(rivals, 0u, max4(reaches) > farthest + doubt);
        farthest = max(max4(reaches), farthest);
        rivals |= bits4(reaches >= vec4f(farthest - doubt)) << i;
        continuing { i += 4u; break if i >= hull.vertex_count; }
    }
    return rivals & (0xffffffffu >> (32u - hull.vertex_count));
}

struct Support {
    point: vec3f,
    index: u32,
}

// The vertex that lies farthest along `direction`.
fn support(hull: Hull, direction: vec3f) -> Support {
    let scaled = direction * hull.extent;
    var rivals = rivals_along(hull, scaled);
    var best = Support(vec3f(0.0), 0u);
    var farthest = -3e38;
    loop {
        // A direction that is not a number leaves no rival.
        let index = min(firstTrailingBit(rivals), hull.vertex_count - 1u);
        let point = unpack_vector(vertices[hull.first_vertex + index]);
        let reach = dot(point, scaled);
        let farther = reach > farthest;
        farthest = max(reach, farthest);
        best = Support(select(best.point, point, farther), select(best.index, index, farther));
        continuing { rivals &= rivals - 1u; break if rivals == 0u; }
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
