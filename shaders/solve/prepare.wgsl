// Turns contacts into constraints, in the order of their colours.

var<storage, read> hulls: array<Hull>;
var<storage, read> impulses: array<ContactImpulses>;
var<storage, read> sort_items: array<vec2u>; // colour, contact
var<storage, read_write> constraints: array<ContactConstraint>;
var<storage, read_write> constraint_points: array<ConstraintPoints>;
var<storage, read_write> constraint_impulses: array<ContactImpulses>;
var<storage, read_write> warm_starts: array<WarmStart>;
// A point within this gap has landed: it may be stopped one substep's travel short of the surface.
var<storage, read_write> landing_gaps: array<f32>;
var<storage, read_write> stacking_pairs: array<vec2u>; // upper body, lower body
// Each colour and body has an entry: twice its constraint's index, plus one if the body is `b`.
var<storage, read_write> body_constraints: array<u32>;
var<storage, read_write> stack_loads: array<StackLoad>;

// A point falls through its gap before it hits, so it rebounds at e sqrt(v² + 2 g gap). Only an
// impact rebounds: a contact that closes unforeseen must not take a blow that the host never saw.
fn rebound_speeds(contact: WorldContact, restitution: f32) -> vec4f {
    let fall = select(max(contact.gaps, vec4f(0.0)), vec4f(0.0), contact.gaps == vec4f(FAR));
    let arrival = sqrt(
        max(
            contact.closing_speeds * contact.closing_speeds
                + 2.0 * contact.closing_acceleration * fall,
            vec4f(0.0),
        ),
    );
    return select(
        vec4f(0.0), restitution * arrival, contact.closing_speeds > vec4f(world.impact_speed),
    );
}

// The upper and the lower body, if one rests on the other. A body that passes by sideways rests on
// nothing.
fn stacking_pair(header: ContactHeader, contact: WorldContact) -> vec2u {
    let steepness = dot(contact.normal, world.up);
    let rise = dot(contact.velocity, world.up);
    let is_passing =
        length(contact.velocity - world.up * rise) > max(world.impact_speed, abs(rise));
    let is_touching = contact.predicted_gap <= 0.5 * world.margin;
    if abs(steepness) < MIN_STACKING_STEEPNESS || is_passing || !is_touching {
        return vec2u(NONE);
    }
    return select(
        vec2u(header.body_a, header.body_b), vec2u(header.body_b, header.body_a), steepness > 0.0,
    );
}

// Half the least side of the box that has a body's inertia. A lump rolls on this radius, however small
// its pieces are.
fn half_thickness(body: u32) -> f32 {
    return sqrt(max(dot(bodies[body].principal_inertia, vec3f(1.5, 1.5, -1.5)) / bodies[body].mass, 0.0));
}

@compute @workgroup_size(64)
fn prepare_constraints(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    let contact_id = sort_items[i].y;
    let header = contact_headers[contact_id];
    let contact = world_contact(contact_id);
    let centre = contact.anchors * contact.weights;
    let distances = vec4f(
        distance(contact.anchors[0], centre),
        distance(contact.anchors[1], centre),
        distance(contact.anchors[2], centre),
        distance(contact.anchors[3], centre),
    );
    let patch_radius = max(max4(select(distances, vec4f(0.0), contact.gaps == vec4f(FAR))), 1e-12);
    let friction = 0.5 * (hulls[header.a].friction + hulls[header.b].friction);
    // The body that rolls is the lighter one.
    let is_b_lighter = bodies[header.body_b].mass < bodies[header.body_a].mass;
    let b_rolls = header.dynamic_mask == 2u || (header.dynamic_mask == 3u && is_b_lighter);
    let rolling_lever = 0.5 * (hulls[header.a].rolling_friction + hulls[header.b].rolling_friction)
        * max(
            hulls[select(header.a, header.b, b_rolls)].inner_radius,
            half_thickness(select(header.body_a, header.body_b, b_rolls)),
        );
    landing_gaps[i] = TOUCH_MARGINS * world.margin
        + max(dot(contact.closing_speeds, contact.weights), 0.0) * world.substep;
    var flags = select(0u, IMPACT, is_impact(contact));
    var is_on_scenery = false;
    if header.dynamic_mask != 3u {
        let immovable = immovable_body(header);
        is_on_scenery = is_scenery(immovable, bodies[immovable].flags);
        flags |= select(DRIVEN, 0u, is_on_scenery);
    }
    flags |= bitcast<u32>(max_normal_impulse(header, contact, is_on_scenery)) & MAX_IMPULSE;
    let constraint = ContactConstraint(
        contact.normal,
        friction,
        contact.offset,
        friction * dot(distances, contact.weights) + rolling_lever,
        centre,
        flags,
        header.body_a,
        header.body_b,
        rolling_lever,
        patch_radius,
    );
    let restitution = 0.5 * (hulls[header.a].restitution + hulls[header.b].restitution);

    var carried = impulses[contact_id];
    carried.friction -= constraint.normal * dot(carried.friction, constraint.normal);
    carried.rolling -= constraint.normal * dot(carried.rolling, constraint.normal);
    constraints[i] = constraint;
    constraint_points[i] = ConstraintPoints(
        pack_anchors(constraint, contact.anchors),
        contact.gaps,
        contact.gaps,
        rebound_speeds(contact, select(0.0, restitution, is_impact(contact))),
    );
    constraint_impulses[i] = carried;
    warm_starts[i] = warm_start_of(constraint, contact.anchors, carried, 0.0);

    if header.colour < COLOURS {
        if (header.dynamic_mask & 1u) != 0u {
            body_constraints[header.colour * counts.ground_body + header.body_a] = 2u * i;
        }
        if (header.dynamic_mask & 2u) != 0u {
            body_constraints[header.colour * counts.ground_body + header.body_b] = 2u * i + 1u;
        }
    }
    let stacked = stacking_pair(header, contact);
    stacking_pairs[i] = stacked;
    if stacked.x != NONE {
        atomicAdd(&stack_loads[stacked.x].supports, 1u);
    }
}
