//! Pieces under a body that is too heavy to stop.
//!
//! A rigid contact halts a falling tower on a single brick. So after each step, a piece that took
//! more than it can bear is crushed, and the body gets back the momentum that it could not have
//! lost there. It pays for that with its energy, and so comes to rest.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, Vec3A};

use super::{
    breakage::{Breakage, Failures},
    clusters::{Cluster, Clusters, Motions},
};
use crate::{
    base::{
        error::Result,
        math::{EARTH_GRAVITY, MassProperties, Motion, median},
    },
    model::{BodyId, Model, PieceId},
    sim::{
        backend::{Backend, Contact},
        momentum::Momentum,
    },
};

/// A body is heavy from this share of the weight that would crush a typical fragment.
const HEAVY_SHARE: f64 = 0.05;
/// A large body gives as it lands, for as long as a wave of this many metres per second takes to
/// cross it.
const WAVE_SPEED: f64 = 1500.0;
/// Rubble is loaded on its corners, and splits at no more than this many times its tensile
/// strength.
const SPLITTING_RATIO: f64 = 4.0;

/// A piece resists over this share of its size as it is crushed. With much more, a block would roll
/// away from its landing instead of breaking up.
const CRUSH_DEPTH_SHARE: f64 = 0.03;

/// The force that crushes a loose fragment.
pub fn crushing_force(model: &Model, piece: PieceId) -> f64 {
    let material = model.material_of(piece);
    material.compressive.min(SPLITTING_RATIO * material.tensile) * model.size_of(piece).powi(2)
}

/// The mass from which a body is heavy, in Earth's gravity.
pub fn heavy_mass(model: &Model) -> f64 {
    let forces = model
        .bonds
        .iter()
        .step_by(1 + model.bonds.len() / 1000)
        .map(|bond| crushing_force(model, bond.piece));
    median(forces).map_or(f64::MAX, |force| HEAVY_SHARE * force / EARTH_GRAVITY)
}

