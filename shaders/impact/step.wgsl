// What the host and the impact stage tell each other in one step.

struct ImpactInputs {
    // The model's bonds, and the bodies and joints' stops that there are now.
    bonds: u32,
    bodies: u32,
    stops: u32,
    // The size of the largest lattice that the host has recorded dispatches for.
    max_nodes: u32,
    max_bonds: u32,
    max_contacts: u32,
    // The step's number. What has been kept for a later step counts only if it has that number.
    serial: u32,
    // Non-zero if some body is `YIELDING` from the last step.
    has_yielding: u32,
    // Zero where the lattice is there only to split the clusters that have been cut. Nothing rings in it.
    follows_blows: u32,
    substeps: f32,
    // `LatticeParameters::typical_toughness`, and the mass from which a loose body reports blows.
    typical_toughness: f32,
    ram_mass: f32,
}

// The step's lattice. Its sizes are zero if there is none, or if it has no room.
struct Lattice {
    // The first node is `WORLD`. The links are first the bonds and cracks, and then the contacts.
    nodes: u32,
    bonds: u32,
    contacts: u32,
    time_steps: u32,
    time_step: f32,
    // The time step that stiffnesses and viscosities are chosen for.
    stable_step: f32,
}

struct ImpactCounters {
    // The sizes that the lattice needs, whether or not it has room.
    nodes: u32,
    bonds: u32,
    contacts: u32,
    has_room: u32,
    // Non-zero once the outcome has been written back.
    is_finished: u32,
    // The complement of the bits of the shortest time step that a piece asks for.
    shortest_step: atomic<u32>,
    // The last check at which an island still ran ahead.
    running_at: atomic<u32>,
    // The lengths of `breaks` and `piece_changes`.
    breaks: atomic<u32>,
    piece_changes: atomic<u32>,
    new_bodies: u32,
    is_ringing: atomic<u32>,
}

var<uniform> inputs: ImpactInputs;
var<storage, read_write> impact_counters: ImpactCounters;
var<storage, read_write> counters: Counters;
var<storage, read_write> scan_values: array<u32>;

// The ground takes the slot after the last piece, as it does among the bodies.
fn ground_piece() -> u32 {
    return counts.ground_body;
}

// One scan lists a lattice. Its items are all pieces, all bonds, and then all sources of contacts: the
// broadphase pairs, and the stops.
fn first_bond_item() -> u32 {
    return ground_piece();
}

fn first_source_item() -> u32 {
    return first_bond_item() + inputs.bonds;
}

fn item_count() -> u32 {
    return first_source_item() + counts.pair_capacity + inputs.stops;
}
