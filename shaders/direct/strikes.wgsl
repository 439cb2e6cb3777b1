// Finds the held bodies that the coming step will hit hard enough to release them (`activation.rs`).

var<storage, read> hulls: array<Hull>;
var<storage, read_write> body_marks: array<atomic<u32>>;
var<storage, read_write> struck_riders: array<atomic<u32>>;

// It has a thread for each contact.
@compute @workgroup_size(64)
fn find_struck_bodies(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let header = contact_headers[i];
    let pieces = vec2u(hulls[header.a].piece, hulls[header.b].piece);
    let is_waiting =
        (vec2u(piece_states[pieces.x].flags, piece_states[pieces.y].flags) & vec2u(WAITING_PIECE)) != vec2u(0u);
    if !any(is_waiting) { return; }
    let ends = vec2u(header.body_a, header.body_b);
    let is_static = (vec2u(bodies[ends.x].flags, bodies[ends.y].flags) & vec2u(STATIC)) != vec2u(0u);
    let contact = world_contact(i);
    let speed = dot(contact.closing_speeds, contact.weights);
    if !is_blow(contact, all(is_static)) || speed <= world.impact_speed { return; }
    let point = contact.centre_of_a + contact.anchors * contact.weights;
    let restitution = 0.5 * (hulls[header.a].restitution + hulls[header.b].restitution);
    for (var side = 0u; side < 2u; side++) {
        if !is_waiting[side] { continue; }
        // Where both bodies are immovable, it is the held one that would have to give.
        let yielding = bodies[ends[select(1u - side, side, all(is_static))]];
        let lever = cross(point - (vec3f(yielding.cell) + yielding.position), contact.normal);
        let inertia = PrincipalInertia(yielding.principal_axes, yielding.principal_inertia);
        let inverse_mass = 1.0 / yielding.mass + dot(lever, times(inverse_inertia(inertia, yielding.rotation), lever));
        if (1.0 + restitution) * speed / inverse_mass <= piece_controls[pieces[side]].impulse { continue; }
        if (piece_states[pieces[side]].flags & REPLAYED_PIECE) == 0u {
            atomicStore(&body_marks[ends[side]], 1u);
        } else if !all(is_static) {
            atomicStore(&struck_riders[pieces[side]], 1u);
        }
    }
}
