// Coarsening by aggregation: each node of the next level is a rigid aggregate of this one's nodes.
//
// Two rounds of Luby's (1986) independent set choose *roots* among the strongly joined nodes, and each root
// takes its strong neighbours. The rest join the aggregate that holds them best.

struct Aggregation {
    // The stiffness of the node's stiffest spring to another node.
    stiffest: f32,
    // Its root, above the `PASS_BITS` of the pass that gave it one, or `NONE`. A pass ignores what its other
    // threads have just given.
    root: atomic<u32>,
    // An aggregate's members, as a linked list in any order.
    last_listed: atomic<u32>,
    listed_before: u32,
}

@coherent var<storage, read_write> aggregations: array<Aggregation>;

const AGGREGATION_PASSES = 5u;
const PASS_BITS = 3u;
// A spring under this share of the stiffest on either node does not draw them together.
const STRENGTH_THRESHOLD = 0.25;

// The stages that make the level after `depth`. The passes come first.
const NUMBER_ROOTS = AGGREGATION_PASSES;
const LIST_MEMBERS = NUMBER_ROOTS + 1u;
const ORDER_MEMBERS = NUMBER_ROOTS + 2u;
const MERGE_SPRINGS = NUMBER_ROOTS + 3u;
const_assert COARSENING_STAGES == MERGE_SPRINGS + 1u;

// Whether a level has been made, and had room.
fn is_built(depth: u32) -> bool {
    if depth == 0u || depth == MAX_LEVELS { return depth == 0u; }
    let level = &problems[problem].levels[depth];
    let room = problems[problem].coarse_links;
    return (*level).nodes > 0u && (*level).first_link + atomicLoad(&(*level).links) <= room.x + room.y;
}

fn prepare_level(depth: u32) {
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) {
        compliances[node] = compliance_of(diagonal_block(node));
        var stiffest = 0.0;
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            if node_links[i].x != SUPPORT { stiffest = max(stiffest, stiffness_of(node_links[i])); }
        }
        aggregations[node].stiffest = stiffest;
        atomicStore(&aggregations[node].root, NONE);
    }
}

fn take_coarsening_stage(depth: u32, stage: u32) {
    if stage < AGGREGATION_PASSES {
        take_pass(depth, stage);
    } else if stage == NUMBER_ROOTS {
        number_roots(depth);
    } else if nodes_at(depth + 1u).y == 0u {
        return;
    } else if stage == LIST_MEMBERS {
        list_members(depth);
    } else if stage == ORDER_MEMBERS {
        order_members(depth);
    } else {
        let own = own_nodes(depth + 1u);
        for (var node = own.first; node < own.end; node += own.stride) { merge_springs(node, depth + 1u); }
    }
}

// The root that a node had before a pass.
fn root_before(node: u32, number: u32) -> u32 {
    let entry = atomicLoad(&aggregations[node].root);
    return select(NONE, entry >> PASS_BITS, entry % (1u << PASS_BITS) < number);
}

fn is_root(node: u32) -> bool {
    return root_before(node, AGGREGATION_PASSES) == node;
}

// Even passes choose roots, and odd ones join them. The last leaves no joined node without one.
fn take_pass(depth: u32, number: u32) {
    let own = own_nodes(depth);
    var roots = 0.0;
    for (var node = own.first; node < own.end; node += own.stride) {
        if aggregations[node].stiffest > 0.0 && root_before(node, number) == NONE {
            let root = choose_root(node, nodes_at(depth).x, number);
            if root != NONE { atomicStore(&aggregations[node].root, (root << PASS_BITS) | number); }
        }
        roots += f32(is_root(node));
    }
    if number + 1u == AGGREGATION_PASSES { publish(PRODUCTS, vec4f(roots)); }
}

fn choose_root(node: u32, first_node: u32, number: u32) -> u32 {
    let is_last = number + 1u == AGGREGATION_PASSES;
    let stiffest = aggregations[node].stiffest;
    var root = select(NONE, node, is_last);
    var best = 0.0;
    for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
        let other = node_links[i].x;
        if other == SUPPORT { continue; }
        let stiffness = stiffness_of(node_links[i]);
        let rival = select(max(stiffest, aggregations[other].stiffest), stiffest, is_last);
        if stiffness <= STRENGTH_THRESHOLD * rival { continue; }
        let others_root = root_before(other, number);
        if number % 2u == 0u && !is_last {
            if others_root != NONE { continue; }
            if scrambled(other - first_node) > scrambled(node - first_node) { return NONE; }
            root = node;
        } else if stiffness > best && select(others_root == other, others_root != NONE, is_last) {
            root = others_root;
            best = stiffness;
        }
    }
    return root;
}

// Gives each root its node on the next level, in an order that repeats. A level that would hardly be
// smaller, or has no room, gets none.
fn number_roots(depth: u32) {
    let own = own_nodes(depth);
    var roots = 0.0;
    for (var node = own.first; node < own.end; node += own.stride) { roots += f32(is_root(node)); }
    let count = u32(gather(PRODUCTS).x);
    let before = gather_from(PRODUCTS, team - crew.x).x + sum_before(roots);
    let level = &problems[problem].levels[depth];
    let room = problems[problem].coarse_nodes;
    let first = select((*level).first_node + (*level).nodes, room.x, depth == 0u);
    if first + count > room.x + room.y || count == (*level).nodes { return; }
    var aggregate = first + u32(before);
    for (var node = own.first; node < own.end; node += own.stride) {
        stress_nodes[node].aggregate = select(NONE, aggregate, is_root(node));
        if !is_root(node) { continue; }
        atomicStore(&aggregations[aggregate].last_listed, NONE);
        aggregate++;
    }
    if rank() != 0u { return; }
    let next = &problems[problem].levels[depth + 1u];
    (*next).first_node = first;
    (*next).nodes = count;
    (*next).first_link =
        select((*level).first_link + atomicLoad(&(*level).links), problems[problem].coarse_links.x, depth == 0u);
    atomicStore(&(*next).links, 0u);
    atomicStore(&(*next).hash_slots, 0u);
}

