// Lists contacts for the host, which sorts them.

struct Report {
    point: vec3f,
    gap: f32,
    normal: vec3f,
    closing_speed: f32,
    advance: vec3f,
    a: u32,
    b: u32,
    impulse: f32,
    touching_points: u32,
    touching_area: f32,
}

var<storage, read> selected: array<u32>;
var<storage, read> impulses: array<ContactImpulses>;
var<storage, read_write> reports: array<Report>;
var<storage, read_write> counters: Counters;

// Appends a report. The buffer has room for `args.x` of them.
fn report(header: ContactHeader, contact: WorldContact) {
    let slot = atomicAdd(&counters.reports, 1u);
    if slot < args.x {
        let point = contact.centre_of_a + contact.anchors * contact.weights;
        reports[slot] = Report(
            point,
            min4(contact.gaps),
            contact.normal,
            dot(contact.closing_speeds, contact.weights),
            contact.advance,
            header.a,
            header.b,
            header.last_impulse,
            u32(touching_points(contact)),
            touching_area(contact),
        );
    }
}

// Lists the coming blows on watched bodies.
@compute @workgroup_size(64)
fn report_impacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let header = contact_headers[i];
    if ((bodies[header.body_a].flags | bodies[header.body_b].flags) & REPORTS_IMPACTS) == 0u { return; }
    let contact = world_contact(i);
    let is_unstoppable = (bodies[header.body_a].flags & bodies[header.body_b].flags & STATIC) != 0u;
    if is_blow(contact, is_unstoppable) {
        report(header, contact);
    }
}

// Lists the contacts of selected bodies whose last impulse was at least `args.y`, a float's bits.
@compute @workgroup_size(64)
fn report_selected(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let header = contact_headers[i];
    if (selected[header.body_a] | selected[header.body_b]) != 0u
        && header.last_impulse >= bitcast<f32>(args.y) {
        report(header, world_contact(i));
    }
}

// Lists the contacts of selected bodies. Here a report is the impulse on `a` in the last substep:
// its magnitude, direction and centre of pressure, with the angular impulse of rolling and twisting
// friction as `advance`.
@compute @workgroup_size(64)
fn report_forces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let header = contact_headers[i];
    let normal_impulse = sum4(impulses[i].normal);
    if (selected[header.body_a] | selected[header.body_b]) == 0u || normal_impulse <= 0.0 {
        return;
    }
    let slot = atomicAdd(&counters.reports, 1u);
    if slot < args.x {
        let contact = world_contact(i);
        let point = contact.centre_of_a
            + contact.anchors * (impulses[i].normal / normal_impulse);
        let impulse = -(contact.normal * normal_impulse + impulses[i].friction);
        reports[slot] = Report(
            point,
            0.0,
            direction_or(impulse, contact.normal),
            0.0,
            -(impulses[i].rolling + contact.normal * impulses[i].twist),
            header.a,
            header.b,
            length(impulse),
            0u,
            0.0,
        );
    }
}
