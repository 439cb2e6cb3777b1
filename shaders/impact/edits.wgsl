// The zones' edits of bonds' materials.

struct BondEdit {
    material: BondMaterial,
    bond: u32,
}

var<storage, read> bodies: array<Body>;
var<storage, read> bond_edits: array<BondEdit>;

@compute @workgroup_size(64)
fn put_bonds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let edit = bond_edits[thread(id)];
    let old = bond_materials[edit.bond];
    bond_materials[edit.bond] = edit.material;
    let has_changed = any(old.strengths != edit.material.strengths) || old.young != edit.material.young;
    if has_changed && is_intact(edit.bond) { flag_cluster(piece_bodies[bond_shapes[edit.bond].pieces.x], ALTERED); }
}
