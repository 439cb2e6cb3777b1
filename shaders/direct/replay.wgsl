// The layer before, replayed as kinematic bodies, and the bodies that are left to a later one (`direct/replay.rs`
// and `removal.rs`).

// A cluster in a frame of the layer before.
struct ReplayedPose {
    rest_centre: vec3f,
    rest_cell: vec3i,
    position: vec3f,
    cell: vec3i,
    rotation: vec4f,
}

// A piece that comes or goes in the later frame, with its cluster's velocity there.
struct ReplayedChange {
    velocity: vec3f,
    piece: u32,
    spin: vec3f,
    presence: u32,
}

var<storage, read> replayed_poses: array<ReplayedPose>;
// Each piece's pose in the earlier frame and in the later. One that was not there has the later twice.
var<storage, read> replayed_pieces: array<vec2u>;
var<storage, read> replayed_changes: array<ReplayedChange>;
var<storage, read> cut_items: array<u32>;

// The arm from a replayed cluster's centre to a body's, in world axes.
fn replayed_arm(pose: ReplayedPose, body: u32) -> vec3f {
    let arm = vec3f(bodies[body].rest_cell - pose.rest_cell) + (bodies[body].rest_centre - pose.rest_centre);
    return rotate(pose.rotation, arm);
}

fn are_same_poses(a: ReplayedPose, b: ReplayedPose) -> bool {
    return all(a.rest_centre == b.rest_centre) && all(a.rest_cell == b.rest_cell)
        && all(a.position == b.position) && all(a.cell == b.cell) && all(a.rotation == b.rotation);
}

// `place` is within the pose's cell.
fn posed(old: Body, pose: ReplayedPose, place: vec3f) -> Body {
    var body = old;
    body.cell = pose.cell + vec3i(round(place));
    body.position = place - round(place);
    body.rotation = pose.rotation;
    return body;
}

// Breaks the bonds in `cut_items`, which broke on the way to the later frame. What this layer has freed is its own
// to break.
@compute @workgroup_size(64)
fn replay_breaks(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let bond = cut_items[thread(id)];
    let body = piece_bodies[bond_shapes[bond].pieces.x];
    if (cluster_flags(body) & DRIVEN_CLUSTER) == 0u || atomicExchange(&break_times[bond], 0u) != NONE { return; }
    note_cut(body);
    breaks[atomicAdd(&census.breaks, 1u)] = BondBreak(vec3f(0.0), bond, vec3f(0.0), REPLAYED_BREAK, inputs.step, 0.0);
}

// Moves each body at a steady rate between the two frames. `args.x` is the share of the way that is left, and `args.y`
// the frames in a second, as floats.
@compute @workgroup_size(64)
fn move_replayed_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || first_piece(i) == NONE || !is_replayed(first_piece(i)) { return; }
    let earlier = replayed_poses[replayed_pieces[first_piece(i)].x];
    let later = replayed_poses[replayed_pieces[first_piece(i)].y];
    let moves = !are_same_poses(earlier, later);
    if !moves && (bodies[i].flags & KINEMATIC) == 0u && (cluster_flags(i) & REMADE) == 0u { return; }
    var travel = vec3f(0.0);
    var turn = vec3f(0.0);
    if moves {
        travel = vec3f(later.cell - earlier.cell) + (later.position - earlier.position)
            + (replayed_arm(later, i) - replayed_arm(earlier, i));
        turn = to_scaled_axis(compose(later.rotation, inverse(earlier.rotation)));
    }
    let left = bitcast<f32>(args.x);
    var body = posed(woken(bodies[i]), later, later.position + replayed_arm(later, i) - travel * left);
    if moves { body.rotation = normalize(compose(from_scaled_axis(-turn * left), later.rotation)); }
    body.velocity = travel * bitcast<f32>(args.y);
    body.angular_velocity = turn * bitcast<f32>(args.y);
    body.flags = (body.flags & ~KINEMATIC) | select(0u, KINEMATIC, moves);
    bodies[i] = body;
    edited[i] = 1u;
}

// A rotation as its axis times its angle, the shorter way round.
fn to_scaled_axis(q: vec4f) -> vec3f {
    let angle = 2.0 * atan2(length(q.xyz), max(abs(q.w), 1e-12));
    return direction_or(q.xyz, vec3f(0.0)) * select(angle, -angle, q.w < 0.0);
}

fn from_scaled_axis(turn: vec3f) -> vec4f {
    let half_angle = 0.5 * length(turn);
    return vec4f(direction_or(turn, vec3f(0.0)) * sin(half_angle), cos(half_angle));
}

// Adds, removes and takes over the pieces in `replayed_changes`. Each body is marked with its last change.
@compute @workgroup_size(64)
fn take_over_pieces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let change = replayed_changes[thread(id)];
    let flags = piece_states[change.piece].flags;
    var pins = 0u;
    if change.presence == IS_GONE && (flags & (PINNED_PIECE | ABSENT_PIECE)) == PINNED_PIECE {
        pins = PINNED_PIECE | ABSENT_PIECE;
    } else if change.presence == IS_HERE && (flags & ABSENT_PIECE) != 0u {
        pins = PINNED_PIECE | DRIVEN_PIECE | REPLAYED_PIECE;
    } else if change.presence != IS_HANDED_ON || (flags & HELD_PIECE) == 0u {
        return;
    }
    release(change.piece);
    piece_states[change.piece].flags |= pins;
    atomicMax(&body_marks[piece_bodies[change.piece]], thread(id) + 1u);
}

// Gives the marked bodies their motions in the later frame, which their parts inherit.
@compute @workgroup_size(64)
fn take_over_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || atomicLoad(&body_marks[i]) == 0u { return; }
    let change = replayed_changes[atomicLoad(&body_marks[i]) - 1u];
    let pose = replayed_poses[replayed_pieces[change.piece].y];
    var body = posed(bodies[i], pose, pose.position + replayed_arm(pose, i));
    body.velocity = change.velocity + cross(change.spin, replayed_arm(pose, i));
    body.angular_velocity = change.spin;
    bodies[i] = body;
    request(i, TAKEN_OVER);
}

// A dynamic body that has no piece of this layer leaves. It keeps its velocity for one frame, which the later layer
// goes on from. The bodies are marked with their first pieces of this layer.
@compute @workgroup_size(64)
fn hand_on_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if (cluster_flags(i) & HANDED_ON) != 0u {
        stop_body(i);
    } else if (bodies[i].flags & STATIC) == 0u && first_piece(i) == NONE {
        take_away(i, HANDED_ON);
    }
}
