// Flexible conjugate gradients (Notay 2000), preconditioned by aggregation multigrid with a K-cycle
// (Notay and Vassilevski 2008), as in `multigrid.rs`. The smoother here is damped block Jacobi, in
// which no node waits for another.
//
// On coarse levels a dispatch costs more than its work, so there pairs of kernels are fused.

// Where each aggregate's members start. Each level has one more entry than it has nodes.
var<storage, read> member_starts: array<u32>;
var<storage, read> aggregate_of: array<u32>;
var<storage, read> aggregate_members: array<u32>;
// A dense matrix R, with RᵀR = K⁻¹ on the coarsest level.
var<storage, read> inverse_factor: array<f32>;
var<storage, read_write> exact_scratch: array<f32>;
// The residual r = f - K u.
var<storage, read_write> residuals: array<SpatialVector>;
// The correction between the two smoothing sweeps of a cycle.
var<storage, read_write> presmoothed: array<SpatialVector>;
// K z, where z is `corrections`.
var<storage, read_write> correction_forces: array<SpatialVector>;
// The search direction p, and K p.
var<storage, read_write> directions: array<SpatialVector>;
var<storage, read_write> direction_forces: array<SpatialVector>;
// The solution u.
var<storage, read_write> displacements: array<SpatialVector>;
var<storage, read_write> partial_sums: array<vec4f>;

// A Jacobi sweep could diverge with a factor above 1.
const DAMPING = 0.9;
const WORKGROUP_SIZE = 64u;

// The threads that share the members of one aggregate. The host has the same number.
const THREADS_PER_AGGREGATE = 8u;

// The kinds of displacement that `displacement` can read.
const CORRECTIONS = 0u;
const PRESMOOTHED = 1u;
const PROLONGED = 2u;

var<workgroup> terms: array<vec4f, WORKGROUP_SIZE>;
var<workgroup> partial_loads: array<SpatialVector, WORKGROUP_SIZE>;

// The damped displacement of a node under a load, with its neighbours held.
fn jacobi_step(node: u32, load: SpatialVector) -> SpatialVector {
    let compliance = compliances[node];
    let rotation = times(
        compliance.rotational, load.angular + load.linear * compliance.translation_per_rotation,
    );
    return SpatialVector(
        DAMPING * (times(compliance.translational, load.linear)
            + compliance.translation_per_rotation * rotation),
        DAMPING * rotation,
    );
}

// Presmoothing starts from zero, and so is done as the residual is set.
fn set_residual(node: u32, load: SpatialVector) {
    residuals[node] = load;
    presmoothed[node] = jacobi_step(node, load);
}

// A presmoothed node plus its aggregate's rigid motion. `args.y` says whether the next level took
// conjugate gradient steps of its own.
fn prolonged(node: u32) -> SpatialVector {
    if aggregate_of[node] == SUPPORT { return presmoothed[node]; }
    let aggregate = levels[args.x + 1u].first_node + aggregate_of[node];
    var moved: SpatialVector;
    if args.y != 0u { moved = displacements[aggregate]; } else { moved = corrections[aggregate]; }
    moved.linear += cross(moved.angular, centres[node] - centres[aggregate]);
    return add_scaled(presmoothed[node], moved, 1.0);
}

fn displacement(level: Level, node: u32, kind: u32) -> SpatialVector {
    if kind == CORRECTIONS || node == SUPPORT { return correction_of(level, node); }
    if kind == PROLONGED { return prolonged(level.first_node + node); }
    return presmoothed[level.first_node + node];
}

struct SpringForces {
    // One node's row of -K x.
    load: SpatialVector,
    // Its share of xᵀ K x. As a sum over strains, that stays positive where a part swings far.
    energy: f32,
}

fn spring_forces(node: u32, kind: u32) -> SpringForces {
    let level = levels[args.x];
    let own = displacement(level, node, kind);
    let entry = level.first_node + args.x + node;
    let end = link_starts[entry + 1u];
    var sum = SpringForces();
    for (var i = link_starts[entry]; i < end; i++) {
        let link = node_links[level.first_link + i];
        let spring = level.first_spring + link.y / 2u;
        let arms = spring_arms[spring];
        let is_b = link.y % 2u == 1u;
        let arm = select(arms.a, arms.b, is_b);
        let deformed =
            deformation(own, arm, displacement(level, link.x, kind), select(arms.b, arms.a, is_b));
        let force = times(translational_stiffnesses[spring], deformed.linear);
        let moment = times(rotational_stiffnesses[spring], deformed.angular);
        sum.load = add_scaled(sum.load, SpatialVector(force, moment + cross(arm, force)), 1.0);
        sum.energy += dot6(deformed, SpatialVector(force, moment)) * select(0.5, 1.0, link.x == SUPPORT);
    }
    return sum;
}

