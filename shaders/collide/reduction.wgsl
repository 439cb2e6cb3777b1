// Contact reduction: collects candidate points, and keeps at most four of them.

// Each candidate is a point on `a` and its gap.
var<private> candidates: array<vec4f, MAX_CANDIDATES>;
var<private> candidate_count: u32;

fn add_candidate(point: vec3f, gap: f32, max_gap: f32) {
    if gap <= max_gap && candidate_count < MAX_CANDIDATES {
        candidates[candidate_count] = vec4f(point, gap);
        candidate_count++;
    }
}

fn candidates_from(first: u32) -> mat4x4f {
    let at = four_indices(first, candidate_count);
    return mat4x4f(candidates[at.x], candidates[at.y], candidates[at.z], candidates[at.w]);
}

fn first_where(four: mat4x4f, wanted: vec4<bool>) -> vec4f {
    return select(select(select(four[3], four[2], wanted.z), four[1], wanted.y), four[0], wanted.x);
}

fn deepest_candidate(first_four: mat4x4f) -> vec4f {
    let tilt = vec4f(TIE_BREAK_X, TIE_BREAK_Y, TIE_BREAK_Z, 1.0);
    var deepest = first_four[0];
    var four = first_four;
    var i = 0u;
    loop {
        if i > 0u { four = candidates_from(i); }
        let heights = tilt * (four - mat4x4f(deepest, deepest, deepest, deepest));
        deepest = select(
            deepest, first_where(four, heights == vec4f(min4(heights))), min4(heights) < 0.0,
        );
        continuing { i += 4u; break if i >= candidate_count; }
    }
    return deepest;
}

// The points chosen so far, relative to the deepest one.
struct Polygon {
    count: u32,
    // The sides' outward normals, each as long as its side.
    sides: mat3x3f,
    // Twice the area. That is also the offset of the second side, which alone misses the deepest
    // point.
    area: f32,
}

fn area_gains(polygon: Polygon, offsets: mat4x3f, normal: vec3f, size: f32) -> vec4f {
    if polygon.count == 1u {
        return size * vec4f(
            length(cross(offsets[0], normal)),
            length(cross(offsets[1], normal)),
            length(cross(offsets[2], normal)),
            length(cross(offsets[3], normal)),
        );
    }
    return max(
        polygon.sides[0] * offsets,
        max(polygon.sides[1] * offsets - polygon.area, polygon.sides[2] * offsets),
    );
}

// The candidate that adds the most area, if any adds enough. Height counts against a point:
// a body that stood on a wider but raised one would rock onto the one left out.
fn best_area_candidate(
    polygon: Polygon, first_four: mat4x4f, deepest: vec4f, normal: vec3f, size: f32,
) -> vec4f {
    let min_gain = select(MIN_AREA_GAIN, MIN_POINT_SPACING, polygon.count == 1u) * size * size;
    var best = vec4f(0.0, 0.0, 0.0, FAR);
    var best_score = 0.0;
    var four = first_four;
    var i = 0u;
    loop {
        if i > 0u { four = candidates_from(i); }
        let to = four - mat4x4f(deepest, deepest, deepest, deepest);
        let gains =
            area_gains(polygon, mat4x3f(to[0].xyz, to[1].xyz, to[2].xyz, to[3].xyz), normal, size);
        let heights = max(vec4f(to[0].w, to[1].w, to[2].w, to[3].w), vec4f(0.0));
        let scores =
            select(vec4f(0.0), gains / (HEIGHT_PENALTY * size + heights), gains > vec4f(min_gain));
        best = select(
            best, first_where(four, scores == vec4f(max4(scores))), max4(scores) > best_score,
        );
        best_score = max(best_score, max4(scores));
        continuing { i += 4u; break if i >= candidate_count; }
    }
    return best;
}

// The deepest candidate, and those that span the most area with it.
fn reduce_candidates(normal: vec3f, size: f32) -> ContactPoints {
    let first_four = candidates_from(0u);
    let deepest = deepest_candidate(first_four);
    let second =
        best_area_candidate(Polygon(1u, mat3x3f(), 0.0), first_four, deepest, normal, size);
    var third = vec4f(0.0, 0.0, 0.0, FAR);
    var fourth = third;
    if second.w < FAR && candidate_count > 2u {
        let left = cross(normal, second.xyz - deepest.xyz);
        third = best_area_candidate(
            Polygon(2u, mat3x3f(left, -left, left), 0.0), first_four, deepest, normal, size,
        );
        if third.w < FAR && candidate_count > 3u {
            let area = dot(left, third.xyz - deepest.xyz);
            let lefts = mat3x3f(
                left, cross(normal, third.xyz - second.xyz), cross(normal, deepest.xyz - third.xyz),
            );
            fourth = best_area_candidate(
                Polygon(3u, lefts * -sign(area), abs(area)), first_four, deepest, normal, size,
            );
        }
    }
    return ContactPoints(deepest, second, third, fourth);
}
