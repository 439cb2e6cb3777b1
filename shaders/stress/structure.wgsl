// Makes a problem's finest level from the bonds as they are now (`structure.rs` and `loading.rs`).
//
// A cluster is split only once in a step. So a later round leaves out the nodes that the rounds before have
// cut off from the supports. Those are not *live*.

@compute @workgroup_size(TEAM_SIZE)
fn begin_small(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) { return; }
    if is_later_round() { find_live_nodes(); }
    make_links();
    end_stage();
    make_loads();
}

@compute @workgroup_size(TEAM_SIZE)
fn make_large_links(@builtin(global_invocation_id) id: vec3u) {
    if join(id) { make_links(); }
}

@compute @workgroup_size(TEAM_SIZE)
fn make_large_loads(@builtin(global_invocation_id) id: vec3u) {
    if join(id) { make_loads(); }
}

// `args.x` is the round, from 1.
fn is_later_round() -> bool {
    return args.x > 1u;
}

// The sets of `parents` are the problems' supports, and then the nodes.
fn set_of(node: u32) -> u32 {
    return select(load_inputs.max_problems + node, problem, node == SUPPORT);
}

fn find_live_nodes() {
    let own = own_nodes(0u);
    if lane == 0u { atomicStore(&parents[problem], problem); }
    for (var node = own.first; node < own.end; node += own.stride) {
        atomicStore(&parents[set_of(node)], select(set_of(node), problem, node == problems[problem].held_node));
    }
    end_stage();
    for (var node = own.first; node < own.end; node += own.stride) {
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let link = node_links[i];
            if node < link.x && is_intact(link.y / 2u) { unite(set_of(node), set_of(link.x)); }
        }
    }
    end_stage();
}

fn is_live(node: u32) -> bool {
    return !is_later_round() || find_root(set_of(node)) == problem;
}

// Writes each live node's links. It sums the faces' areas, and the loads and masses about the cluster's centre.
fn make_links() {
    let body = problems[problem].body;
    let own = own_nodes(0u);
    var net = SpatialVector();
    var first_moment = vec4f(0.0);
    var inertia = Symmetric();
    var areas = vec2f(0.0);
    for (var node = own.first; node < own.end; node += own.stride) {
        let piece = stress_nodes[node].content;
        let centre = piece_arm(piece, body);
        let first = piece_bond_starts[piece];
        var end = first;
        if is_live(node) {
            end = link_node(node, piece, &areas);
            let shape = piece_shapes[piece];
            net = add_scaled(net, acting_at(load_on(piece, centre), centre), 1.0);
            first_moment += vec4f(centre, 1.0) * shape.mass;
            inertia = add_symmetric(inertia, Symmetric(shape.moments, shape.products), 1.0);
            inertia = add_symmetric(inertia, parallel_axis(centre), shape.mass);
        }
        if node == problems[problem].held_node {
            problems[problem].held_end = end;
            end = first;
        }
        stress_nodes[node].centre = centre;
        stress_nodes[node].first_link = first;
        stress_nodes[node].end_link = end;
    }
    publish(TOTALS, first_moment);
    publish(TOTALS + 1u, vec4f(net.linear, areas.x));
    publish(TOTALS + 2u, vec4f(net.angular, areas.y));
    publish(TOTALS + 3u, vec4f(inertia.diagonal, 0.0));
    publish(TOTALS + 4u, vec4f(inertia.off_diagonal, 0.0));
}

// Returns the end of the node's links, and adds the areas and the number of its own faces.
fn link_node(node: u32, piece: u32, areas: ptr<function, vec2f>) -> u32 {
    let body = problems[problem].body;
    var end = piece_bond_starts[piece];
    for (var i = end; i < piece_bond_starts[piece + 1u]; i++) {
        let bond = piece_bonds[i];
        let pieces = bond_shapes[bond].pieces;
        let other = pieces.x ^ pieces.y ^ piece;
        let is_inner =
            select(piece_bodies[other] == body, (bodies[body].flags & STATIC) != 0u, other == ground_piece());
        if !is_inner { continue; }
        var link = vec2u(SUPPORT, 2u * bond + u32(piece == pieces.y));
        if (piece_states[other].flags & PINNED_PIECE) == 0u {
            if !is_live(piece_nodes[other]) { continue; }
            if piece_nodes[other] != problems[problem].held_node { link.x = piece_nodes[other]; }
        }
        node_links[end] = link;
        end++;
        if owns_face(node, link) { *areas += vec2f(bond_shapes[bond].area, 1.0); }
    }
    return end;
}

@compute @workgroup_size(TEAM_SIZE)
fn make_springs(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) { return; }
    let own = own_nodes(0u);
    for (var node = own.first; node < own.end; node += own.stride) {
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            if owns_face(node, node_links[i]) { make_spring(node_links[i].y / 2u); }
        }
    }
}

