// Sizes the solver's indirect dispatches. The host records them before it knows of the step's contacts,
// and learns only afterwards whether they could be solved.

var<storage, read_write> counters: Counters;
var<storage, read_write> dispatches: array<Dispatch>;

fn colour_size(colour: u32) -> u32 {
    return counters.colour_starts[colour + 1u] - counters.colour_starts[colour];
}

// `args.x` has a bit for each colour with dispatches of its own. `args.y` is non-zero if the overflow
// has any.
fn can_solve() -> bool {
    for (var colour = 0u; colour < COLOURS; colour++) {
        if ((args.x >> colour) & 1u) == 0u && colour_size(colour) > MAX_SHARED_COLOUR_SIZE { return false; }
    }
    return (args.y != 0u || colour_size(OVERFLOW) == 0u)
        && atomicLoad(&counters.any_awake) != 0u
        && atomicLoad(&counters.pairs) <= counts.pair_capacity
        && atomicLoad(&counters.contacts) <= counts.contact_capacity
        && atomicLoad(&counters.coloured) == atomicLoad(&counters.uncoloured);
}

// It has a thread for each dispatch. The host has given the counts of those after `ALL_CONSTRAINTS`.
@compute @workgroup_size(64)
fn plan_dispatches(@builtin(global_invocation_id) id: vec3u) {
    let slot = thread(id);
    if slot >= args.count { return; }
    var own = dispatches[slot];
    if slot <= OVERFLOW {
        own.first = counters.colour_starts[slot];
        own.count = colour_size(slot);
    } else if slot == ALL_CONSTRAINTS {
        own.count = counters.colour_starts[SLEEPING];
    }
    let is_solved = can_solve();
    own.workgroups = workgroups_for(select(0u, own.count, is_solved), 64u);
    dispatches[slot] = own;
    if slot == 0u { counters.is_solved = u32(is_solved); }
}
