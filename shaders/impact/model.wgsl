// The pieces and bonds, which stay on the device from step to step. Vectors are in the axes of frame 0.

// What never changes of a piece. `LatticeParameters` explains most of it.
struct PieceShape {
    centre: vec3f,
    mass: f32,
    cell: vec3i,
    // The hull that is nearest to its centre.
    core_hull: u32,
    // The diagonal and off-diagonal of its inertia.
    moments: vec3f,
    // The edge of a cube of its volume.
    size: f32,
    products: vec3f,
    friction: f32,
    // The forces that crush it once it has no bonds, and once it is crushed.
    peak_force: f32,
    residual_force: f32,
    impedance: f32,
    // Its own critical time step, and its object's.
    stable_step: f32,
    object_step: f32,
    support_toughness: f32,
    // The root of its material's density times its modulus.
    material_impedance: f32,
    // A part of no more pieces spalls off its bars.
    max_chip_pieces: u32,
    // The least moment of inertia of a part that starts with it.
    hinge_inertia: f32,
}

// A piece's flags, and its displacement under the sustained load.
struct PieceState {
    translation: vec3f,
    flags: u32,
    turn: vec3f,
}

// A ringing piece's velocity against the rest of its cluster.
struct RingingPiece {
    velocity: vec3f,
    // The step that it is kept for.
    serial: u32,
    spin: vec3f,
}

// What never changes of a bond.
struct BondShape {
    normal: vec3f,
    area: f32,
    // The diagonal and off-diagonal of the face's second moment over its area.
    gyration: vec3f,
    strained_length: f32,
    gyration_products: vec3f,
    max_young: f32,
    // The levers from the pieces' centres to the face's.
    arm_a: vec3f,
    support_strength: f32,
    arm_b: vec3f,
    peak_depth: f32,
    pieces: vec2u,
    // The end that gives way when the bond fails in compression. It is `NONE` if the face only chips.
    crushed_end: u32,
    // The angle at which its plastic hinge tears. It is zero for a brittle bond.
    tearing_angle: f32,
}

struct BondMaterial {
    // The strengths away from the tip of a crack, in the order of `failure_criterion`.
    strengths: vec4f,
    young: f32,
    fracture_energy: f32,
    // The stress at which its reinforcement slips, and the opening at which that lets go.
    reinforcement: f32,
    stretch: f32,
}

// A bond's softening lasts. Its stress and yielding count only in the step that `bond_serials` has.
struct RingingBond {
    mean: vec3f,
    // The share of its whole strength that the bond has lost.
    softening: f32,
    gradient: vec3f,
    yielded: f32,
}

// A bond that has broken, for the host.
struct BondBreak {
    velocity: vec3f,
    bond: u32,
    position: vec3f,
    // The lattice's time step, or else `AFTER_BLOWS` or `REPLAYED_BREAK`.
    time_step: u32,
    step: u32,
    // The seconds into that step.
    delay: f32,
}

var<storage, read_write> piece_bodies: array<u32>;
var<storage, read> piece_shapes: array<PieceShape>;
var<storage, read_write> piece_states: array<PieceState>;
var<storage, read_write> ringing_pieces: array<RingingPiece>;
// The bonds of each piece, in compressed sparse rows.
var<storage, read> piece_bond_starts: array<u32>;
var<storage, read> piece_bonds: array<u32>;
var<storage, read> bond_shapes: array<BondShape>;
var<storage, read_write> bond_materials: array<BondMaterial>;
var<storage, read_write> ringing_bonds: array<RingingBond>;
var<storage, read_write> bond_serials: array<u32>;
// The time step in which each bond broke. The first is 1, so 0 is before this step. An intact bond has
// `NONE`.
var<storage, read_write> break_times: array<atomic<u32>>;
var<storage, read_write> breaks: array<BondBreak>;

fn body_flags_of(piece: u32) -> u32 {
    return bodies[piece_bodies[piece]].flags;
}

// Whether a piece can move against the rest of its cluster.
fn can_deform(piece: u32) -> bool {
    return (body_flags_of(piece) & BREAKABLE) != 0u && (piece_states[piece].flags & PINNED_PIECE) == 0u;
}

fn is_ringing(piece: u32) -> bool {
    return inputs.follows_blows != 0u && ringing_pieces[piece].serial == inputs.serial && can_deform(piece);
}

fn is_intact(bond: u32) -> bool {
    return atomicLoad(&break_times[bond]) == NONE;
}

fn was_bonded(piece: u32) -> bool {
    return piece_bond_starts[piece + 1u] > piece_bond_starts[piece];
}

// The arm from a body's centre of mass to a piece's, at frame 0.
fn piece_arm(piece: u32, body: u32) -> vec3f {
    return vec3f(piece_shapes[piece].cell - bodies[body].rest_cell)
        + (piece_shapes[piece].centre - bodies[body].rest_centre);
}

// The arm in world axes from a body's centre to that of the node which holds a piece. An unbreakable body
// is one node.
fn node_arm(piece: u32, body: u32) -> vec3f {
    if (bodies[body].flags & BREAKABLE) == 0u { return vec3f(0.0); }
    return rotate(bodies[body].rotation, piece_arm(piece, body));
}

// The force that each unit of squared closing speed adds to a piece's crushing force.
fn shock_factor(piece: u32) -> f32 {
    return piece_shapes[piece].mass / (LOCKING_STRAIN * piece_shapes[piece].size);
}

fn weakest(strengths: vec4f) -> f32 {
    return min(strengths.x, min(strengths.y, strengths.z));
}

// A bond's stiffness, in pascals per metre.
fn bond_stiffness(bond: u32) -> f32 {
    return min(bond_materials[bond].young, bond_shapes[bond].max_young) / bond_shapes[bond].strained_length;
}

// The greatest strengths among a piece's intact bonds.
struct Strongest {
    tensile: f32,
    compressive: f32,
    // `BondMaterial::uniaxial_strength`
    uniaxial: f32,
    // The opening at which a crack bears nothing.
    opening: f32,
}

// All are zero for a piece that has no bonds left.
fn strongest(piece: u32) -> Strongest {
    var found = vec4f(0.0);
    var count = 0u;
    let end = piece_bond_starts[piece + 1u];
    for (var i = piece_bond_starts[piece]; i < end && count < MAX_BONDS_PER_PIECE; i++) {
        if !is_intact(piece_bonds[i]) { continue; }
        let material = bond_materials[piece_bonds[i]];
        let own = material.strengths;
        let uniaxial = min(2.0 * own.z * (length(vec2f(own.w, 1.0)) + own.w), own.y);
        found = max(found, vec4f(own.xy, uniaxial, CRACK_OPENING_RATIO * material.fracture_energy / own.x));
        count++;
    }
    return Strongest(found.x, found.y, found.z, found.w);
}
