// Solves the pins of each chain directly, after the joints' sweeps. A sweep passes an impulse along
// by one link, so under a heavy load the sweeps alone leave a chain stretched.
//
// A chain's matrix K = J M⁻¹ Jᵀ is block tridiagonal, with a 3 × 3 block for each pin, so K λ =
// -(v + β C / h) takes one pass of elimination and one of substitution (Baraff 1996). The solve is
// exact, and so needs no warm start.

// What elimination leaves for a pin: its impulse is `impulse - coupling × the next pin's impulse`.
struct PinSolution {
    impulse: vec3f,
    // The force that the pin last carried.
    tension: f32,
    coupling: mat3x3f,
}

var<storage, read> chains: array<Chain>;
// Each pin is twice its joint's index, plus one where the joint's `b` comes first along the chain.
var<storage, read> pins: array<u32>;
var<storage, read> joints: array<Joint>;
var<storage, read> bodies: array<Body>;
var<storage, read> solver_bodies: array<SolverBody>;
var<storage, read> orientations: array<Orientation>;
var<storage, read_write> pin_solutions: array<PinSolution>;
var<storage, read_write> joint_states: array<JointState>;

// One side of a pin. Side 0 comes first along the chain, and the pin's impulse acts on side 1.
struct Anchor {
    body: u32,
    arm: vec3f,
    // The torque, in the body's solver frame, that a unit force gives.
    lever: mat3x3f,
}

fn anchor_of(pin: u32, side: u32) -> Anchor {
    let joint = pins[pin] / 2u;
    let is_b = (pins[pin] + side) % 2u == 1u;
    let body = select(joints[joint].body_a, joints[joint].body_b, is_b);
    let rotation = compose(orientations[body].turn, bodies[body].rotation);
    let arm = rotate(rotation, select(joints[joint].arm_a, joints[joint].arm_b, is_b));
    let crossed = mat3x3f(0.0, arm.z, -arm.y, -arm.z, 0.0, arm.x, arm.y, -arm.x, 0.0);
    return Anchor(body, arm, to_matrix(inverse(solver_frame(orientations[body]))) * crossed);
}

fn trace(m: mat3x3f) -> f32 {
    return m[0].x + m[1].y + m[2].z;
}

struct InverseMasses {
    linear: f32,
    angular: mat3x3f,
}

// Tension makes a link's rotation a stiff spring, which explicit steps cannot follow. So such a link
// resists rotation more, by its geometric stiffness (Andrews, Teichmann and Kry 2017).
fn inverse_masses(chain: Chain, link: u32) -> InverseMasses {
    let is_last = link == chain.pin_count;
    let solver_body = solver_bodies[anchor_of(chain.first_pin + link - u32(is_last), u32(is_last)).body];
    let inverse_inertia = mat3x3f(
        inverse_inertia_times(solver_body, IDENTITY[0]),
        inverse_inertia_times(solver_body, IDENTITY[1]),
        inverse_inertia_times(solver_body, IDENTITY[2]),
    );
    var stiffness = 0.0;
    for (var side = u32(is_last); side <= min(link, 1u); side++) {
        let pin = chain.first_pin + link - side;
        let anchor = anchor_of(pin, side);
        let across = trace(transpose(anchor.lever) * inverse_inertia * anchor.lever);
        stiffness += pin_solutions[pin].tension * across / max(length(anchor.arm), 1e-12);
    }
    let kept = MAX_LINK_STIFFNESS / max(stiffness * world.substep * world.substep, MAX_LINK_STIFFNESS);
    return InverseMasses(solver_body.inverse_mass, inverse_inertia * kept);
}

// The velocity at one anchor of a body that a unit impulse at another gives.
fn response(masses: InverseMasses, at: mat3x3f, source: mat3x3f) -> mat3x3f {
    return IDENTITY * masses.linear + transpose(at) * masses.angular * source;
}

fn sign_of(pin: u32) -> f32 {
    return select(1.0, -1.0, pins[pin] % 2u == 1u);
}

