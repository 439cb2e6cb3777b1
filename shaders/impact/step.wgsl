// What the host and the impact stage tell each other in one step.

struct ImpactInputs {
    // The model's bonds, and the places for the joints' stops.
    bonds: u32,
    stops: u32,
    // The size of the largest lattice that the host has recorded dispatches for.
    max_nodes: u32,
    max_bonds: u32,
    max_contacts: u32,
    // The steps that have been taken, and the number of this one's lattice. What has been kept for a later
    // lattice counts only if it has that number.
    step: u32,
    serial: u32,
    // Non-zero if a further collision pass will look at the edited bodies.
    may_edit: u32,
    // The scene's joints come first, then those between storeys, and then the ties.
    first_storey: u32,
    first_tie: u32,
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
    // Where the lattice's entries start in `breaks`.
    first_break: u32,
    new_bodies: u32,
}

// What goes on from step to step.
struct Census {
    bodies: u32,
    // The length of `breaks`, in which each bond has room to come once.
    breaks: atomic<u32>,
    // Non-zero if some body's pieces have changed, or a tie has gone, since the ties were last bound.
    is_remade: atomic<u32>,
    // Non-zero if some body has `CUT`.
    is_cut: atomic<u32>,
}

var<uniform> inputs: ImpactInputs;
var<storage, read_write> impact_counters: ImpactCounters;
var<storage, read_write> census: Census;
var<storage, read_write> counters: Counters;
var<storage, read_write> scan_values: array<u32>;

// The ground takes the slot after the last piece, as it does among the bodies.
fn ground_piece() -> u32 {
    return counts.ground_body;
}

// Each piece may come to be a body. A slot that has none yet is static and absent.
fn body_slots() -> u32 {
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
