// Exclusive prefix sums, block by block, so that no workgroup waits for another.
// A level's values start at `args.x` and number `args.y`. Its block totals go to `args.z`.

var<storage, read_write> scan_values: array<u32>;

const THREADS = 128u;
const VALUES_A_THREAD = 8u;

var<workgroup> sums: array<u32, THREADS * 2u>;

@compute @workgroup_size(THREADS)
fn scan_blocks(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = thread(id) * VALUES_A_THREAD;
    let end = min(first + VALUES_A_THREAD, args.y);
    var own = 0u;
    for (var i = first; i < end; i++) {
        own += scan_values[args.x + i];
    }

    var through = own;
    var half = 0u;
    for (var reach = 1u; reach < THREADS; reach *= 2u) {
        sums[half + lane] = through;
        workgroupBarrier();
        if lane >= reach {
            through += sums[half + lane - reach];
        }
        half = THREADS - half;
    }

    var before = through - own;
    for (var i = first; i < end; i++) {
        let value = scan_values[args.x + i];
        scan_values[args.x + i] = before;
        before += value;
    }
    let block = thread(id) / THREADS;
    if lane == THREADS - 1u && block * THREADS < args.count {
        scan_values[args.z + block] = through;
    }
}

@compute @workgroup_size(THREADS)
fn add_block_offsets(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    scan_values[args.x + i] += scan_values[args.z + i / (THREADS * VALUES_A_THREAD)];
}
