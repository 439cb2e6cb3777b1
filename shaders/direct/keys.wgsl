// Kinematic bodies follow their tracks, held pieces are released, and sinks take bodies away (`direct/mod.rs`,
// `activation.rs` and `removal.rs`).

// Where a track has its bodies in one step. It may scale, so it is an affine map about a pivot.
struct KeyedPose {
    pivot: vec3f,
    // Non-zero if the track moves or jumps, or has just stopped.
    is_active: u32,
    pivot_cell: vec3i,
    has_jumped: u32,
    position: vec3f,
    cell: vec3i,
    rotation: vec4f,
    position_gradient: mat3x3f,
    // The velocity that leads to the next step's pose, and that with which the bodies came.
    velocities: array<KeyedVelocity, 2>,
}

struct KeyedVelocity {
    linear: vec3f,
    angular: vec3f,
    gradient: mat3x3f,
}

var<storage, read_write> bodies: array<Body>;
var<storage, read_write> edited: array<u32>;
var<storage, read> keyed_poses: array<KeyedPose>;
// The complement of the lowest of some of each body's pieces. Zero is none.
var<storage, read_write> body_marks: array<atomic<u32>>;
// Non-zero for a piece that a blow has knocked off the layer before.
var<storage, read> struck_riders: array<u32>;
// The pieces whose time has come, doubled, plus one for a piece that does not exist before.
var<storage, read> due_pieces: array<u32>;

// Marks each body with its lowest piece that has the flags `args.x`.
@compute @workgroup_size(64)
fn find_first_pieces(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || (piece_states[piece].flags & args.x) != args.x { return; }
    let mark = &body_marks[piece_bodies[piece]];
    if ~piece > atomicLoad(mark) { atomicMax(mark, ~piece); }
}

fn first_piece(body: u32) -> u32 {
    return ~atomicLoad(&body_marks[body]);
}

// A driven piece that has no track follows the layer before.
fn is_replayed(piece: u32) -> bool {
    return piece_controls[piece].track == NONE;
}

fn keyed_arm(body: u32, track: u32) -> vec3f {
    return vec3f(bodies[body].rest_cell - keyed_poses[track].pivot_cell)
        + (bodies[body].rest_centre - keyed_poses[track].pivot);
}

fn keyed_velocity(body: u32, track: u32, which: u32) -> SpatialVector {
    let own = keyed_poses[track].velocities[which];
    return SpatialVector(own.linear + own.gradient * keyed_arm(body, track), own.angular);
}

// A body follows the track of its first driven piece. One that has just been split off has the velocity of the
// whole, even on a track that is still.
@compute @workgroup_size(64)
fn move_kinematic_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || first_piece(i) == NONE || is_replayed(first_piece(i)) { return; }
    let track = piece_controls[first_piece(i)].track;
    if keyed_poses[track].is_active == 0u && (cluster_flags(i) & REMADE) == 0u { return; }
    var body = woken(bodies[i]);
    let place = keyed_poses[track].position + keyed_poses[track].position_gradient * keyed_arm(i, track);
    let velocity = keyed_velocity(i, track, 0u);
    body.cell = keyed_poses[track].cell + vec3i(round(place));
    body.position = place - round(place);
    body.rotation = keyed_poses[track].rotation;
    body.velocity = velocity.linear;
    body.angular_velocity = velocity.angular;
    let moves = any(velocity.linear != vec3f(0.0)) || any(velocity.angular != vec3f(0.0))
        || keyed_poses[track].has_jumped != 0u;
    body.flags = (body.flags & ~KINEMATIC) | select(0u, KINEMATIC, moves);
    bodies[i] = body;
    edited[i] = 1u;
}

fn release(piece: u32) {
    let pins = PINNED_PIECE | HELD_PIECE | DRIVEN_PIECE | REPLAYED_PIECE | WAITING_PIECE | BASE_PIECE | ABSENT_PIECE;
    piece_states[piece].flags = (piece_states[piece].flags & ~pins) | RELEASED_PIECE;
    note_cut(piece_bodies[piece]);
}

@compute @workgroup_size(64)
fn release_due(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let entry = due_pieces[thread(id)];
    if entry % 2u == 1u || (piece_states[entry / 2u].flags & HELD_PIECE) != 0u { release(entry / 2u); }
}

