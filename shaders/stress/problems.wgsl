// A *problem* is one cluster's solve: K u = f on a network of rigid nodes joined by springs, and the coarser
// levels of its multigrid. A *team* is a workgroup that works on a problem.
//
// A solve is a row of stages, each of which must end before the next begins. A small problem has one team,
// which takes them in one dispatch with barriers between. A large one has many, and takes a dispatch for
// each, down to its *tail*: the first level that is small enough for one team. Buffers are `@coherent` where a
// team's threads hand values to each other.

// The index that stands for the immovable end of a spring.
const SUPPORT = 0xffffffffu;
const MAX_LEVELS = 16u;
// One team takes a whole cluster, or the tail of one, up to so many nodes.
const MAX_TEAM_NODES = 512u;

struct Level {
    first_node: u32,
    nodes: u32,
    first_link: u32,
    // How many links and hash slots its nodes have asked for.
    links: atomic<u32>,
    hash_slots: atomic<u32>,
}

// Each pair is the start and the length of the problem's part of a buffer.
struct Problem {
    teams: vec2u,
    coarse_nodes: vec2u,
    coarse_links: vec2u,
    hash_slots: vec2u,
    blocks: vec2u,
    body: u32,
    // Non-zero while the cluster is to have another round in this step.
    is_open: u32,
    // The node that counts as a free cluster's support, and the end of its links. It is `NONE` in an anchored
    // cluster.
    held_node: u32,
    held_end: u32,
    // The root of the faces' mean area.
    width: f32,
    // The bits of `failure.wgsl`.
    findings: atomic<u32>,
    // The bits of the highest utilisation of a crack, if that is above those of all bonds.
    worst_crack: atomic<u32>,
    // The greatest depth that the tail may have.
    grid_levels: u32,
    // The depths of the tail and of the coarsest level, and whether that has been factorised.
    tail: u32,
    top: u32,
    is_exact: u32,
    levels: array<Level, MAX_LEVELS>,
}

// The values of `Team.state`.
const ITERATING = 0u;
const CONVERGED = 1u;
// The solve has stopped at hinges (`hinges.rs`).
const MECHANISM = 2u;

// All teams of a problem work out the same values, so none has to read another's.
struct Team {
    problem: u32,
    state: u32,
    iterations: u32,
    // The highest utilisation at the last check.
    peak: f32,
    // Twice the energy that all steps have gained, and that the last one has.
    energy: f32,
    gain: f32,
    // The product pᵀ K p of the last direction p, on each level that takes steps.
    curvatures: array<f32, 4>,
}

struct StressNode {
    // From the cluster's centre of mass.
    centre: vec3f,
    // The node of the next level that it is a member of, or `NONE`.
    aggregate: u32,
    first_link: u32,
    end_link: u32,
    // A node of the finest level stands for a piece. That of any other stands for its members, which are a
    // linked list in rising order, and has the first of them here.
    content: u32,
    next_member: u32,
}

@coherent var<storage, read_write> problems: array<Problem>;
@coherent var<storage, read_write> teams: array<Team>;
@coherent var<storage, read_write> stress_nodes: array<StressNode>;
// The node of each piece that has one. The lattice uses it afterwards.
var<storage, read_write> piece_nodes: array<u32>;

// The large problems fill the array from its end.
fn large_problem(number: u32) -> u32 {
    return load_inputs.max_problems - 1u - number;
}
