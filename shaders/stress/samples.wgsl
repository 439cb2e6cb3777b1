// What resting contacts do to the pieces of clusters (`samples.rs`).

var<storage, read> hulls: array<Hull>;
var<storage, read> contact_headers: array<ContactHeader>;
var<storage, read> manifolds: array<Manifold>;
var<storage, read> points: array<ContactPoints>;
var<storage, read> impulses: array<ContactImpulses>;
// Each piece's samples of the present period.
var<storage, read_write> load_samples: array<array<SpatialVector, SAMPLES_PER_PERIOD>>;

// It has a thread for each contact.
@compute @workgroup_size(64)
fn add_contact_loads(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let header = contact_headers[i];
    let normal_impulse = sum4(impulses[i].normal);
    let flags = bodies[header.body_a].flags | bodies[header.body_b].flags;
    if (flags & BREAKABLE) == 0u || normal_impulse <= 0.0 { return; }
    let a = bodies[header.body_a];
    let b = bodies[header.body_b];
    let own = points[i];
    let centre_of_pressure =
        mat4x3f(own[0].xyz, own[1].xyz, own[2].xyz, own[3].xyz) * (impulses[i].normal / normal_impulse);
    let arm = rotate(a.rotation, rest_arm(hulls[header.a], a) + centre_of_pressure);
    let normal = rotate(a.rotation, manifolds[i].normal);
    let on_b = SpatialVector(
        (normal * normal_impulse + impulses[i].friction) / world.substep,
        (impulses[i].rolling + normal * impulses[i].twist) / world.substep,
    );
    add_load(hulls[header.a].piece, header.body_a, arm, add_scaled(SpatialVector(), on_b, -1.0));
    add_load(hulls[header.b].piece, header.body_b, arm + vec3f(a.cell - b.cell) + (a.position - b.position), on_b);
}

// Makes sample `args.x`, once the contacts and joints have been added up.
@compute @workgroup_size(64)
fn store_samples(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    load_samples[piece][args.x] = total_of(piece);
}

const_assert SAMPLES_PER_PERIOD == 3u;

// Ends a period. What pressed on a new part was pressing on the whole that it belonged to.
@compute @workgroup_size(64)
fn take_medians(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    var median = SpatialVector();
    if can_deform(piece) && (cluster_flags(piece_bodies[piece]) & SPLIT_OFF) == 0u {
        let sizes = vec3f(
            length_squared(load_samples[piece][0].linear),
            length_squared(load_samples[piece][1].linear),
            length_squared(load_samples[piece][2].linear),
        );
        let is_less = sizes < sizes.yzx;
        median = load_samples[piece][select(select(0u, 2u, is_less.y == is_less.z), 1u, is_less.x == is_less.y)];
    }
    piece_loads[piece].resting = median;
}

@compute @workgroup_size(64)
fn end_period(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    atomicAnd(&cluster_records[body].flags, ~SPLIT_OFF);
    if (bodies[body].flags & STATIC) != 0u { return; }
    cluster_records[body].angular_velocity = unrotate(bodies[body].rotation, bodies[body].angular_velocity);
}
