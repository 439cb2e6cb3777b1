// An intact bond: a cohesive zone with linear softening (Hillerborg et al. 1976).

// The square of a scaled stress. Twice this bounds the square of the stress anywhere on the face, and
// takes no roots.
fn mean_square(stress: SpatialVector, polar: f32, scale: f32) -> f32 {
    return length_squared(stress.linear * scale) + 3.0 * polar * length_squared(stress.angular * scale);
}

// Stress beyond the strength that is left softens a bond, and is relieved. Returns the softening.
fn soften(link: u32, polar: f32, stress: ptr<function, SpatialVector>) -> f32 {
    var softening = link_stresses[link].softening;
    let strength = 1.0 - softening;
    let bound = 2.0 * mean_square(*stress, polar, link_stresses[link].inverse_weakest);
    if bound <= strength * strength { return softening; }
    let utilisations = utilisations_under(link, *stress);
    let utilisation = max3(utilisations);
    if utilisation <= strength { return softening; }
    // The less that tension has to do with a failure, the more work it takes (Cusatis et al. 2011).
    let grinding = 1.0 - share_within(utilisation, max(utilisations.x, 0.0));
    let ductility = faces[link].ductility * mix(1.0, GRINDING_WORK_RATIO, grinding);
    softening = min(softening + (utilisation - strength) / max(ductility - 1.0, 1e-6), 1.0);
    link_stresses[link].softening = softening;
    if softening < 1.0 {
        *stress = add_scaled(SpatialVector(), *stress, share_within(utilisation, 1.0 - softening));
    }
    return softening;
}

// A plastic hinge bears its whole strength (perfect plasticity, by radial return). Returns whether it has yet to tear.
fn flow(link: u32, stress: ptr<function, SpatialVector>) -> bool {
    let overload = max(max3(utilisations_under(link, *stress)), 1.0);
    *stress = add_scaled(SpatialVector(), *stress, 1.0 / overload);
    link_stresses[link].softening += (overload - 1.0) / MAX_PLASTIC_FLOW;
    return link_stresses[link].softening < 2.0;
}

// Answers what a bond's ends have told it before time step `now`. Returns whether that has broken it.
fn follow_news(link: u32, flags: u32, now: u32) -> bool {
    if (flags & CRACKED) != 0u { return false; }
    if (flags & END_CRUSHED) != 0u {
        note_break(link, now);
    } else if (flags & NOTCH_MOVED) != 0u {
        move_notch(link, now);
    }
    return (flags & END_CRUSHED) != 0u;
}

// Breaks the bonds of the pieces that the last time step has crushed, and reports those that were cut before
// the first.
@compute @workgroup_size(64)
fn finish_bonds(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds { return; }
    let bond = bond_links[link].bond;
    if crack_records[bond].is_unreported != 0u {
        crack_records[bond].is_unreported = 0u;
        log_break(bond, vec3f(0.0), 0u);
    }
    if (atomicLoad(&link_flags[link]) & (CRACKED | END_CRUSHED)) != END_CRUSHED { return; }
    note_break(link, lattice.time_steps + 1u);
    atomicOr(&link_flags[link], CRACKED);
}

// Gives a bond the strengths that the cracks around it leave it in time step `now`.
fn move_notch(link: u32, now: u32) {
    let own = bond_strengths[link];
    if all(own.notched >= own.plain) { return; }
    let chosen = select(own.plain, own.notched, is_at_crack_tip(bond_links[link].bond, now));
    faces[link].strengths.x = chosen.x;
    faces[link].strengths.z = chosen.y;
    link_stresses[link].inverse_weakest = 1.0 / weakest(faces[link].strengths);
}

// The events of a bond that has failed under this stress. One that has failed in compression takes a
// piece with it, but bending is no reason to crush a material that is as strong both ways.
fn failure_events(link: u32, stress: SpatialVector) -> vec2u {
    var events = vec2u(REACH | BOND_BROKE);
    let utilisations = utilisations_under(link, stress);
    let pressure = -dot(stress.linear, faces[link].normal);
    let is_pressed = utilisations.y > utilisations.x && utilisations.y >= utilisations.z
        && pressure > MIN_PRESSED_FRACTION * utilisations.y * faces[link].strengths.y;
    let end = bond_shapes[bond_links[link].bond].crushed_end;
    if is_pressed { events |= at_end(end, CRUSH); }
    return events;
}

// Records that a bond has become a crack in time step `now`.
fn note_break(link: u32, now: u32) {
    let own = bond_links[link];
    atomicStore(&break_times[own.bond], now);
    let velocity = 0.5 * (velocity_at(own.nodes.x, own.arm_a) + velocity_at(own.nodes.y, own.arm_b));
    log_break(own.bond, velocity, now);
    faces[link].strengths.y = bond_strengths[link].crack;
}

fn log_break(bond: u32, velocity: vec3f, now: u32) {
    let delay = min(f32(now) * lattice.time_step, world.step);
    breaks[atomicAdd(&census.breaks, 1u)] = BondBreak(velocity, bond, vec3f(0.0), now, inputs.step, delay);
}

fn velocity_at(node: u32, arm: vec3f) -> vec3f {
    return node_motions[node].velocity + cross(node_motions[node].spin, arm);
}
