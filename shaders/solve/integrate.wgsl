// What happens to each body in a step: semi-implicit Euler integration, warm starting, and the
// start and end of a step.

struct ExternalForce {
    force: vec3f,
    body: u32,
    torque: vec3f,
}

var<storage, read> external_forces: array<ExternalForce>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> solver_bodies: array<SolverBody>;
var<storage, read_write> body_colouring: array<BodyColouring>;
var<storage, read_write> stack_loads: array<StackLoad>;
var<storage, read> body_constraints: array<u32>;
var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> warm_starts: array<WarmStart>;

// The solver copes with a body that carries this many times its own mass.
const MAX_MASS_RATIO = 4.0;
// A body that falls at this many times the impact speed is not being held up.
const FALLING_SPEED_FACTOR = 4.0;
// The factor by which a mass-scaled body may speed up in a step.
const MAX_SPEED_GAIN = 1.1;
// The limit is in radians. Contacts keep their anchors for a whole step, and cannot follow a faster
// rotation.
const MAX_ROTATION_PER_SUBSTEP = 1.0;
// A body that will have moved too far within this time is not at rest either.
const SLEEP_LOOKAHEAD_SECONDS = 0.05;

// Mass scaling, part 2. Sweeps pass impulses through a light body far too slowly to hold up a heavy
// one. So a squeezed body is solved as heavier than it is, and the gravity scale that this returns
// keeps its true weight. The extra mass fades over a few steps, since the impulses that it carried
// are still being applied.
fn scale_mass(index: u32, body: ptr<function, Body>) -> f32 {
    let is_falling = -dot((*body).velocity, world.up) > FALLING_SPEED_FACTOR * world.impact_speed;
    let grounded = atomicLoad(&stack_loads[index].grounded[MASS_SCALING_ROUNDS - 1u]) != 0u
        && !is_falling;
    let supported_mass =
        bitcast<f32>(atomicLoad(&stack_loads[index].supported_mass[MASS_SCALING_ROUNDS - 1u]));
    let needed = max((*body).mass, select(0.0, supported_mass / MAX_MASS_RATIO, grounded));
    (*body).flags = ((*body).flags & ~GROUNDED) | select(0u, GROUNDED, grounded);
    (*body).supported_mass = supported_mass;
    (*body).solver_mass = max(needed, 0.25 * (*body).solver_mass);
    return (*body).mass / needed;
}

@compute @workgroup_size(64)
fn begin_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var body = bodies[i];
    body.flags &= ~DIRTY;
    if (body.flags & ASLEEP) != 0u && atomicLoad(&body_colouring[body.island].woken) != 0u {
        body.flags &= ~ASLEEP;
        body.sleep_time = 0.0;
    }
    var solver_body = SolverBody();
    if is_moving(body.flags) {
        solver_body.velocity = body.velocity;
        solver_body.angular_velocity = body.angular_velocity;
    }
    if is_awake(body.flags) {
        solver_body.gravity_scale = scale_mass(i, &body);
        solver_body.inverse_mass = 1.0 / body.solver_mass;
        let axes = to_matrix(compose(body.rotation, body.principal_axes));
        let inverse_inertia = body.mass * solver_body.inverse_mass / body.principal_inertia;
        solver_body.inverse_inertia_diagonal =
            mat3x3f(axes[0] * axes[0], axes[1] * axes[1], axes[2] * axes[2]) * inverse_inertia;
        solver_body.inverse_inertia_off_diagonal = mat3x3f(
            axes[0].yzx * axes[0].zxy, axes[1].yzx * axes[1].zxy, axes[2].yzx * axes[2].zxy,
        ) * inverse_inertia;
    }
    solver_bodies[i] = solver_body;
    bodies[i] = body;
}

// Integrates Euler's equations, I dω/dt = -ω × I ω, by the implicit midpoint rule. The result is
// scaled so that the kinetic energy is exactly kept.
fn apply_gyroscopic_torque(
    angular_velocity: vec3f, axes: vec4f, principal_inertia: vec3f,
) -> vec3f {
    let inertia = principal_inertia
        / max(principal_inertia.x, max(principal_inertia.y, principal_inertia.z));
    let before = unrotate(axes, angular_velocity);
    let rate = world.substep * (inertia.yzx - inertia.zxy) / inertia;
    var after = before;
    for (var i = 0u; i < 3u; i++) {
        let middle = 0.5 * (before + after);
        after = before + rate * middle.yzx * middle.zxy;
    }
    let energies = vec2f(dot(before, inertia * before), dot(after, inertia * after));
    return select(
        angular_velocity,
        rotate(axes, after) * sqrt(energies.x / max(energies.y, 1e-30)),
        energies.y > 1e-12,
    );
}

// Warm-starts the overflow constraints, from `args.x`. They have no colour by which their bodies
// could gather them.
@compute @workgroup_size(64)
fn warm_start_overflow(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let i = args.x + thread(id);
    let warm_start = warm_starts[i];
    if all(warm_start.linear_impulse == vec3f(0.0)) { return; }
    accumulate_impulse(
        constraints[i].body_a, -warm_start.linear_impulse, warm_start.angular_impulses[0],
    );
    accumulate_impulse(
        constraints[i].body_b, warm_start.linear_impulse, warm_start.angular_impulses[1],
    );
}

