// A joint, as `linkage.rs` describes it.

const MAX_ROWS = 9u;

const MEASURE_Z = 2u;
const MEASURE_TWIST = 3u;
const MEASURE_SWING = 6u;
const MEASURE_DISTANCE = 7u;

const LOCK = 0u;
const LIMIT = 1u;
const SPRING = 2u;
const MOTOR = 3u;

struct Joint {
    // From each body's centre of mass at frame 0. `a` is the base.
    arm_a: vec3f,
    body_a: u32,
    arm_b: vec3f,
    body_b: u32,
    frame_a: vec4f,
    frame_b: vec4f,
    // Each body's mass over the part of it that this joint may use.
    shares: vec2f,
    // Zero where the slot is vacant.
    row_count: u32,
    // It changes when the slot gets another joint.
    serial: u32,
    // The law's numbers, and then eight times the law plus the measure.
    rows: array<vec4f, MAX_ROWS>,
}

struct JointState {
    force: vec3f,
    distance: f32,
    torque: vec3f,
    angle: f32,
    point: vec3f,
    serial: u32,
}
