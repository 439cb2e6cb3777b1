// Lists the pairs of bodies that joints keep from colliding, for `collide/filter.wgsl`.

// The array starts as zeros.
struct Exclusion {
    bodies: vec2u,
    first: atomic<u32>,
    next: u32,
}

var<storage, read> bodies: array<Body>;
var<storage, read> joints: array<Joint>;
var<storage, read_write> exclusions: array<Exclusion>;

@compute @workgroup_size(64)
fn exclude_pairs(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || joints[i].row_count == 0u || joints[i].excludes == 0u { return; }
    let pair = vec2u(min(joints[i].body_a, joints[i].body_b), max(joints[i].body_a, joints[i].body_b));
    exclusions[i].bodies = pair;
    exclusions[i].next = atomicExchange(&exclusions[exclusion_chain(pair)].first, i + 1u);
}
