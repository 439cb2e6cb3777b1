// How wind and bursts load the pieces of clusters (`direct/forces.rs`).

// It has a thread for each piece. `args.x` is non-zero if there is wind.
@compute @workgroup_size(64)
fn find_external_loads(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || !can_deform(piece) { return; }
    let body = bodies[piece_bodies[piece]];
    if (body.flags & ASLEEP) != 0u && load_inputs.is_sudden == 0u { return; }
    let arm = node_arm(piece, piece_bodies[piece]);
    let position = vec3f(body.cell) + (body.position + arm);
    var force = vec3f(0.0);
    if args.x != 0u && piece_exposures[piece].air != NONE {
        let exposure = exposure_of(piece);
        let velocity = body.velocity + cross(body.angular_velocity, arm);
        let flow = unrotate(body.rotation, air_velocity(airs[exposure.air], position) - velocity);
        force = drag(exposure, flow);
        if dot(force, flow) <= 0.0 { force = vec3f(0.0); }
    }
    let gained = unrotate(body.rotation, blast_on(piece, position).velocity);
    piece_loads[piece].force = force + gained * (piece_shapes[piece].mass / world.step);
}
