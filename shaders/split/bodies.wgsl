// Makes rigid bodies of the parts. These are edits like the host's, after which a collision pass looks at
// the edited bodies again.

var<storage, read_write> bodies: array<Body>;
var<storage, read_write> edited: array<u32>;

// Ends the last step's yielding. It has a thread for each body.
@compute @workgroup_size(64)
fn begin_edits(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= body_slots() { return; }
    if i == 0u {
        census.bodies += impact_counters.new_bodies;
        atomicStore(&census.is_cut, 0u);
    }
    if (cluster_flags(i) & CUT) != 0u {
        atomicAnd(&cluster_records[i].flags, ~CUT);
        if mark_of(i) == TOUCHED { atomicOr(&lattice_bodies[i].flags, ONLY_CUT); }
    }
    if inputs.follows_blows == 0u { return; }
    edited[i] = u32((bodies[i].flags & YIELDING) != 0u);
    if edited[i] == 0u { return; }
    var body = woken(bodies[i]);
    body.flags &= ~YIELDING;
    bodies[i] = body;
}

// `move_pieces` has a thread for each node.
@compute @workgroup_size(64)
fn move_pieces(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || node == WORLD { return; }
    let piece = nodes[node].piece;
    let part = node_outcomes[node].root;
    if node_outcomes[node].core_distance == atomicLoad(&parts[part].core_distance) {
        atomicMin(&parts[part].core_hull, piece_shapes[piece].core_hull);
    }
    if (nodes[node].flags & CRUSHED) != 0u { piece_states[piece].flags |= CRUSHED_PIECE; }
    if (piece_states[piece].flags & RELEASED_PIECE) != 0u { piece_states[piece].flags &= ~RELEASED_PIECE; }
    if parts[part].body != nodes[node].body { piece_bodies[piece] = parts[part].body; }
}

// Every part reads its old body, so those that keep its id come in a second dispatch, with `args.x` set.
@compute @workgroup_size(64)
fn make_bodies(@builtin(global_invocation_id) id: vec3u) {
    let place = thread(id);
    if !has_sum(place) { return; }
    let part = sort_items[place].x;
    let is_main_part = parts[part].body == nodes[part].body;
    if is_main_part != (args.x != 0u) { return; }
    let old = bodies[nodes[part].body];
    let flags = parts[part].flags;
    let is_new = (flags & PART_IS_NEW) != 0u;
    // Parts that have just left a cluster hit their sockets, which the lattice saw as cracks.
    let was_struck = (atomicLoad(&lattice_bodies[nodes[part].body].flags) & ONLY_CUT) == 0u;
    let yields = atomicLoad(&parts[part].is_pushed) != 0u
        || (was_struck && is_new && is_main_part && (flags & PART_CAN_BREAK) != 0u);
    let is_moved = any(parts[part].velocity != old.velocity) || any(parts[part].spin != old.angular_velocity);
    if !is_new && !yields && !is_moved { return; }

    var body = woken(old);
    if is_new {
        body = of_part(body, part, node_sums[place]);
        let origin =
            select(0u, SPLIT_OFF, body.mass < BULK_SHARE * old.mass) | (cluster_flags(nodes[part].body) & HANDED_ON);
        note_remade(parts[part].body, node_sums[place].pieces, origin, (flags & DRIVEN_PIECE) != 0u);
        cluster_records[parts[part].body].filter_until = cluster_records[nodes[part].body].filter_until;
    }
    body.flags |= select(0u, YIELDING, yields);
    body.velocity = parts[part].velocity;
    body.angular_velocity = parts[part].spin;
    if (body.flags & CRUSHABLE) != 0u { body.crush_strength = crush_strength_of(nodes[part].piece); }
    if (body.flags & STATIC) == 0u {
        let arm = rotate(old.rotation, parts[part].arm);
        body = translated(body, lost_travel(part, old.velocity + cross(old.angular_velocity, arm)));
    }
    if (flags & SPALLING_PIECE) != 0u { body = spalled(body, nodes[part].piece); }
    bodies[parts[part].body] = body;
    edited[parts[part].body] = 1u;
}

