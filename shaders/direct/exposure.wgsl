// How single pieces feel the wind (`wind.rs`).

// Each piece's whole surface. One that feels no wind has `NONE` for its air.
var<storage, read> piece_exposures: array<Exposure>;

// The part of a piece's surface that no intact bond covers.
fn exposure_of(piece: u32) -> Exposure {
    var exposure = piece_exposures[piece];
    for (var i = piece_bond_starts[piece]; i < piece_bond_starts[piece + 1u]; i++) {
        let bond = piece_bonds[i];
        if !is_intact(bond) { continue; }
        let covered = outer_product(bond_shapes[bond].normal);
        exposure.areas -= covered.diagonal * bond_shapes[bond].area;
        exposure.area_products -= covered.off_diagonal * bond_shapes[bond].area;
    }
    return exposure;
}
