// A loose cluster's momentum includes that of its ringing pieces, so its bulk motion must make up for
// them (`PosedIsland::recoils`).

// `key_bodies` has a thread for each node that there is room for.
@compute @workgroup_size(64)
fn key_bodies(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= args.count { return; }
    let is_free = node < lattice.nodes && (nodes[node].flags & (DEFORMS | IS_LOOSE)) == (DEFORMS | IS_LOOSE);
    sort_items[node] = vec2u(select(last_key(), nodes[node].body, is_free), node);
}

@compute @workgroup_size(64)
fn begin_body_sums(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !is_summed(place) { return; }
    let node = sort_items[place].y;
    node_sums[place] = sum_of_node(node, piece_arm(nodes[node].piece, nodes[node].body), 0u);
}

@compute @workgroup_size(64)
fn find_recoils(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !has_sum(place) { return; }
    let body = sort_items[place].x;
    let ringing = velocity_of(node_sums[place], bodies[body].rotation);
    lattice_bodies[body].recoil_velocity = -ringing.linear;
    lattice_bodies[body].recoil_spin = -ringing.angular;
}
