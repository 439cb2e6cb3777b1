// What happens to each body in a step, apart from its contacts.

struct Drive {
    force: vec3f,
    body: u32,
    torque: vec3f,
}

var<storage, read> drives: array<Drive>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> movers: array<Mover>;
var<storage, read_write> tallies: array<Tally>;
var<storage, read_write> bearings: array<Bearing>;
var<storage, read> body_rows: array<u32>;
var<storage, read> rows: array<Row>;
var<storage, read> row_pushes: array<Push>;

// The solver copes with a body that carries this many times its own mass.
const EASY_MASS_RATIO = 4.0;
// A body that falls at this many times the impact speed is not being held up.
const FALLING = 4.0;
// The factor by which a pinched body may speed up in a step.
const MAX_GAIN = 1.1;
// Contacts hold their arms for a whole step, and cannot follow a faster spin.
const MAX_TURN_A_SUBSTEP = 1.0;
// A body that will have strayed this soon is not still either.
const SECONDS_AHEAD = 0.05;

// Sweeps pass impulses through a light body far too slowly to hold up a heavy one. So a
// pinched body is solved as heavier than it is, while keeping its true weight. The extra mass
// fades over a few steps, since the impulses that it carried are still being applied.
fn weigh(index: u32, body: ptr<function, Body>) -> f32 {
    let is_falling = -dot((*body).velocity, world.up) > FALLING * world.impact_speed;
    let grounded = atomicLoad(&bearings[index].grounded[BURDEN_ROUNDS - 1u]) != 0u && !is_falling;
    let burden = bitcast<f32>(atomicLoad(&bearings[index].burden[BURDEN_ROUNDS - 1u]));
    let needed = max((*body).mass, select(0.0, burden / EASY_MASS_RATIO, grounded));
    (*body).flags = ((*body).flags & ~GROUNDED) | select(0u, GROUNDED, grounded);
    (*body).burden = burden;
    (*body).solver_mass = max(needed, 0.25 * (*body).solver_mass);
    return (*body).mass / needed;
}

@compute @workgroup_size(64)
fn begin_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var body = bodies[i];
    body.flags &= ~CHANGED;
    if (body.flags & ASLEEP) != 0u && atomicLoad(&tallies[body.island].woken) != 0u {
        body.flags &= ~ASLEEP;
        body.still_time = 0.0;
    }
    var mover = Mover();
    if is_moving(body.flags) {
        mover.velocity = body.velocity;
        mover.spin = body.spin;
    }
    if is_awake(body.flags) {
        mover.gravity_scale = weigh(i, &body);
        mover.inverse_mass = 1.0 / body.solver_mass;
        let axes = to_matrix(compose(body.rotation, body.principal_axes));
        let ease = body.mass * mover.inverse_mass / body.principal_inertia;
        mover.diagonal = mat3x3f(axes[0] * axes[0], axes[1] * axes[1], axes[2] * axes[2]) * ease;
        mover.off_diagonal = mat3x3f(axes[0].yzx * axes[0].zxy, axes[1].yzx * axes[1].zxy, axes[2].yzx * axes[2].zxy) * ease;
    }
    movers[i] = mover;
    bodies[i] = body;
}

// Euler's equations by the midpoint rule, then scaled so that the energy is exactly kept.
fn precess(spin: vec3f, axes: vec4f, principal_inertia: vec3f) -> vec3f {
    let inertia = principal_inertia / max(principal_inertia.x, max(principal_inertia.y, principal_inertia.z));
    let before = unrotate(axes, spin);
    let rate = world.substep * (inertia.yzx - inertia.zxy) / inertia;
    var after = before;
    for (var i = 0u; i < 3u; i++) {
        let middle = 0.5 * (before + after);
        after = before + rate * middle.yzx * middle.zxy;
    }
    let energies = vec2f(dot(before, inertia * before), dot(after, inertia * after));
    return select(spin, rotate(axes, after) * sqrt(energies.x / max(energies.y, 1e-30)), energies.y > 1e-12);
}

// Shared rows have no colour by which their bodies could gather them. They start at `args.x`.
@compute @workgroup_size(64)
fn nudge_by_pushes(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let i = args.x + thread(id);
    let push = row_pushes[i];
    if all(push.on_b == vec3f(0.0)) { return; }
    nudge_by_push(rows[i].body_a, -push.on_b, push.torques[0]);
    nudge_by_push(rows[i].body_b, push.on_b, push.torques[1]);
}

