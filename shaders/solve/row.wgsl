// Solves one row: soft contacts, then friction. `SWEEP` says which of three sweeps this is.

// Pushes overlapping bodies apart like a stiff, damped spring.
const PUSH = 0u;
// Takes back the speed that pushing added, once the bodies have moved.
const RELAX = 1u;
// Gives impacts their rebound, at the end of the step.
const BOUNCE = 2u;

const BOUNCE_ROUNDS = 4u;
// How far a firm contact still yields once it is deep, against others.
const FIRM_GIVE = 0.1;

struct Ends {
    a: Mover,
    b: Mover,
}

// The Jacobian of a direction at a point, and the response to a unit impulse along it.
struct Axis {
    direction: vec3f,
    lever_a: vec3f,
    lever_b: vec3f,
    spin_a: vec3f,
    spin_b: vec3f,
    mass: f32,
}

fn make_axis(ends: Ends, direction: vec3f, lever_a: vec3f, lever_b: vec3f) -> Axis {
    let spin_a = spin_from(ends.a, lever_a);
    let spin_b = spin_from(ends.b, lever_b);
    let ease = (ends.a.inverse_mass + ends.b.inverse_mass) * squared(direction) + dot(lever_a, spin_a) + dot(lever_b, spin_b);
    return Axis(direction, lever_a, lever_b, spin_a, spin_b, 1.0 / max(ease, 1e-30));
}

fn axis_at(ends: Ends, row: Row, arm: vec3f, direction: vec3f) -> Axis {
    return make_axis(ends, direction, cross(arm, direction), cross(arm + row.offset, direction));
}

fn speed_along(ends: Ends, axis: Axis) -> f32 {
    return dot(ends.b.velocity - ends.a.velocity, axis.direction) + dot(ends.b.spin, axis.lever_b) - dot(ends.a.spin, axis.lever_a);
}

fn apply_along(ends: ptr<function, Ends>, axis: Axis, impulse: f32) {
    (*ends).a.velocity -= axis.direction * (impulse * (*ends).a.inverse_mass);
    (*ends).b.velocity += axis.direction * (impulse * (*ends).b.inverse_mass);
    (*ends).a.spin -= axis.spin_a * impulse;
    (*ends).b.spin += axis.spin_b * impulse;
}

// Where a row's points are, and how far apart.
struct Footing {
    arms: mat4x3f,
    gaps: vec4f,
}

// How much each gap has opened since the step began.
fn opening(ends: Ends, row: Row, arms: mat4x3f) -> vec4f {
    let at_centre = dot(ends.b.shift - ends.a.shift + cross(ends.b.turn, row.offset), row.normal);
    return at_centre + cross(row.normal, ends.b.turn - ends.a.turn) * arms;
}

// Only deep points stiffen: on ground that was hard throughout, round pieces would rock for ever.
fn give_at(row: Row, gap: f32) -> f32 {
    let depth = select(0.0, saturate(-gap / world.margin - 0.5), (row.flags & FIRM) != 0u);
    return world.give * mix(1.0, FIRM_GIVE, depth);
}

// Returns the point's new impulse. A gap may close in this substep, but no further.
fn solve_point(ends: ptr<function, Ends>, row: Row, arm: vec3f, gap: f32, impulse: f32) -> f32 {
    let axis = axis_at(*ends, row, arm, row.normal);
    let speed = speed_along(*ends, axis);
    var change = -axis.mass * (speed + min(max(gap, 0.0) / world.substep, 1e6));
    if SWEEP == PUSH {
        let bias = max(world.bias_rate * gap, -world.push_speed);
        let give = give_at(row, gap);
        change = select(change, -axis.mass * (1.0 - give) * (speed + bias) - give * impulse, gap < 0.0);
    }
    let solved = max(impulse + change, 0.0);
    apply_along(ends, axis, solved - impulse);
    return solved;
}

// Stepping along the slip, then clamping to the cone, settles on true Coulomb friction.
fn solve_friction(ends: ptr<function, Ends>, row: Row, impulse: vec3f, limit: f32) -> vec3f {
    let arm_b = row.friction_arm + row.offset;
    let velocity = (*ends).b.velocity + cross((*ends).b.spin, arm_b) - (*ends).a.velocity - cross((*ends).a.spin, row.friction_arm);
    let slip = velocity - row.normal * dot(velocity, row.normal);
    let wanted = impulse - slip * axis_at(*ends, row, row.friction_arm, direction_or(slip, row.normal)).mass;
    let solved = wanted * min(1.0, limit / max(length(wanted), 1e-18));
    apply_along(ends, axis_at(*ends, row, row.friction_arm, solved - impulse), 1.0);
    return solved;
}

fn solve_twist(ends: ptr<function, Ends>, row: Row, impulse: f32, limit: f32) -> f32 {
    let axis = make_axis(*ends, vec3f(0.0), row.normal, row.normal);
    let solved = clamp(impulse - axis.mass * speed_along(*ends, axis), -limit, limit);
    apply_along(ends, axis, solved - impulse);
    return solved;
}

fn solve_contact(ends: ptr<function, Ends>, row: Row, footing: Footing, before: Impulses) -> Impulses {
    var after = before;
    after.normal.x = solve_point(ends, row, footing.arms[0], footing.gaps.x, before.normal.x);
    after.normal.y = solve_point(ends, row, footing.arms[1], footing.gaps.y, before.normal.y);
    after.normal.z = solve_point(ends, row, footing.arms[2], footing.gaps.z, before.normal.z);
    after.normal.w = solve_point(ends, row, footing.arms[3], footing.gaps.w, before.normal.w);
    let limit = row.friction * sum4(after.normal);
    after.twist = solve_twist(ends, row, before.twist, limit * row.twist_radius);
    after.friction = solve_friction(ends, row, before.friction, limit);
    return after;
}

fn bounce_point(ends: ptr<function, Ends>, row: Row, arm: vec3f, gap: f32, rebound: f32, impulse: f32) -> f32 {
    let axis = axis_at(*ends, row, arm, row.normal);
    let landed = rebound > 0.0 && gap < row.landing_gap;
    let solved = select(0.0, max(impulse + axis.mass * (rebound - speed_along(*ends, axis)), 0.0), landed);
    apply_along(ends, axis, solved - impulse);
    return solved;
}

// Returns the impulse that it adds. Several rounds let a face that lands flat leave flat.
fn bounce_contact(ends: ptr<function, Ends>, row: Row, footing: Footing, rebounds: vec4f) -> f32 {
    var added = vec4f(0.0);
    for (var round = 0u; round < BOUNCE_ROUNDS; round++) {
        added.x = bounce_point(ends, row, footing.arms[0], footing.gaps.x, rebounds.x, added.x);
        added.y = bounce_point(ends, row, footing.arms[1], footing.gaps.y, rebounds.y, added.y);
        added.z = bounce_point(ends, row, footing.arms[2], footing.gaps.z, rebounds.z, added.z);
        added.w = bounce_point(ends, row, footing.arms[3], footing.gaps.w, rebounds.w, added.w);
    }
    return sum4(added);
}
