// Constraint graph colouring: no two contacts of one colour move the same body. A contact keeps its
// colour for as long as it moves the same bodies.

var<storage, read> bodies: array<Body>;
var<storage, read> woken_islands: array<u32>;
var<storage, read_write> contact_headers: array<ContactHeader>;
var<storage, read_write> body_colouring: array<BodyColouring>;
var<storage, read_write> uncoloured: array<u32>;
var<storage, read_write> counters: Counters;
var<storage, read_write> sort_items: array<vec2u>;
var<storage, read> scan_values: array<u32>;

// The colour of the slots beyond the last contact, which sorts them last.
const VACANT = COLOUR_SLOTS - 1u;

// A scene at rest is not solved, so its contacts stay as they are.
fn contact_count() -> u32 {
    if atomicLoad(&counters.any_awake) == 0u { return 0u; }
    return min(args.count, atomicLoad(&counters.contacts));
}

fn count_if_dynamic(body: u32) -> u32 {
    let flags = bodies[body].flags;
    var is_dynamic = is_awake(flags);
    if (flags & ASLEEP) != 0u {
        is_dynamic = woken_islands[bodies[body].island] != 0u;
    }
    if is_dynamic {
        atomicAdd(&body_colouring[body].contacts, 1u);
    }
    return u32(is_dynamic);
}

@compute @workgroup_size(64)
fn count_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= contact_count() { return; }
    let header = contact_headers[i];
    let mask = count_if_dynamic(header.body_a) | (count_if_dynamic(header.body_b) << 1u);
    if mask != header.dynamic_mask {
        contact_headers[i].dynamic_mask = mask;
        contact_headers[i].colour = UNCOLOURED;
    }
}

// The bodies that a contact can move. If there is only one, it is returned twice.
fn dynamic_bodies(header: ContactHeader) -> vec2u {
    return vec2u(
        select(header.body_b, header.body_a, (header.dynamic_mask & 1u) != 0u),
        select(header.body_a, header.body_b, (header.dynamic_mask & 2u) != 0u),
    );
}

// A bijective hash of the pair's index, so that no two are equal. It is higher in each later round.
fn priority(header: ContactHeader, round: u32) -> u32 {
    let mask = (1u << PAIR_BITS) - 1u;
    var bits = (header.pair * 0x9e3779b1u) & mask;
    bits = ((bits ^ (bits >> 13u)) * 0x85ebca6bu) & mask;
    return ((round + 1u) << PAIR_BITS) | bits;
}

fn post_priority(header: ContactHeader, round: u32) {
    let ends = dynamic_bodies(header);
    atomicMax(&body_colouring[ends.x].priorities[round % 2u], priority(header, round));
    atomicMax(&body_colouring[ends.y].priorities[round % 2u], priority(header, round));
}

fn claim(ends: vec2u, colour: u32) {
    atomicOr(&body_colouring[ends.x].colours, 1u << colour);
    atomicOr(&body_colouring[ends.y].colours, 1u << colour);
}

@compute @workgroup_size(64)
fn keep_colours(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= contact_count() { return; }
    let header = contact_headers[i];
    let ends = dynamic_bodies(header);
    let busiest = max(
        atomicLoad(&body_colouring[ends.x].contacts), atomicLoad(&body_colouring[ends.y].contacts),
    );
    if header.dynamic_mask == 0u {
        contact_headers[i].colour = SLEEPING;
    } else if busiest > MAX_COLOURED_CONTACTS {
        contact_headers[i].colour = OVERFLOW;
    } else if header.colour < COLOURS {
        claim(ends, header.colour);
    } else {
        contact_headers[i].colour = UNCOLOURED;
        uncoloured[atomicAdd(&counters.uncoloured, 1u)] = i;
        post_priority(header, 0u);
    }
}

// Round `args.x` of parallel colouring (Jones and Plassmann 1993): a contact with the highest
// priority on both of its bodies takes their lowest free colour, and the others try again. A
// contact with scenery takes the highest free colour, so that it is solved last in a sweep.
@compute @workgroup_size(64)
fn assign_colours(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.uncoloured)) { return; }
    let i = uncoloured[thread(id)];
    let header = contact_headers[i];
    if header.colour != UNCOLOURED { return; }
    let ends = dynamic_bodies(header);
    let highest = max(
        atomicLoad(&body_colouring[ends.x].priorities[args.x % 2u]),
        atomicLoad(&body_colouring[ends.y].priorities[args.x % 2u]),
    );
    if highest != priority(header, args.x) {
        post_priority(header, args.x + 1u);
        return;
    }
    let free = ~(atomicLoad(&body_colouring[ends.x].colours)
        | atomicLoad(&body_colouring[ends.y].colours));
    if free == 0u {
        contact_headers[i].colour = OVERFLOW;
    } else {
        let immovable = immovable_body(header);
        let colour = select(
            firstTrailingBit(free),
            firstLeadingBit(free),
            is_scenery(immovable, bodies[immovable].flags),
        );
        contact_headers[i].colour = colour;
        claim(ends, colour);
    }
    if atomicAdd(&counters.coloured, 1u) + 1u == atomicLoad(&counters.uncoloured) {
        atomicStore(&counters.colouring_rounds, args.x + 1u);
    }
}

@compute @workgroup_size(64)
fn make_keys(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    sort_items[i] = vec2u(select(VACANT, contact_headers[i].colour, i < contact_count()), i);
}

// The sort, over `args.x` tiles, has left each colour's start in its scanned histogram.
@compute @workgroup_size(64)
fn store_colour_starts(@builtin(global_invocation_id) id: vec3u) {
    let colour = thread(id);
    if colour >= args.count { return; }
    counters.colour_starts[colour] = scan_values[colour * args.x];
}
