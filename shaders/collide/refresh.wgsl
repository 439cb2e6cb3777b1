// Settles the easy pairs from what the last step knew, and queues the rest for `manifold.wgsl`.
// Keeping them apart stops one hard pair from holding up its whole subgroup.

var<storage, read> bodies: array<Body>;
var<storage, read> old_pairs: array<Pair>;
var<storage, read> old_pair_ranges: array<vec2u>;
// The pairs of bodies that joints keep from colliding, in order.
var<storage, read> excluded: array<vec2u>;

// Points are found afresh once the hulls have moved by this part of the margin.
const REUSE_DRIFT = 0.5;
// Charged each step, so that rounding errors cannot pile up in a contact that lies still.
const AGEING = REUSE_DRIFT / 2048.0;

// The pair's place in the last step, or NONE. Either hull may have found it.
fn find_old(pair: Pair) -> u32 {
    let first = old_pair_ranges[pair.a];
    let second = old_pair_ranges[pair.b];
    let count = first.y + second.y;
    if count == 0u { return NONE; }
    var found = NONE;
    var i = 0u;
    loop {
        let nth = four_from(i, count);
        let at = select(second.x + nth - first.y, first.x + nth, nth < vec4u(first.y));
        let keys = vec4u(old_pairs[at.x].key, old_pairs[at.y].key, old_pairs[at.z].key, old_pairs[at.w].key);
        let hits = select(vec4u(NONE), at, keys == vec4u(pair.key));
        found = min(min(hits.x, hits.y), min(hits.z, hits.w));
        continuing { i += 4u; break if i >= count || found != NONE; }
    }
    return found;
}

fn is_excluded(meeting: Meeting) -> bool {
    let wanted = vec2u(min(meeting.body_a, meeting.body_b), max(meeting.body_a, meeting.body_b));
    var range = vec2u(0u, world.excluded_count);
    while range.x < range.y {
        let middle = (range.x + range.y) / 2u;
        let pair = excluded[middle];
        if all(pair == wanted) { return true; }
        let is_before = pair.x < wanted.x || (pair.x == wanted.x && pair.y < wanted.y);
        range = select(vec2u(range.x, middle), vec2u(middle + 1u, range.y), is_before);
    }
    return false;
}

struct Followed {
    manifold: Manifold,
    points: Points,
}

// Carries an old contact along with the hulls.
fn follow(contact: u32, meeting: Meeting) -> Followed {
    let old = old_manifolds[contact];
    let turn = compose(meeting.b_rotation, inverse(old.b_rotation));
    let normal = select(old.normal, normalize(rotate(turn, old.normal)), old.normal_of_b != 0u);
    var found = old_points[contact];
    var moved = 0.0;
    for (var k = 0u; k < 4u; k++) {
        let point = found[k];
        if point.w < FAR {
            let before = point.xyz + old.normal * point.w;
            let after = meeting.b_position + rotate(turn, before - old.b_position);
            moved = max(moved, squared(after - before));
            found[k].w = dot(after - point.xyz, normal);
        }
    }
    let drift = old.drift + sqrt(moved) + 2.0 * length(turn.xyz) * min(meeting.a.radius, meeting.b.radius);
    return Followed(Manifold(normal, old.normal_of_b, meeting.b_position, drift, meeting.b_rotation, vec3f(0.0), old.simplex), found);
}

// Returns the pair's contact. A queued pair keeps its old one for now.
fn settle(index: u32, pair: Pair, meeting: Meeting) -> u32 {
    let a_passes = bodies[meeting.body_a].passes_through;
    let b_passes = bodies[meeting.body_b].passes_through;
    let flags = vec2u(bodies[meeting.body_a].flags, bodies[meeting.body_b].flags);
    if ((flags.x & flags.y & REPLAYED) | ((flags.x | flags.y) & ABSENT)) != 0u { return NONE; }
    if a_passes == meeting.body_b || b_passes == meeting.body_a || is_excluded(meeting) { return NONE; }

    if pair.contact != NONE {
        var followed = follow(pair.contact, meeting);
        let awake = is_moving(bodies[meeting.body_a].flags) || is_moving(bodies[meeting.body_b].flags);
        let scale = min(world.margin, 0.1 * min(meeting.a.radius, meeting.b.radius));
        followed.manifold.drift = select(0.0, followed.manifold.drift + AGEING * scale, awake);
        let coming = length(meeting.travel) + meeting.reach - world.margin;
        if followed.manifold.drift + coming < REUSE_DRIFT * scale || !awake {
            return add_contact(index, pair, meeting, followed.manifold, followed.points, old_impulses[pair.contact]);
        }
        if followed.manifold.simplex != NONE {
            renewals[atomicAdd(&counters.renewals, 1u)] = index;
            return pair.contact;
        }
    } else if pair.b != world.ground_hull {
        let axis = axis_of(pair, meeting);
        let gap = dot(meeting.b_position, axis) - reach_bound(meeting.a, axis) - reach_bound(meeting.b, unrotate(meeting.b_rotation, -axis));
        if gap - meeting.a.rounding - meeting.b.rounding > reach_along(meeting, axis) { return NONE; }
    }
    queue_search(index);
    return pair.contact;
}

@compute @workgroup_size(64)
fn refresh_pairs(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.pairs)) { return; }
    var pair = Pair(pairs[i].a, pairs[i].b, NONE, 0u, pairs[i].a ^ pairs[i].b);
    let meeting = meeting_of(pair);
    let old = find_old(pair);
    if old == NONE {
        pair.axis = pack_direction(direction_or(rotate(meeting.a_rotation, meeting.b_position), vec3f(0.0, 1.0, 0.0)));
    } else {
        pair.contact = old_pairs[old].contact;
        pair.axis = old_pairs[old].axis;
    }
    pairs[i].axis = pair.axis;
    pairs[i].contact = settle(i, pair, meeting);
}
