// What the step's blows have done to a joint, through its stops (`impact/joint_blows.rs`).

struct JointBlow {
    // The mean force on `b`, and the torque about its anchor.
    load: SpatialVector,
    // The rows at which the blow goes on, as bits.
    yielding_rows: u32,
    is_torn: bool,
}

fn has_report(stop: u32) -> bool {
    return stop_reports[stop].reached_in == inputs.step + 1u;
}

fn force_through(stop: u32) -> vec3f {
    return stops[stop].contact.normal * (-stop_reports[stop].impulse / world.step);
}

fn tears(stop: u32, joint: u32) -> bool {
    return stops[stop].weakest == joint && stop_reports[stop].force >= TEARING_SHARE * stops[stop].strength;
}

fn blow_on(joint: u32) -> JointBlow {
    let shape = joint_shapes[joint];
    var blow = JointBlow();
    for (var stop = shape.first_stop; stop < shape.end_stop; stop++) {
        if !has_report(stop) { continue; }
        let load = acting_at(SpatialVector(force_through(stop), vec3f(0.0)), stops[stop].lever);
        blow.load = add_scaled(blow.load, load, 1.0);
        blow.yielding_rows |= stop_reports[stop].is_yielding << (~stops[stop].key.x / 2u);
        blow.is_torn = blow.is_torn || tears(stop, joint);
    }
    let stop = shape.tether_stop;
    if stop != NONE && has_report(stop) {
        blow.load.linear += force_through(stop) * select(1.0, -1.0, (shape.flags & AGAINST_TETHER) != 0u);
        // A ball joint's first three rows are its locks, and a rope has only one.
        if stops[stop].key.y == joint { blow.yielding_rows |= 7u * stop_reports[stop].is_yielding; }
        blow.is_torn = blow.is_torn || tears(stop, joint);
    }
    return blow;
}
