// The levels of a multigrid, one after the other in each array. The host's `spring.rs` and
// `network.rs` explain the records. Kernels work on level `args.x`.

const SUPPORT = 0xffffffffu;

struct Screw {
    linear: vec3f,
    angular: vec3f,
}

struct Symmetric {
    diagonal: vec3f,
    off_diagonal: vec3f,
}

// From the centres of a spring's two nodes.
struct Arms {
    a: vec3f,
    b: vec3f,
}

struct Compliance {
    shifting: Symmetric,
    turning: Symmetric,
    drift: mat3x3f,
}

struct Level {
    first_node: u32,
    first_link: u32,
    first_spring: u32,
    nodes: u32,
}

// The last step of conjugate gradients on a level.
struct Stride {
    // How much of the direction before was taken out.
    overlap: f32,
    length: f32,
    stiffness: f32,
}

var<storage, read> levels: array<Level>;
var<storage, read> centres: array<vec3f>;
// It has one more entry for each level than that has nodes.
var<storage, read> link_starts: array<u32>;
var<storage, read> node_links: array<vec2u>; // other node, end of the spring
var<storage, read_write> spring_arms: array<Arms>;
var<storage, read_write> spring_shiftings: array<Symmetric>;
var<storage, read_write> spring_turnings: array<Symmetric>;
var<storage, read_write> compliances: array<Compliance>;
var<storage, read_write> strides: array<Stride>;
// What the last cycle on each level made of its loads.
var<storage, read_write> results: array<Screw>;

fn plus(a: Screw, b: Screw, factor: f32) -> Screw {
    return Screw(a.linear + b.linear * factor, a.angular + b.angular * factor);
}

fn product(a: Screw, b: Screw) -> f32 {
    return dot(a.linear, b.linear) + dot(a.angular, b.angular);
}

fn times(matrix: Symmetric, v: vec3f) -> vec3f {
    return matrix.diagonal * v + matrix.off_diagonal.zxy * v.yzx + matrix.off_diagonal.yzx * v.zxy;
}

fn strain(own: Screw, own_arm: vec3f, other: Screw, other_arm: vec3f) -> Screw {
    let swing = cross(other.angular, other_arm) - cross(own.angular, own_arm);
    return Screw((other.linear - own.linear) + swing, other.angular - own.angular);
}

fn result_of(level: Level, node: u32) -> Screw {
    if node == SUPPORT { return Screw(); }
    return results[level.first_node + node];
}
