// One particle from one frame to the next. `debris/flight.rs` does the same, and explains it.

const NONE = 0xffffffffu;
const SERIAL_BITS = 26u;
const BOUNCES = 3u;
const GRACE = 0.125;
const STILL = 0.3;

struct Flyer {
    position: vec3f,
    size: f32,
    velocity: vec3f,
    drag: f32,
    id: u32,
    // The piece that it lies on.
    perch: u32,
    birth: f32,
    life: f32,
    angle: f32,
    spin: f32,
}

struct Kind {
    wind: vec3f,
    gravity: f32,
    restitution: f32,
    friction: f32,
    // The radius with which it collides, as a share of its width.
    core: f32,
}

struct Conditions {
    gravity: vec3f,
    start: f32,
    seconds: f32,
    floor: f32,
    waves: u32,
    nodes: u32,
}

struct Wave {
    number: vec3f,
    phase: f32,
    amplitude: vec3f,
}

// A piece from the earlier frame to the later.
struct Passage {
    start: vec3f,
    present: u32,
    end: vec3f,
    moves: u32,
    start_turn: vec4f,
    end_turn: vec4f,
}

struct Convex {
    first_plane: u32,
    planes: u32,
    piece: u32,
    bonded: u32,
}

struct Branch {
    low: vec3f,
    // The first node that is not below this one.
    next: u32,
    high: vec3f,
    convex: u32,
}

struct Hit {
    share: f32,
    piece: u32,
    normal: vec3f,
}

var<uniform> conditions: Conditions;
var<storage, read> kinds: array<Kind>;
var<storage, read> waves: array<Wave>;
var<storage, read> planes: array<vec4f>;
var<storage, read> convexes: array<Convex>;
var<storage, read> passages: array<Passage>;
var<storage, read> branches: array<Branch>;
var<storage, read_write> flyers: array<Flyer>;

fn turn_at(passage: Passage, share: f32) -> vec4f {
    return normalize(mix(passage.start_turn, passage.end_turn, share));
}

fn to_local(passage: Passage, point: vec3f, share: f32) -> vec3f {
    return unrotate(turn_at(passage, share), point - (passage.start + (passage.end - passage.start) * share));
}

fn carry(passage: Passage, point: vec3f, share: f32) -> vec3f {
    if passage.moves == 0u { return vec3f(0.0); }
    let local = to_local(passage, point, share);
    return passage.end - passage.start + (rotate(passage.end_turn, local) - rotate(passage.start_turn, local));
}

fn drag_factors(x: f32) -> vec2f {
    if x < 0.1 { return vec2f(1.0 - x / 2.0 + x * x / 6.0, 0.5 - x / 6.0 + x * x / 24.0); }
    let speeding = (1.0 - exp(-x)) / x;
    return vec2f(speeding, (1.0 - speeding) / x);
}

fn meet(convex: Convex, path: array<vec3f, 2>, done: f32, radius: f32) -> Hit {
    let passage = passages[convex.piece];
    let start = to_local(passage, path[0], done);
    let end = to_local(passage, path[1], 1.0);
    var hit = Hit(-1e30, NONE, vec3f(0.0));
    var exit = 1.0;
    for (var i = 0u; i < convex.planes; i++) {
        let plane = planes[convex.first_plane + i];
        let before = dot(plane.xyz, start) - (plane.w + radius);
        let after = dot(plane.xyz, end) - (plane.w + radius);
        if after >= 0.0 && before >= 0.0 { return Hit(0.0, NONE, vec3f(0.0)); }
        if after >= 0.0 {
            exit = min(exit, before / (before - after));
        } else if after < before && before > -radius && before / (before - after) > hit.share {
            hit = Hit(before / (before - after), convex.piece, plane.xyz);
        }
    }
    hit.share = max(hit.share, 0.0);
    hit.piece = select(NONE, hit.piece, hit.share <= exit);
    return hit;
}

