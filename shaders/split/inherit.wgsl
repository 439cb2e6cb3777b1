// Fragments take their parents' places (`simulation/shattering.rs`). A split then remakes their bodies.

// Each is a new piece or bond, and its parent. An heir is its own, and a bond between two fragments has `NONE`.
var<storage, read> origins: array<vec2u>;
var<storage, read_write> bar_states: array<u32>;
var<storage, read_write> load_samples: array<array<SpatialVector, SAMPLES_PER_PERIOD>>;

// The bars of a crack that is tied already stay with its heir.
@compute @workgroup_size(64)
fn inherit_bonds(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let bond = origins[thread(id)].x;
    let parent = origins[thread(id)].y;
    // The bond is softer now, so its ringing stress would stand for far more energy.
    bond_serials[bond] = NONE;
    if bond == parent { return; }
    var break_time = NONE;
    var bar_state = 0u;
    if parent != NONE {
        break_time = atomicLoad(&break_times[parent]);
        bar_state = min(bar_states[parent], 1u);
    }
    atomicStore(&break_times[bond], break_time);
    bar_states[bond] = bar_state;
}

@compute @workgroup_size(64)
fn inherit_pieces(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let piece = origins[thread(id)].x;
    let parent = origins[thread(id)].y;
    if piece == parent { return; }
    piece_bodies[piece] = piece_bodies[parent];
    piece_states[piece] = piece_states[parent];
    ringing_pieces[piece] = ringing_pieces[parent];
}

// Fragments start whole and unloaded. Heirs change here, once the others have read them.
@compute @workgroup_size(64)
fn refresh_fragments(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= args.count { return; }
    let piece = origins[thread(id)].x;
    piece_states[piece].flags = (piece_states[piece].flags & ~(CRUSHED_PIECE | HAS_DISPLACEMENT)) | RELEASED_PIECE;
    piece_utilisations[piece] = 0.0;
    for (var i = 0u; i < SAMPLES_PER_PERIOD; i++) { load_samples[piece][i] = SpatialVector(); }
    piece_loads[piece].resting = SpatialVector();
    note_cut(piece_bodies[piece]);
}
