// Ends each collision filter once its two bodies are clear of each other (`collision_filter.rs`). The two then
// have no contact in the coming step, so its collision pass stands.

var<storage, read_write> bodies: array<Body>;
var<storage, read> hull_poses: array<HullPose>;
var<storage, read> pairs: array<Pair>;
// Non-zero for a body that may overlap its host now or within the step.
var<storage, read_write> body_marks: array<atomic<u32>>;

// A part that has come to rest inside keeps its filter, rather than be thrown out.
fn may_end(body: u32, host: u32) -> bool {
    return bodies[body].ignored_body == host && cluster_records[body].filter_until <= inputs.step
        && (is_moving(bodies[body].flags) || is_moving(bodies[host].flags))
        && any(bodies[body].velocity != bodies[host].velocity);
}

// It has a thread for each broadphase pair.
@compute @workgroup_size(64)
fn find_overlaps(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.pairs)) { return; }
    for (var side = 0u; side < 2u; side++) {
        let ends = select(vec2u(pairs[i].a, pairs[i].b), vec2u(pairs[i].b, pairs[i].a), side == 1u);
        let body = hull_poses[ends.x].body;
        if !may_end(body, hull_poses[ends.y].body) { continue; }
        let travel = (hull_poses[ends.x].velocity - hull_poses[ends.y].velocity) * world.step;
        let hint = direction_or(hull_offset(ends), vec3f(0.0, 1.0, 0.0));
        let slack = CLEARANCE_SHARE * piece_shapes[hulls[ends.x].piece].size;
        if !are_separated(ends, travel, hint, slack) { atomicStore(&body_marks[body], 1u); }
    }
}

@compute @workgroup_size(64)
fn end_filters(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count || bodies[body].ignored_body == NONE { return; }
    if may_end(body, bodies[body].ignored_body) && atomicLoad(&body_marks[body]) == 0u {
        bodies[body].ignored_body = NONE;
    }
}
