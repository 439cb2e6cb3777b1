// Chooses the clusters that are solved in this step, and gives each a problem (`stress/mod.rs`).

var<storage, read_write> sort_items: array<vec2u>;
var<storage, read_write> stress_dispatches: array<Dispatch>;
var<storage, read_write> stress_plan: StressPlan;

// The change of load that makes a cluster pending, in the fixed point of `ClusterSize.change`.
const FULL_CHANGE = 1048576u;
// A piece's id takes the bits of `ClusterSize.best_held` below this one.
const PIECE_BITS = 25u;
// With more ends of bonds, one team's solve would pass the 65,535 iterations after which Mesa 22 ends a
// shader's loops.
const MAX_TEAM_LINKS = 6144u;
// Each team reads the results of all others, so their number is limited.
const MAX_TEAMS = 2048u;
// The width of the band that a small cluster's factorisation may have, however long it is.
const BLOCKS_PER_NODE = 5u;

// A kinematic cluster's acceleration is measured over a whole period, as linear keys turn their corners in no
// time.
@compute @workgroup_size(64)
fn find_inertial_loads(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || (cluster_flags(i) & DRIVEN_CLUSTER) == 0u { return; }
    let body = bodies[i];
    let record = &cluster_records[i];
    let gained = select(vec3f(0.0), body.velocity - (*record).past_velocity, (*record).has_past_velocity != 0u);
    let felt = world.gravity + load_inputs.shaking - gained / (f32(load_inputs.period) * world.step);
    (*record).extra_gravity = unrotate(body.rotation, felt) - world.gravity;
    (*record).angular_velocity = unrotate(body.rotation, body.angular_velocity);
    (*record).past_velocity = body.velocity;
    (*record).has_past_velocity = 1u;
}

// It has a thread for each piece and each body.
@compute @workgroup_size(64)
fn find_load_changes(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if can_deform(i) {
        let change = add_scaled(applied_load(i), piece_loads[i].solved, -1.0);
        note_change(piece_bodies[i], length(change.linear) + length(change.angular) / piece_shapes[i].size);
    }
    if (bodies[i].flags & BREAKABLE) != 0u {
        let record = &cluster_records[i];
        if (bodies[i].flags & STATIC) != 0u && (cluster_flags(i) & DRIVEN_CLUSTER) == 0u {
            (*record).extra_gravity = load_inputs.shaking;
        }
        let spins = mat2x3f((*record).angular_velocity, (*record).solved_angular_velocity);
        let radius = sqrt(bodies[i].principal_inertia.z / bodies[i].mass);
        let change = distance((*record).extra_gravity, (*record).solved_extra_gravity)
            + distance(spins[0], spins[1]) * length(spins[0] + spins[1]) * radius;
        if change > MIN_ACCELERATION_CHANGE { note_change(i, change * bodies[i].mass); }
    }
}

// Has a cluster solved again, once its changes come to so many newtons that they could matter. Whichever
// thread completes the sum sets the flag, so the sum may wrap afterwards.
fn note_change(body: u32, change: f32) {
    if change <= 0.0 || (cluster_flags(body) & PENDING) != 0u { return; }
    let bearable = cluster_records[body].capacity * max(1.0 - cluster_records[body].peak, MIN_SPARE_CAPACITY);
    let share = u32(ceil(f32(FULL_CHANGE) * (change / max(bearable, change))));
    if atomicAdd(&cluster_sizes[body].change, share) + share >= FULL_CHANGE { flag_cluster(body, PENDING); }
}

// Whether a cluster has changed, and its last solution no longer says anything. One that has just split off
// is not solved until it has loads of its own.
fn is_forgotten(body: u32) -> bool {
    let flags = bodies[body].flags;
    let is_kept = (flags & BREAKABLE) != 0u && ((flags & STATIC) != 0u || (cluster_flags(body) & SPLIT_OFF) == 0u);
    return (cluster_flags(body) & ALTERED) != 0u && !is_kept;
}