fn make_spring(bond: u32) {
    let shape = bond_shapes[bond];
    let material = bond_materials[bond];
    var face = StressFace(material.strengths, vec3f(1.0), material.young / shape.strained_length);
    if is_intact(bond) { face.strengths = present_strengths(bond); } else { face.grip = crack_records[bond].grip; }
    stress_faces[bond] = face;
    face_states[bond].flags = select(IS_CRACK, 0u, is_intact(bond));

    let grip = face.grip * (face.stiffness * shape.area);
    spring_arms[bond] = Arms(shape.arm_a, shape.arm_b);
    translational_stiffnesses[bond] =
        add_symmetric(Symmetric(vec3f(grip.y), vec3f(0.0)), outer_product(shape.normal), grip.x - grip.y);
    // Rounding can leave a thin face a negative moment.
    let moments = shape.gyration.yzx + shape.gyration.zxy + 2e-6 * dot(shape.gyration, vec3f(1.0));
    rotational_stiffnesses[bond] = Symmetric(moments * grip.z, -shape.gyration_products * grip.z);
}

// The wrench on a piece at `centre`, before inertia relief.
fn load_on(piece: u32, centre: vec3f) -> SpatialVector {
    let body = problems[problem].body;
    let shape = piece_shapes[piece];
    let spin = cluster_records[body].angular_velocity;
    var pull = -cross(spin, cross(spin, centre));
    if (bodies[body].flags & STATIC) != 0u { pull += world.gravity + cluster_records[body].extra_gravity; }
    let gyroscopic = cross(spin, times(Symmetric(shape.moments, shape.products), spin));
    return add_scaled(applied_load(piece), SpatialVector(pull * shape.mass, -gyroscopic), 1.0);
}

// Sets the residuals to the loads, and the corrections to a guess: the last solution.
fn make_loads() {
    let body = problems[problem].body;
    let held = problems[problem].held_node;
    let first_moment = gather(TOTALS);
    let force = gather(TOTALS + 1u);
    let torque = gather(TOTALS + 2u);
    let inertia = Symmetric(gather(TOTALS + 3u).xyz, gather(TOTALS + 4u).xyz);
    var acceleration = SpatialVector();
    var held_motion = SpatialVector();
    if held != NONE {
        acceleration = rigid_acceleration(first_moment, inertia, SpatialVector(force.xyz, torque.xyz));
        held_motion = carried_to(last_solution(stress_nodes[held].content), -stress_nodes[held].centre);
    }
    let own = own_nodes(0u);
    for (var node = own.first; node < own.end; node += own.stride) {
        let piece = stress_nodes[node].content;
        let centre = stress_nodes[node].centre;
        let shape = piece_shapes[piece];
        // Inertia relief: what only accelerates the whole cluster strains no bond.
        let inert = SpatialVector(
            carried_to(acceleration, centre).linear * shape.mass,
            times(Symmetric(shape.moments, shape.products), acceleration.angular),
        );
        let is_linked = f32(stress_nodes[node].end_link > stress_nodes[node].first_link);
        let load = add_scaled(load_on(piece, centre), inert, -1.0);
        let guess = add_scaled(last_solution(piece), carried_to(held_motion, centre), -1.0);
        residuals[node] = add_scaled(SpatialVector(), load, is_linked);
        corrections[node] = add_scaled(SpatialVector(), guess, is_linked);
    }
    if lane == 0u { teams[team] = Team(problem, ITERATING, 0u, 0.0, 0.0, 0.0, array<f32, 4>()); }
    if rank() != 0u { return; }
    problems[problem].width = sqrt(force.w / max(torque.w, 1.0));
    atomicStore(&problems[problem].findings, 0u);
    atomicStore(&problems[problem].worst_crack, 0u);
    for (var depth = 1u; depth < MAX_LEVELS; depth++) { problems[problem].levels[depth].nodes = 0u; }
    // A part that is no longer the bulk of its cluster has to wait for loads of its own.
    if held != NONE && first_moment.w < BULK_SHARE * bodies[body].mass { problems[problem].is_open = 0u; }
}

fn last_solution(piece: u32) -> SpatialVector {
    return SpatialVector(piece_states[piece].translation, piece_states[piece].turn);
}

// All three are taken about one point, and so is the result. `first_moment.w` is the mass.
fn rigid_acceleration(first_moment: vec4f, inertia: Symmetric, net: SpatialVector) -> SpatialVector {
    let centre = first_moment.xyz / first_moment.w;
    let central = add_symmetric(inertia, parallel_axis(centre), -first_moment.w);
    let angular = times(regularised_inverse(central, 1e-9 * trace(central)), acting_at(net, -centre).angular);
    return carried_to(SpatialVector(net.linear / first_moment.w, angular), -centre);
}
