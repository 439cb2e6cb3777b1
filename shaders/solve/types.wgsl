// The solver's own records. Its constraints are the contacts that it solves, sorted by colour.

// A body's state for the length of a step.
struct SolverBody {
    velocity: vec3f,
    // The inverse mass is zero for a body that contacts cannot move.
    inverse_mass: f32,
    // Contacts keep their anchors and the inertia for a whole step. So the angular velocity is kept
    // in the solver frame, which is the world's as the step begins and then turns with the body.
    // There the inertia is exact throughout, and no impulse can add energy by a stale one.
    angular_velocity: vec3f,
    // Mass scaling lowers this below one, so that the body keeps its true weight.
    gravity_scale: f32,
    // The translation and the rotation vector since the step began. Gaps follow from these, so
    // large coordinates cost no precision.
    delta_position: vec3f,
    delta_rotation: vec3f,
    // The inverse inertia in the solver frame: xx, yy, zz and then yz, zx, xy.
    inverse_inertia_diagonal: vec3f,
    inverse_inertia_off_diagonal: vec3f,
}

// What a body needs to rotate through a step.
struct Orientation {
    // The rotation since the step began.
    turn: vec4f,
    // The principal axes when the step began.
    axes: vec4f,
    // The least and the greatest principal moment, each divided by the middle one.
    moments: vec2f,
    // A ball's contacts do not turn with it, so its solver frame stays the world's.
    is_ball: u32,
}

// The rotation from a body's solver frame to the world.
fn solver_frame(orientation: Orientation) -> vec4f {
    return select(orientation.turn, vec4f(0.0, 0.0, 0.0, 1.0), orientation.is_ball != 0u);
}

fn inverse_inertia_times(solver_body: SolverBody, torque: vec3f) -> vec3f {
    return solver_body.inverse_inertia_diagonal * torque
        + solver_body.inverse_inertia_off_diagonal.zxy * torque.yzx
        + solver_body.inverse_inertia_off_diagonal.yzx * torque.zxy;
}

// The bits of `ContactConstraint.flags`.
//
// An impact is not warm-started: repeating the impulse that stopped it would make it bounce.
const IMPACT = 1u;
// One of the bodies is kinematic.
const DRIVEN = 2u;
// The other bits are those of a float: the greatest normal impulse at each point, in one substep.
const MAX_IMPULSE = ~3u;

// A contact of up to four points. Its anchors lead from the centre of mass of `a`.
struct ContactConstraint {
    normal: vec3f,
    friction: f32,
    // An anchor plus this offset is the anchor from the centre of mass of `b`.
    centre_b_to_a: vec3f,
    // The greatest torque about the normal, for each unit of normal force.
    twist_lever: f32,
    // Friction acts at one point for the whole contact.
    friction_anchor: vec3f,
    flags: u32,
    body_a: u32,
    body_b: u32,
    // The greatest torque against rolling, for each unit of normal force.
    rolling_lever: f32,
    // The distance from the friction anchor to the farthest point.
    patch_radius: f32,
}

fn max_impulse_of(constraint: ContactConstraint) -> f32 {
    return bitcast<f32>(constraint.flags & MAX_IMPULSE);
}

// A constraint's four points. Each sweep reads only the fields that it needs.
struct ConstraintPoints {
    // Each anchor is 2 x 16 bits in the tangent plane, relative to the friction anchor. Its height
    // along the normal is left out, as that changes no lever arm.
    packed_anchors: vec4u,
    // The gaps that the last relax sweep found. Bodies do not move before the next biased sweep.
    gaps: vec4f,
    initial_gaps: vec4f,
    // The speed at which each point should separate after restitution.
    rebound_speeds: vec4f,
}

// An orthonormal basis of the tangent plane (Duff et al. 2017).
fn tangents(n: vec3f) -> mat2x3f {
    let side = select(-1.0, 1.0, n.y >= 0.0);
    let k = -1.0 / (side + n.y);
    let xz = n.x * n.z * k;
    return mat2x3f(
        vec3f(1.0 + side * n.x * n.x * k, -side * n.x, side * xz),
        vec3f(xz, -n.z, side + n.z * n.z * k),
    );
}

fn pack_anchors(constraint: ContactConstraint, anchors: mat4x3f) -> vec4u {
    let basis = tangents(constraint.normal) * (1.0 / constraint.patch_radius);
    return vec4u(
        pack2x16snorm((anchors[0] - constraint.friction_anchor) * basis),
        pack2x16snorm((anchors[1] - constraint.friction_anchor) * basis),
        pack2x16snorm((anchors[2] - constraint.friction_anchor) * basis),
        pack2x16snorm((anchors[3] - constraint.friction_anchor) * basis),
    );
}

fn unpack_anchors(constraint: ContactConstraint, packed_anchors: vec4u) -> mat4x3f {
    let basis = tangents(constraint.normal) * constraint.patch_radius;
    return mat4x3f(
        constraint.friction_anchor + basis * unpack2x16snorm(packed_anchors.x),
        constraint.friction_anchor + basis * unpack2x16snorm(packed_anchors.y),
        constraint.friction_anchor + basis * unpack2x16snorm(packed_anchors.z),
        constraint.friction_anchor + basis * unpack2x16snorm(packed_anchors.w),
    );
}

// The sum of a constraint's impulses in one substep, which warm-starts the next.
struct WarmStart {
    // The impulse on `b`.
    linear_impulse: vec3f,
    // The normal impulse so far in this step.
    total_normal_impulse: f32,
    // The angular impulses on `a` and on `b`.
    angular_impulses: array<vec3f, 2>,
}

fn warm_start_of(
    constraint: ContactConstraint,
    anchors: mat4x3f,
    impulses: ContactImpulses,
    total_normal_impulse: f32,
) -> WarmStart {
    let weighted_anchors = anchors * impulses.normal;
    let kept = f32((constraint.flags & IMPACT) == 0u);
    let linear_impulse = kept * (constraint.normal * sum4(impulses.normal) + impulses.friction);
    let about_a = kept * (cross(weighted_anchors, constraint.normal)
        + cross(constraint.friction_anchor, impulses.friction)
        + constraint.normal * impulses.twist
        + impulses.rolling);
    return WarmStart(
        linear_impulse,
        total_normal_impulse,
        array(-about_a, about_a + cross(constraint.centre_b_to_a, linear_impulse)),
    );
}

// A body's state in `mass_scaling.wgsl`.
struct StackLoad {
    // The number of contacts that hold the body up.
    supports: atomic<u32>,
    // The results of each round. Masses are stored as their bits, which order as positive floats
    // do.
    supported_mass: array<atomic<u32>, MASS_SCALING_ROUNDS>,
    grounded: array<atomic<u32>, MASS_SCALING_ROUNDS>,
}

// What wind, shaking and guides do to a body in this step, about its centre of mass.
struct ExternalForce {
    force: vec3f,
    torque: vec3f,
}

// `plan.wgsl` says which constraints each dispatch covers.
var<storage, read> dispatches: array<Dispatch>;

fn constraint_count() -> u32 {
    return dispatches[ALL_CONSTRAINTS].count;
}
