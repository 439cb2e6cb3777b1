// The lattice of `src/sim/impact`: rigid nodes joined by links, which are first its bonds and cracks
// and then its contacts. Vectors are in world axes. A node's velocity is taken at its centre, and
// against its body's bulk motion, which strains no bond.
//
// A time step is one dispatch over the links and one over the nodes. Each link writes its impulses to
// slots of its own, and each node adds up its slots in a fixed order. The two tell each other of events
// only by setting bits, which the other reads in its next dispatch. So no result depends on the order
// of threads.

// The node of the ground, of static bodies, and of pinned pieces that no crack runs along.
const WORLD = 0u;

// The bits of a node's flags. A link has the first two once either of its ends has.

// The node moves, and its bonds are swept.
const AWAKE = 1u;
// The wave has reached the node, so its contacts are swept too.
const REACHED = 2u;
// The node is part of a dynamic body.
const IS_LOOSE = 4u;
// The node is one piece, which can be crushed.
const IS_PIECE = 8u;
const HAS_BONDS = 16u;
const CRUSHED = 32u;
// The node has been crushed to the locking strain.
const COMPACTED = 64u;
// The node is a pinned piece, which only tells its bonds when one of them has broken.
const IS_PINNED = 128u;
// The node can move against the rest of its cluster.
const DEFORMS = 256u;
// The node's or the link's island has come to the end of its time steps.
const FROZEN = 1024u;

// The bits of `node_events`, which links set.

const REACH = 1u;
// A bond of the node has begun to be swept.
const WAKE = 2u;
const CRUSH = 4u;
// The node has been pressed to the locking strain.
const COMPACT = 8u;
const BOND_BROKE = 16u;
// A contact still presses on the node at the end of the step.
const PRESSED = 32u;

// The bits of `link_flags` that nodes set, beside `AWAKE` and `REACHED`.

const END_CRUSHED = 4u;
const NOTCH_MOVED = 8u;

// The bits that a link sets for itself.

const SWEPT = 16u;
const CRACKED = 32u;
// The link has told both of its ends that the wave has come.
const ARRIVED = 64u;
// A contact's slots hold an impulse.
const PUSHING = 128u;
// The first or the second side of a contact is a striker, which may sink into the other.
const FIRST_SINKS = 256u;
const SECOND_SINKS = 512u;
// A ductile bond has cracked in this lattice, and still holds as a plastic hinge.
const HINGED = 2048u;

// The bits of the flags of an island's lowest body.

const ISLAND_CAN_BREAK = 1u;
const ISLAND_HAS_CRACKED = 2u;
const ISLAND_HAS_YIELDED = 8u;
// Any body has this if it takes part because it has been cut, and no blow is followed through it.
const ONLY_CUT = 4u;

// What the step learns of a body that takes part. It starts as zeros.
struct LatticeBody {
    // The body's bulk motion, which its nodes' velocities are measured against, less its rigid motion.
    recoil_velocity: vec3f,
    // The lowest body of its island, which alone has the next two fields.
    island: u32,
    flags: atomic<u32>,
    // Twice the last check at which a striker was sinking, or one more than that where a bond had just failed.
    running_at: atomic<u32>,
    // The number of its parts, the bits of the greatest mass among them, and the one that keeps its id.
    parts: atomic<u32>,
    heaviest_part: atomic<u32>,
    recoil_spin: vec3f,
    main_part: atomic<u32>,
    // The bits of its contacts' largest impulse, and the sums that give their mean time.
    largest_impulse: atomic<u32>,
    blow_weights: atomic<u32>,
    weighted_times: atomic<u32>,
}

struct Node {
    // The diagonal and off-diagonal of the inverse inertia.
    inverse_moments: vec3f,
    inverse_mass: f32,
    inverse_products: vec3f,
    flags: u32,
    // The range of its slots, and where those of contacts start, if it has any.
    first_slot: u32,
    end_slot: u32,
    first_contact: u32,
    // The edge of a cube of the piece's volume.
    size: f32,
    // The share of their stiffness that the node's bonds may keep at this time step.
    stable_share: f32,
    // The forces that crush the node: while it has bonds, once it has none, and once it is crushed.
    bonded_force: f32,
    peak_force: f32,
    residual_force: f32,
    // The node's body at the start of the step, and the piece that it stands for.
    body: u32,
    piece: u32,
}

struct NodeMotion {
    velocity: vec3f,
    crushing_force: f32,
    spin: vec3f,
    // The force that each unit of squared closing speed adds to the crushing force.
    shock_factor: f32,
}

// What a bond's sweep reads in every time step, beside its stress.
struct BondLink {
    arm_a: vec3f,
    // In pascals per metre.
    stiffness: f32,
    arm_b: vec3f,
    area: f32,
    gyration: vec3f,
    // One over the least stress that could break anything, by which the wave's arrival is judged.
    inverse_least: f32,
    gyration_products: vec3f,
    // The model's id of the bond.
    bond: u32,
    nodes: vec2u,
    slots: vec2u,
}

