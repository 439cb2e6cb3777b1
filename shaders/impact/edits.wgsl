// The host's edits of pieces and bonds. Each kernel has a thread for each edit.

var<storage, read> bodies: array<Body>;
var<storage, read> piece_edits: array<vec2u>; // piece, flags
var<storage, read> bond_edits: array<BondMaterial>;

@compute @workgroup_size(64)
fn put_pieces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = piece_edits[thread(id)];
    piece_states[edit.x].flags = edit.y | (piece_states[edit.x].flags & (HAS_DISPLACEMENT | SPALLING_PIECE));
}

@compute @workgroup_size(64)
fn put_bonds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = bond_edits[thread(id)];
    bond_materials[edit.bond] = edit;
    atomicStore(&break_times[edit.bond], select(0u, NONE, edit.is_intact != 0u));
}
