// Finds the bodies that take part in the lattice, and lists its nodes and links (`islands.rs`).
//
// Marks count down from the struck bodies, through rings of the loose ones that they touch. A body above
// `TOUCHED` brings all of its contacts. Marks only rise, and never to the level that a kernel spreads
// from, so the order of threads changes nothing.

var<storage, read_write> group_marks: array<atomic<u32>>;

// Whether a body can move or break.
fn is_member(body: u32) -> bool {
    return (bodies[body].flags & (STATIC | KINEMATIC | BREAKABLE)) != STATIC;
}

fn mark_member(body: u32, mark: u32) {
    if is_member(body) && mark_of(body) < mark { atomicMax(&body_marks[body], mark); }
}

// `mark_ringing` has a thread for each piece, of which there are no fewer than bodies.
@compute @workgroup_size(64)
fn mark_ringing(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    atomicStore(&parents[piece], piece);
    if is_ringing(piece) { mark_member(piece_bodies[piece], STRUCK); }
}

// Adds the ring with the mark `args.x`. It has a thread for each source.
@compute @workgroup_size(64)
fn mark_ring(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let pieces = pieces_of(thread(id));
    if pieces.x == NONE { return; }
    let ends = bodies_of(pieces);
    mark_if_touched(ends.x, ends.y);
    mark_if_touched(ends.y, ends.x);
}

fn mark_if_touched(body: u32, by: u32) {
    if mark_of(by) > args.x && (args.x == TOUCHED || (bodies[body].flags & STATIC) == 0u) {
        mark_member(body, args.x);
    }
}

// The bodies of a stop that holds. It is `NONE` for any other.
fn bodies_of_stop(stop: u32) -> vec2u {
    if stop >= args.count || stops[stop].contact.piece_a == NONE { return vec2u(NONE); }
    return bodies_of(vec2u(stops[stop].contact.piece_a, stops[stop].contact.piece_b));
}

// This and the next three kernels have a thread for each stop.
@compute @workgroup_size(64)
fn unite_stops(@builtin(global_invocation_id) id: vec3u) {
    let ends = bodies_of_stop(thread(id));
    if ends.x != NONE && is_member(ends.x) && is_member(ends.y) { unite(ends.x, ends.y); }
}

@compute @workgroup_size(64)
fn group_stops(@builtin(global_invocation_id) id: vec3u) {
    let ends = bodies_of_stop(thread(id));
    if ends.x != NONE { stops[thread(id)].group = find_root(select(ends.x, ends.y, is_member(ends.y))); }
}

// A body brings all that is joined to it. A group gets the mark `args.y` if one of its bodies has `args.x`, and is
// either struck or loose.
@compute @workgroup_size(64)
fn mark_groups(@builtin(global_invocation_id) id: vec3u) {
    let ends = bodies_of_stop(thread(id));
    if ends.x != NONE && (marks_its_group(ends.x) || marks_its_group(ends.y)) {
        atomicMax(&group_marks[stops[thread(id)].group], args.y);
    }
}

fn marks_its_group(body: u32) -> bool {
    return mark_of(body) >= args.x && (mark_of(body) == STRUCK || (bodies[body].flags & STATIC) == 0u);
}

@compute @workgroup_size(64)
fn mark_joined(@builtin(global_invocation_id) id: vec3u) {
    let ends = bodies_of_stop(thread(id));
    if ends.x == NONE { return; }
    let mark = atomicLoad(&group_marks[stops[thread(id)].group]);
    mark_member(ends.x, mark);
    mark_member(ends.y, mark);
}

fn is_in_island(ends: vec2u) -> bool {
    return max(mark_of(ends.x), mark_of(ends.y)) > TOUCHED;
}

// `unite_bodies` has a thread for each source.
@compute @workgroup_size(64)
fn unite_bodies(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let pieces = pieces_of(thread(id));
    if pieces.x == NONE { return; }
    let ends = bodies_of(pieces);
    if is_in_island(ends) && is_member(ends.x) && is_member(ends.y) { unite(ends.x, ends.y); }
}

