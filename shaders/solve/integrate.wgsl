// What happens to each body in a step: semi-implicit Euler integration, warm starting, and the
// start and end of a step.

var<storage, read> external_forces: array<ExternalForce>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> solver_bodies: array<SolverBody>;
var<storage, read> hulls: array<Hull>;
var<storage, read_write> orientations: array<Orientation>;
var<storage, read_write> body_colouring: array<BodyColouring>;
var<storage, read_write> stack_loads: array<StackLoad>;
var<storage, read> woken_islands: array<u32>;
var<storage, read> body_constraints: array<u32>;
var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> warm_starts: array<WarmStart>;

// Mass scaling, part 2. Sweeps pass impulses through a light body far too slowly to hold up a heavy
// one. So a squeezed body is solved as heavier than it is, and the gravity scale that this returns
// keeps its true weight.
fn scale_mass(index: u32, body: ptr<function, Body>) -> f32 {
    let is_falling = -dot((*body).velocity, world.up) > FALLING_SPEED_FACTOR * world.impact_speed;
    let grounded = atomicLoad(&stack_loads[index].grounded[MASS_SCALING_ROUNDS - 1u]) != 0u
        && !is_falling;
    let supported_mass =
        bitcast<f32>(atomicLoad(&stack_loads[index].supported_mass[MASS_SCALING_ROUNDS - 1u]));
    let needed = max((*body).mass, select(0.0, supported_mass / MAX_MASS_RATIO, grounded));
    (*body).flags = ((*body).flags & ~GROUNDED) | select(0u, GROUNDED, grounded);
    (*body).supported_mass = supported_mass;
    (*body).solver_mass = max(needed, DECAY_PER_STEP * (*body).solver_mass);
    return (*body).mass / needed;
}

@compute @workgroup_size(64)
fn begin_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var body = bodies[i];
    body.flags &= ~DIRTY;
    if (body.flags & ASLEEP) != 0u && woken_islands[body.island] != 0u {
        body.flags &= ~ASLEEP;
        bodies[i].sleep_time = 0.0;
        bodies[i].settling_time = 0.0;
    }
    var solver_body = SolverBody();
    let axes = compose(body.rotation, body.principal_axes);
    var orientation = Orientation(vec4f(0.0, 0.0, 0.0, 1.0), axes, vec2f(1.0), 0u);
    if is_moving(body.flags) {
        solver_body.velocity = body.velocity;
        solver_body.angular_velocity = body.angular_velocity;
    }
    if is_awake(body.flags) {
        solver_body.gravity_scale = scale_mass(i, &body);
        solver_body.inverse_mass = 1.0 / body.solver_mass;
        let core = hulls[body.core_hull];
        orientation.is_ball = u32(core.convex_radius > 0.0 && core.piece_mass == body.mass);
        orientation.moments = body.principal_inertia.xz / body.principal_inertia.y;
        let m = to_matrix(axes);
        let inverse_inertia = body.mass * solver_body.inverse_mass / body.principal_inertia;
        solver_body.inverse_inertia_diagonal =
            mat3x3f(m[0] * m[0], m[1] * m[1], m[2] * m[2]) * inverse_inertia;
        solver_body.inverse_inertia_off_diagonal =
            mat3x3f(m[0].yzx * m[0].zxy, m[1].yzx * m[1].zxy, m[2].yzx * m[2].zxy) * inverse_inertia;
    }
    solver_bodies[i] = solver_body;
    orientations[i] = orientation;
    bodies[i].flags = body.flags;
    bodies[i].supported_mass = body.supported_mass;
    bodies[i].solver_mass = body.solver_mass;
}

// Warm-starts the overflow constraints. They have no colour by which their bodies
// could gather them.
@compute @workgroup_size(64)
fn warm_start_overflow(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let i = dispatches[OVERFLOW].first + thread(id);
    let has_impulse = thread(id) < dispatches[OVERFLOW].count
        && any(warm_starts[i].linear_impulse != vec3f(0.0));
    choose_hubs(lane, has_impulse, i);
    if has_impulse {
        let warm_start = warm_starts[i];
        accumulate_impulse(
            constraints[i].body_a, -warm_start.linear_impulse, warm_start.angular_impulses[0],
        );
        accumulate_impulse(
            constraints[i].body_b, warm_start.linear_impulse, warm_start.angular_impulses[1],
        );
    }
    flush_hubs(lane);
}

