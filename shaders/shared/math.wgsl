const PI = 3.14159265;

// Quaternions are (x, y, z, w), and of unit length.
fn rotate(q: vec4f, v: vec3f) -> vec3f {
    let t = 2.0 * cross(q.xyz, v);
    return v + q.w * t + cross(q.xyz, t);
}

fn inverse(q: vec4f) -> vec4f {
    return vec4f(-q.xyz, q.w);
}

fn unrotate(q: vec4f, v: vec3f) -> vec3f {
    return rotate(inverse(q), v);
}

// The rotation `first`, followed by `second`.
fn compose(second: vec4f, first: vec4f) -> vec4f {
    return vec4f(
        second.w * first.xyz + first.w * second.xyz + cross(second.xyz, first.xyz),
        second.w * first.w - dot(second.xyz, first.xyz),
    );
}

// The shortest rotation that takes X to a direction.
fn rotation_from_x(direction: vec3f) -> vec4f {
    if direction.x < -0.999999 { return vec4f(0.0, 0.0, 1.0, 0.0); }
    return normalize(vec4f(0.0, -direction.z, direction.y, 1.0 + direction.x));
}

fn to_matrix(q: vec4f) -> mat3x3f {
    return mat3x3f(rotate(q, vec3f(1, 0, 0)), rotate(q, vec3f(0, 1, 0)), rotate(q, vec3f(0, 0, 1)));
}

const IDENTITY = mat3x3f(1, 0, 0, 0, 1, 0, 0, 0, 1);

// The inverse of a symmetric matrix, which is scaled first so that its determinant fits an f32.
fn inverse_of(matrix: mat3x3f) -> mat3x3f {
    let scale = 1.0 / max(matrix[0].x + matrix[1].y + matrix[2].z, 1e-30);
    let m = matrix * scale;
    let adjugate = mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return adjugate * (scale / max(dot(m[0], adjugate[0]), 1e-30));
}

fn length_squared(v: vec3f) -> f32 {
    return dot(v, v);
}

// Normalises `v`, or returns `fallback` where it is too short.
fn direction_or(v: vec3f, fallback: vec3f) -> vec3f {
    let size = length_squared(v);
    return select(fallback, v * inverseSqrt(max(size, 1e-36)), size > 1e-36);
}

fn sum4(v: vec4f) -> f32 {
    return v.x + v.y + v.z + v.w;
}

fn min4(v: vec4f) -> f32 {
    return min(min(v.x, v.y), min(v.z, v.w));
}

fn max4(v: vec4f) -> f32 {
    return max(max(v.x, v.y), max(v.z, v.w));
}

// Packs four booleans into the lowest four bits.
fn bits4(v: vec4<bool>) -> u32 {
    let bits = select(vec4u(0u), vec4u(1u, 2u, 4u, 8u), v);
    return bits.x | bits.y | bits.z | bits.w;
}

// Four indices from `first`, for loops that read four items at once so that the reads overlap. The
// last index below `count` repeats.
fn four_indices(first: u32, count: u32) -> vec4u {
    return min(first + vec4u(0u, 1u, 2u, 3u), vec4u(count - 1u));
}

fn fold_octahedron(p: vec2f) -> vec2f {
    return (1.0 - abs(p.yx)) * select(vec2f(-1.0), vec2f(1.0), p >= vec2f(0.0));
}

// Octahedral encoding of a unit vector in 32 bits (Cigolle et al. 2014).
fn pack_direction(n: vec3f) -> u32 {
    let p = n.xz / (abs(n.x) + abs(n.y) + abs(n.z));
    return pack2x16snorm(select(p, fold_octahedron(p), n.y < 0.0));
}

fn unpack_direction(packed: u32) -> vec3f {
    let p = unpack2x16snorm(packed);
    let y = 1.0 - abs(p.x) - abs(p.y);
    let xz = select(p, fold_octahedron(p), y < 0.0);
    return normalize(vec3f(xz.x, y, xz.y));
}

// The finaliser of MurmurHash3, which maps no two words to the same one.
fn scrambled(word: u32) -> u32 {
    var bits = (word ^ (word >> 16u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16u);
}

// A number from 0 to 1 that follows from a seed and an index.
fn random_share(seed: u32, index: u32) -> f32 {
    return f32(scrambled(scrambled(seed + 0x9e3779b9u) + index) >> 8u) / 16777216.0;
}