fn remaining_residual(node: u32, kind: u32) -> SpatialVector {
    return add_scaled(residuals[levels[args.x].first_node + node], spring_forces(node, kind).load, 1.0);
}

fn acting_at(load: SpatialVector, arm: vec3f) -> SpatialVector {
    return SpatialVector(load.linear, load.angular + cross(arm, load.linear));
}

// Finds the residual after presmoothing. `correction_forces` holds it, being free until the cycle
// ends.
@compute @workgroup_size(WORKGROUP_SIZE)
fn find_residuals(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    correction_forces[levels[args.x].first_node + i] = remaining_residual(i, PRESMOOTHED);
}

// Restriction: each thread sums the residuals of one aggregate, about its centre.
@compute @workgroup_size(WORKGROUP_SIZE)
fn restrict_residuals(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let first = levels[args.x].first_node;
    let aggregate = levels[args.x + 1u].first_node + i;
    let centre = centres[aggregate];
    let end = member_starts[aggregate + args.x + 2u];
    var sum = SpatialVector();
    for (var k = member_starts[aggregate + args.x + 1u]; k < end; k++) {
        let node = first + aggregate_members[first + k];
        sum = add_scaled(sum, acting_at(correction_forces[node], centres[node] - centre), 1.0);
    }
    set_residual(aggregate, sum);
}

