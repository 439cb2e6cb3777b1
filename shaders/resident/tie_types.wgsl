// Reinforcement across broken bonds (`solve/ties.rs`). A *bar* is all the reinforcement of one bond. A tie lies on
// one bar, its *leader*, and stands for others too. Tie `slot` is joint `inputs.first_tie + slot`.

struct Tie {
    // One more than its leader's bond, or zero where the slot is vacant.
    bond: u32,
    // The force at which it slips.
    strength: f32,
}

// They start as zeros in each step.
struct TieCounters {
    // The lengths of `listed_bars` and `vacant_ties`, and the most ties that the listed bars may start.
    bars: atomic<u32>,
    vacant: atomic<u32>,
    new_ties: atomic<u32>,
    // How many of the vacant slots have been taken.
    taken: atomic<u32>,
}

var<storage, read_write> ties: array<Tie>;
// A bit for each piece that a tie has ever lain on.
var<storage, read_write> tied_pieces: array<atomic<u32>>;
var<storage, read_write> tie_counters: TieCounters;
