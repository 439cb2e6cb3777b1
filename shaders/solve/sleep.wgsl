// Bodies that touch or are jointed form an island, which sleeps once all of them have been at rest
// for a while. Islands are found by lock-free union-find.

struct Island {
    parent: atomic<u32>,
    stays_awake: atomic<u32>,
}

var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> joints: array<Joint>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> islands: array<Island>;

// Finds a root, with path splitting. Parents only ever decrease, so whatever the order of threads,
// a root is its island's lowest body.
fn find_root(body: u32) -> u32 {
    var at = body;
    var parent = atomicLoad(&islands[at].parent);
    while parent != at {
        let grandparent = atomicLoad(&islands[parent].parent);
        if grandparent != parent {
            atomicMin(&islands[at].parent, grandparent);
        }
        at = parent;
        parent = grandparent;
    }
    return at;
}

@compute @workgroup_size(64)
fn reset_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    atomicStore(&islands[i].parent, i);
    atomicStore(&islands[i].stays_awake, 0u);
}

fn unite(a: u32, b: u32) {
    var ends = vec2u(a, b);
    if !is_awake(bodies[a].flags | bodies[b].flags) { return; }
    while ends.x != ends.y {
        let roots = vec2u(find_root(ends.x), find_root(ends.y));
        let low = min(roots.x, roots.y);
        let high = max(roots.x, roots.y);
        // If another thread got to this root first, its link is joined in the next round.
        let displaced = atomicMin(&islands[high].parent, low);
        ends = vec2u(low, select(displaced, low, displaced == high));
    }
}

@compute @workgroup_size(64)
fn unite_by_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    unite(constraints[i].body_a, constraints[i].body_b);
}

@compute @workgroup_size(64)
fn unite_by_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    unite(joints[i].body_a, joints[i].body_b);
}

@compute @workgroup_size(64)
fn mark_awake_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_awake(bodies[i].flags) { return; }
    let root = find_root(i);
    bodies[i].island = root;
    if bodies[i].sleep_time < SECONDS_TO_SLEEP {
        atomicStore(&islands[root].stays_awake, 1u);
    }
}

@compute @workgroup_size(64)
fn sleep_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if is_awake(bodies[i].flags) && atomicLoad(&islands[bodies[i].island].stays_awake) == 0u {
        bodies[i].flags |= ASLEEP | DIRTY;
        bodies[i].velocity = vec3f(0.0);
        bodies[i].angular_velocity = vec3f(0.0);
    }
}
