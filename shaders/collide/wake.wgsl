// Finds the sleeping islands that wake in this step. What one pass finds holds for the later ones.

var<storage, read> bodies: array<Body>;
var<storage, read> joints: array<Joint>;
var<storage, read> hull_poses: array<HullPose>;
var<storage, read> pairs: array<Pair>;
var<storage, read> pair_ranges: array<vec2u>;
var<storage, read> contact_headers: array<ContactHeader>;
var<storage, read> old_contact_headers: array<ContactHeader>;
// An element is non-zero if the island that is named after that body wakes.
var<storage, read_write> woken_islands: array<atomic<u32>>;
var<storage, read_write> counters: Counters;

fn wake_if_touched(body: u32, by: u32) {
    if (bodies[body].flags & ASLEEP) != 0u && is_moving(bodies[by].flags) {
        atomicStore(&woken_islands[bodies[body].island], 1u);
    }
}

// A whole island wakes at once, or a sleeping neighbour would stop an impact like a wall.
@compute @workgroup_size(64)
fn wake_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    wake_if_touched(contact_headers[i].body_a, contact_headers[i].body_b);
    wake_if_touched(contact_headers[i].body_b, contact_headers[i].body_a);
}

@compute @workgroup_size(64)
fn wake_jointed(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if joints[i].row_count == 0u { return; }
    wake_if_touched(joints[i].body_a, joints[i].body_b);
    wake_if_touched(joints[i].body_b, joints[i].body_a);
}

// Whether one of the pairs that a hull has found has this key and a contact.
fn has_contact(hull: u32, key: u32) -> bool {
    let range = pair_ranges[hull];
    for (var i = range.x; i < range.x + range.y; i++) {
        if pairs[i].key == key { return pairs[i].contact != NONE; }
    }
    return false;
}

// Wakes what slept against a body that an edit has taken away. It has a thread for each old contact.
@compute @workgroup_size(64)
fn wake_unsupported(@builtin(global_invocation_id) id: vec3u) {
    // A pass that has run out of room has lost contacts, and will be repeated.
    let is_whole = atomicLoad(&counters.pairs) <= counts.pair_capacity
        && atomicLoad(&counters.contacts) <= counts.contact_capacity;
    if thread(id) >= min(args.count, counters.old_contacts) || !is_whole { return; }
    let old = old_contact_headers[thread(id)];
    let a = hull_poses[old.a].body;
    let b = hull_poses[old.b].body;
    let flags = bodies[a].flags | bodies[b].flags;
    if (flags & (ASLEEP | DIRTY)) != (ASLEEP | DIRTY) { return; }
    if has_contact(old.a, old.a ^ old.b) || has_contact(old.b, old.a ^ old.b) { return; }
    let sleeper = select(b, a, (bodies[a].flags & ASLEEP) != 0u);
    atomicStore(&woken_islands[bodies[sleeper].island], 1u);
    atomicStore(&counters.any_awake, 1u);
}
