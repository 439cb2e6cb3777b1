// The stress on each bond and crack, and which of them may fail. `stress.rs` has the law.

struct Face {
    normal: vec3f,
    stiffness: f32,
    // Tensile, compressive and shear.
    strengths: vec3f,
    friction: f32,
    grip: vec3f,
    is_crack: u32,
    spread: Symmetric,
    nodes: vec2u,
}

// Sums of strains stay exact where sums of displacements would not: a part may swing far on a hinge.
struct FaceStress {
    whole: Screw,
    // Along the last direction.
    rate: Screw,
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
var<storage, read_write> face_stresses: array<FaceStress>;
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
    let strained = strain(result_of(levels[0], nodes.x), springs[i].arm_a, result_of(levels[0], nodes.y), springs[i].arm_b);
    var stress = FaceStress();
    if args.y != 0u { stress = face_stresses[i]; }
    let rate = plus(plus(Screw(), strained, faces[i].stiffness), stress.rate, -strides[0].overlap);
    face_stresses[i] = FaceStress(plus(stress.whole, rate, strides[0].length), rate);
}

fn load_of(face: Face, whole: Screw) -> f32 {
    let across = dot(whole.linear, face.normal);
    let tension = across * face.grip.x;
    let sliding = length(whole.linear - face.normal * across) * face.grip.y;
    let gradient = whole.angular * face.grip.z;
    let slope = cross(face.normal, gradient);
    let bending = sqrt(abs(3.0 * dot(slope, times(face.spread, slope))));
    let twisting = abs(dot(gradient, face.normal)) * sqrt(dot(face.spread.diagonal, vec3f(1.0)));
    let strengths = face.strengths - vec3f(0.0, 0.0, face.friction * min(tension, 0.0));
    let loads = vec3f(bending + tension, bending - tension, sliding + twisting) / strengths;
    return max(loads.x, max(loads.y, loads.z));
}

// `args.y` is the least load that could fail.
@compute @workgroup_size(64)
fn assess_faces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let load = abs(load_of(faces[i], face_stresses[i].whole));
    let allowed = 0.01 * max(load, 1.0) + 0.05 * max(bitcast<f32>(args.y) - load, 0.0);
    if abs(load - face_loads[i]) > allowed && atomicLoad(&assessment.unsettled) == 0u {
        atomicStore(&assessment.unsettled, 1u);
    }
    face_loads[i] = load;
    let bits = bitcast<u32>(load);
    if bits > atomicLoad(&assessment.peak) { atomicMax(&assessment.peak, bits); }
    if faces[i].is_crack == 0u && bits > atomicLoad(&assessment.peak_of_bonds) {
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
    let is_crack = faces[i].is_crack != 0u;
    if !is_crack && nodes.x != SUPPORT { atomicMax(&node_loads[nodes.x], bitcast<u32>(load)); }
    if !is_crack && nodes.y != SUPPORT { atomicMax(&node_loads[nodes.y], bitcast<u32>(load)); }
    if is_crack || load >= bitcast<f32>(args.y) {
        let whole = face_stresses[i].whole;
        notable[atomicAdd(&assessment.notable, 1u)] = Notable(whole.linear, i, whole.angular);
    }
}
