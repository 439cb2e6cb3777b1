// The bonds that zones and bursts break (`schedule.rs` and `forces.rs`). A lattice then splits their bodies.

var<storage, read_write> bodies: array<Body>;
// The bonds, or the pieces, that the zones' fronts have reached. None comes twice.
var<storage, read> cut_items: array<u32>;

fn cut(bond: u32) {
    cut_bond(bond, piece_bodies[bond_shapes[bond].pieces.x]);
}

@compute @workgroup_size(64)
fn cut_bonds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) < args.count { cut(cut_items[thread(id)]); }
}

// A bonded piece loses all its bonds and is blown out. A fragment only bears less.
@compute @workgroup_size(64)
fn crush_pieces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let piece = cut_items[thread(id)];
    if (body_flags_of(piece) & BREAKABLE) == 0u {
        if (body_flags_of(piece) & CRUSHABLE) != 0u && was_bonded(piece) { piece_states[piece].flags |= CRUSHED_PIECE; }
        return;
    }
    if can_deform(piece) { piece_states[piece].flags |= SPALLING_PIECE | BLASTED_PIECE; }
    for (var i = piece_bond_starts[piece]; i < piece_bond_starts[piece + 1u]; i++) { cut(piece_bonds[i]); }
}

// A lattice has nodes for the pieces of breakable bodies only, and a zone also cuts between pinned ones. The
// split gives each part its own flags.
@compute @workgroup_size(64)
fn open_cut_bodies(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body < args.count && (cluster_flags(body) & CUT) != 0u { bodies[body].flags |= BREAKABLE; }
}

// Near its centre a burst breaks bonds before any structure can share the load. Bonds that break beside this
// thread must not notch its own, so they are only marked, and `cut_burst_breaks` breaks them.
@compute @workgroup_size(64)
fn find_burst_breaks(@builtin(global_invocation_id) id: vec3u) {
    let bond = thread(id);
    if bond >= args.count || !is_intact(bond) { return; }
    let shape = bond_shapes[bond];
    let body = piece_bodies[shape.pieces.x];
    let arm = rotate(bodies[body].rotation, piece_arm(shape.pieces.x, body) + shape.arm_a);
    let centre = vec3f(bodies[body].cell) + (bodies[body].position + arm);
    var speed = 0.0;
    for (var side = 0u; side < 2u; side++) {
        if can_deform(shape.pieces[side]) { speed = max(speed, blast_on(shape.pieces[side], centre).shock_speed); }
    }
    if speed == 0.0 { return; }
    let scatter = 0.5 + random_share(bitcast<u32>(shape.area), bond);
    let stress = SHOCK_STRESS_SHARE * piece_shapes[shape.pieces.x].material_impedance * speed;
    crack_records[bond].is_unreported = u32(stress > scatter * weakest(present_strengths(bond)));
}

@compute @workgroup_size(64)
fn cut_burst_breaks(@builtin(global_invocation_id) id: vec3u) {
    let bond = thread(id);
    if bond < args.count && crack_records[bond].is_unreported != 0u { cut(bond); }
}
