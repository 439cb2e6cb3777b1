// The multigrid of `multigrid.rs`, with damped Jacobi sweeps, in which no node waits for another.
//
// On coarse levels a dispatch costs more than its work, so there each pair of kernels is one.

// It has one more entry for each level than that has nodes.
var<storage, read> member_starts: array<u32>;
var<storage, read> group_of: array<u32>;
var<storage, read> group_members: array<u32>;
var<storage, read> inverse_root: array<f32>;
var<storage, read_write> halfway: array<f32>;
var<storage, read_write> node_forces: array<Screw>;
// Between the two sweeps of a cycle.
var<storage, read_write> drafts: array<Screw>;
// The loads that hold the nodes at `results`.
var<storage, read_write> responses: array<Screw>;
var<storage, read_write> directions: array<Screw>;
var<storage, read_write> resistances: array<Screw>;
var<storage, read_write> solutions: array<Screw>;
var<storage, read_write> partial_sums: array<vec4f>;

// Above 1 a sweep could diverge.
const DAMPING = 0.9;
const GROUP = 64u;

// Threads that share the members of one group. As in `iteration.rs`.
const TEAM = 8u;

// Which displacements are meant.
const RESULTS = 0u;
const DRAFTS = 1u;
const CORRECTED = 2u;

var<workgroup> terms: array<vec4f, GROUP>;
var<workgroup> shares: array<Screw, GROUP>;

fn give(node: u32, load: Screw) -> Screw {
    let compliance = compliances[node];
    let turn = times(compliance.turning, load.angular + load.linear * compliance.drift);
    return Screw(DAMPING * (times(compliance.shifting, load.linear) + compliance.drift * turn), DAMPING * turn);
}

// The first sweep of a cycle starts from zero, and so comes with the load.
fn set_load(node: u32, load: Screw) {
    node_forces[node] = load;
    drafts[node] = give(node, load);
}

// A draft that has followed its group. `args.y` says whether the next level took steps of its own.
fn corrected(node: u32) -> Screw {
    if group_of[node] == SUPPORT { return drafts[node]; }
    let group = levels[args.x + 1u].first_node + group_of[node];
    var moved: Screw;
    if args.y != 0u { moved = solutions[group]; } else { moved = results[group]; }
    moved.linear += cross(moved.angular, centres[node] - centres[group]);
    return plus(drafts[node], moved, 1.0);
}

fn displacement(level: Level, node: u32, kind: u32) -> Screw {
    if kind == RESULTS || node == SUPPORT { return result_of(level, node); }
    if kind == CORRECTED { return corrected(level.first_node + node); }
    return drafts[level.first_node + node];
}

fn pull_on(node: u32, kind: u32) -> Screw {
    let level = levels[args.x];
    let own = displacement(level, node, kind);
    let entry = level.first_node + args.x + node;
    let end = link_starts[entry + 1u];
    var sum = Screw();
    for (var i = link_starts[entry]; i < end; i++) {
        let link = node_links[level.first_link + i];
        let spring = level.first_spring + link.y / 2u;
        let arms = spring_arms[spring];
        let is_b = link.y % 2u == 1u;
        let arm = select(arms.a, arms.b, is_b);
        let strained = strain(own, arm, displacement(level, link.x, kind), select(arms.b, arms.a, is_b));
        let force = times(spring_shiftings[spring], strained.linear);
        sum = plus(sum, Screw(force, times(spring_turnings[spring], strained.angular) + cross(arm, force)), 1.0);
    }
    return sum;
}

fn left_over(node: u32, kind: u32) -> Screw {
    return plus(node_forces[levels[args.x].first_node + node], pull_on(node, kind), 1.0);
}

fn acting_at(load: Screw, arm: vec3f) -> Screw {
    return Screw(load.linear, load.angular + cross(arm, load.linear));
}

// `responses` is free until the cycle is over.
@compute @workgroup_size(GROUP)
fn find_left_overs(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    responses[levels[args.x].first_node + i] = left_over(i, DRAFTS);
}

// A thread for each node of the next level.
@compute @workgroup_size(GROUP)
fn load_groups(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let first = levels[args.x].first_node;
    let group = levels[args.x + 1u].first_node + i;
    let centre = centres[group];
    let end = member_starts[group + args.x + 2u];
    var sum = Screw();
    for (var k = member_starts[group + args.x + 1u]; k < end; k++) {
        let node = first + group_members[first + k];
        sum = plus(sum, acting_at(responses[node], centres[node] - centre), 1.0);
    }
    set_load(group, sum);
}

// The last two as one, with a team for each node of the next level.
@compute @workgroup_size(GROUP)
fn load_coarse_groups(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = thread(id);
    let first = levels[args.x].first_node;
    let group = levels[args.x + 1u].first_node + i / TEAM;
    var sum = Screw();
    if i < args.count {
        let end = member_starts[group + args.x + 2u];
        for (var k = member_starts[group + args.x + 1u] + i % TEAM; k < end; k += TEAM) {
            let node = group_members[first + k];
            sum = plus(sum, acting_at(left_over(node, DRAFTS), centres[first + node] - centres[group]), 1.0);
        }
    }
    shares[lane] = sum;
    workgroupBarrier();
    if i >= args.count || i % TEAM != 0u { return; }
    for (var mate = 1u; mate < TEAM; mate++) { sum = plus(sum, shares[lane + mate], 1.0); }
    set_load(group, sum);
}

