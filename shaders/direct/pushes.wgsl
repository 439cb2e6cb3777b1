// What bursts and wind do to dynamic bodies, summed over their pieces (`forces.rs` and `wind.rs`).

var<storage, read_write> bodies: array<Body>;
var<storage, read_write> edited: array<u32>;
var<storage, read> hulls: array<Hull>;
var<storage, read_write> exposures: array<Exposure>;

// The flag of a sum of exposures that has a jointed piece.
const IS_JOINTED = 1u;

// It has a thread for each piece.
@compute @workgroup_size(64)
fn sum_burst_impulses(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || (body_flags_of(piece) & STATIC) != 0u { return; }
    let body = piece_bodies[piece];
    let arm = rotate(bodies[body].rotation, piece_arm(piece, body));
    let position = vec3f(bodies[body].cell) + (bodies[body].position + arm);
    let impulse = blast_on(piece, position).velocity * piece_shapes[piece].mass;
    if any(impulse != vec3f(0.0)) { add_to_sum(body, SpatialVector(impulse, cross(arm, impulse))); }
}

@compute @workgroup_size(64)
fn apply_burst_impulses(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || !has_terms(i) { return; }
    var body = woken(bodies[i]);
    let inertia = PrincipalInertia(body.principal_axes, body.principal_inertia);
    let impulse = total_of(i);
    body.velocity += impulse.linear / body.mass;
    body.angular_velocity += times(inverse_inertia(inertia, body.rotation), impulse.angular);
    bodies[i] = body;
    edited[i] = 1u;
}

// It has a thread for each piece. Only the bodies whose pieces have changed get a new exposure.
@compute @workgroup_size(64)
fn sum_exposures(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    let body = piece_bodies[piece];
    if (cluster_flags(body) & REMADE) == 0u || (bodies[body].flags & STATIC) != 0u { return; }
    let exposure = exposure_of(piece);
    add_to_sum(body, SpatialVector(exposure.areas, exposure.area_products));
    if (piece_states[piece].flags & JOINTED_PIECE) != 0u { atomicOr(&fixed_sums[body].flags, IS_JOINTED); }
}

// A body feels the winds that its core does.
@compute @workgroup_size(64)
fn store_exposures(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count || !has_terms(body) { return; }
    let air = piece_exposures[hulls[bodies[body].core_hull].piece].air;
    let is_jointed = (atomicLoad(&fixed_sums[body].flags) & IS_JOINTED) != 0u;
    let share = select(WAKING_SHARE, WAKING_SHARE_OF_JOINTED, is_jointed);
    let areas = total_of(body);
    var exposure = Exposure();
    if air != NONE { exposure = Exposure(areas.linear, air, areas.angular, share * bodies[body].mass * length(world.gravity)); }
    exposures[body] = exposure;
}
