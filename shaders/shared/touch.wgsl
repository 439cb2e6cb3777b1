// A contact in world space, with what the coming step will do to it.

var<storage, read> links: array<Link>;
var<storage, read> manifolds: array<Manifold>;
var<storage, read> points: array<Points>;
var<storage, read> placed: array<Placed>;
var<storage, read> bodies: array<Body>;

struct Touch {
    normal: vec3f,
    // From the centre of mass of `a`.
    arms: mat4x3f,
    // Added to an arm, it gives the arm from `b`.
    offset: vec3f,
    gaps: vec4f,
    closing: vec4f,
    // The closing speed that gravity adds each second.
    pull: f32,
    // Each point's part in the first touch. They sum to one.
    weights: vec4f,
    // Of `b` against `a`, where they first touch.
    velocity: vec3f,
    // The least gap after a step without this contact.
    gap_ahead: f32,
}

fn touch_of(contact: u32) -> Touch {
    let link = links[contact];
    let a = bodies[link.body_a];
    let b = bodies[link.body_b];
    let hull = placed[link.a];
    let manifold = manifolds[contact];
    let found = points[contact];
    let turn = to_matrix(hull.rotation);
    let centre = hull.position - a.position;

    var touch: Touch;
    touch.normal = turn * manifold.normal;
    touch.arms = turn * mat4x3f(found[0].xyz, found[1].xyz, found[2].xyz, found[3].xyz) + mat4x3f(centre, centre, centre, centre);
    touch.offset = a.position - b.position - turn * manifold.lead;
    touch.gaps = vec4f(found[0].w, found[1].w, found[2].w, found[3].w);

    let at_centre = b.velocity + cross(b.spin, touch.offset) - a.velocity;
    let spin = b.spin - a.spin;
    touch.closing = -dot(at_centre, touch.normal) - cross(touch.normal, spin) * touch.arms;
    touch.pull = dot(world.gravity, touch.normal) * (f32(link.mobile & 1u) - f32(link.mobile >> 1u));

    let travel = max(touch.closing + 0.625 * touch.pull * world.step, vec4f(0.0)) * world.step;
    let ahead = touch.gaps - travel;
    touch.gap_ahead = min4(ahead);
    let nearness = saturate(1.0 - (ahead - touch.gap_ahead) / (0.25 * world.margin));
    touch.weights = nearness / sum4(nearness);
    touch.velocity = at_centre + cross(spin, touch.arms * touch.weights);
    return touch;
}

// One that closes just as the step ends counts, whatever rounding says.
fn is_impact(touch: Touch) -> bool {
    let closing = dot(touch.closing, touch.weights);
    return touch.gap_ahead < 1e-4 * closing * world.step && closing > world.impact_speed;
}
