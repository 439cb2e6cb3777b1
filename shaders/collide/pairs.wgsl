// Each leaf finds the later leaves that it meets. Counting first gives pairs a stable order.

var<storage, read> nodes: array<Node>;
var<storage, read> boxes: array<Node>;
var<storage, read> bodies: array<Body>;
var<storage, read> old_pairs: array<Pair>;
var<storage, read> old_pair_ranges: array<vec2u>;
var<storage, read_write> pairs: array<Pair>;
// For each hull, the start and the number of the pairs that it found.
var<storage, read_write> pair_ranges: array<vec2u>;
var<storage, read_write> first_partners: array<u32>;
var<storage, read_write> scan_values: array<u32>;
var<storage, read_write> counters: Counters;

// So many partners are noted while counting, which spares most leaves a second search.
const NOTED_PARTNERS = 16u;

struct Search {
    leaf: u32,
    hull: u32,
    // Where its pairs go; NONE while counting.
    start: u32,
    found: u32,
}

fn add_partner(search: ptr<function, Search>, partner: u32) {
    let s = *search;
    if s.start == NONE {
        if s.found < NOTED_PARTNERS {
            first_partners[s.found * world.ground_hull + s.leaf] = partner;
        }
    } else if s.start + s.found < world.pair_capacity {
        pairs[s.start + s.found] = Pair(min(s.hull, partner), max(s.hull, partner), NONE, 0u, s.hull ^ partner);
    }
    (*search).found++;
}

// Contacts among sleepers are not searched for. They are handed on, to keep their impulses.
fn add_dormant_partners(search: ptr<function, Search>) {
    let hull = (*search).hull;
    let range = old_pair_ranges[hull];
    for (var i = range.x; i < range.x + range.y; i++) {
        let pair = old_pairs[i];
        let partner = pair.a + pair.b - hull;
        let other = boxes[partner];
        let sleeps = ((bodies[boxes[hull].body].flags | bodies[other.body].flags) & ASLEEP) != 0u;
        if pair.contact != NONE && (other.tag & 1u) == 0u && sleeps {
            add_partner(search, partner);
        }
    }
}

fn find_partners(search: ptr<function, Search>) {
    let own = nodes[(*search).leaf];
    if (own.tag & 1u) == 0u {
        add_dormant_partners(search);
    } else if own.low.y - 0.5 * world.margin < world.ground_height {
        add_partner(search, world.ground_hull);
    }

    // `next` is the first leaf not yet dealt with, and the node at hand starts there.
    var next = (*search).leaf + 1u;
    var level = firstTrailingBit(next) / 2u;
    while next < world.ground_hull {
        let node = nodes[level_start(level) + (next >> (2u * level))];
        let meets = all(node.low <= own.high) & all(own.low <= node.high)
            & (node.body != own.body) & (((node.tag | own.tag) & 1u) != 0u);
        if meets & (level == 0u) {
            add_partner(search, node.tag >> 1u);
        }
        let descend = meets & (level > 0u);
        next += select(1u << (2u * level), 0u, descend);
        level = select(firstTrailingBit(next) / 2u, level - 1u, descend);
    }
}

@compute @workgroup_size(64)
fn count_pairs(@builtin(global_invocation_id) id: vec3u) {
    let leaf = thread(id);
    if leaf >= args.count { return; }
    var search = Search(leaf, nodes[leaf].tag >> 1u, NONE, 0u);
    find_partners(&search);
    scan_values[leaf] = search.found;
    pair_ranges[search.hull].y = search.found;
}

@compute @workgroup_size(64)
fn write_pairs(@builtin(global_invocation_id) id: vec3u) {
    let leaf = thread(id);
    if leaf >= args.count { return; }
    var search = Search(leaf, nodes[leaf].tag >> 1u, scan_values[leaf], 0u);
    let count = pair_ranges[search.hull].y;
    pair_ranges[search.hull].x = search.start;
    if leaf == args.count - 1u {
        atomicStore(&counters.pairs, search.start + count);
    }
    if count > NOTED_PARTNERS {
        find_partners(&search);
    }
    while search.found < count {
        add_partner(&search, first_partners[search.found * world.ground_hull + leaf]);
    }
}
