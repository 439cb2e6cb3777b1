// The points that a contact could have, and the choice of at most four of them.

const MAX_CANDIDATES = 16u;

var<private> candidates: array<vec4f, MAX_CANDIDATES>;
var<private> candidate_count: u32;

fn offer(point: vec3f, gap: f32, reach: f32) {
    if gap <= reach && candidate_count < MAX_CANDIDATES {
        candidates[candidate_count] = vec4f(point, gap);
        candidate_count++;
    }
}

fn candidates_from(first: u32) -> mat4x4f {
    let at = four_from(first, candidate_count);
    return mat4x4f(candidates[at.x], candidates[at.y], candidates[at.z], candidates[at.w]);
}

fn first_where(four: mat4x4f, wanted: vec4<bool>) -> vec4f {
    return select(select(select(four[3], four[2], wanted.z), four[1], wanted.y), four[0], wanted.x);
}

fn deepest_candidate(first_four: mat4x4f) -> vec4f {
    // Among equally deep points, a slight tilt makes the same one win from step to step.
    let tilt = vec4f(1.0e-3, 0.7e-3, 0.4e-3, 1.0);
    var deepest = first_four[0];
    var four = first_four;
    var i = 0u;
    loop {
        if i > 0u { four = candidates_from(i); }
        let heights = tilt * (four - mat4x4f(deepest, deepest, deepest, deepest));
        deepest = select(deepest, first_where(four, heights == vec4f(min4(heights))), min4(heights) < 0.0);
        continuing { i += 4u; break if i >= candidate_count; }
    }
    return deepest;
}

// The points chosen so far, as seen from the deepest one.
struct Outline {
    count: u32,
    // Outward, and as long as their sides.
    sides: mat3x3f,
    // Doubled. It is how far out the second side lies, which alone misses the deepest point.
    area: f32,
}

fn area_gains(outline: Outline, offsets: mat4x3f, normal: vec3f, size: f32) -> vec4f {
    if outline.count == 1u {
        return size * vec4f(length(cross(offsets[0], normal)), length(cross(offsets[1], normal)), length(cross(offsets[2], normal)), length(cross(offsets[3], normal)));
    }
    return max(outline.sides[0] * offsets, max(outline.sides[1] * offsets - outline.area, outline.sides[2] * offsets));
}

// The candidate that adds the most area, if any adds enough. Height counts against a point:
// a body that stood on a wider but raised one would rock onto the one left out.
fn widening(outline: Outline, first_four: mat4x4f, deepest: vec4f, normal: vec3f, size: f32) -> vec4f {
    let least_gain = select(1e-4, 1e-2, outline.count == 1u) * size * size;
    var best = vec4f(0.0, 0.0, 0.0, FAR);
    var best_score = 0.0;
    var four = first_four;
    var i = 0u;
    loop {
        if i > 0u { four = candidates_from(i); }
        let to = four - mat4x4f(deepest, deepest, deepest, deepest);
        let gains = area_gains(outline, mat4x3f(to[0].xyz, to[1].xyz, to[2].xyz, to[3].xyz), normal, size);
        let heights = max(vec4f(to[0].w, to[1].w, to[2].w, to[3].w), vec4f(0.0));
        let scores = select(vec4f(0.0), gains / (0.002 * size + heights), gains > vec4f(least_gain));
        best = select(best, first_where(four, scores == vec4f(max4(scores))), max4(scores) > best_score);
        best_score = max(best_score, max4(scores));
        continuing { i += 4u; break if i >= candidate_count; }
    }
    return best;
}

// The deepest candidate, and those that span the most area with it.
fn choose_points(normal: vec3f, size: f32) -> Points {
    let first_four = candidates_from(0u);
    let deepest = deepest_candidate(first_four);
    let second = widening(Outline(1u, mat3x3f(), 0.0), first_four, deepest, normal, size);
    var third = vec4f(0.0, 0.0, 0.0, FAR);
    var fourth = third;
    if second.w < FAR && candidate_count > 2u {
        let left = cross(normal, second.xyz - deepest.xyz);
        third = widening(Outline(2u, mat3x3f(left, -left, left), 0.0), first_four, deepest, normal, size);
        if third.w < FAR && candidate_count > 3u {
            let area = dot(left, third.xyz - deepest.xyz);
            let lefts = mat3x3f(left, cross(normal, third.xyz - second.xyz), cross(normal, deepest.xyz - third.xyz));
            fourth = widening(Outline(3u, lefts * -sign(area), abs(area)), first_four, deepest, normal, size);
        }
    }
    return Points(deepest, second, third, fourth);
}
