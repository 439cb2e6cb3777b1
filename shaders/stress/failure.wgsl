// Stores a problem's solution, updates its cracks, and breaks its failure set (`failure_set.rs`).

// The bits of `Problem.findings`.

// Some crack bore too much or too little.
const CRACKS_MOVED = 1u;
// Some open crack has closed, and will take load off the bonds.
const CRACKS_CLOSED = 2u;
const HAS_FAILED = 4u;

// A cluster whose solves have not converged in so many iterations is judged as it is.
const MAX_ITERATIONS = 96u;

// `args.x` is the round, from 1. A small problem takes all stages, and a large one stage `args.y`.
@compute @workgroup_size(TEAM_SIZE)
fn judge(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) { return; }
    for (var stage = args.y; stage < select(args.y + 1u, JUDGING_STAGES, args.z == OVER_SMALL); stage++) {
        take_judging_stage(stage);
        end_stage();
    }
}

// The stages.
const STORE = 0u;
const FIND_OVERLOADS = 1u;
const TEST_OVERLOADS = 2u;
const BREAK = 3u;
const UPDATE_RECORD = 4u;
const_assert JUDGING_STAGES == UPDATE_RECORD + 1u;

fn take_judging_stage(stage: u32) {
    if stage == STORE {
        store_solution();
        return;
    }
    let extremes = gather(EXTREMES);
    if stage == UPDATE_RECORD {
        if rank() == 0u { update_record(extremes); }
        return;
    }
    if !is_final() { return; }
    let own = own_nodes(0u);
    for (var node = own.first; node < own.end; node += own.stride) {
        if stage == BREAK {
            break_faces(node);
            continue;
        }
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let link = node_links[i];
            if !owns_face(node, link) { continue; }
            if is_mechanism() {
                if stage == FIND_OVERLOADS { test_hinge(link.y / 2u, extremes.y); }
            } else if stage == FIND_OVERLOADS {
                find_overload(node, link, extremes.x);
            } else {
                test_overload(node, link, extremes.x);
            }
        }
    }
}

fn is_mechanism() -> bool {
    return teams[team].state == MECHANISM;
}

// A solve that has not converged goes on from its result in a later round or step, but not for ever.
fn is_final() -> bool {
    return teams[team].state != ITERATING
        || cluster_records[problems[problem].body].iterations + teams[team].iterations >= MAX_ITERATIONS;
}

fn note_finding(bits: u32) {
    if (atomicLoad(&problems[problem].findings) & bits) != bits { atomicOr(&problems[problem].findings, bits); }
}

// Publishes the highest utilisation of an intact bond, the greatest strain of a failing one, and one over the
// moment that would snap the weakest piece off.
fn store_solution() {
    let slots = share_of(problems[problem].hash_slots);
    for (var slot = slots.first; slot < slots.end; slot += slots.stride) { clear_slot(slot); }
    let own = own_nodes(0u);
    var extremes = vec4f(0.0);
    for (var node = own.first; node < own.end; node += own.stride) {
        var highest = 0.0;
        var hold = 0.0;
        for (var i = stress_nodes[node].first_link; i < end_of_faces(node); i++) {
            let bond = node_links[i].y / 2u;
            if is_crack(bond) { continue; }
            let utilisation = utilisation_under(bond, intact_stress(bond));
            if utilisation >= 1.0 { extremes.y = max(extremes.y, strain_under(bond, intact_stress(bond))); }
            highest = max(highest, utilisation);
            let area = bond_shapes[bond].area;
            hold = max(hold, weakest(stress_faces[bond].strengths) * area * sqrt(area) / 6.0);
        }
        extremes.x = max(extremes.x, highest);
        if hold > 0.0 { extremes.z = max(extremes.z, 1.0 / hold); }
        // The next solve starts from these, and must not inherit a swing.
        let piece = stress_nodes[node].content;
        var moved = SpatialVector();
        if !is_mechanism() { moved = cg_vectors[node].displacement; }
        piece_states[piece].translation = moved.linear;
        piece_states[piece].turn = moved.angular;
        if !is_final() { continue; }
        piece_states[piece].flags =
            (piece_states[piece].flags & ~HAS_DISPLACEMENT) | select(0u, HAS_DISPLACEMENT, highest > 0.0);
        piece_utilisations[piece] = highest;
        piece_loads[piece].solved = applied_load(piece);
    }
    publish(EXTREMES, extremes);
}