fn first_hit(is_newborn: bool, path: array<vec3f, 2>, done: f32, radius: f32) -> Hit {
    let low = min(path[0], path[1]) - radius;
    let high = max(path[0], path[1]) + radius;
    var first = Hit(2.0, NONE, vec3f(0.0));
    var at = 0u;
    while at < conditions.nodes {
        // Threads walk to their next leaf together, and then test together.
        var found = NONE;
        while at < conditions.nodes && found == NONE {
            let node = branches[at];
            let meets = all(node.low <= high) & all(low <= node.high);
            found = select(NONE, node.convex, meets);
            at = max(at + 1u, select(node.next, 0u, meets));
        }
        if found != NONE && !(is_newborn && convexes[found].bonded != 0u) {
            let hit = meet(convexes[found], path, done, radius);
            if hit.piece != NONE && hit.share < first.share { first = hit; }
        }
    }
    return first;
}

fn stays_perched(flyer: ptr<function, Flyer>) -> bool {
    if (*flyer).perch == NONE { return false; }
    let passage = passages[(*flyer).perch];
    let shift = carry(passage, (*flyer).position, 0.0);
    (*flyer).velocity = shift / conditions.seconds;
    let stays = passage.present != 0u && length((*flyer).velocity) < STILL;
    (*flyer).position += select(vec3f(0.0), shift, stays);
    (*flyer).perch = select(NONE, (*flyer).perch, stays);
    return stays;
}

fn air_at(point: vec3f) -> vec3f {
    var air = vec3f(0.0);
    for (var i = 0u; i < conditions.waves; i++) {
        // A device's sine is exact only near zero.
        let turns = (dot(waves[i].number, point) + waves[i].phase) / 6.283185307;
        air += waves[i].amplitude * sin(6.283185307 * (turns - round(turns)));
    }
    return air;
}

@compute @workgroup_size(64)
fn fly(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var flyer = flyers[i];
    var done = max((flyer.birth - conditions.start) / conditions.seconds, 0.0);
    if done >= 1.0 { return; }
    if stays_perched(&flyer) {
        flyers[i] = flyer;
        return;
    }
    let kind = kinds[flyer.id >> SERIAL_BITS];
    let radius = kind.core * flyer.size;
    let steady = conditions.gravity * kind.gravity + (air_at(flyer.position) + kind.wind) * flyer.drag;
    let is_newborn = conditions.start - flyer.birth < GRACE;
    flyer.angle += flyer.spin * conditions.seconds * (1.0 - done);
    if flyer.birth >= conditions.start {
        flyer.position.y = max(flyer.position.y, conditions.floor + radius);
    }
    for (var bounce = 1u; bounce <= BOUNCES; bounce++) {
        var left = conditions.seconds * (1.0 - done);
        let gain = (steady - flyer.velocity * flyer.drag) * left;
        let factors = drag_factors(flyer.drag * left);
        let travel = (flyer.velocity + gain * factors.y) * left;
        let hit = first_hit(is_newborn, array(flyer.position, flyer.position + travel), done, radius);
        let share = min(hit.share, 1.0);
        flyer.position += travel * share;
        flyer.velocity += gain * (factors.x * share);
        if hit.piece == NONE { break; }
        done += (1.0 - done) * share;
        left = conditions.seconds * (1.0 - done);
        let passage = passages[hit.piece];
        let normal = rotate(turn_at(passage, done), hit.normal);
        let carried = carry(passage, flyer.position, done) / conditions.seconds;
        let closing = dot(carried - flyer.velocity, normal);
        let sliding = flyer.velocity - carried + normal * closing;
        let hop = 0.51 * left * max(-dot(steady - carried * flyer.drag, normal), 0.0) + 1e-4;
        let leaving = max(max(kind.restitution * closing, hop), -closing);
        let kept = 1.0 - kind.friction * (leaving + closing) / max(length(sliding), 1e-9);
        flyer.velocity = carried + sliding * max(kept, 0.0) + normal * leaving;
        flyer.spin *= 0.6;
        let is_level = -dot(normal, conditions.gravity) > 0.5 * length(conditions.gravity);
        if kept <= 0.0 && is_level && kind.restitution * closing < STILL && length(carried) < STILL {
            flyer.perch = hit.piece;
            flyer.spin = 0.0;
            flyer.velocity = carried;
        }
        if flyer.perch != NONE || bounce == BOUNCES {
            flyer.position += carried * left;
            break;
        }
    }
    flyer.position.y = max(flyer.position.y, conditions.floor + radius);
    flyers[i] = flyer;
}
