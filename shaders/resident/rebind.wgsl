// Ties follow their pieces into new bodies, each body's mass is split among all its joints
// (`joint_table.rs`), and the requests to bodies are applied.

var<storage, read_write> bodies: array<Body>;
var<storage, read_write> edited: array<u32>;
var<storage, read_write> joints: array<Joint>;
var<storage, read> joint_states: array<JointState>;
// The sum of each body's `share_of` its joints.
var<storage, read_write> body_marks: array<atomic<u32>>;

// This has a thread for each joint, as `split_masses` has.
@compute @workgroup_size(64)
fn bind_ties(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count { return; }
    if joint >= inputs.first_tie && ties[joint - inputs.first_tie].bond != 0u { bind_tie(joint); }
    if joints[joint].row_count == 0u { return; }
    let ends = vec2u(joints[joint].body_a, joints[joint].body_b);
    let shares = shares_of(ends);
    if shares.x != 0u { atomicAdd(&body_marks[ends.x], shares.x); }
    if shares.y != 0u { atomicAdd(&body_marks[ends.y], shares.y); }
}

// A tie's axes, and the moments at which it bends about them over its strength.
struct Hinge {
    frame: vec4f,
    levers: vec3f,
}

// Rolls a frame onto the principal axes of a face (`plastic_levers`).
fn plastic_hinge(frame: vec4f, gyration: Symmetric) -> Hinge {
    let y = rotate(frame, vec3f(0.0, 1.0, 0.0));
    let z = rotate(frame, vec3f(0.0, 0.0, 1.0));
    let spreads = vec2f(dot(y, times(gyration, y)), dot(z, times(gyration, z)));
    let circle = vec2f(0.5 * (spreads.x - spreads.y), dot(y, times(gyration, z)));
    let roll = select(0.0, 0.5 * atan2(circle.y, circle.x), any(circle != vec2f(0.0)));
    let radii = sqrt(max(0.5 * (spreads.x + spreads.y) + vec2f(1.0, -1.0) * length(circle), vec2f(0.0)));
    let rolled = compose(frame, vec4f(sin(0.5 * roll), 0.0, 0.0, cos(0.5 * roll)));
    return Hinge(rolled, vec3f(radii.y, PLASTIC_LEVER_RATIO * radii.yx));
}

// A tie slips at its strength, and bends at a moment in proportion.
fn bind_tie(index: u32) {
    let tie = ties[index - inputs.first_tie];
    let shape = bond_shapes[tie.bond - 1u];
    var joint = joints[index];
    let ends = vec2u(piece_bodies[shape.pieces.y], piece_bodies[shape.pieces.x]);
    if any(ends != vec2u(joint.body_a, joint.body_b)) { joint.serial = joint_states[index].serial + 1u; }
    joint.body_a = ends.x;
    joint.body_b = ends.y;
    joint.arm_b = piece_arm(shape.pieces.x, ends.y) + shape.arm_a;
    joint.arm_a = piece_arm(shape.pieces.y, ends.x) + shape.arm_b;
    if shape.pieces.y == ground_piece() {
        joint.world_cell = piece_shapes[shape.pieces.x].cell;
        joint.arm_a = piece_shapes[shape.pieces.x].centre + shape.arm_a;
    }
    var hinge = Hinge(rotation_from_x(shape.normal), vec3f(BENDING_LEVER));
    if shape.tearing_angle > 0.0 { hinge = plastic_hinge(hinge.frame, Symmetric(shape.gyration, shape.gyration_products)); }
    joint.frame_a = hinge.frame;
    joint.frame_b = joint.frame_a;
    joint.row_count = 6u;
    joints[index] = joint;
    for (var row = 0u; row < 6u; row++) {
        let lever = select(1.0, hinge.levers[row % 3u], row >= COORDINATE_TWIST);
        joints[index].rows[row] = vec4f(0.0, lever * tie.strength, 0.0, f32(8u * MOTOR + row));
    }
    atomicOr(&tied_pieces[shape.pieces.x / 32u], 1u << (shape.pieces.x % 32u));
    atomicOr(&tied_pieces[shape.pieces.y / 32u], 1u << (shape.pieces.y % 32u));
}

// A joint's reduced mass over that of each of its bodies, in fixed point. An immovable body's is zero.
fn shares_of(ends: vec2u) -> vec2u {
    let is_static = (vec2u(bodies[ends.x].flags, bodies[ends.y].flags) & vec2u(STATIC)) != vec2u(0u);
    let inverse_masses = select(1.0 / max(vec2f(bodies[ends.x].mass, bodies[ends.y].mass), vec2f(1e-30)), vec2f(0.0), is_static);
    return vec2u(ceil(65536.0 * (inverse_masses / max(inverse_masses.x + inverse_masses.y, 1e-30))));
}

@compute @workgroup_size(64)
fn split_masses(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count || joints[joint].row_count == 0u { return; }
    let ends = vec2u(joints[joint].body_a, joints[joint].body_b);
    let totals = vec2u(atomicLoad(&body_marks[ends.x]), atomicLoad(&body_marks[ends.y]));
    joints[joint].mass_splits = vec2f(totals) / vec2f(max(shares_of(ends), vec2u(1u)));
}

// This and `end_rebinding` have a thread for each body.
@compute @workgroup_size(64)
fn apply_requests(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    let flags = atomicExchange(&body_requests[body].flags, 0u);
    let host = atomicExchange(&body_requests[body].host, 0u);
    atomicStore(&body_requests[body].depth, 0u);
    if host != 0u {
        bodies[body].ignored_body = host - 1u;
        cluster_records[body].filter_until = inputs.step;
    } else if (flags & TO_WAKE) == 0u {
        return;
    }
    if (bodies[body].flags & ASLEEP) != 0u { bodies[body].flags = (bodies[body].flags & ~ASLEEP) | DIRTY; }
    bodies[body].sleep_time = 0.0;
    bodies[body].settling_time = 0.0;
    edited[body] = 1u;
}

@compute @workgroup_size(64)
fn end_rebinding(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    if body == 0u { atomicStore(&census.is_remade, 0u); }
    if (cluster_flags(body) & REMADE) != 0u { atomicAnd(&cluster_records[body].flags, ~REMADE); }
}
