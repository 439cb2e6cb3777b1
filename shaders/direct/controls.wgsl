// What the scene prescribes for pieces (`model/direction.rs`), and the regions of one step.

struct PieceControl {
    // The velocities that the piece is given when it is released.
    velocity: vec3f,
    // Its index in `keyed_poses`, and that in `regions` of the region that releases it. Either may be `NONE`.
    track: u32,
    spin: vec3f,
    region: u32,
    // The impact that releases it, in newton seconds.
    impulse: f32,
}

// A box and a ball about one point. Either may be as large as `FAR`.
struct Region {
    position: vec3f,
    radius: f32,
    rotation: vec4f,
    low: vec3f,
    // For a sink: its selection of pieces, and whether it takes what lies outside it.
    selection: u32,
    high: vec3f,
    is_outside: u32,
    cell: vec3i,
}

var<storage, read> piece_controls: array<PieceControl>;
var<storage, read> regions: array<Region>;

// The point is `position` within `cell`.
fn is_in_region(index: u32, cell: vec3i, position: vec3f) -> bool {
    let region = regions[index];
    let local = unrotate(region.rotation, vec3f(cell - region.cell) + (position - region.position));
    return all(local >= region.low) && all(local <= region.high) && length(local) <= region.radius;
}
