// Which bars the ties stand for, as bodies split and ties snap (`solve/ties.rs`).
//
// Ties take their slots, and bars their places in lists, in an order that varies. Each choice is by distance and
// then by bond, and each sum is in fixed point, so no result depends on that.

// The states of a bar. The others are `FOLLOWS` plus its leader's bond, and `LEADS` plus its tie's slot.
const FREE = 0u;
// The bar has let go for good.
const SPENT = 1u;
const FOLLOWS = 2u;
const LEADS = 0x80000000u;

// The bars between two bodies. The array is a hash table with linear probing.
struct BarGroup {
    // One more than the bond of any of them, and than the place of the last that was listed.
    bond: atomic<u32>,
    last: atomic<u32>,
    flags: atomic<u32>,
}

const HAS_CHANGED = 1u;
const HAS_NEW_BARS = 2u;

var<storage, read> bodies: array<Body>;
var<storage, read_write> joints: array<Joint>;
var<storage, read> joint_states: array<JointState>;
var<storage, read_write> bar_states: array<u32>;
var<storage, read_write> bar_groups: array<BarGroup>;
// Each is a bond, and one more than the place of its group's bar before it.
var<storage, read_write> listed_bars: array<vec2u>;
var<storage, read_write> vacant_ties: array<u32>;

// The two bodies that a bond lies between, the lower first. `NONE` stands for all that is static or kinematic.
fn pair_of(bond: u32) -> vec2u {
    let pieces = bond_shapes[bond].pieces;
    let ends = vec2u(piece_bodies[pieces.x], piece_bodies[pieces.y]);
    let is_static = (vec2u(bodies[ends.x].flags, bodies[ends.y].flags) & vec2u(STATIC)) != vec2u(0u);
    let pair = select(ends, vec2u(NONE), is_static);
    return vec2u(min(pair.x, pair.y), max(pair.x, pair.y));
}

fn is_chip(piece: u32) -> bool {
    return (body_flags_of(piece) & STATIC) == 0u
        && cluster_records[piece_bodies[piece]].pieces <= piece_shapes[piece].max_chip_pieces;
}

// A piece that a tie has lain on keeps its bars even as a chip, so a hinge survives a second crack beside it.
fn holds_bars(piece: u32) -> bool {
    if piece == ground_piece() { return true; }
    return (!is_chip(piece) || ((atomicLoad(&tied_pieces[piece / 32u]) >> (piece % 32u)) & 1u) != 0u)
        && bodies[piece_bodies[piece]].ignored_body == NONE && (body_flags_of(piece) & ABSENT) == 0u;
}

fn can_tie(bond: u32) -> bool {
    let pair = pair_of(bond);
    return pair.x != pair.y && holds_bars(bond_shapes[bond].pieces.x) && holds_bars(bond_shapes[bond].pieces.y);
}

// The opening at which a bar lets go.
fn stretch_of(bond: u32) -> f32 {
    let pieces = bond_shapes[bond].pieces;
    return bond_materials[bond].stretch * select(1.0, PULL_OUT_SHARE, is_chip(pieces.x) && is_chip(pieces.y));
}

// The face's offset from the centre of its first piece's cell, at frame 0.
fn rest_place(bond: u32, cell: vec3i) -> vec3f {
    let piece = bond_shapes[bond].pieces.x;
    return vec3f(piece_shapes[piece].cell - cell) + (piece_shapes[piece].centre + bond_shapes[bond].arm_a);
}

// How far apart two bodies have carried a face that they shared at frame 0.
fn opening_of(bond: u32, pair: vec2u) -> f32 {
    let cell = bodies[pair.x].cell;
    var other = rest_place(bond, cell);
    if pair.y != NONE { other = carried_place(bond, pair.y, cell); }
    return distance(carried_place(bond, pair.x, cell), other);
}

fn carried_place(bond: u32, body: u32, cell: vec3i) -> vec3f {
    let arm = rest_place(bond, bodies[body].rest_cell) - bodies[body].rest_centre;
    return vec3f(bodies[body].cell - cell) + (bodies[body].position + rotate(bodies[body].rotation, arm));
}

