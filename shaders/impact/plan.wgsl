// Sizes the impact stage's indirect dispatches. Each kernel has one thread.

var<storage, read> bodies: array<Body>;
var<storage, read_write> lattice: Lattice;
var<storage, read_write> impact_dispatches: array<Dispatch>;

fn size_dispatch(slot: u32, threads: u32) {
    impact_dispatches[slot].workgroups = workgroups_for(threads, 64u);
}

// `sizes` has the numbers of nodes, bonds and contacts.
fn size_dispatches(first: u32, sizes: vec3u) {
    size_dispatch(first + OVER_NODES, sizes.x);
    size_dispatch(first + OVER_BONDS, sizes.y);
    size_dispatch(first + OVER_CONTACTS, sizes.z);
    size_dispatch(first + OVER_LINKS, sizes.y + sizes.z);
}

// Comes after the scan of the items. Where anything has no room, nothing further runs or changes.
@compute @workgroup_size(1)
fn plan_lattice() {
    if gate != 0u { return; }
    let ends = vec3u(
        scan_values[first_bond_item()], scan_values[first_source_item()], scan_values[item_count()],
    );
    let demand = vec3u(ends.x + u32(ends.x > 0u), ends.yz - ends.xy);
    let has_room = all(demand <= vec3u(inputs.max_nodes, inputs.max_bonds, inputs.max_contacts));
    impact_counters.nodes = demand.x;
    impact_counters.bonds = demand.y;
    impact_counters.contacts = demand.z;
    impact_counters.first_break = atomicLoad(&census.breaks);
    impact_counters.has_room = u32(has_room);

    let longest = bitcast<u32>(world.step / MIN_TIME_STEPS);
    let stable_step = bitcast<f32>(min(longest, ~atomicLoad(&impact_counters.shortest_step)));
    let time_steps = ceil(world.step / stable_step);
    let sizes = select(vec3u(0u), demand, has_room);
    let taken = u32(time_steps) * inputs.follows_blows;
    lattice = Lattice(sizes.x, sizes.y, sizes.z, taken, world.step / time_steps, stable_step);
    size_dispatches(0u, sizes);
    size_dispatch(OVER_ENDS, 2u * (sizes.y + sizes.z));
    size_dispatch(OVER_ITEMS, select(0u, item_count(), sizes.x > 0u));
}

// Comes after time step `args.x`, and after check `args.y` of running ahead.
@compute @workgroup_size(1)
fn plan_write_back() {
    if gate != 0u { return; }
    let has_run = args.x >= lattice.time_steps && atomicLoad(&impact_counters.running_at) != args.y;
    let is_finished = impact_counters.has_room != 0u && (lattice.nodes == 0u || has_run);
    impact_counters.is_finished = u32(is_finished);
    size_dispatches(FINISHED, vec3u(lattice.nodes, lattice.bonds, lattice.contacts) * u32(is_finished));
    let has_edits = is_finished && inputs.may_edit != 0u;
    size_dispatch(OVER_EDITED_BODIES, select(0u, body_slots(), has_edits));
}
