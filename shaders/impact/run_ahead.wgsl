// A thin, anchored cluster can bend out of a striker's way by far more than can be hidden. Its island is
// followed beyond the step, until something in it breaks or the striker is stopped (`lattice/mod.rs`). So is one in
// which plastic hinges go on forming, until they make a mechanism.
//
// These kernels are check `args.y`, after time step `args.x`. They freeze all other islands.

fn island_of_node(node: u32) -> u32 {
    return lattice_bodies[nodes[node].body].island;
}

fn island_of_link(link: u32) -> u32 {
    var ends: vec2u;
    if link < lattice.bonds {
        ends = bond_links[link].nodes;
    } else {
        ends = contact_links[link - lattice.bonds].nodes;
    }
    return island_of_node(max(ends.x, ends.y));
}

@compute @workgroup_size(64)
fn check_islands(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds + lattice.contacts || args.x < lattice.time_steps { return; }
    if link < lattice.bonds {
        let broken_in = atomicLoad(&break_times[bond_links[link].bond]);
        if broken_in == 0u || broken_in == NONE { return; }
        let island = island_of_link(link);
        let is_hinge = bond_shapes[bond_links[link].bond].tearing_angle > 0.0;
        atomicOr(&lattice_bodies[island].flags, select(ISLAND_HAS_CRACKED, ISLAND_HAS_YIELDED, is_hinge));
        if seconds_at_check() < f32(broken_in) * lattice.time_step + NEXT_HINGE_SECONDS {
            atomicMax(&lattice_bodies[island].running_at, 2u * args.y + 1u);
        }
    } else if is_sinking(link) {
        atomicMax(&lattice_bodies[island_of_link(link)].running_at, 2u * args.y);
    }
}

// Whether a striker has pushed at a contact, and still moves into the other side as that is drawn.
fn is_sinking(link: u32) -> bool {
    let flags = atomicLoad(&link_flags[link]);
    if (flags & (FIRST_SINKS | SECOND_SINKS)) == 0u || (flags & FROZEN) != 0u { return false; }
    let own = contact_links[link - lattice.bonds];
    let contact = contacts[link - lattice.bonds];
    let change = select(
        velocity_at(own.nodes.y, contact.arm_b), -velocity_at(own.nodes.x, contact.arm_a),
        (flags & FIRST_SINKS) != 0u,
    );
    return own.impulse > 0.0 && faces[link].max_slip > 0.0
        && dot(own.rigid_velocity + change, contact.normal) < 0.0;
}

fn seconds_at_check() -> f32 {
    return f32(lattice.time_steps + (args.y - 1u) * TIME_STEPS_PER_CHECK) * lattice.time_step;
}

fn runs_on(island: u32) -> bool {
    let flags = atomicLoad(&lattice_bodies[island].flags);
    let has_yielded = (flags & ISLAND_HAS_YIELDED) != 0u;
    return atomicLoad(&lattice_bodies[island].running_at) == 2u * args.y + u32(has_yielded)
        && (flags & ISLAND_HAS_CRACKED) == 0u
        && seconds_at_check() < select(MAX_RUN_AHEAD, world.step + MAX_MECHANISM_SECONDS, has_yielded);
}

@compute @workgroup_size(64)
fn freeze_links(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds + lattice.contacts || args.x < lattice.time_steps { return; }
    if !runs_on(island_of_link(link)) { atomicOr(&link_flags[link], FROZEN); }
}

@compute @workgroup_size(64)
fn freeze_nodes(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || args.x < lattice.time_steps { return; }
    if runs_on(island_of_node(node)) {
        atomicStore(&impact_counters.running_at, args.y);
    } else {
        nodes[node].flags |= FROZEN;
    }
}
