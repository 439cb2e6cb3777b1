// Solves all joints at once, with each body's mass split among its joints.

var<storage, read> joints: array<Joint>;
var<storage, read> bodies: array<Body>;
var<storage, read> movers: array<Mover>;
var<storage, read_write> joint_states: array<JointState>;
// Of each row, in one substep.
var<storage, read_write> joint_impulses: array<array<f32, MAX_ROWS>>;
// Of each row that slips: the value at which it last stuck. Held by its rate alone, it would creep.
var<storage, read_write> joint_holds: array<array<f32, MAX_ROWS>>;

// What `args.x` asks for.
const WARM_START = 0u;
const PUSH_JOINTS = 1u;
const RELAX_JOINTS = 2u;

// The share of an error that one substep takes out.
const CORRECTION = 0.2;
// The share of its impulses that a joint starts the next substep with. With all of them, a chain
// rings, and joints that say the same thing twice build up impulses against each other.
const KEPT = 0.88;
const PASSES = 3u;

struct Pose {
    // From each centre of mass to the anchor of `b`.
    arm_a: vec3f,
    arm_b: vec3f,
    // From the anchor of `a` to that of `b`.
    offset: vec3f,
    axes: mat3x3f,
    // From the frame of `a` to that of `b`, in the first.
    turn: vec4f,
}

// A measure's value, and the force and torque on `b` that raise it.
struct Gauge {
    force: vec3f,
    value: f32,
    torque: vec3f,
}

fn pose_of(i: u32) -> Pose {
    let a = joints[i].body_a;
    let b = joints[i].body_b;
    let arm_a = rotate(bodies[a].rotation, joints[i].arm_a);
    let arm_b = rotate(bodies[b].rotation, joints[i].arm_b);
    let offset = (bodies[b].position - bodies[a].position) + (arm_b - arm_a) + (movers[b].shift - movers[a].shift);
    let frame = compose(bodies[a].rotation, joints[i].frame_a);
    let turn = compose(inverse(frame), compose(bodies[b].rotation, joints[i].frame_b));
    return Pose(arm_a + offset, arm_b, offset, to_matrix(frame), select(turn, -turn, turn.w < 0.0));
}

// A pin is locked along the world's axes. A warm start that turned with a link would set a
// chain fluttering.
fn gauge(pose: Pose, measure: u32, is_pinned: bool) -> Gauge {
    let none = vec3f(0.0);
    var axes = pose.axes;
    if measure < MEASURE_TWIST {
        let axis = select(axes[measure], vec3f(vec3u(measure) == vec3u(0u, 1u, 2u)), is_pinned);
        return Gauge(axis, dot(pose.offset, axis), none);
    }
    if measure == MEASURE_DISTANCE {
        return Gauge(direction_or(pose.offset, axes[0]), length(pose.offset), none);
    }
    let x = rotate(pose.turn, vec3f(1.0, 0.0, 0.0));
    if measure == MEASURE_TWIST {
        let twist = 2.0 * atan2(pose.turn.x, max(pose.turn.w, 1e-12));
        return Gauge(none, twist, axes * direction_or(x + vec3f(1.0, 0.0, 0.0), x));
    }
    let swing = 2.0 * atan2(length(pose.turn.yz), max(length(pose.turn.xw), 1e-12));
    var about = direction_or(vec3f(0.0, -x.z, x.y), vec3f(0.0, 1.0, 0.0));
    if measure == MEASURE_SWING {
        return Gauge(none, swing, axes * about);
    }
    return Gauge(none, swing * about[measure - MEASURE_TWIST], axes[measure - MEASURE_TWIST]);
}

fn gauge_of_row(i: u32, row: u32, pose: Pose) -> Gauge {
    let is_pinned = joints[i].rows[2].w == f32(8u * LOCK + MEASURE_Z);
    return gauge(pose, u32(joints[i].rows[row].w) % 8u, is_pinned);
}

