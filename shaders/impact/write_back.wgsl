// Finds which parts are still pushed or ringing, and keeps their state for the next step
// (`write_back.rs`).

// The weight of a body's largest impulse in the mean time of its blows, which is in fixed point.
const FULL_WEIGHT = 4096.0;

fn is_reached(link: u32) -> bool {
    return (atomicLoad(&link_flags[link]) & REACHED) != 0u;
}

// The force that presses a contact's sides together. It is negative across a gap.
fn normal_force(i: u32) -> f32 {
    let link = lattice.bonds + i;
    if (atomicLoad(&link_flags[link]) & SWEPT) == 0u { return contact_links[i].force; }
    return -dot(link_stresses[link].mean, contacts[i].normal);
}

// The velocity of a piece's part, at `arm` from the piece's node.
fn part_velocity_at(piece: u32, arm: vec3f) -> vec3f {
    let part = part_of(piece);
    let old = piece_bodies[piece];
    let lever = node_arm(piece, old) - rotate(bodies[old].rotation, parts[part].arm) + arm;
    return parts[part].velocity + cross(parts[part].spin, lever);
}

// A body is drawn rigid, so a blow that is bending it goes on closing.
@compute @workgroup_size(64)
fn follow_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= lattice.contacts || !is_reached(lattice.bonds + i) { return; }
    let contact = contacts[i];
    let impulse = contact_links[i].impulse;
    let sides = vec2u(part_of(contact.piece_a), part_of(contact.piece_b));
    let is_unstoppable = (parts[sides.x].flags & parts[sides.y].flags & PINNED_PIECE) != 0u;
    let velocity =
        part_velocity_at(contact.piece_a, contact.arm_a) - part_velocity_at(contact.piece_b, contact.arm_b);
    let speed = dot(velocity, contact.normal);
    let pushes = is_fast_enough(contact, speed, is_unstoppable)
        && (impulse > 0.0 || closes_in_step(contact, speed));
    let will_touch = is_fast_enough(contact, contact.closing_speed, is_unstoppable);
    for (var side = 0u; side < 2u; side++) {
        let part = sides[side];
        if part == WORLD { continue; }
        if will_touch { atomicMin(&parts[part].first_touch, bitcast<u32>(time_to_touch(contact))); }
        if pushes && (parts[part].flags & PART_CAN_BREAK) != 0u { atomicStore(&parts[part].is_pushed, 1u); }
        if impulse > 0.0 {
            atomicMax(&lattice_bodies[nodes[part].body].largest_impulse, bitcast<u32>(impulse));
        }
    }
    if is_stop(contact.source) {
        let is_yielding = pushes && ((parts[sides.x].flags | parts[sides.y].flags) & PART_CAN_BREAK) != 0u;
        stop_reports[stop_index(contact.source)] =
            StopReport(impulse, normal_force(i), inputs.step + 1u, u32(is_yielding));
    }
}

// A piece's velocity against those of its part that have not moved, or against the whole part if all have.
fn ringing_velocity(node: u32) -> SpatialVector {
    let own = SpatialVector(node_motions[node].velocity, node_motions[node].spin);
    let part = node_outcomes[node].root;
    if (parts[part].flags & PART_HAS_BULK) != 0u { return own; }
    let piece = nodes[node].piece;
    let old = nodes[node].body;
    return SpatialVector(
        own.linear + (bulk_velocity_at(old, node_arm(piece, old)) - part_velocity_at(piece, vec3f(0.0))),
        own.angular + (bulk_spin(old) - parts[part].spin),
    );
}

// The utilisation that a node's stress or its speed can give its bonds. It is zero for one that has not moved.
fn ringing_level(node: u32) -> f32 {
    if !has_deformed(node) { return 0.0; }
    let own = node_outcomes[node];
    return max(own.utilisation, length(ringing_velocity(node).linear) * own.utilisation_per_speed);
}

@compute @workgroup_size(64)
fn find_peaks(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || node == WORLD { return; }
    let part = node_outcomes[node].root;
    // All of a part's nodes meet at one word, and the load spares most of them the atomic write.
    let level = bitcast<u32>(ringing_level(node));
    if level > atomicLoad(&parts[part].peak) { atomicMax(&parts[part].peak, level); }
    let distance = bitcast<u32>(squared_distance_in_part(node));
    if distance < atomicLoad(&parts[part].core_distance) { atomicMin(&parts[part].core_distance, distance); }
    node_outcomes[node].core_distance = distance;
}

