//! How hard a piece can be pressed before it is crushed.

use crate::{
    base::math::EARTH_GRAVITY,
    model::{Model, PieceId},
    sim::{
        rigid::CrushStrength,
        rules::breaking::{MIN_RESIDUAL_WEIGHTS, RESIDUAL_FRACTION, SPLITTING_RATIO},
    },
};

/// The strength of a piece that has no bonds left.
pub fn crush_strength(model: &Model, piece: PieceId) -> CrushStrength {
    let (material, size) = (model.material_of(piece), model.size_of(piece));
    let peak =
        (material.compressive).min(f64::from(SPLITTING_RATIO) * material.tensile) * size * size;
    let weight = model.piece(piece).mass.mass * model.gravity.length().max(EARTH_GRAVITY);
    let residual = (RESIDUAL_FRACTION * peak as f32).max(MIN_RESIDUAL_WEIGHTS * weight as f32);
    CrushStrength {
        peak: residual.max(peak as f32),
        residual,
        size: size as f32,
        is_crushed: false,
    }
}