// The anchors' relative velocity, with its bias.
fn biased_speed(pin: u32, first: Anchor, next: Anchor, use_bias: bool) -> vec3f {
    let a = solver_bodies[first.body];
    let b = solver_bodies[next.body];
    let error = centre_offset(joints[pins[pin] / 2u]) * sign_of(pin)
        + (b.delta_position + next.arm) - (a.delta_position + first.arm);
    return (b.velocity + b.angular_velocity * next.lever)
        - (a.velocity + a.angular_velocity * first.lever)
        + error * select(0.0, BAUMGARTE / world.substep, use_bias);
}

fn eliminate(chain: Chain, use_bias: bool) {
    var masses = inverse_masses(chain, 0u);
    var inverse_pivot = mat3x3f();
    var earlier_lever = mat3x3f();
    for (var link = 0u; link < chain.pin_count; link++) {
        let pin = chain.first_pin + link;
        let first = anchor_of(pin, 0u);
        let next = anchor_of(pin, 1u);
        let next_masses = inverse_masses(chain, link + 1u);
        let is_end = vec2u(link) == vec2u(0u, chain.pin_count - 1u);
        let splits = select(vec2f(1.0), chain.end_splits, is_end);
        var pivot = response(masses, first.lever, first.lever) * splits.x
            + response(next_masses, next.lever, next.lever) * splits.y;
        pivot += IDENTITY * (CHAIN_REGULARISATION * trace(pivot));
        var wanted = -biased_speed(pin, first, next, use_bias);
        if link > 0u {
            let through_link = response(masses, first.lever, earlier_lever) * -1.0;
            let coupling = inverse_pivot * transpose(through_link);
            pin_solutions[pin - 1u].coupling = coupling;
            pivot -= through_link * coupling;
            wanted -= through_link * pin_solutions[pin - 1u].impulse;
        }
        inverse_pivot = inverse_of(pivot);
        pin_solutions[pin].impulse = inverse_pivot * wanted;
        pin_solutions[pin].coupling = mat3x3f();
        masses = next_masses;
        earlier_lever = next.lever;
    }
}

fn apply_to(body: u32, masses: InverseMasses, impulse: vec3f, torque: vec3f) {
    if masses.linear > 0.0 {
        atomicStore(&accumulators[body].split_count, 1u);
        accumulate(body, impulse * masses.linear, masses.angular * torque);
    }
}

fn substitute(chain: Chain) {
    var later_impulse = vec3f(0.0);
    var later_torque = vec3f(0.0);
    for (var link = chain.pin_count; link > 0u; link--) {
        let pin = chain.first_pin + link - 1u;
        let impulse = pin_solutions[pin].impulse - pin_solutions[pin].coupling * later_impulse;
        let next = anchor_of(pin, 1u);
        apply_to(
            next.body,
            inverse_masses(chain, link),
            impulse - later_impulse,
            next.lever * impulse - later_torque,
        );
        pin_solutions[pin].impulse = impulse;
        joint_states[pins[pin] / 2u].force += impulse * (sign_of(pin) / world.step);
        later_impulse = impulse;
        later_torque = anchor_of(pin, 0u).lever * impulse;
    }
    let first_body = anchor_of(chain.first_pin, 0u).body;
    apply_to(first_body, inverse_masses(chain, 0u), -later_impulse, -later_torque);
}

// Runs before the joints' forces of the previous step are reset.
@compute @workgroup_size(64)
fn begin_chains(@builtin(global_invocation_id) id: vec3u) {
    let pin = thread(id);
    if pin >= args.count { return; }
    let joint = pins[pin] / 2u;
    let is_same = joint_states[joint].serial == joints[joint].serial;
    pin_solutions[pin].tension = select(0.0, length(joint_states[joint].force), is_same);
}

// `args.x` is set in the biased pass.
@compute @workgroup_size(64)
fn solve_chains(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let chain = chains[thread(id)];
    if chain.pin_count == 0u { return; }
    let joint = joints[pins[chain.first_pin] / 2u];
    if solver_bodies[joint.body_a].inverse_mass + solver_bodies[joint.body_b].inverse_mass == 0.0 {
        return;
    }
    eliminate(chain, args.x != 0u);
    substitute(chain);
    for (var pin = chain.first_pin; pin < chain.first_pin + chain.pin_count * args.x; pin++) {
        pin_solutions[pin].tension = length(pin_solutions[pin].impulse) / world.substep;
    }
}
