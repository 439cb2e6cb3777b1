// The host's edits of pieces, bonds and clusters. Each kernel has a thread for each edit. The host may not know
// what has broken or been crushed, so no edit undoes that.

struct BondEdit {
    material: BondMaterial,
    bond: u32,
    is_intact: u32,
}

// A cluster that the host has made or changed.
struct ClusterEdit {
    body: u32,
    pieces: u32,
    // `SPLIT_OFF` and `DRIVEN_CLUSTER`, where they hold.
    flags: u32,
    filter_until: u32,
}

var<storage, read> bodies: array<Body>;
var<storage, read> piece_edits: array<vec2u>; // piece, flags
var<storage, read> bond_edits: array<BondEdit>;
var<storage, read> cluster_edits: array<ClusterEdit>;

@compute @workgroup_size(64)
fn put_pieces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = piece_edits[thread(id)];
    let kept = HAS_DISPLACEMENT | CRUSHED_PIECE | SPALLING_PIECE;
    piece_states[edit.x].flags = edit.y | (piece_states[edit.x].flags & kept);
}

@compute @workgroup_size(64)
fn put_bonds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = bond_edits[thread(id)];
    let old = bond_materials[edit.bond];
    bond_materials[edit.bond] = edit.material;
    let has_changed = any(old.strengths != edit.material.strengths) || old.young != edit.material.young;
    if has_changed && is_intact(edit.bond) { flag_cluster(piece_bodies[bond_shapes[edit.bond].pieces.x], ALTERED); }
    if edit.is_intact == 0u { atomicStore(&break_times[edit.bond], 0u); }
}

@compute @workgroup_size(64)
fn put_clusters(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = cluster_edits[thread(id)];
    note_remade(edit.body, edit.pieces, edit.flags & SPLIT_OFF, (edit.flags & DRIVEN_CLUSTER) != 0u);
    cluster_records[edit.body].filter_until = max(cluster_records[edit.body].filter_until, edit.filter_until);
}
