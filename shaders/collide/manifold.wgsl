// Narrowphase, part 2: finds the manifolds of the queued pairs. Most keep their closest features
// from the previous step, which one GJK iteration confirms. The rest get a full search in a kernel
// of their own.

// The fields of a `Manifold` that a search finds. Its points are left in `candidates`.
struct ManifoldNormal {
    normal: vec3f,
    normal_of_b: bool,
    b_advance: vec3f,
    simplex: u32,
}

fn collide_with_ground(local: HullPair) -> ManifoldNormal {
    let down = rotate(local.b_rotation, vec3f(0.0, -1.0, 0.0));
    let height = dot(local.b_position, down) - local.a.convex_radius;
    let max_gap = max_gap_along(local, down);
    let lowest = support(local.a, down);
    let min_gap = height - dot(lowest.point, down);
    add_candidate(lowest.point + down * local.a.convex_radius, min_gap, max_gap);
    if min_gap <= max_gap && local.a.face_count > 0u {
        // The lowest face, and whatever else nearly touches when it does.
        let face = support_face(local.a, lowest.index, down);
        var in_face = 0u;
        for (var i = 0u; i < face.count; i++) {
            in_face |= 1u << corner(face, i);
        }
        let near = min_gap + near_distance(local);
        for (var i = 0u; i < local.a.vertex_count; i++) {
            let point = vertex(local.a, i);
            if i != lowest.index {
                add_candidate(
                    point,
                    height - dot(point, down),
                    select(min(near, max_gap), max_gap, ((in_face >> i) & 1u) != 0u),
                );
            }
        }
    }
    return ManifoldNormal(down, true, vec3f(0.0), NONE);
}

// Hulls that are still far apart are moved to where they will meet, by conservative advancement
// (Mirtich 1996) along their translation. Speculative contacts made from where they are now would
// stop a fast body on a corner that it is going to miss.
fn collide_hulls(now: HullPair, start: Separation) -> ManifoldNormal {
    let convex_radii = now.a.convex_radius + now.b.convex_radius;
    var local = now;
    var separation = start;
    for (var advances = 0u; ; advances++) {
        separation = find_separation(local, separation);
        let gap = separation.gap - convex_radii;
        let closing = -dot(local.travel, separation.normal);
        if gap > max_gap_along(local, separation.normal) || (advances > 0u && closing <= 0.0) {
            return ManifoldNormal(separation.normal, false, vec3f(0.0), NONE);
        }
        if gap <= local.max_gap || advances == MAX_ADVANCES { break; }
        let advance = local.travel * min((gap - 0.5 * world.margin) / closing, 1.0);
        local.b_position += advance;
        local.travel -= advance;
    }
    return collect_candidates(local, separation, local.b_position - now.b_position);
}

fn collect_candidates(local: HullPair, closest: Separation, b_advance: vec3f) -> ManifoldNormal {
    var separation = closest;
    let corrected = corrected_normal(local, separation);
    let is_corrected = any(corrected != vec3f(0.0));
    if is_corrected {
        separation = separation_along(local, corrected);
    }
    var found =
        ManifoldNormal(separation.normal, local.a.face_count == 0u, b_advance, separation.simplex);
    var min_gap = FAR;
    if local.a.face_count > 0u && local.b.face_count > 0u {
        let face_a = support_face(local.a, separation.vertex_a, separation.normal);
        let face_b = support_face(
            local.b, separation.vertex_b, unrotate(local.b_rotation, -separation.normal),
        );
        let normal_b = -rotate(local.b_rotation, face_b.normal);
        found.normal_of_b =
            dot(normal_b, separation.normal) > dot(face_a.normal, separation.normal) + 1e-6;
        min_gap =
            clip_faces(local, separation, face_a, face_b, max_gap_along(local, separation.normal));
    }
    // The faces can miss the closest point, as where sharp edges cross.
    if !is_corrected
        && (candidate_count == 0u
            || min_gap > separation.gap + CLIP_TOLERANCE * min(local.a.radius, local.b.radius)) {
        add_candidate(
            separation.witness + separation.normal * local.a.convex_radius,
            separation.gap - local.a.convex_radius - local.b.convex_radius,
            FAR,
        );
    }
    return found;
}