fn squared_distance_in_part(node: u32) -> f32 {
    return length_squared(piece_arm(nodes[node].piece, nodes[node].body) - parts[node_outcomes[node].root].arm);
}

// The share of its ringing that a part keeps. Only damping between blows takes any, and a part that can
// break nothing more keeps none.
fn kept_share(part: u32) -> f32 {
    if (parts[part].flags & PART_CAN_BREAK) == 0u { return 0.0; }
    if atomicLoad(&parts[part].is_pushed) != 0u { return 1.0; }
    let rings = bitcast<f32>(atomicLoad(&parts[part].peak)) > QUIET_UTILISATION;
    return select(0.0, exp(-world.step / RINGING_SECONDS), rings);
}

@compute @workgroup_size(64)
fn keep_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= lattice.contacts || !is_reached(lattice.bonds + i) { return; }
    let contact = contacts[i];
    let force = normal_force(i);
    let share = max(kept_share(part_of(contact.piece_a)), kept_share(part_of(contact.piece_b)));
    if share > 0.0 && (force > 0.0 || contact.gap <= 0.0) {
        keep_state(i, max(force, 0.0) * share, faces[lattice.bonds + i].yielded);
        if force > 0.0 { send(contact_links[i].nodes, vec2u(PRESSED)); }
    }
    if contact_links[i].impulse > 0.0 {
        note_impulse(contact.piece_a, contact, contact_links[i].impulse);
        note_impulse(contact.piece_b, contact, contact_links[i].impulse);
    }
}

fn note_impulse(piece: u32, contact: Contact, impulse: f32) {
    if !is_stop(contact.source) { add_piece_impulse(piece, piece_shapes[piece].mass, impulse); }
    if piece_nodes[piece] == WORLD { return; }
    let body = piece_bodies[piece];
    let weight = FULL_WEIGHT * impulse / bitcast<f32>(atomicLoad(&lattice_bodies[body].largest_impulse));
    atomicAdd(&lattice_bodies[body].blow_weights, u32(round(weight)));
    atomicAdd(&lattice_bodies[body].weighted_times, u32(round(weight * time_to_touch(contact) / world.step)));
}

@compute @workgroup_size(64)
fn keep_bonds(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds || !is_reached(link) { return; }
    let bond = bond_links[link].bond;
    let stress = link_stresses[link];
    if stress.softening > 0.0 {
        ringing_bonds[bond].softening = stress.softening * bond_strengths[link].remaining_share;
    }
    let piece = bond_shapes[bond].pieces.x;
    let share = kept_share(part_of(piece));
    if share == 0.0 { return; }
    let rotation = bodies[piece_bodies[piece]].rotation;
    ringing_bonds[bond].mean = unrotate(rotation, stress.mean) * share;
    ringing_bonds[bond].gradient = unrotate(rotation, stress.gradient) * share;
    ringing_bonds[bond].yielded = max(faces[link].yielded, 1.0);
    bond_serials[bond] = inputs.serial + 1u;
}

@compute @workgroup_size(64)
fn keep_pieces(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || !has_deformed(node) { return; }
    let share = kept_share(node_outcomes[node].root);
    // A piece leaves at half the level at which it joins, so that it does not leave at once.
    let stays = ringing_level(node) > 0.5 * ARRIVAL_UTILISATION
        || (atomicLoad(&node_events[node]) & PRESSED) != 0u;
    if share == 0.0 || !stays { return; }
    let rotation = bodies[nodes[node].body].rotation;
    let own = ringing_velocity(node);
    ringing_pieces[nodes[node].piece] = RingingPiece(
        unrotate(rotation, own.linear) * share, inputs.serial + 1u, unrotate(rotation, own.angular) * share,
    );
}

// Gives each break its position, and adds the bulk's velocity. It has a thread for each bond.
@compute @workgroup_size(64)
fn finish_breaks(@builtin(global_invocation_id) id: vec3u) {
    let i = impact_counters.first_break + thread(id);
    if i >= atomicLoad(&census.breaks) { return; }
    let shape = bond_shapes[breaks[i].bond];
    let body = piece_bodies[shape.pieces.x];
    let arm = rotate(bodies[body].rotation, piece_arm(shape.pieces.x, body) + shape.arm_a);
    breaks[i].position = vec3f(bodies[body].cell) + (bodies[body].position + arm);
    breaks[i].velocity += bulk_velocity_at(body, arm);
    flag_cluster(body, ALTERED);
}
