// Adds up each piece's contact impulses, for the next frame.

// The total is in fixed point, so that it does not depend on the order of the threads.
struct PieceImpulse {
    largest: atomic<u32>,
    total_low: atomic<u32>,
    total_high: atomic<u32>,
}

var<storage, read_write> piece_impulses: array<PieceImpulse>;

const WORD = 4294967296.0;

fn add_piece_impulse(piece: u32, mass: f32, impulse: f32) {
    if piece == counts.ground_body { return; }
    let units = impulse / mass * IMPULSE_UNITS;
    let high = floor(units / WORD);
    let low = u32(units - high * WORD);
    let carry = u32(atomicAdd(&piece_impulses[piece].total_low, low) > ~low);
    if u32(high) + carry > 0u {
        atomicAdd(&piece_impulses[piece].total_high, u32(high) + carry);
    }
    atomicMax(&piece_impulses[piece].largest, bitcast<u32>(impulse));
}
