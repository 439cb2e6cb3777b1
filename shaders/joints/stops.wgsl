// The directions in which joints are rigid, as contacts for the lattice (`solve/stops.rs`). Every stop that there can
// be has a place of its own.

// Where a stop comes from. The joints' stops come first, and then the tethers'.
struct StopSource {
    joint: u32,
    // `StopId::index`
    index: u32,
    // A tether's range in `tether_ends`, and the sum of the distances across its bodies.
    first_end: u32,
    end_count: u32,
    rigid_length: f32,
}

var<storage, read> stop_sources: array<StopSource>;
// Each joint of a tether, by the end of it that is nearer the tether's first.
var<storage, read> tether_ends: array<u32>;

struct Anchor {
    // The arm from the body's centre of mass, in world axes.
    arm: vec3f,
    piece: u32,
    cell: vec3i,
    body: u32,
}

fn anchor_at(end: u32) -> Anchor {
    let shape = joint_shapes[end / 2u];
    let is_b = end % 2u == 1u;
    let piece = select(shape.piece_a, shape.piece_b, is_b);
    let body = piece_bodies[piece];
    let arm = rotate(bodies[body].rotation, piece_arm(piece, body) + select(shape.arm_a, shape.arm_b, is_b));
    return Anchor(arm, piece, bodies[body].cell + select(shape.world_cell, vec3i(0), is_b), body);
}

fn offset_between(start: Anchor, end: Anchor) -> vec3f {
    return vec3f(end.cell - start.cell)
        + (bodies[end.body].position - bodies[start.body].position) + (end.arm - start.arm);
}

// The contact's point is at `lever` from the anchor `own`, out of whose piece the normal points.
fn contact_between(own: Anchor, other: Anchor, lever: vec3f, normal: vec3f, gap: f32) -> Contact {
    let arms = mat2x3f(own.arm + lever, other.arm + offset_between(other, own) + lever);
    let velocity = bodies[own.body].velocity + cross(bodies[own.body].angular_velocity, arms[0])
        - bodies[other.body].velocity - cross(bodies[other.body].angular_velocity, arms[1]);
    let other_arm = arms[1] + normal * max(gap, 0.0) - node_arm(other.piece, other.body);
    return Contact(
        arms[0] - node_arm(own.piece, own.body), own.piece,
        select(other_arm, vec3f(0.0), other.piece == ground_piece()), other.piece,
        normal, gap, dot(velocity, normal), 0u, 0.0, 0u,
    );
}

// No hull has so high a number as the key's first word.
fn key_of_stop(stop: u32) -> vec2u {
    return vec2u(~stop_sources[stop].index, stop_sources[stop].joint);
}

// It has a thread for each of the joints' stops.
@compute @workgroup_size(64)
fn find_joint_stops(@builtin(global_invocation_id) id: vec3u) {
    let stop = thread(id);
    if stop >= args.count { return; }
    stops[stop].contact.piece_a = NONE;
    let joint = stop_sources[stop].joint;
    let base = anchor_at(2u * joint);
    let own = anchor_at(2u * joint + 1u);
    if joint_outcomes[joint].status != HOLDING || !can_move_apart(vec2u(base.body, own.body)) { return; }
    let row = joint_laws[joint].rows[stop_sources[stop].index / 2u];
    let is_lower = stop_sources[stop].index % 2u == 1u;
    let measure = u32(row.w) % 8u;
    let pose = relative_pose(
        offset_between(base, own),
        compose(bodies[base.body].rotation, joint_laws[joint].frame_a),
        compose(bodies[own.body].rotation, joint_laws[joint].frame_b),
    );
    let found = jacobian(pose, measure, false);
    var gap = 0.0;
    if u32(row.w) / 8u == LIMIT { gap = select(row.y - found.value, found.value - row.x, is_lower); }
    if gap >= 0.5 * FAR { return; }

    // The row's value changes by `scale` metres along `direction`, at `lever` from the anchor.
    let is_angle = measure >= COORDINATE_TWIST && measure != COORDINATE_DISTANCE;
    let leverage = select(1.0, LEVERAGE, is_angle);
    var scale = 1.0;
    var direction = found.force;
    var lever = vec3f(0.0);
    if is_angle {
        var axes = pose.axes;
        let across = axes[select(select(1u, 2u, measure == COORDINATE_TWIST + 1u), 0u, measure == COORDINATE_SWING)];
        direction = direction_or(across - found.torque * dot(across, found.torque), vec3f(0.0));
        scale = LEVERAGE * radius_of_gyration(own, base, found.torque);
        lever = cross(direction, found.torque) * scale;
    }
    let contact = contact_between(own, base, lever, select(direction, -direction, is_lower), gap * scale);
    let spring = row.xy * (leverage / scale) * (leverage / scale);
    if u32(row.w) / 8u == SPRING && !spring_tears(own, base, spring, abs(contact.closing_speed) / leverage) { return; }
    let strength = select(joint_laws[joint].limits.x, joint_laws[joint].limits.y / scale, is_angle);
    stops[stop] = Stop(contact, key_of_stop(stop), leverage, min(strength, FAR), lever, 0u, joint);
}