// `find_islands` has a thread for each body. One that has been cut takes part, so that it is split.
@compute @workgroup_size(64)
fn find_islands(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    if (cluster_flags(body) & CUT) != 0u { mark_member(body, TOUCHED); }
    if mark_of(body) == 0u { return; }
    let island = find_root(body);
    lattice_bodies[body].island = island;
    if (bodies[body].flags & BREAKABLE) != 0u { atomicOr(&lattice_bodies[island].flags, ISLAND_CAN_BREAK); }
}

// An island in which nothing can break is left to the contact solver.
fn takes_part(body: u32) -> bool {
    return mark_of(body) != 0u
        && (atomicLoad(&lattice_bodies[lattice_bodies[body].island].flags) & ISLAND_CAN_BREAK) != 0u;
}

// The piece whose node holds this one. An unbreakable body's core stands for all of it.
fn owner_of(piece: u32) -> u32 {
    let body = piece_bodies[piece];
    return select(hulls[bodies[body].core_hull].piece, piece, (bodies[body].flags & BREAKABLE) != 0u);
}

// Flags each item that the lattice has, for the scan. It has one more thread than there are items.
@compute @workgroup_size(64)
fn flag_items(@builtin(global_invocation_id) id: vec3u) {
    let item = thread(id);
    if item >= args.count { return; }
    var is_listed = false;
    if item < first_bond_item() {
        is_listed = takes_part(piece_bodies[item]) && owner_of(item) == item;
        if is_listed && is_ringing(item) { limit_time_step(item); }
    } else if item < first_source_item() {
        is_listed = is_inner_bond(bond_shapes[item - first_bond_item()].pieces);
    } else if item < item_count() {
        let pieces = pieces_of(item - first_source_item());
        is_listed = pieces.x != NONE && is_linked_contact(pieces);
        if is_listed && can_deform(pieces.x) { limit_time_step(pieces.x); }
        if is_listed && can_deform(pieces.y) { limit_time_step(pieces.y); }
    }
    scan_values[item] = u32(is_listed);
}

// A crack between two clusters is a contact, which the collision pass finds.
fn is_inner_bond(pieces: vec2u) -> bool {
    let ends = bodies_of(pieces);
    let flags = bodies[ends.x].flags;
    return (flags & BREAKABLE) != 0u && takes_part(ends.x)
        && select(ends.x == ends.y, (flags & STATIC) != 0u, pieces.y == ground_piece());
}

// A contact has no law where neither side can give.
fn is_linked_contact(pieces: vec2u) -> bool {
    let ends = bodies_of(pieces);
    let are_static = (bodies[ends.x].flags & bodies[ends.y].flags & STATIC) != 0u;
    return is_in_island(ends) && (takes_part(ends.x) || takes_part(ends.y))
        && (!are_static || can_deform(pieces.x) || can_deform(pieces.y));
}

fn limit_time_step(piece: u32) {
    let bits = ~bitcast<u32>(piece_shapes[piece].object_step);
    if bits > atomicLoad(&impact_counters.shortest_step) { atomicMax(&impact_counters.shortest_step, bits); }
}

// Gives each listed item its place.
@compute @workgroup_size(64)
fn list_items(@builtin(global_invocation_id) id: vec3u) {
    let item = thread(id);
    if item >= item_count() { return; }
    if item == 0u { nodes[WORLD].piece = ground_piece(); }
    if item < first_bond_item() {
        let owner = owner_of(item);
        let node = select(WORLD, scan_values[owner] + 1u, takes_part(piece_bodies[item]));
        piece_nodes[item] = node;
        if node != WORLD && owner == item { nodes[node].piece = item; }
    } else if scan_values[item + 1u] > scan_values[item] {
        let link = scan_values[item] - scan_values[first_bond_item()];
        if item < first_source_item() {
            bond_links[link].bond = item - first_bond_item();
        } else {
            contacts[link - lattice.bonds].source = item - first_source_item();
        }
    }
}

@compute @workgroup_size(64)
fn describe_contacts(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= lattice.contacts { return; }
    contacts[thread(id)] = contact_at(contacts[thread(id)].source);
}
