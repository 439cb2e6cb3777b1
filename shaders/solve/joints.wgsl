// Solves all joints at once, by Jacobi with mass splitting (Tonge et al. 2012). Within a joint, the
// locks are solved exactly as one block, and the other rows by projected Gauss-Seidel.
//
// In the equations, C is a row's measure, v its speed, λ its accumulated impulse, K = J M⁻¹ Jᵀ, h
// the substep and β the Baumgarte factor.

var<storage, read> joints: array<Joint>;
var<storage, read> bodies: array<Body>;
var<storage, read> solver_bodies: array<SolverBody>;
var<storage, read> orientations: array<Orientation>;
var<storage, read_write> joint_states: array<JointState>;
// Each row's impulse in one substep.
var<storage, read_write> joint_impulses: array<array<f32, MAX_JOINT_ROWS>>;
// The value at which each friction row last stuck. Held by its speed alone, it would creep.
var<storage, read_write> joint_stick_values: array<array<f32, MAX_JOINT_ROWS>>;

// The values of `args.x` in `solve_joints`.
const WARM_START_PASS = 0u;
const BIASED_PASS = 1u;
const RELAX_PASS = 2u;

struct JointPose {
    // The arms lead from each centre of mass to the anchor of `b`.
    arm_a: vec3f,
    arm_b: vec3f,
    relative: RelativePose,
    // The rotations from each body's solver frame to the world.
    frame_a: vec4f,
    frame_b: vec4f,
}

fn pose_of(i: u32) -> JointPose {
    let a = joints[i].body_a;
    let b = joints[i].body_b;
    let rotation_a = compose(orientations[a].turn, bodies[a].rotation);
    let rotation_b = compose(orientations[b].turn, bodies[b].rotation);
    let arm_a = rotate(rotation_a, joints[i].arm_a);
    let arm_b = rotate(rotation_b, joints[i].arm_b);
    let offset = centre_offset(joints[i])
        + (arm_b - arm_a) + (solver_bodies[b].delta_position - solver_bodies[a].delta_position);
    return JointPose(
        arm_a + offset,
        arm_b,
        relative_pose(offset, compose(rotation_a, joints[i].frame_a), compose(rotation_b, joints[i].frame_b)),
        solver_frame(orientations[a]),
        solver_frame(orientations[b]),
    );
}

fn row_jacobian(i: u32, row: u32, pose: JointPose) -> Jacobian {
    let is_pinned = joints[i].rows[2].w == f32(8u * LOCK + COORDINATE_Z);
    return jacobian(pose.relative, u32(joints[i].rows[row].w) % 8u, is_pinned);
}

var<private> jacobians: array<Jacobian, MAX_JOINT_ROWS>;
// The matrix K: the speed along one row that a unit impulse along another gives.
var<private> system: array<array<f32, MAX_JOINT_ROWS>, MAX_JOINT_ROWS>;
var<private> speeds: array<f32, MAX_JOINT_ROWS>;
var<private> impulse_changes: array<f32, MAX_JOINT_ROWS>;

fn law_of(i: u32, row: u32) -> u32 {
    return u32(joints[i].rows[row].w) / 8u;
}

// The angular velocity, in the solver frame, that an angular impulse in world space gives.
fn angular_response(solver_body: SolverBody, frame: vec4f, torque: vec3f) -> vec3f {
    return inverse_inertia_times(solver_body, unrotate(frame, torque));
}

fn build_system(i: u32, pose: JointPose, a: SolverBody, b: SolverBody, count: u32) {
    let spin_a = rotate(pose.frame_a, a.angular_velocity);
    let spin_b = rotate(pose.frame_b, b.angular_velocity);
    let velocity = b.velocity + cross(spin_b, pose.arm_b) - a.velocity - cross(spin_a, pose.arm_a);
    let mass_splits = joints[i].mass_splits;
    for (var row = 0u; row < count; row++) {
        let own = jacobians[row];
        speeds[row] = dot(own.force, velocity) + dot(own.torque, spin_b - spin_a);
        let of_a = angular_response(a, pose.frame_a, cross(pose.arm_a, own.force) + own.torque);
        let of_b = angular_response(b, pose.frame_b, cross(pose.arm_b, own.force) + own.torque);
        let response_a = mass_splits.x * rotate(pose.frame_a, of_a);
        let response_b = mass_splits.y * rotate(pose.frame_b, of_b);
        let linear_response = own.force * dot(mass_splits, vec2f(a.inverse_mass, b.inverse_mass))
            + cross(response_a, pose.arm_a)
            + cross(response_b, pose.arm_b);
        for (var other = 0u; other < count; other++) {
            system[row][other] = dot(jacobians[other].force, linear_response)
                + dot(jacobians[other].torque, response_a + response_b);
        }
    }
}

