// Finds the contact points of the queued pairs. Most keep their closest features from the last
// step, which one step of GJK confirms. The rest are searched in a kernel of their own.

const MAX_ADVANCES = 4u;

struct Found {
    normal: vec3f,
    normal_of_b: bool,
    lead: vec3f,
    simplex: u32,
}

fn meet_ground(meeting: Meeting) -> Found {
    let down = rotate(meeting.b_rotation, vec3f(0.0, -1.0, 0.0));
    let height = dot(meeting.b_position, down) - meeting.a.rounding;
    let reach = reach_along(meeting, down);
    let lowest = support(meeting.a, down);
    let least = height - dot(lowest.point, down);
    offer(lowest.point + down * meeting.a.rounding, least, reach);
    if least <= reach && meeting.a.face_count > 0u {
        // The lowest face, and whatever else nearly touches when it does.
        let face = facing(meeting.a, lowest.index, down);
        var in_face = 0u;
        for (var i = 0u; i < face.count; i++) {
            in_face |= 1u << corner(face, i);
        }
        let near = least + min(world.margin, 0.1 * meeting.a.radius);
        for (var i = 0u; i < meeting.a.vertex_count; i++) {
            let point = vertex(meeting.a, i);
            if i != lowest.index {
                offer(point, height - dot(point, down), select(min(near, reach), reach, ((in_face >> i) & 1u) != 0u));
            }
        }
    }
    return Found(down, true, vec3f(0.0), NONE);
}

// Hulls that are still far apart are advanced to where they will meet. Contacts made from
// where they are now would stop a fast body on a corner that it is going to miss.
fn meet_hull(now: Meeting, start: Separation) -> Found {
    let rounding = now.a.rounding + now.b.rounding;
    var meeting = now;
    var apart = start;
    for (var advances = 0u; ; advances++) {
        apart = separate(meeting, apart);
        let gap = apart.gap - rounding;
        let closing = -dot(meeting.travel, apart.normal);
        if gap > reach_along(meeting, apart.normal) || (advances > 0u && closing <= 0.0) {
            return Found(apart.normal, false, vec3f(0.0), NONE);
        }
        if gap <= meeting.reach || advances == MAX_ADVANCES { break; }
        let advance = meeting.travel * min((gap - 0.5 * world.margin) / closing, 1.0);
        meeting.b_position += advance;
        meeting.travel -= advance;
    }
    return meet_at(meeting, apart, meeting.b_position - now.b_position);
}

fn meet_at(meeting: Meeting, closest: Separation, lead: vec3f) -> Found {
    var apart = closest;
    let flattened = facet_normal(meeting, apart);
    let is_flattened = any(flattened != vec3f(0.0));
    if is_flattened {
        apart = separation_along(meeting, flattened);
    }
    var found = Found(apart.normal, meeting.a.face_count == 0u, lead, apart.simplex);
    var least = FAR;
    if meeting.a.face_count > 0u && meeting.b.face_count > 0u {
        let face_a = facing(meeting.a, apart.vertex_a, apart.normal);
        let face_b = facing(meeting.b, apart.vertex_b, unrotate(meeting.b_rotation, -apart.normal));
        let normal_b = -rotate(meeting.b_rotation, face_b.normal);
        found.normal_of_b = dot(normal_b, apart.normal) > dot(face_a.normal, apart.normal) + 1e-6;
        least = offer_overlap(meeting, apart, face_a, face_b, reach_along(meeting, apart.normal));
    }
    // The faces can miss the closest point, as where sharp edges cross.
    if !is_flattened && (candidate_count == 0u || least > apart.gap + 1e-3 * min(meeting.a.radius, meeting.b.radius)) {
        offer(apart.witness + apart.normal * meeting.a.rounding, apart.gap - meeting.a.rounding - meeting.b.rounding, FAR);
    }
    return found;
}

// Each old impulse goes to the nearest new point, which keeps their sum.
fn carry_impulses(contact: u32, normal: vec3f, found: Points) -> Impulses {
    if contact == NONE { return Impulses(); }
    if dot(old_manifolds[contact].normal, normal) < 0.9 { return Impulses(); }
    let old = old_impulses[contact];
    let unused = vec4f(found[0].w, found[1].w, found[2].w, found[3].w) == vec4f(FAR);
    var carried = Impulses(vec4f(0.0), old.friction, old.twist);
    for (var k = 0u; k < 4u; k++) {
        let point = old_points[contact][k].xyz;
        let spans = vec4f(squared(found[0].xyz - point), squared(found[1].xyz - point), squared(found[2].xyz - point), squared(found[3].xyz - point));
        let distances = select(spans, vec4f(FAR), unused);
        let nearest = vec4f(distances == vec4f(min4(distances)));
        carried.normal += nearest * (old.normal[k] / max(sum4(nearest), 1.0));
    }
    return carried;
}

fn keep_found(index: u32, pair: Pair, meeting: Meeting, found: Found) {
    var contact = NONE;
    if candidate_count > 0u {
        var chosen = choose_points(found.normal, min(meeting.a.radius, meeting.b.radius));
        for (var k = 0u; k < 4u; k++) {
            chosen[k].w = select(chosen[k].w - dot(found.lead, found.normal), FAR, chosen[k].w == FAR);
        }
        let drift = select(0.0, FAR, any(found.lead != vec3f(0.0)));
        let manifold = Manifold(found.normal, u32(found.normal_of_b), meeting.b_position, drift, meeting.b_rotation, found.lead, found.simplex);
        contact = add_contact(index, pair, meeting, manifold, chosen, carry_impulses(pair.contact, found.normal, chosen));
    }
    pairs[index].contact = contact;
    pairs[index].axis = pack_direction(rotate(meeting.a_rotation, found.normal));
}

@compute @workgroup_size(64)
fn renew_manifolds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.renewals)) { return; }
    let index = renewals[thread(id)];
    let pair = pairs[index];
    let meeting = meeting_of(pair);
    let apart = confirm(meeting, start_at(axis_of(pair, meeting), old_manifolds[pair.contact].simplex));
    let gap = apart.gap - meeting.a.rounding - meeting.b.rounding;

    candidate_count = 0u;
    var found = Found(apart.normal, false, vec3f(0.0), NONE);
    if gap <= reach_along(meeting, apart.normal) {
        if apart.simplex == NONE || gap > meeting.reach {
            queue_search(index);
            return;
        }
        found = meet_at(meeting, apart, vec3f(0.0));
    }
    keep_found(index, pair, meeting, found);
}

@compute @workgroup_size(64)
fn find_manifolds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.searches)) { return; }
    let index = searches[thread(id)];
    let pair = pairs[index];
    let meeting = meeting_of(pair);

    candidate_count = 0u;
    var found: Found;
    if pair.b == world.ground_hull {
        found = meet_ground(meeting);
    } else {
        var start = start_at(axis_of(pair, meeting), NONE);
        if pair.contact != NONE { start.simplex = old_manifolds[pair.contact].simplex; }
        found = meet_hull(meeting, start);
    }
    keep_found(index, pair, meeting, found);
}
