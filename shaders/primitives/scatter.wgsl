// Scattered writes to any buffer. `args.x` is the size of its elements, in units of 16 bytes.

var<storage, read> scatter_indices: array<u32>;
var<storage, read> scatter_values: array<vec4u>;
var<storage, read_write> scatter_target: array<vec4u>;

@compute @workgroup_size(64)
fn write_elements(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    scatter_target[scatter_indices[i / args.x] * args.x + i % args.x] = scatter_values[i];
}
