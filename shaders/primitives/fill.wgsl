// Clears and writes that a closed gate holds back, as it does all kernels.

var<storage, read> staged_words: array<u32>;
var<storage, read_write> target_words: array<u32>;

// Each thread clears four of `args.x` words.
@compute @workgroup_size(64)
fn clear_words(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    for (var i = 0u; i < 4u; i++) { target_words[min(4u * thread(id) + i, args.x - 1u)] = 0u; }
}

// The words go to the target from `args.x` on.
@compute @workgroup_size(64)
fn copy_words(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) < args.count { target_words[args.x + thread(id)] = staged_words[thread(id)]; }
}