fn accumulate_impulse(body: u32, impulse: vec3f, torque: vec3f) {
    let solver_body = solver_bodies[body];
    if solver_body.inverse_mass > 0.0 {
        atomicStore(&accumulators[body].split_count, 1u);
        accumulate(
            body, impulse * solver_body.inverse_mass, inverse_inertia_times(solver_body, torque),
        );
    }
}

@compute @workgroup_size(64)
fn apply_accumulators(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if atomicLoad(&accumulators[i].split_count) == 0u { return; }
    atomicStore(&accumulators[i].split_count, 0u);
    solver_bodies[i].velocity += take_vector(i, 0u);
    solver_bodies[i].angular_velocity += take_vector(i, 6u);
}

// Applies gravity, the gyroscopic torque and the warm start. Each body gathers its constraints'
// last impulses, so one dispatch serves all colours.
@compute @workgroup_size(64)
fn integrate_velocities(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let solver_body = solver_bodies[i];
    if solver_body.inverse_mass == 0.0 { return; }
    var impulse = vec3f(0.0);
    var torque = vec3f(0.0);
    for (var colours = atomicLoad(&body_colouring[i].colours); colours != 0u; colours &= colours - 1u) {
        let slot = body_constraints[firstTrailingBit(colours) * world.ground_body + i];
        impulse += warm_starts[slot / 2u].linear_impulse * select(-1.0, 1.0, slot % 2u == 1u);
        torque += warm_starts[slot / 2u].angular_impulses[slot % 2u];
    }
    let angular_velocity = apply_gyroscopic_torque(
        solver_body.angular_velocity,
        compose(bodies[i].rotation, bodies[i].principal_axes),
        bodies[i].principal_inertia,
    );
    solver_bodies[i].velocity = solver_body.velocity
        + world.gravity * (solver_body.gravity_scale * world.substep)
        + impulse * solver_body.inverse_mass;
    solver_bodies[i].angular_velocity = angular_velocity
        + inverse_inertia_times(solver_body, torque);
}

@compute @workgroup_size(64)
fn apply_external_forces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let load = external_forces[thread(id)];
    let solver_body = solver_bodies[load.body];
    solver_bodies[load.body].velocity += load.force * (solver_body.inverse_mass * world.substep);
    solver_bodies[load.body].angular_velocity +=
        inverse_inertia_times(solver_body, load.torque * world.substep);
}

@compute @workgroup_size(64)
fn integrate_positions(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_moving(bodies[i].flags) { return; }
    let rotation = solver_bodies[i].angular_velocity * world.substep;
    solver_bodies[i].delta_position += solver_bodies[i].velocity * world.substep;
    solver_bodies[i].delta_rotation += rotation;
    // The series of tan(angle / 2) / angle: a device's own sine is coarse near zero.
    let angle_squared = min(length_squared(rotation), 4.0);
    let scale = 0.5 + angle_squared * (1.0 / 24.0 + angle_squared / 240.0);
    bodies[i].rotation = normalize(compose(vec4f(rotation * scale, 1.0), bodies[i].rotation));
}

@compute @workgroup_size(64)
fn end_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let solver_body = solver_bodies[i];
    if !is_moving(bodies[i].flags) { return; }
    let rate = length(solver_body.angular_velocity);
    // A rigid wedge would shoot a squeezed body out, where real rubble crumbles.
    let max_speed = MAX_SPEED_GAIN
        * max(length(bodies[i].velocity), sqrt(9.81 * world.length_scale));
    let is_mass_scaled = bodies[i].solver_mass > 2.0 * bodies[i].mass;
    let kept =
        select(1.0, min(1.0, max_speed / max(length(solver_body.velocity), 1e-9)), is_mass_scaled);
    bodies[i].position += solver_body.delta_position;
    bodies[i].velocity = solver_body.velocity * kept;
    bodies[i].angular_velocity = solver_body.angular_velocity
        * min(kept, MAX_ROTATION_PER_SUBSTEP / max(rate * world.substep, 1e-9));

    // The sleep timer goes by distance, not speed, so that a heap sleeps although a piece in it
    // jitters.
    let inertia = bodies[i].principal_inertia;
    let radius = sqrt((inertia.x + inertia.y + inertia.z) / bodies[i].mass);
    let translation = bodies[i].sleep_translation + solver_body.delta_position;
    let rotation = bodies[i].sleep_rotation + solver_body.delta_rotation;
    let moved = length(translation) + length(rotation) * radius;
    let predicted = (length(solver_body.velocity) + rate * radius) * SLEEP_LOOKAHEAD_SECONDS;
    let is_at_rest = max(moved, predicted) <= world.sleep_distance;
    bodies[i].sleep_time = select(0.0, bodies[i].sleep_time + world.step, is_at_rest);
    bodies[i].sleep_translation = select(vec3f(0.0), translation, is_at_rest);
    bodies[i].sleep_rotation = select(vec3f(0.0), rotation, is_at_rest);
}
