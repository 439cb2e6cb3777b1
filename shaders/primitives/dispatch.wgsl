// What every kernel is told about its dispatch.

struct Args {
    // The threads that were asked for. A dispatch rounds this up.
    count: u32,
    // What these mean is up to the kernel.
    x: u32,
    y: u32,
    z: u32,
}

var<immediate> args: Args;

// An axis holds only 65,535 workgroups, so large dispatches wrap into rows.
const THREADS_A_ROW = 2097152u;

fn thread(id: vec3u) -> u32 {
    return id.x + id.y * THREADS_A_ROW;
}
