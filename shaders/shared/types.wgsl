// The records that stages hand to each other. `layout.rs` mirrors those that the host touches.
// Units are metres, kilograms, seconds and radians. Constants that are not declared in a shader
// come from `sim/rules` and `layout.rs`.
//
// A place is a `cell`, in whole metres from the origin, and a small `position` within it. So slow
// motion and small gaps are as exact far from the origin as near it.

// `sim/rules` explains the fields.
struct World {
    gravity: vec3f,
    step: f32,
    up: vec3f,
    substep: f32,
    ground_height: f32,
    margin: f32,
    impact_speed: f32,
    sleep_distance: f32,
    bias_rate: f32,
    impulse_scale: f32,
    max_push_speed: f32,
    length_scale: f32,
    linear_retention: f32,
    angular_retention: f32,
}

struct Counts {
    // The ground takes the slot after the last hull, and the one after the last body.
    ground_hull: u32,
    ground_body: u32,
    pair_capacity: u32,
    contact_capacity: u32,
    // The length of `exclusions`. It is zero where no joint keeps bodies from colliding.
    exclusions: u32,
}

var<uniform> world: World;
var<uniform> counts: Counts;

// The chain in `exclusions` of two bodies, the lower first.
fn exclusion_chain(pair: vec2u) -> u32 {
    return scrambled(scrambled(pair.x) + pair.y) % counts.exclusions;
}

// A convex collider, as `colliders.rs` explains. A piece has one or more, and a body has one or
// more pieces.
struct Hull {
    centre: vec3f,
    radius: f32,
    half_extent: vec3f,
    convex_radius: f32,
    first_vertex: u32,
    vertex_count: u32,
    first_face: u32,
    face_count: u32,
    piece: u32,
    piece_mass: f32,
    friction: f32,
    restitution: f32,
    cell: vec3i,
    rolling_friction: f32,
    core: vec3f,
    inner_radius: f32,
    // 1 if its piece is static, and so cannot break whatever is bonded to it.
    is_fixed: u32,
    // The force that would crush its piece on a face, if that is bonded and can break free.
    bearing_force: f32,
}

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
    // The principal moments, in rising order.
    principal_inertia: vec3f,
    // A sleeping body's island, named by one of its bodies. An island sleeps and wakes whole.
    island: u32,
    // `sleep_translation` and `sleep_rotation` are the motion since the body came to rest.
    sleep_translation: vec3f,
    // The largest mass that presses down on the body through one contact.
    supported_mass: f32,
    sleep_rotation: vec3f,
    // The mass after mass scaling (`solve/mass_scaling.wgsl`).
    solver_mass: f32,
    cell: vec3i,
    // The hull whose core is kept from passing through scenery (`solve/scenery_guard.wgsl`).
    core_hull: u32,
    rest_cell: vec3i,
    // How long the body has been slow and in contact.
    settling_time: f32,
    // For a fragment: the force that it bears at rest, that which it bears under a blow, and its size.
    crush_strength: vec4f,
}

// The arm from a body's centre of mass to the centre of one of its hulls, at frame 0.
fn rest_arm(hull: Hull, body: Body) -> vec3f {
    return vec3f(hull.cell - body.rest_cell) + (hull.centre - body.rest_centre);
}

// A body's flags, as they hold for one of its hulls.
fn flags_at(is_fixed: u32, flags: u32) -> u32 {
    return flags & ~(BREAKING_FLAGS * is_fixed);
}

fn is_awake(flags: u32) -> bool {
    return (flags & (STATIC | ASLEEP)) == 0u;
}

fn woken(old: Body) -> Body {
    var body = old;
    body.flags = (old.flags & ~ASLEEP) | DIRTY;
    body.sleep_time = 0.0;
    body.settling_time = 0.0;
    body.sleep_translation = vec3f(0.0);
    body.sleep_rotation = vec3f(0.0);
    return body;
}

fn is_moving(flags: u32) -> bool {
    return is_awake(flags) || (flags & KINEMATIC) != 0u;
}

// Whether a body is the ground, or static and never moved. Contacts with scenery are solved last
// and stiffest, so that a squeezed body yields on its other side.
fn is_scenery(body: u32, flags: u32) -> bool {
    return body == counts.ground_body || (flags & (STATIC | KINEMATIC | BACKGROUND)) == STATIC;
}

// A hull's pose and velocity in world space.
struct HullPose {
    position: vec3f,
    body: u32,
    rotation: vec4f,
    velocity: vec3f,
    // How far rotation can carry a vertex in one step.
    angular_reach: f32,
    cell: vec3i,
    is_static: u32,
}

// The AABB of one hull, or of a run of hulls in the bounding volume hierarchy (BVH).
struct BvhNode {
    low: vec3f,
    // The hulls' body, or NONE where they belong to several.
    body: u32,
    high: vec3f,
    // The bits below. In a leaf, the higher bits are the hull's index.
    tag: u32,
}

const HAS_MOVING = 1u;
const HAS_SCENERY = 2u;
const HAS_STALE = 4u;
const TAG_BITS = 3u;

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

struct ContactHeader {
    // `a` and `b` are hulls.
    a: u32,
    b: u32,
    body_a: u32,
    body_b: u32,
    pair: u32,
    // A graph colour below COLOURS, or else OVERFLOW, SLEEPING, UNCOLOURED or VACANT.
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

// The impulses on `b` in one substep: at each point, along the surface, about the normal, and
// against rolling.
struct ContactImpulses {
    normal: vec4f,
    friction: vec3f,
    twist: f32,
    rolling: vec3f,
}

// Demand is counted past a buffer's end, so that the host can grow it and collide again.
struct Counters {
    pairs: atomic<u32>,
    contacts: atomic<u32>,
    // The lengths of the two narrowphase queues.
    incremental_pairs: atomic<u32>,
    full_search_pairs: atomic<u32>,
    // How many contacts needed a new colour, how many of those have got one, and in how many rounds.
    uncoloured: atomic<u32>,
    coloured: atomic<u32>,
    colouring_rounds: atomic<u32>,
    reports: atomic<u32>,
    any_awake: atomic<u32>,
    is_solved: u32,
    // What the pass before found.
    old_pairs: u32,
    old_contacts: u32,
    colour_starts: array<u32, COLOUR_SLOTS>,
}

// An indirect dispatch, and the range of constraints that it covers.
struct Dispatch {
    workgroups: vec3u,
    first: u32,
    count: u32,
}

// What colouring learns about a body.
struct BodyColouring {
    contacts: atomic<u32>,
    // One bit for each colour that the body's contacts have.
    colours: atomic<u32>,
    // The highest priority among its uncoloured contacts, in even and in odd rounds.
    priorities: array<atomic<u32>, 2>,
}
