// Groups the storey springs into joints, as bodies split and joints tear (`solve/storey_springs.rs`).
//
// Joints take their slots in an order that varies. Shares are summed in fixed point and all else in order of the
// springs, so no result depends on that.

// The springs between two bodies. The array is a hash table with linear probing, which starts as zeros.
struct SpringGroup {
    // One more than any of them.
    spring: atomic<u32>,
    share: atomic<u32>,
    // One more than their joint's slot.
    slot: u32,
}

// The sum of a storey's shares, in fixed point. Where storeys are bonded together, one group has the shares of many.
const WHOLE_SHARE = 16777216.0;

var<storage, read_write> spring_groups: array<SpringGroup>;
var<storage, read_write> vacant_storeys: array<u32>;

fn pair_of(spring: u32) -> vec2u {
    return bodies_of(storey_springs[spring].pieces);
}

// The entry for two bodies, or the empty one at which the search has ended. It takes that for `spring`, unless this is
// `NONE`. The table has `args.x` entries, and is at most half full.
fn group_of(pair: vec2u, spring: u32) -> u32 {
    var place = scrambled(scrambled(pair.x) + pair.y) % args.x;
    loop {
        let found = atomicLoad(&spring_groups[place].spring);
        if found == 0u {
            if spring == NONE { break; }
            // Whoever wins, the entry is read again.
            atomicCompareExchangeWeak(&spring_groups[place].spring, 0u, spring + 1u);
        } else if all(pair_of(found - 1u) == pair) {
            break;
        } else {
            place = (place + 1u) % args.x;
        }
    }
    return place;
}

// Whether a group's springs make a joint. A part that is made with a collision filter is passing through something,
// and so takes no storey along.
fn makes_joint(group: u32, pair: vec2u) -> bool {
    let has_filter = bodies[pair.x].ignored_body != NONE || bodies[pair.y].ignored_body != NONE;
    return atomicLoad(&spring_groups[group].share) > u32(MIN_STOREY_SHARE * WHOLE_SHARE)
        && !(has_filter && is_remade(pair));
}

// A torn joint's springs join no group. It has a thread for each spring, as `assign_springs` has.
@compute @workgroup_size(64)
fn group_springs(@builtin(global_invocation_id) id: vec3u) {
    let spring = thread(id);
    if spring >= args.count || spring_slots[spring] == NONE { return; }
    let slot = spring_slots[spring];
    let max_drift = storey_springs[storey_springs[spring].storey.x].max_drift;
    if slot != 0u && state_of(inputs.first_storey + slot - 1u).distance > max_drift { return; }
    atomicAdd(&spring_groups[group_of(pair_of(spring), spring)].share, u32(storey_springs[spring].share * WHOLE_SHARE));
}

// A joint that stays in its slot keeps its warm start. It has a thread for each slot, as `bind_storeys` has.
@compute @workgroup_size(64)
fn keep_storeys(@builtin(global_invocation_id) id: vec3u) {
    let slot = thread(id);
    if slot >= args.count { return; }
    let pair = storey_joints[slot].bodies;
    if storey_joints[slot].storey != 0u {
        let group = group_of(pair, NONE);
        if makes_joint(group, pair) {
            spring_groups[group].slot = slot + 1u;
            return;
        }
    }
    storey_joints[slot].storey = 0u;
    set_bodies(inputs.first_storey + slot, pair, 0u);
    vacant_storeys[atomicAdd(&joint_counters.vacant, 1u)] = slot;
}

// It has a thread for each entry of `spring_groups`.
@compute @workgroup_size(64)
fn start_storeys(@builtin(global_invocation_id) id: vec3u) {
    let group = thread(id);
    if group >= args.count || atomicLoad(&spring_groups[group].spring) == 0u { return; }
    let spring = atomicLoad(&spring_groups[group].spring) - 1u;
    if spring_groups[group].slot != 0u || !makes_joint(group, pair_of(spring)) { return; }
    let slot = vacant_storeys[atomicAdd(&joint_counters.taken, 1u)];
    spring_groups[group].slot = slot + 1u;
    storey_joints[slot].bodies = pair_of(spring);
    storey_joints[slot].storey = storey_springs[spring].storey.x + 1u;
    atomicStore(&storey_joints[slot].is_stale, 1u);
}

