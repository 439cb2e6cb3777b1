// The faces of the bonds and cracks on a finest level, by the ids of their bonds. A face's utilisation is its
// stress over its strength, so it fails above 1.

struct StressFace {
    // In the order of `failure_criterion`.
    strengths: vec4f,
    // `Crack.grip`, or ones for an intact bond.
    grip: vec3f,
    // In pascals per metre.
    stiffness: f32,
}

// The bits of a face's flags.
const IS_CRACK = 1u;
// The face has failed in compression, and takes a piece with it.
const CRUSHES = 2u;
const FAILS = 4u;

// The stress is summed from strains, which stay exact where summed displacements would not: a part may swing
// far on a hinge. It is the stress that the face would have if it were intact.
struct FaceState {
    mean: vec3f,
    utilisation: f32,
    gradient: vec3f,
    flags: u32,
    // The change of the stress per unit step along the last direction.
    rate: SpatialVector,
}

@coherent var<storage, read_write> stress_faces: array<StressFace>;
@coherent var<storage, read_write> face_states: array<FaceState>;

// Of a face's two nodes, one does its work. The held node does none.
fn owns_face(node: u32, link: vec2u) -> bool {
    return node < link.x && node != problems[problem].held_node;
}

// The held node has links to its faces, but the solver does not see them.
fn end_of_faces(node: u32) -> u32 {
    return select(stress_nodes[node].end_link, problems[problem].held_end, node == problems[problem].held_node);
}

fn is_crack(bond: u32) -> bool {
    return (face_states[bond].flags & IS_CRACK) != 0u;
}

fn intact_stress(bond: u32) -> SpatialVector {
    return SpatialVector(face_states[bond].mean, face_states[bond].gradient);
}

fn components_under(bond: u32, stress: SpatialVector) -> vec4f {
    let gyration = Symmetric(bond_shapes[bond].gyration, bond_shapes[bond].gyration_products);
    return stress_components(bond_shapes[bond].normal, gyration, stress);
}

fn utilisation_under(bond: u32, stress: SpatialVector) -> f32 {
    let face = stress_faces[bond];
    return abs(max3(failure_criterion(components_under(bond, stress) * face.grip.xzyz, face.strengths)));
}

// A bond's rotation in radians, plus its opening in typical widths.
fn strain_under(bond: u32, stress: SpatialVector) -> f32 {
    let deformed = length(stress.angular) + length(stress.linear) / problems[problem].width;
    return deformed / stress_faces[bond].stiffness;
}

// No bond with a lower utilisation fails, where the highest is `peak`.
fn min_failing_utilisation(peak: f32) -> f32 {
    return min(pow(max(peak, 1.0), PEAK_EXPONENT), IMMEDIATE_FAILURE_UTILISATION);
}
