// Sums of six components, whose terms come in an order that varies. They are added in fixed point, so that they
// repeat. A kernel that adds runs twice: the first pass, with `args.x` zero, finds the scale of each sum.

struct FixedSum {
    // The bits of the largest component of each half, and the number of terms.
    bounds: array<atomic<u32>, 2>,
    terms: atomic<u32>,
    // Any bits that its terms have set.
    flags: atomic<u32>,
    components: array<atomic<i32>, 6>,
}

// One for each piece or each body. The host clears them before a first pass.
var<storage, read_write> fixed_sums: array<FixedSum>;

// A sum's terms add up to no more than this.
const FIXED_POINT_RANGE = 1073741824.0;

fn add_to_sum(sum: u32, term: SpatialVector) {
    if args.x == 0u {
        atomicMax(&fixed_sums[sum].bounds[0], bitcast<u32>(max3(abs(term.linear))));
        atomicMax(&fixed_sums[sum].bounds[1], bitcast<u32>(max3(abs(term.angular))));
        atomicAdd(&fixed_sums[sum].terms, 1u);
        return;
    }
    let linear = vec3i(round(term.linear / unit_of(sum, 0u)));
    let angular = vec3i(round(term.angular / unit_of(sum, 1u)));
    for (var axis = 0u; axis < 3u; axis++) {
        atomicAdd(&fixed_sums[sum].components[axis], linear[axis]);
        atomicAdd(&fixed_sums[sum].components[3u + axis], angular[axis]);
    }
}

fn has_terms(sum: u32) -> bool {
    return atomicLoad(&fixed_sums[sum].terms) != 0u;
}

fn unit_of(sum: u32, half: u32) -> f32 {
    let bound = bitcast<f32>(atomicLoad(&fixed_sums[sum].bounds[half]));
    return max(bound * (f32(atomicLoad(&fixed_sums[sum].terms)) / FIXED_POINT_RANGE), 1e-30);
}

fn half_of(sum: u32, half: u32) -> vec3f {
    let units = vec3i(
        atomicLoad(&fixed_sums[sum].components[3u * half]),
        atomicLoad(&fixed_sums[sum].components[3u * half + 1u]),
        atomicLoad(&fixed_sums[sum].components[3u * half + 2u]),
    );
    return vec3f(units) * unit_of(sum, half);
}

fn total_of(sum: u32) -> SpatialVector {
    return SpatialVector(half_of(sum, 0u), half_of(sum, 1u));
}
