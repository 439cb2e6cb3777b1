// Moves each debris particle from one frame to the next. `debris/flight.rs` does the same on the
// CPU, and a test compares the two.

const NONE = 0xffffffffu;
// A particle's id is its kind, above a serial number of this many bits.
const SERIAL_BITS = 26u;
const MAX_BOUNCES = 3u;
// A particle is born between two pieces, so for this long it passes through bonded pieces.
const GRACE_SECONDS = 0.125;
// A particle can rest on a piece that moves slower than this, in m/s.
const REST_SPEED = 0.3;

struct ParticleState {
    position: vec3f,
    size: f32,
    velocity: vec3f,
    // The linear drag coefficient, in 1/s.
    drag: f32,
    id: u32,
    // The piece that the particle rests on, or NONE.
    resting_on: u32,
    birth: f32,
    life: f32,
    angle: f32,
    // The rate of `angle`, in rad/s.
    spin: f32,
}

struct KindParameters {
    wind: vec3f,
    gravity: f32,
    restitution: f32,
    friction: f32,
    // The collision radius, as a fraction of the particle's size.
    radius_fraction: f32,
}

// The interval to simulate, the ground's height, and the lengths of `waves` and `bvh_nodes`.
struct Conditions {
    gravity: vec3f,
    start: f32,
    seconds: f32,
    floor: f32,
    waves: u32,
    nodes: u32,
}

// One Fourier mode of the turbulence. `number` is its wave vector.
struct Wave {
    number: vec3f,
    phase: f32,
    amplitude: vec3f,
}

// A piece's motion from the earlier frame to the later.
struct PieceSweep {
    start: vec3f,
    present: u32,
    end: vec3f,
    moves: u32,
    start_rotation: vec4f,
    end_rotation: vec4f,
}

struct Convex {
    first_plane: u32,
    planes: u32,
    piece: u32,
    bonded: u32,
}

// A node of a BVH that is stored depth first.
struct BvhNode {
    low: vec3f,
    // The skip link: the first node that is not below this one.
    next: u32,
    high: vec3f,
    convex: u32,
}

struct Hit {
    // The fraction of the path before the hit.
    fraction: f32,
    piece: u32,
    normal: vec3f,
}

var<uniform> conditions: Conditions;
var<storage, read> kinds: array<KindParameters>;
var<storage, read> waves: array<Wave>;
var<storage, read> planes: array<vec4f>;
var<storage, read> convexes: array<Convex>;
var<storage, read> piece_sweeps: array<PieceSweep>;
var<storage, read> bvh_nodes: array<BvhNode>;
var<storage, read_write> particles: array<ParticleState>;

fn rotation_at(sweep: PieceSweep, fraction: f32) -> vec4f {
    return normalize(mix(sweep.start_rotation, sweep.end_rotation, fraction));
}

fn to_local(sweep: PieceSweep, point: vec3f, fraction: f32) -> vec3f {
    return unrotate(
        rotation_at(sweep, fraction), point - (sweep.start + (sweep.end - sweep.start) * fraction),
    );
}

// How far a point that is fixed to the piece moves in the whole interval.
fn surface_displacement(sweep: PieceSweep, point: vec3f, fraction: f32) -> vec3f {
    if sweep.moves == 0u { return vec3f(0.0); }
    let local = to_local(sweep, point, fraction);
    return sweep.end - sweep.start
        + (rotate(sweep.end_rotation, local) - rotate(sweep.start_rotation, local));
}

// The factors by which linear drag scales a steady acceleration's gain in speed and in distance,
// over `x` time constants. Small `x` takes the Taylor series.
fn drag_factors(x: f32) -> vec2f {
    if x < 0.1 { return vec2f(1.0 - x / 2.0 + x * x / 6.0, 0.5 - x / 6.0 + x * x / 24.0); }
    let speed_factor = (1.0 - exp(-x)) / x;
    return vec2f(speed_factor, (1.0 - speed_factor) / x);
}

// Casts a sphere along a path that is taken as straight in the piece's frame, by clipping it to the
// convex's planes. A path that starts inside does not hit.
fn cast_convex(convex: Convex, path: array<vec3f, 2>, elapsed: f32, radius: f32) -> Hit {
    let sweep = piece_sweeps[convex.piece];
    let start = to_local(sweep, path[0], elapsed);
    let end = to_local(sweep, path[1], 1.0);
    var hit = Hit(-1e30, NONE, vec3f(0.0));
    var exit = 1.0;
    for (var i = 0u; i < convex.planes; i++) {
        let plane = planes[convex.first_plane + i];
        let before = dot(plane.xyz, start) - (plane.w + radius);
        let after = dot(plane.xyz, end) - (plane.w + radius);
        if after >= 0.0 && before >= 0.0 { return Hit(0.0, NONE, vec3f(0.0)); }
        if after >= 0.0 {
            exit = min(exit, before / (before - after));
        } else if after < before && before > -radius && before / (before - after) > hit.fraction {
            hit = Hit(before / (before - after), convex.piece, plane.xyz);
        }
    }
    hit.fraction = max(hit.fraction, 0.0);
    hit.piece = select(NONE, hit.piece, hit.fraction <= exit);
    return hit;
}

