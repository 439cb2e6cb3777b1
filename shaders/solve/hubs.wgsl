// Sums within a workgroup for its hubs: the heavy bodies that many of its constraints share. A slab
// with 50,000 contacts then gets a few atomic additions from each workgroup, and not from each thread.
// The sums are integers, so a body's total is the same whether or not it is a hub.
//
// Every thread of a workgroup of 64 must call `choose_hubs` first, and `flush_hubs` last.

const HUBS = 4u;
// Each hub has the words of `Accumulator.sums`, then its split count, and then padding.
const WORDS_PER_HUB = 16u;
const COUNT_WORD = 12u;

// A body can be only the hub at its id modulo `HUBS`.
var<workgroup> hub_bodies: array<atomic<u32>, HUBS>;
var<workgroup> hub_words: array<atomic<i32>, HUBS * WORDS_PER_HUB>;

// Each thread that `has_constraint` proposes the heavier dynamic body of its constraint, `i`.
fn choose_hubs(lane: u32, has_constraint: bool, i: u32) {
    atomicStore(&hub_words[lane], 0);
    if lane < HUBS { atomicStore(&hub_bodies[lane], NONE); }
    workgroupBarrier();
    if has_constraint {
        let a = constraints[i].body_a;
        let b = constraints[i].body_b;
        let of_a = solver_bodies[a].inverse_mass;
        let of_b = solver_bodies[b].inverse_mass;
        let body = select(a, b, of_a == 0.0 || (of_b > 0.0 && of_b < of_a));
        atomicMin(&hub_bodies[body % HUBS], body);
    }
    workgroupBarrier();
}

fn is_hub(body: u32) -> bool {
    return atomicLoad(&hub_bodies[body % HUBS]) == body;
}

fn count_split(body: u32) {
    if is_hub(body) {
        atomicAdd(&hub_words[body % HUBS * WORDS_PER_HUB + COUNT_WORD], 1);
    } else {
        atomicAdd(&accumulators[body].split_count, 1u);
    }
}

fn add_vector_to_hub(body: u32, first: u32, value: vec3f) {
    let parts = to_fixed_point(value);
    let at = body % HUBS * WORDS_PER_HUB + first;
    for (var axis = 0u; axis < 3u; axis++) {
        atomicAdd(&hub_words[at + axis], parts.coarse[axis]);
        atomicAdd(&hub_words[at + 3u + axis], parts.fine[axis]);
    }
}

fn accumulate_through_hubs(body: u32, velocity: vec3f, angular_velocity: vec3f) {
    if is_hub(body) {
        add_vector_to_hub(body, 0u, velocity);
        add_vector_to_hub(body, 6u, angular_velocity);
    } else {
        accumulate(body, velocity, angular_velocity);
    }
}

fn flush_hubs(lane: u32) {
    workgroupBarrier();
    let sum = atomicLoad(&hub_words[lane]);
    if sum == 0 { return; }
    let body = atomicLoad(&hub_bodies[lane / WORDS_PER_HUB]);
    if lane % WORDS_PER_HUB == COUNT_WORD {
        atomicAdd(&accumulators[body].split_count, u32(sum));
    } else {
        atomicAdd(&accumulators[body].sums[lane % WORDS_PER_HUB], sum);
    }
}
