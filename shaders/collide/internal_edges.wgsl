// Corrects normals at the internal edges of a static triangle mesh, where bodies would otherwise
// catch (ghost collisions).

// Whether a contact normal, pointing away from the surface, belongs to this triangle and not to a
// neighbour.
fn owns_normal(triangle: Hull, direction: vec3f) -> bool {
    let normal = face_normal(triangle, 0u);
    // A triangle's third "normal" holds the angle by which the mesh bends at each edge.
    var edge_angles = face_normal(triangle, 2u) * PI;
    let height = dot(direction, normal);
    var owned = true;
    for (var edge = 0u; edge < 3u; edge++) {
        let tilt = atan2(dot(direction, outward_of_edge(triangle, edge)), max(abs(height), 1e-9));
        let is_boundary = edge_angles[edge] > PI - 1e-4;
        owned &= is_boundary
            | (tilt <= max(edge_angles[edge] * sign(height), 0.0) + EDGE_ANGLE_TOLERANCE);
    }
    return owned;
}

// The triangle's face normal, on the side of the other hull's core. It is zero where the separation
// needs no correction.
fn corrected_normal(local: HullPair, separation: Separation) -> vec3f {
    var normal = vec3f(0.0);
    if is_triangle(local.a) && !owns_normal(local.a, separation.normal) {
        normal = face_normal(local.a, 0u);
        normal *= sign(dot(core_of_b(local) - vertex(local.a, 0u), normal));
    } else if is_triangle(local.b)
        && !owns_normal(local.b, unrotate(local.b_rotation, -separation.normal)) {
        normal = rotate(local.b_rotation, face_normal(local.b, 0u));
        normal *= sign(dot(vertex_of_b(local, 0u) - local.a.core, normal));
    }
    return direction_or(normal, vec3f(0.0));
}

fn separation_along(local: HullPair, normal: vec3f) -> Separation {
    let a = support(local.a, normal);
    let b = support_of_b(local, normal);
    return Separation(normal, dot(b.point - a.point, normal), a.point, a.index, b.index, NONE);
}
