// The collision filter: which bodies pass through each other.

// The pairs of bodies that joints keep from colliding, as a hash table with chaining. Each joint has an entry.
struct Exclusion {
    bodies: vec2u,
    // One more than the first entry of the chain with this number, and than the next of this entry's chain.
    first: u32,
    next: u32,
}

var<storage, read> exclusions: array<Exclusion>;

fn is_filtered(a: u32, b: u32) -> bool {
    if bodies[a].ignored_body == b || bodies[b].ignored_body == a { return true; }
    if counts.exclusions == 0u { return false; }
    let pair = vec2u(min(a, b), max(a, b));
    for (var next = exclusions[exclusion_chain(pair)].first; next != 0u; next = exclusions[next - 1u].next) {
        if all(exclusions[next - 1u].bodies == pair) { return true; }
    }
    return false;
}