// Frees the slots of the ties that have snapped, or whose bodies hold no bars any more, and lists all vacant ones.
@compute @workgroup_size(64)
fn release_ties(@builtin(global_invocation_id) id: vec3u) {
    let slot = thread(id);
    if slot >= args.count { return; }
    if ties[slot].bond != 0u {
        let bond = ties[slot].bond - 1u;
        let joint = inputs.first_tie + slot;
        let state = joint_states[joint];
        let tearing_angle = bond_shapes[bond].tearing_angle;
        let has_snapped = state.serial == joints[joint].serial
            && (state.distance > stretch_of(bond) || (tearing_angle > 0.0 && state.angle > tearing_angle));
        if !has_snapped && can_tie(bond) { return; }
        bar_states[bond] = select(FREE, SPENT, has_snapped);
        ties[slot].bond = 0u;
        joints[joint] = Joint();
        atomicStore(&census.is_remade, 1u);
    }
    vacant_ties[atomicAdd(&tie_counters.vacant, 1u)] = slot;
}

// Lists the bars that are in ties or may join one, by their pairs of bodies. It has a thread for each bond, and
// `args.x` is the room in the list.
@compute @workgroup_size(64)
fn list_bars(@builtin(global_invocation_id) id: vec3u) {
    let bond = thread(id);
    if bond >= args.count || atomicLoad(&census.is_remade) == 0u || is_intact(bond) { return; }
    var state = bar_states[bond];
    if state == SPENT { return; }
    let pieces = bond_shapes[bond].pieces;
    let is_remade = ((cluster_flags(piece_bodies[pieces.x]) | cluster_flags(piece_bodies[pieces.y])) & REMADE) != 0u;
    if state == FREE && (!is_remade || bond_materials[bond].reinforcement <= 0.0) { return; }
    let holds = can_tie(bond);
    let pair = pair_of(bond);
    if state >= FOLLOWS && state < LEADS {
        // No thread here changes the state of a bar that has led a tie in the last step.
        let leader = state - FOLLOWS;
        if bar_states[leader] == SPENT {
            state = SPENT;
        } else if !holds || bar_states[leader] == FREE || any(pair_of(leader) != pair) {
            state = FREE;
        }
        bar_states[bond] = state;
    }
    if state == SPENT || !holds || (state == FREE && !is_remade) { return; }
    if state == FREE && opening_of(bond, pair) >= stretch_of(bond) {
        bar_states[bond] = SPENT;
        return;
    }

    let place = atomicAdd(&tie_counters.bars, 1u);
    if place >= args.x { return; }
    let group = &bar_groups[group_of(bond, pair, 2u * args.x)];
    listed_bars[place] = vec2u(bond, atomicExchange(&(*group).last, place + 1u));
    let flags = select(select(0u, HAS_CHANGED, is_remade), HAS_CHANGED | HAS_NEW_BARS, state == FREE);
    if (flags & ~atomicOr(&(*group).flags, flags) & HAS_NEW_BARS) != 0u {
        atomicAdd(&tie_counters.new_ties, TIES_PER_PAIR);
    }
}

// The table is at most half full.
fn group_of(bond: u32, pair: vec2u, size: u32) -> u32 {
    var slot = scrambled(scrambled(pair.x) + pair.y) % size;
    loop {
        let found = atomicLoad(&bar_groups[slot].bond);
        if found == 0u {
            // Whoever wins, the slot is read again.
            atomicCompareExchangeWeak(&bar_groups[slot].bond, 0u, bond + 1u);
        } else if all(pair_of(found - 1u) == pair) {
            break;
        } else {
            slot = (slot + 1u) % size;
        }
    }
    return slot;
}

const_assert TIES_PER_PAIR == 3u;

// A group's ties, each by its leader's bond and place.
struct Bundle {
    leaders: vec3u,
    places: mat3x3f,
    count: u32,
}

