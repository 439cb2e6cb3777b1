// Bodies that touch or are jointed form an island, which sleeps when all of them have been still for a while.

struct Island {
    parent: atomic<u32>,
    restless: atomic<u32>,
}

var<storage, read> rows: array<Row>;
var<storage, read> joints: array<Joint>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> islands: array<Island>;

const SECONDS_TO_SLEEP = 0.5;

// Parents only ever fall, so whatever the order of threads, a root is its island's lowest body.
fn root_of(body: u32) -> u32 {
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
fn part_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    atomicStore(&islands[i].parent, i);
    atomicStore(&islands[i].restless, 0u);
}

fn join(a: u32, b: u32) {
    var ends = vec2u(a, b);
    if !is_awake(bodies[a].flags | bodies[b].flags) { return; }
    while ends.x != ends.y {
        let roots = vec2u(root_of(ends.x), root_of(ends.y));
        let low = min(roots.x, roots.y);
        let high = max(roots.x, roots.y);
        // If another thread got to this root first, its link is joined in the next round.
        let displaced = atomicMin(&islands[high].parent, low);
        ends = vec2u(low, select(displaced, low, displaced == high));
    }
}

@compute @workgroup_size(64)
fn join_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    join(rows[i].body_a, rows[i].body_b);
}

@compute @workgroup_size(64)
fn join_jointed(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    join(joints[i].body_a, joints[i].body_b);
}

@compute @workgroup_size(64)
fn mark_restless(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_awake(bodies[i].flags) { return; }
    let root = root_of(i);
    bodies[i].island = root;
    if bodies[i].still_time < SECONDS_TO_SLEEP {
        atomicStore(&islands[root].restless, 1u);
    }
}

@compute @workgroup_size(64)
fn fall_asleep(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if is_awake(bodies[i].flags) && atomicLoad(&islands[bodies[i].island].restless) == 0u {
        bodies[i].flags |= ASLEEP | CHANGED;
        bodies[i].velocity = vec3f(0.0);
        bodies[i].spin = vec3f(0.0);
    }
}
