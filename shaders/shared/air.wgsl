// The winds of one step, and their drag. `solve/ambient.rs` explains the records.

struct Air {
    first_wave: u32,
    wave_count: u32,
    drag_coefficient: f32,
}

// One Fourier mode of a wind. Its phase is in turns, at the origin.
struct Wave {
    turns_per_metre: vec3f,
    phase: f32,
    amplitude: vec3f,
}

// How a body or a piece feels the wind.
struct Exposure {
    // The diagonal and off-diagonal of the area tensor.
    areas: vec3f,
    air: u32,
    area_products: vec3f,
    waking_force: f32,
}

var<storage, read> airs: array<Air>;
var<storage, read> waves: array<Wave>;

fn air_velocity(air: Air, position: vec3f) -> vec3f {
    var velocity = vec3f(0.0);
    for (var i = air.first_wave; i < air.first_wave + air.wave_count; i++) {
        let turns = dot(waves[i].turns_per_metre, position) + waves[i].phase;
        // A GPU's sine is exact enough only within half a turn of zero.
        velocity += waves[i].amplitude * sin(2.0 * PI * (turns - round(turns)));
    }
    return velocity;
}

// Quadratic drag. The flow and the force are in the axes of frame 0.
fn drag(exposure: Exposure, flow: vec3f) -> vec3f {
    let products = exposure.area_products;
    let facing = exposure.areas * flow + products.zxy * flow.yzx + products.yzx * flow.zxy;
    // Half of the surface faces the wind.
    return facing * (0.25 * AIR_DENSITY * airs[exposure.air].drag_coefficient * length(flow));
}
