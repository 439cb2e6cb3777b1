// The collision filter: which bodies pass through each other.

// The sorted pairs of bodies that joints keep from colliding.
var<storage, read> excluded: array<vec2u>;

fn is_filtered(a: u32, b: u32) -> bool {
    if bodies[a].ignored_body == b || bodies[b].ignored_body == a { return true; }
    let wanted = vec2u(min(a, b), max(a, b));
    var range = vec2u(0u, counts.excluded_count);
    while range.x < range.y {
        let middle = (range.x + range.y) / 2u;
        let pair = excluded[middle];
        if all(pair == wanted) { return true; }
        let is_before = pair.x < wanted.x || (pair.x == wanted.x && pair.y < wanted.y);
        range = select(vec2u(range.x, middle), vec2u(middle + 1u, range.y), is_before);
    }
    return false;
}
