// Finds the light bodies that are pinched between a heavy one and the ground. Each round
// passes burdens one contact down and support one contact up, from where the last step left off.

var<storage, read> bodies: array<Body>;
var<storage, read> row_stacking: array<vec2u>;
var<storage, read_write> bearings: array<Bearing>;

// A burden spreads over more bodies in each layer below.
const SPREAD = 0.75;
// A much heavier body counts for more as it lands, since a blow has no warm start to help it.
const HEAVY = 16.0;
const HARDEST_BLOW = 8.0;

@compute @workgroup_size(64)
fn pass_burdens(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    let upper = row_stacking[i].x;
    let lower = row_stacking[i].y;
    if upper == NONE { return; }
    let round = args.x;
    if (bodies[upper].flags & FIXED) != 0u { return; }

    var burden: f32;
    var grounded: bool;
    if round == 0u {
        burden = bodies[upper].burden;
        grounded = (bodies[lower].flags & GROUNDED) != 0u;
    } else {
        burden = bitcast<f32>(atomicLoad(&bearings[upper].burden[round - 1u]));
        grounded = atomicLoad(&bearings[lower].grounded[round - 1u]) != 0u;
    }
    let on_fixed = (bodies[lower].flags & FIXED) != 0u;
    if grounded || on_fixed {
        atomicStore(&bearings[upper].grounded[round], 1u);
    }
    var blow = 1.0;
    if bodies[upper].mass > HEAVY * bodies[lower].mass {
        blow = clamp(-dot(bodies[upper].velocity, world.up) / world.impact_speed, 1.0, HARDEST_BLOW);
    }
    let share = max(blow * bodies[upper].mass / f32(atomicLoad(&bearings[upper].supports)), SPREAD * burden);
    if !on_fixed && share > bodies[lower].mass {
        atomicMax(&bearings[lower].burden[round], bitcast<u32>(share));
    }
}
