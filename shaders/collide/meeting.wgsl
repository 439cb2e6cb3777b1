// What the narrowphase kernels all need: a pair in the frame of hull `a`, and a place for its contact.

var<storage, read> placed: array<Placed>;
var<storage, read> old_links: array<Link>;
var<storage, read> old_manifolds: array<Manifold>;
var<storage, read> old_points: array<Points>;
var<storage, read> old_impulses: array<Impulses>;
var<storage, read_write> pairs: array<Pair>;
var<storage, read_write> renewals: array<u32>;
var<storage, read_write> searches: array<u32>;
var<storage, read_write> links: array<Link>;
var<storage, read_write> manifolds: array<Manifold>;
var<storage, read_write> points: array<Points>;
var<storage, read_write> impulses: array<Impulses>;
var<storage, read_write> counters: Counters;

struct Meeting {
    a: Hull,
    b: Hull,
    a_rotation: vec4f,
    b_rotation: vec4f,
    b_position: vec3f,
    // Of `b` in the coming step.
    travel: vec3f,
    // Gaps up to this can close whichever way the hulls travel.
    reach: f32,
    body_a: u32,
    body_b: u32,
}

fn meeting_of(pair: Pair) -> Meeting {
    let a = placed[pair.a];
    let b = placed[pair.b];
    // The ground is endless, so take the spot below the hull, which keeps the numbers small.
    let apart = select(b.position - a.position, vec3f(0.0, world.ground_height - a.position.y, 0.0), pair.b == world.ground_hull);
    return Meeting(
        hulls[pair.a],
        hulls[pair.b],
        a.rotation,
        compose(inverse(a.rotation), b.rotation),
        unrotate(a.rotation, apart),
        unrotate(a.rotation, b.velocity - a.velocity) * world.step,
        world.margin + a.spin_reach + b.spin_reach,
        a.body,
        b.body,
    );
}

fn reach_along(meeting: Meeting, normal: vec3f) -> f32 {
    return meeting.reach + max(0.0, -dot(meeting.travel, normal));
}

fn vertex_of_b(meeting: Meeting, index: u32) -> vec3f {
    return meeting.b_position + rotate(meeting.b_rotation, vertex(meeting.b, index));
}

// The point of `b` that lies farthest back along `normal`.
fn support_of_b(meeting: Meeting, normal: vec3f) -> Support {
    let found = support(meeting.b, unrotate(meeting.b_rotation, -normal));
    return Support(meeting.b_position + rotate(meeting.b_rotation, found.point), found.index);
}

fn axis_of(pair: Pair, meeting: Meeting) -> vec3f {
    return unrotate(meeting.a_rotation, unpack_direction(pair.axis));
}

fn queue_search(index: u32) {
    searches[atomicAdd(&counters.searches, 1u)] = index;
}

// Takes over the colour and the impulses of the pair's last contact, unless a split has
// moved a hull to another body: those impulses were made for another mass.
fn add_contact(index: u32, pair: Pair, meeting: Meeting, manifold: Manifold, found: Points, carried: Impulses) -> u32 {
    let contact = atomicAdd(&counters.contacts, 1u);
    if contact >= world.contact_capacity { return NONE; }
    var link = Link(pair.a, pair.b, meeting.body_a, meeting.body_b, index, UNCOLOURED, 0u, 0.0);
    var kept = Impulses();
    if pair.contact != NONE {
        let old = old_links[pair.contact];
        link.last_impulse = old.last_impulse;
        if old.body_a == link.body_a && old.body_b == link.body_b {
            link.colour = old.colour;
            kept = carried;
        }
    }
    links[contact] = link;
    manifolds[contact] = manifold;
    points[contact] = found;
    impulses[contact] = kept;
    return contact;
}
