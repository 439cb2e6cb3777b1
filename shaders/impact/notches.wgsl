// Bonds at the tip of a crack (`split/notches.rs`).

// The centre and radius of a ball around each of the model's bonds.
var<storage, read> bond_balls: array<vec4f>;

// `cracks` has a bit for each bond of two pieces.
const_assert MAX_BONDS_PER_PIECE <= 64u;

// An intact bond's strengths at the start of the step.
fn present_strengths(bond: u32) -> vec4f {
    let material = bond_materials[bond];
    let notched = at_crack_tip(material, material.young / bond_shapes[bond].strained_length);
    return select(material.strengths, notched, notched.x < material.strengths.x && is_at_crack_tip(bond, 1u));
}

// The strengths at the tip of a crack (the crack band of Bažant and Oh, 1983).
fn at_crack_tip(material: BondMaterial, stiffness: f32) -> vec4f {
    let ratio = ductility(material.fracture_energy, material.strengths, stiffness) / ENERGY_RELEASE_RATIO;
    let factor = clamp(sqrt(ratio), MIN_NOTCH_FACTOR, 1.0);
    return material.strengths * vec4f(factor, 1.0, factor, 1.0);
}

// The opening at which a bond parts, over that at which it starts to soften.
fn ductility(fracture_energy: f32, strengths: vec4f, stiffness: f32) -> f32 {
    return 2.0 * (fracture_energy / weakest(strengths)) * (stiffness / weakest(strengths));
}

// Counts the bonds that broke before time step `now`, so those that break beside this thread change
// nothing.
fn is_at_crack_tip(bond: u32, now: u32) -> bool {
    let pieces = bond_shapes[bond].pieces;
    let rows = vec4u(row_of(pieces.x), row_of(pieces.y));
    var cracks = vec4u(0u);
    for (var i = 0u; i < rows.y + rows.w; i++) {
        let other = bond_in(rows, i);
        if other != bond && atomicLoad(&break_times[other]) < now && meet(other, bond) {
            cracks |= bit_at(i);
        }
    }
    // Where two cracks meet at the bond's edge, the crack has passed it by.
    for (var left = cracks; any(left != vec4u(0u));) {
        let crack = bond_in(rows, take_lowest_bit(&left));
        var is_alone = true;
        for (var others = cracks; is_alone && any(others != vec4u(0u));) {
            let other = bond_in(rows, take_lowest_bit(&others));
            is_alone = other == crack || !meet(other, crack);
        }
        if is_alone { return true; }
    }
    return false;
}

// The start and length of a piece's bonds. No crack runs through a base.
fn row_of(piece: u32) -> vec2u {
    let count = piece_bond_starts[piece + 1u] - piece_bond_starts[piece];
    return vec2u(piece_bond_starts[piece], select(0u, count, count <= MAX_BONDS_PER_PIECE));
}

// Indexes two rows as one list.
fn bond_in(rows: vec4u, index: u32) -> u32 {
    return piece_bonds[select(rows.z + index - rows.y, rows.x + index, index < rows.y)];
}

fn meet(a: u32, b: u32) -> bool {
    let reach = bond_balls[a].w + bond_balls[b].w;
    return length_squared(bond_balls[a].xyz - bond_balls[b].xyz) <= reach * reach;
}

fn take_lowest_bit(bits: ptr<function, vec4u>) -> u32 {
    let word = firstTrailingBit(bits4(*bits != vec4u(0u)));
    let index = 32u * word + firstTrailingBit((*bits)[word]);
    *bits ^= bit_at(index);
    return index;
}

fn bit_at(index: u32) -> vec4u {
    return select(vec4u(0u), vec4u(1u << (index % 32u)), vec4u(0u, 1u, 2u, 3u) == vec4u(index / 32u));
}
