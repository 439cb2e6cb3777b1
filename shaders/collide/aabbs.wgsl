// Broadphase, part 1: each hull's pose, and an AABB around all that it can reach in the coming
// step.

var<storage, read> bodies: array<Body>;
var<storage, read> piece_bodies: array<u32>;
var<storage, read_write> hull_poses: array<HullPose>;
var<storage, read_write> hull_aabbs: array<BvhNode>;
var<storage, read_write> counters: Counters;

// Starts the counters of a pass, where the host has not read those of the last. `args.x` is non-zero if that was
// in the same step.
@compute @workgroup_size(1)
fn begin_pass() {
    if gate != 0u { return; }
    counters.old_pairs = atomicExchange(&counters.pairs, 0u);
    counters.old_contacts = atomicExchange(&counters.contacts, 0u);
    atomicStore(&counters.incremental_pairs, 0u);
    atomicStore(&counters.full_search_pairs, 0u);
    atomicStore(&counters.uncoloured, 0u);
    atomicStore(&counters.coloured, 0u);
    atomicStore(&counters.colouring_rounds, 0u);
    if args.x == 0u { atomicStore(&counters.any_awake, 0u); }
    counters.is_solved = 0u;
}

@compute @workgroup_size(64)
fn update_aabbs(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let hull = hulls[i];
    let owner = piece_bodies[hull.piece];
    let body = bodies[owner];
    let awake = is_moving(body.flags);
    if !awake && (body.flags & DIRTY) == 0u { return; }
    if awake && atomicLoad(&counters.any_awake) == 0u {
        atomicStore(&counters.any_awake, 1u);
    }

    let rotation = to_matrix(body.rotation);
    var low = vec3f(FAR);
    var high = vec3f(-FAR);
    for (var v = 0u; v < hull.vertex_count; v++) {
        let point = rotation * vertex(hull, v);
        low = min(low, point);
        high = max(high, point);
    }

    let arm = rotation * rest_arm(hull, body);
    let whole = round(arm);
    let cell = body.cell + vec3i(whole);
    let position = body.position + (arm - whole);
    let velocity = body.velocity + cross(body.angular_velocity, arm);
    let angular_reach = min(length(body.angular_velocity) * world.step, MAX_ANGULAR_REACH)
        * (hull.radius - hull.convex_radius);
    let centre = vec3f(cell) + position;
    let pad = abs(centre) * AABB_ROUNDING + hull.convex_radius + angular_reach + 0.5 * world.margin;
    let travel = velocity * world.step;
    hull_poses[i] =
        HullPose(position, owner, body.rotation, velocity, angular_reach, cell, body.flags & STATIC);
    hull_aabbs[i] = BvhNode(
        centre + low + min(travel, vec3f(0.0)) - pad,
        owner,
        centre + high + max(travel, vec3f(0.0)) + pad,
        (i << TAG_BITS)
            | select(0u, HAS_MOVING, awake)
            | select(0u, HAS_SCENERY, is_scenery(owner, body.flags)),
    );
    if (body.flags & ABSENT) != 0u {
        hull_aabbs[i].low = vec3f(FAR);
        hull_aabbs[i].high = vec3f(-FAR);
    }
}
