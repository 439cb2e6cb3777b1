// Lists contacts for the host, which sorts them.

struct Report {
    point: vec3f,
    gap: f32,
    normal: vec3f,
    closing_speed: f32,
    a: u32,
    b: u32,
    impulse: f32,
}

var<storage, read> selected: array<u32>;
var<storage, read> impulses: array<Impulses>;
var<storage, read_write> reports: array<Report>;
var<storage, read_write> counters: Counters;

// There is room for `args.x`.
fn report(link: Link, touch: Touch) {
    let slot = atomicAdd(&counters.reports, 1u);
    if slot < args.x {
        let point = bodies[link.body_a].position + touch.arms * touch.weights;
        reports[slot] = Report(point, min4(touch.gaps), touch.normal, dot(touch.closing, touch.weights), link.a, link.b, link.last_impulse);
    }
}

@compute @workgroup_size(64)
fn report_impacts(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let link = links[i];
    if ((bodies[link.body_a].flags | bodies[link.body_b].flags) & WATCHED) == 0u { return; }
    let touch = touch_of(i);
    if is_impact(touch) {
        report(link, touch);
    }
}

// Those whose last impulse was at least `args.y`.
@compute @workgroup_size(64)
fn report_selected(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let link = links[i];
    if (selected[link.body_a] | selected[link.body_b]) != 0u && link.last_impulse >= bitcast<f32>(args.y) {
        report(link, touch_of(i));
    }
}

// Here a report is the impulse on `a` in the last substep: its size, direction and centre.
@compute @workgroup_size(64)
fn report_pushes(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= min(args.count, atomicLoad(&counters.contacts)) { return; }
    let link = links[i];
    let pressure = sum4(impulses[i].normal);
    if (selected[link.body_a] | selected[link.body_b]) == 0u || pressure <= 0.0 { return; }
    let slot = atomicAdd(&counters.reports, 1u);
    if slot < args.x {
        let touch = touch_of(i);
        let point = bodies[link.body_a].position + touch.arms * (impulses[i].normal / pressure);
        let push = -(touch.normal * pressure + impulses[i].friction);
        reports[slot] = Report(point, 0.0, direction_or(push, touch.normal), 0.0, link.a, link.b, length(push));
    }
}
