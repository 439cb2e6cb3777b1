// The arguments of a dispatch. This file is part of every shader.

struct Args {
    // The number of threads asked for. A dispatch rounds it up to whole workgroups.
    count: u32,
    // Each kernel's comment says what `x`, `y` and `z` mean to it.
    x: u32,
    y: u32,
    z: u32,
}

var<immediate> args: Args;

// An axis holds only 65,535 workgroups, so large dispatches wrap into rows.
const THREADS_PER_ROW = 2097152u;

// Zero, or the number of the command that has closed the gate (`gpu/compute/gate.rs`). No kernel changes
// anything then.
var<uniform> gate: u32;

// Behind a closed gate, every thread lies beyond the end of its work.
fn thread(id: vec3u) -> u32 {
    return select(0x10000000u, id.x + id.y * THREADS_PER_ROW, gate == 0u);
}

// The arguments of an indirect dispatch.
fn workgroups_for(threads: u32, workgroup_size: u32) -> vec3u {
    let across = (min(threads, THREADS_PER_ROW) + workgroup_size - 1u) / workgroup_size;
    return vec3u(across, (threads + THREADS_PER_ROW - 1u) / THREADS_PER_ROW, 1u);
}
