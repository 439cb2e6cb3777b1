// One pass of a stable least-significant-digit radix sort, on the digit at bit `args.x`, over
// `args.y` tiles. The host scans the histogram between the two kernels.

var<storage, read> sort_items: array<vec2u>; // key, value
var<storage, read_write> sort_scratch: array<vec2u>;
var<storage, read_write> scan_values: array<u32>;

const TILE = 256u;
const DIGITS = 64u;
const WORDS = TILE / 32u;

// Each digit has a mask, with one bit for each lane that holds the digit.
var<workgroup> digit_masks: array<atomic<u32>, DIGITS * WORDS>;

fn digit_of(item: vec2u) -> u32 {
    return (item.x >> args.x) % DIGITS;
}

fn fill_digit_masks(i: u32, lane: u32) {
    atomicStore(&digit_masks[lane], 0u);
    atomicStore(&digit_masks[lane + TILE], 0u);
    workgroupBarrier();
    if i < args.count {
        atomicOr(&digit_masks[digit_of(sort_items[i]) * WORDS + lane / 32u], 1u << (lane % 32u));
    }
    workgroupBarrier();
}

fn count_in_words(digit: u32, words: u32) -> u32 {
    var count = 0u;
    for (var word = 0u; word < words; word++) {
        count += countOneBits(atomicLoad(&digit_masks[digit * WORDS + word]));
    }
    return count;
}

@compute @workgroup_size(TILE)
fn count_digits(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    fill_digit_masks(thread(id), lane);
    let tile = thread(id) / TILE;
    if lane < DIGITS && tile < args.y {
        scan_values[lane * args.y + tile] = count_in_words(lane, WORDS);
    }
}

@compute @workgroup_size(TILE)
fn scatter(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = thread(id);
    fill_digit_masks(i, lane);
    if i >= args.count { return; }
    let item = sort_items[i];
    let digit = digit_of(item);
    let earlier = atomicLoad(&digit_masks[digit * WORDS + lane / 32u])
        & ((1u << (lane % 32u)) - 1u);
    let rank = count_in_words(digit, lane / 32u) + countOneBits(earlier);
    sort_scratch[scan_values[digit * args.y + i / TILE] + rank] = item;
}
