// Stores the solved impulses in their contacts, for the next warm start, and adds them up by piece.

var<storage, read> hulls: array<Hull>;
var<storage, read> sort_items: array<vec2u>;
var<storage, read> constraints: array<ContactConstraint>;
var<storage, read> constraint_impulses: array<ContactImpulses>;
var<storage, read> warm_starts: array<WarmStart>;
var<storage, read_write> contact_headers: array<ContactHeader>;
var<storage, read_write> impulses: array<ContactImpulses>;

@compute @workgroup_size(64)
fn store_impulses(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    let contact_id = sort_items[i].y;
    let total = warm_starts[i].total_normal_impulse;
    var kept = constraint_impulses[i];
    if (constraints[i].flags & IMPACT) != 0u {
        kept = ContactImpulses();
    }
    impulses[contact_id] = kept;
    contact_headers[contact_id].last_impulse = total;
    if total > 0.0 {
        let ends = vec2u(contact_headers[contact_id].a, contact_headers[contact_id].b);
        add_piece_impulse(hulls[ends.x].piece, hulls[ends.x].piece_mass, total);
        add_piece_impulse(hulls[ends.y].piece, hulls[ends.y].piece_mass, total);
    }
}