@compute @workgroup_size(64)
fn measure_clusters(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    let body = piece_bodies[piece];
    if (cluster_flags(body) & (ALTERED | PENDING)) == 0u { return; }
    if is_forgotten(body) {
        piece_states[piece].flags &= ~HAS_DISPLACEMENT;
        piece_utilisations[piece] = 0.0;
        piece_loads[piece].solved = SpatialVector();
        return;
    }
    if !can_deform(piece) { return; }
    let first = piece_bond_starts[piece];
    let degree = piece_bond_starts[piece + 1u] - first;
    let size = &cluster_sizes[body];
    atomicAdd(&(*size).nodes, 1u);
    atomicAdd(&(*size).links, degree);
    if degree > atomicLoad(&(*size).degree) { atomicMax(&(*size).degree, degree); }
    if (bodies[body].flags & STATIC) != 0u { return; }
    var intact = 0u;
    for (var i = 0u; i < min(degree, MAX_BONDS_PER_PIECE); i++) { intact += u32(is_intact(piece_bonds[first + i])); }
    atomicMax(&(*size).best_held, (intact << PIECE_BITS) | piece);
}

// Whether a cluster is too much for one workgroup. A hub's thread takes as long as a whole row of others.
fn is_large(body: u32) -> bool {
    let size = &cluster_sizes[body];
    return atomicLoad(&(*size).nodes) > MAX_TEAM_NODES
        || atomicLoad(&(*size).links) + TEAM_SIZE * atomicLoad(&(*size).degree) > MAX_TEAM_LINKS;
}

// The blocks that a cluster's factorisation may take. A slender one then needs no multigrid.
fn blocks_for(body: u32) -> u32 {
    let nodes = min(atomicLoad(&cluster_sizes[body].nodes), MAX_TEAM_NODES);
    let full = max(nodes * (nodes + 1u) / 2u, MIN_BLOCKS);
    return select(min(full, max(DENSE_BLOCKS, BLOCKS_PER_NODE * nodes)), DENSE_BLOCKS, is_large(body));
}

// Gives the scan each due cluster's blocks. It has one more thread than there are bodies.
@compute @workgroup_size(64)
fn find_due_clusters(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    scan_values[body] = 0u;
    if body == body_slots() { return; }
    let record = &cluster_records[body];
    var flags = cluster_flags(body);
    if is_forgotten(body) {
        flags &= ~(ALTERED | PENDING);
        forget(body);
    } else if (flags & ALTERED) != 0u {
        flags ^= ALTERED | (~flags & PENDING);
    }
    atomicStore(&(*record).flags, flags);
    if load_inputs.is_sudden != 0u { (*record).next_step = 0u; }
    if (flags & PENDING) == 0u || (*record).next_step > inputs.step { return; }
    if is_large(body) {
        if load_inputs.is_large_turn == 0u && !is_urgent(body) { return; }
        atomicMax(&stress_counters.grid_levels, grid_levels_for(body));
        atomicMax(&stress_counters.is_urgent, u32(is_urgent(body)));
    }
    scan_values[body] = blocks_for(body);
}

// Large clusters take their turns together, and so share their dispatches. But one that hangs overloaded on its
// last supports must not be seen to wait.
fn is_urgent(body: u32) -> bool {
    return (bodies[body].flags & STATIC) != 0u && !is_standing(body);
}

// The levels that are likely to bring a large cluster down to a tail.
fn grid_levels_for(body: u32) -> u32 {
    var levels = 1u;
    for (var nodes = atomicLoad(&cluster_sizes[body].nodes) / COARSENING_RATIO; nodes > MAX_TEAM_NODES; levels++) {
        nodes /= COARSENING_RATIO;
    }
    return levels;
}

fn forget(body: u32) {
    let record = &cluster_records[body];
    (*record).angular_velocity = vec3f(0.0);
    (*record).solved_angular_velocity = vec3f(0.0);
    (*record).extra_gravity = vec3f(0.0);
    (*record).solved_extra_gravity = vec3f(0.0);
    (*record).next_step = 0u;
    (*record).capacity = 0.0;
    (*record).peak = 0.0;
    (*record).crack_iterations = 0u;
    (*record).iterations = 0u;
}

