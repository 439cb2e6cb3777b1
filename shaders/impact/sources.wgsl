// Reads contacts from their sources: the collision pass, and the joints' stops.

// The pieces of a source's contact, or `NONE` if it has none.
fn pieces_of(source: u32) -> vec2u {
    if inputs.follows_blows == 0u { return vec2u(NONE); }
    if is_stop(source) {
        return vec2u(stops[stop_index(source)].contact.piece_a, stops[stop_index(source)].contact.piece_b);
    }
    if source >= atomicLoad(&counters.pairs) || pairs[source].contact == NONE { return vec2u(NONE); }
    return vec2u(hulls[pairs[source].a].piece, hulls[pairs[source].b].piece);
}

fn bodies_of(pieces: vec2u) -> vec2u {
    return vec2u(piece_bodies[pieces.x], piece_bodies[pieces.y]);
}

fn contact_at(source: u32) -> Contact {
    if is_stop(source) {
        var contact = stops[stop_index(source)].contact;
        contact.source = source;
        return contact;
    }
    let pair = pairs[source];
    let pieces = vec2u(hulls[pair.a].piece, hulls[pair.b].piece);
    let ends = bodies_of(pieces);
    let found = world_contact(pair.contact);
    let anchor = found.anchors * found.weights;
    let gap = min4(found.gaps);
    var arm_a = anchor - node_arm(pieces.x, ends.x);
    if (bodies[ends.x].flags & (STATIC | KINEMATIC)) == STATIC {
        let hull = hull_poses[pair.a];
        arm_a += vec3f(hull.cell - bodies[ends.x].cell) + (hull.position - bodies[ends.x].position);
    }
    let across = found.normal * max(gap + dot(found.advance, found.normal), 0.0);
    return Contact(
        arm_a, pieces.x, anchor + found.offset + across - node_arm(pieces.y, ends.y), pieces.y,
        found.normal, gap, dot(found.closing_speeds, found.weights),
        u32(touching_points(found)), touching_area(found), source,
    );
}

// The velocity that a body's rigid motion gives a point, at `arm` from the node of one of its pieces.
fn rigid_velocity_at(piece: u32, arm: vec3f) -> vec3f {
    let body = piece_bodies[piece];
    return bodies[body].velocity + cross(bodies[body].angular_velocity, node_arm(piece, body) + arm);
}
