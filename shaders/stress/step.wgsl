// What the host and the sustained load's stage tell each other in one step.

struct LoadInputs {
    // The acceleration that static clusters feel beyond plain gravity.
    shaking: vec3f,
    // The steps in a period of sampling.
    period: u32,
    // Non-zero if every cluster may be solved at once, for a load that is over too soon to wait its turn.
    is_sudden: u32,
    // Non-zero if it is the large clusters' turn, and the levels that they have dispatches for.
    is_large_turn: u32,
    grid_levels: u32,
    // The lengths of `problems` and, in blocks, of `factor`.
    max_problems: u32,
    max_blocks: u32,
}

// The step's problems, by size, and the teams of the large ones.
struct StressPlan {
    small: u32,
    large: u32,
    teams: u32,
}

struct StressCounters {
    small: atomic<u32>,
    large: atomic<u32>,
    teams: atomic<u32>,
    // How much of the buffers that all problems share has been handed out.
    coarse_nodes: atomic<u32>,
    coarse_links: atomic<u32>,
    hash_slots: atomic<u32>,
    // Non-zero if some cluster is still pending.
    is_pending: atomic<u32>,
    // The levels that the due clusters need dispatches for, and whether one cannot wait its turn.
    grid_levels: atomic<u32>,
    is_urgent: atomic<u32>,
}

// What the pieces of a cluster come to. It starts as zeros.
struct ClusterSize {
    nodes: atomic<u32>,
    links: atomic<u32>,
    // The most bonds that one piece has.
    degree: atomic<u32>,
    // The piece with the most intact bonds, below that count.
    best_held: atomic<u32>,
    // The change of load since the last solve, in fixed point.
    change: atomic<u32>,
    // One more than the index of its problem, if it has one.
    problem: u32,
}

// The loads on a piece, about its centre and in the axes of frame 0.
struct PieceLoads {
    // The median of the last period's samples of contacts and joints.
    resting: SpatialVector,
    // The whole load with which the piece was last solved.
    solved: SpatialVector,
    // The force of wind and bursts.
    force: vec3f,
}

var<uniform> load_inputs: LoadInputs;
var<storage, read> bodies: array<Body>;
var<storage, read_write> stress_counters: StressCounters;
var<storage, read_write> cluster_sizes: array<ClusterSize>;
var<storage, read_write> piece_loads: array<PieceLoads>;
// The highest utilisation on any intact bond of each piece.
var<storage, read_write> piece_utilisations: array<f32>;

fn applied_load(piece: u32) -> SpatialVector {
    let resting = piece_loads[piece].resting;
    return SpatialVector(resting.linear + piece_loads[piece].force, resting.angular);
}
