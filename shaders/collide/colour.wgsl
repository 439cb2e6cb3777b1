// Decides which bodies move in this step, and colours the contacts so that no two of one
// colour move the same body. Contacts keep their colours from step to step.

var<storage, read> bodies: array<Body>;
var<storage, read> joints: array<Joint>;
var<storage, read_write> links: array<Link>;
var<storage, read_write> tallies: array<Tally>;
var<storage, read_write> uncoloured: array<u32>;
var<storage, read_write> counters: Counters;
var<storage, read_write> sort_items: array<vec2u>;
var<storage, read> scan_values: array<u32>;

// A body with more contacts would need as many colours, each a dispatch with little in it.
const MAX_COLOURED_CONTACTS = 20u;
const PAIR_BITS = 25u;

fn contact_count() -> u32 {
    return min(args.count, atomicLoad(&counters.contacts));
}

fn wake_if_touched(body: u32, by: u32) {
    if (bodies[body].flags & ASLEEP) != 0u && is_moving(bodies[by].flags) {
        atomicStore(&tallies[bodies[body].island].woken, 1u);
    }
}

// A whole island wakes at once, or a sleeping neighbour would stop a blow like a wall.
@compute @workgroup_size(64)
fn wake_islands(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= contact_count() { return; }
    wake_if_touched(links[i].body_a, links[i].body_b);
    wake_if_touched(links[i].body_b, links[i].body_a);
}

@compute @workgroup_size(64)
fn wake_jointed(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if joints[i].row_count == 0u { return; }
    wake_if_touched(joints[i].body_a, joints[i].body_b);
    wake_if_touched(joints[i].body_b, joints[i].body_a);
}

fn count_if_mobile(body: u32) -> u32 {
    let flags = bodies[body].flags;
    var mobile = is_awake(flags);
    if (flags & ASLEEP) != 0u {
        mobile = atomicLoad(&tallies[bodies[body].island].woken) != 0u;
    }
    if mobile {
        atomicAdd(&tallies[body].contacts, 1u);
    }
    return u32(mobile);
}

@compute @workgroup_size(64)
fn count_contacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= contact_count() { return; }
    links[i].mobile = count_if_mobile(links[i].body_a) | (count_if_mobile(links[i].body_b) << 1u);
}

// The bodies that a contact can move. With only one, it stands twice.
fn mobile_bodies(link: Link) -> vec2u {
    return vec2u(
        select(link.body_b, link.body_a, (link.mobile & 1u) != 0u),
        select(link.body_a, link.body_b, (link.mobile & 2u) != 0u),
    );
}

// A shuffle of the pair's number, so that no two are equal, and higher in each later round.
fn priority(link: Link, round: u32) -> u32 {
    let mask = (1u << PAIR_BITS) - 1u;
    var bits = (link.pair * 0x9e3779b1u) & mask;
    bits = ((bits ^ (bits >> 13u)) * 0x85ebca6bu) & mask;
    return ((round + 1u) << PAIR_BITS) | bits;
}

fn bid(link: Link, round: u32) {
    let ends = mobile_bodies(link);
    atomicMax(&tallies[ends.x].bids[round % 2u], priority(link, round));
    atomicMax(&tallies[ends.y].bids[round % 2u], priority(link, round));
}

fn claim(ends: vec2u, colour: u32) {
    atomicOr(&tallies[ends.x].colours, 1u << colour);
    atomicOr(&tallies[ends.y].colours, 1u << colour);
}

@compute @workgroup_size(64)
fn keep_colours(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= contact_count() { return; }
    let link = links[i];
    let ends = mobile_bodies(link);
    let busiest = max(atomicLoad(&tallies[ends.x].contacts), atomicLoad(&tallies[ends.y].contacts));
    let changed = ((bodies[ends.x].flags | bodies[ends.y].flags) & CHANGED) != 0u;
    if link.mobile == 0u {
        links[i].colour = DORMANT;
    } else if busiest > MAX_COLOURED_CONTACTS {
        links[i].colour = SHARED;
    } else if link.colour < COLOURS && !changed {
        claim(ends, link.colour);
    } else {
        links[i].colour = UNCOLOURED;
        uncoloured[atomicAdd(&counters.listed, 1u)] = i;
        bid(link, 0u);
    }
}

// Round `args.x` of Jones and Plassmann's method: the highest bidder on both of its bodies
// takes their lowest free colour, and the others bid again. A firm contact takes the highest,
// so that it has the last word in a sweep.
@compute @workgroup_size(64)
fn award_colours(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.listed)) { return; }
    let i = uncoloured[thread(id)];
    let link = links[i];
    if link.colour != UNCOLOURED { return; }
    let ends = mobile_bodies(link);
    let highest = max(atomicLoad(&tallies[ends.x].bids[args.x % 2u]), atomicLoad(&tallies[ends.y].bids[args.x % 2u]));
    if highest != priority(link, args.x) {
        bid(link, args.x + 1u);
        return;
    }
    let free = ~(atomicLoad(&tallies[ends.x].colours) | atomicLoad(&tallies[ends.y].colours));
    if free == 0u {
        links[i].colour = SHARED;
    } else {
        let still = still_body(link);
        let colour = select(firstTrailingBit(free), firstLeadingBit(free), is_firm(still, bodies[still].flags));
        links[i].colour = colour;
        claim(ends, colour);
    }
    atomicAdd(&counters.coloured, 1u);
}

@compute @workgroup_size(64)
fn make_keys(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    sort_items[i] = vec2u(select(VACANT, links[i].colour, i < contact_count()), i);
}

// The sort, over `args.x` tiles, has left each colour's start in its sums.
@compute @workgroup_size(64)
fn note_starts(@builtin(global_invocation_id) id: vec3u) {
    let colour = thread(id);
    if colour >= args.count { return; }
    counters.colour_starts[colour] = scan_values[colour * args.x];
}
