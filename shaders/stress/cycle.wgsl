// The stages of a multigrid cycle, which makes a level's corrections from its residuals (`multigrid.rs`). The
// smoother is damped block Jacobi, in which no node waits for another.
//
// Rigid aggregates are too stiff, so on the `K_CYCLE_LEVELS` the correction is itself two steps of conjugate
// gradients, which find its scale. That is the K-cycle (Notay and Vassilevski 2008).

// The correction between the two smoothing sweeps of a cycle.
@coherent var<storage, read_write> presmoothed: array<SpatialVector>;

// A Jacobi sweep could diverge with a factor above 1.
const DAMPING = 0.9;

// The kinds of displacement that `spring_forces` can read.
const CORRECTED = 0u;
const PRESMOOTHED = 1u;
// Presmoothed, and carried along by the next level.
const PROLONGED = 2u;

fn takes_steps(depth: u32) -> bool {
    return ((K_CYCLE_LEVELS >> depth) & 1u) != 0u && depth < problems[problem].top;
}

// Presmoothing starts from zero, and so is done as the residual is set.
fn set_residual(node: u32, load: SpatialVector) {
    residuals[node] = load;
    presmoothed[node] = add_scaled(SpatialVector(), give_under(node, load), DAMPING);
}

// `has_stepped` says whether the next level has taken steps of its own.
fn displacement(node: u32, kind: u32, has_stepped: bool) -> SpatialVector {
    if node == SUPPORT { return SpatialVector(); }
    if kind == CORRECTED { return corrections[node]; }
    if kind == PRESMOOTHED || stress_nodes[node].aggregate == NONE { return presmoothed[node]; }
    let aggregate = stress_nodes[node].aggregate;
    var moved: SpatialVector;
    if has_stepped { moved = cg_vectors[aggregate].displacement; } else { moved = corrections[aggregate]; }
    let arm = stress_nodes[node].centre - stress_nodes[aggregate].centre;
    return add_scaled(presmoothed[node], carried_to(moved, arm), 1.0);
}

struct SpringForces {
    // One node's row of -K x.
    load: SpatialVector,
    // Its share of xᵀ K x. As a sum over strains, that stays positive where a part swings far.
    energy: f32,
}

fn spring_forces(node: u32, kind: u32, has_stepped: bool) -> SpringForces {
    let own = displacement(node, kind, has_stepped);
    let end = stress_nodes[node].end_link;
    var sum = SpringForces();
    for (var i = stress_nodes[node].first_link; i < end; i++) {
        let link = node_links[i];
        let arms = arms_of(link);
        let deformed = deformation(own, displacement(link.x, kind, has_stepped), arms);
        let wrench = SpatialVector(
            times(translational_stiffnesses[link.y / 2u], deformed.linear),
            times(rotational_stiffnesses[link.y / 2u], deformed.angular),
        );
        sum.load = add_scaled(sum.load, acting_at(wrench, arms.a), 1.0);
        sum.energy += dot6(deformed, wrench) * select(0.5, 1.0, link.x == SUPPORT);
    }
    return sum;
}

// Each aggregate takes what presmoothing has left of its members' residuals.
fn restrict_residuals(depth: u32) {
    let own = own_nodes(depth + 1u);
    for (var aggregate = own.first; aggregate < own.end; aggregate += own.stride) {
        var sum = SpatialVector();
        for (var node = stress_nodes[aggregate].content; node != NONE; node = stress_nodes[node].next_member) {
            let left = add_scaled(residuals[node], spring_forces(node, PRESMOOTHED, false).load, 1.0);
            sum = add_scaled(sum, acting_at(left, stress_nodes[node].centre - stress_nodes[aggregate].centre), 1.0);
        }
        set_residual(aggregate, sum);
    }
}

fn prolong(depth: u32) {
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) {
        presmoothed[node] = displacement(node, PROLONGED, takes_steps(depth + 1u));
    }
}

// With `PROLONGED`, this does the work of `prolong` too, at the price of more reads.
fn postsmooth(depth: u32, kind: u32) {
    let own = own_nodes(depth);
    let has_stepped = takes_steps(depth + 1u);
    for (var node = own.first; node < own.end; node += own.stride) {
        let left = add_scaled(residuals[node], spring_forces(node, kind, has_stepped).load, 1.0);
        corrections[node] = add_scaled(displacement(node, kind, has_stepped), give_under(node, left), DAMPING);
    }
}

