// The host's edits and queries of bodies. Most kernels have a thread for each of `body_ids`.

struct BodyMotion {
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    velocity: vec3f,
    angular_velocity: vec3f,
    cell: vec3i,
}

var<storage, read> body_ids: array<u32>;
var<storage, read> body_records: array<Body>;
var<storage, read_write> body_motions: array<BodyMotion>;
var<storage, read> piece_moves: array<vec2u>; // piece, body
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> piece_bodies: array<u32>;
var<storage, read_write> selected: array<u32>;
var<storage, read_write> active_bodies: array<u32>;
var<storage, read_write> active_count: atomic<u32>;

@compute @workgroup_size(64)
fn put_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let old = bodies[body_ids[i]];
    var body = body_records[i];
    if body.core_hull == NONE { body.core_hull = old.core_hull; }
    // The body's contacts keep impulses that were solved for its scaled mass.
    if old.mass == body.mass {
        body.solver_mass = old.solver_mass;
        body.supported_mass = old.supported_mass;
        body.flags |= old.flags & GROUNDED;
    }
    bodies[body_ids[i]] = body;
}

// Reads all bodies if `args.x` is set, and otherwise those in `body_ids`.
@compute @workgroup_size(64)
fn get_motions(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    var index = i;
    if args.x == 0u { index = body_ids[i]; }
    let body = bodies[index];
    body_motions[i] = BodyMotion(
        body.position, body.flags, body.rotation, body.velocity, body.angular_velocity, body.cell,
    );
}

@compute @workgroup_size(64)
fn wake_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let body = body_ids[i];
    if (bodies[body].flags & ASLEEP) != 0u {
        bodies[body].flags = (bodies[body].flags & ~ASLEEP) | DIRTY;
    }
    bodies[body].sleep_time = 0.0;
    bodies[body].settling_time = 0.0;
}

@compute @workgroup_size(64)
fn select_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    selected[body_ids[i]] = 1u;
}

// Lists the awake bodies that are watched or have a collision filter, in no particular order.
@compute @workgroup_size(64)
fn list_active(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let flags = bodies[i].flags;
    if is_awake(flags) && ((flags & REPORTS_IMPACTS) != 0u || bodies[i].ignored_body != NONE) {
        active_bodies[atomicAdd(&active_count, 1u)] = i;
    }
}

@compute @workgroup_size(64)
fn move_pieces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    piece_bodies[piece_moves[i].x] = piece_moves[i].y;
}