// A spring that has no joint breaks.
@compute @workgroup_size(64)
fn assign_springs(@builtin(global_invocation_id) id: vec3u) {
    let spring = thread(id);
    if spring >= args.count || spring_slots[spring] == NONE { return; }
    let old = spring_slots[spring];
    let slot = spring_groups[group_of(pair_of(spring), NONE)].slot;
    if old != 0u && old != slot { atomicStore(&storey_joints[old - 1u].is_stale, 1u); }
    spring_slots[spring] = select(slot, NONE, slot == 0u);
    if slot != 0u { return; }
    let bond = storey_springs[spring].bond;
    let index = piece_bodies[bond_shapes[bond].pieces.x];
    let body = bodies[index];
    let arm = rotate(body.rotation, spring_arm(spring, index));
    breaks[atomicAdd(&census.breaks, 1u)] = BondBreak(
        body.velocity + cross(body.angular_velocity, arm), bond, vec3f(body.cell) + (body.position + arm),
        AFTER_BLOWS, inputs.step, 0.0,
    );
}

// The joint allows sideways translation and nothing else.
@compute @workgroup_size(64)
fn bind_storeys(@builtin(global_invocation_id) id: vec3u) {
    let slot = thread(id);
    if slot >= args.count || storey_joints[slot].storey == 0u { return; }
    let pair = storey_joints[slot].bodies;
    if atomicExchange(&storey_joints[slot].is_stale, 0u) == 0u && !is_remade(pair) { return; }
    let storey = storey_springs[storey_joints[slot].storey - 1u].storey;
    var moment = vec4f(0.0);
    var law = vec2f(0.0);
    for (var spring = storey.x; spring < storey.y; spring++) {
        if spring_slots[spring] != slot + 1u { continue; }
        moment += vec4f(spring_arm(spring, pair.y), 1.0) * storey_springs[spring].share;
        law += vec2f(storey_springs[spring].stiffness, storey_springs[spring].damping);
    }
    let centre = moment.xyz / moment.w;
    storey_joints[slot].centre = centre;
    storey_joints[slot].share = moment.w;
    find_load_paths(slot, storey);

    let joint = inputs.first_storey + slot;
    set_bodies(joint, pair, 6u * u32(needs_rows(pair)));
    joints[joint].arm_b = centre;
    joints[joint].arm_a = vec3f(bodies[pair.y].rest_cell - bodies[pair.x].rest_cell)
        + (bodies[pair.y].rest_centre - bodies[pair.x].rest_centre) + centre;
    joints[joint].frame_a = rotation_from_x(vec3f(0.0, 1.0, 0.0));
    joints[joint].frame_b = joints[joint].frame_a;
    joints[joint].excludes = 1u;
    joints[joint].rows[0] = vec4f(0.0, 0.0, 0.0, f32(8u * LOCK));
    for (var axis = 0u; axis < 3u; axis++) {
        joints[joint].rows[1u + axis] = vec4f(0.0, 0.0, 0.0, f32(8u * LOCK + COORDINATE_TWIST + axis));
    }
    joints[joint].rows[4] = vec4f(law, 0.0, f32(8u * SPRING + 1u));
    joints[joint].rows[5] = vec4f(law, 0.0, f32(8u * SPRING + COORDINATE_Z));
}

// What `add_spring_loads` needs in order to share the joint's reaction out.
fn find_load_paths(slot: u32, storey: vec2u) {
    var whole = Symmetric();
    var forces = mat3x3f();
    var moments = mat3x3f();
    for (var spring = storey.x; spring < storey.y; spring++) {
        if spring_slots[spring] != slot + 1u { continue; }
        let own = storey_springs[spring];
        let arm = spring_arm(spring, storey_joints[slot].bodies.y) - storey_joints[slot].centre;
        let inertia = add_symmetric(face_inertia(spring), inertia_of_spread(outer_product(arm)), 1.0);
        whole = add_symmetric(whole, inertia, own.share);
        forces += own.forces;
        moments += own.torques
            + mat3x3f(cross(arm, own.forces[0]), cross(arm, own.forces[1]), cross(arm, own.forces[2]));
    }
    // Damped least squares, as a remnant of the springs may have borne nothing in some direction.
    let square = transpose(forces) * forces;
    let damping = IDENTITY * (1e-3 * (square[0].x + square[1].y + square[2].z) + 1e-12);
    storey_joints[slot].to_loads = inverse_of(square + damping) * transpose(forces);
    storey_joints[slot].forces = forces;
    storey_joints[slot].moments = moments;
    storey_joints[slot].to_rotation =
        inverse_of(mat3x3f(times(whole, IDENTITY[0]), times(whole, IDENTITY[1]), times(whole, IDENTITY[2])));
}
