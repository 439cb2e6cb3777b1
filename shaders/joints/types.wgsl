// The scene's own joints (`solve/joints.rs`), which come first among all. An *end* is twice a joint's index, plus
// one at its `b`.

// What never changes of a joint.
struct JointShape {
    // The arms lead from each piece's centre to its anchor. The world's anchor is `arm_a` within `world_cell`.
    arm_a: vec3f,
    piece_a: u32,
    arm_b: vec3f,
    piece_b: u32,
    world_cell: vec3i,
    length: f32,
    // The range of its stops.
    first_stop: u32,
    end_stop: u32,
    // The stop of the tether that runs through it, or `NONE`.
    tether_stop: u32,
    flags: u32,
}

// What the scene prescribes for a joint in one step.
struct JointLaw {
    frame_a: vec4f,
    frame_b: vec4f,
    rows: array<vec4f, MAX_JOINT_ROWS>,
    // The force, torque, distance and angle at which it breaks.
    limits: vec4f,
    row_count: u32,
    // One more than the step in which the law was last sent.
    sent_in: u32,
}

// What a frame has of a joint.
struct JointOutcome {
    force: vec3f,
    status: u32,
    torque: vec3f,
    // The rows that pass nothing, as bits.
    released_rows: u32,
}

// `solve/recent_load.rs` explains it.
struct RecentLoad {
    smoothed: SpatialVector,
    peak: SpatialVector,
    seconds_since_peak: f32,
}

// They start as zeros in each rebinding.
struct JointCounters {
    have_pins_changed: atomic<u32>,
    // The lengths of `chains`, `pins` and `vacant_storeys`, and how many of the last have been taken.
    chains: atomic<u32>,
    pins: atomic<u32>,
    vacant: atomic<u32>,
    taken: atomic<u32>,
}

var<storage, read_write> bodies: array<Body>;
var<storage, read_write> joints: array<Joint>;
var<storage, read> joint_states: array<JointState>;
var<storage, read> joint_shapes: array<JointShape>;
var<storage, read> joint_laws: array<JointLaw>;
var<storage, read_write> joint_outcomes: array<JointOutcome>;
var<storage, read_write> recent_loads: array<RecentLoad>;
var<storage, read_write> joint_counters: JointCounters;

fn bodies_of(pieces: vec2u) -> vec2u {
    return vec2u(piece_bodies[pieces.x], piece_bodies[pieces.y]);
}

fn pieces_of_joint(joint: u32) -> vec2u {
    return vec2u(joint_shapes[joint].piece_a, joint_shapes[joint].piece_b);
}

fn is_remade(ends: vec2u) -> bool {
    return ((cluster_flags(ends.x) | cluster_flags(ends.y)) & REMADE) != 0u;
}

fn can_move_apart(ends: vec2u) -> bool {
    return ends.x != ends.y && ((bodies[ends.x].flags | bodies[ends.y].flags) & ABSENT) == 0u;
}

// Whether a joint between these bodies has anything to do.
fn needs_rows(ends: vec2u) -> bool {
    return can_move_apart(ends) && (bodies[ends.x].flags & bodies[ends.y].flags & STATIC) == 0u;
}

// Whether a joint locks all three offsets.
fn is_pin(joint: u32) -> bool {
    return joints[joint].row_count > 2u && joints[joint].rows[2].w == f32(8u * LOCK + COORDINATE_Z);
}

// The last step's state of a joint in any slot. It is zero if the slot has had another joint since.
fn state_of(joint: u32) -> JointState {
    if joint_states[joint].serial != joints[joint].serial { return JointState(); }
    return joint_states[joint];
}

// Gives a slot its bodies, and wakes those and its old ones (`JointTable::edit`). With no rows it is vacant.
fn set_bodies(joint: u32, between: vec2u, row_count: u32) {
    let old = vec2u(joints[joint].body_a, joints[joint].body_b);
    let has_rows = vec2u(joints[joint].row_count, row_count) != vec2u(0u);
    let ends = select(vec2u(0u), between, has_rows.y);
    for (var side = 0u; side < 2u; side++) {
        if has_rows.x { request(old[side], TO_WAKE); }
        if has_rows.y { request(ends[side], TO_WAKE); }
    }
    joints[joint].serial += u32(any(old != ends));
    joints[joint].body_a = ends.x;
    joints[joint].body_b = ends.y;
    joints[joint].row_count = row_count;
}

// A load's magnitude in newtons, with its torque weighed as a force on the joint's piece.
fn size_of(load: SpatialVector, joint: u32) -> f32 {
    return length(load.linear) + length(load.angular) / piece_shapes[joint_shapes[joint].piece_b].size;
}
