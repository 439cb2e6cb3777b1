// Inertia tensors, and other symmetric ones.

fn rotated_tensor(rotation: vec4f, tensor: Symmetric) -> Symmetric {
    let rows = to_matrix(inverse(rotation));
    let images = mat3x3f(times(tensor, rows[0]), times(tensor, rows[1]), times(tensor, rows[2]));
    return Symmetric(
        vec3f(dot(rows[0], images[0]), dot(rows[1], images[1]), dot(rows[2], images[2])),
        vec3f(dot(rows[1], images[2]), dot(rows[2], images[0]), dot(rows[0], images[1])),
    );
}

// An inertia tensor, as the rotation from its principal axes and its moments about those.
struct PrincipalInertia {
    axes: vec4f,
    moments: vec3f,
}

fn inverse_inertia(inertia: PrincipalInertia, rotation: vec4f) -> Symmetric {
    return rotated_tensor(compose(rotation, inertia.axes), Symmetric(1.0 / inertia.moments, vec3f(0.0)));
}

// The rotation that takes X to Y, Y to Z and Z to X.
const NEXT_AXES = vec4f(0.5);

// The cyclic Jacobi method, as in `solve/bodies.rs`. The moments come in rising order. Each round turns
// about Z and then renames the axes, since Direct3D's FXC cannot store to a vector at a varying index.
fn principal_inertia(tensor: Symmetric) -> PrincipalInertia {
    let scale = max(trace(tensor), 1e-36);
    var moments = tensor.diagonal / scale;
    var products = tensor.off_diagonal / scale;
    var axes = vec4f(0.0, 0.0, 0.0, 1.0);
    for (var round = 0u; round < 15u; round++) {
        if abs(products.z) > 1e-9 {
            let difference = moments.x - moments.y;
            let root = length(vec2f(difference, 2.0 * products.z));
            let tangent = 2.0 * products.z / (difference + select(-root, root, difference >= 0.0));
            let cosine = inverseSqrt(1.0 + tangent * tangent);
            moments += vec3f(tangent, -tangent, 0.0) * products.z;
            products =
                cosine * vec3f(products.x - tangent * products.y, products.y + tangent * products.x, 0.0);
            axes = compose(axes, normalize(vec4f(0.0, 0.0, tangent * cosine, 1.0 + cosine)));
        }
        moments = moments.yzx;
        products = products.yzx;
        axes = compose(axes, NEXT_AXES);
    }
    for (var round = 0u; round < 2u && moments.z < max(moments.x, moments.y); round++) {
        moments = moments.yzx;
        axes = compose(axes, NEXT_AXES);
    }
    if moments.x > moments.y {
        moments = moments.yxz;
        axes = compose(axes, vec4f(0.0, 0.0, 1.0, 1.0));
    }
    return PrincipalInertia(normalize(axes), max(moments, vec3f(MIN_MOMENT_RATIO * moments.z)) * scale);
}
