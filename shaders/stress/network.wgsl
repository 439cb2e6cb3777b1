// The sustained-load solve: K u = f on a network of rigid nodes joined by springs. The levels of
// its multigrid lie one after the other in each buffer, and kernels work on level `args.x`. The
// host's `spring.rs` and `network.rs` have the same records.

// The index that stands for the immovable end of a spring.
const SUPPORT = 0xffffffffu;

// The lever arms from the centres of a spring's two nodes to the spring.
struct Arms {
    a: vec3f,
    b: vec3f,
}

// The inverse of a node's 6 x 6 diagonal block of K, in factored form.
struct Compliance {
    translational: Symmetric,
    rotational: Symmetric,
    translation_per_rotation: mat3x3f,
}

struct Level {
    first_node: u32,
    first_link: u32,
    first_spring: u32,
    nodes: u32,
}

// The last step of conjugate gradients on a level.
struct CgStep {
    // The multiple of the previous direction that was subtracted.
    beta: f32,
    // The step length.
    alpha: f32,
    // The product pᵀ K p of the direction p.
    curvature: f32,
}

// The two signs of a mechanism (`hinges.rs`), as of the last step. Each is non-zero where it holds.
struct Swing {
    is_far: atomic<u32>,
    has_hinge: atomic<u32>,
}

var<storage, read_write> swing: Swing;
var<storage, read> levels: array<Level>;
var<storage, read> centres: array<vec3f>;
// Where each node's links start. Each level has one more entry than it has nodes.
var<storage, read> link_starts: array<u32>;
var<storage, read> node_links: array<vec2u>; // other node, end of the spring
var<storage, read_write> spring_arms: array<Arms>;
var<storage, read_write> translational_stiffnesses: array<Symmetric>;
var<storage, read_write> rotational_stiffnesses: array<Symmetric>;
var<storage, read_write> compliances: array<Compliance>;
var<storage, read_write> cg_steps: array<CgStep>;
// The preconditioned residual z, which the last multigrid cycle on each level gave.
var<storage, read_write> corrections: array<SpatialVector>;

fn dot6(a: SpatialVector, b: SpatialVector) -> f32 {
    return dot(a.linear, b.linear) + dot(a.angular, b.angular);
}

// The relative motion of a spring's two ends.
fn deformation(
    own: SpatialVector, own_arm: vec3f, other: SpatialVector, other_arm: vec3f,
) -> SpatialVector {
    let from_rotation = cross(other.angular, other_arm) - cross(own.angular, own_arm);
    return SpatialVector((other.linear - own.linear) + from_rotation, other.angular - own.angular);
}

fn correction_of(level: Level, node: u32) -> SpatialVector {
    if node == SUPPORT { return SpatialVector(); }
    return corrections[level.first_node + node];
}
