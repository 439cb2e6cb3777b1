// What joints and contacts ask of bodies. Many threads may ask in any order, and `apply_requests` then has the
// only one that writes a body. It leaves the requests as zeros.

struct BodyRequest {
    flags: atomic<u32>,
    // One more than the body that it is to pass through.
    host: atomic<u32>,
    // The bits of the depth of its deepest overlap.
    depth: atomic<u32>,
}

const TO_WAKE = 1u;
// The body's hull has a new shape.
const RESHAPED = 2u;
// The body has just come from the layer before, and may lie inside another.
const TAKEN_OVER = 4u;

var<storage, read_write> body_requests: array<BodyRequest>;

fn request(body: u32, flags: u32) {
    if body != counts.ground_body && !has_request(body, flags) { atomicOr(&body_requests[body].flags, flags); }
}

fn has_request(body: u32, flags: u32) -> bool {
    return (atomicLoad(&body_requests[body].flags) & flags) == flags;
}

// The filter lasts until the two are clear. Of several hosts, the highest is taken.
fn request_filter(body: u32, host: u32) {
    if body != host && (bodies[body].flags & STATIC) == 0u { atomicMax(&body_requests[body].host, host + 1u); }
}
