// Wheels and panels that have just come off a vehicle (`solve/detached.rs`).

// A wheel's true shape. It collides as a ball while its joint holds.
struct Wheel {
    hull: Hull,
    joint: u32,
    // Its index in `hulls`.
    index: u32,
}

var<storage, read> wheels: array<Wheel>;
// The chassis that each piece was bonded to at first, or `NONE`.
var<storage, read> piece_chassis: array<u32>;
var<storage, read_write> hulls: array<Hull>;
var<storage, read> old_contact_headers: array<ContactHeader>;
var<storage, read_write> old_manifolds: array<Manifold>;

@compute @workgroup_size(64)
fn drop_proxies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i < args.count && joint_outcomes[wheels[i].joint].status == BROKEN { hulls[wheels[i].index] = wheels[i].hull; }
}

// The manifolds of a proxy need a full search. It has a thread for each old contact.
@compute @workgroup_size(64)
fn forget_proxies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let ends = bodies_of(vec2u(hulls[old_contact_headers[i].a].piece, hulls[old_contact_headers[i].b].piece));
    if has_request(ends.x, RESHAPED) || has_request(ends.y, RESHAPED) {
        old_manifolds[i].drift = FAR;
        old_manifolds[i].simplex = NONE;
    }
}

// It has a thread for each piece.
@compute @workgroup_size(64)
fn filter_panels(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || piece_chassis[piece] == NONE { return; }
    let ends = bodies_of(vec2u(piece, piece_chassis[piece]));
    if (cluster_flags(ends.x) & cluster_flags(ends.y) & REMADE) != 0u { request_filter(ends.x, ends.y); }
}
