// Marks the bodies that are struck hard enough to need a lattice (`islands.rs`).
//
// The tests of a blow are three kernels, since one could not bind all that they read. Each has a thread
// for each source. Between them, `scan_values` holds the toughness that its blow would overcome.

// The toughness of a blow that is followed whatever it strikes.
const ABOVE_ANY_TOUGHNESS = 2.0 * FAR;

@compute @workgroup_size(64)
fn find_blow_energies(@builtin(global_invocation_id) id: vec3u) {
    let source = thread(id);
    if source >= args.count { return; }
    var toughness = 0.0;
    if is_coming_blow(source) { toughness = toughness_overcome(contact_at(source)); }
    scan_values[source] = bitcast<u32>(toughness);
}

fn is_coming_blow(source: u32) -> bool {
    let pieces = pieces_of(source);
    if pieces.x == NONE { return false; }
    if is_stop(source) { return closes_as_blow(contact_at(source)); }
    let flags = vec2u(body_flags_of(pieces.x), body_flags_of(pieces.y));
    return ((flags.x | flags.y) & REPORTS_IMPACTS) != 0u
        && is_blow(world_contact(pairs[source].contact), (flags.x & flags.y & STATIC) != 0u);
}

fn inverse_mass_of(piece: u32) -> f32 {
    if (body_flags_of(piece) & STATIC) != 0u { return 0.0; }
    return 1.0 / bodies[piece_bodies[piece]].mass;
}

fn toughness_overcome(blow: Contact) -> f32 {
    let inverse_masses = vec2f(inverse_mass_of(blow.piece_a), inverse_mass_of(blow.piece_b));
    if all(inverse_masses == vec2f(0.0)) { return FAR; }
    let speed = blow.closing_speed / leverage(blow);
    var energy = 0.5 * speed * speed / (inverse_masses.x + inverse_masses.y);
    if all(inverse_masses > vec2f(0.0)) && inverse_masses.x != inverse_masses.y {
        // A light body may be wedged, and then passes on all that a heavy one brings.
        let own_speed = select(
            dot(rigid_velocity_at(blow.piece_b, blow.arm_b), -blow.normal),
            dot(rigid_velocity_at(blow.piece_a, blow.arm_a), blow.normal),
            inverse_masses.x < inverse_masses.y,
        );
        let ram_speed = clamp(own_speed / leverage(blow), 0.0, speed);
        let ram_energy = 0.5 * ram_speed * ram_speed / min(inverse_masses.x, inverse_masses.y);
        if ram_energy > MIN_ENERGY_FRACTION * inputs.typical_toughness { return ABOVE_ANY_TOUGHNESS; }
        energy = max(energy, ram_energy);
    }
    return min(energy / MIN_ENERGY_FRACTION, FAR);
}

@compute @workgroup_size(64)
fn drop_weak_blows(@builtin(global_invocation_id) id: vec3u) {
    let source = thread(id);
    if source >= args.count || scan_values[source] == 0u { return; }
    let pieces = pieces_of(source);
    if bitcast<f32>(scan_values[source]) <= min(toughness_of(pieces.x), toughness_of(pieces.y)) {
        scan_values[source] = 0u;
    }
}

// The work of breaking a piece free, or its object if that is less. A loaded cluster needs only the work
// that brings its worst bond the rest of the way.
fn toughness_of(piece: u32) -> f32 {
    if !can_deform(piece) { return FAR; }
    var work = 0.0;
    var count = 0u;
    let end = piece_bond_starts[piece + 1u];
    for (var i = piece_bond_starts[piece]; i < end && count < MAX_BONDS_PER_PIECE; i++) {
        let bond = piece_bonds[i];
        if !is_intact(bond) { continue; }
        let strength = weakest(present_strengths(bond));
        let elastic = strength * (strength / (6.0 * bond_stiffness(bond)));
        work += max(elastic, bond_materials[bond].fracture_energy) * bond_shapes[bond].area;
        count++;
    }
    let body = piece_bodies[piece];
    let remaining = max(1.0 - select(0.0, cluster_records[body].peak, is_standing(body)), MIN_REMAINING_FRACTION);
    return min(work, piece_shapes[piece].support_toughness) * remaining * remaining;
}

@compute @workgroup_size(64)
fn mark_struck(@builtin(global_invocation_id) id: vec3u) {
    let source = thread(id);
    if source >= args.count || scan_values[source] == 0u { return; }
    let blow = contact_at(source);
    if only_grazes(blow) { return; }
    mark_member(piece_bodies[blow.piece_a], STRUCK);
    mark_member(piece_bodies[blow.piece_b], STRUCK);
}

// A ball that rolls over a cluster is always about to hit the edge of the next piece, by the plane of
// their contact, and never does.
fn only_grazes(blow: Contact) -> bool {
    if is_stop(blow.source) || blow.piece_b == ground_piece() || blow.gap <= 0.0 { return false; }
    let ends = key_of(blow.source);
    let a = hulls[ends.x];
    let b = hulls[ends.y];
    if is_triangle(a) || is_triangle(b) { return false; }
    let pose_a = hull_poses[ends.x];
    let pose_b = hull_poses[ends.y];
    // A sphere's rotation moves nothing into the way.
    let velocity = select(rigid_velocity_at(blow.piece_a, blow.arm_a), pose_a.velocity, a.face_count == 0u)
        - select(rigid_velocity_at(blow.piece_b, blow.arm_b), pose_b.velocity, b.face_count == 0u);
    // Two steps, so that a hit at the very end of this one counts.
    let travel = velocity * (2.0 * world.step);
    let heading = direction_or(velocity, vec3f(0.0));
    let slack = GRAZE_FRACTION * min(least_size(blow), length(travel));
    let across = direction_or(blow.normal - heading * dot(blow.normal, heading), blow.normal);
    return are_separated(ends, travel, across, slack);
}
