// The records that stages hand to each other. `layout.rs` mirrors those that the host touches.

const NONE = 0xffffffffu;
const FAR = 1e18;

struct World {
    gravity: vec3f,
    step: f32,
    // Zero without gravity.
    up: vec3f,
    substep: f32,
    ground_height: f32,
    // Hulls this close are in contact even when still.
    margin: f32,
    impact_speed: f32,
    // A body is still while it keeps this close to one pose.
    still_distance: f32,
    bias_rate: f32,
    // The part of its impulse that a soft contact lets go in a sweep.
    give: f32,
    push_speed: f32,
    // The ground takes the slot after the last hull, and the one after the last body.
    ground_hull: u32,
    ground_body: u32,
    pair_capacity: u32,
    contact_capacity: u32,
    length: f32,
    excluded_count: u32,
}

var<uniform> world: World;

struct Hull {
    // Of its bounding box at frame 0. Vertices are relative to this.
    centre: vec3f,
    radius: f32,
    extent: vec3f,
    // A sphere is one vertex, rounded by its radius.
    rounding: f32,
    first_vertex: u32,
    vertex_count: u32,
    first_face: u32,
    face_count: u32,
    piece: u32,
    piece_mass: f32,
    friction: f32,
    restitution: f32,
}

const FIXED = 1u;
const ASLEEP = 2u;
const WATCHED = 4u;
// Edited or put to sleep since the last solve, so what was derived from it is stale.
const CHANGED = 8u;
// It rests on something fixed, directly or through other bodies.
const GROUNDED = 16u;
// Fixed, but moving at the velocity that the host gave it.
const DRIVEN = 32u;
// It collides with nothing.
const ABSENT = 64u;
// An earlier layer moves it. Two such bodies do not collide, and the ground is one.
const REPLAYED = 128u;

struct Body {
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    velocity: vec3f,
    mass: f32,
    spin: vec3f,
    passes_through: u32,
    rest_centre: vec3f,
    still_time: f32,
    principal_axes: vec4f,
    principal_inertia: vec3f,
    // While asleep: the lowest body that it sleeps and wakes with.
    island: u32,
    // Since it became still.
    shift: vec3f,
    // The largest mass that bears down on it through one contact.
    burden: f32,
    turn: vec3f,
    solver_mass: f32,
}

fn is_awake(flags: u32) -> bool {
    return (flags & (FIXED | ASLEEP)) == 0u;
}

fn is_moving(flags: u32) -> bool {
    return is_awake(flags) || (flags & DRIVEN) != 0u;
}

// Ground and scenery. A body that is pinched against them gives way on its other side.
fn is_firm(body: u32, flags: u32) -> bool {
    return body == world.ground_body || (flags & (FIXED | DRIVEN | REPLAYED)) == FIXED;
}

// A hull where it is now.
struct Placed {
    position: vec3f,
    body: u32,
    rotation: vec4f,
    velocity: vec3f,
    // How far spin can carry a vertex in one step.
    spin_reach: f32,
}

// The box around one hull, or around a run of them in the tree.
struct Node {
    low: vec3f,
    // NONE where the hulls belong to several.
    body: u32,
    high: vec3f,
    // Bit 0: some hull is awake. Above it, in a leaf, the hull.
    tag: u32,
}

// Hulls whose boxes meet, with `a < b`.
struct Pair {
    a: u32,
    b: u32,
    contact: u32,
    // The best separating direction so far, packed.
    axis: u32,
    // `a ^ b`, which tells it from the other pairs of either hull in one read.
    key: u32,
}

// A contact is a Link, a Manifold, its Points and its Impulses, at one index in four arrays.

const COLOURS = 32u;
// Solved all at once, with each body's mass split among its contacts.
const SHARED = 32u;
// Between sleepers: kept for its impulses, but not solved.
const DORMANT = 33u;
const UNCOLOURED = 34u;
const VACANT = 35u;

struct Link {
    a: u32,
    b: u32,
    body_a: u32,
    body_b: u32,
    pair: u32,
    colour: u32,
    // Bit 0 for `body_a` and bit 1 for `body_b`: whether it can move in this step.
    mobile: u32,
    last_impulse: f32,
}

// The body that a contact cannot move, if it has one.
fn still_body(link: Link) -> u32 {
    return select(link.body_a, link.body_b, (link.mobile & 1u) != 0u);
}

// In the frame of hull `a`.
struct Manifold {
    // From `a` to `b`.
    normal: vec3f,
    // Whether the normal turns with `b`.
    normal_of_b: u32,
    b_position: vec3f,
    // How far the hulls have moved against each other since the points were found.
    drift: f32,
    b_rotation: vec4f,
    // The points lie where `b` will be after this travel, for hulls that are yet to meet.
    lead: vec3f,
    // Where the search for the normal ended, packed, or NONE.
    simplex: u32,
}

// Each is a point on `a` and its gap. Unused ones come last, with a gap of FAR.
alias Points = array<vec4f, 4>;

// On `b`, in one substep.
struct Impulses {
    normal: vec4f,
    friction: vec3f,
    twist: f32,
}

// Demand is counted past a buffer's end, so that the host can grow it and collide again.
struct Counters {
    pairs: atomic<u32>,
    contacts: atomic<u32>,
    renewals: atomic<u32>,
    searches: atomic<u32>,
    listed: atomic<u32>,
    coloured: atomic<u32>,
    reports: atomic<u32>,
    any_awake: atomic<u32>,
    colour_starts: array<u32, 36>,
}

// What one collision pass learns about a body.
struct Tally {
    contacts: atomic<u32>,
    colours: atomic<u32>,
    bids: array<atomic<u32>, 2>,
    // Of the island that bears this body's number.
    woken: atomic<u32>,
}
