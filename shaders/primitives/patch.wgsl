// Scattered writes to any array. `args.x` is the size of its elements, in units of 16 bytes.

var<storage, read> patch_places: array<u32>;
var<storage, read> patch_values: array<vec4u>;
var<storage, read_write> patched: array<vec4u>;

@compute @workgroup_size(64)
fn put_values(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    patched[patch_places[i / args.x] * args.x + i % args.x] = patch_values[i];
}
