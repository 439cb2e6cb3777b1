// The bursts of one step (`direct/bursts.rs`).

struct Burst {
    position: vec3f,
    radius: f32,
    speed: f32,
    falloff: f32,
    // The share of the burst that falls into the step.
    share: f32,
    // Non-zero in its first step.
    is_starting: u32,
}

// The step's bursts, in order of their selections, and where each selection's start.
var<storage, read> bursts: array<Burst>;
var<storage, read> burst_starts: array<u32>;
// The selections of bursts and then of sinks that each piece is in. The list begins with the start of each piece's row.
var<storage, read> piece_selections: array<u32>;

struct Blast {
    // The velocity that a piece gains in the step.
    velocity: vec3f,
    // The greatest whole change of speed among the bursts that start in it.
    shock_speed: f32,
}

fn blast_on(piece: u32, point: vec3f) -> Blast {
    var blast = Blast();
    for (var i = piece_selections[piece]; i < piece_selections[piece + 1u]; i++) {
        let selection = piece_selections[i];
        for (var k = burst_starts[selection]; k < burst_starts[selection + 1u]; k++) {
            let burst = bursts[k];
            let nearness = 1.0 - distance(point, burst.position) / burst.radius;
            if nearness <= 0.0 { continue; }
            let speed = burst.speed * pow(nearness, burst.falloff);
            blast.velocity += direction_or(point - burst.position, vec3f(0.0, 1.0, 0.0)) * (speed * burst.share);
            blast.shock_speed = max(blast.shock_speed, abs(speed) * f32(burst.is_starting));
        }
    }
    return blast;
}
