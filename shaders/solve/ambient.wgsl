// Wind and shaking, which act on every dynamic body.

var<storage, read> exposures: array<Exposure>;
var<storage, read_write> bodies: array<Body>;
var<storage, read_write> edited: array<u32>;
var<storage, read_write> external_forces: array<ExternalForce>;

// `args.x`, `args.y` and `args.z` are the bits of the acceleration.
@compute @workgroup_size(64)
fn find_ambient_forces(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if !is_awake(bodies[i].flags) { return; }
    let acceleration = bitcast<vec3f>(vec3u(args.x, args.y, args.z));
    external_forces[i] = ExternalForce(wind_force(i) + acceleration * bodies[i].mass, vec3f(0.0));
}

// Runs after a step. `args.x` is non-zero if all bodies wake.
@compute @workgroup_size(64)
fn wake_in_ambient(@builtin(global_invocation_id) id: vec3u) {
    let i = thread(id);
    if i >= args.count { return; }
    if (bodies[i].flags & (ASLEEP | STATIC)) != ASLEEP { return; }
    if args.x != 0u || length(wind_force(i)) > exposures[i].waking_force { wake(i); }
}

fn wake(body: u32) {
    bodies[body].flags = (bodies[body].flags & ~ASLEEP) | DIRTY;
    bodies[body].sleep_time = 0.0;
    bodies[body].settling_time = 0.0;
    edited[body] = 1u;
}

// Drag is integrated implicitly, or a light body would overshoot the wind.
fn wind_force(body: u32) -> vec3f {
    let exposure = exposures[body];
    // A body that feels no wind has no area.
    if all(exposure.areas == vec3f(0.0)) { return vec3f(0.0); }
    let rotation = bodies[body].rotation;
    let position = vec3f(bodies[body].cell) + bodies[body].position;
    let flow = unrotate(rotation, air_velocity(airs[exposure.air], position) - bodies[body].velocity);
    let force = drag(exposure, flow);
    if dot(force, flow) <= 0.0 { return vec3f(0.0); }
    let damping = dot(force, flow) / length_squared(flow);
    return rotate(rotation, force) / (1.0 + damping * world.step / bodies[body].mass);
}
