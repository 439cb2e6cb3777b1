// The scene's joints follow their pieces into new bodies, take their laws, and break (`solve/joints.rs`). Each kernel
// has a thread for each of them.

@compute @workgroup_size(64)
fn bind_joints(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count || joint_outcomes[joint].status == BROKEN { return; }
    let blow = blow_on(joint);
    let ends = bodies_of(pieces_of_joint(joint));
    let breaks = joint_outcomes[joint].status == BREAKING || blow.is_torn;
    let has_changed = breaks || is_remade(ends) || joint_laws[joint].sent_in == inputs.step + 1u
        || (blow.yielding_rows | joint_outcomes[joint].released_rows) != 0u;
    if !has_changed { return; }

    let was_pin = is_pin(joint);
    set_bodies(joint, ends, joint_laws[joint].row_count * u32(!breaks && needs_rows(ends)));
    place_joint(joint, ends);
    set_rows(joint, blow.yielding_rows);
    joint_outcomes[joint].released_rows = blow.yielding_rows;
    if was_pin != is_pin(joint) || (was_pin && is_remade(ends)) { atomicStore(&joint_counters.have_pins_changed, 1u); }
    if !breaks { return; }
    joint_outcomes[joint].status = BROKEN;
    // A wheel that comes off still lies inside its vehicle's hull.
    if (joint_shapes[joint].flags & IS_WHEEL) != 0u {
        request(ends.y, TO_WAKE | RESHAPED);
        request_filter(ends.y, ends.x);
    }
}

fn place_joint(joint: u32, ends: vec2u) {
    let shape = joint_shapes[joint];
    joints[joint].arm_a = piece_arm(shape.piece_a, ends.x) + shape.arm_a;
    joints[joint].arm_b = piece_arm(shape.piece_b, ends.y) + shape.arm_b;
    joints[joint].world_cell = shape.world_cell;
    joints[joint].frame_a = joint_laws[joint].frame_a;
    joints[joint].frame_b = joint_laws[joint].frame_b;
    joints[joint].excludes = u32((shape.flags & EXCLUDES) != 0u);
}

// A row that is released becomes friction of no strength. A motor goes with its limit, which it would overrun. The
// locks that are left come first.
fn set_rows(joint: u32, released: u32) {
    let count = joint_laws[joint].row_count;
    var measures = 0u;
    for (var row = 0u; row < count; row++) {
        measures |= ((released >> row) & 1u) << (u32(joint_laws[joint].rows[row].w) % 8u);
    }
    var place = 0u;
    for (var visit = 0u; visit < 2u * count; visit++) {
        var row = joint_laws[joint].rows[visit % count];
        let measure = u32(row.w) % 8u;
        let is_overrun = u32(row.w) / 8u == MOTOR && ((measures >> measure) & 1u) != 0u;
        if is_overrun || ((released >> (visit % count)) & 1u) != 0u {
            row = vec4f(0.0, 0.0, 0.0, f32(8u * MOTOR + measure));
        }
        if (u32(row.w) / 8u == LOCK) != (visit < count) { continue; }
        joints[joint].rows[place] = row;
        place++;
    }
}

// Comes after the solver. A joint that has exceeded a limit holds until the next step's rebinding.
@compute @workgroup_size(64)
fn find_overloaded_joints(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count { return; }
    let state = state_of(joint);
    let is_active = joints[joint].row_count > 0u;
    let own = SpatialVector(state.force, state.torque);
    let load = add_scaled(blow_on(joint).load, own, f32(is_active));
    joint_outcomes[joint].force = load.linear;
    joint_outcomes[joint].torque = load.angular;
    if joint_outcomes[joint].status != HOLDING { return; }

    let shape = joint_shapes[joint];
    let is_on_bonds = ((body_flags_of(shape.piece_a) | body_flags_of(shape.piece_b)) & BREAKABLE) != 0u;
    if is_on_bonds && (shape.flags & IS_WHEEL_OR_LIMB) == 0u { add_recent_load(joint, own); }
    let strains = vec2f(abs(state.distance - shape.length), state.angle) * f32(is_active);
    // A limit animated to zero releases even a joint that bears nothing.
    if any(vec4f(length(load.linear), length(load.angular), strains) >= joint_laws[joint].limits) {
        joint_outcomes[joint].status = BREAKING;
    }
}

fn add_recent_load(joint: u32, load: SpatialVector) {
    var recent = recent_loads[joint];
    let share = min(world.step * f32(SAMPLES_PER_PERIOD) / LOAD_PERIOD, 1.0);
    recent.smoothed = add_scaled(recent.smoothed, add_scaled(load, recent.smoothed, -1.0), share);
    recent.seconds_since_peak += world.step;
    if recent.seconds_since_peak > LOAD_PERIOD || size_of(recent.smoothed, joint) >= size_of(recent.peak, joint) {
        recent.peak = recent.smoothed;
        recent.seconds_since_peak = 0.0;
    }
    recent_loads[joint] = recent;
}
