// Makes the springs of the coarse levels, and all compliances, as `groups.rs` and `spring.rs` do.

struct Merge {
    groups: vec2u,
    first_part: u32,
    parts: u32,
}

var<storage, read> merges: array<Merge>;
var<storage, read> merge_parts: array<vec2u>; // node, end of the spring

const LOOSEST = 2e-6;

fn trace(matrix: Symmetric) -> f32 {
    return dot(matrix.diagonal, vec3f(1.0));
}

fn added(a: Symmetric, b: Symmetric, factor: f32) -> Symmetric {
    return Symmetric(a.diagonal + b.diagonal * factor, a.off_diagonal + b.off_diagonal * factor);
}

fn square(v: vec3f) -> Symmetric {
    return Symmetric(v * v, v.yzx * v.zxy);
}

fn full(matrix: Symmetric) -> mat3x3f {
    let on = matrix.diagonal;
    let off = matrix.off_diagonal;
    return mat3x3f(on.x, off.z, off.y, off.z, on.y, off.x, off.y, off.x, on.z);
}

fn symmetric_part(m: mat3x3f) -> Symmetric {
    return Symmetric(vec3f(m[0].x, m[1].y, m[2].z), 0.5 * vec3f(m[1].z + m[2].y, m[2].x + m[0].z, m[0].y + m[1].x));
}

// With `floor` added to its diagonal. By LDLᵀ, as a determinant would be lost in rounding.
fn inverted(matrix: Symmetric, floor: f32) -> Symmetric {
    if floor < 1e-30 { return Symmetric(); }
    let on = matrix.diagonal + floor;
    let off = matrix.off_diagonal;
    let first = max(on.x, floor);
    let below = off.zy / first;
    let second = max(on.y - below.x * off.z, floor);
    let across = off.x - below.y * off.z;
    let last = across / second;
    let third = max(on.z - below.y * off.y - last * across, floor);
    var inverse = added(Symmetric(), square(vec3f(1.0, 0.0, 0.0)), 1.0 / first);
    inverse = added(inverse, square(vec3f(-below.x, 1.0, 0.0)), 1.0 / second);
    return added(inverse, square(vec3f(below.x * last - below.y, -last, 1.0)), 1.0 / third);
}

fn arm_at(level: Level, end: u32) -> vec3f {
    let arms = spring_arms[level.first_spring + end / 2u];
    return select(arms.a, arms.b, end % 2u == 1u);
}

fn arm_from(centre: vec3f, part: vec2u) -> vec3f {
    let level = levels[args.x];
    return (centres[level.first_node + part.x] - centre) + arm_at(level, part.y);
}

// A thread for each spring of the next level.
@compute @workgroup_size(64)
fn merge_springs(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let first_spring = levels[args.x].first_spring;
    let coarse = levels[args.x + 1u];
    let merge = merges[i];
    let centre = centres[coarse.first_node + merge.groups.x];
    let end = merge.first_part + merge.parts;
    var shifting = Symmetric();
    var middle = vec3f(0.0);
    for (var k = merge.first_part; k < end; k++) {
        let own = spring_shiftings[first_spring + merge_parts[k].y / 2u];
        shifting = added(shifting, own, 1.0);
        middle += arm_from(centre, merge_parts[k]) * trace(own);
    }
    middle /= max(trace(shifting), 1e-30);
    var turning = Symmetric();
    for (var k = merge.first_part; k < end; k++) {
        let spring = first_spring + merge_parts[k].y / 2u;
        let lever = square(arm_from(centre, merge_parts[k]) - middle);
        let spread = Symmetric(trace(lever) - lever.diagonal, -lever.off_diagonal);
        turning = added(turning, added(spring_turnings[spring], spread, trace(spring_shiftings[spring]) / 3.0), 1.0);
    }
    var span = middle;
    if merge.groups.y != SUPPORT { span = centres[coarse.first_node + merge.groups.y] - centre; }
    spring_arms[coarse.first_spring + i] = Arms(middle, middle - span);
    spring_shiftings[coarse.first_spring + i] = shifting;
    spring_turnings[coarse.first_spring + i] = turning;
}

@compute @workgroup_size(64)
fn find_compliances(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let level = levels[args.x];
    let node = level.first_node + thread(id);
    let end = link_starts[node + args.x + 1u];
    var shifting = Symmetric();
    var coupling = mat3x3f();
    var turning = mat3x3f();
    for (var i = link_starts[node + args.x]; i < end; i++) {
        let link = node_links[level.first_link + i];
        let spring = level.first_spring + link.y / 2u;
        let arm = arm_at(level, link.y);
        let swing = mat3x3f(0.0, -arm.z, arm.y, arm.z, 0.0, -arm.x, -arm.y, arm.x, 0.0);
        let own = spring_shiftings[spring];
        let force = full(own) * swing;
        shifting = added(shifting, own, 1.0);
        coupling += force;
        turning += full(spring_turnings[spring]) - swing * force;
    }
    let gives = inverted(shifting, LOOSEST * trace(shifting));
    let drift = full(gives) * coupling * -1.0;
    let floor = LOOSEST * trace(symmetric_part(turning));
    compliances[node] = Compliance(gives, inverted(symmetric_part(turning + transpose(coupling) * drift), floor), drift);
}