var<private> gauges: array<Gauge, MAX_ROWS>;
// The rate along one row that a unit impulse along another gives.
var<private> coupling: array<array<f32, MAX_ROWS>, MAX_ROWS>;
var<private> rates: array<f32, MAX_ROWS>;
var<private> changes: array<f32, MAX_ROWS>;

fn law_of(i: u32, row: u32) -> u32 {
    return u32(joints[i].rows[row].w) / 8u;
}

fn find_rates(i: u32, pose: Pose, a: Mover, b: Mover, count: u32) {
    let velocity = b.velocity + cross(b.spin, pose.arm_b) - a.velocity - cross(a.spin, pose.arm_a);
    let shares = joints[i].shares;
    for (var row = 0u; row < count; row++) {
        let own = gauges[row];
        rates[row] = dot(own.force, velocity) + dot(own.torque, b.spin - a.spin);
        let spin_a = shares.x * spin_from(a, cross(pose.arm_a, own.force) + own.torque);
        let spin_b = shares.y * spin_from(b, cross(pose.arm_b, own.force) + own.torque);
        let moved = own.force * dot(shares, vec2f(a.inverse_mass, b.inverse_mass)) + cross(spin_a, pose.arm_a) + cross(spin_b, pose.arm_b);
        for (var other = 0u; other < count; other++) {
            coupling[row][other] = dot(gauges[other].force, moved) + dot(gauges[other].torque, spin_a + spin_b);
        }
    }
}

fn correction(error: f32, pushes: bool) -> f32 {
    return select(0.0, CORRECTION * error / world.substep, pushes);
}

// Gaussian elimination leaves the other rows as they act with the locks held. Returns how many
// locks there are.
fn eliminate_locks(i: u32, count: u32, pushes: bool) -> u32 {
    var locks = 0u;
    for (; locks < count && law_of(i, locks) == LOCK; locks++) {
        rates[locks] += correction(gauges[locks].value, pushes);
    }
    for (var lock = 0u; lock < locks; lock++) {
        coupling[lock][lock] = max(coupling[lock][lock], 1e-30);
        for (var row = lock + 1u; row < count; row++) {
            let factor = coupling[row][lock] / coupling[lock][lock];
            rates[row] -= factor * rates[lock];
            for (var column = lock + 1u; column < count; column++) {
                coupling[row][column] -= factor * coupling[lock][column];
            }
        }
    }
    return locks;
}

// The impulse that a row which is no lock should have.
fn wanted_impulse(i: u32, row: u32, impulse: f32, pushes: bool) -> f32 {
    let numbers = joints[i].rows[row].xyz;
    let law = law_of(i, row);
    let value = gauges[row].value;
    let ease = max(coupling[row][row], 1e-30);
    let h = world.substep;
    if law == MOTOR {
        // It eases off at its limit, or the two would fight without end.
        let next = joints[i].rows[min(row + 1u, MAX_ROWS - 1u)];
        let room = (next.xy - value) * CORRECTION / h;
        let wanted = select(numbers.x, correction(joint_holds[i][row] - value, pushes), numbers.x == 0.0);
        let speed = select(wanted, clamp(wanted, min(room.x, 0.0), max(room.y, 0.0)), next.w == joints[i].rows[row].w - f32(8u * (MOTOR - LIMIT)));
        return clamp(impulse - (rates[row] - speed) / ease, -numbers.y * h, numbers.y * h);
    }
    if law == SPRING {
        // Implicit, so any stiffness is stable.
        let drag = h * (numbers.y + h * numbers.x);
        let pull = h * numbers.x * (value - numbers.z);
        return impulse - (impulse + pull + drag * rates[row]) / (1.0 + drag * ease);
    }
    let is_lower = value - numbers.x < numbers.y - value;
    let side = select(-1.0, 1.0, is_lower);
    let gap = select(numbers.y - value, value - numbers.x, is_lower);
    let bias = select(min(gap / h, 1e6), correction(gap, pushes), gap < 0.0);
    return side * max(side * impulse - (side * rates[row] + bias) / ease, 0.0);
}

