// The first half of a time step, by central differences (`links/mod.rs`).

// Whether time step `args.x` is to be taken. The host records more than may be needed. It sets `args.y`
// in those that run ahead.
fn is_due() -> bool {
    return args.x <= lattice.time_steps || args.y != 0u;
}

@compute @workgroup_size(64)
fn advance_links(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds + lattice.contacts || !is_due() { return; }
    let old_flags = atomicLoad(&link_flags[link]);
    if (old_flags & FROZEN) != 0u { return; }
    var flags = old_flags;
    if link < lattice.bonds {
        if (flags & AWAKE) != 0u { flags = advance_bond(link, flags); }
    } else if (flags & REACHED) != 0u {
        flags = advance_contact(link, flags);
    }
    if flags != old_flags { atomicStore(&link_flags[link], flags); }
}

// Returns the link's new flags.
fn advance_bond(link: u32, old_flags: u32) -> u32 {
    var flags = (old_flags | SWEPT) & ~(END_CRUSHED | NOTCH_MOVED);
    var events = vec2u(select(0u, WAKE, (old_flags & SWEPT) == 0u));
    if follow_news(link, old_flags, args.x) {
        flags |= CRACKED;
        events |= vec2u(REACH | BOND_BROKE);
    }

    let ends = bond_links[link].nodes;
    let arms = mat2x3f(bond_links[link].arm_a, bond_links[link].arm_b);
    let spins = mat2x3f(node_motions[ends.x].spin, node_motions[ends.y].spin);
    let velocity = (node_motions[ends.y].velocity - node_motions[ends.x].velocity)
        + (cross(spins[1], arms[1]) - cross(spins[0], arms[0]));
    let gyration = gyration_of(link);
    let sweep = Sweep(
        link, ends, velocity, bond_links[link].stiffness, bond_links[link].area, trace(gyration),
        BOND_VISCOSITY * lattice.stable_step,
    );
    let rate = SpatialVector(velocity * sweep.stiffness, (spins[1] - spins[0]) * sweep.stiffness);
    var stress = add_scaled(stress_of(link), rate, lattice.time_step);

    var passed: SpatialVector;
    // The square of the stress, over that by which the wave's arrival is judged.
    var level = 0.0;
    var has_failed = false;
    if (flags & CRACKED) == 0u {
        if (flags & ARRIVED) == 0u {
            level = mean_square(stress, sweep.polar, bond_links[link].inverse_least);
        }
        let softening = soften(link, sweep.polar, &stress);
        has_failed = softening >= 1.0;
        flags |= select(0u, CRACKED, has_failed);
        passed = add_scaled(stress, rate, (1.0 - softening) * sweep.viscosity);
    }
    if has_failed && bond_shapes[bond_links[link].bond].tearing_angle > 0.0 { flags |= HINGED; }
    if (flags & HINGED) != 0u {
        if !flow(link, &stress) { flags &= ~HINGED; }
        passed = stress;
    }
    var gives_way = false;
    if (flags & (CRACKED | HINGED)) == CRACKED {
        let pressed = press(sweep, stress);
        stress = pressed.kept;
        passed = SpatialVector(pressed.borne, stress.angular);
        let load = pressed.pressure * bond_links[link].inverse_least;
        level = load * load;
        gives_way = pressed.gives_way;
    }
    if has_failed {
        events |= failure_events(link, stress);
        note_break(link, args.x);
    }
    if gives_way {
        events |= give_way(sweep, bond_shapes[bond_links[link].bond].crushed_end == NONE, 0.0);
    }
    if (flags & ARRIVED) == 0u && level > ARRIVAL_UTILISATION * ARRIVAL_UTILISATION {
        flags |= ARRIVED;
        events |= vec2u(REACH);
    }
    link_stresses[link].mean = stress.linear;
    link_stresses[link].gradient = stress.angular;

    let couple = passed.angular * sweep.polar - times(gyration, passed.angular);
    let impulse =
        add_scaled(SpatialVector(), SpatialVector(passed.linear, couple), sweep.area * lattice.time_step);
    fill_slots(bond_links[link].slots, arms, impulse);
    send(ends, events);
    return flags;
}

// Returns the link's new flags.
fn advance_contact(link: u32, old_flags: u32) -> u32 {
    let i = link - lattice.bonds;
    let ends = contact_links[i].nodes;
    let arms = mat2x3f(contacts[i].arm_a, contacts[i].arm_b);
    let velocity = contact_links[i].rigid_velocity
        + (velocity_at(ends.y, arms[1]) - velocity_at(ends.x, arms[0]));
    let sweep = Sweep(
        link, ends, velocity, contact_links[i].stiffness, 1.0, 0.0,
        CONTACT_VISCOSITY * lattice.stable_step,
    );
    if (old_flags & SWEPT) == 0u { join_contact(sweep, contacts[i], contact_links[i].force); }
    let trial = link_stresses[link].mean + velocity * (sweep.stiffness * lattice.time_step);
    let pressed = press(sweep, SpatialVector(trial, vec3f(0.0)));
    link_stresses[link].mean = pressed.kept.linear;

    var flags = (old_flags | SWEPT) & ~PUSHING;
    var events = vec2u(0u);
    if pressed.pressure > 0.0 {
        contact_links[i].impulse += pressed.pressure * lattice.time_step;
        events = vec2u(select(0u, REACH, (flags & ARRIVED) == 0u));
        flags |= ARRIVED | PUSHING;
    }
    if pressed.gives_way { events |= give_way(sweep, false, contact_links[i].unyielded_overlap); }
    if ((flags | old_flags) & PUSHING) != 0u {
        let impulse = SpatialVector(pressed.borne * lattice.time_step, vec3f(0.0));
        fill_slots(contact_links[i].slots, arms, impulse);
    }
    send(ends, events);
    return flags;
}

// The wave has reached a side of a contact, which has coasted until now (`lattice/contacts.rs`).
fn join_contact(sweep: Sweep, own: Contact, force: f32) {
    let link = sweep.link;
    let opening_speed = dot(sweep.velocity, own.normal);
    let seconds = f32(args.x - 1u) * lattice.time_step;
    let gap = max(own.gap + min(opening_speed, 0.0) * seconds, 0.0);
    link_stresses[link].mean = own.normal * select(-force, gap * sweep.stiffness, own.gap > 0.0);
    let weaker = min(node_motions[sweep.nodes.x].crushing_force, node_motions[sweep.nodes.y].crushing_force);
    // Hulls also overlap where a cluster bends, so their depth never counts past the peak.
    let flattened = saturate(max(-own.gap * faces[link].inverse_peak_depth, force / weaker));
    faces[link].yielded = max(flattened, faces[link].yielded);
    faces[link].max_slip += length(sweep.velocity - own.normal * opening_speed) * time_to_touch(own);
}

// `impulse` acts on the first end, at the face, and its opposite on the second.
fn fill_slots(own: vec2u, arms: mat2x3f, impulse: SpatialVector) {
    let linear = impulse.linear;
    if own.x != NONE { slots[own.x] = SpatialVector(linear, impulse.angular + cross(arms[0], linear)); }
    if own.y != NONE { slots[own.y] = SpatialVector(-linear, -impulse.angular - cross(arms[1], linear)); }
}
