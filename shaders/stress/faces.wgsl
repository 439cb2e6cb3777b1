// The stress on the face of each bond and crack, and which of them may fail. A face's utilisation
// is its stress over its strength, so it fails above 1.

const INTACT = 0u;
const CRACK = 1u;

struct Face {
    normal: vec3f,
    stiffness: f32,
    nodes: vec2u,
}

struct FaceStrength {
    // The tensile, compressive and shear strengths.
    strengths: vec3f,
    friction: f32,
    // The fractions of its stiffness with which the face resists closing, sliding and rotation.
    grip: vec3f,
    // The state is INTACT or CRACK. Any other value means that the face has left the cluster.
    state: u32,
}

struct Assessment {
    // The highest utilisations, stored as their bits, which order as positive floats do.
    peak: atomic<u32>,
    intact_peak: atomic<u32>,
    // Non-zero if some utilisation has not converged.
    unsettled: atomic<u32>,
    critical_count: atomic<u32>,
}

struct CriticalFace {
    mean: vec3f,
    member: u32,
    gradient: vec3f,
}

var<storage, read> faces: array<Face>;
var<storage, read> face_strengths: array<FaceStrength>;
// Each face's second moments of area, divided by its area.
var<storage, read> face_moments: array<Symmetric>;
// Each face's mean stress and stress gradient. They are summed from strains, which stay exact where
// summed displacements would not: a part may swing far on a hinge.
var<storage, read_write> face_stresses: array<SpatialVector>;
// The change of the stresses per unit step along the last direction.
var<storage, read_write> face_rates: array<SpatialVector>;
var<storage, read_write> face_utilisations: array<f32>;
var<storage, read_write> node_utilisations: array<atomic<u32>>;
var<storage, read_write> assessment: Assessment;
var<storage, read_write> critical_faces: array<CriticalFace>;

// Follows `take_cg_step` on the finest level, with the same `args`.
@compute @workgroup_size(64)
fn update_stresses(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let nodes = faces[i].nodes;
    let arms = spring_arms[i];
    let deformed = deformation(
        correction_of(levels[0], nodes.x), arms.a, correction_of(levels[0], nodes.y), arms.b,
    );
    var stress = SpatialVector();
    var rate = add_scaled(SpatialVector(), deformed, faces[i].stiffness);
    if args.y != 0u {
        stress = face_stresses[i];
        rate = add_scaled(rate, face_rates[i], -cg_steps[0].beta);
    }
    stress = add_scaled(stress, rate, cg_steps[0].alpha);
    face_stresses[i] = stress;
    face_rates[i] = rate;
    if is_hinge(i, stress, bitcast<f32>(args.z)) { atomicStore(&swing.has_hinge, 1u); }
}

fn is_hinge(i: u32, stress: SpatialVector, width: f32) -> bool {
    let strain = (length(stress.angular) + length(stress.linear) / width) / faces[i].stiffness;
    if strain <= MIN_HINGE_STRAIN { return false; }
    let strength = face_strengths[i];
    return strength.state == INTACT
        && utilisation_of(faces[i].normal, face_moments[i], strength, stress) > 1.0;
}

fn utilisation_of(
    normal: vec3f, moments: Symmetric, strength: FaceStrength, stress: SpatialVector,
) -> f32 {
    let gripped = SpatialVector(stress.linear, stress.angular * strength.grip.z);
    let components =
        stress_components(normal, moments, gripped) * vec4f(strength.grip.x, 1.0, strength.grip.y, 1.0);
    return max3(failure_criterion(components, vec4f(strength.strengths, strength.friction)));
}

// The convergence test. `args.y` is the lowest utilisation that could fail, as a float's bits.
@compute @workgroup_size(64)
fn assess_faces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let strength = face_strengths[i];
    let utilisation =
        abs(utilisation_of(faces[i].normal, face_moments[i], strength, face_stresses[i]));
    let allowed = 0.01 * max(utilisation, 1.0)
        + 0.05 * max(bitcast<f32>(args.y) - utilisation, 0.0);
    if abs(utilisation - face_utilisations[i]) > allowed
        && atomicLoad(&assessment.unsettled) == 0u {
        atomicStore(&assessment.unsettled, 1u);
    }
    face_utilisations[i] = utilisation;
    let bits = bitcast<u32>(utilisation);
    if bits > atomicLoad(&assessment.peak) { atomicMax(&assessment.peak, bits); }
    if strength.state == INTACT && bits > atomicLoad(&assessment.intact_peak) {
        atomicMax(&assessment.intact_peak, bits);
    }
}

// Lists the cracks, and the bonds whose utilisation is at least `args.y`.
@compute @workgroup_size(64)
fn list_critical(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let utilisation = face_utilisations[i];
    let nodes = faces[i].nodes;
    let state = face_strengths[i].state;
    if state == INTACT && nodes.x != SUPPORT {
        atomicMax(&node_utilisations[nodes.x], bitcast<u32>(utilisation));
    }
    if state == INTACT && nodes.y != SUPPORT {
        atomicMax(&node_utilisations[nodes.y], bitcast<u32>(utilisation));
    }
    if state == CRACK || utilisation >= bitcast<f32>(args.y) {
        let stress = face_stresses[i];
        critical_faces[atomicAdd(&assessment.critical_count, 1u)] =
            CriticalFace(stress.linear, i, stress.angular);
    }
}