fn list_members(depth: u32) {
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) {
        let root = root_before(node, AGGREGATION_PASSES);
        if root == NONE { continue; }
        let aggregate = stress_nodes[root].aggregate;
        if root != node { stress_nodes[node].aggregate = aggregate; }
        aggregations[node].listed_before = atomicExchange(&aggregations[aggregate].last_listed, node);
    }
}

// Each member finds the next, so that sums over them repeat.
fn order_members(depth: u32) {
    let own = own_nodes(depth);
    for (var node = own.first; node < own.end; node += own.stride) {
        let aggregate = stress_nodes[node].aggregate;
        if aggregate == NONE { continue; }
        var next = NONE;
        var lowest = NONE;
        var other = atomicLoad(&aggregations[aggregate].last_listed);
        for (; other != NONE; other = aggregations[other].listed_before) {
            lowest = min(lowest, other);
            next = min(next, select(NONE, other, other > node));
        }
        stress_nodes[node].next_member = next;
        if node != lowest { continue; }
        stress_nodes[aggregate].content = node;
        stress_nodes[aggregate].centre = stress_nodes[root_before(node, AGGREGATION_PASSES)].centre;
    }
}

fn first_member(aggregate: u32) -> u32 {
    return stress_nodes[aggregate].content;
}

// The aggregate that a link leads to, or the link's own if it is slack.
fn target_of(link: vec2u, own: u32) -> u32 {
    if stiffness_of(link) <= 0.0 { return own; }
    if link.x == SUPPORT { return SUPPORT; }
    return stress_nodes[link.x].aggregate;
}

// Gives an aggregate one spring to each other that its members are linked to. A table of its own numbers
// those, in the order in which they are met.
fn merge_springs(aggregate: u32, depth: u32) {
    let level = &problems[problem].levels[depth];
    var table = vec2u(0u);
    for (var node = first_member(aggregate); node != NONE; node = stress_nodes[node].next_member) {
        table.y += stress_nodes[node].end_link - stress_nodes[node].first_link;
    }
    table.x = problems[problem].hash_slots.x + atomicAdd(&(*level).hash_slots, table.y);
    for (var slot = table.x; slot < table.x + table.y; slot++) { clear_slot(slot); }
    var count = 0u;
    for (var node = first_member(aggregate); node != NONE; node = stress_nodes[node].next_member) {
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let other = target_of(node_links[i], aggregate);
            if other == aggregate { continue; }
            let slot = slot_of(table, min(other, SUPPORT - 1u), true);
            if atomicLoad(&hash_slots[slot].value) != 0u { continue; }
            count++;
            atomicStore(&hash_slots[slot].value, count);
        }
    }

    let first = (*level).first_link + atomicAdd(&(*level).links, count);
    if first + count > problems[problem].coarse_links.x + problems[problem].coarse_links.y { return; }
    stress_nodes[aggregate].first_link = first;
    stress_nodes[aggregate].end_link = first + count;
    var end = first;
    for (var node = first_member(aggregate); node != NONE; node = stress_nodes[node].next_member) {
        for (var i = stress_nodes[node].first_link; i < stress_nodes[node].end_link; i++) {
            let other = target_of(node_links[i], aggregate);
            if other == aggregate { continue; }
            let index = first + atomicLoad(&hash_slots[slot_of(table, min(other, SUPPORT - 1u), false)].value) - 1u;
            add_part(index, index == end, vec2u(aggregate, other), node, node_links[i]);
            end = max(end, index + 1u);
        }
    }
}

// Adds a member's link to the coarse link `index`, between two aggregates. The spring lies at its parts'
// centre of stiffness, and gains rotational stiffness from their spread. That is exact for intact bonds, which
// are equally stiff in all directions.
fn add_part(index: u32, is_first: bool, ends: vec2u, node: u32, link: vec2u) {
    let spring = index - inputs.bonds;
    let centre = stress_nodes[ends.x].centre;
    var arm = (stress_nodes[node].centre - centre) + arms_of(link).a;
    var translational = translational_stiffnesses[link.y / 2u];
    var rotational = rotational_stiffnesses[link.y / 2u];
    if !is_first {
        let before = translational_stiffnesses[spring];
        let share = trace(translational) / (trace(before) + trace(translational));
        let apart = arm - spring_arms[spring].a;
        arm = spring_arms[spring].a + apart * share;
        translational = add_symmetric(before, translational, 1.0);
        rotational = add_symmetric(rotational_stiffnesses[spring], rotational, 1.0);
        rotational = add_symmetric(rotational, parallel_axis(apart), trace(before) * share / 3.0);
    }
    var span = arm;
    if ends.y != SUPPORT { span = stress_nodes[ends.y].centre - centre; }
    node_links[index] = vec2u(ends.y, 2u * spring);
    spring_arms[spring] = Arms(arm, arm - span);
    translational_stiffnesses[spring] = translational;
    rotational_stiffnesses[spring] = rotational;
}
