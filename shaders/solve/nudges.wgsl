// Changes of velocity that many rows make to one body at once. They are summed in fixed
// point, because integer sums do not depend on the order of the threads.

struct Nudges {
    // The rows that share the body's mass in this sweep.
    sharers: atomic<u32>,
    // Velocity and then spin, each number as a coarse and a fine part.
    sums: array<atomic<i32>, 12>,
}

var<storage, read_write> nudges: array<Nudges>;

const COARSE = 4096.0;
const FINE = 8192.0;

fn add_vector(body: u32, first: u32, value: vec3f) {
    let scaled = clamp(value * COARSE, vec3f(-1e9), vec3f(1e9));
    let coarse = vec3i(round(scaled));
    let fine = vec3i(round((scaled - vec3f(coarse)) * FINE));
    for (var axis = 0u; axis < 3u; axis++) {
        if coarse[axis] != 0 {
            atomicAdd(&nudges[body].sums[first + axis], coarse[axis]);
        }
        atomicAdd(&nudges[body].sums[first + 3u + axis], fine[axis]);
    }
}

fn add_nudge(body: u32, velocity: vec3f, spin: vec3f) {
    add_vector(body, 0u, velocity);
    add_vector(body, 6u, spin);
}

fn take_vector(body: u32, first: u32) -> vec3f {
    var value: vec3f;
    for (var axis = 0u; axis < 3u; axis++) {
        let coarse = atomicLoad(&nudges[body].sums[first + axis]);
        let fine = atomicLoad(&nudges[body].sums[first + 3u + axis]);
        value[axis] = (f32(coarse) + f32(fine) / FINE) / COARSE;
        atomicStore(&nudges[body].sums[first + axis], 0);
        atomicStore(&nudges[body].sums[first + 3u + axis], 0);
    }
    return value;
}
