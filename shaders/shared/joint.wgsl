// A joint is a few rows, as in `joint_table.rs`. Each row applies a law to one measure of the
// bodies' relative pose. `solve/joints.wgsl` has the equations.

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
    rows: array<vec4f, MAX_JOINT_ROWS>,
    // Where the base is the world, its anchor is `arm_a` within this cell.
    world_cell: vec3i,
    // Non-zero if it keeps its bodies from colliding.
    excludes: u32,
}

// The offset from the centre of mass of a joint's base to that of its body, as the step began.
fn centre_offset(joint: Joint) -> vec3f {
    return vec3f(bodies[joint.body_b].cell - bodies[joint.body_a].cell - joint.world_cell)
        + (bodies[joint.body_b].position - bodies[joint.body_a].position);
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

// A run of pins (`solve/chains.wgsl`). One with none is vacant.
struct Chain {
    first_pin: u32,
    pin_count: u32,
    // How many chains end on this one's first body, and on its last. They split its mass.
    end_splits: vec2f,
}
