// Bodies that touch or are jointed form an island, which sleeps once all of them have been at rest
// for a while.

var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> joints: array<Joint>;
var<storage, read_write> bodies: array<Body>;
// An element is non-zero if the island that has that root stays awake.
var<storage, read_write> stays_awake: array<atomic<u32>>;

@compute @workgroup_size(64)
fn reset_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    atomicStore(&parents[i], i);
    atomicStore(&stays_awake[i], 0u);
}

fn unite_if_awake(a: u32, b: u32) {
    if is_awake(bodies[a].flags | bodies[b].flags) { unite(a, b); }
}

@compute @workgroup_size(64)
fn unite_by_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    unite_if_awake(constraints[i].body_a, constraints[i].body_b);
}

@compute @workgroup_size(64)
fn unite_by_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    unite_if_awake(joints[i].body_a, joints[i].body_b);
}

@compute @workgroup_size(64)
fn mark_awake_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_awake(bodies[i].flags) { return; }
    let root = find_root(i);
    bodies[i].island = root;
    if bodies[i].sleep_time < SECONDS_TO_SLEEP {
        atomicStore(&stays_awake[root], 1u);
    }
}

@compute @workgroup_size(64)
fn sleep_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if is_awake(bodies[i].flags) && atomicLoad(&stays_awake[bodies[i].island]) == 0u {
        bodies[i].flags |= ASLEEP | DIRTY;
        bodies[i].velocity = vec3f(0.0);
        bodies[i].angular_velocity = vec3f(0.0);
    }
}
