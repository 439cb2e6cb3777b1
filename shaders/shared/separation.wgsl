// A swept separating-axis test, as in `collide/geometry.rs`: whether some plane keeps the first of two hulls out
// of the second, give or take `slack`, all along `travel`. The axes tried are their face normals and `hint`.
fn are_separated(ends: vec2u, travel: vec3f, hint: vec3f, slack: f32) -> bool {
    let a = hulls[ends.x];
    let b = hulls[ends.y];
    let pose_a = hull_poses[ends.x];
    let pose_b = hull_poses[ends.y];
    let apart = hull_offset(ends);
    for (var i = 0u; i <= a.face_count + b.face_count; i++) {
        var axis = hint;
        if i > a.face_count {
            axis = -rotate(pose_b.rotation, face_normal(b, i - a.face_count - 1u));
        } else if i > 0u {
            axis = rotate(pose_a.rotation, face_normal(a, i - 1u));
        }
        let gap = dot(apart, axis) - extent_along(a, unrotate(pose_a.rotation, axis))
            - extent_along(b, unrotate(pose_b.rotation, -axis));
        if gap - max(dot(travel, axis), 0.0) > -slack { return true; }
    }
    return false;
}

fn hull_offset(ends: vec2u) -> vec3f {
    return vec3f(hull_poses[ends.y].cell - hull_poses[ends.x].cell)
        + (hull_poses[ends.y].position - hull_poses[ends.x].position);
}

fn extent_along(hull: Hull, direction: vec3f) -> f32 {
    return dot(support(hull, direction).point, direction) + hull.convex_radius;
}