// Only the hinges' own strains can be trusted, so they alone break. The worst always does.
fn test_hinge(bond: u32, worst: f32) {
    let stress = intact_stress(bond);
    let least = max(WORST_HINGE_SHARE * worst, min(MIN_HINGE_STRAIN, 0.5 * worst));
    if is_crack(bond) || utilisation_under(bond, stress) < 1.0 || strain_under(bond, stress) < least { return; }
    face_states[bond].flags |= FAILS;
    crack_records[bond].grip = vec3f(0.0);
}

// The grip of a crack under the stress that it would have if it were intact: no tension, and Coulomb friction.
// A crack starts to rock when the pressure has moved two thirds of the way to its edge.
fn grip_under(components: vec4f, friction: f32) -> vec3f {
    let pressure = -components.x;
    if pressure <= 0.0 { return vec3f(0.0); }
    let bearable = pressure * vec3f(2.0, friction, friction);
    let shares = select(vec3f(1.0), bearable / max(components.yzw, vec3f(1e-30)), components.yzw > bearable);
    return vec3f(1.0, shares.y, min(shares.x, shares.z));
}

// Leaves a face its utilisation if it may fail, and otherwise zero. That of a crack counts its pressure alone.
fn find_overload(node: u32, link: vec2u, peak: f32) {
    let bond = link.y / 2u;
    let face = stress_faces[bond];
    let components = components_under(bond, intact_stress(bond));
    let utilisations = failure_criterion(components, face.strengths);
    var overload = max3(utilisations);
    // Bending is no reason to crush a material that is as strong both ways.
    var is_pressed = utilisations.y > utilisations.x && utilisations.y >= utilisations.z
        && -components.x > MIN_PRESSED_FRACTION * utilisations.y * face.strengths.y;
    if is_crack(bond) {
        update_crack(bond, components);
        overload = -components.x * face.grip.x / face.strengths.y;
        is_pressed = true;
    }
    let end = bond_shapes[bond].crushed_end;
    let crushes = is_pressed && end != NONE && (link.x != SUPPORT || end == link.y % 2u || is_held(bond, end));
    let may_fail = overload > 1.0 && select(overload >= min_failing_utilisation(peak), crushes, is_crack(bond));
    face_states[bond].utilisation = select(0.0, overload, may_fail);
    if !may_fail { return; }
    face_states[bond].flags |= select(0u, CRUSHES, crushes);
    let slot = slot_of(problems[problem].hash_slots, cell_key(cell_of(node, link)), true);
    atomicMax(&hash_slots[slot].value, bitcast<u32>(overload));
    if overload > peak { atomicMax(&problems[problem].worst_crack, bitcast<u32>(overload)); }
}

fn is_held(bond: u32, end: u32) -> bool {
    let held = problems[problem].held_node;
    return held != NONE && stress_nodes[held].content == bond_shapes[bond].pieces[end];
}

fn update_crack(bond: u32, components: vec4f) {
    let face = stress_faces[bond];
    let grip = grip_under(components, face.strengths.w);
    crack_records[bond].grip = grip;
    if max4(abs(components * (face.grip - grip).xzyz)) > MISFIT_FRACTION * face.strengths.x {
        note_finding(CRACKS_MOVED | select(0u, CRACKS_CLOSED, face.grip.x == 0.0));
    }
}

fn cell_of(node: u32, link: vec2u) -> vec3i {
    let place = stress_nodes[node].centre + arms_of(link).a;
    return vec3i(floor(place / (NEIGHBOURHOOD * problems[problem].width)));
}

fn cell_key(cell: vec3i) -> u32 {
    let wrapped = vec3u(cell) & vec3u(1023u);
    return wrapped.x | (wrapped.y << 10u) | (wrapped.z << 20u);
}

// The worst bonds fail first, which may relieve the others.
fn test_overload(node: u32, link: vec2u, peak: f32) {
    let bond = link.y / 2u;
    let overload = face_states[bond].utilisation;
    if overload == 0.0 || awaits_cracks(peak, false) { return; }
    if overload < IMMEDIATE_FAILURE_UTILISATION {
        let highest = max(peak, bitcast<f32>(atomicLoad(&problems[problem].worst_crack)));
        let near = peak_near(cell_of(node, link));
        if overload < max(pow(near, NEAR_PEAK_EXPONENT), pow(highest, PEAK_EXPONENT)) { return; }
        if is_shielded(node, link.y) || is_shielded(other_node(link), link.y ^ 1u) { return; }
    }
    face_states[bond].flags |= FAILS;
    if is_crack(bond) { return; }
    crack_records[bond].grip =
        grip_under(components_under(bond, intact_stress(bond)), stress_faces[bond].strengths.w);
}