fn accumulate_impulse(body: u32, impulse: vec3f, torque: vec3f) {
    let solver_body = solver_bodies[body];
    if solver_body.inverse_mass > 0.0 {
        count_split(body);
        accumulate_through_hubs(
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

// Applies damping, gravity, the warm start and, if `args.x` is set, the external forces. Each body
// gathers its constraints' last impulses, so one dispatch serves all colours.
@compute @workgroup_size(64)
fn integrate_velocities(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let solver_body = solver_bodies[i];
    if solver_body.inverse_mass == 0.0 { return; }
    var impulse = vec3f(0.0);
    var torque = vec3f(0.0);
    for (var colours = atomicLoad(&body_colouring[i].colours); colours != 0u; colours &= colours - 1u) {
        let slot = body_constraints[firstTrailingBit(colours) * counts.ground_body + i];
        impulse += warm_starts[slot / 2u].linear_impulse * select(-1.0, 1.0, slot % 2u == 1u);
        torque += warm_starts[slot / 2u].angular_impulses[slot % 2u];
    }
    if args.x != 0u {
        impulse += external_forces[i].force * world.substep;
        torque += external_forces[i].torque * world.substep;
    }
    solver_bodies[i].velocity = solver_body.velocity * world.linear_retention
        + world.gravity * (solver_body.gravity_scale * world.substep)
        + impulse * solver_body.inverse_mass;
    solver_bodies[i].angular_velocity = solver_body.angular_velocity * world.angular_retention
        + inverse_inertia_times(solver_body, torque);
}

@compute @workgroup_size(64)
fn integrate_positions(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_moving(bodies[i].flags) { return; }
    let angular_velocity = solver_bodies[i].angular_velocity;
    solver_bodies[i].delta_position += solver_bodies[i].velocity * world.substep;
    solver_bodies[i].delta_rotation += angular_velocity * world.substep;
    var orientation = orientations[i];
    let own = unrotate(axes_in_solver_frame(orientation), angular_velocity);
    let free = rotate_freely(own, orientation.moments, world.substep);
    let rotation = vec4f(rotate(orientation.axes, free.rotation.xyz), free.rotation.w);
    orientation.turn = normalize(compose(orientation.turn, rotation));
    orientations[i].turn = orientation.turn;
    solver_bodies[i].angular_velocity = rotate(axes_in_solver_frame(orientation), free.angular_velocity);
}

// How far a small rotation carries a body's outer parts. A rod's turn about its own axis counts little.
fn arc_length(rotation: vec3f, axes: vec4f, squared_radii: vec3f) -> f32 {
    let own = unrotate(axes, rotation);
    return sqrt(dot(own * own, squared_radii));
}

fn axes_in_solver_frame(orientation: Orientation) -> vec4f {
    let in_world = compose(orientation.turn, orientation.axes);
    return select(orientation.axes, in_world, orientation.is_ball != 0u);
}

@compute @workgroup_size(64)
fn end_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let solver_body = solver_bodies[i];
    if !is_moving(bodies[i].flags) { return; }
    let position = bodies[i].position + solver_body.delta_position;
    bodies[i].cell += vec3i(round(position));
    bodies[i].position = position - round(position);
    bodies[i].rotation = normalize(compose(orientations[i].turn, bodies[i].rotation));
    bodies[i].velocity = solver_body.velocity;
    bodies[i].angular_velocity = rotate(solver_frame(orientations[i]), solver_body.angular_velocity);

    // The sleep timer goes by distance, not speed, so that a heap sleeps although a piece in it
    // jitters. Once a body is ready to sleep, its past motion fades. Otherwise the slightest creep
    // would restart its timer now and then, and in a large heap some timer would always be running.
    let is_ready = bodies[i].sleep_time >= SECONDS_TO_SLEEP;
    let remembered = 1.0 - f32(is_ready) * min(world.step / SECONDS_TO_SLEEP, 1.0);
    let squared_radii = bodies[i].principal_inertia * (3.0 / bodies[i].mass);
    let axes = orientations[i].axes;
    let translation = bodies[i].sleep_translation * remembered + solver_body.delta_position;
    let rotation = bodies[i].sleep_rotation * remembered + solver_body.delta_rotation;
    let moved = length(translation) + arc_length(rotation, axes, squared_radii);
    let speed =
        length(solver_body.velocity) + arc_length(solver_body.angular_velocity, axes, squared_radii);
    let is_settling = atomicLoad(&body_colouring[i].contacts) != 0u && speed < world.impact_speed;
    let settling_time = select(0.0, bodies[i].settling_time + world.step, is_settling);
    let distances = clamp(settling_time / SETTLING_SECONDS, 1.0, MAX_SLEEP_DISTANCES);
    let is_at_rest = max(moved, speed * world.step) <= distances * world.sleep_distance;
    bodies[i].settling_time = settling_time;
    bodies[i].sleep_time = select(0.0, bodies[i].sleep_time + world.step, is_at_rest);
    bodies[i].sleep_translation = select(vec3f(0.0), translation, is_at_rest);
    bodies[i].sleep_rotation = select(vec3f(0.0), rotation, is_at_rest);
}
