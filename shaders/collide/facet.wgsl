// Keeps things from snagging on the edges between the triangles of a fixed mesh.

const HALF_TURN = 3.14159265;
// A normal may lean this much further over an edge than the surface does.
const LEAN_SLACK = 0.01;

fn is_facet(hull: Hull) -> bool {
    return hull.vertex_count == 3u;
}

// Whether a contact along `direction`, which points away from the surface, is this triangle's to
// make. Any other belongs to a neighbour.
fn owns(facet: Hull, direction: vec3f) -> bool {
    let normal = face_normal(facet, 0u);
    var bends = face_normal(facet, 2u) * HALF_TURN;
    let height = dot(direction, normal);
    var owned = true;
    for (var edge = 0u; edge < 3u; edge++) {
        let outward = direction_or(cross(vertex(facet, (edge + 1u) % 3u) - vertex(facet, edge), normal), normal);
        let lean = atan2(dot(direction, outward), max(abs(height), 1e-9));
        let is_free = bends[edge] > HALF_TURN - 1e-4;
        owned &= is_free | (lean <= max(bends[edge] * sign(height), 0.0) + LEAN_SLACK);
    }
    return owned;
}

// The triangle's own normal, on the side where the other hull is. Zero where the separation
// stands as it is.
fn facet_normal(meeting: Meeting, apart: Separation) -> vec3f {
    var normal = vec3f(0.0);
    if is_facet(meeting.a) && !owns(meeting.a, apart.normal) {
        normal = face_normal(meeting.a, 0u);
        normal *= sign(dot(meeting.b_position - vertex(meeting.a, 0u), normal));
    } else if is_facet(meeting.b) && !owns(meeting.b, unrotate(meeting.b_rotation, -apart.normal)) {
        normal = rotate(meeting.b_rotation, face_normal(meeting.b, 0u));
        normal *= sign(dot(meeting.b_position + rotate(meeting.b_rotation, vertex(meeting.b, 0u)), normal));
    }
    return direction_or(normal, vec3f(0.0));
}

fn separation_along(meeting: Meeting, normal: vec3f) -> Separation {
    let a = support(meeting.a, normal);
    let b = support_of_b(meeting, normal);
    return Separation(normal, dot(b.point - a.point, normal), a.point, a.index, b.index, NONE);
}
