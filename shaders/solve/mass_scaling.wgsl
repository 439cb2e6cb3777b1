// Mass scaling, part 1: finds the light bodies that are squeezed between a heavy one and the
// ground. `scale_mass` in `integrate.wgsl` then makes them heavier for the solver.

var<storage, read> bodies: array<Body>;
var<storage, read> stacking_pairs: array<vec2u>;
var<storage, read_write> stack_loads: array<StackLoad>;

// Round `args.x` passes supported mass one contact down, and groundedness one contact up. The first
// round goes on from the previous step's results.
@compute @workgroup_size(64)
fn propagate_loads(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= constraint_count() { return; }
    let upper = stacking_pairs[i].x;
    let lower = stacking_pairs[i].y;
    if upper == NONE { return; }
    let round = args.x;
    if (bodies[upper].flags & STATIC) != 0u { return; }

    var supported_mass: f32;
    var grounded: bool;
    if round == 0u {
        supported_mass = bodies[upper].supported_mass;
        grounded = (bodies[lower].flags & GROUNDED) != 0u;
    } else {
        supported_mass = bitcast<f32>(atomicLoad(&stack_loads[upper].supported_mass[round - 1u]));
        grounded = atomicLoad(&stack_loads[lower].grounded[round - 1u]) != 0u;
    }
    let on_static = (bodies[lower].flags & STATIC) != 0u;
    if grounded || on_static {
        atomicStore(&stack_loads[upper].grounded[round], 1u);
    }
    var impact_factor = 1.0;
    if bodies[upper].mass > HEAVY_MASS_RATIO * bodies[lower].mass {
        impact_factor = clamp(
            -dot(bodies[upper].velocity, world.up) / world.impact_speed, 1.0, MAX_IMPACT_FACTOR,
        );
    }
    let share = max(
        impact_factor * bodies[upper].mass / f32(atomicLoad(&stack_loads[upper].supports)),
        DECAY_PER_LAYER * supported_mass,
    );
    if !on_static && share > bodies[lower].mass {
        atomicMax(&stack_loads[lower].supported_mass[round], bitcast<u32>(share));
    }
}