// Matches points for the warm start. Each old impulse goes to the nearest new point, which keeps
// their sum.
fn match_impulses(contact_id: u32, normal: vec3f, found: ContactPoints) -> ContactImpulses {
    if contact_id == NONE { return ContactImpulses(); }
    if dot(old_manifolds[contact_id].normal, normal) < MIN_NORMAL_ALIGNMENT {
        return ContactImpulses();
    }
    let old = old_impulses[contact_id];
    let unused = vec4f(found[0].w, found[1].w, found[2].w, found[3].w) == vec4f(FAR);
    var carried = ContactImpulses(vec4f(0.0), old.friction, old.twist, old.rolling);
    for (var k = 0u; k < 4u; k++) {
        let point = old_points[contact_id][k].xyz;
        let squared_distances = vec4f(
            length_squared(found[0].xyz - point),
            length_squared(found[1].xyz - point),
            length_squared(found[2].xyz - point),
            length_squared(found[3].xyz - point),
        );
        let distances = select(squared_distances, vec4f(FAR), unused);
        let nearest = vec4f(distances == vec4f(min4(distances)));
        carried.normal += nearest * (old.normal[k] / max(sum4(nearest), 1.0));
    }
    return carried;
}

fn store_manifold(index: u32, pair: Pair, local: HullPair, found: ManifoldNormal) {
    var contact_id = NONE;
    if candidate_count > 0u {
        var chosen = reduce_candidates(found.normal, min(local.a.radius, local.b.radius));
        for (var k = 0u; k < 4u; k++) {
            chosen[k].w =
                select(chosen[k].w - dot(found.b_advance, found.normal), FAR, chosen[k].w == FAR);
        }
        // Points that were found ahead of time must not be reused.
        let drift = select(0.0, FAR, any(found.b_advance != vec3f(0.0)));
        let manifold = Manifold(
            found.normal,
            u32(found.normal_of_b),
            local.b_position,
            drift,
            local.b_rotation,
            found.b_advance,
            found.simplex,
        );
        contact_id = add_contact(
            index,
            pair,
            local,
            manifold,
            chosen,
            match_impulses(pair.contact, found.normal, chosen),
        );
    }
    pairs[index].contact = contact_id;
    pairs[index].axis = pack_direction(rotate(local.a_rotation, found.normal));
}

@compute @workgroup_size(64)
fn update_incrementally(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.incremental_pairs)) { return; }
    let index = incremental_queue[thread(id)];
    let pair = pairs[index];
    let local = hull_pair(pair);
    let separation = confirm_separation(
        local, initial_separation(cached_axis(pair, local), old_manifolds[pair.contact].simplex),
    );
    let gap = separation.gap - local.a.convex_radius - local.b.convex_radius;

    candidate_count = 0u;
    var found = ManifoldNormal(separation.normal, false, vec3f(0.0), NONE);
    if gap <= max_gap_along(local, separation.normal) {
        if separation.simplex == NONE || gap > local.max_gap || is_core_behind(local, separation) {
            queue_full_search(index);
            return;
        }
        found = collect_candidates(local, separation, vec3f(0.0));
    }
    store_manifold(index, pair, local, found);
}

@compute @workgroup_size(64)
fn search_fully(@builtin(global_invocation_id) id: vec3u) {
    if thread(id) >= min(args.count, atomicLoad(&counters.full_search_pairs)) { return; }
    let index = full_search_queue[thread(id)];
    let pair = pairs[index];
    let local = hull_pair(pair);

    candidate_count = 0u;
    var found: ManifoldNormal;
    if pair.b == counts.ground_hull {
        found = collide_with_ground(local);
    } else {
        var start = initial_separation(cached_axis(pair, local), NONE);
        if pair.contact != NONE { start.simplex = old_manifolds[pair.contact].simplex; }
        found = collide_hulls(local, start);
    }
    store_manifold(index, pair, local, found);
}
