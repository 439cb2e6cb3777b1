// Builds a problem's multigrid: it coarsens until a level can be factorised.

// The exact solve takes its nodes one by one, and a large problem comes to it four times in a cycle.
const MAX_TAIL_EXACT_NODES = 64u;

// Whether a large problem's teams share the coarsening of a level, and the cycle's work on it.
fn is_above_tail(depth: u32) -> bool {
    return depth < problems[problem].grid_levels && is_built(depth) && nodes_at(depth).y > MAX_TEAM_NODES;
}

// `args.x` is the depth.
@compute @workgroup_size(TEAM_SIZE)
fn prepare_large_level(@builtin(global_invocation_id) id: vec3u) {
    if join(id) && is_above_tail(args.x) { prepare_level(args.x); }
}

// `args.x` is the depth, and `args.y` the stage.
@compute @workgroup_size(TEAM_SIZE)
fn coarsen_large_level(@builtin(global_invocation_id) id: vec3u) {
    if join(id) && is_above_tail(args.x) { take_coarsening_stage(args.x, args.y); }
}

@compute @workgroup_size(TEAM_SIZE)
fn build_tail(@builtin(global_invocation_id) id: vec3u) {
    if !join(id) { return; }
    var depth = 0u;
    while is_above_tail(depth) && is_built(depth + 1u) { depth++; }
    if lane == 0u { problems[problem].tail = depth; }
    let max_exact = select(MAX_TEAM_NODES, MAX_TAIL_EXACT_NODES, args.z == OVER_TAILS);
    loop {
        if lane == 0u {
            problems[problem].top = depth;
            problems[problem].is_exact = 0u;
            if nodes_at(depth).y <= max_exact { problems[problem].is_exact = u32(order_level(depth)); }
        }
        end_stage();
        if problems[problem].is_exact != 0u {
            assemble(depth);
            factorise(depth);
            return;
        }
        // The other teams have prepared such a level, and found no room for the next.
        if is_above_tail(depth) { return; }
        prepare_level(depth);
        if depth + 1u == MAX_LEVELS { return; }
        for (var stage = 0u; stage < COARSENING_STAGES; stage++) {
            end_stage();
            take_coarsening_stage(depth, stage);
        }
        end_stage();
        if !is_built(depth + 1u) { return; }
        depth++;
    }
}
