// The stress on each bond and crack, and which of them may fail. `stress.rs` has the law.

const WHOLE = 0u;
const CRACK = 1u;

struct Face {
    normal: vec3f,
    stiffness: f32,
    nodes: vec2u,
}

struct Hold {
    // Tensile, compressive and shear.
    strengths: vec3f,
    friction: f32,
    grip: vec3f,
    // Any other means that it has left the cluster.
    state: u32,
}

struct Assessment {
    // The bits of positive floats order as the floats do.
    peak: atomic<u32>,
    peak_of_bonds: atomic<u32>,
    unsettled: atomic<u32>,
    notable: atomic<u32>,
}

struct Notable {
    mean: vec3f,
    member: u32,
    gradient: vec3f,
}

var<storage, read> faces: array<Face>;
var<storage, read> face_holds: array<Hold>;
var<storage, read> face_spreads: array<Symmetric>;
// Sums of strains stay exact where sums of displacements would not: a part may swing far on a hinge.
var<storage, read_write> face_stresses: array<Screw>;
// Of the stresses, along the last direction.
var<storage, read_write> face_rates: array<Screw>;
var<storage, read_write> face_loads: array<f32>;
var<storage, read_write> node_loads: array<atomic<u32>>;
var<storage, read_write> assessment: Assessment;
var<storage, read_write> notable: array<Notable>;

// Follows `take_stride` on the finest level, with the same `args.y`.
@compute @workgroup_size(64)
fn stress_faces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let nodes = faces[i].nodes;
    let arms = spring_arms[i];
    let strained = strain(result_of(levels[0], nodes.x), arms.a, result_of(levels[0], nodes.y), arms.b);
    var stress = Screw();
    var rate = plus(Screw(), strained, faces[i].stiffness);
    if args.y != 0u {
        stress = face_stresses[i];
        rate = plus(rate, face_rates[i], -strides[0].overlap);
    }
    face_stresses[i] = plus(stress, rate, strides[0].length);
    face_rates[i] = rate;
}

fn load_of(normal: vec3f, spread: Symmetric, hold: Hold, whole: Screw) -> f32 {
    let across = dot(whole.linear, normal);
    let tension = across * hold.grip.x;
    let sliding = length(whole.linear - normal * across) * hold.grip.y;
    let gradient = whole.angular * hold.grip.z;
    let slope = cross(normal, gradient);
    let bending = sqrt(abs(3.0 * dot(slope, times(spread, slope))));
    let twisting = abs(dot(gradient, normal)) * sqrt(dot(spread.diagonal, vec3f(1.0)));
    let strengths = hold.strengths - vec3f(0.0, 0.0, hold.friction * min(tension, 0.0));
    let loads = vec3f(bending + tension, bending - tension, sliding + twisting) / strengths;
    return max(loads.x, max(loads.y, loads.z));
}

// `args.y` is the least load that could fail.
@compute @workgroup_size(64)
fn assess_faces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let hold = face_holds[i];
    let load = abs(load_of(faces[i].normal, face_spreads[i], hold, face_stresses[i]));
    let allowed = 0.01 * max(load, 1.0) + 0.05 * max(bitcast<f32>(args.y) - load, 0.0);
    if abs(load - face_loads[i]) > allowed && atomicLoad(&assessment.unsettled) == 0u {
        atomicStore(&assessment.unsettled, 1u);
    }
    face_loads[i] = load;
    let bits = bitcast<u32>(load);
    if bits > atomicLoad(&assessment.peak) { atomicMax(&assessment.peak, bits); }
    if hold.state == WHOLE && bits > atomicLoad(&assessment.peak_of_bonds) {
        atomicMax(&assessment.peak_of_bonds, bits);
    }
}

// The break test. It lists the cracks, and the bonds whose load is at least `args.y`.
@compute @workgroup_size(64)
fn test_faces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let load = face_loads[i];
    let nodes = faces[i].nodes;
    let state = face_holds[i].state;
    if state == WHOLE && nodes.x != SUPPORT { atomicMax(&node_loads[nodes.x], bitcast<u32>(load)); }
    if state == WHOLE && nodes.y != SUPPORT { atomicMax(&node_loads[nodes.y], bitcast<u32>(load)); }
    if state == CRACK || load >= bitcast<f32>(args.y) {
        let whole = face_stresses[i];
        notable[atomicAdd(&assessment.notable, 1u)] = Notable(whole.linear, i, whole.angular);
    }
}