// A cluster for whose blocks there is no room stays pending. Where a problem's arrays lie varies from run to
// run, but nothing within them depends on that.
@compute @workgroup_size(64)
fn begin_problems(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    let blocks = vec2u(scan_values[body], scan_values[body + 1u]);
    if blocks.x == blocks.y || blocks.y > load_inputs.max_blocks { return; }
    let nodes = atomicLoad(&cluster_sizes[body].nodes);
    let links = atomicLoad(&cluster_sizes[body].links);
    var index: u32;
    var own_teams: vec2u;
    if is_large(body) {
        index = large_problem(atomicAdd(&stress_counters.large, 1u));
        own_teams.y = clamp(nodes / TEAM_SIZE + u32(nodes % TEAM_SIZE != 0u), 1u, MAX_TEAMS);
        own_teams.x = load_inputs.max_problems + atomicAdd(&stress_counters.teams, own_teams.y);
    } else {
        index = atomicAdd(&stress_counters.small, 1u);
        own_teams = vec2u(index, 1u);
    }
    cluster_sizes[body].problem = index + 1u;
    for (var i = 0u; i < own_teams.y; i++) { teams[own_teams.x + i].problem = index; }

    // `sizes.rs` sums the same shares.
    let coarse = vec2u(nodes, links * 3u / 4u + COARSE_LINKS_PER_NODE * nodes);
    let first_node = ground_piece() + atomicAdd(&stress_counters.coarse_nodes, coarse.x);
    let first_link = 2u * inputs.bonds + atomicAdd(&stress_counters.coarse_links, coarse.y);
    let own = &problems[index];
    (*own).body = body;
    (*own).is_open = 1u;
    (*own).grid_levels = grid_levels_for(body);
    (*own).teams = own_teams;
    (*own).coarse_nodes = vec2u(first_node, coarse.x);
    (*own).coarse_links = vec2u(first_link, coarse.y);
    (*own).hash_slots = vec2u(atomicAdd(&stress_counters.hash_slots, links), links);
    (*own).blocks = vec2u(blocks.x, blocks.y - blocks.x);
    (*own).levels[0].nodes = nodes;
    (*own).held_node = NONE;
}

// It has a thread for each piece, and the first also sizes the dispatches.
@compute @workgroup_size(64)
fn key_nodes(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    let body = piece_bodies[piece];
    let is_node = cluster_sizes[body].problem != 0u && can_deform(piece);
    sort_items[piece] = vec2u(select(body_slots(), body, is_node), piece);
    if piece != 0u { return; }
    let plan = StressPlan(
        atomicLoad(&stress_counters.small), atomicLoad(&stress_counters.large), atomicLoad(&stress_counters.teams),
    );
    stress_plan = plan;
    stress_dispatches[OVER_SMALL].workgroups = workgroups_for(plan.small * TEAM_SIZE, TEAM_SIZE);
    stress_dispatches[OVER_TAILS].workgroups = workgroups_for(plan.large * TEAM_SIZE, TEAM_SIZE);
    stress_dispatches[OVER_TEAMS].workgroups = workgroups_for(plan.teams * TEAM_SIZE, TEAM_SIZE);
}

// Comes after the sort, whose places are the nodes of the finest levels.
@compute @workgroup_size(64)
fn number_nodes(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= args.count { return; }
    let body = sort_items[node].x;
    let piece = sort_items[node].y;
    if body == body_slots() { return; }
    piece_nodes[piece] = node;
    stress_nodes[node].content = piece;
    let own = &problems[cluster_sizes[body].problem - 1u];
    if node == 0u || sort_items[node - 1u].x != body { (*own).levels[0].first_node = node; }
    let best_held = atomicLoad(&cluster_sizes[body].best_held);
    if best_held != 0u && piece == best_held % (1u << PIECE_BITS) { (*own).held_node = node; }
}

// Tells the host whether to come back. It has a thread for each body.
@compute @workgroup_size(64)
fn find_pending(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count || (cluster_flags(body) & PENDING) == 0u { return; }
    if atomicLoad(&stress_counters.is_pending) == 0u { atomicStore(&stress_counters.is_pending, 1u); }
    if is_large(body) && is_urgent(body) { atomicStore(&stress_counters.is_urgent, 1u); }
}
