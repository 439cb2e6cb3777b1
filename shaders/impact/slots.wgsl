// Gives each end of a link a slot on its node. The ends are sorted by node, so each node's slots are a
// run, with its bonds first.

// The slot of each link's first and second end.
var<storage, read_write> end_slots: array<u32>;

// `key_ends` has a thread for each end that there is room for.
@compute @workgroup_size(64)
fn key_ends(@builtin(global_invocation_id) id: vec3u) {
    let end = thread(id);
    if end >= args.count { return; }
    let link = end / 2u;
    var node = WORLD;
    if link < lattice.bonds + lattice.contacts { node = linked_node(pieces_of_link(link)[end % 2u]); }
    sort_items[end] = vec2u(select(node, last_key(), node == WORLD), end);
}

fn pieces_of_link(link: u32) -> vec2u {
    if link < lattice.bonds { return bond_shapes[bond_links[link].bond].pieces; }
    return vec2u(contacts[link - lattice.bonds].piece_a, contacts[link - lattice.bonds].piece_b);
}

@compute @workgroup_size(64)
fn assign_slots(@builtin(global_invocation_id) id: vec3u) {
    let slot = thread(id);
    let count = 2u * (lattice.bonds + lattice.contacts);
    if slot >= count { return; }
    let node = sort_items[slot].x;
    let end = sort_items[slot].y;
    end_slots[end] = select(slot, NONE, node == last_key());
    if node == last_key() { return; }
    slot_links[slot] = end / 2u;
    slots[slot] = SpatialVector();
    if starts_run(slot) { nodes[node].first_slot = slot; }
    if end / 2u >= lattice.bonds && (starts_run(slot) || sort_items[slot - 1u].y / 2u < lattice.bonds) {
        nodes[node].first_contact = slot;
    }
    if slot + 1u == count || starts_run(slot + 1u) { nodes[node].end_slot = slot + 1u; }
}

fn slots_of(link: u32) -> vec2u {
    return vec2u(end_slots[2u * link], end_slots[2u * link + 1u]);
}
