// Makes a lattice's contacts at the start of a step (`contact_law.rs`). It takes two kernels, since one
// could not bind all that they read. What depends on when the wave comes waits for `join_contact`.

@compute @workgroup_size(64)
fn begin_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= lattice.contacts { return; }
    let link = lattice.bonds + i;
    let contact = contacts[i];
    let a = piece_bodies[contact.piece_a];
    let b = piece_bodies[contact.piece_b];
    let ends = vec2u(linked_node(contact.piece_a), linked_node(contact.piece_b));
    let rigid_velocity = bulk_velocity_at(b, node_arm(contact.piece_b, b) + contact.arm_b)
        - bulk_velocity_at(a, node_arm(contact.piece_a, a) + contact.arm_a);
    let kept = kept_state(contact.source);
    contact_links[i] = ContactLink(rigid_velocity, 0.0, ends, slots_of(link), kept.x, 0.0, 0.0);
    faces[link].yielded = kept.y;
    if max(mark_of(a), mark_of(b)) == STRUCK && closes_as_blow(contact) { send(ends, vec2u(REACH)); }
}

// A contact is as stiff as the time step allows, with each side's mass split among its contacts (Tonge
// et al. 2012).
@compute @workgroup_size(64)
fn set_contact_laws(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= lattice.contacts { return; }
    let link = lattice.bonds + i;
    let contact = contacts[i];
    let ends = contact_links[i].nodes;
    let inverse_mass =
        split_inverse_mass(ends.x, contact.arm_a, contact) + split_inverse_mass(ends.y, contact.arm_b, contact);
    contact_links[i].stiffness = CONTACT_STIFFNESS / (inverse_mass * lattice.stable_step * lattice.stable_step);
    if is_stop(contact.source) {
        // A joint bears at once, has no friction, crushes nothing, and never slides off.
        let strength = stops[stop_index(contact.source)].strength;
        faces[link] = LinkFace(contact.normal, 0.0, vec4f(FAR, strength, FAR, 0.0), 1.0 / FAR, 1.0, FAR, FAR);
        atomicStore(&link_flags[link], CRACKED);
        return;
    }
    let limits = min(bearing_limits(contact.piece_a, contact), bearing_limits(contact.piece_b, contact));
    let friction = 0.5 * (piece_shapes[contact.piece_a].friction + piece_shapes[contact.piece_b].friction);
    let peak_depth = peak_depth_of(contact);
    let yielded = faces[link].yielded;
    faces[link] = LinkFace(
        contact.normal, 0.0, vec4f(FAR, limits.x, FAR, friction),
        1.0 / peak_depth, yielded, min(1.0 + limits.y / peak_depth, CRUSHED_AT), least_size(contact),
    );
    contact_links[i].unyielded_overlap = max(-contact.gap - max(yielded, 1.0) * peak_depth, 0.0);
    atomicStore(&link_flags[link], CRACKED | sinking_side(contact));
}

// A node's inverse effective mass along the direction of the contact's force in which that is greatest,
// times its number of contacts.
fn split_inverse_mass(node: u32, arm: vec3f, contact: Contact) -> f32 {
    let own = nodes[node];
    if own.inverse_mass == 0.0 { return 0.0; }
    let inertia = Symmetric(own.inverse_moments, own.inverse_products);
    // A stop has no friction, and so no force across its normal.
    var rotational = rotational_part(inertia, cross(arm, contact.normal));
    if !is_stop(contact.source) {
        let tangent = any_tangent(contact.normal);
        rotational = max(rotational, rotational_part(inertia, cross(arm, tangent)));
        rotational = max(rotational, rotational_part(inertia, cross(arm, cross(contact.normal, tangent))));
    }
    return f32(own.end_slot - own.first_contact) * (own.inverse_mass + rotational);
}

fn rotational_part(inverted: Symmetric, lever: vec3f) -> f32 {
    return dot(lever, times(inverted, lever));
}

// A unit vector across a unit normal (Duff et al. 2017).
fn any_tangent(normal: vec3f) -> vec3f {
    let side = select(-1.0, 1.0, normal.z >= 0.0);
    let factor = -normal.y / (side + normal.z);
    return vec3f(normal.x * factor, side + normal.y * factor, -normal.y);
}

fn is_face(contact: Contact) -> bool {
    return contact.touching_points >= 3u;
}

// A corner or an edge splits its piece, and has no crush band.
fn peak_depth_of(contact: Contact) -> f32 {
    let travel = MIN_CRUSHING_SECONDS * contact.closing_speed;
    let band = select(0.0, max(CRUSH_BAND_DEPTH, travel), is_face(contact));
    let size = max(least_size(contact), world.length_scale);
    return clamp(band, PEAK_DEPTH_FRACTION * size, MAX_PEAK_DEPTH_FRACTION * size);
}

// The force that one side bears, and the opening at which it splits. A face bears its material's strength
// over the area that touches, or in a fast blow the stress of a plastic wave. A corner or an edge has no
// area, and bears what splits its piece.
fn bearing_limits(piece: u32, contact: Contact) -> vec2f {
    if !can_deform(piece) { return vec2f(FAR); }
    let shape = piece_shapes[piece];
    let bonds = strongest(piece);
    let speed = contact.closing_speed;
    let ratio = POINT_LOAD_RATIO * f32(min(contact.touching_points, 2u));
    let splitting = ratio * bonds.tensile * shape.size * shape.size;
    let pressure = max(bonds.uniaxial, PLASTIC_WAVE_FRACTION * shape.impedance * speed);
    let force = max(max(splitting, pressure * contact.touching_area), shape.residual_force)
        + shock_factor(piece) * speed * speed;
    return min(vec2f(force, select(bonds.opening, FAR, is_face(contact))), vec2f(FAR));
}

// The flag of the side that was never bonded, if that would be deep in an anchored cluster after this step.
fn sinking_side(contact: Contact) -> u32 {
    let is_first = !was_bonded(contact.piece_a);
    let striker = select(contact.piece_b, contact.piece_a, is_first);
    let struck = select(contact.piece_a, contact.piece_b, is_first);
    let depth = contact.closing_speed * world.step - contact.gap;
    let sinks = !was_bonded(striker) && depth > MAX_HIDDEN_FRACTION * piece_shapes[striker].size
        && can_deform(struck) && (body_flags_of(struck) & STATIC) != 0u;
    return select(0u, select(SECOND_SINKS, FIRST_SINKS, is_first), sinks);
}