// The radius of gyration about an axis through `own`, of the body that is easier to turn.
fn radius_of_gyration(own: Anchor, base: Anchor, axis: vec3f) -> f32 {
    let moments = vec2f(
        moment_about(own.body, own.arm, axis),
        moment_about(base.body, base.arm + offset_between(base, own), axis),
    );
    if min(moments.x, moments.y) >= FAR { return piece_shapes[own.piece].size; }
    return sqrt(min(moments.x, moments.y) / bodies[select(own.body, base.body, moments.y < moments.x)].mass);
}

// The axis lies at `arm` from the body's centre of mass.
fn moment_about(body: u32, arm: vec3f, axis: vec3f) -> f32 {
    if (bodies[body].flags & STATIC) != 0u { return FAR; }
    let local = unrotate(compose(bodies[body].rotation, bodies[body].principal_axes), axis);
    return dot(bodies[body].principal_inertia, local * local) + bodies[body].mass * length_squared(cross(arm, axis));
}

// Whether a spring, with its stiffness and damping, would tear a piece out at this speed sooner than a sustained load
// is answered. Such a spring counts as rigid.
fn spring_tears(own: Anchor, base: Anchor, spring: vec2f, speed: f32) -> bool {
    let inverse_mass = inverse_mass_of(own.body) + inverse_mass_of(base.body);
    let seconds = min(inverseSqrt(max(spring.x * inverse_mass, 1e-30)), LOAD_PERIOD);
    return (spring.x * seconds + spring.y) * speed > min(pull_out_force(own.piece), pull_out_force(base.piece));
}

fn inverse_mass_of(body: u32) -> f32 {
    if (bodies[body].flags & STATIC) != 0u { return 0.0; }
    return 1.0 / bodies[body].mass;
}

// The force that a piece's strongest bond bears. Nothing tears out a piece that has none.
fn pull_out_force(piece: u32) -> f32 {
    var force = 0.0;
    var count = 0u;
    for (var i = piece_bond_starts[piece]; i < piece_bond_starts[piece + 1u] && count < MAX_BONDS_PER_PIECE; i++) {
        if !is_intact(piece_bonds[i]) { continue; }
        force = max(force, weakest(present_strengths(piece_bonds[i])) * bond_shapes[piece_bonds[i]].area);
        count++;
    }
    return select(force, 3e38, count == 0u);
}

// A tether's ends can be no farther apart than its length. It has a thread for each tether, whose stops start at
// `args.x`.
@compute @workgroup_size(64)
fn find_tether_stops(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let stop = args.x + thread(id);
    stops[stop].contact.piece_a = NONE;
    let source = stop_sources[stop];
    let first = anchor_at(tether_ends[source.first_end]);
    let last = anchor_at(tether_ends[source.first_end + source.end_count - 1u] ^ 1u);
    if !can_move_apart(vec2u(first.body, last.body)) { return; }
    var taut_length = TAUT_FRACTION * source.rigid_length;
    var weakest_joint = source.joint;
    for (var i = 0u; i < source.end_count; i++) {
        let end = tether_ends[source.first_end + i];
        let joint = end / 2u;
        let is_held = i > 0u && (body_flags_of(pieces_of_joint(joint)[end % 2u]) & STATIC) != 0u;
        if is_held || joint_outcomes[joint].status != HOLDING { return; }
        let rope = joint_laws[joint].rows[0];
        if u32(rope.w) % 8u == COORDINATE_DISTANCE { taut_length += rope.y; }
        if joint_laws[joint].limits.x < joint_laws[weakest_joint].limits.x { weakest_joint = joint; }
    }
    let offset = offset_between(last, first);
    let normal = direction_or(offset, vec3f(1.0, 0.0, 0.0));
    let contact = contact_between(first, last, vec3f(0.0), normal, taut_length - length(offset));
    stops[stop] =
        Stop(contact, key_of_stop(stop), 1.0, joint_laws[weakest_joint].limits.x, vec3f(0.0), 0u, weakest_joint);
}
