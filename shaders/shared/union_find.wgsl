// Lock-free union-find. Parents only ever decrease, so whatever the order of threads, a root is its
// set's lowest member.

var<storage, read_write> parents: array<atomic<u32>>;

// Finds a root, with path splitting.
fn find_root(member: u32) -> u32 {
    var at = member;
    var parent = atomicLoad(&parents[at]);
    while parent != at {
        let grandparent = atomicLoad(&parents[parent]);
        if grandparent != parent {
            atomicMin(&parents[at], grandparent);
        }
        at = parent;
        parent = grandparent;
    }
    return at;
}

fn unite(a: u32, b: u32) {
    var ends = vec2u(a, b);
    while ends.x != ends.y {
        let roots = vec2u(find_root(ends.x), find_root(ends.y));
        let low = min(roots.x, roots.y);
        let high = max(roots.x, roots.y);
        // If another thread got to this root first, its link is joined in the next round.
        let displaced = atomicMin(&parents[high], low);
        ends = vec2u(low, select(displaced, low, displaced == high));
    }
}
