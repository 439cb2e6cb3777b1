// The second half of a time step: nodes take their impulses, and answer their links' events.
//
// The host's lattice holds the part of a cluster that the wave has not reached as one rigid node. All
// frontier links would write to that node, so here there is none. An anchored cluster's pieces stay
// still until they are reached, and a loose one's move as soon as a neighbour does.

@compute @workgroup_size(64)
fn advance_nodes(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || !is_due() { return; }
    let events = atomicLoad(&node_events[node]);
    let flags = nodes[node].flags;
    if (flags & FROZEN) != 0u { return; }
    if (flags & AWAKE) != 0u || (events != 0u && (flags & IS_LOOSE) != 0u) { take_impulses(node); }
    if events != 0u {
        atomicStore(&node_events[node], 0u);
        answer(node, flags, events);
    }
}

fn take_impulses(node: u32) {
    let first = nodes[node].first_slot;
    let end = select(first, nodes[node].end_slot, nodes[node].inverse_mass > 0.0);
    var sum = SpatialVector();
    for (var slot = first; slot < end; slot++) {
        sum = add_scaled(sum, slots[slot], 1.0);
    }
    let inverted = Symmetric(nodes[node].inverse_moments, nodes[node].inverse_products);
    node_motions[node].velocity += sum.linear * nodes[node].inverse_mass;
    node_motions[node].spin += times(inverted, sum.angular);
}

fn answer(node: u32, old_flags: u32, events: u32) {
    var flags = old_flags;
    if (events & WAKE) != 0u && (flags & IS_LOOSE) != 0u { flags |= AWAKE; }
    if (events & REACH) != 0u && (flags & IS_PINNED) == 0u { flags |= AWAKE | REACHED; }
    if (events & CRUSH) != 0u && (flags & IS_PIECE) != 0u { flags |= CRUSHED; }
    if (events & COMPACT) != 0u && (flags & CRUSHED) != 0u { flags |= COMPACTED; }

    let gained = flags & ~old_flags;
    let news = (gained & (AWAKE | REACHED)) | select(0u, END_CRUSHED, (gained & CRUSHED) != 0u)
        | select(0u, NOTCH_MOVED, (events & BOND_BROKE) != 0u);
    if news != 0u && !tell_links(node, news) { flags &= ~HAS_BONDS; }
    if flags == old_flags { return; }
    nodes[node].flags = flags;
    if (flags & IS_PIECE) != 0u { node_motions[node].crushing_force = crushing_force(nodes[node]); }
}

// Sets flags on a node's links. Returns whether any of them is intact.
fn tell_links(node: u32, news: u32) -> bool {
    var shared_flags = CRACKED;
    for (var slot = nodes[node].first_slot; slot < nodes[node].end_slot; slot++) {
        shared_flags &= atomicOr(&link_flags[slot_links[slot]], news);
    }
    return shared_flags == 0u;
}

// A bonded piece is as strong as its bonds, and a loose one splits sooner (`crushing.rs`).
fn crushing_force(own: Node) -> f32 {
    if (own.flags & (CRUSHED | COMPACTED)) == CRUSHED { return own.residual_force; }
    return select(own.peak_force, own.bonded_force, (own.flags & (CRUSHED | HAS_BONDS)) == HAS_BONDS);
}
