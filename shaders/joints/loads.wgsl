// What joints, storey springs and ties add to a sample of the sustained load.

// The load acts on the second piece, at `arm` from its body's centre of mass, and its reaction on the first.
fn add_both_sides(pieces: vec2u, arm: vec3f, load: SpatialVector) {
    let ends = bodies_of(pieces);
    let offset = vec3f(bodies[ends.y].cell - bodies[ends.x].cell) + (bodies[ends.y].position - bodies[ends.x].position);
    add_load(pieces.y, ends.y, arm, load);
    add_load(pieces.x, ends.x, arm + offset, SpatialVector(-load.linear, -load.angular));
}

// It has a thread for each slot of `joints`.
@compute @workgroup_size(64)
fn add_joint_loads(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count || joints[joint].row_count == 0u { return; }
    let state = state_of(joint);
    let arm = rotate(bodies[joints[joint].body_b].rotation, joints[joint].arm_b);
    var load = SpatialVector(state.force, state.torque);
    if joint >= inputs.first_tie {
        add_both_sides(bond_shapes[ties[joint - inputs.first_tie].bond - 1u].pieces.yx, arm, load);
    } else if joint < inputs.first_storey && joint_outcomes[joint].status == HOLDING {
        // The peak of a steady load would lag behind a body that turns, so it counts only after a jerk.
        let peak = recent_loads[joint].peak;
        if size_of(peak, joint) > JERK_RATIO * size_of(load, joint) { load = peak; }
        add_both_sides(pieces_of_joint(joint), arm, load);
    }
}

// Shares each storey joint's reaction out. The load takes the paths that it would in the rigid structure. What those
// do not explain is shared as in a beam's section: the force evenly, and the torque by lever arm. It has a thread for
// each spring.
@compute @workgroup_size(64)
fn add_spring_loads(@builtin(global_invocation_id) id: vec3u) {
    let spring = thread(id);
    if spring >= args.count || spring_slots[spring] == NONE { return; }
    let slot = spring_slots[spring] - 1u;
    let state = state_of(inputs.first_storey + slot);
    let upper = storey_joints[slot].bodies.y;
    let rotation = bodies[upper].rotation;
    let force = unrotate(rotation, state.force);
    let loads = storey_joints[slot].to_loads * force;
    let torque = unrotate(rotation, state.torque) - storey_joints[slot].moments * loads;
    let turn = storey_joints[slot].to_rotation * torque;
    let mean = (force - storey_joints[slot].forces * loads) / storey_joints[slot].share;
    let own = storey_springs[spring];
    let arm = spring_arm(spring, upper);
    let load = SpatialVector(
        rotate(rotation, own.forces * loads + (mean + cross(turn, arm - storey_joints[slot].centre)) * own.share),
        rotate(rotation, own.torques * loads + times(face_inertia(spring), turn) * own.share),
    );
    add_both_sides(own.pieces, rotate(rotation, arm), load);
}
