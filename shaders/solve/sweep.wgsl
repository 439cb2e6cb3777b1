// One solver iteration (a sweep) over the contact constraints: Gauss-Seidel colour by colour, and
// then Jacobi over the overflow constraints.

var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> landing_gaps: array<f32>;
var<storage, read_write> constraint_points: array<ConstraintPoints>;
var<storage, read_write> constraint_impulses: array<ContactImpulses>;
var<storage, read_write> warm_starts: array<WarmStart>;
var<storage, read_write> overflow_active: array<u32>;
// The buffer is coherent since `solve_small_colours` passes velocities between threads across a
// barrier.
@coherent var<storage, read_write> solver_bodies: array<SolverBody>;

struct Solution {
    impulses: ContactImpulses,
    // The normal impulse that this sweep adds to the step's total.
    added: f32,
    // Whether the constraint has a normal impulse, or had one before this sweep.
    is_active: bool,
}

// The relax sweep recomputes the gaps, as the bodies have just moved. The others reuse its result.
fn current_points(i: u32, constraint: ContactConstraint, pair: BodyPair) -> UnpackedPoints {
    let anchors = unpack_anchors(constraint, constraint_points[i].packed_anchors);
    if SWEEP == RELAX {
        return UnpackedPoints(
            anchors, constraint_points[i].initial_gaps + gap_changes(pair, constraint, anchors),
        );
    }
    return UnpackedPoints(anchors, constraint_points[i].gaps);
}

fn solve(
    i: u32, constraint: ContactConstraint, points: UnpackedPoints, pair: ptr<function, BodyPair>,
) -> Solution {
    if SWEEP == RESTITUTION {
        let has_landed = points.gaps < vec4f(landing_gaps[i]);
        let speeds = select(vec4f(0.0), constraint_points[i].rebound_speeds, has_landed);
        let added = solve_restitution(pair, constraint, points, speeds, constraint_impulses[i].normal);
        return Solution(ContactImpulses(), added, added > 0.0);
    }
    var before = constraint_impulses[i];
    // Impacts are not warm-started, so their impulse restarts at zero in each substep.
    if SWEEP == BIASED && (constraint.flags & IMPACT) != 0u {
        before = ContactImpulses();
    }
    let after = solve_contact(pair, constraint, points, before);
    return Solution(after, sum4(after.normal), sum4(before.normal + after.normal) > 0.0);
}

fn store_solution(
    i: u32, constraint: ContactConstraint, points: UnpackedPoints, solution: Solution,
) {
    if SWEEP == RESTITUTION {
        warm_starts[i].total_normal_impulse += solution.added;
        return;
    }
    constraint_impulses[i] = solution.impulses;
    if SWEEP == RELAX {
        constraint_points[i].gaps = points.gaps;
        warm_starts[i] = warm_start_of(
            constraint,
            points.anchors,
            solution.impulses,
            warm_starts[i].total_normal_impulse + solution.added,
        );
    }
}

fn is_in_sweep(i: u32) -> bool {
    if SWEEP != RESTITUTION { return true; }
    return any(constraint_points[i].rebound_speeds > vec4f(0.0))
        && warm_starts[i].total_normal_impulse > 0.0;
}

fn store_velocities(body: u32, solver_body: SolverBody) {
    if solver_body.inverse_mass > 0.0 {
        solver_bodies[body].velocity = solver_body.velocity;
        solver_bodies[body].angular_velocity = solver_body.angular_velocity;
    }
}

fn solve_coloured(i: u32) {
    if !is_in_sweep(i) { return; }
    let constraint = constraints[i];
    var pair = BodyPair(solver_bodies[constraint.body_a], solver_bodies[constraint.body_b]);
    let points = current_points(i, constraint, pair);
    store_solution(i, constraint, points, solve(i, constraint, points, &pair));
    store_velocities(constraint.body_a, pair.a);
    store_velocities(constraint.body_b, pair.b);
}

// Solves the constraints of colour `args.x`.
@compute @workgroup_size(64)
fn solve_colour(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= dispatches[args.x].count { return; }
    solve_coloured(dispatches[args.x].first + thread(id));
}

// Solves colours `args.x` up to `args.y` in one workgroup. In the last step they were not worth a
// dispatch each.
@compute @workgroup_size(MAX_SMALL_COLOUR_SIZE)
fn solve_small_colours(@builtin(local_invocation_index) lane: u32) {
    if gate != 0u { return; }
    for (var colour = args.x; colour < args.y; colour++) {
        let count = dispatches[colour].count;
        if count == 0u { continue; }
        for (var k = lane; k < count; k += MAX_SMALL_COLOUR_SIZE) {
            solve_coloured(dispatches[colour].first + k);
        }
        storageBarrier();
    }
}

// Counts each body's overflow constraints, for mass splitting (Tonge et
// al. 2012). A trial solve finds the active ones, and only they count: most of a large body's
// contacts are near misses, and mass given to them would be lost.
@compute @workgroup_size(64)
fn count_splits(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let i = dispatches[OVERFLOW].first + thread(id);
    choose_hubs(lane, thread(id) < dispatches[OVERFLOW].count, i);
    if thread(id) < dispatches[OVERFLOW].count { count_if_active(i); }
    flush_hubs(lane);
}

fn count_if_active(i: u32) {
    overflow_active[i] = 0u;
    if !is_in_sweep(i) { return; }
    let constraint = constraints[i];
    var pair = BodyPair(solver_bodies[constraint.body_a], solver_bodies[constraint.body_b]);
    let points = current_points(i, constraint, pair);
    let solution = solve(i, constraint, points, &pair);
    if !solution.is_active {
        store_solution(i, constraint, points, solution);
        return;
    }
    overflow_active[i] = 1u;
    if pair.a.inverse_mass > 0.0 { count_split(constraint.body_a); }
    if pair.b.inverse_mass > 0.0 { count_split(constraint.body_b); }
}

// One of n equal parts of a body, with 1/n of its mass and inertia.
fn split_body(body: u32) -> SolverBody {
    let split_count = f32(atomicLoad(&accumulators[body].split_count));
    var solver_body = solver_bodies[body];
    solver_body.inverse_mass *= split_count;
    solver_body.inverse_inertia_diagonal *= split_count;
    solver_body.inverse_inertia_off_diagonal *= split_count;
    return solver_body;
}

// The body's velocity is the mean over its parts.
fn accumulate_change(body: u32, before: SolverBody, after: SolverBody) {
    if before.inverse_mass > 0.0 {
        let share = 1.0 / f32(atomicLoad(&accumulators[body].split_count));
        accumulate_through_hubs(
            body,
            (after.velocity - before.velocity) * share,
            (after.angular_velocity - before.angular_velocity) * share,
        );
    }
}

// Solves the active overflow constraints, each on its own parts of the bodies.
@compute @workgroup_size(64)
fn solve_overflow(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let i = dispatches[OVERFLOW].first + thread(id);
    let is_active = thread(id) < dispatches[OVERFLOW].count && overflow_active[i] != 0u;
    choose_hubs(lane, is_active, i);
    if is_active { solve_on_parts(i); }
    flush_hubs(lane);
}

fn solve_on_parts(i: u32) {
    let constraint = constraints[i];
    let before = BodyPair(split_body(constraint.body_a), split_body(constraint.body_b));
    var pair = before;
    let points = current_points(i, constraint, pair);
    store_solution(i, constraint, points, solve(i, constraint, points, &pair));
    accumulate_change(constraint.body_a, before.a, pair.a);
    accumulate_change(constraint.body_b, before.b, pair.b);
}
