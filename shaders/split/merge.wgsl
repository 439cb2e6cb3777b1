// A segmented reduction of `node_sums` in place, whose order of additions is fixed. Each sum is taken about
// its own centre of mass (Chan et al. 1983), so a small part loses no precision to a large neighbour.

fn merged(a: NodeSum, b: NodeSum) -> NodeSum {
    let mass = a.mass + b.mass;
    let share = b.mass / max(mass, 1e-36);
    let apart = b.centre - a.centre;
    // The parallel axis theorem, with the reduced mass.
    let weighted = apart * (a.mass * share);
    let squares = weighted * apart;
    return NodeSum(
        a.centre + apart * share, mass, a.moments + b.moments + (squares.yzx + squares.zxy), a.flags | b.flags,
        a.products + b.products - weighted.yzx * apart.zxy, a.pieces + b.pieces, a.momentum + b.momentum,
        a.angular_momentum + b.angular_momentum + cross(apart, b.momentum * (1.0 - share) - a.momentum * share),
    );
}

// Merges the sums that lie at multiples of `args.x`, within each span of `args.y` places.
@compute @workgroup_size(64)
fn merge_sums(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !is_summed(place) || (place % args.y != 0u && !starts_run(place)) { return; }
    let key = sort_items[place].x;
    let end = min((place / args.y + 1u) * args.y, lattice.nodes);
    var next = (place / args.x + 1u) * args.x;
    if next >= end || sort_items[next].x != key { return; }
    var sum = node_sums[place];
    for (; next < end && sort_items[next].x == key; next += args.x) {
        sum = merged(sum, node_sums[next]);
    }
    node_sums[place] = sum;
}