// The traction on a link's first end is `mean + gradient × r`. A contact has an area of 1, so its
// stresses are forces. Across an open crack or contact, the normal part stands for the gap.
struct LinkStress {
    mean: vec3f,
    // The share of its strength that a bond has lost. It breaks at 1.
    softening: f32,
    gradient: vec3f,
    inverse_weakest: f32,
}

// What a link needs only where it is cracked or near failing.
struct LinkFace {
    normal: vec3f,
    ductility: f32,
    // In the order of `failure_criterion`.
    strengths: vec4f,
    inverse_peak_depth: f32,
    // How far the face has yielded, and the depth at which it gives way, in peak depths.
    yielded: f32,
    max_yielded: f32,
    // How much further the sides may slide.
    max_slip: f32,
}

// The strengths that a bond may come to have.
struct BondStrengths {
    // The tensile and shear strengths, away from the tip of a crack and at it.
    plain: vec2f,
    notched: vec2f,
    // The compressive strength of its crack, which has no preload.
    crack: f32,
    // The share of its weakest strength that the preload leaves.
    remaining_share: f32,
}

// What a contact's sweep needs beside its `Contact`.
struct ContactLink {
    // The velocity of the second side on the first that their bodies' bulk motions give.
    rigid_velocity: vec3f,
    // In newtons per metre.
    stiffness: f32,
    nodes: vec2u,
    slots: vec2u,
    // The force that the last step left in it.
    force: f32,
    // The part of its depth at the start of the step that does not count as yielded.
    unyielded_overlap: f32,
    // The normal impulse that it has passed.
    impulse: f32,
}

var<uniform> lattice: Lattice;
var<storage, read_write> sort_items: array<vec2u>;
// How near each body is to a blow (`islands.wgsl`).
var<storage, read_write> body_marks: array<atomic<u32>>;
var<storage, read_write> lattice_bodies: array<LatticeBody>;
// The node that holds each piece.
var<storage, read_write> piece_nodes: array<u32>;
var<storage, read_write> nodes: array<Node>;
var<storage, read_write> node_motions: array<NodeMotion>;
var<storage, read_write> node_events: array<atomic<u32>>;
// The impulse that one end of a link gives its node in this time step, and that link.
var<storage, read_write> slots: array<SpatialVector>;
var<storage, read_write> slot_links: array<u32>;
var<storage, read_write> link_flags: array<atomic<u32>>;
var<storage, read_write> link_stresses: array<LinkStress>;
var<storage, read_write> faces: array<LinkFace>;
var<storage, read_write> bond_links: array<BondLink>;
var<storage, read_write> bond_strengths: array<BondStrengths>;
var<storage, read_write> contact_links: array<ContactLink>;

// The key that sorts after every node and body.
fn last_key() -> u32 {
    return ground_piece() + 1u;
}

fn starts_run(place: u32) -> bool {
    return place == 0u || sort_items[place - 1u].x != sort_items[place].x;
}

fn mark_of(body: u32) -> u32 {
    return atomicLoad(&body_marks[body]);
}

// The node that a link on a piece ends at. One thread would have to tell all of a base's links of a break.
fn linked_node(piece: u32) -> u32 {
    return select(piece_nodes[piece], WORLD, (piece_states[piece].flags & BASE_PIECE) != 0u);
}

fn bulk_spin(body: u32) -> vec3f {
    return bodies[body].angular_velocity + lattice_bodies[body].recoil_spin;
}

fn bulk_velocity_at(body: u32, arm: vec3f) -> vec3f {
    return bodies[body].velocity + lattice_bodies[body].recoil_velocity + cross(bulk_spin(body), arm);
}

fn send(ends: vec2u, events: vec2u) {
    if events.x != 0u && ends.x != WORLD { atomicOr(&node_events[ends.x], events.x); }
    if events.y != 0u && ends.y != WORLD { atomicOr(&node_events[ends.y], events.y); }
}

fn gyration_of(link: u32) -> Symmetric {
    return Symmetric(bond_links[link].gyration, bond_links[link].gyration_products);
}

fn stress_of(link: u32) -> SpatialVector {
    return SpatialVector(link_stresses[link].mean, link_stresses[link].gradient);
}

fn utilisations_under(link: u32, stress: SpatialVector) -> vec3f {
    let components = stress_components(faces[link].normal, gyration_of(link), stress);
    return failure_criterion(components, faces[link].strengths);
}

// Events for one end of a link, or for neither if that is `NONE`. Direct3D's FXC cannot store to a
// vector at a varying index.
fn at_end(end: u32, events: u32) -> vec2u {
    return select(vec2u(0u), vec2u(events), vec2u(0u, 1u) == vec2u(end));
}
