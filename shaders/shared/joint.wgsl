// A joint is a few rows, as in `linkage.rs`. Each row applies a law to one measure of the bodies'
// relative pose. `solve/joints.wgsl` has the equations.

const MAX_ROWS = 9u;

// Measures 0 to 2 are offsets along the joint's axes, and 3 to 5 are angles about them.
const COORDINATE_Z = 2u;
const COORDINATE_TWIST = 3u;
const COORDINATE_SWING = 6u;
const COORDINATE_DISTANCE = 7u;

// The laws.
const LOCK = 0u;
const LIMIT = 1u;
const SPRING = 2u;
const MOTOR = 3u;

struct Joint {
    // The arms lead from each body's centre of mass to its anchor, at frame 0. `a` is the base.
    arm_a: vec3f,
    body_a: u32,
    arm_b: vec3f,
    body_b: u32,
    frame_a: vec4f,
    frame_b: vec4f,
    // Each body's mass divided by the part of it that this joint may use.
    mass_splits: vec2f,
    // The count is zero where the slot is vacant.
    row_count: u32,
    // The serial changes when the slot gets another joint.
    serial: u32,
    // A row has its law's parameters in xyz, and 8 * law + measure in w. Locks come first.
    rows: array<vec4f, MAX_ROWS>,
}

// What the host reads of a joint. The force and torque are on `b`, averaged over the step.
struct JointState {
    force: vec3f,
    distance: f32,
    torque: vec3f,
    angle: f32,
    point: vec3f,
    serial: u32,
}
