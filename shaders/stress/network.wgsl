// The springs of all levels. On the finest, a bond's spring has the bond's id, and both of its nodes link to
// it. On the others, each link has a spring of its own.

// The lever arms from the centres of a spring's two nodes to the spring.
struct Arms {
    a: vec3f,
    b: vec3f,
}

// A node's 6 x 6 diagonal block of K. Its rows are forces and then torques.
struct DiagonalBlock {
    translational: Symmetric,
    // The force that a rotation makes.
    coupling: mat3x3f,
    rotational: mat3x3f,
}

// The inverse of such a block, in factored form, since one matrix would be too inexact.
struct Compliance {
    translational: Symmetric,
    rotational: Symmetric,
    translation_per_rotation: mat3x3f,
}

// What a node needs only on a level that takes steps of conjugate gradients.
struct CgVectors {
    // K z, where z is the node's entry in `corrections`.
    correction_force: SpatialVector,
    // The search direction p, and K p.
    direction: SpatialVector,
    direction_force: SpatialVector,
    // The solution u.
    displacement: SpatialVector,
}

// Each link is the other node, and the spring's index doubled plus the own node's side of it.
@coherent var<storage, read_write> node_links: array<vec2u>;
@coherent var<storage, read_write> spring_arms: array<Arms>;
@coherent var<storage, read_write> translational_stiffnesses: array<Symmetric>;
@coherent var<storage, read_write> rotational_stiffnesses: array<Symmetric>;
@coherent var<storage, read_write> compliances: array<Compliance>;
// The residual r = f - K u, and the preconditioned residual z that the last cycle has made of it.
@coherent var<storage, read_write> residuals: array<SpatialVector>;
@coherent var<storage, read_write> corrections: array<SpatialVector>;
@coherent var<storage, read_write> cg_vectors: array<CgVectors>;

// A stiffness below this fraction of a node's total is lost in rounding.
const REGULARISATION = 2e-6;

fn dot6(a: SpatialVector, b: SpatialVector) -> f32 {
    return dot(a.linear, b.linear) + dot(a.angular, b.angular);
}

// A link's arms, its own node's first.
fn arms_of(link: vec2u) -> Arms {
    let arms = spring_arms[link.y / 2u];
    let is_b = link.y % 2u == 1u;
    return Arms(select(arms.a, arms.b, is_b), select(arms.b, arms.a, is_b));
}

// A link's translational stiffness, summed over the axes. An open crack has none.
fn stiffness_of(link: vec2u) -> f32 {
    return trace(translational_stiffnesses[link.y / 2u]);
}

// The motion of a spring's second end against its first.
fn deformation(own: SpatialVector, other: SpatialVector, arms: Arms) -> SpatialVector {
    let from_rotation = cross(other.angular, arms.b) - cross(own.angular, arms.a);
    return SpatialVector((other.linear - own.linear) + from_rotation, other.angular - own.angular);
}

// The matrix that gives the motion at `arm` from a rotation.
fn swing_at(arm: vec3f) -> mat3x3f {
    return mat3x3f(0.0, -arm.z, arm.y, arm.z, 0.0, -arm.x, -arm.y, arm.x, 0.0);
}

fn full(matrix: Symmetric) -> mat3x3f {
    let on = matrix.diagonal;
    let off = matrix.off_diagonal;
    return mat3x3f(on.x, off.z, off.y, off.z, on.y, off.x, off.y, off.x, on.z);
}

fn symmetric_part(m: mat3x3f) -> Symmetric {
    return Symmetric(
        vec3f(m[0].x, m[1].y, m[2].z),
        0.5 * vec3f(m[1].z + m[2].y, m[2].x + m[0].z, m[0].y + m[1].x),
    );
}

// The second moment of a unit mass at `arm` (the parallel axis theorem).
fn parallel_axis(arm: vec3f) -> Symmetric {
    let square = outer_product(arm);
    return Symmetric(square.diagonal.yzx + square.diagonal.zxy, -square.off_diagonal);
}

// Inverts `matrix` + `epsilon` I, by LDLᵀ, as a determinant would be lost in rounding.
fn regularised_inverse(matrix: Symmetric, epsilon: f32) -> Symmetric {
    if epsilon < 1e-30 { return Symmetric(); }
    let on = matrix.diagonal + epsilon;
    let off = matrix.off_diagonal;
    let first = max(on.x, epsilon);
    let below = off.zy / first;
    let second = max(on.y - below.x * off.z, epsilon);
    let across = off.x - below.y * off.z;
    let last = across / second;
    let third = max(on.z - below.y * off.y - last * across, epsilon);
    var inverse = add_symmetric(Symmetric(), outer_product(vec3f(1.0, 0.0, 0.0)), 1.0 / first);
    inverse = add_symmetric(inverse, outer_product(vec3f(-below.x, 1.0, 0.0)), 1.0 / second);
    return add_symmetric(inverse, outer_product(vec3f(below.x * last - below.y, -last, 1.0)), 1.0 / third);
}

fn diagonal_block(node: u32) -> DiagonalBlock {
    var block = DiagonalBlock();
    let end = stress_nodes[node].end_link;
    for (var i = stress_nodes[node].first_link; i < end; i++) {
        let link = node_links[i];
        let swing = swing_at(arms_of(link).a);
        let own = translational_stiffnesses[link.y / 2u];
        let force = full(own) * swing;
        block.translational = add_symmetric(block.translational, own, 1.0);
        block.coupling += force;
        block.rotational += full(rotational_stiffnesses[link.y / 2u]) - swing * force;
    }
    return block;
}

// Inverts a block by the Schur complement of its translational part. What has no stiffness stays still.
fn compliance_of(block: DiagonalBlock) -> Compliance {
    let translational = regularised_inverse(block.translational, REGULARISATION * trace(block.translational));
    let translation_per_rotation = full(translational) * block.coupling * -1.0;
    let complement = symmetric_part(block.rotational + transpose(block.coupling) * translation_per_rotation);
    let epsilon = REGULARISATION * trace(symmetric_part(block.rotational));
    return Compliance(translational, regularised_inverse(complement, epsilon), translation_per_rotation);
}

// The displacement of a node under a load, with its neighbours held.
fn give_under(node: u32, load: SpatialVector) -> SpatialVector {
    let own = compliances[node];
    let rotation = times(own.rotational, load.angular + load.linear * own.translation_per_rotation);
    return SpatialVector(times(own.translational, load.linear) + own.translation_per_rotation * rotation, rotation);
}
