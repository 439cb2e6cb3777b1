// One sweep over the rows: colour by colour, and then the shared rows all at once.

var<storage, read> rows: array<Row>;
var<storage, read_write> row_spots: array<Spots>;
var<storage, read_write> row_impulses: array<Impulses>;
var<storage, read_write> row_pushes: array<Push>;
var<storage, read_write> row_sharing: array<u32>;
// `small_colours` passes velocities between threads across a barrier.
@coherent var<storage, read_write> movers: array<Mover>;
var<storage, read_write> counters: Counters;

const SMALL_COLOUR = 128u;

struct Outcome {
    impulses: Impulses,
    // The normal impulse that this sweep adds to the step's total.
    added: f32,
    // Whether it pushes, or has just stopped pushing.
    engaged: bool,
}

fn footing_of(i: u32, row: Row, ends: Ends) -> Footing {
    let arms = unpack_arms(row, row_spots[i].places);
    if SWEEP == RELAX {
        return Footing(arms, row_spots[i].first_gaps + opening(ends, row, arms));
    }
    return Footing(arms, row_spots[i].gaps);
}

fn solve(i: u32, row: Row, footing: Footing, ends: ptr<function, Ends>) -> Outcome {
    if SWEEP == BOUNCE {
        let added = bounce_contact(ends, row, footing, row_spots[i].rebounds);
        return Outcome(Impulses(), added, added > 0.0);
    }
    var before = row_impulses[i];
    if SWEEP == PUSH && (row.flags & IMPACT) != 0u {
        before = Impulses();
    }
    let after = solve_contact(ends, row, footing, before);
    return Outcome(after, sum4(after.normal), sum4(before.normal + after.normal) > 0.0);
}

fn keep(i: u32, row: Row, footing: Footing, outcome: Outcome) {
    if SWEEP == BOUNCE {
        row_pushes[i].total += outcome.added;
        return;
    }
    row_impulses[i] = outcome.impulses;
    if SWEEP == RELAX {
        row_spots[i].gaps = footing.gaps;
        row_pushes[i] = push_of(row, footing.arms, outcome.impulses, row_pushes[i].total + outcome.added);
    }
}

fn takes_part(i: u32) -> bool {
    if SWEEP != BOUNCE { return true; }
    return any(row_spots[i].rebounds > vec4f(0.0)) && row_pushes[i].total > 0.0;
}

fn put_mover(body: u32, mover: Mover) {
    if mover.inverse_mass > 0.0 {
        movers[body].velocity = mover.velocity;
        movers[body].spin = mover.spin;
    }
}

fn solve_alone(i: u32) {
    if !takes_part(i) { return; }
    let row = rows[i];
    var ends = Ends(movers[row.body_a], movers[row.body_b]);
    let footing = footing_of(i, row, ends);
    keep(i, row, footing, solve(i, row, footing, &ends));
    put_mover(row.body_a, ends.a);
    put_mover(row.body_b, ends.b);
}

// The rows of one colour, from `args.x`.
@compute @workgroup_size(64)
fn one_colour(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    solve_alone(args.x + thread(id));
}

// Colours `args.x` to `args.y`, which each fit in one workgroup and are not worth a dispatch.
@compute @workgroup_size(SMALL_COLOUR)
fn small_colours(@builtin(local_invocation_index) lane: u32) {
    for (var colour = args.x; colour < args.y; colour++) {
        let i = counters.colour_starts[colour] + lane;
        if i < counters.colour_starts[colour + 1u] {
            solve_alone(i);
        }
        storageBarrier();
    }
}

// Mass splitting (Tonge 2012), among only the rows that will push: most of a large body's
// contacts are near misses, and a share given to them would be lost. They start at `args.x`.
@compute @workgroup_size(64)
fn count_sharers(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let i = args.x + thread(id);
    row_sharing[i] = 0u;
    if !takes_part(i) { return; }
    let row = rows[i];
    var ends = Ends(movers[row.body_a], movers[row.body_b]);
    let footing = footing_of(i, row, ends);
    let outcome = solve(i, row, footing, &ends);
    if !outcome.engaged {
        keep(i, row, footing, outcome);
        return;
    }
    row_sharing[i] = 1u;
    if ends.a.inverse_mass > 0.0 { atomicAdd(&nudges[row.body_a].sharers, 1u); }
    if ends.b.inverse_mass > 0.0 { atomicAdd(&nudges[row.body_b].sharers, 1u); }
}

fn share_of(body: u32) -> Mover {
    let sharers = f32(atomicLoad(&nudges[body].sharers));
    var mover = movers[body];
    mover.inverse_mass *= sharers;
    mover.diagonal *= sharers;
    mover.off_diagonal *= sharers;
    return mover;
}

fn return_share(body: u32, before: Mover, after: Mover) {
    if before.inverse_mass > 0.0 {
        let sharers = f32(atomicLoad(&nudges[body].sharers));
        add_nudge(body, (after.velocity - before.velocity) / sharers, (after.spin - before.spin) / sharers);
    }
}

@compute @workgroup_size(64)
fn shared_rows(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let i = args.x + thread(id);
    if row_sharing[i] == 0u { return; }
    let row = rows[i];
    let before = Ends(share_of(row.body_a), share_of(row.body_b));
    var ends = before;
    let footing = footing_of(i, row, ends);
    keep(i, row, footing, solve(i, row, footing, &ends));
    return_share(row.body_a, before.a, ends.a);
    return_share(row.body_b, before.b, ends.b);
}
