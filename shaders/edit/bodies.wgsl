// The host's edits and queries of bodies. Most kernels have a thread for each of `body_ids`.

struct BodyMotion {
    position: vec3f,
    flags: u32,
    rotation: vec4f,
    velocity: vec3f,
    ignored_body: u32,
    angular_velocity: vec3f,
    cell: vec3i,
}

var<storage, read> body_ids: array<u32>;
var<storage, read> body_records: array<Body>;
var<storage, read_write> body_motions: array<BodyMotion>;
var<storage, read> piece_moves: array<vec2u>; // piece, body
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> piece_bodies: array<u32>;
var<storage, read_write> edited: array<u32>;
var<storage, read> old_contact_headers: array<ContactHeader>;
var<storage, read_write> old_manifolds: array<Manifold>;

@compute @workgroup_size(64)
fn put_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let old = bodies[body_ids[i]];
    var body = body_records[i];
    if body.core_hull == NONE { body.core_hull = old.core_hull; }
    // The body's contacts keep impulses that were solved for its scaled mass. The host and the device
    // round a cluster's mass differently.
    if abs(old.mass - body.mass) <= 1e-6 * body.mass {
        body.solver_mass = old.solver_mass;
        body.supported_mass = old.supported_mass;
        body.flags |= old.flags & GROUNDED;
    }
    bodies[body_ids[i]] = body;
    edited[body_ids[i]] = 1u;
}

// Copies every body's motion, for the host to read.
@compute @workgroup_size(64)
fn get_motions(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let body = bodies[i];
    body_motions[i] = BodyMotion(
        body.position,
        body.flags,
        body.rotation,
        body.velocity,
        body.ignored_body,
        body.angular_velocity,
        body.cell,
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
    edited[body] = 1u;
}

@compute @workgroup_size(64)
fn move_pieces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    piece_bodies[piece_moves[i].x] = piece_moves[i].y;
}

// Has a thread for each old contact. The hull `args.x` has a new shape, so its manifolds need a full
// search. `NONE` stands for any hull.
@compute @workgroup_size(64)
fn forget_shape(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if args.x == NONE || old_contact_headers[i].a == args.x || old_contact_headers[i].b == args.x {
        old_manifolds[i].drift = FAR;
        old_manifolds[i].simplex = NONE;
    }
}
