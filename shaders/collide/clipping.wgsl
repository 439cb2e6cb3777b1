// Clips two faces against each other, for the candidate points of their manifold.

// Four corners of a face, each with the outward normal of the edge that ends there.
struct SidePlanes {
    corners: mat4x3f,
    outward: mat4x3f,
    // Each plane's offset along its normal.
    offsets: vec4f,
}

// A repeated corner has no edge, and so clips nothing.
fn side_planes(hull: Hull, face: Face, first: u32, before: vec3f, normal: vec3f) -> SidePlanes {
    let at = four_indices(first, face.count);
    let is_new = vec4f(at == first + vec4u(0u, 1u, 2u, 3u));
    let c = mat4x3f(
        vertex(hull, corner(face, at.x)),
        vertex(hull, corner(face, at.y)),
        vertex(hull, corner(face, at.z)),
        vertex(hull, corner(face, at.w)),
    );
    let outward = mat4x3f(
        direction_or(cross(c[0] - before, normal), vec3f(0.0)),
        direction_or(cross(c[1] - c[0], normal), vec3f(0.0)) * is_new.y,
        direction_or(cross(c[2] - c[1], normal), vec3f(0.0)) * is_new.z,
        direction_or(cross(c[3] - c[2], normal), vec3f(0.0)) * is_new.w,
    );
    return SidePlanes(
        c,
        outward,
        vec4f(
            dot(c[0], outward[0]),
            dot(c[1], outward[1]),
            dot(c[2], outward[2]),
            dot(c[3], outward[3]),
        ),
    );
}

// Clips `span`, an interval of the segment from `start` to `end`, to the planes (Cyrus and Beck
// 1978).
fn clip(span: vec2f, planes: SidePlanes, start: vec3f, end: vec3f, tolerance: f32) -> vec2f {
    let before = start * planes.outward - planes.offsets - tolerance;
    let after = end * planes.outward - planes.offsets - tolerance;
    let crossing = abs(before) / max(abs(before) + abs(after), vec4f(1e-30));
    let enters =
        select(vec4f(0.0), select(crossing, vec4f(2.0), after > vec4f(0.0)), before > vec4f(0.0));
    let leaves = select(vec4f(1.0), crossing, after > vec4f(0.0));
    return vec2f(max(span.x, max4(enters)), min(span.y, min4(leaves)));
}

// Adds the overlap of two faces, seen along the normal, as candidates: the parts of the edges of
// `b` that lie over `a`, and the corners of `a` that lie under `b`. Returns their smallest gap.
fn clip_faces(
    local: HullPair, separation: Separation, face_a: Face, face_b: Face, max_gap: f32,
) -> f32 {
    let normal = separation.normal;
    let tolerance = CLIP_TOLERANCE * min(local.a.radius, local.b.radius);
    let normal_b = rotate(local.b_rotation, face_b.normal);
    let last_a = vertex(local.a, corner(face_a, face_a.count - 1u));
    let last_b = vertex_of_b(local, corner(face_b, face_b.count - 1u));
    let height_over_a = face_a.normal / max(dot(face_a.normal, normal), 1e-3);
    let depth_under_b = normal_b / max(-dot(normal_b, normal), 1e-3);
    let first_planes = side_planes(local.a, face_a, 0u, last_a, normal);

    var min_gap = FAR;
    var under_b = (1u << face_a.count) - 1u;
    var b0 = last_b;
    var i = 0u;
    loop {
        let b1 = vertex_of_b(local, corner(face_b, i));
        let out_of_b = direction_or(cross(normal, b1 - b0), vec3f(0.0));
        var span = vec2f(0.0, 1.0);
        var planes = first_planes;
        var j = 0u;
        loop {
            if j > 0u { planes = side_planes(local.a, face_a, j, planes.corners[3], normal); }
            span = clip(span, planes, b0, b1, tolerance);
            // A corner on the very edge is left to the edge, which finds it too.
            under_b &=
                ~(bits4(out_of_b * planes.corners > vec4f(dot(b0, out_of_b) - tolerance)) << j);
            continuing { j += 4u; break if j >= face_a.count; }
        }
        if span.x <= span.y {
            let start = mix(b0, b1, span.x);
            let end = mix(b0, b1, span.y);
            let gaps = max(
                vec2f(dot(start - last_a, height_over_a), dot(end - last_a, height_over_a)),
                vec2f(separation.gap),
            );
            add_candidate(start - normal * gaps.x, gaps.x, max_gap);
            min_gap = min(min_gap, gaps.x);
            // An end that was not clipped is the next edge's start.
            if span.y < 1.0 {
                add_candidate(end - normal * gaps.y, gaps.y, max_gap);
                min_gap = min(min_gap, gaps.y);
            }
        }
        b0 = b1;
        continuing { i++; break if i >= face_b.count; }
    }
    if under_b == 0u { return min_gap; }
    loop {
        let point = vertex(local.a, corner(face_a, firstTrailingBit(under_b)));
        let gap = max(dot(point - last_b, depth_under_b), separation.gap);
        add_candidate(point, gap, max_gap);
        min_gap = min(min_gap, gap);
        continuing { under_b &= under_b - 1u; break if under_b == 0u; }
    }
    return min_gap;
}
