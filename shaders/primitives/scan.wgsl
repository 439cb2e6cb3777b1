// Exclusive prefix sums, block by block, so that no workgroup waits for another.
// A level's values start at `args.x` and number `args.y`. Its block totals go to `args.z`.

var<storage, read_write> scan_values: array<u32>;

const THREADS = 128u;
const VALUES_PER_THREAD = 8u;

var<workgroup> sums: array<u32, THREADS * 2u>;

@compute @workgroup_size(THREADS)
fn scan_blocks(
    @builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
) {
    let first = thread(id) * VALUES_PER_THREAD;
    let end = min(first + VALUES_PER_THREAD, args.y);
    var own = 0u;
    for (var i = first; i < end; i++) {
        own += scan_values[args.x + i];
    }

    // Scan the threads' totals within the workgroup (Hillis and Steele 1986).
    var inclusive = own;
    var half = 0u;
    for (var stride = 1u; stride < THREADS; stride *= 2u) {
        sums[half + lane] = inclusive;
        workgroupBarrier();
        if lane >= stride {
            inclusive += sums[half + lane - stride];
        }
        half = THREADS - half;
    }

    var exclusive = inclusive - own;
    for (var i = first; i < end; i++) {
        let value = scan_values[args.x + i];
        scan_values[args.x + i] = exclusive;
        exclusive += value;
    }
    let block = thread(id) / THREADS;
    if lane == THREADS - 1u && block * THREADS < args.count {
        scan_values[args.z + block] = inclusive;
    }
}

@compute @workgroup_size(THREADS)
fn add_block_offsets(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    scan_values[args.x + i] += scan_values[args.z + i / (THREADS * VALUES_PER_THREAD)];
}