fn nudge_by_push(body: u32, impulse: vec3f, torque: vec3f) {
    let mover = movers[body];
    if mover.inverse_mass > 0.0 {
        atomicStore(&nudges[body].sharers, 1u);
        add_nudge(body, impulse * mover.inverse_mass, spin_from(mover, torque));
    }
}

@compute @workgroup_size(64)
fn apply_nudges(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if atomicLoad(&nudges[i].sharers) == 0u { return; }
    atomicStore(&nudges[i].sharers, 0u);
    movers[i].velocity += take_vector(i, 0u);
    movers[i].spin += take_vector(i, 6u);
}

// Gravity, and the warm start: each body gathers its rows' last pushes, which needs no colours.
@compute @workgroup_size(64)
fn accelerate(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let mover = movers[i];
    if mover.inverse_mass == 0.0 { return; }
    var impulse = vec3f(0.0);
    var torque = vec3f(0.0);
    for (var left = atomicLoad(&tallies[i].colours); left != 0u; left &= left - 1u) {
        let slot = body_rows[firstTrailingBit(left) * world.ground_body + i];
        impulse += row_pushes[slot / 2u].on_b * select(-1.0, 1.0, slot % 2u == 1u);
        torque += row_pushes[slot / 2u].torques[slot % 2u];
    }
    let spin = precess(mover.spin, compose(bodies[i].rotation, bodies[i].principal_axes), bodies[i].principal_inertia);
    movers[i].velocity = mover.velocity + world.gravity * (mover.gravity_scale * world.substep) + impulse * mover.inverse_mass;
    movers[i].spin = spin + spin_from(mover, torque);
}

@compute @workgroup_size(64)
fn apply_drives(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let drive = drives[thread(id)];
    let mover = movers[drive.body];
    movers[drive.body].velocity += drive.force * (mover.inverse_mass * world.substep);
    movers[drive.body].spin += spin_from(mover, drive.torque * world.substep);
}

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_moving(bodies[i].flags) { return; }
    let turn = movers[i].spin * world.substep;
    movers[i].shift += movers[i].velocity * world.substep;
    movers[i].turn += turn;
    // The series of tan(angle / 2) / angle: a device's own sine is coarse near zero.
    let angle_squared = min(squared(turn), 4.0);
    let scale = 0.5 + angle_squared * (1.0 / 24.0 + angle_squared / 240.0);
    bodies[i].rotation = normalize(compose(vec4f(turn * scale, 1.0), bodies[i].rotation));
}

@compute @workgroup_size(64)
fn end_step(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let mover = movers[i];
    if !is_moving(bodies[i].flags) { return; }
    let rate = length(mover.spin);
    // A rigid wedge would shoot a pinched body out like a pip, where real rubble crumbles.
    let fastest = MAX_GAIN * max(length(bodies[i].velocity), sqrt(9.81 * world.length));
    let is_pinched = bodies[i].solver_mass > 2.0 * bodies[i].mass;
    let kept = select(1.0, min(1.0, fastest / max(length(mover.velocity), 1e-9)), is_pinched);
    bodies[i].position += mover.shift;
    bodies[i].velocity = mover.velocity * kept;
    bodies[i].spin = mover.spin * min(kept, MAX_TURN_A_SUBSTEP / max(rate * world.substep, 1e-9));

    // Going by distance, not speed, lets a heap sleep although a piece in it twitches.
    let inertia = bodies[i].principal_inertia;
    let radius = sqrt((inertia.x + inertia.y + inertia.z) / bodies[i].mass);
    let shift = bodies[i].shift + mover.shift;
    let turn = bodies[i].turn + mover.turn;
    let strayed = length(shift) + length(turn) * radius;
    let about_to = (length(mover.velocity) + rate * radius) * SECONDS_AHEAD;
    let still = max(strayed, about_to) <= world.still_distance;
    bodies[i].still_time = select(0.0, bodies[i].still_time + world.step, still);
    bodies[i].shift = select(vec3f(0.0), shift, still);
    bodies[i].turn = select(vec3f(0.0), turn, still);
}
