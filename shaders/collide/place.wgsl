// Each hull's pose, and a box around all that it can reach in the coming step.

var<storage, read> bodies: array<Body>;
var<storage, read> piece_bodies: array<u32>;
var<storage, read_write> placed: array<Placed>;
var<storage, read_write> boxes: array<Node>;
var<storage, read_write> counters: Counters;

@compute @workgroup_size(64)
fn place_hulls(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let hull = hulls[i];
    let owner = piece_bodies[hull.piece];
    let body = bodies[owner];
    let awake = is_moving(body.flags);
    if !awake && (body.flags & CHANGED) == 0u { return; }
    if awake && atomicLoad(&counters.any_awake) == 0u {
        atomicStore(&counters.any_awake, 1u);
    }

    let turn = to_matrix(body.rotation);
    var low = vec3f(FAR);
    var high = vec3f(-FAR);
    for (var v = 0u; v < hull.vertex_count; v++) {
        let point = turn * vertex(hull, v);
        low = min(low, point);
        high = max(high, point);
    }

    let arm = turn * (hull.centre - body.rest_centre);
    let position = body.position + arm;
    let velocity = body.velocity + cross(body.spin, arm);
    let spin_reach = min(length(body.spin) * world.step, 1.0) * (hull.radius - hull.rounding);
    let pad = hull.rounding + spin_reach + 0.5 * world.margin;
    let travel = velocity * world.step;
    placed[i] = Placed(position, owner, body.rotation, velocity, spin_reach);
    boxes[i] = Node(
        position + low + min(travel, vec3f(0.0)) - pad,
        owner,
        position + high + max(travel, vec3f(0.0)) + pad,
        (i << 1u) | u32(awake),
    );
    if (body.flags & ABSENT) != 0u {
        boxes[i].low = vec3f(FAR);
        boxes[i].high = vec3f(-FAR);
    }
}
