// Hands the rows' impulses back to their contacts and on to their pieces.

// The total is in fixed point, so that it does not depend on the order of the threads.
struct PieceLoad {
    largest: atomic<u32>,
    total_low: atomic<u32>,
    total_high: atomic<u32>,
}

var<storage, read> hulls: array<Hull>;
var<storage, read> sort_items: array<vec2u>;
var<storage, read> rows: array<Row>;
var<storage, read> row_impulses: array<Impulses>;
var<storage, read> row_pushes: array<Push>;
var<storage, read_write> links: array<Link>;
var<storage, read_write> impulses: array<Impulses>;
var<storage, read_write> piece_loads: array<PieceLoad>;

// In the impulse that changes the piece's speed by 1 m/s.
const LOAD_UNITS: f32 = 16777216.0;
const WORD = 4294967296.0;

fn load_piece(hull: u32, impulse: f32) {
    if hull == world.ground_hull { return; }
    let piece = hulls[hull].piece;
    let units = impulse / hulls[hull].piece_mass * LOAD_UNITS;
    let high = floor(units / WORD);
    let low = u32(units - high * WORD);
    let carry = u32(atomicAdd(&piece_loads[piece].total_low, low) > ~low);
    if u32(high) + carry > 0u {
        atomicAdd(&piece_loads[piece].total_high, u32(high) + carry);
    }
    atomicMax(&piece_loads[piece].largest, bitcast<u32>(impulse));
}

@compute @workgroup_size(64)
fn store_impulses(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let contact = sort_items[i].y;
    let total = row_pushes[i].total;
    var kept = row_impulses[i];
    if (rows[i].flags & IMPACT) != 0u {
        kept = Impulses();
    }
    impulses[contact] = kept;
    links[contact].last_impulse = total;
    if total > 0.0 {
        load_piece(links[contact].a, total);
        load_piece(links[contact].b, total);
    }
}