fn cast_sphere(is_newborn: bool, path: array<vec3f, 2>, elapsed: f32, radius: f32) -> Hit {
    let low = min(path[0], path[1]) - radius;
    let high = max(path[0], path[1]) + radius;
    var first = Hit(2.0, NONE, vec3f(0.0));
    var at = 0u;
    while at < conditions.nodes {
        // Threads walk to their next leaf together, and then test together.
        var found = NONE;
        while at < conditions.nodes && found == NONE {
            let node = bvh_nodes[at];
            let overlaps = all(node.low <= high) & all(low <= node.high);
            found = select(NONE, node.convex, overlaps);
            at = max(at + 1u, select(node.next, 0u, overlaps));
        }
        if found != NONE && !(is_newborn && convexes[found].bonded != 0u) {
            let hit = cast_convex(convexes[found], path, elapsed, radius);
            if hit.piece != NONE && hit.fraction < first.fraction { first = hit; }
        }
    }
    return first;
}

fn stays_at_rest(particle: ptr<function, ParticleState>) -> bool {
    if (*particle).resting_on == NONE { return false; }
    let sweep = piece_sweeps[(*particle).resting_on];
    let translation = surface_displacement(sweep, (*particle).position, 0.0);
    (*particle).velocity = translation / conditions.seconds;
    let stays = sweep.present != 0u && length((*particle).velocity) < REST_SPEED;
    (*particle).position += select(vec3f(0.0), translation, stays);
    (*particle).resting_on = select(NONE, (*particle).resting_on, stays);
    return stays;
}

fn turbulence_at(point: vec3f) -> vec3f {
    var air = vec3f(0.0);
    for (var i = 0u; i < conditions.waves; i++) {
        // A device's sine is exact only near zero.
        let turns = (dot(waves[i].number, point) + waves[i].phase) / 6.283185307;
        air += waves[i].amplitude * sin(6.283185307 * (turns - round(turns)));
    }
    return air;
}

@compute @workgroup_size(64)
fn integrate(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var particle = particles[i];
    var elapsed = max((particle.birth - conditions.start) / conditions.seconds, 0.0);
    if elapsed >= 1.0 { return; }
    if stays_at_rest(&particle) {
        particles[i] = particle;
        return;
    }
    let kind = kinds[particle.id >> SERIAL_BITS];
    let radius = kind.radius_fraction * particle.size;
    let acceleration = conditions.gravity * kind.gravity
        + (turbulence_at(particle.position) + kind.wind) * particle.drag;
    let is_newborn = conditions.start - particle.birth < GRACE_SECONDS;
    particle.angle += particle.spin * conditions.seconds * (1.0 - elapsed);
    if particle.birth >= conditions.start {
        particle.position.y = max(particle.position.y, conditions.floor + radius);
    }
    for (var bounce = 1u; bounce <= MAX_BOUNCES; bounce++) {
        var remaining = conditions.seconds * (1.0 - elapsed);
        let gain = (acceleration - particle.velocity * particle.drag) * remaining;
        let factors = drag_factors(particle.drag * remaining);
        let travel = (particle.velocity + gain * factors.y) * remaining;
        let hit = cast_sphere(
            is_newborn, array(particle.position, particle.position + travel), elapsed, radius,
        );
        let fraction = min(hit.fraction, 1.0);
        particle.position += travel * fraction;
        particle.velocity += gain * (factors.x * fraction);
        if hit.piece == NONE { break; }
        elapsed += (1.0 - elapsed) * fraction;
        remaining = conditions.seconds * (1.0 - elapsed);
        let sweep = piece_sweeps[hit.piece];
        let normal = rotate(rotation_at(sweep, elapsed), hit.normal);
        let surface_velocity = surface_displacement(sweep, particle.position, elapsed)
            / conditions.seconds;
        let closing = dot(surface_velocity - particle.velocity, normal);
        let sliding = particle.velocity - surface_velocity + normal * closing;
        // The particle leaves with at least the hop that ends on the surface, which is how it
        // slides.
        let hop = 0.51 * remaining * max(
            -dot(acceleration - surface_velocity * particle.drag, normal), 0.0,
        )
            + 1e-4;
        let leaving = max(max(kind.restitution * closing, hop), -closing);
        let kept = 1.0 - kind.friction * (leaving + closing) / max(length(sliding), 1e-9);
        particle.velocity = surface_velocity + sliding * max(kept, 0.0) + normal * leaving;
        particle.spin *= 0.6;
        let is_level = -dot(normal, conditions.gravity) > 0.5 * length(conditions.gravity);
        if kept <= 0.0 && is_level
            && kind.restitution * closing < REST_SPEED
            && length(surface_velocity) < REST_SPEED {
            particle.resting_on = hit.piece;
            particle.spin = 0.0;
            particle.velocity = surface_velocity;
        }
        if particle.resting_on != NONE || bounce == MAX_BOUNCES {
            particle.position += surface_velocity * remaining;
            break;
        }
    }
    particle.position.y = max(particle.position.y, conditions.floor + radius);
    particles[i] = particle;
}