@compute @workgroup_size(64)
fn release_in_regions(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || (piece_states[piece].flags & HELD_PIECE) == 0u { return; }
    let region = piece_controls[piece].region;
    let body = piece_bodies[piece];
    let position = bodies[body].position + rotate(bodies[body].rotation, piece_arm(piece, body));
    if region != NONE && is_in_region(region, bodies[body].cell, position) { release(piece); }
}

// Keys often end just at the release, so a piece keeps the velocity that it came with.
@compute @workgroup_size(64)
fn keep_arrival_velocities(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count || (cluster_flags(body) & CUT) == 0u || first_piece(body) == NONE { return; }
    if is_replayed(first_piece(body)) { return; }
    let velocity = keyed_velocity(body, piece_controls[first_piece(body)].track, 1u);
    bodies[body].velocity = velocity.linear;
    bodies[body].angular_velocity = velocity.angular;
}

// Releases what `find_struck_bodies` has marked: all held pieces of a keyed body, but only the struck ones of a
// replayed body. Those interlock with what they rode on, which cannot give, and so get a collision filter.
@compute @workgroup_size(64)
fn release_struck(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || (piece_states[piece].flags & HELD_PIECE) == 0u { return; }
    if (piece_states[piece].flags & REPLAYED_PIECE) == 0u {
        if atomicLoad(&body_marks[piece_bodies[piece]]) != 0u { release(piece); }
    } else if struck_riders[piece] != 0u {
        release(piece);
        piece_states[piece].flags |= BLASTED_PIECE;
        for (var i = piece_bond_starts[piece]; i < piece_bond_starts[piece + 1u]; i++) {
            cut_bond(piece_bonds[i], piece_bodies[piece]);
        }
    }
}

// `regions` has the `args.x` sinks that are open. A sink takes a body if it selects its first piece.
@compute @workgroup_size(64)
fn sink_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count || (bodies[i].flags & STATIC) != 0u { return; }
    for (var sink = 0u; sink < args.x; sink++) {
        let is_reached = is_in_region(sink, bodies[i].cell, bodies[i].position) != (regions[sink].is_outside != 0u);
        if !is_reached || !is_selected(first_piece(i), regions[sink].selection) { continue; }
        take_away(i, 0u);
        stop_body(i);
        return;
    }
}

// Makes a body absent, and gives its cluster `flags`. `sink_pieces` must follow.
fn take_away(i: u32, flags: u32) {
    var body = woken(bodies[i]);
    body.flags = DIRTY | STATIC | ABSENT;
    body.ignored_body = NONE;
    bodies[i] = body;
    edited[i] = 1u;
    note_remade(i, cluster_records[i].pieces, flags, false);
}

fn stop_body(i: u32) {
    bodies[i].velocity = vec3f(0.0);
    bodies[i].angular_velocity = vec3f(0.0);
}

fn is_selected(piece: u32, selection: u32) -> bool {
    for (var i = piece_selections[piece]; i < piece_selections[piece + 1u]; i++) {
        if piece_selections[i] == selection { return true; }
    }
    return false;
}

@compute @workgroup_size(64)
fn sink_pieces(@builtin(global_invocation_id) id: vec3u) {
    let piece = thread(id);
    if piece >= args.count || (body_flags_of(piece) & ABSENT) == 0u { return; }
    piece_states[piece].flags |= PINNED_PIECE | ABSENT_PIECE;
}

// What a frame needs of a body beside its motion.
struct BodyOrigin {
    // Its centre of mass at frame 0.
    cell: vec3i,
    // Its first driven piece, or `NONE`.
    driver: u32,
    centre: vec3f,
    presence: u32,
}

var<storage, read_write> body_origins: array<BodyOrigin>;

@compute @workgroup_size(64)
fn get_origins(@builtin(global_invocation_id) id: vec3u) {
    let body = thread(id);
    if body >= args.count { return; }
    let away = select(IS_GONE, IS_HANDED_ON, (cluster_flags(body) & HANDED_ON) != 0u);
    let presence = select(IS_HERE, away, (bodies[body].flags & ABSENT) != 0u);
    body_origins[body] = BodyOrigin(bodies[body].rest_cell, first_piece(body), bodies[body].rest_centre, presence);
}
