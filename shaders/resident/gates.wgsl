// The host records a command for the sizes that it expects. One of these kernels then closes the gate
// (`dispatch.wgsl`) if the device has found otherwise. `args.x` is the command's number.

// The memory of `gate`, which a kernel cannot bind both ways.
var<storage, read_write> gate_latch: u32;

fn close_unless(has_fitted: bool) {
    if !has_fitted && gate_latch == 0u { gate_latch = args.x; }
}

@compute @workgroup_size(1)
fn after_scheduling() {
    close_unless(atomicLoad(&stress_counters.grid_levels) <= load_inputs.grid_levels);
}

@compute @workgroup_size(1)
fn after_pass() {
    close_unless(
        atomicLoad(&counters.pairs) <= counts.pair_capacity
            && atomicLoad(&counters.contacts) <= counts.contact_capacity,
    );
}

// Stands for a split that was not expected to have anything to do.
@compute @workgroup_size(1)
fn without_split() {
    close_unless(atomicLoad(&census.is_cut) == 0u);
}

@compute @workgroup_size(1)
fn after_lattice() {
    close_unless(impact_counters.is_finished != 0u);
}

// `args.y` is the room for bars.
@compute @workgroup_size(1)
fn after_listing_bars() {
    close_unless(
        atomicLoad(&tie_counters.bars) <= args.y
            && atomicLoad(&tie_counters.new_ties) <= atomicLoad(&tie_counters.vacant),
    );
}

// A scene that has come to rest is not solved either, and the host then stops recording.
@compute @workgroup_size(1)
fn after_solver() {
    close_unless(counters.is_solved != 0u);
}
