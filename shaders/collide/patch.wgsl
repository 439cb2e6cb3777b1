// Clips two faces against each other, for the points of their contact.

// Four corners of a face, each with the outward normal of the edge that ends there.
struct Rim {
    corners: mat4x3f,
    outward: mat4x3f,
    // Of each edge, along its normal.
    heights: vec4f,
}

// A repeated corner has no edge, and so clips nothing.
fn rim_of(hull: Hull, face: Face, first: u32, before: vec3f, normal: vec3f) -> Rim {
    let at = four_from(first, face.count);
    let is_new = vec4f(at == first + vec4u(0u, 1u, 2u, 3u));
    let c = mat4x3f(vertex(hull, corner(face, at.x)), vertex(hull, corner(face, at.y)), vertex(hull, corner(face, at.z)), vertex(hull, corner(face, at.w)));
    let outward = mat4x3f(
        direction_or(cross(c[0] - before, normal), vec3f(0.0)),
        direction_or(cross(c[1] - c[0], normal), vec3f(0.0)) * is_new.y,
        direction_or(cross(c[2] - c[1], normal), vec3f(0.0)) * is_new.z,
        direction_or(cross(c[3] - c[2], normal), vec3f(0.0)) * is_new.w,
    );
    return Rim(c, outward, vec4f(dot(c[0], outward[0]), dot(c[1], outward[1]), dot(c[2], outward[2]), dot(c[3], outward[3])));
}

// What is left of `span`, a part of the line from `start` to `end`, inside the rim.
fn clip(span: vec2f, rim: Rim, start: vec3f, end: vec3f, slack: f32) -> vec2f {
    let before = start * rim.outward - rim.heights - slack;
    let after = end * rim.outward - rim.heights - slack;
    let crossing = abs(before) / max(abs(before) + abs(after), vec4f(1e-30));
    let enters = select(vec4f(0.0), select(crossing, vec4f(2.0), after > vec4f(0.0)), before > vec4f(0.0));
    let leaves = select(vec4f(1.0), crossing, after > vec4f(0.0));
    return vec2f(max(span.x, max4(enters)), min(span.y, min4(leaves)));
}

// The overlap of two faces seen along the normal: the parts of the edges of `b` that lie
// over `a`, and the corners of `a` that lie under `b`. Returns the least gap among them.
fn offer_overlap(meeting: Meeting, apart: Separation, face_a: Face, face_b: Face, reach: f32) -> f32 {
    let normal = apart.normal;
    let slack = 1e-3 * min(meeting.a.radius, meeting.b.radius);
    let normal_b = rotate(meeting.b_rotation, face_b.normal);
    let last_a = vertex(meeting.a, corner(face_a, face_a.count - 1u));
    let last_b = vertex_of_b(meeting, corner(face_b, face_b.count - 1u));
    let height_over_a = face_a.normal / max(dot(face_a.normal, normal), 1e-3);
    let depth_under_b = normal_b / max(-dot(normal_b, normal), 1e-3);
    let first_rim = rim_of(meeting.a, face_a, 0u, last_a, normal);

    var least = FAR;
    var under_b = (1u << face_a.count) - 1u;
    var b0 = last_b;
    var i = 0u;
    loop {
        let b1 = vertex_of_b(meeting, corner(face_b, i));
        let out_of_b = direction_or(cross(normal, b1 - b0), vec3f(0.0));
        var span = vec2f(0.0, 1.0);
        var rim = first_rim;
        var j = 0u;
        loop {
            if j > 0u { rim = rim_of(meeting.a, face_a, j, rim.corners[3], normal); }
            span = clip(span, rim, b0, b1, slack);
            // A corner on the very edge is left to the edge, which finds it too.
            under_b &= ~(bits4(out_of_b * rim.corners > vec4f(dot(b0, out_of_b) - slack)) << j);
            continuing { j += 4u; break if j >= face_a.count; }
        }
        if span.x <= span.y {
            let start = mix(b0, b1, span.x);
            let end = mix(b0, b1, span.y);
            let gaps = max(vec2f(dot(start - last_a, height_over_a), dot(end - last_a, height_over_a)), vec2f(apart.gap));
            offer(start - normal * gaps.x, gaps.x, reach);
            least = min(least, gaps.x);
            // An end that was not clipped is the next edge's start.
            if span.y < 1.0 {
                offer(end - normal * gaps.y, gaps.y, reach);
                least = min(least, gaps.y);
            }
        }
        b0 = b1;
        continuing { i++; break if i >= face_b.count; }
    }
    if under_b == 0u { return least; }
    loop {
        let point = vertex(meeting.a, corner(face_a, firstTrailingBit(under_b)));
        let gap = max(dot(point - last_b, depth_under_b), apart.gap);
        offer(point, gap, reach);
        least = min(least, gap);
        continuing { under_b &= under_b - 1u; break if under_b == 0u; }
    }
    return least;
}