// The body of a part, in the pose that it has in its old one (`Cluster::new` and `Clusters::body`).
fn of_part(old: Body, part: u32, sum: NodeSum) -> Body {
    var body = translated(old, rotate(old.rotation, parts[part].arm));
    let first = piece_shapes[nodes[part].piece];
    let whole = round(first.centre + sum.centre);
    body.rest_cell = first.cell + vec3i(whole);
    body.rest_centre = first.centre + (sum.centre - whole);
    body.mass = sum.mass;
    let inertia = inertia_of(sum);
    body.principal_axes = inertia.axes;
    body.principal_inertia = max(inertia.moments, vec3f(first.hinge_inertia));
    body.core_hull = atomicLoad(&parts[part].core_hull);
    body.solver_mass = 0.0;
    body.supported_mass = 0.0;
    body.crush_strength = vec4f(0.0);

    let can_break = (sum.flags & PART_CAN_BREAK) != 0u;
    let is_pinned = (sum.flags & PINNED_PIECE) != 0u;
    let is_static = is_pinned && (sum.flags & DRIVEN_PIECE) == 0u;
    let is_replayed = (sum.flags & REPLAYED_PIECE) != 0u && !can_break;
    let is_ram = !is_static && !is_replayed && sum.mass > inputs.ram_mass;
    body.flags = DIRTY | select(0u, STATIC, is_pinned)
        | select(0u, old.flags & KINEMATIC, is_pinned && !is_static)
        | select(0u, BREAKABLE, can_break) | select(0u, BACKGROUND, is_replayed)
        | select(0u, REPORTS_IMPACTS, can_break || is_ram || (sum.flags & WAITING_PIECE) != 0u)
        | select(0u, CRUSHABLE, sum.pieces == 1u && !is_pinned)
        | select(0u, ABSENT, (piece_states[nodes[part].piece].flags & ABSENT_PIECE) != 0u);
    // An absent body stays where it left, since a later layer replays its way there.
    if is_static && (body.flags & ABSENT) == 0u {
        body.cell = body.rest_cell;
        body.position = body.rest_centre;
        body.rotation = vec4f(0.0, 0.0, 0.0, 1.0);
    }
    return body;
}

// A piece that a zone or a sustained load has crushed leaves sideways (`Breakage::spall`). Without gravity nothing
// supports it, so momentum must be conserved.
fn spalled(old: Body, piece: u32) -> Body {
    piece_states[piece].flags &= ~SPALLING_PIECE;
    var body = old;
    if all(world.gravity == vec3f(0.0)) { return body; }
    let heading = random_direction(piece, 0u);
    let down = normalize(world.gravity);
    let sideways = direction_or(heading - down * dot(heading, down), vec3f(0.0));
    body.velocity += sideways * spalling_speed(piece);
    body.angular_velocity += random_direction(piece, 2u) * SPALLING_RATE;
    return body;
}

fn spalling_speed(piece: u32) -> f32 {
    return min(SPALLING_RATE * piece_shapes[piece].size, MAX_SPALLING_SPEED);
}

// Lets a piece that a charge has blown out pass through the heaviest thing that it was bonded to, or what is left
// of its cluster, until it has had time to leave its socket (`Breakage::filter_socket`). It has a thread for each
// node.
@compute @workgroup_size(64)
fn filter_sockets(@builtin(global_invocation_id) id: vec3u) {
    let node = thread(id);
    if node >= lattice.nodes || (piece_states[nodes[node].piece].flags & BLASTED_PIECE) == 0u { return; }
    let piece = nodes[node].piece;
    let own = piece_bodies[piece];
    piece_states[piece].flags &= ~BLASTED_PIECE;
    var host = NONE;
    var heaviest = 0u;
    for (var i = piece_bond_starts[piece]; i <= piece_bond_starts[piece + 1u]; i++) {
        var body = nodes[node].body;
        if i < piece_bond_starts[piece + 1u] {
            let pieces = bond_shapes[piece_bonds[i]].pieces;
            body = piece_bodies[pieces.x ^ pieces.y ^ piece];
        }
        let is_load = (bodies[body].flags & STATIC) == 0u && bodies[body].mass > MIN_LOAD_RATIO * bodies[own].mass;
        let weight = (u32(is_load) << 31u) | bitcast<u32>(bodies[body].mass);
        if body == own || body == counts.ground_body || weight < heaviest { continue; }
        host = body;
        heaviest = weight;
    }
    if host == NONE { return; }
    bodies[own].ignored_body = host;
    cluster_records[own].filter_until =
        inputs.step + u32(ceil(piece_shapes[piece].size / (spalling_speed(piece) * world.step)));
}

fn random_direction(seed: u32, index: u32) -> vec3f {
    let height = 2.0 * random_share(seed, index) - 1.0;
    let angle = PI * (2.0 * random_share(seed, index + 1u) - 1.0);
    return vec3f(vec2f(cos(angle), sin(angle)) * sqrt(1.0 - height * height), height);
}

fn translated(old: Body, translation: vec3f) -> Body {
    var body = old;
    let whole = round(old.position + translation);
    body.cell += vec3i(whole);
    body.position += translation - whole;
    return body;
}

fn crush_strength_of(piece: u32) -> vec4f {
    let shape = piece_shapes[piece];
    let is_crushed = (piece_states[piece].flags & CRUSHED_PIECE) != 0u;
    return vec4f(shape.peak_force, select(shape.peak_force, shape.residual_force, is_crushed), shape.size, 0.0);
}

// The travel that a part loses because its new velocity holds from the start of the step
// (`Part::moved_up`).
fn lost_travel(part: u32, old_velocity: vec3f) -> vec3f {
    let old = nodes[part].body;
    let weights = max(atomicLoad(&lattice_bodies[old].blow_weights), 1u);
    let time_of_blow = world.step * f32(atomicLoad(&lattice_bodies[old].weighted_times)) / f32(weights);
    let speed = length(old_velocity);
    let direction = direction_or(old_velocity, vec3f(0.0));
    let lost = clamp(speed - dot(parts[part].velocity, direction), 0.0, speed);
    return direction * min(lost * time_of_blow, speed * bitcast<f32>(atomicLoad(&parts[part].first_touch)));
}
