// One substep of a body's rotation under no torque, by splitting (Dullweber, Leimkuhler and
// McLachlan 1997). With principal moments I₁ ≤ I₂ ≤ I₃ and angular momentum L, the energy is
//
//   |L|² / 2I₂  +  L₁² (1/I₁ - 1/I₂) / 2  +  L₃² (1/I₃ - 1/I₂) / 2
//
// and each term alone is a steady rotation: about L, about X and about Z. So angular momentum is
// kept exactly, and a rod or a disc is exact at any speed. Other bodies nutate, with a small error
// in energy that is scaled away. Moments and momenta here are divided by I₂.

struct FreeRotation {
    // Both are in the principal frame.
    angular_velocity: vec3f,
    rotation: vec4f,
}

// The sine and the cosine of half an angle, by their series: a device's own are coarse near zero.
// Both may have the wrong sign, which is the same rotation.
fn half_angle(angle: f32) -> vec2f {
    let half = 0.5 * angle - PI * round(0.5 * angle / PI);
    let square = half * half;
    var series = 1.0 - square / vec2f(110.0, 90.0);
    series = 1.0 - square / vec2f(72.0, 56.0) * series;
    series = 1.0 - square / vec2f(42.0, 30.0) * series;
    series = 1.0 - square / vec2f(20.0, 12.0) * series;
    series = 1.0 - square / vec2f(6.0, 2.0) * series;
    return series * vec2f(half, 1.0);
}

// Rotates a point of the plane clockwise, by an angle with this sine and cosine.
fn turn_back(point: vec2f, by: vec2f) -> vec2f {
    return vec2f(point.x * by.y + point.y * by.x, point.y * by.y - point.x * by.x);
}

fn doubled(half: vec2f) -> vec2f {
    return vec2f(2.0 * half.x * half.y, 1.0 - 2.0 * half.x * half.x);
}

// `moments` has I₁ and I₃.
fn rotate_freely(angular_velocity: vec3f, moments: vec2f, time: f32) -> FreeRotation {
    let inertia = vec3f(moments.x, 1.0, moments.y);
    let rates = 1.0 / moments - 1.0;
    var momentum = inertia * angular_velocity;
    let energy = dot(momentum, angular_velocity);
    let size = length(momentum);
    let precession = half_angle(size * time);
    var q = vec4f(momentum * (precession.x / max(size, 1e-30)), precession.y);

    // Nutation that needs more parts than allowed is slowed, where no frame rate could show it.
    let parts = max(ceil(sqrt(abs(rates.x * rates.y)) * size * (time / MAX_NUTATION)), 1.0);
    let factors = rates * (time / parts) * vec2f(1.0, 0.5);
    var remaining = u32(min(parts, f32(MAX_NUTATION_PARTS)));
    loop {
        turn_about_z(&momentum, &q, factors.y);
        let half = half_angle(momentum.x * factors.x);
        momentum = vec3f(momentum.x, turn_back(momentum.yz, doubled(half)));
        q = vec4f(turn_back(q.xw, half), turn_back(q.yz, half)).xzwy;
        turn_about_z(&momentum, &q, factors.y);
        continuing { remaining--; break if i32(remaining) <= 0; }
    }
    let after = momentum / inertia;
    return FreeRotation(after * sqrt(energy / max(dot(momentum, after), 1e-30)), q);
}

fn turn_about_z(momentum: ptr<function, vec3f>, q: ptr<function, vec4f>, factor: f32) {
    let half = half_angle((*momentum).z * factor);
    *momentum = vec3f(turn_back((*momentum).xy, doubled(half)), (*momentum).z);
    *q = vec4f(turn_back((*q).xy, half), turn_back((*q).zw, half));
}