fn solve_rows(i: u32, count: u32, pushes: bool) {
    let locks = eliminate_locks(i, count, pushes);
    for (var turn = 0u; turn < PASSES * (count - locks); turn++) {
        let row = locks + turn % (count - locks);
        // A spring has done its work for this substep once the bodies have moved.
        if !pushes && law_of(i, row) == SPRING { continue; }
        let impulse = joint_impulses[i][row] + changes[row];
        let change = wanted_impulse(i, row, impulse, pushes) - impulse;
        changes[row] += change;
        for (var other = locks; other < count; other++) {
            rates[other] += coupling[other][row] * change;
        }
    }
    for (var left = locks; left > 0u; left--) {
        let lock = left - 1u;
        var rate = rates[lock];
        for (var column = left; column < count; column++) {
            rate += coupling[lock][column] * changes[column];
        }
        changes[lock] = -rate / coupling[lock][lock];
    }
}

// Whether a row is a brake that has strength to spare.
fn is_stuck(i: u32, row: u32) -> bool {
    let numbers = joints[i].rows[row];
    return law_of(i, row) == MOTOR && numbers.x == 0.0 && abs(joint_impulses[i][row]) < 0.999 * numbers.y * world.substep;
}

fn nudge(body: u32, mover: Mover, arm: vec3f, force: vec3f, torque: vec3f) {
    if mover.inverse_mass > 0.0 {
        atomicStore(&nudges[body].sharers, 1u);
        add_nudge(body, force * mover.inverse_mass, spin_from(mover, cross(arm, force) + torque));
    }
}

fn is_working(i: u32) -> bool {
    return joints[i].row_count > 0u && movers[joints[i].body_a].inverse_mass + movers[joints[i].body_b].inverse_mass > 0.0;
}

@compute @workgroup_size(64)
fn begin_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if joint_states[i].serial != joints[i].serial {
        joint_impulses[i] = array<f32, MAX_ROWS>();
        joint_states[i] = JointState();
        joint_states[i].serial = joints[i].serial;
        for (var row = 0u; row < joints[i].row_count; row++) {
            joint_holds[i][row] = gauge_of_row(i, row, pose_of(i)).value;
        }
    }
    if is_working(i) {
        joint_states[i].force = vec3f(0.0);
        joint_states[i].torque = vec3f(0.0);
    }
}

@compute @workgroup_size(64)
fn solve_joints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_working(i) { return; }
    let count = joints[i].row_count;
    let a = movers[joints[i].body_a];
    let b = movers[joints[i].body_b];
    let pose = pose_of(i);
    for (var row = 0u; row < count; row++) {
        gauges[row] = gauge_of_row(i, row, pose);
        // A spring keeps all, or a stiff one between light bodies would sag.
        let kept = select(KEPT, 1.0, law_of(i, row) == SPRING);
        changes[row] = select(0.0, kept * joint_impulses[i][row], args.x == WARM_START);
    }
    if args.x != WARM_START {
        find_rates(i, pose, a, b, count);
        solve_rows(i, count, args.x == PUSH_JOINTS);
    }
    var force = vec3f(0.0);
    var torque = vec3f(0.0);
    for (var row = 0u; row < count; row++) {
        joint_impulses[i][row] = changes[row] + select(joint_impulses[i][row], 0.0, args.x == WARM_START);
        if args.x == PUSH_JOINTS && !is_stuck(i, row) {
            joint_holds[i][row] = gauges[row].value;
        }
        force += gauges[row].force * changes[row];
        torque += gauges[row].torque * changes[row];
    }
    nudge(joints[i].body_a, a, pose.arm_a, -force, -torque);
    nudge(joints[i].body_b, b, pose.arm_b, force, torque);
    let state = joint_states[i];
    joint_states[i] = JointState(
        state.force + force / world.step,
        length(pose.offset),
        state.torque + torque / world.step,
        2.0 * atan2(length(pose.turn.xyz), max(pose.turn.w, 1e-12)),
        bodies[joints[i].body_b].position + b.shift + pose.arm_b,
        state.serial,
    );
}
