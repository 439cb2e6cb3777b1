// The masses and momenta of runs of nodes, which `sort_items` has in order of their keys.

// Vectors are in the axes of frame 0.
struct NodeSum {
    // From a point that is the same for all of a run.
    centre: vec3f,
    mass: f32,
    moments: vec3f,
    // The bitwise or of its nodes' `part_flags`.
    flags: u32,
    products: vec3f,
    pieces: u32,
    momentum: vec3f,
    angular_momentum: vec3f,
}

// Once merged, a run's sum is at its start.
var<storage, read_write> node_sums: array<NodeSum>;

fn is_summed(place: u32) -> bool {
    return place < lattice.nodes && sort_items[place].x != last_key();
}

fn has_sum(place: u32) -> bool {
    return is_summed(place) && starts_run(place);
}

fn sum_of_node(node: u32, centre: vec3f, flags: u32) -> NodeSum {
    let shape = piece_shapes[nodes[node].piece];
    let rotation = bodies[nodes[node].body].rotation;
    let spin = unrotate(rotation, node_motions[node].spin);
    return NodeSum(
        centre, shape.mass, shape.moments, flags, shape.products, 1u,
        unrotate(rotation, node_motions[node].velocity) * shape.mass,
        times(Symmetric(shape.moments, shape.products), spin),
    );
}

fn inertia_of(sum: NodeSum) -> PrincipalInertia {
    return principal_inertia(Symmetric(sum.moments, sum.products));
}

// The velocity that a sum's momentum gives it as a rigid body, in world axes.
fn velocity_of(sum: NodeSum, rotation: vec4f) -> SpatialVector {
    let spin = times(inverse_inertia(inertia_of(sum), rotation), rotate(rotation, sum.angular_momentum));
    return SpatialVector(rotate(rotation, sum.momentum / sum.mass), spin);
}
