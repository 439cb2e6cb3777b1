// The parts into which a lattice's cracks divide its bodies (`impact/parts.rs`). A body that stays whole
// is one part. A part is named by its root: its lowest node.

// The bits of a part's flags, beside those of `PieceState` that its pieces have. A pinned piece or an
// intact bond to the ground gives it `PINNED_PIECE`.

const PART_CAN_BREAK = 0x10000u;
// Some piece of the part has not moved against its body.
const PART_HAS_BULK = 0x20000u;
// The part's pieces, or what holds them, are not those of its body.
const PART_IS_NEW = 0x40000u;

// What the bonds at a node come to.
struct NodeOutcome {
    root: u32,
    part_flags: u32,
    // The highest utilisation of the node's bonds, and the mean that a wave gives them for each m/s.
    utilisation: f32,
    utilisation_per_speed: f32,
    // The bits of its squared distance from its part's centre.
    core_distance: u32,
}

struct Part {
    // The motion that its whole momentum gives it.
    velocity: vec3f,
    body: u32,
    spin: vec3f,
    flags: u32,
    // The arm from its old body's centre of mass to its own, at frame 0.
    arm: vec3f,
    // Non-zero if a blow on it is still closing.
    is_pushed: atomic<u32>,
    // The bits of the time at which the part's old motion would bring it to touch something.
    first_touch: atomic<u32>,
    // The bits of the highest `ringing_level` among the part's nodes.
    peak: atomic<u32>,
    // The bits of the least squared distance of a piece from the part's centre, and that piece's hull.
    core_distance: atomic<u32>,
    core_hull: atomic<u32>,
}

var<storage, read_write> node_outcomes: array<NodeOutcome>;
var<storage, read_write> parts: array<Part>;

// Whether a node has moved against the rest of its cluster.
fn has_deformed(node: u32) -> bool {
    return (nodes[node].flags & (AWAKE | DEFORMS)) == (AWAKE | DEFORMS);
}

fn part_of(piece: u32) -> u32 {
    return node_outcomes[piece_nodes[piece]].root;
}
