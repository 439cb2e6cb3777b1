// Adds a force on a piece to its sample of the sustained load.

// The load acts at `arm` from the body's centre of mass. Both are in world axes.
fn add_load(piece: u32, body: u32, arm: vec3f, load: SpatialVector) {
    if (bodies[body].flags & BREAKABLE) == 0u || !can_deform(piece) { return; }
    let rotation = bodies[body].rotation;
    let own = SpatialVector(unrotate(rotation, load.linear), unrotate(rotation, load.angular));
    add_to_sum(piece, acting_at(own, unrotate(rotation, arm) - piece_arm(piece, body)));
}
