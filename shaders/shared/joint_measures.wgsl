// The measures of two bodies' relative pose that a joint's rows apply their laws to.

struct RelativePose {
    // The offset leads from the anchor of `a` to that of `b`.
    offset: vec3f,
    axes: mat3x3f,
    // The rotation of the joint frame of `b`, in that of `a`.
    rotation: vec4f,
}

// A measure's value, and its Jacobian: the force and torque on `b` that raise it.
struct Jacobian {
    force: vec3f,
    value: f32,
    torque: vec3f,
}

// The joint frames are in world axes.
fn relative_pose(offset: vec3f, frame_a: vec4f, frame_b: vec4f) -> RelativePose {
    let rotation = compose(inverse(frame_a), frame_b);
    return RelativePose(offset, to_matrix(frame_a), select(rotation, -rotation, rotation.w < 0.0));
}

// Angles come from the swing-twist decomposition about x. A joint with all three offsets locked
// (`is_pinned`) locks them along the world's axes: a warm start that rotated with a link would set
// a chain fluttering.
fn jacobian(pose: RelativePose, measure: u32, is_pinned: bool) -> Jacobian {
    let none = vec3f(0.0);
    var axes = pose.axes;
    if measure < COORDINATE_TWIST {
        let axis = select(axes[measure], vec3f(vec3u(measure) == vec3u(0u, 1u, 2u)), is_pinned);
        return Jacobian(axis, dot(pose.offset, axis), none);
    }
    if measure == COORDINATE_DISTANCE {
        return Jacobian(direction_or(pose.offset, axes[0]), length(pose.offset), none);
    }
    let x = rotate(pose.rotation, vec3f(1.0, 0.0, 0.0));
    if measure == COORDINATE_TWIST {
        let twist = 2.0 * atan2(pose.rotation.x, max(pose.rotation.w, 1e-12));
        return Jacobian(none, twist, axes * direction_or(x + vec3f(1.0, 0.0, 0.0), x));
    }
    let swing = 2.0 * atan2(length(pose.rotation.yz), max(length(pose.rotation.xw), 1e-12));
    var about = direction_or(vec3f(0.0, -x.z, x.y), vec3f(0.0, 1.0, 0.0));
    if measure == COORDINATE_SWING {
        return Jacobian(none, swing, axes * about);
    }
    return Jacobian(none, swing * about[measure - COORDINATE_TWIST], axes[measure - COORDINATE_TWIST]);
}