fn other_node(link: vec2u) -> u32 {
    return select(link.x, problems[problem].held_node, link.x == SUPPORT);
}

fn peak_near(cell: vec3i) -> f32 {
    var highest = bitcast<u32>(1.0);
    for (var i = 0; i < 27; i++) {
        let key = cell_key(cell + vec3i(i % 3, i / 3 % 3, i / 9) - 1);
        let slot = slot_of(problems[problem].hash_slots, key, false);
        if slot != NONE { highest = max(highest, atomicLoad(&hash_slots[slot].value)); }
    }
    return bitcast<f32>(highest);
}

// Whether a face lies in series with a worse one, on the far side of a node. One crack relieves both, and two
// would make gravel. `end` is the face's bond doubled, plus the node's side of it.
fn is_shielded(node: u32, end: u32) -> bool {
    if node == NONE { return false; }
    let overload = face_states[end / 2u].utilisation;
    for (var i = stress_nodes[node].first_link; i < end_of_faces(node); i++) {
        let other = node_links[i].y;
        let rival = face_states[other / 2u].utilisation;
        let is_worse = rival > overload || (rival == overload && other > end);
        if is_worse && dot(outward_normal(other), outward_normal(end)) < OPPOSITE_COSINE { return true; }
    }
    return false;
}

fn outward_normal(end: u32) -> vec3f {
    return bond_shapes[end / 2u].normal * select(1.0, -1.0, end % 2u == 1u);
}

// Whether the cluster is to be solved again before anything breaks, as its moving cracks may relieve it.
fn awaits_cracks(peak: f32, has_stood: bool) -> bool {
    let findings = atomicLoad(&problems[problem].findings);
    let is_marginal = (findings & CRACKS_CLOSED) != 0u && peak < MARGINAL_UTILISATION;
    return (findings & CRACKS_MOVED) != 0u && (is_marginal || has_stood)
        && cluster_records[problems[problem].body].crack_iterations < MAX_CRACK_ITERATIONS;
}

// A piece that is crushed loses all its bonds.
fn break_faces(node: u32) {
    var is_crushed = false;
    for (var i = stress_nodes[node].first_link; i < end_of_faces(node); i++) {
        let end = node_links[i].y;
        let flags = face_states[end / 2u].flags;
        if (flags & FAILS) == 0u { continue; }
        note_finding(HAS_FAILED);
        cut_bond(end / 2u, problems[problem].body);
        is_crushed |= (flags & CRUSHES) != 0u && bond_shapes[end / 2u].crushed_end == end % 2u;
    }
    if !is_crushed { return; }
    piece_states[stress_nodes[node].content].flags |= SPALLING_PIECE;
    for (var i = stress_nodes[node].first_link; i < end_of_faces(node); i++) {
        cut_bond(node_links[i].y / 2u, problems[problem].body);
    }
}

// Says when the cluster is next solved: in another round, in a later step, or not until its loads change.
fn update_record(extremes: vec4f) {
    let body = problems[problem].body;
    let record = &cluster_records[body];
    let has_failed = (atomicLoad(&problems[problem].findings) & HAS_FAILED) != 0u;
    let has_ended = is_final();
    let awaits = has_ended && awaits_cracks(extremes.x, !has_failed);
    (*record).iterations = select((*record).iterations + teams[team].iterations, 0u, has_ended);
    if has_ended {
        let lever = 2.0 * sqrt(3.0 * bodies[body].principal_inertia.z / bodies[body].mass);
        (*record).capacity = min(CAPACITY_SHARE / max(extremes.z * lever, 1e-30), FAR);
        (*record).peak = extremes.x;
        (*record).solved_angular_velocity = (*record).angular_velocity;
        (*record).solved_extra_gravity = (*record).extra_gravity;
        (*record).crack_iterations = select(0u, (*record).crack_iterations + 1u, awaits);
    }
    let is_pending = !has_ended || awaits || has_failed;
    if !is_pending { atomicAnd(&(*record).flags, ~PENDING); }

    // A cluster that hangs far overloaded on its last supports must not be seen to wait.
    let urgency = select(1.0, clamp((*record).peak, 1.0, MAX_URGENCY), (bodies[body].flags & STATIC) != 0u);
    let cost = f32(nodes_at(0u).y) / (f32(PIECES_PER_STEP) * urgency);
    let goes_on_at_once = !has_ended || is_mechanism();
    (*record).next_step =
        inputs.step + select(u32(min(cost, f32(load_inputs.period) / urgency)), 0u, goes_on_at_once);
    problems[problem].is_open = u32(is_pending && (goes_on_at_once || f32(args.x + 1u) * cost <= 1.0));
}
