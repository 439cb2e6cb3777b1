// Turns contacts into rows.

var<storage, read> hulls: array<Hull>;
var<storage, read> impulses: array<Impulses>;
var<storage, read> sort_items: array<vec2u>; // colour, contact
var<storage, read_write> rows: array<Row>;
var<storage, read_write> row_spots: array<Spots>;
var<storage, read_write> row_impulses: array<Impulses>;
var<storage, read_write> row_pushes: array<Push>;
var<storage, read_write> row_stacking: array<vec2u>; // upper body, lower body
// For each colour and body, its row doubled, plus one where it is `b`.
var<storage, read_write> body_rows: array<u32>;
var<storage, read_write> bearings: array<Bearing>;

// A point falls through the gap before it hits.
fn rebounds(touch: Touch, restitution: f32) -> vec4f {
    let fall = select(max(touch.gaps, vec4f(0.0)), vec4f(0.0), touch.gaps == vec4f(FAR));
    let arrival = sqrt(max(touch.closing * touch.closing + 2.0 * touch.pull * fall, vec4f(0.0)));
    return select(vec4f(0.0), restitution * arrival, touch.closing > vec4f(world.impact_speed));
}

// Which body bears down on which. One that passes by sideways bears on nothing.
fn stacking(link: Link, touch: Touch) -> vec2u {
    let steepness = dot(touch.normal, world.up);
    let rise = dot(touch.velocity, world.up);
    let passing = length(touch.velocity - world.up * rise) > max(world.impact_speed, abs(rise));
    if abs(steepness) < 0.5 || passing || touch.gap_ahead > 0.5 * world.margin {
        return vec2u(NONE);
    }
    return select(vec2u(link.body_a, link.body_b), vec2u(link.body_b, link.body_a), steepness > 0.0);
}

@compute @workgroup_size(64)
fn prepare_rows(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let contact = sort_items[i].y;
    let link = links[contact];
    let touch = touch_of(contact);
    let middle = touch.arms * touch.weights;
    let spread = vec4f(distance(touch.arms[0], middle), distance(touch.arms[1], middle), distance(touch.arms[2], middle), distance(touch.arms[3], middle));
    let span = max(max4(select(spread, vec4f(0.0), touch.gaps == vec4f(FAR))), 1e-12);
    let friction = 0.5 * (hulls[link.a].friction + hulls[link.b].friction);
    let landing_gap = 0.25 * world.margin + max(dot(touch.closing, touch.weights), 0.0) * world.substep;
    var flags = select(0u, IMPACT, is_impact(touch));
    if link.mobile != 3u {
        let still = still_body(link);
        flags |= select(0u, FIRM, is_firm(still, bodies[still].flags));
    }
    let row = Row(touch.normal, friction, touch.offset, dot(spread, touch.weights), middle, flags, link.body_a, link.body_b, landing_gap, span);
    let restitution = 0.5 * (hulls[link.a].restitution + hulls[link.b].restitution);

    var carried = impulses[contact];
    carried.friction -= row.normal * dot(carried.friction, row.normal);
    rows[i] = row;
    row_spots[i] = Spots(pack_places(row, touch.arms), touch.gaps, touch.gaps, rebounds(touch, restitution));
    row_impulses[i] = carried;
    row_pushes[i] = push_of(row, touch.arms, carried, 0.0);

    if link.colour < COLOURS {
        if (link.mobile & 1u) != 0u { body_rows[link.colour * world.ground_body + link.body_a] = 2u * i; }
        if (link.mobile & 2u) != 0u { body_rows[link.colour * world.ground_body + link.body_b] = 2u * i + 1u; }
    }
    let stacked = stacking(link, touch);
    row_stacking[i] = stacked;
    if stacked.x != NONE {
        atomicAdd(&bearings[stacked.x].supports, 1u);
    }
}
