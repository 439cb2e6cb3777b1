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

// Impulses that stop a blow are not applied again in the next substep: they would bounce it.
const IMPACT = 1u;
// One of its bodies is firm.
const FIRM = 2u;

struct Row {
    normal: vec3f,
    friction: f32,
    offset: vec3f,
    twist_radius: f32,
    // Friction acts at one place for the whole contact.
    friction_arm: vec3f,
    flags: u32,
    body_a: u32,
    body_b: u32,
    // A point is stopped as much as one substep's travel short of the surface.
    landing_gap: f32,
    // From the place of friction to the farthest point.
    span: f32,
}

// A row's four points. Each sweep reads only the parts that it needs.
struct Spots {
    // Packed, across the normal and from the place of friction. Height changes no lever.
    places: vec4u,
    // As the last relaxing sweep found them. Bodies do not move before the next push.
    gaps: vec4f,
    first_gaps: vec4f,
    // The speed at which each should leave.
    rebounds: vec4f,
}

// Two directions across a normal (Duff and others, 2017).
fn tangents(n: vec3f) -> mat2x3f {
    let side = select(-1.0, 1.0, n.y >= 0.0);
    let k = -1.0 / (side + n.y);
    let xz = n.x * n.z * k;
    return mat2x3f(vec3f(1.0 + side * n.x * n.x * k, -side * n.x, side * xz), vec3f(xz, -n.z, side + n.z * n.z * k));
}

fn pack_places(row: Row, arms: mat4x3f) -> vec4u {
    let across = tangents(row.normal) * (1.0 / row.span);
    return vec4u(
        pack2x16snorm((arms[0] - row.friction_arm) * across),
        pack2x16snorm((arms[1] - row.friction_arm) * across),
        pack2x16snorm((arms[2] - row.friction_arm) * across),
        pack2x16snorm((arms[3] - row.friction_arm) * across),
    );
}

fn unpack_arms(row: Row, places: vec4u) -> mat4x3f {
    let across = tangents(row.normal) * row.span;
    return mat4x3f(
        row.friction_arm + across * unpack2x16snorm(places.x),
        row.friction_arm + across * unpack2x16snorm(places.y),
        row.friction_arm + across * unpack2x16snorm(places.z),
        row.friction_arm + across * unpack2x16snorm(places.w),
    );
}

// All that a row does to its bodies in one substep, with which the next one starts.
struct Push {
    on_b: vec3f,
    // The normal impulse so far in this step.
    total: f32,
    // On `a` and on `b`.
    torques: array<vec3f, 2>,
}

fn push_of(row: Row, arms: mat4x3f, impulses: Impulses, total: f32) -> Push {
    let pressed = arms * impulses.normal;
    let kept = f32((row.flags & IMPACT) == 0u);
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