fn bias_speed(error: f32, use_bias: bool) -> f32 {
    return select(0.0, BAUMGARTE * error / world.substep, use_bias);
}

// Lock rows: v + β C / h = 0. Gaussian elimination leaves the Schur complement, which is how the
// other rows act with the locks held. Returns the number of locks.
fn eliminate_locks(i: u32, count: u32, use_bias: bool) -> u32 {
    var locks = 0u;
    for (; locks < count && law_of(i, locks) == LOCK; locks++) {
        speeds[locks] += bias_speed(jacobians[locks].value, use_bias);
    }
    for (var lock = 0u; lock < locks; lock++) {
        system[lock][lock] = max(system[lock][lock], 1e-30);
        for (var row = lock + 1u; row < count; row++) {
            let factor = system[row][lock] / system[lock][lock];
            speeds[row] -= factor * speeds[lock];
            for (var column = lock + 1u; column < count; column++) {
                system[row][column] -= factor * system[lock][column];
            }
        }
    }
    return locks;
}

// Returns the new λ of a motor, spring or limit row.
fn solve_row(i: u32, row: u32, impulse: f32, use_bias: bool) -> f32 {
    let parameters = joints[i].rows[row].xyz;
    let law = law_of(i, row);
    let value = jacobians[row].value;
    let inverse_effective_mass = max(system[row][row], 1e-30);
    let h = world.substep;
    // Motor (target speed, strength): Δλ = -(v - target) / K, with |λ| ≤ strength h. With a target
    // of zero it is dry friction, and returns to where it last stuck.
    if law == MOTOR {
        // A motor slows down at its limit, which is the next row, or the two would fight without
        // end.
        let next = joints[i].rows[min(row + 1u, MAX_JOINT_ROWS - 1u)];
        let room = (next.xy - value) * BAUMGARTE / h;
        let wanted = select(
            parameters.x,
            bias_speed(joint_stick_values[i][row] - value, use_bias),
            parameters.x == 0.0,
        );
        let speed = select(
            wanted,
            clamp(wanted, min(room.x, 0.0), max(room.y, 0.0)),
            next.w == joints[i].rows[row].w - f32(8u * (MOTOR - LIMIT)),
        );
        return clamp(
            impulse - (speeds[row] - speed) / inverse_effective_mass,
            -parameters.y * h,
            parameters.y * h,
        );
    }
    // Spring (stiffness k, damping c, rest value): λ = -h k (C - rest) - h (c + h k) v. This is
    // implicit Euler, with v taken after the impulse, so any stiffness is stable.
    if law == SPRING {
        let damping_term = h * (parameters.y + h * parameters.x);
        let spring_impulse = h * parameters.x * (value - parameters.z);
        return impulse
            - (impulse + spring_impulse + damping_term * speeds[row])
                / (1.0 + damping_term * inverse_effective_mass);
    }
    // Limit (lower, upper), at the nearer end: Δλ = -(v + bias) / K, with λ ≥ 0 away from that end.
    // The bias is gap / h before the limit, and β gap / h beyond it.
    let is_lower = value - parameters.x < parameters.y - value;
    let side = select(-1.0, 1.0, is_lower);
    let gap = select(parameters.y - value, value - parameters.x, is_lower);
    let bias = select(min(gap / h, MAX_SPECULATIVE_SPEED), bias_speed(gap, use_bias), gap < 0.0);
    return side * max(side * impulse - (side * speeds[row] + bias) / inverse_effective_mass, 0.0);
}

