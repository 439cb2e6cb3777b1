// The solver's own records. Rows are the contacts that it solves, laid out by colour.

// A body for the length of a step.
struct Mover {
    velocity: vec3f,
    // Zero for a body that cannot move, which is never written.
    inverse_mass: f32,
    spin: vec3f,
    gravity_scale: f32,
    // Since the step began. Gaps follow from these, so large coordinates cost no precision.
    shift: vec3f,
    turn: vec3f,
    // The inverse inertia in world space: xx, yy, zz and then yz, zx, xy.
    diagonal: vec3f,
    off_diagonal: vec3f,
}

fn spin_from(mover: Mover, torque: vec3f) -> vec3f {
    return mover.diagonal * torque + mover.off_diagonal.zxy * torque.yzx + mover.off_diagonal.yzx * torque.zxy;
}

struct Row {
    normal: vec3f,
    friction: f32,
    offset: vec3f,
    twist_radius: f32,
    // Friction acts at one place for the whole contact.
    friction_arm: vec3f,
    // Impulses that stop a blow are not applied again in the next substep: they would bounce it.
    is_impact: u32,
    body_a: u32,
    body_b: u32,
    // A point is stopped as much as one substep's travel short of the surface.
    landing_gap: f32,
}

// All that a row does to its bodies in one substep, with which the next one starts.
struct Push {
    on_b: vec3f,
    // The normal impulse so far in this step.
    total: f32,
    // On `a` and on `b`.
    torques: array<vec3f, 2>,
}

fn push_of(row: Row, arms: Points, impulses: Impulses, total: f32) -> Push {
    let pressed = mat4x3f(arms[0].xyz, arms[1].xyz, arms[2].xyz, arms[3].xyz) * impulses.normal;
    let kept = f32(row.is_impact == 0u);
    let on_b = kept * (row.normal * sum4(impulses.normal) + impulses.friction);
    let about_a = kept * (cross(pressed, row.normal) + cross(row.friction_arm, impulses.friction) + row.normal * impulses.twist);
    return Push(on_b, total, array(-about_a, about_a + cross(row.offset, on_b)));
}

const BURDEN_ROUNDS = 4u;

struct Bearing {
    // The contacts that hold it up.
    supports: atomic<u32>,
    // After each round. The bits of positive floats order as the floats do.
    burden: array<atomic<u32>, BURDEN_ROUNDS>,
    grounded: array<atomic<u32>, BURDEN_ROUNDS>,
}
