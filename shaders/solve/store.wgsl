// Stores the solved impulses in their contacts, for the next warm start, and adds them up by piece.

// The total is in fixed point, so that it does not depend on the order of the threads.
struct PieceImpulse {
    largest: atomic<u32>,
    total_low: atomic<u32>,
    total_high: atomic<u32>,
}

var<storage, read> hulls: array<Hull>;
var<storage, read> sort_items: array<vec2u>;
var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> constraint_impulses: array<ContactImpulses>;
var<storage, read> warm_starts: array<WarmStart>;
var<storage, read_write> contact_headers: array<ContactHeader>;
var<storage, read_write> impulses: array<ContactImpulses>;
var<storage, read_write> piece_impulses: array<PieceImpulse>;

const WORD = 4294967296.0;

fn add_piece_impulse(hull: u32, impulse: f32) {
    if hull == counts.ground_hull { return; }
    let piece = hulls[hull].piece;
    let units = impulse / hulls[hull].piece_mass * IMPULSE_UNITS;
    let high = floor(units / WORD);
    let low = u32(units - high * WORD);
    let carry = u32(atomicAdd(&piece_impulses[piece].total_low, low) > ~low);
    if u32(high) + carry > 0u {
        atomicAdd(&piece_impulses[piece].total_high, u32(high) + carry);
    }
    atomicMax(&piece_impulses[piece].largest, bitcast<u32>(impulse));
}

@compute @workgroup_size(64)
fn store_impulses(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    let contact_id = sort_items[i].y;
    let total = warm_starts[i].total_normal_impulse;
    var kept = constraint_impulses[i];
    if (constraints[i].flags & IMPACT) != 0u {
        kept = ContactImpulses();
    }
    impulses[contact_id] = kept;
    contact_headers[contact_id].last_impulse = total;
    if total > 0.0 {
        add_piece_impulse(contact_headers[contact_id].a, total);
        add_piece_impulse(contact_headers[contact_id].b, total);
    }
}
