//! Bonds at the tip of a crack, which concentrates the stress on them.
//!
//! Pieces are too coarse to show that concentration. So such a bond fails at the mean stress whose
//! elastic energy pays for its crack, where that is below its strength (the crack band of Bažant and
//! Oh, 1983). A crack therefore runs through glass, and stops in wood.

use glam::DQuat;
use smallvec::SmallVec;

use super::clusters::Clusters;
use crate::{
    model::{Bond, BondId, Model},
    sim::{
        rules::breaking::{ENERGY_RELEASE_RATIO, MAX_BONDS_PER_PIECE, MIN_NOTCH_FACTOR},
        stress::bond_law::BondLaw,
    },
};

/// The bonds whose notch factors a break may change, each with its new factor on the tensile and
/// shear strengths. `is_broken` must be true of `broken` already.
pub fn notches_around(
    broken: BondId,
    model: &Model,
    clusters: &Clusters,
    is_broken: impl Fn(BondId) -> bool,
) -> SmallVec<[(BondId, f32); 8]> {
    let notch = |bond: BondId| Some((bond, notch_of(bond, model, clusters, &is_broken)?));
    neighbours(broken, model, clusters)
        .filter(|&id| !is_broken(id))
        .filter_map(notch)
        .collect()
}

/// A bond's notch factor, unless it is too ductile for any crack to weaken it.
pub fn notch_of(
    bond: BondId,
    model: &Model,
    clusters: &Clusters,
    is_broken: impl Fn(BondId) -> bool,
) -> Option<f32> {
    let is_at_tip = || {
        let cracks = SmallVec::<[BondId; 16]>::from_iter(
            neighbours(bond, model, clusters).filter(|&id| is_broken(id)),
        );
        // Where two cracks meet at the bond's edge, the crack has passed it by.
        (cracks.iter()).any(|&a| !cracks.iter().any(|&b| a != b && meet(a, b, model)))
    };
    let law = BondLaw::new(
        model,
        &model.bonds[bond],
        clusters.unnotched_material(bond),
        DQuat::IDENTITY,
    );
    let factor = notch_factor(law.ductility());
    (factor < 1.0).then(|| if is_at_tip() { factor } else { 1.0 })
}

/// The share of its strength that a bond has at the tip of a crack.
pub fn notch_factor(ductility: f32) -> f32 {
    (ductility / ENERGY_RELEASE_RATIO)
        .sqrt()
        .clamp(MIN_NOTCH_FACTOR, 1.0)
}

/// The other bonds of a bond's pieces whose faces meet its own.
fn neighbours<'a>(
    bond: BondId,
    model: &'a Model,
    clusters: &'a Clusters,
) -> impl Iterator<Item = BondId> + use<'a> {
    let pieces = model.bonds[bond]
        .pieces()
        .filter(|&piece| clusters.graph.around(piece).len() <= MAX_BONDS_PER_PIECE);
    (pieces
        .flat_map(|piece| clusters.graph.around(piece))
        .map(|entry| entry.0))
    .filter(move |&id| id != bond && meet(id, bond, model))
}

fn meet(a: BondId, b: BondId, model: &Model) -> bool {
    let [a, b] = [&model.bonds[a], &model.bonds[b]];
    a.centre.distance_squared(b.centre) <= (face_radius(a) + face_radius(b)).powi(2)
}

/// A face counts as a ball around the rectangle that has its second moment.
pub fn face_radius(bond: &Bond) -> f64 {
    (3.0 * bond.second_moment.diagonal().element_sum() / bond.area).sqrt()
}
