// From a separating direction to at most four contact points.

const MOST_CANDIDATES = 16u;

var<private> candidates: array<vec4f, MOST_CANDIDATES>;
var<private> candidate_count: u32;

fn offer(point: vec3f, gap: f32, reach: f32) {
    if gap <= reach && candidate_count < MOST_CANDIDATES {
        candidates[candidate_count] = vec4f(point, gap);
        candidate_count++;
    }
}

// The overlap of two faces seen along the normal: the parts of the edges of `b` that lie
// over `a`, and the corners of `a` that lie under `b`. Returns the least gap among them.
fn offer_overlap(meeting: Meeting, apart: Separation, face_a: Face, face_b: Face, reach: f32) -> f32 {
    let normal = apart.normal;
    let slack = 1e-3 * min(meeting.a.radius, meeting.b.radius);
    let normal_b = rotate(meeting.b_rotation, face_b.normal);
    let last_a = vertex(meeting.a, corner(face_a, face_a.count - 1u));
    let last_b = meeting.b_position + rotate(meeting.b_rotation, vertex(meeting.b, corner(face_b, face_b.count - 1u)));
    let height_over_a = face_a.normal / max(dot(face_a.normal, normal), 1e-3);
    let depth_under_b = normal_b / max(-dot(normal_b, normal), 1e-3);

    var least = FAR;
    var under_b = (1u << face_a.count) - 1u;
    var b0 = last_b;
    for (var i = 0u; i < face_b.count; i++) {
        let b1 = meeting.b_position + rotate(meeting.b_rotation, vertex(meeting.b, corner(face_b, i)));
        let out_of_b = direction_or(cross(normal, b1 - b0), vec3f(0.0));
        var span = vec2f(0.0, 1.0);
        var a0 = last_a;
        for (var j = 0u; j < face_a.count; j++) {
            let a1 = vertex(meeting.a, corner(face_a, j));
            let out_of_a = direction_or(cross(a1 - a0, normal), vec3f(0.0));
            let outside = vec2f(dot(b0 - a0, out_of_a), dot(b1 - a0, out_of_a)) - slack;
            let crossing = abs(outside.x) / max(abs(outside.x) + abs(outside.y), 1e-30);
            span.x = max(span.x, select(0.0, select(crossing, 2.0, outside.y > 0.0), outside.x > 0.0));
            span.y = min(span.y, select(1.0, crossing, outside.y > 0.0));
            // A corner on the very edge is left to the edge, which finds it too.
            under_b &= ~(u32(dot(a1 - b0, out_of_b) > -slack) << j);
            a0 = a1;
        }
        // An end that was not clipped is the next edge's start.
        let ends = select(0u, select(1u, 2u, span.y < 1.0), span.x <= span.y);
        for (var end = 0u; end < ends; end++) {
            let point = mix(b0, b1, select(span.x, span.y, end == 1u));
            let gap = max(dot(point - last_a, height_over_a), apart.gap);
            offer(point - normal * gap, gap, reach);
            least = min(least, gap);
        }
        b0 = b1;
    }
    for (; under_b != 0u; under_b &= under_b - 1u) {
        let point = vertex(meeting.a, corner(face_a, firstTrailingBit(under_b)));
        let gap = max(dot(point - last_b, depth_under_b), apart.gap);
        offer(point, gap, reach);
        least = min(least, gap);
    }
    return least;
}

// How far a point lies to the left of the line from `start` to `end`, times that line's length.
fn leftward(point: vec4f, start: vec4f, end: vec4f, normal: vec3f) -> f32 {
    return dot(cross(end.xyz - start.xyz, point.xyz - start.xyz), normal);
}

// The deepest candidate, and those that span the most area with it. Height counts against a
// point: a body that stood on a wider but raised one would rock onto the one left out.
fn choose_points(normal: vec3f, size: f32) -> Points {
    let unused = vec4f(0.0, 0.0, 0.0, FAR);
    var chosen = Points(candidates[0], unused, unused, unused);
    // Among equally deep points, a slight tilt makes the same one win from step to step.
    let tilt = vec4f(1.0e-3, 0.7e-3, 0.4e-3, 1.0);
    for (var i = 1u; i < candidate_count; i++) {
        chosen[0] = select(chosen[0], candidates[i], dot(candidates[i] - chosen[0], tilt) < 0.0);
    }

    // For a counter-clockwise triangle, 1; for a clockwise one, -1.
    var winding = 0.0;
    for (var k = 1u; k < min(candidate_count, 4u); k++) {
        var best = unused;
        var best_score = 0.0;
        for (var i = 0u; i < candidate_count; i++) {
            let point = candidates[i];
            var gain = size * length(cross(point.xyz - chosen[0].xyz, normal));
            if k > 1u {
                let sides = vec3f(
                    leftward(point, chosen[0], chosen[1], normal),
                    leftward(point, chosen[1], chosen[2], normal),
                    leftward(point, chosen[2], chosen[0], normal),
                );
                let outside = -winding * sides;
                gain = select(max(outside.x, max(outside.y, outside.z)), abs(sides.x), k == 2u);
            }
            let score = gain / (0.002 * size + max(point.w - chosen[0].w, 0.0));
            let better = gain > select(1e-4, 1e-2, k == 1u) * size * size && score > best_score;
            best = select(best, point, better);
            best_score = select(best_score, score, better);
        }
        if best.w == FAR { break; }
        chosen[k] = best;
        winding = sign(leftward(chosen[2], chosen[0], chosen[1], normal));
    }
    return chosen;
}
