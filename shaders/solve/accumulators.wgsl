// Jacobi accumulators: the velocity changes that many constraints make to one body at once. They
// are summed in fixed point, because integer sums do not depend on the order of the threads.

struct Accumulator {
    // The number of constraints among which the body's mass is split in this sweep. Zero means that
    // there is nothing to apply.
    split_count: atomic<u32>,
    // The linear and then the angular velocity, each as a coarse vector and a fine one.
    sums: array<atomic<i32>, 12>,
}

var<storage, read_write> accumulators: array<Accumulator>;

// Coarse units per m/s or rad/s, and fine units per coarse unit.
const COARSE = 4096.0;
const FINE = 8192.0;

struct FixedPoint {
    coarse: vec3i,
    fine: vec3i,
}

fn to_fixed_point(value: vec3f) -> FixedPoint {
    let scaled = clamp(value * COARSE, vec3f(-1e9), vec3f(1e9));
    let coarse = vec3i(round(scaled));
    return FixedPoint(coarse, vec3i(round((scaled - vec3f(coarse)) * FINE)));
}

fn add_vector(body: u32, first: u32, value: vec3f) {
    let parts = to_fixed_point(value);
    for (var axis = 0u; axis < 3u; axis++) {
        if parts.coarse[axis] != 0 {
            atomicAdd(&accumulators[body].sums[first + axis], parts.coarse[axis]);
        }
        atomicAdd(&accumulators[body].sums[first + 3u + axis], parts.fine[axis]);
    }
}

fn accumulate(body: u32, velocity: vec3f, angular_velocity: vec3f) {
    add_vector(body, 0u, velocity);
    add_vector(body, 6u, angular_velocity);
}

// Returns a sum, and resets it.
fn take_vector(body: u32, first: u32) -> vec3f {
    var value: vec3f;
    for (var axis = 0u; axis < 3u; axis++) {
        let coarse = atomicLoad(&accumulators[body].sums[first + axis]);
        let fine = atomicLoad(&accumulators[body].sums[first + 3u + axis]);
        value[axis] = (f32(coarse) + f32(fine) / FINE) / COARSE;
        atomicStore(&accumulators[body].sums[first + axis], 0);
        atomicStore(&accumulators[body].sums[first + 3u + axis], 0);
    }
    return value;
}