// How a step of conjugate gradients relates to those before it.

// The step replaces the solution.
const FIRST_STEP = 0u;
// The step adds to the solution, and its direction ignores the last one.
const RESTART = 1u;
// The step adds to the solution, along a direction made conjugate to the last one.
const CONJUGATE = 2u;

// A step begins here, with K z and the products zᵀ K z, zᵀ r and zᵀ K p.
fn apply_stiffness(depth: u32, step: u32) {
    let own = own_nodes(depth);
    var products = vec4f(0.0);
    for (var node = own.first; node < own.end; node += own.stride) {
        let forces = spring_forces(node, CORRECTED, false);
        let correction = corrections[node];
        cg_vectors[node].correction_force = add_scaled(SpatialVector(), forces.load, -1.0);
        products += vec4f(forces.energy, dot6(correction, residuals[node]), 0.0, 0.0);
        if step == CONJUGATE { products.z += dot6(correction, cg_vectors[node].direction_force); }
    }
    publish(PRODUCTS, products);
}

struct CgStep {
    // The multiple of the last direction that is subtracted, and the step's length.
    beta: f32,
    alpha: f32,
}

// Flexible conjugate gradients (Notay 2000):
//   β = zᵀ K p / pᵀ K p,   p' = z - β p,   α = zᵀ r / p'ᵀ K p',   u += α p',   r -= α K p'
fn take_step(depth: u32, step: u32) -> CgStep {
    let products = gather(PRODUCTS);
    let last_curvature = teams[team].curvatures[depth];
    var cg = CgStep();
    var curvature = products.x;
    if step == CONJUGATE && last_curvature > 1e-30 {
        let beta = products.z / last_curvature;
        // A direction that is almost the last one would leave only rounding errors.
        if beta * products.z < 0.999 * curvature {
            cg.beta = beta;
            curvature -= beta * products.z;
        }
    }
    if curvature > 1e-30 { cg.alpha = products.y / curvature; }
    end_stage();
    if lane == 0u {
        teams[team].curvatures[depth] = curvature;
        if depth == 0u { teams[team].gain = cg.alpha * products.y; }
    }
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) {
        let vectors = &cg_vectors[node];
        var direction = corrections[node];
        var direction_force = (*vectors).correction_force;
        if cg.beta != 0.0 {
            direction = add_scaled(direction, (*vectors).direction, -cg.beta);
            direction_force = add_scaled(direction_force, (*vectors).direction_force, -cg.beta);
        }
        (*vectors).direction = direction;
        (*vectors).direction_force = direction_force;
        var solution = SpatialVector();
        if step != FIRST_STEP { solution = (*vectors).displacement; }
        (*vectors).displacement = add_scaled(solution, direction, cg.alpha);
        set_residual(node, add_scaled(residuals[node], direction_force, -cg.alpha));
    }
    return cg;
}

fn solve_top() {
    let top = problems[problem].top;
    if problems[problem].is_exact != 0u {
        solve_exactly(top);
        return;
    }
    let own = own_nodes(top);
    for (var node = own.first; node < own.end; node += own.stride) { corrections[node] = presmoothed[node]; }
}

// The whole cycle from a problem's tail down, by one team. It is the recursion of `dispatches.rs` as a loop.
fn cycle_tail() {
    let tail = problems[problem].tail;
    var depth = tail;
    // A bit for each level that has taken the first of its two steps.
    var halfway = 0u;
    loop {
        for (; depth < problems[problem].top; depth++) {
            restrict_residuals(depth);
            end_stage();
        }
        solve_top();
        end_stage();
        loop {
            if takes_steps(depth) {
                halfway ^= 1u << depth;
                let is_first = ((halfway >> depth) & 1u) != 0u;
                let step = select(CONJUGATE, FIRST_STEP, is_first);
                apply_stiffness(depth, step);
                end_stage();
                take_step(depth, step);
                end_stage();
                if is_first { break; }
            }
            if depth == tail { return; }
            depth--;
            prolong(depth);
            end_stage();
            postsmooth(depth, PRESMOOTHED);
            end_stage();
        }
    }
}
