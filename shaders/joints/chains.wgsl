// Finds the chains that `solve/chains.wgsl` solves (`solve/chains.rs`), where pins have changed. A pin along a chain
// is named by the end of it that comes first. Chains take their places in an order that varies, on which no result
// depends.

// They start as zeros.
struct BodyPins {
    count: atomic<u32>,
    // The exclusive or of its pins' ends, so that a link's one end gives the other.
    ends: atomic<u32>,
    chain_ends: atomic<u32>,
}

var<storage, read_write> body_pins: array<BodyPins>;
var<storage, read_write> chains: array<Chain>;
var<storage, read_write> pins: array<u32>;

fn have_pins_changed() -> bool {
    return atomicLoad(&joint_counters.have_pins_changed) != 0u;
}

fn body_at(end: u32) -> u32 {
    return select(joints[end / 2u].body_a, joints[end / 2u].body_b, end % 2u == 1u);
}

// It is `NONE` where the body beyond the pin is no link. A static body counts no pins.
fn pin_after(pin: u32) -> u32 {
    let body = body_at(pin ^ 1u);
    if atomicLoad(&body_pins[body].count) != 2u { return NONE; }
    return atomicLoad(&body_pins[body].ends) ^ pin ^ 1u;
}

// This and `find_chains` have a thread for each of the scene's joints. `args.x` is the room for chains.
@compute @workgroup_size(64)
fn count_pins(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count || !have_pins_changed() { return; }
    if joint < args.x { chains[joint] = Chain(); }
    if !is_pin(joint) { return; }
    for (var end = 2u * joint; end < 2u * joint + 2u; end++) {
        if (bodies[body_at(end)].flags & STATIC) != 0u { continue; }
        atomicAdd(&body_pins[body_at(end)].count, 1u);
        atomicXor(&body_pins[body_at(end)].ends, end);
    }
}

// The lowest joint of each run lists it. The others walk both ways only until they meet a lower one, which takes
// n log n steps in all.
@compute @workgroup_size(64)
fn find_chains(@builtin(global_invocation_id) id: vec3u) {
    let joint = thread(id);
    if joint >= args.count || !have_pins_changed() || !is_pin(joint) { return; }
    var heads = vec2u(2u * joint, 2u * joint + 1u);
    var lengths = vec2u(0u);
    var next = heads;
    loop {
        next = vec2u(pin_after(heads.x), pin_after(heads.y));
        if any(next / 2u < vec2u(joint)) { return; }
        if all(next == vec2u(NONE)) || next.x / 2u == joint { break; }
        heads = select(next, heads, next == vec2u(NONE));
        lengths += vec2u(next != vec2u(NONE));
    }
    // An open chain is walked from its lower end, and a ring is cut anywhere.
    if next.x != NONE {
        list_run(2u * joint, lengths.x + 1u);
    } else if any(lengths != vec2u(0u)) {
        list_run(min(heads.x ^ 1u, heads.y ^ 1u), lengths.x + lengths.y + 1u);
    }
}

fn list_run(first: u32, count: u32) {
    let start = atomicAdd(&joint_counters.pins, count);
    var pin = first;
    for (var i = 0u; i < count; i++) {
        pins[start + i] = pin;
        if i % MAX_CHAIN_PINS == 0u {
            let chain = Chain(start + i, min(count - i, MAX_CHAIN_PINS), vec2f(1.0));
            chains[atomicAdd(&joint_counters.chains, 1u)] = chain;
            atomicAdd(&body_pins[body_at(pin)].chain_ends, 1u);
        }
        let is_last = i + 1u == count || (i + 1u) % MAX_CHAIN_PINS == 0u;
        if is_last { atomicAdd(&body_pins[body_at(pin ^ 1u)].chain_ends, 1u); }
        pin = pin_after(pin);
    }
}

// It has a thread for each chain that there is room for.
@compute @workgroup_size(64)
fn split_chain_ends(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= atomicLoad(&joint_counters.chains) { return; }
    let first = body_at(pins[chains[i].first_pin]);
    let last = body_at(pins[chains[i].first_pin + chains[i].pin_count - 1u] ^ 1u);
    chains[i].end_splits =
        vec2f(vec2u(atomicLoad(&body_pins[first].chain_ends), atomicLoad(&body_pins[last].chain_ends)));
}