/// Crushes the pieces that the last step's contact impulses overloaded. `before` has the heavy
/// bodies as they began that step.
pub fn crush_overloaded(
    step: f64,
    before: &Motions,
    breakage: &mut Breakage,
    backend: &mut dyn Backend,
) -> Result<()> {
    let (model, clusters) = (breakage.model, &*breakage.clusters);
    let heavy = Vec::from_iter(before.keys().copied());
    if heavy.is_empty() {
        return Ok(());
    }
    let contacts = backend.contact_impulses(&heavy, clusters.heavy_mass * EARTH_GRAVITY * step)?;
    let motions = clusters.motions(
        contacts
            .iter()
            .flat_map(Contact::pieces)
            .map(|piece| clusters.id_of(piece)),
        backend,
    )?;
    let is_heavy = |id: &BodyId| heavy.binary_search(id).is_ok();
    let mut forces: BTreeMap<PieceId, (DVec3, DVec3)> = BTreeMap::new();
    for contact in &contacts {
        let bodies = contact
            .pieces()
            .map(|piece| clusters.id_of(piece))
            .filter(is_heavy);
        let duration = bodies
            .map(|id| length(clusters.get(id)) / WAVE_SPEED)
            .fold(step, f64::max);
        for piece in contact.pieces() {
            let (impulse, sums) = (
                contact.normal_out_of(piece) * -contact.impulse,
                forces.entry(piece).or_default(),
            );
            *sums = (sums.0 + impulse / duration, sums.1 + impulse / step);
        }
    }
    // The excess of a piece that gives way is the share of its impulses that it could not have
    // taken.
    let excess = |(piece, (eased, sudden)): (PieceId, (DVec3, DVec3))| {
        let along = motions[&clusters.id_of(piece)].rotation.inverse() * eased.try_normalize()?;
        let most = strength(model, clusters, piece, along.as_vec3a())?;
        (eased.length() > most).then(|| (piece, 1.0 - most / sudden.length()))
    };
    let excesses = BTreeMap::from_iter(forces.into_iter().filter_map(excess));
    let weakest = |contact: &Contact| {
        let pieces = (contact.pieces()).filter_map(|piece| Some((piece, *excesses.get(&piece)?)));
        pieces.max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let mut excessive = Vec::from_iter(
        contacts
            .iter()
            .filter_map(|contact| Some((contact, weakest(contact)?))),
    );
    excessive.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let (mut decelerations, mut crushed, mut loose) =
        (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for (contact, (weakest, excess)) in excessive {
        let ends = contact.pieces().map(|piece| (piece, clusters.id_of(piece)));
        for (piece, id) in ends.filter(|end| is_heavy(&end.1)) {
            let deceleration = decelerations.entry(id).or_insert_with(|| {
                Deceleration::new(
                    clusters.get(id).mass,
                    before[&id],
                    model.gravity * step,
                    motions[&id],
                )
            });
            let work = CRUSH_DEPTH_SHARE * model.size_of(weakest) * crushing_force(model, weakest);
            if crushed.contains(&weakest) || deceleration.try_spend(work) {
                let impulse = contact.normal_out_of(piece) * (excess * contact.impulse);
                deceleration.refund.add(contact.point, impulse, DVec3::ZERO);
                crushed.insert(weakest);
                loose.extend((clusters.id_of(weakest) != id).then_some((weakest, id)));
            }
        }
    }
    decelerations.retain(|_, deceleration| deceleration.refund.linear != DVec3::ZERO);
    let refunded = decelerations
        .iter()
        .map(|(&id, deceleration)| clusters.body(id, deceleration.refunded()));
    let failures = Failures {
        crushed: crushed.into_iter().collect(),
        bonds: Vec::new(),
    };
    backend.update_bodies(&Vec::from_iter(refunded))?;
    breakage.apply(&failures, backend)?;
    loose.sort_unstable();
    loose.dedup_by_key(|entry| entry.0);
    breakage.crush_loose(&loose, backend)
}

/// The momentum and energy that a step's contacts took from a heavy body.
struct Deceleration {
    mass: MassProperties,
    unhindered: Motion,
    now: Motion,
    refund: Momentum,
    /// The kinetic energy that the body lost, less the work of crushing.
    energy: f64,
}

impl Deceleration {
    fn new(mass: MassProperties, before: Motion, fall: DVec3, now: Motion) -> Self {
        let unhindered = Motion {
            velocity: before.velocity + fall,
            ..before
        };
        Self {
            mass,
            unhindered,
            now,
            refund: Momentum::about(now.position),
            energy: mass.kinetic_energy(&unhindered) - mass.kinetic_energy(&now),
        }
    }

    fn try_spend(&mut self, work: f64) -> bool {
        let is_able = self.energy >= work;
        self.energy -= work * f64::from(is_able);
        is_able
    }

    /// A body that was squeezed from both sides lost less than any one contact gave it. So it goes
    /// only as far along its refund as brings it nearer to how it was moving, and as its energy
    /// allows.
    fn refunded(&self) -> Motion {
        let (now, refund) = (self.now, &self.refund);
        let whole = refund.added_to(now, &self.mass);
        let along =
            |to: &Motion| refund.linear.dot(to.velocity) + refund.angular.dot(to.angular_velocity);
        let (start, span) = (
            along(&now),
            (along(&whole) - along(&now)).max(f64::MIN_POSITIVE),
        );
        let affordable = (start * start + 2.0 * span * self.energy).sqrt();
        let share = ((along(&self.unhindered).min(affordable) - start) / span).clamp(0.0, 1.0);
        Motion {
            velocity: now.velocity.lerp(whole.velocity, share),
            angular_velocity: now.angular_velocity.lerp(whole.angular_velocity, share),
            ..now
        }
    }
}

fn length(cluster: &Cluster) -> f64 {
    (12.0 * cluster.mass.inertia.diagonal().max_element() / cluster.mass.mass).sqrt()
}

/// The greatest force that a piece can take along a direction of frame 0, even with no bending. It
/// is `None` for a piece that cannot break.
fn strength(model: &Model, clusters: &Clusters, piece: PieceId, along: Vec3A) -> Option<f64> {
    if clusters.is_pinned(piece) || !clusters.was_bonded(piece) {
        return None;
    }
    let of_bond = |id| {
        let (bond, bond_material) = (&model.bonds[id], clusters.bond_material(id));
        let pressing =
            along.dot(bond.normal.as_vec3a()) * if bond.piece == piece { 1.0 } else { -1.0 };
        let sliding = (1.0 - pressing * pressing).max(0.0).sqrt()
            - bond_material.friction * pressing.max(0.0);
        let load = (pressing / bond_material.compressive)
            .max(-pressing / bond_material.tensile)
            .max(sliding / bond_material.shear);
        bond.area / f64::from(load)
    };
    let held = clusters
        .intact_bonds(piece)
        .map(of_bond)
        .reduce(|a, b| a + b);
    Some(held.unwrap_or(crushing_force(model, piece)))
}

#[cfg(test)]
mod tests {
    use glam::DMat3;

    use super::*;

    /// A tonne that was stopped from 2 m/s has 2,000 J to spend.
    #[test]
    fn a_body_keeps_only_the_energy_that_it_did_not_spend_on_crushing() {
        let mass = MassProperties {
            mass: 1000.0,
            centre: DVec3::ZERO,
            inertia: DMat3::IDENTITY * 500.0,
        };
        let before = Motion {
            velocity: DVec3::NEG_Y * 2.0,
            ..Motion::default()
        };
        let mut deceleration = Deceleration::new(mass, before, DVec3::ZERO, Motion::default());
        (deceleration.refund).add(DVec3::ZERO, DVec3::NEG_Y * 5000.0, DVec3::ZERO);
        assert!(
            deceleration
                .refunded()
                .velocity
                .abs_diff_eq(before.velocity, 1e-9)
        );
        assert!(deceleration.try_spend(1500.0) && !deceleration.try_spend(600.0));
        assert!(
            deceleration
                .refunded()
                .velocity
                .abs_diff_eq(DVec3::NEG_Y, 1e-9)
        );
    }
}