fn with_leader(old: Bundle, bond: u32, cell: vec3i) -> Bundle {
    let places = mat3x3f(rest_place(bond, cell), old.places[0], old.places[1]);
    return Bundle(vec3u(bond, old.leaders.xy), places, old.count + 1u);
}

// The squared distances from a place to a bundle's ties.
fn distances_to(bundle: Bundle, place: vec3f) -> vec3f {
    let squares = vec3f(
        length_squared(bundle.places[0] - place),
        length_squared(bundle.places[1] - place),
        length_squared(bundle.places[2] - place),
    );
    return select(vec3f(3e38), squares, vec3u(0u, 1u, 2u) < vec3u(bundle.count));
}

fn min3(v: vec3f) -> f32 {
    return min(v.x, min(v.y, v.z));
}

fn bar_force(bond: u32) -> f32 {
    return bond_shapes[bond].area * bond_materials[bond].reinforcement;
}

// Starts ties at the new bars that lie farthest apart (farthest-point sampling), adds each other one to the
// nearest tie, and sums the ties' strengths. It has a thread for each slot of `bar_groups`.
@compute @workgroup_size(64)
fn bundle_bars(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count || atomicLoad(&bar_groups[thread(id)].flags) == 0u { return; }
    let last = atomicLoad(&bar_groups[thread(id)].last);
    let cell = bodies[pair_of(listed_bars[last - 1u].x).x].rest_cell;
    var bundle = Bundle(vec3u(NONE), mat3x3f(), 0u);
    var low = vec3f(FAR);
    var high = vec3f(-FAR);
    var bars = 0.0;
    var strongest = 0.0;
    for (var next = last; next != 0u; next = listed_bars[next - 1u].y) {
        let bond = listed_bars[next - 1u].x;
        if bar_states[bond] >= LEADS { bundle = with_leader(bundle, bond, cell); }
        low = min(low, rest_place(bond, cell));
        high = max(high, rest_place(bond, cell));
        bars += 1.0;
        strongest = max(strongest, bar_force(bond));
    }

    while bundle.count < TIES_PER_PAIR {
        var farthest = NONE;
        var remoteness = -1.0;
        for (var next = last; next != 0u; next = listed_bars[next - 1u].y) {
            let bond = listed_bars[next - 1u].x;
            if bar_states[bond] != FREE { continue; }
            let place = rest_place(bond, cell);
            let own = select(min3(distances_to(bundle, place)), length_squared(place - 0.5 * (low + high)), bundle.count == 0u);
            if own > remoteness || (own == remoteness && bond < farthest) {
                farthest = bond;
                remoteness = own;
            }
        }
        if farthest == NONE { break; }
        let slot = vacant_ties[atomicAdd(&tie_counters.taken, 1u)];
        ties[slot].bond = farthest + 1u;
        bar_states[farthest] = LEADS + slot;
        bundle = with_leader(bundle, farthest, cell);
    }

    let unit = max(strongest * bars / 1073741824.0, 1e-30);
    var strengths = vec3u(0u);
    for (var next = last; next != 0u; next = listed_bars[next - 1u].y) {
        let bond = listed_bars[next - 1u].x;
        if bar_states[bond] == FREE {
            let distances = distances_to(bundle, rest_place(bond, cell));
            let nearest = select(vec3u(NONE), bundle.leaders, distances == vec3f(min3(distances)));
            bar_states[bond] = FOLLOWS + min(nearest.x, min(nearest.y, nearest.z));
        }
        let leader = select(bar_states[bond] - FOLLOWS, bond, bar_states[bond] >= LEADS);
        strengths += vec3u(bundle.leaders == vec3u(leader)) * u32(round(bar_force(bond) / unit));
    }
    for (var i = 0u; i < min(bundle.count, TIES_PER_PAIR); i++) {
        ties[bar_states[bundle.leaders[i]] - LEADS].strength = f32(strengths[i]) * unit;
    }
}
