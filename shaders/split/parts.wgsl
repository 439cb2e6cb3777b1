// Finds the connected components that the broken bonds leave, numbers them, and gives each its momentum.

var<storage, read> bodies: array<Body>;

@compute @workgroup_size(64)
fn unite_pieces(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds { return; }
    let bond = bond_links[link].bond;
    let pieces = bond_shapes[bond].pieces;
    if !is_intact(bond) {
        atomicStore(&break_times[bond], 0u);
    } else if pieces.y != ground_piece() {
        unite(piece_nodes[pieces.x], piece_nodes[pieces.y]);
    }
}

// `key_parts` has a thread for each node that there is room for.
@compute @workgroup_size(64)
fn key_parts(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= args.count { return; }
    var key = last_key();
    if node < lattice.nodes {
        let outcome = outcome_of(node);
        node_outcomes[node] = outcome;
        if node != WORLD { key = outcome.root; }
    }
    sort_items[node] = vec2u(key, node);
}

fn outcome_of(node: u32) -> NodeOutcome {
    let own = nodes[node];
    var flags = piece_states[own.piece].flags | select(PART_HAS_BULK, 0u, has_deformed(node));
    var utilisation = 0.0;
    var inverse_strength = 0.0;
    var bonds = 0.0;
    for (var slot = own.first_slot; slot < own.end_slot && slot_links[slot] < lattice.bonds; slot++) {
        let link = slot_links[slot];
        bonds += 1.0;
        inverse_strength += bond_links[link].inverse_least;
        let state = atomicLoad(&link_flags[link]);
        if (state & CRACKED) != 0u { continue; }
        flags |= select(0u, PART_CAN_BREAK, (own.flags & DEFORMS) != 0u)
            | select(0u, PINNED_PIECE, any(bond_links[link].nodes == vec2u(WORLD)));
        if (state & REACHED) != 0u {
            utilisation = max(utilisation, max3(utilisations_under(link, stress_of(link))));
        }
    }
    let per_speed = piece_shapes[own.piece].impedance * inverse_strength / max(bonds, 1.0);
    return NodeOutcome(find_root(node), flags, utilisation, per_speed, 0u);
}

// Sums are taken from the centre of the root's piece, which leaves that of a single piece exact.
@compute @workgroup_size(64)
fn begin_part_sums(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !is_summed(place) { return; }
    let node = sort_items[place].y;
    let own = nodes[node].piece;
    let first = nodes[sort_items[place].x].piece;
    let centre = vec3f(piece_shapes[own].cell - piece_shapes[first].cell)
        + (piece_shapes[own].centre - piece_shapes[first].centre);
    node_sums[place] = sum_of_node(node, centre, node_outcomes[node].part_flags);
}

// A body's heaviest part is its main one, and keeps its id. This finds that mass, and
// `choose_main_parts` breaks a tie.
@compute @workgroup_size(64)
fn find_heaviest_parts(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !has_sum(place) { return; }
    let body = nodes[sort_items[place].x].body;
    atomicAdd(&lattice_bodies[body].parts, 1u);
    atomicMax(&lattice_bodies[body].heaviest_part, bitcast<u32>(node_sums[place].mass));
}

@compute @workgroup_size(64)
fn choose_main_parts(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !has_sum(place) { return; }
    let root = sort_items[place].x;
    let body = nodes[root].body;
    if bitcast<u32>(node_sums[place].mass) == atomicLoad(&lattice_bodies[body].heaviest_part) {
        atomicMax(&lattice_bodies[body].main_part, root);
    }
}

fn is_main_part(root: u32) -> bool {
    return atomicLoad(&lattice_bodies[nodes[root].body].main_part) == root;
}

// Flags the parts that need an id, for the scan. It has one more thread than there is room for nodes.
@compute @workgroup_size(64)
fn flag_new_bodies(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if place >= args.count { return; }
    scan_values[place] = u32(has_sum(place) && !is_main_part(sort_items[place].x));
}

@compute @workgroup_size(64)
fn make_parts(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if place == 0u {
        impact_counters.new_bodies = scan_values[lattice.nodes];
        set_part(WORLD, counts.ground_body, PINNED_PIECE, vec3f(0.0), SpatialVector());
    }
    if !has_sum(place) { return; }
    let root = sort_items[place].x;
    let old = nodes[root].body;
    let old_flags = bodies[old].flags;
    if (old_flags & BREAKABLE) == 0u {
        let change = node_motions[root];
        let velocity =
            SpatialVector(bodies[old].velocity + change.velocity, bodies[old].angular_velocity + change.spin);
        set_part(root, old, select(0u, PINNED_PIECE, (old_flags & STATIC) != 0u), vec3f(0.0), velocity);
        return;
    }

    let sum = node_sums[place];
    let is_pinned = (sum.flags & PINNED_PIECE) != 0u;
    let is_new = atomicLoad(&lattice_bodies[old].parts) > 1u || is_pinned != ((old_flags & STATIC) != 0u)
        || (sum.flags & (PART_CAN_BREAK | RELEASED_PIECE)) != PART_CAN_BREAK;
    let arm = select(vec3f(0.0), piece_arm(nodes[root].piece, old) + sum.centre, is_new);
    let rotation = bodies[old].rotation;
    var velocity = SpatialVector(bulk_velocity_at(old, rotate(rotation, arm)), bulk_spin(old));
    if !is_pinned {
        velocity = add_scaled(velocity, velocity_of(sum, rotation), 1.0);
    } else if (sum.flags & DRIVEN_PIECE) == 0u {
        velocity = SpatialVector();
    }
    let body = select(census.bodies + scan_values[place], old, is_main_part(root));
    set_part(root, body, sum.flags | select(0u, PART_IS_NEW, is_new), arm, velocity);
}

fn set_part(root: u32, body: u32, flags: u32, arm: vec3f, velocity: SpatialVector) {
    parts[root].velocity = velocity.linear;
    parts[root].body = body;
    parts[root].spin = velocity.angular;
    parts[root].flags = flags;
    parts[root].arm = arm;
    atomicStore(&parts[root].is_pushed, 0u);
    atomicStore(&parts[root].first_touch, bitcast<u32>(world.step));
    atomicStore(&parts[root].peak, 0u);
    atomicStore(&parts[root].core_distance, NONE);
    atomicStore(&parts[root].core_hull, NONE);
}