fn solve_rows(i: u32, count: u32, use_bias: bool) {
    let locks = eliminate_locks(i, count, use_bias);
    for (var visit = 0u; visit < ROW_ITERATIONS * (count - locks); visit++) {
        let row = locks + visit % (count - locks);
        // A spring has done its work for this substep once the bodies have moved.
        if !use_bias && law_of(i, row) == SPRING { continue; }
        let impulse = joint_impulses[i][row] + impulse_changes[row];
        let change = solve_row(i, row, impulse, use_bias) - impulse;
        impulse_changes[row] += change;
        for (var other = locks; other < count; other++) {
            speeds[other] += system[other][row] * change;
        }
    }
    // Back-substitution gives the locks' impulses.
    for (var left = locks; left > 0u; left--) {
        let lock = left - 1u;
        var speed = speeds[lock];
        for (var column = left; column < count; column++) {
            speed += system[lock][column] * impulse_changes[column];
        }
        impulse_changes[lock] = -speed / system[lock][lock];
    }
}

// Whether a row is friction that has not reached its limit.
fn is_stuck(i: u32, row: u32) -> bool {
    let parameters = joints[i].rows[row];
    return law_of(i, row) == MOTOR
        && parameters.x == 0.0
        && abs(joint_impulses[i][row]) < STICKING_FRACTION * parameters.y * world.substep;
}

fn accumulate_impulse(body: u32, solver_body: SolverBody, frame: vec4f, force: vec3f, torque: vec3f) {
    if solver_body.inverse_mass > 0.0 {
        atomicStore(&accumulators[body].split_count, 1u);
        accumulate(body, force * solver_body.inverse_mass, angular_response(solver_body, frame, torque));
    }
}

fn is_active(i: u32) -> bool {
    return joints[i].row_count > 0u
        && solver_bodies[joints[i].body_a].inverse_mass
            + solver_bodies[joints[i].body_b].inverse_mass > 0.0;
}

@compute @workgroup_size(64)
fn begin_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if joint_states[i].serial != joints[i].serial {
        joint_impulses[i] = array<f32, MAX_JOINT_ROWS>();
        joint_states[i] = JointState();
        joint_states[i].serial = joints[i].serial;
        for (var row = 0u; row < joints[i].row_count; row++) {
            joint_stick_values[i][row] = row_jacobian(i, row, pose_of(i)).value;
        }
    }
    if is_active(i) {
        joint_states[i].force = vec3f(0.0);
        joint_states[i].torque = vec3f(0.0);
    }
}

@compute @workgroup_size(64)
fn solve_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_active(i) { return; }
    let count = joints[i].row_count;
    let a = solver_bodies[joints[i].body_a];
    let b = solver_bodies[joints[i].body_b];
    let pose = pose_of(i);
    for (var row = 0u; row < count; row++) {
        jacobians[row] = row_jacobian(i, row, pose);
        // A spring keeps all of its impulse, or a stiff one between light bodies would sag.
        let kept = select(WARM_START_FACTOR, 1.0, law_of(i, row) == SPRING);
        impulse_changes[row] =
            select(0.0, kept * joint_impulses[i][row], args.x == WARM_START_PASS);
    }
    if args.x != WARM_START_PASS {
        build_system(i, pose, a, b, count);
        solve_rows(i, count, args.x == BIASED_PASS);
    }
    var force = vec3f(0.0);
    var torque = vec3f(0.0);
    for (var row = 0u; row < count; row++) {
        joint_impulses[i][row] = impulse_changes[row]
            + select(joint_impulses[i][row], 0.0, args.x == WARM_START_PASS);
        if args.x == BIASED_PASS && !is_stuck(i, row) {
            joint_stick_values[i][row] = jacobians[row].value;
        }
        force += jacobians[row].force * impulse_changes[row];
        torque += jacobians[row].torque * impulse_changes[row];
    }
    accumulate_impulse(joints[i].body_a, a, pose.frame_a, -force, -cross(pose.arm_a, force) - torque);
    accumulate_impulse(joints[i].body_b, b, pose.frame_b, force, cross(pose.arm_b, force) + torque);
    let state = joint_states[i];
    joint_states[i] = JointState(
        state.force + force / world.step,
        length(pose.relative.offset),
        state.torque + torque / world.step,
        2.0 * atan2(length(pose.relative.rotation.xyz), max(pose.relative.rotation.w, 1e-12)),
        vec3f(bodies[joints[i].body_b].cell)
            + (bodies[joints[i].body_b].position + b.delta_position + pose.arm_b),
        state.serial,
    );
}
