// The host's changes to bodies and its questions about them, each costing only what it names.

struct BodyMotion {
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    velocity: vec3f,
    spin: vec3f,
}

var<storage, read> named_bodies: array<u32>;
var<storage, read> body_records: array<Body>;
var<storage, read_write> body_motions: array<BodyMotion>;
var<storage, read> piece_moves: array<vec2u>; // piece, body
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> piece_bodies: array<u32>;
var<storage, read_write> selected: array<u32>;
var<storage, read_write> stirred: array<u32>;
var<storage, read_write> stirred_count: atomic<u32>;

@compute @workgroup_size(64)
fn put_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let old = bodies[named_bodies[i]];
    var body = body_records[i];
    // Its contacts keep impulses that were made for its solver mass.
    if old.mass == body.mass {
        body.solver_mass = old.solver_mass;
        body.burden = old.burden;
        body.flags |= old.flags & GROUNDED;
    }
    bodies[named_bodies[i]] = body;
}

// Of all bodies where `args.x` is set.
@compute @workgroup_size(64)
fn get_motions(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var index = i;
    if args.x == 0u { index = named_bodies[i]; }
    let body = bodies[index];
    body_motions[i] = BodyMotion(body.position, body.flags, body.rotation, body.velocity, body.spin);
}

@compute @workgroup_size(64)
fn wake_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let body = named_bodies[i];
    if (bodies[body].flags & ASLEEP) != 0u {
        bodies[body].flags = (bodies[body].flags & ~ASLEEP) | CHANGED;
    }
    bodies[body].still_time = 0.0;
}

@compute @workgroup_size(64)
fn select_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    selected[named_bodies[i]] = 1u;
}

@compute @workgroup_size(64)
fn list_stirred(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let flags = bodies[i].flags;
    if is_awake(flags) && ((flags & WATCHED) != 0u || bodies[i].passes_through != NONE) {
        stirred[atomicAdd(&stirred_count, 1u)] = i;
    }
}

@compute @workgroup_size(64)
fn move_pieces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    piece_bodies[piece_moves[i].x] = piece_moves[i].y;
}