@compute @workgroup_size(GROUP)
fn follow_groups(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    drafts[node] = corrected(node);
}

@compute @workgroup_size(GROUP)
fn sweep_again(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    results[node] = plus(drafts[node], give(node, left_over(thread(id), DRAFTS)), 1.0);
}

// The last two as one.
@compute @workgroup_size(GROUP)
fn sweep_coarse_again(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    results[node] = plus(corrected(node), give(node, left_over(thread(id), CORRECTED)), 1.0);
}

// In place of the exact solve, where no two nodes of the last level are joined.
@compute @workgroup_size(GROUP)
fn solve_unjoined(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let node = levels[args.x].first_node + thread(id);
    results[node] = plus(Screw(), drafts[node], 1.0 / DAMPING);
}

// The exact solve is two products with `inverse_root`. This one has a thread for each unknown.
@compute @workgroup_size(GROUP)
fn begin_exact(@builtin(global_invocation_id) id: vec3u) {
    let row = thread(id);
    if row >= args.count { return; }
    let level = levels[args.x];
    var sum = 0.0;
    for (var node = 0u; node < level.nodes; node++) {
        sum += product(node_forces[level.first_node + node], root_entries(row, node, args.count));
    }
    halfway[row] = sum;
}

fn root_entries(row: u32, node: u32, size: u32) -> Screw {
    let at = 6u * node * size + row;
    return Screw(
        vec3f(inverse_root[at], inverse_root[at + size], inverse_root[at + 2u * size]),
        vec3f(inverse_root[at + 3u * size], inverse_root[at + 4u * size], inverse_root[at + 5u * size]),
    );
}

@compute @workgroup_size(GROUP)
fn end_exact(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= args.count { return; }
    var sum = Screw();
    for (var row = 0u; row < 6u * args.count; row++) {
        sum = plus(sum, root_entries(row, node, 6u * args.count), halfway[row]);
    }
    results[levels[args.x].first_node + node] = sum;
}

// In a fixed order, so that it repeats. Only lanes that want it get it.
fn sum_of_group(lane: u32, term: vec4f, is_wanted: bool) -> vec4f {
    terms[lane] = term;
    workgroupBarrier();
    var sum = vec4f(0.0);
    if is_wanted {
        for (var i = 0u; i < GROUP; i++) { sum += terms[i]; }
    }
    return sum;
}

// With `choose_stride` and `take_stride`, this is a step of flexible conjugate gradients along `results`.
@compute @workgroup_size(GROUP)
fn respond(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = thread(id);
    var term = vec4f(0.0);
    if i < args.count {
        let node = levels[args.x].first_node + i;
        let response = plus(Screw(), pull_on(i, RESULTS), -1.0);
        let result = results[node];
        responses[node] = response;
        term = vec4f(product(result, response), product(result, node_forces[node]), product(result, resistances[node]), 0.0);
    }
    let sum = sum_of_group(lane, term, lane == 0u);
    if lane == 0u && i < args.count { partial_sums[i / GROUP] = sum; }
}

// All of a workgroup must ask. `args.y` says whether there is a last direction to keep clear of.
fn best_stride(lane: u32) -> Stride {
    var term = vec4f(0.0);
    for (var i = lane; i * GROUP < levels[args.x].nodes; i += GROUP) { term += partial_sums[i]; }
    let sum = sum_of_group(lane, term, true);
    var stride = Stride(0.0, 0.0, sum.x);
    if args.y != 0u && strides[args.x].stiffness > 1e-30 {
        let overlap = sum.z / strides[args.x].stiffness;
        // Of a direction that is almost the last one, only rounding would be left.
        if overlap * sum.z < 0.999 * sum.x {
            stride = Stride(overlap, 0.0, sum.x - overlap * sum.z);
        }
    }
    if stride.stiffness > 1e-30 { stride.length = sum.y / stride.stiffness; }
    return stride;
}

// One workgroup.
@compute @workgroup_size(GROUP)
fn choose_stride(@builtin(local_invocation_index) lane: u32) {
    let stride = best_stride(lane);
    storageBarrier();
    if lane == 0u { strides[args.x] = stride; }
}

@compute @workgroup_size(GROUP)
fn take_stride(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) < args.count { advance(thread(id), strides[args.x]); }
}

// The last two as one, for a level that takes two steps. The first only writes its stride, and the
// second only reads it.
@compute @workgroup_size(GROUP)
fn take_coarse_stride(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let stride = best_stride(lane);
    if thread(id) == 0u && args.y == 0u { strides[args.x] = stride; }
    if thread(id) < args.count { advance(thread(id), stride); }
}

// `args.y` says whether to add to the solution so far.
fn advance(i: u32, stride: Stride) {
    let node = levels[args.x].first_node + i;
    var direction = results[node];
    var resistance = responses[node];
    if stride.overlap != 0.0 {
        direction = plus(direction, directions[node], -stride.overlap);
        resistance = plus(resistance, resistances[node], -stride.overlap);
    }
    directions[node] = direction;
    resistances[node] = resistance;
    var solution = Screw();
    if args.y != 0u { solution = solutions[node]; }
    solutions[node] = plus(solution, direction, stride.length);
    set_load(node, plus(node_forces[node], resistance, -stride.length));
}
