// The stress on a bond's face, and the one failure criterion, as in `bond_law.rs`.

// A twist or a wrench. As a stress, it is the traction `linear + angular × r` at `r` from the
// face's centre.
struct SpatialVector {
    linear: vec3f,
    angular: vec3f,
}

// A symmetric 3 x 3 matrix: xx, yy, zz and then yz, zx, xy.
struct Symmetric {
    diagonal: vec3f,
    off_diagonal: vec3f,
}

fn add_scaled(a: SpatialVector, b: SpatialVector, factor: f32) -> SpatialVector {
    return SpatialVector(a.linear + b.linear * factor, a.angular + b.angular * factor);
}

// A twist at `arm` from its own point.
fn carried_to(twist: SpatialVector, arm: vec3f) -> SpatialVector {
    return SpatialVector(twist.linear + cross(twist.angular, arm), twist.angular);
}

// A wrench that acts at `arm` from the point that it is to be taken about.
fn acting_at(wrench: SpatialVector, arm: vec3f) -> SpatialVector {
    return SpatialVector(wrench.linear, wrench.angular + cross(arm, wrench.linear));
}

fn add_symmetric(a: Symmetric, b: Symmetric, factor: f32) -> Symmetric {
    return Symmetric(a.diagonal + b.diagonal * factor, a.off_diagonal + b.off_diagonal * factor);
}

fn outer_product(v: vec3f) -> Symmetric {
    return Symmetric(v * v, v.yzx * v.zxy);
}

fn times(matrix: Symmetric, v: vec3f) -> vec3f {
    return matrix.diagonal * v + matrix.off_diagonal.zxy * v.yzx + matrix.off_diagonal.yzx * v.zxy;
}

fn trace(matrix: Symmetric) -> f32 {
    return dot(matrix.diagonal, vec3f(1.0));
}

// The mean tension, and the most that bending, sliding and twisting add anywhere. `gyration` is the
// face's second moment over its area.
fn stress_components(normal: vec3f, gyration: Symmetric, stress: SpatialVector) -> vec4f {
    let tension = dot(stress.linear, normal);
    let slope = cross(normal, stress.angular);
    return vec4f(
        tension,
        sqrt(abs(3.0 * dot(slope, times(gyration, slope)))),
        length(stress.linear - normal * tension),
        abs(dot(stress.angular, normal)) * sqrt(trace(gyration)),
    );
}

// The utilisations in tension, compression and shear. `strengths` has those three, and then the
// friction by which the shear strength grows with the pressure (Mohr-Coulomb).
fn failure_criterion(components: vec4f, strengths: vec4f) -> vec3f {
    let tension = components.x;
    let stresses = vec3f(components.y + tension, components.y - tension, components.z + components.w);
    return stresses / (strengths.xyz - vec3f(0.0, 0.0, strengths.w * min(tension, 0.0)));
}

fn max3(v: vec3f) -> f32 {
    return max(v.x, max(v.y, v.z));
}
