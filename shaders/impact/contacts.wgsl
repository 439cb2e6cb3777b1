// Contacts as the impact stage sees them (`blows.rs`), and what it keeps of them for the next step.

// `rigid::Contact` explains the fields.
struct Contact {
    // The levers from the centres of the pieces' nodes to the points that will touch.
    arm_a: vec3f,
    piece_a: u32,
    arm_b: vec3f,
    piece_b: u32,
    normal: vec3f,
    gap: f32,
    closing_speed: f32,
    touching_points: u32,
    touching_area: f32,
    // The index of its broadphase pair, or `counts.pair_capacity` plus that of its stop.
    source: u32,
}

// A rigid direction of a joint (`joints/stops.wgsl`). Its first piece is `NONE` while it does not hold.
struct Stop {
    contact: Contact,
    // What names the stop from step to step. It is unlike any pair of hulls.
    key: vec2u,
    leverage: f32,
    strength: f32,
    // The lever from the joint's anchor to the contact's point.
    lever: vec3f,
    // Stops that are joined through bodies have the same group, which is named by one of those.
    group: u32,
    // The joint that breaks at `strength`.
    weakest: u32,
}

// What a stop has passed.
struct StopReport {
    // The normal impulse over the step, and the normal force at its end.
    impulse: f32,
    force: f32,
    // One more than the last step in which a blow reached it.
    reached_in: u32,
    is_yielding: u32,
}

// An entry of a hash table with chaining. Its place in its chain varies, but no lookup's result does.
struct KeptContact {
    key: vec2u,
    force: f32,
    yielded: f32,
    // The step that it is kept for.
    serial: u32,
    // One more than the index of the chain's next entry, or zero.
    next: u32,
}

var<storage, read> pairs: array<Pair>;
var<storage, read_write> stops: array<Stop>;
var<storage, read_write> stop_reports: array<StopReport>;
var<storage, read_write> contacts: array<Contact>;
var<storage, read_write> kept_contacts: array<KeptContact>;
var<storage, read_write> kept_chains: array<atomic<u32>>;
var<storage, read> old_kept_contacts: array<KeptContact>;
var<storage, read> old_kept_chains: array<u32>;

fn is_stop(source: u32) -> bool {
    return source >= counts.pair_capacity;
}

fn stop_index(source: u32) -> u32 {
    return source - counts.pair_capacity;
}

fn leverage(contact: Contact) -> f32 {
    if !is_stop(contact.source) { return 1.0; }
    return stops[stop_index(contact.source)].leverage;
}

// Whether this closing speed is that of a blow. It is unstoppable where both bodies have infinite mass.
fn is_fast_enough(contact: Contact, speed: f32, is_unstoppable: bool) -> bool {
    let fraction = select(BLOW_SPEED_FRACTION, CREEP_SPEED_FRACTION, is_unstoppable);
    return speed > leverage(contact) * fraction * world.impact_speed;
}

// Gravity adds at most half the impact speed in a step. A joint's limit acts one substep early.
fn closes_in_step(contact: Contact, speed: f32) -> bool {
    let steps = BLOW_HORIZON + f32(is_stop(contact.source)) / inputs.substeps;
    return contact.gap < (steps * speed + 0.5 * leverage(contact) * world.impact_speed) * world.step;
}

fn closes_as_blow(contact: Contact) -> bool {
    let is_unstoppable = (body_flags_of(contact.piece_a) & body_flags_of(contact.piece_b) & STATIC) != 0u;
    return is_fast_enough(contact, contact.closing_speed, is_unstoppable)
        && closes_in_step(contact, contact.closing_speed);
}

// When in the step the two sides meet.
fn time_to_touch(contact: Contact) -> f32 {
    if contact.gap <= 0.0 || contact.closing_speed <= 0.0 { return 0.0; }
    return contact.gap / max(contact.closing_speed, contact.gap / world.step);
}

fn least_size(contact: Contact) -> f32 {
    return min(piece_shapes[contact.piece_a].size, piece_shapes[contact.piece_b].size);
}

fn key_of(source: u32) -> vec2u {
    if is_stop(source) { return stops[stop_index(source)].key; }
    return vec2u(pairs[source].a, pairs[source].b);
}

// There are as many chains as pieces. The factors are those of xxHash.
fn chain_of(key: vec2u) -> u32 {
    let mixed = key.x * 0x9e3779b1u + key.y * 0x85ebca77u;
    return (mixed ^ (mixed >> 15u)) % ground_piece();
}

// Returns a contact's force and how far it has yielded, as the last step left them.
fn kept_state(source: u32) -> vec2f {
    let key = key_of(source);
    for (var next = old_kept_chains[chain_of(key)]; next != 0u;) {
        let entry = old_kept_contacts[next - 1u];
        if all(entry.key == key) && entry.serial == inputs.serial { return vec2f(entry.force, entry.yielded); }
        next = entry.next;
    }
    return vec2f(0.0);
}

fn keep_state(index: u32, force: f32, yielded: f32) {
    let key = key_of(contacts[index].source);
    let next = atomicExchange(&kept_chains[chain_of(key)], index + 1u);
    kept_contacts[index] = KeptContact(key, force, yielded, inputs.serial + 1u, next);
}
