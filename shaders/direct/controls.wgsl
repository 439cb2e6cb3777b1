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

// A box and a ball about one point. Either may be as large as `FAR`. A mesh lies within the box.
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
    // The range of `region_corners` that holds its mesh, if it has one.
    first_corner: u32,
    end_corner: u32,
}

var<storage, read> piece_controls: array<PieceControl>;
var<storage, read> regions: array<Region>;
var<storage, read> region_corners: array<vec4f>;

// The point is `position` within `cell`.
fn is_in_region(index: u32, cell: vec3i, position: vec3f) -> bool {
    let region = regions[index];
    let local = unrotate(region.rotation, vec3f(cell - region.cell) + (position - region.position));
    if any(local < region.low) || any(local > region.high) || length(local) > region.radius { return false; }
    // Half of each triangle's solid angle (Van Oosterom and Strackee 1983). Inside, these add up to 2π.
    var angle = 0.0;
    for (var corner = region.first_corner; corner < region.end_corner; corner += 3u) {
        let a = region_corners[corner].xyz - local;
        let b = region_corners[corner + 1u].xyz - local;
        let c = region_corners[corner + 2u].xyz - local;
        let lengths = vec3f(length(a), length(b), length(c));
        let across = lengths.x * lengths.y * lengths.z + dot(lengths, vec3f(dot(b, c), dot(c, a), dot(a, b)));
        angle += atan2(dot(a, cross(b, c)), across + 1e-30);
    }
    return region.first_corner == region.end_corner || abs(angle) > radians(180.0);
}
