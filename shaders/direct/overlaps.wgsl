// Lets a body pass through one that would shoot it out, or press it into the ground (`Breakage::filter_deep_overlaps`
// and `Director::filter_trapped`). Each kernel has a thread for each contact.

fn is_contact(i: u32) -> bool {
    return i < min(args.count, atomicLoad(&counters.contacts));
}

// A contact's depth, if it is deep for the piece of one of its hulls, and otherwise zero.
fn deep_overlap(i: u32, hull: u32) -> f32 {
    let depth = -min4(vec4f(points[i][0].w, points[i][1].w, points[i][2].w, points[i][3].w));
    return select(0.0, depth, depth > DEEP_OVERLAP_SHARE * piece_shapes[hulls[hull].piece].size);
}

// A body that has been taken over passes through the heavier one that it lies deepest in. The first dispatch finds
// that depth, and the second has `args.x` set.
@compute @workgroup_size(64)
fn filter_deep_overlaps(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if !is_contact(i) || contact_headers[i].body_b == counts.ground_body { return; }
    let header = contact_headers[i];
    let is_first = weight_of(header.body_a) <= weight_of(header.body_b);
    let ends = select(vec2u(header.body_b, header.body_a), vec2u(header.body_a, header.body_b), is_first);
    let depth = bitcast<u32>(deep_overlap(i, select(header.b, header.a, is_first)));
    if depth == 0u || !has_request(ends.x, TAKEN_OVER) { return; }
    if atomicMax(&body_requests[ends.x].depth, depth) == depth && args.x != 0u { request_filter(ends.x, ends.y); }
}

// A key that orders bodies by how hard they are to move.
fn weight_of(body: u32) -> u32 {
    return bitcast<u32>(bodies[body].mass) | select(0u, 0x80000000u, (bodies[body].flags & STATIC) != 0u);
}

// This and `free_trapped_bodies` come after the solver. A body that has sunk into anything is trapped if a moving
// replayed one has hit it hard.
@compute @workgroup_size(64)
fn find_sunk_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if !is_contact(i) { return; }
    let header = contact_headers[i];
    if deep_overlap(i, header.a) > 0.0 { atomicStore(&body_requests[header.body_a].depth, 1u); }
    if deep_overlap(i, header.b) > 0.0 { atomicStore(&body_requests[header.body_b].depth, 1u); }
}

@compute @workgroup_size(64)
fn free_trapped_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if !is_contact(i) { return; }
    let ends = vec2u(contact_headers[i].body_a, contact_headers[i].body_b);
    // In a short step, the limit on a replayed body's force keeps a pinch below the usual speed.
    let speed = min(TRAPPING_SPEED, 0.5 * MAX_DRIVEN_ACCELERATION * world.step);
    for (var side = 0u; side < 2u; side++) {
        let body = ends[side];
        let is_hit = (bodies[ends[1u - side]].flags & (BACKGROUND | KINEMATIC)) == (BACKGROUND | KINEMATIC)
            && contact_headers[i].last_impulse > speed * bodies[body].mass;
        if is_hit && atomicLoad(&body_requests[body].depth) != 0u { request_filter(body, ends[1u - side]); }
    }
}