// Fuses `find_residuals` and `restrict_residuals`.
@compute @workgroup_size(WORKGROUP_SIZE)
fn find_and_restrict(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let i = thread(id);
    let first = levels[args.x].first_node;
    let aggregate = levels[args.x + 1u].first_node + i / THREADS_PER_AGGREGATE;
    var sum = SpatialVector();
    if i < args.count {
        let end = member_starts[aggregate + args.x + 2u];
        for (var k = member_starts[aggregate + args.x + 1u] + i % THREADS_PER_AGGREGATE;
            k < end;
            k += THREADS_PER_AGGREGATE) {
            let node = aggregate_members[first + k];
            sum = add_scaled(
                sum,
                acting_at(
                    remaining_residual(node, PRESMOOTHED),
                    centres[first + node] - centres[aggregate],
                ),
                1.0,
            );
        }
    }
    partial_loads[lane] = sum;
    workgroupBarrier();
    if i >= args.count || i % THREADS_PER_AGGREGATE != 0u { return; }
    for (var other = 1u; other < THREADS_PER_AGGREGATE; other++) {
        sum = add_scaled(sum, partial_loads[lane + other], 1.0);
    }
    set_residual(aggregate, sum);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn prolong(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    presmoothed[node] = prolonged(node);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn postsmooth(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    corrections[node] = add_scaled(
        presmoothed[node], jacobi_step(node, remaining_residual(thread(id), PRESMOOTHED)), 1.0,
    );
}

// Fuses `prolong` and `postsmooth`.
@compute @workgroup_size(WORKGROUP_SIZE)
fn prolong_and_postsmooth(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    corrections[node] = add_scaled(
        prolonged(node), jacobi_step(node, remaining_residual(thread(id), PROLONGED)), 1.0,
    );
}

// Replaces the exact solve where no two nodes of the coarsest level are joined.
@compute @workgroup_size(WORKGROUP_SIZE)
fn solve_diagonal(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    corrections[node] = add_scaled(SpatialVector(), presmoothed[node], 1.0 / DAMPING);
}

// The exact solve is two products with `inverse_factor`. This first one has a thread for each
// unknown.
@compute @workgroup_size(WORKGROUP_SIZE)
fn begin_exact(@builtin(global_invocation_id) id: vec3u) {
    let row = thread(id);
    if row >= args.count { return; }
    let level = levels[args.x];
    var sum = 0.0;
    for (var node = 0u; node < level.nodes; node++) {
        sum += dot6(residuals[level.first_node + node], factor_entries(row, node, args.count));
    }
    exact_scratch[row] = sum;
}

fn factor_entries(row: u32, node: u32, size: u32) -> SpatialVector {
    let at = 6u * node * size + row;
    return SpatialVector(
        vec3f(inverse_factor[at], inverse_factor[at + size], inverse_factor[at + 2u * size]),
        vec3f(
            inverse_factor[at + 3u * size],
            inverse_factor[at + 4u * size],
            inverse_factor[at + 5u * size],
        ),
    );
}

// The second product has a workgroup for each node, whose threads share its rows.
@compute @workgroup_size(WORKGROUP_SIZE)
fn end_exact(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let node = thread(id) / WORKGROUP_SIZE;
    let rows = 6u * levels[args.x].nodes;
    var sum = SpatialVector();
    for (var row = lane; row < rows; row += WORKGROUP_SIZE) {
        sum = add_scaled(sum, factor_entries(row, node, rows), exact_scratch[row]);
    }
    partial_loads[lane] = sum;
    workgroupBarrier();
    if lane != 0u { return; }
    for (var other = 1u; other < WORKGROUP_SIZE; other++) {
        sum = add_scaled(sum, partial_loads[other], 1.0);
    }
    corrections[levels[args.x].first_node + node] = sum;
}

// Sums in a fixed order, so that the result repeats. Only lanes with `is_wanted` get it.
fn workgroup_sum(lane: u32, term: vec4f, is_wanted: bool) -> vec4f {
    terms[lane] = term;
    workgroupBarrier();
    var sum = vec4f(0.0);
    if is_wanted {
        for (var i = 0u; i < WORKGROUP_SIZE; i++) { sum += terms[i]; }
    }
    return sum;
}

// A conjugate gradient step begins here, with K z and each workgroup's part of
// zᵀ K z, zᵀ r and zᵀ K p.
@compute @workgroup_size(WORKGROUP_SIZE)
fn apply_stiffness(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let i = thread(id);
    var term = vec4f(0.0);
    if i < args.count {
        let node = levels[args.x].first_node + i;
        let forces = spring_forces(i, CORRECTIONS);
        let correction = corrections[node];
        correction_forces[node] = add_scaled(SpatialVector(), forces.load, -1.0);
        term = vec4f(
            forces.energy,
            dot6(correction, residuals[node]),
            dot6(correction, direction_forces[node]),
            0.0,
        );
    }
    let sum = workgroup_sum(lane, term, lane == 0u);
    if lane == 0u && i < args.count { partial_sums[i / WORKGROUP_SIZE] = sum; }
}

// Every lane of a workgroup must call this. `args.y` says whether there is a previous direction.
//   β = zᵀ K p / pᵀ K p,   p' = z - β p,   α = zᵀ r / p'ᵀ K p'
fn cg_coefficients(lane: u32) -> CgStep {
    var term = vec4f(0.0);
    for (var i = lane; i * WORKGROUP_SIZE < levels[args.x].nodes; i += WORKGROUP_SIZE) {
        term += partial_sums[i];
    }
    let sum = workgroup_sum(lane, term, true);
    var cg = CgStep(0.0, 0.0, sum.x);
    if args.y != 0u && cg_steps[args.x].curvature > 1e-30 {
        let beta = sum.z / cg_steps[args.x].curvature;
        // A direction that is almost the previous one would leave only rounding errors.
        if beta * sum.z < 0.999 * sum.x {
            cg = CgStep(beta, 0.0, sum.x - beta * sum.z);
        }
    }
    if cg.curvature > 1e-30 { cg.alpha = sum.y / cg.curvature; }
    return cg;
}

// Runs as one workgroup. A mechanism takes no more steps, as they would diverge.
@compute @workgroup_size(WORKGROUP_SIZE)
fn choose_cg_step(@builtin(local_invocation_index) lane: u32) {
    let cg = cg_coefficients(lane);
    storageBarrier();
    if lane != 0u { return; }
    if atomicLoad(&swing.is_far) != 0u && atomicLoad(&swing.has_hinge) != 0u {
        cg_steps[args.x] = CgStep();
        return;
    }
    cg_steps[args.x] = cg;
    atomicStore(&swing.is_far, 0u);
    atomicStore(&swing.has_hinge, 0u);
}

// Runs on the finest level. `args.z` is the width of a typical bond, as a float's bits.
@compute @workgroup_size(WORKGROUP_SIZE)
fn take_cg_step(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= args.count { return; }
    update_node(node, cg_steps[0]);
    if length(displacements[node].linear) > MAX_SWING * bitcast<f32>(args.z)
        && atomicLoad(&swing.is_far) == 0u {
        atomicStore(&swing.is_far, 1u);
    }
}

// Fuses `choose_cg_step` and `take_cg_step`, for a level that takes two steps. The first step only
// writes `cg_steps`, and the second only reads it.
@compute @workgroup_size(WORKGROUP_SIZE)
fn choose_and_take_cg_step(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let cg = cg_coefficients(lane);
    if thread(id) == 0u && args.y == 0u { cg_steps[args.x] = cg; }
    if thread(id) < args.count { update_node(thread(id), cg); }
}

// Does u += α p and r -= α K p. Unless `args.y` is set, u starts from zero.
fn update_node(i: u32, cg: CgStep) {
    let node = levels[args.x].first_node + i;
    var direction = corrections[node];
    var direction_force = correction_forces[node];
    if cg.beta != 0.0 {
        direction = add_scaled(direction, directions[node], -cg.beta);
        direction_force = add_scaled(direction_force, direction_forces[node], -cg.beta);
    }
    directions[node] = direction;
    direction_forces[node] = direction_force;
    var solution = SpatialVector();
    if args.y != 0u { solution = displacements[node]; }
    displacements[node] = add_scaled(solution, direction, cg.alpha);
    set_residual(node, add_scaled(residuals[node], direction_force, -cg.alpha));
}
