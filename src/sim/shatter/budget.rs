//! Shares an object's budget of fragments among the blows on it.
//!
//! Fragments are made coarser until the budget covers the present blows, and those that the moving pieces have yet to
//! meet. So the pieces with the most energy are the last to go uncut, and an early blow leaves enough for later ones.

use super::{
    forecast::{Blow, Candidate},
    strength::PieceStrength,
};
use crate::model::{Model, PieceId, frame::Frame};

/// One frame takes at most this share of what is left, so that its fragments can break again.
const MAX_SHARE_PER_FRAME: f64 = 0.6;
/// A moving piece is expected to meet a blow with this share of its kinetic and potential energy.
const EXPECTED_ENERGY_SHARE: f64 = 0.5;
/// The coarseness is found to within 1% between these powers of two, in √m.
const COARSENESS_RANGE: [f64; 2] = [-10.0, 10.0];
const BISECTIONS: usize = 11;
/// Fragments that would be smaller than so many metres are coarsened alike, or glass would leave nothing for brick.
const MIN_RANKED_SIZE: f64 = 0.4;

/// A piece, and the size of the fragments that its blow would give.
type Demand<'a> = (&'a PieceStrength, f64);

/// The number of fragments for each blow. It is 1 for those that get none.
pub fn allot(
    model: &Model,
    candidates: &[Candidate],
    blows: &[Blow],
    frame: &Frame,
    budgets: &[u32],
) -> Vec<u32> {
    let mut counts = vec![1; blows.len()];
    if blows.is_empty() {
        return counts;
    }
    let object_of = |id: PieceId| model.piece(id).object as usize;
    let mut present = vec![Vec::new(); budgets.len()];
    let mut expected = vec![Vec::new(); budgets.len()];
    for &(id, strength) in candidates {
        if let Ok(row) = blows.binary_search_by_key(&id, |blow| blow.piece) {
            let size = strength.fragment_size(blows[row].energy_density);
            present[object_of(id)].push((row, (strength, size)));
        } else if let energy = expected_energy(model, id, frame)
            && energy > strength.breaking_energy
        {
            expected[object_of(id)].push((strength, strength.fragment_size(energy)));
        }
    }
    for ((present, expected), &budget) in present.iter().zip(&expected).zip(budgets) {
        if present.is_empty() {
            continue;
        }
        let (budget, [mut fine, mut coarse]) = (f64::from(budget), COARSENESS_RANGE);
        for _ in 0..BISECTIONS {
            let middle = fine.midpoint(coarse);
            let added = |demand: &Demand| fragments(demand, middle.exp2()) - 1.0;
            let now: f64 = present.iter().map(|entry| added(&entry.1)).sum();
            let fits = now <= (MAX_SHARE_PER_FRAME * budget).ceil()
                && now + expected.iter().map(added).sum::<f64>() <= budget;
            *if fits { &mut coarse } else { &mut fine } = middle;
        }
        for (row, demand) in present {
            counts[*row] = fragments(demand, coarse.exp2()) as u32;
        }
    }
    counts
}

/// Coarsening narrows the range of sizes, so that tough materials still get a share.
fn fragments(&(strength, size): &Demand, coarseness: f64) -> f64 {
    let coarsened = coarseness * size.max(MIN_RANKED_SIZE).sqrt();
    strength.fragments_of_size(size.min(strength.max_fragment_size()).max(coarsened))
}

/// In J/m³.
fn expected_energy(model: &Model, id: PieceId, frame: &Frame) -> f64 {
    let motion = frame.piece_motion(id, model.piece(id).mass.centre);
    let is_falling = model.ground.is_some() && motion.velocity.y < 0.0;
    let potential = f64::from(u8::from(is_falling)) * -model.gravity.y * motion.position.y;
    EXPECTED_ENERGY_SHARE
        * model.material_of(id).density
        * (0.5 * motion.velocity.length_squared() + potential)
}
