// Makes a lattice's nodes and bonds at the start of a step (`lattice/nodes.rs`, `growth.rs` and
// `preload.rs`).

var<storage, read> bodies: array<Body>;

@compute @workgroup_size(64)
fn begin_nodes(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes { return; }
    let piece = nodes[node].piece;
    let shape = piece_shapes[piece];
    let body = bodies[piece_bodies[piece]];
    var own: Node;
    own.piece = piece;
    own.body = piece_bodies[piece];
    own.flags = select(IS_LOOSE, 0u, (body.flags & STATIC) != 0u);
    own.stable_share = 1.0;
    var inertia = Symmetric();
    if can_deform(piece) {
        let bonds = strongest(piece);
        own.flags |= IS_PIECE | DEFORMS | select(0u, HAS_BONDS, bonds.tensile > 0.0);
        if (piece_states[piece].flags & SPALLING_PIECE) != 0u { own.flags |= CRUSHED; }
        own.inverse_mass = 1.0 / shape.mass;
        inertia = inverse_inertia(principal_inertia(Symmetric(shape.moments, shape.products)), body.rotation);
        own.bonded_force = clamp(bonds.compressive * shape.size * shape.size, shape.peak_force, FAR);
        let ratio = min(shape.stable_step / lattice.stable_step, 1.0);
        own.stable_share = ratio * ratio;
    } else if (body.flags & BREAKABLE) != 0u {
        own.flags = IS_PINNED;
    } else if (body.flags & STATIC) == 0u {
        own.inverse_mass = 1.0 / body.mass;
        inertia = inverse_inertia(PrincipalInertia(body.principal_axes, body.principal_inertia), body.rotation);
        if (body.flags & CRUSHABLE) != 0u {
            own.flags |= IS_PIECE | select(0u, CRUSHED, (piece_states[piece].flags & CRUSHED_PIECE) != 0u);
        }
    }
    own.inverse_moments = inertia.diagonal;
    own.inverse_products = inertia.off_diagonal;
    own.size = shape.size;
    own.peak_force = shape.peak_force;
    own.residual_force = shape.residual_force;
    nodes[node] = own;

    var motion = NodeMotion(vec3f(0.0), FAR, vec3f(0.0), 0.0);
    if (own.flags & IS_PIECE) != 0u {
        motion.crushing_force = crushing_force(own);
        motion.shock_factor = shock_factor(piece);
    }
    if is_ringing(piece) {
        motion.velocity = rotate(body.rotation, ringing_pieces[piece].velocity);
        motion.spin = rotate(body.rotation, ringing_pieces[piece].spin);
    }
    if (piece_states[piece].flags & RELEASED_PIECE) != 0u {
        motion.velocity = piece_controls[piece].velocity;
        motion.spin = piece_controls[piece].spin;
    }
    node_motions[node] = motion;
    atomicStore(&node_events[node], select(0u, REACH, is_ringing(piece)));
    atomicStore(&parents[node], node);
}

@compute @workgroup_size(64)
fn begin_bonds(@builtin(global_invocation_id) id: vec3u) {
    let link = thread(id);
    if link >= lattice.bonds { return; }
    let bond = bond_links[link].bond;
    let shape = bond_shapes[bond];
    let material = bond_materials[bond];
    let ends = vec2u(linked_node(shape.pieces.x), linked_node(shape.pieces.y));
    let body = nodes[max(ends.x, ends.y)].body;
    let rotation = bodies[body].rotation;
    let stable_stiffness = bond_stiffness(bond) * min(nodes[ends.x].stable_share, nodes[ends.y].stable_share);

    var whole = material.strengths;
    var taken = vec3f(0.0);
    if is_intact(bond) {
        whole = present_strengths(bond);
        if is_standing(body) { taken = preload(shape, material.young, whole); }
    }
    let left = remainder(whole, taken);
    let share = weakest(left) / weakest(whole);
    let energy = material.fracture_energy * share * min(share, 1.0);
    let at_tip = remainder(at_crack_tip(material, bond_stiffness(bond)), taken);
    let gyration = rotated_tensor(rotation, Symmetric(shape.gyration, shape.gyration_products));
    var state = ringing_bonds[bond];
    if bond_serials[bond] != inputs.serial {
        state = RingingBond(vec3f(0.0), state.softening, vec3f(0.0), 1.0);
    }

    bond_links[link] = BondLink(
        rotate(rotation, shape.arm_a), stable_stiffness, rotate(rotation, shape.arm_b), shape.area,
        gyration.diagonal, 1.0 / min(weakest(at_tip), shape.support_strength),
        gyration.off_diagonal, bond, ends, slots_of(link),
    );
    link_stresses[link] = LinkStress(
        rotate(rotation, state.mean), min(state.softening / min(share, 1.0), 1.0),
        rotate(rotation, state.gradient), 1.0 / weakest(left),
    );
    faces[link] = LinkFace(
        rotate(rotation, shape.normal), ductility(energy, left, stable_stiffness), left,
        1.0 / shape.peak_depth, state.yielded, CRUSHED_AT, MAX_SLIP_FRACTION * sqrt(shape.area),
    );
    bond_strengths[link] = BondStrengths(
        remainder(material.strengths, taken).xz,
        remainder(at_crack_tip(material, material.young / shape.strained_length), taken).xz,
        material.strengths.y, min(share, 1.0),
    );
    atomicStore(&link_flags[link], select(CRACKED, 0u, is_intact(bond)));
}

// What the sustained load takes from each strength. A stress below the least share of the strength
// that a lattice resolves counts as none.
fn preload(shape: BondShape, young: f32, strengths: vec4f) -> vec3f {
    let flags = vec2u(piece_states[shape.pieces.x].flags, piece_states[shape.pieces.y].flags);
    if any((flags & vec2u(HAS_DISPLACEMENT | PINNED_PIECE)) == vec2u(0u)) { return vec3f(0.0); }
    let a = solved_displacement(shape.pieces.x);
    let b = solved_displacement(shape.pieces.y);
    let turned = cross(b.angular, shape.arm_b) - cross(a.angular, shape.arm_a);
    let strain = SpatialVector((b.linear - a.linear) + turned, b.angular - a.angular);
    let stress = add_scaled(SpatialVector(), strain, young / shape.strained_length);
    let components =
        stress_components(shape.normal, Symmetric(shape.gyration, shape.gyration_products), stress);
    let tension = components.x;
    let bending = components.y;
    let shear = components.z + components.w;
    if max(abs(tension) + bending, shear) < ARRIVAL_UTILISATION * weakest(strengths) {
        return vec3f(0.0);
    }
    let friction = strengths.w * max(-tension, 0.0);
    return vec3f(bending + tension, max(bending - tension, 0.0), shear - friction);
}

fn solved_displacement(piece: u32) -> SpatialVector {
    if (piece_states[piece].flags & PINNED_PIECE) != 0u { return SpatialVector(); }
    return SpatialVector(piece_states[piece].translation, piece_states[piece].turn);
}

fn remainder(strengths: vec4f, taken: vec3f) -> vec4f {
    return vec4f(max(strengths.xyz - taken, MIN_REMAINING_FRACTION * strengths.xyz), strengths.w);
}
