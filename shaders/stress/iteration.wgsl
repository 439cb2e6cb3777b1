// The iterations on a finest level, and their stopping test (`convergence.rs` and `hinges.rs`).
//
// The first step is along the guess, so a poor one does no harm. Each of the others follows a cycle.

// An iteration that gains less than this share of the energy has only rounding left to work on.
const MIN_ENERGY_GAIN = 1e-11;
const SMALL_ITERATIONS_PER_CHECK = 4u;
const LARGE_ITERATIONS_PER_CHECK = 6u;

@compute @workgroup_size(TEAM_SIZE)
fn solve_small(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) { return; }
    let per_check = select(SMALL_ITERATIONS_PER_CHECK, 2u, problems[problem].top == 0u);
    for (var iteration = 0u; iteration <= ITERATIONS_PER_SOLVE && is_iterating(); iteration++) {
        if iteration > 0u { cycle_tail(); }
        apply_stiffness(0u, min(iteration, CONJUGATE));
        end_stage();
        take_finest_step(iteration, per_check);
        end_stage();
        test_convergence(iteration, per_check);
        end_stage();
    }
}

// In the kernels of large problems, `args.x` is the depth. `args.y` is the kind of step on a coarse level, and
// the iteration on the finest.

fn join_cycle(id: vec3u) -> bool {
    return join(id) && is_iterating() && args.x < problems[problem].tail;
}

@compute @workgroup_size(TEAM_SIZE)
fn restrict_large(@builtin(global_invocation_id) id: vec3u) {
    if join_cycle(id) { restrict_residuals(args.x); }
}

// `args.x` has a bit for each level that is at its second step. A tail has taken those below it already.
@compute @workgroup_size(TEAM_SIZE)
fn cycle_large_tail(@builtin(global_invocation_id) id: vec3u) {
    if join(id) && is_iterating() && (args.x >> problems[problem].tail) == 0u { cycle_tail(); }
}

@compute @workgroup_size(TEAM_SIZE)
fn prolong_large(@builtin(global_invocation_id) id: vec3u) {
    if join_cycle(id) { prolong(args.x); }
}

@compute @workgroup_size(TEAM_SIZE)
fn postsmooth_large(@builtin(global_invocation_id) id: vec3u) {
    if join_cycle(id) { postsmooth(args.x, PRESMOOTHED); }
}

// On a coarse level, a dispatch costs more than its work.
@compute @workgroup_size(TEAM_SIZE)
fn prolong_and_postsmooth_large(@builtin(global_invocation_id) id: vec3u) {
    if join_cycle(id) { postsmooth(args.x, PROLONGED); }
}

@compute @workgroup_size(TEAM_SIZE)
fn apply_large_stiffness(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) || !is_iterating() { return; }
    if args.x == 0u || args.x < problems[problem].tail { apply_stiffness(args.x, min(args.y, CONJUGATE)); }
}

@compute @workgroup_size(TEAM_SIZE)
fn take_large_coarse_step(@builtin(global_invocation_id) id: vec3u) {
    if join_cycle(id) { take_step(args.x, args.y); }
}

@compute @workgroup_size(TEAM_SIZE)
fn take_large_step(@builtin(global_invocation_id) id: vec3u) {
    if join(id) && is_iterating() { take_finest_step(args.y, LARGE_ITERATIONS_PER_CHECK); }
}

@compute @workgroup_size(TEAM_SIZE)
fn test_large_convergence(@builtin(global_invocation_id) id: vec3u) {
    if join(id) && is_iterating() { test_convergence(args.y, LARGE_ITERATIONS_PER_CHECK); }
}

fn is_iterating() -> bool {
    return teams[team].state == ITERATING;
}

// Takes a step, and follows it in the stresses. It publishes the highest utilisation, the most by which one
// has changed too much, the square of the farthest displacement, and the greatest strain of a hinge.
fn take_finest_step(iteration: u32, per_check: u32) {
    let cg = take_step(0u, min(iteration, CONJUGATE));
    let failing = min_failing_utilisation(teams[team].peak);
    let own = own_nodes(0u);
    var extremes = vec4f(0.0);
    for (var node = own.first; node < own.end; node += own.stride) {
        extremes.z = max(extremes.z, length_squared(cg_vectors[node].displacement.linear));
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let link = node_links[i];
            if !owns_face(node, link) { continue; }
            let bond = link.y / 2u;
            let stress = update_stress(node, link, cg, iteration == 0u);
            let strain = strain_under(bond, stress) * f32(!is_crack(bond));
            let is_check = iteration % per_check == 0u;
            if !is_check && strain <= MIN_HINGE_STRAIN { continue; }
            let utilisation = utilisation_under(bond, stress);
            if strain > MIN_HINGE_STRAIN && utilisation > 1.0 { extremes.w = max(extremes.w, strain); }
            if !is_check { continue; }
            let allowed = UTILISATION_TOLERANCE * max(utilisation, 1.0)
                + TOLERANCE_BELOW_FAILING * max(failing - utilisation, 0.0);
            extremes.x = max(extremes.x, utilisation);
            if iteration > 0u {
                extremes.y = max(extremes.y, abs(utilisation - face_states[bond].utilisation) - allowed);
            }
            face_states[bond].utilisation = utilisation;
        }
    }
    publish(EXTREMES, extremes);
}

fn update_stress(node: u32, link: vec2u, cg: CgStep, is_first: bool) -> SpatialVector {
    let bond = link.y / 2u;
    let deformed = deformation(corrections[node], displacement(link.x, CORRECTED, false), arms_of(link));
    let side = select(1.0, -1.0, link.y % 2u == 1u);
    var rate = add_scaled(SpatialVector(), deformed, side * stress_faces[bond].stiffness);
    var stress = SpatialVector();
    if !is_first {
        stress = intact_stress(bond);
        rate = add_scaled(rate, face_states[bond].rate, -cg.beta);
    }
    stress = add_scaled(stress, rate, cg.alpha);
    face_states[bond].mean = stress.linear;
    face_states[bond].gradient = stress.angular;
    face_states[bond].rate = rate;
    return stress;
}

fn test_convergence(iteration: u32, per_check: u32) {
    let extremes = gather(EXTREMES);
    if lane != 0u { return; }
    var own = teams[team];
    own.iterations = iteration;
    own.energy += own.gain;
    if iteration > 0u && own.gain <= MIN_ENERGY_GAIN * own.energy { own.state = CONVERGED; }
    if iteration % per_check == 0u {
        let is_settled = extremes.y <= 0.0 && iteration > per_check;
        let is_plainly_failing = iteration == ITERATIONS_PER_SOLVE && extremes.x > PLAINLY_FAILING_UTILISATION
            && abs(extremes.x - own.peak) < STEADY_PEAK_CHANGE * extremes.x;
        if is_settled || is_plainly_failing { own.state = CONVERGED; }
        own.peak = extremes.x;
    }
    if sqrt(extremes.z) > MAX_SWING * problems[problem].width && extremes.w > 0.0 { own.state = MECHANISM; }
    teams[team] = own;
}
