// The records that stages hand to each other. `layout.rs` mirrors those that the host touches.
// Units are metres, kilograms, seconds and radians.

const NONE = 0xffffffffu;
const FAR = 1e18;

struct World {
    gravity: vec3f,
    // The time step.
    step: f32,
    // The unit vector against gravity, or zero without gravity.
    up: vec3f,
    substep: f32,
    ground_height: f32,
    // The speculative margin: hulls this close get a contact even when at rest.
    margin: f32,
    // A contact that closes faster than this is an impact.
    impact_speed: f32,
    // A body counts as at rest while it stays this close to one pose.
    sleep_distance: f32,
    // The coefficients of a soft contact. `solve/contact.wgsl` has the equation.
    bias_rate: f32,
    impulse_scale: f32,
    max_push_speed: f32,
    // The ground takes the slot after the last hull, and the one after the last body.
    ground_hull: u32,
    ground_body: u32,
    pair_capacity: u32,
    contact_capacity: u32,
    // The size of a typical piece.
    length_scale: f32,
    // The length of the collision filter, `excluded`.
    excluded_count: u32,
}

var<uniform> world: World;

// A convex collider. A piece has one or more, and a body has one or more pieces.
struct Hull {
    // The centre of its bounding box at frame 0. Vertices are relative to this.
    centre: vec3f,
    radius: f32,
    half_extent: vec3f,
    // The surface lies this far outside the vertices. A sphere is one vertex and a convex radius.
    convex_radius: f32,
    first_vertex: u32,
    vertex_count: u32,
    first_face: u32,
    face_count: u32,
    piece: u32,
    piece_mass: f32,
    friction: f32,
    restitution: f32,
}

// The bits of `Body.flags`.
//
// A static body has infinite mass.
const STATIC = 1u;
const ASLEEP = 2u;
// The host wants to hear of the body's impacts.
const REPORTS_IMPACTS = 4u;
// The body was edited or put to sleep since the last solve, so what was derived from it is stale.
const DIRTY = 8u;
// The body rests on a static one, directly or through others.
const GROUNDED = 16u;
// The body is also STATIC, but moves at the velocity that the host gave it.
const KINEMATIC = 32u;
// The body collides with nothing.
const ABSENT = 64u;
// An earlier layer moves the body. Two such bodies do not collide, and the ground is one.
const REPLAYED = 128u;

struct Body {
    // The centre of mass.
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    velocity: vec3f,
    mass: f32,
    angular_velocity: vec3f,
    // A collision filter: the one body that this does not collide with, or NONE.
    ignored_body: u32,
    // The centre of mass at frame 0.
    rest_centre: vec3f,
    // How long the body has been at rest.
    sleep_time: f32,
    principal_axes: vec4f,
    principal_inertia: vec3f,
    // A sleeping body's island, named by its lowest body. An island sleeps and wakes whole.
    island: u32,
    // `sleep_translation` and `sleep_rotation` are the motion since the body came to rest.
    sleep_translation: vec3f,
    // The largest mass that presses down on the body through one contact.
    supported_mass: f32,
    sleep_rotation: vec3f,
    // The mass after mass scaling (`solve/mass_scaling.wgsl`).
    solver_mass: f32,
}

fn is_awake(flags: u32) -> bool {
    return (flags & (STATIC | ASLEEP)) == 0u;
}

fn is_moving(flags: u32) -> bool {
    return is_awake(flags) || (flags & KINEMATIC) != 0u;
}

// Whether a body is the ground, or static and never moved. Contacts with scenery are solved last
// and stiffest, so that a squeezed body yields on its other side.
fn is_scenery(body: u32, flags: u32) -> bool {
    return body == world.ground_body || (flags & (STATIC | KINEMATIC | REPLAYED)) == STATIC;
}

// A hull's pose and velocity in world space.
struct HullPose {
    position: vec3f,
    body: u32,
    rotation: vec4f,
    velocity: vec3f,
    // How far rotation can carry a vertex in one step.
    angular_reach: f32,
}

// The AABB of one hull, or of a run of hulls in the bounding volume hierarchy (BVH).
struct BvhNode {
    low: vec3f,
    // The hulls' body, or NONE where they belong to several.
    body: u32,
    high: vec3f,
    // Bit 0 is set if any of the hulls moves. In a leaf, the higher bits are the hull's index.
    tag: u32,
}

// A broadphase pair: hulls whose AABBs overlap, with `a < b`.
struct Pair {
    a: u32,
    b: u32,
    // The index of the pair's contact, or NONE.
    contact: u32,
    // The best separating axis so far, in world space, packed.
    axis: u32,
    // The key is `a ^ b`, which tells the pair from the others of either hull in one read.
    key: u32,
}

// A contact is a ContactHeader, a Manifold, ContactPoints and ContactImpulses, at one index in
// four buffers.

// A contact's colour is a graph colour below COLOURS, or one of the states that follow.
const COLOURS = 32u;
// Overflow contacts got no colour. They are solved all at once, by Jacobi with mass splitting.
const OVERFLOW = 32u;
// Contacts between sleeping bodies are kept for their impulses, but not solved.
const SLEEPING = 33u;
const UNCOLOURED = 34u;
const VACANT = 35u;

struct ContactHeader {
    // `a` and `b` are hulls.
    a: u32,
    b: u32,
    body_a: u32,
    body_b: u32,
    pair: u32,
    colour: u32,
    // Bit 0 is set if `body_a` can move in this step, and bit 1 if `body_b` can.
    dynamic_mask: u32,
    // The normal impulse over the whole of the previous step.
    last_impulse: f32,
}

// The body that a contact cannot move, if it has one.
fn immovable_body(header: ContactHeader) -> u32 {
    return select(header.body_a, header.body_b, (header.dynamic_mask & 1u) != 0u);
}

// A contact manifold, in the frame of hull `a`.
struct Manifold {
    // The normal points from `a` to `b`.
    normal: vec3f,
    // Non-zero if `b` has the reference face, so that the normal rotates with `b`.
    normal_of_b: u32,
    b_position: vec3f,
    // How far the hulls have moved against each other since the points were found.
    drift: f32,
    b_rotation: vec4f,
    // Hulls that are yet to meet get their points where `b` will be after this translation.
    b_advance: vec3f,
    // GJK's last simplex, packed, or NONE. It warm-starts the next search.
    simplex: u32,
}

// Each element is a point on `a` and its gap, which is negative in penetration. Unused ones come
// last, with a gap of FAR.
alias ContactPoints = array<vec4f, 4>;

// The impulses on `b` in one substep: at each point, along the surface, and about the normal.
struct ContactImpulses {
    normal: vec4f,
    friction: vec3f,
    twist: f32,
}

// Demand is counted past a buffer's end, so that the host can grow it and collide again.
struct Counters {
    pairs: atomic<u32>,
    contacts: atomic<u32>,
    // The lengths of the two narrowphase queues.
    incremental_pairs: atomic<u32>,
    full_search_pairs: atomic<u32>,
    // How many contacts needed a new colour, and how many of those have got one.
    uncoloured: atomic<u32>,
    coloured: atomic<u32>,
    reports: atomic<u32>,
    any_awake: atomic<u32>,
    colour_starts: array<u32, 36>,
}

// What one collision pass learns about a body.
struct BodyColouring {
    contacts: atomic<u32>,
    // One bit for each colour that the body's contacts have.
    colours: atomic<u32>,
    // The highest priority among its uncoloured contacts, in even and in odd rounds.
    priorities: array<atomic<u32>, 2>,
    // Non-zero if the island that is named after this body wakes.
    woken: atomic<u32>,
}
