// What goes on from step to step of each cluster and each crack. Most of it is the sustained load's.

// Vectors are in the axes of frame 0.
struct ClusterRecord {
    angular_velocity: vec3f,
    flags: atomic<u32>,
    solved_angular_velocity: vec3f,
    // The first step in which the cluster may be solved again.
    next_step: u32,
    // The acceleration that an immovable cluster feels beyond plain gravity.
    extra_gravity: vec3f,
    // The change of load that could matter, in newtons. It is zero until the cluster has been solved.
    capacity: f32,
    solved_extra_gravity: vec3f,
    // The highest utilisation. A cluster with over 1 is failing, and has no equilibrium.
    peak: f32,
    // The solves in a row that have only moved cracks, and the iterations of those that did not converge.
    crack_iterations: u32,
    iterations: u32,
    pieces: u32,
    // Its collision filter lasts until this step, even where it is clear of its host.
    filter_until: u32,
    // A kinematic cluster's velocity one period ago, if it had one.
    past_velocity: vec3f,
    has_past_velocity: u32,
}

struct Crack {
    // The shares of its stiffness with which the crack resists closing, sliding and rotating.
    grip: vec3f,
    // Non-zero if the bond has broken outside a lattice, and the host has yet to hear of it.
    is_unreported: u32,
}

var<storage, read_write> cluster_records: array<ClusterRecord>;
var<storage, read_write> crack_records: array<Crack>;

fn cluster_flags(body: u32) -> u32 {
    return atomicLoad(&cluster_records[body].flags);
}

fn flag_cluster(body: u32, flags: u32) {
    if (cluster_flags(body) & flags) != flags { atomicOr(&cluster_records[body].flags, flags); }
}

// Only one thread may call this for a body.
fn note_remade(body: u32, pieces: u32, flags: u32, is_driven: bool) {
    let kept = cluster_flags(body) & ~DRIVEN_CLUSTER;
    atomicStore(&cluster_records[body].flags, kept | flags | ALTERED | REMADE | select(0u, DRIVEN_CLUSTER, is_driven));
    cluster_records[body].pieces = pieces;
    if atomicLoad(&census.is_remade) == 0u { atomicStore(&census.is_remade, 1u); }
}

fn is_standing(body: u32) -> bool {
    return cluster_records[body].peak <= 1.0;
}

// Breaks a bond of a body, if it is intact. The step's next split divides the body.
fn cut_bond(bond: u32, body: u32) {
    if atomicExchange(&break_times[bond], 0u) != NONE { return; }
    crack_records[bond].is_unreported = 1u;
    note_cut(body);
}

fn note_cut(body: u32) {
    flag_cluster(body, CUT);
    if atomicLoad(&census.is_cut) == 0u { atomicStore(&census.is_cut, 1u); }
}
