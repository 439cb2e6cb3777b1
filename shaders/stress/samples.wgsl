// What resting contacts and joints do to the pieces of clusters (`samples.rs`).
//
// A piece's contacts come in an order that varies, so their wrenches are added in fixed point. One pass
// finds the scale of each sum, and a second adds.

struct LoadSum {
    // The bits of the largest components of force and of torque, and the number of terms.
    bounds: array<atomic<u32>, 2>,
    terms: atomic<u32>,
    components: array<atomic<i32>, 6>,
}

struct JointLoad {
    force: vec3f,
    piece: u32,
    torque: vec3f,
}

var<storage, read> hulls: array<Hull>;
var<storage, read> contact_headers: array<ContactHeader>;
var<storage, read> manifolds: array<Manifold>;
var<storage, read> points: array<ContactPoints>;
var<storage, read> impulses: array<ContactImpulses>;
var<storage, read> joint_loads: array<JointLoad>;
var<storage, read_write> load_sums: array<LoadSum>;
// Each piece's samples of the present period.
var<storage, read_write> load_samples: array<array<SpatialVector, SAMPLES_PER_PERIOD>>;

// A sum's terms add up to no more than this.
const FIXED_POINT_RANGE = 1073741824.0;

// It has a thread for each contact. `args.x` is zero in the first pass.
@compute @workgroup_size(64)
fn add_contact_loads(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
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
    add_load(header.a, header.body_a, arm, add_scaled(SpatialVector(), on_b, -1.0));
    add_load(header.b, header.body_b, arm + vec3f(a.cell - b.cell) + (a.position - b.position), on_b);
}

// The load acts at `arm` from the body's centre of mass. Both are in world axes.
fn add_load(hull: u32, body: u32, arm: vec3f, load: SpatialVector) {
    let piece = hulls[hull].piece;
    if (bodies[body].flags & BREAKABLE) == 0u || !can_deform(piece) { return; }
    let rotation = bodies[body].rotation;
    let force = unrotate(rotation, load.linear);
    let lever = unrotate(rotation, arm) - piece_arm(piece, body);
    let torque = unrotate(rotation, load.angular) + cross(lever, force);
    if args.x == 0u {
        atomicMax(&load_sums[piece].bounds[0], bitcast<u32>(max3(abs(force))));
        atomicMax(&load_sums[piece].bounds[1], bitcast<u32>(max3(abs(torque))));
        atomicAdd(&load_sums[piece].terms, 1u);
        return;
    }
    let forces = vec3i(round(force / unit_of(piece, 0u)));
    let torques = vec3i(round(torque / unit_of(piece, 1u)));
    for (var axis = 0u; axis < 3u; axis++) {
        atomicAdd(&load_sums[piece].components[axis], forces[axis]);
        atomicAdd(&load_sums[piece].components[3u + axis], torques[axis]);
    }
}

// The unit of a piece's sum of forces, or of torques.
fn unit_of(piece: u32, half: u32) -> f32 {
    let bound = bitcast<f32>(atomicLoad(&load_sums[piece].bounds[half]));
    return max(bound * (f32(atomicLoad(&load_sums[piece].terms)) / FIXED_POINT_RANGE), 1e-30);
}

fn sum_of(piece: u32, half: u32) -> vec3f {
    let sum = vec3i(
        atomicLoad(&load_sums[piece].components[3u * half]),
        atomicLoad(&load_sums[piece].components[3u * half + 1u]),
        atomicLoad(&load_sums[piece].components[3u * half + 2u]),
    );
    return vec3f(sum) * unit_of(piece, half);
}

// This and `add_joint_loads` make sample `args.x`.
@compute @workgroup_size(64)
fn store_samples(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count { return; }
    load_samples[piece][args.x] = SpatialVector(sum_of(piece, 0u), sum_of(piece, 1u));
}

// No piece comes twice.
@compute @workgroup_size(64)
fn add_joint_loads(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let own = joint_loads[thread(id)];
    let sample = &load_samples[own.piece][args.x];
    *sample = add_scaled(*sample, SpatialVector(own.force, own.torque), 1.0);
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
