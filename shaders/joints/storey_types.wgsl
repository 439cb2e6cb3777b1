// The springs between the storeys of a structure that flexes (`solve/storey_springs.rs`). All between two bodies make
// one joint. Storey joint `slot` is joint `inputs.first_storey + slot`.

struct StoreySpring {
    // The columns are the wrench on the upper piece under each unit load.
    forces: mat3x3f,
    torques: mat3x3f,
    // The lower piece and the upper.
    pieces: vec2u,
    // The range of the springs that joined the same two bodies at first. Bodies only split, so no joint has others.
    storey: vec2u,
    bond: u32,
    share: f32,
    stiffness: f32,
    damping: f32,
    max_drift: f32,
}

struct StoreyJoint {
    // These take the joint's force to the unit loads that explain it best, those to what they give, and what is left
    // of its torque to a rotation.
    to_loads: mat3x3f,
    forces: mat3x3f,
    moments: mat3x3f,
    to_rotation: mat3x3f,
    // The springs' weighted centre, from the upper body's centre of mass at frame 0.
    centre: vec3f,
    share: f32,
    // The lower body and the upper.
    bodies: vec2u,
    // One more than the first spring of its storey, or zero where the slot is vacant.
    storey: u32,
    // Non-zero if it has gained or lost a spring.
    is_stale: atomic<u32>,
}

var<storage, read> storey_springs: array<StoreySpring>;
// One more than each spring's slot. It is zero before the first step, and `NONE` once the spring has broken.
var<storage, read_write> spring_slots: array<u32>;
var<storage, read_write> storey_joints: array<StoreyJoint>;

// A spring's place from a body's centre of mass, at frame 0.
fn spring_arm(spring: u32, body: u32) -> vec3f {
    let bond = storey_springs[spring].bond;
    return piece_arm(bond_shapes[bond].pieces.x, body) + bond_shapes[bond].arm_a;
}

// The inertia of an area with this second moment.
fn inertia_of_spread(spread: Symmetric) -> Symmetric {
    return Symmetric(trace(spread) - spread.diagonal, -spread.off_diagonal);
}

// The inertia of a spring's face about its own centre, for each unit of its share.
fn face_inertia(spring: u32) -> Symmetric {
    let shape = bond_shapes[storey_springs[spring].bond];
    return inertia_of_spread(Symmetric(shape.gyration, shape.gyration_products));
}
