//! Pieces under a body that is too heavy to stop.
//!
//! A rigid contact halts a falling tower on a single brick. So after each step, a piece that took
//! more than it can bear is crushed, and the body gets back the momentum that it could not have
//! lost there.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3A};

use super::{
    backend::{Backend, BodyId, Contact},
    clusters::{Cluster, Clusters, Motions},
    damage::{Damage, Failures},
    momentum::Momentum,
};
use crate::{
    error::Result,
    math::{MassProperties, Motion, median},
    model::{Model, PieceId},
};

/// A body is heavy from this share of the weight that would crush a typical fragment.
const HEAVY: f64 = 0.05;
/// A large body gives as it lands, for as long as a wave at this speed takes to cross it.
const WAVE_SPEED: f64 = 1500.0;
/// Rubble is loaded on its corners, and splits at no more than this many times its tensile strength.
const SPLITTING: f64 = 4.0;

/// The force that crushes a loose fragment.
pub fn bearable(model: &Model, piece: PieceId) -> f64 {
    let material = model.material_of(piece);
    material.compressive.min(SPLITTING * material.tensile) * model.size_of(piece).powi(2)
}

/// The mass from which a body is heavy, in Earth's gravity.
pub fn heavy_mass(model: &Model) -> f64 {
    let forces = model
        .bonds
        .iter()
        .step_by(1 + model.bonds.len() / 1000)
        .map(|bond| bearable(model, bond.piece));
    median(forces).map_or(f64::MAX, |force| HEAVY * force / 9.81)
}

/// Deals with the blows of the step just taken. `before` has the heavy bodies as they began it.
pub fn after_step(
    step: f64,
    before: &Motions,
    damage: &mut Damage,
    backend: &mut dyn Backend,
) -> Result<()> {
    let (model, clusters) = (damage.model, &*damage.clusters);
    let heavy = Vec::from_iter(before.keys().copied());
    if heavy.is_empty() {
        return Ok(());
    }
    let blows = backend.blows(&heavy, clusters.heavy_mass * 9.81 * step)?;
    let mut motions = clusters.motions(
        blows
            .iter()
            .flat_map(Contact::pieces)
            .map(|piece| clusters.id_of(piece)),
        backend,
    )?;
    let is_heavy = |id: &BodyId| heavy.binary_search(id).is_ok();
    let mut forces: BTreeMap<PieceId, (DVec3, DVec3)> = BTreeMap::new();
    for blow in &blows {
        let bodies = blow
            .pieces()
            .map(|piece| clusters.id_of(piece))
            .filter(is_heavy);
        let duration = bodies
            .map(|id| length(clusters.get(id)) / WAVE_SPEED)
            .fold(step, f64::max);
        for piece in blow.pieces() {
            let (impulse, sums) = (
                blow.normal_out_of(piece) * -blow.impulse,
                forces.entry(piece).or_default(),
            );
            *sums = (sums.0 + impulse / duration, sums.1 + impulse / step);
        }
    }
    // For each piece that gives way, the share of its blows that it could not have taken.
    let excess = |(piece, (eased, sudden)): (PieceId, (DVec3, DVec3))| {
        let along = motions[&clusters.id_of(piece)].rotation.inverse() * eased.try_normalize()?;
        let most = strength(model, clusters, piece, along.as_vec3a())?;
        (eased.length() > most).then(|| (piece, 1.0 - most / sudden.length()))
    };
    let excesses = BTreeMap::from_iter(forces.into_iter().filter_map(excess));
    let (mut refunds, mut failures, mut loose) = (BTreeMap::new(), Failures::default(), Vec::new());
    for blow in &blows {
        let weakest = blow
            .pieces()
            .filter_map(|piece| Some((piece, *excesses.get(&piece)?)));
        let Some((crushed, excess)) = weakest.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            continue;
        };
        for (piece, id) in blow
            .pieces()
            .map(|piece| (piece, clusters.id_of(piece)))
            .filter(|end| is_heavy(&end.1))
        {
            let refund = refunds
                .entry(id)
                .or_insert(Momentum::about(motions[&id].position));
            refund.add(
                blow.point,
                blow.normal_out_of(piece) * (excess * blow.impulse),
                DVec3::ZERO,
            );
            loose.extend((clusters.id_of(crushed) != id).then_some((crushed, id)));
        }
        failures.crushed.push(crushed);
    }
    motions.retain(|id, _| refunds.contains_key(id));
    let refunded = motions.into_iter().map(|(id, motion)| {
        let unhindered = Motion {
            velocity: before[&id].velocity + model.gravity * step,
            ..before[&id]
        };
        clusters.body(
            id,
            refunded(&clusters.get(id).mass, motion, &refunds[&id], &unhindered),
        )
    });
    backend.update_bodies(&Vec::from_iter(refunded))?;
    damage.apply(&failures, backend)?;
    loose.sort_unstable();
    loose.dedup_by_key(|entry| entry.0);
    damage.crush_loose(&loose, backend)
}

/// A body that was pinched lost less than any one blow gave it. So it goes only as far along its
/// refund as brings it nearer to how it was moving.
fn refunded(mass: &MassProperties, now: Motion, refund: &Momentum, unhindered: &Motion) -> Motion {
    let whole = refund.added_to(now, mass);
    let along = |to: &Motion| {
        refund.linear.dot(to.velocity - now.velocity) + refund.angular.dot(to.spin - now.spin)
    };
    let share = (along(unhindered) / along(&whole).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    Motion {
        velocity: now.velocity.lerp(whole.velocity, share),
        spin: now.spin.lerp(whole.spin, share),
        ..now
    }
}

fn length(cluster: &Cluster) -> f64 {
    (12.0 * cluster.mass.inertia.diagonal().max_element() / cluster.mass.mass).sqrt()
}

/// The most that a piece can take along a direction of frame 0, even with no bending. `None` for
/// one that cannot break.
fn strength(model: &Model, clusters: &Clusters, piece: PieceId, along: Vec3A) -> Option<f64> {
    if model.piece(piece).fixed || !clusters.was_bonded(piece) {
        return None;
    }
    let of_bond = |id| {
        let (bond, mortar) = (&model.bonds[id as usize], clusters.mortar(id));
        let pressing =
            along.dot(bond.normal.as_vec3a()) * if bond.piece == piece { 1.0 } else { -1.0 };
        let sliding =
            (1.0 - pressing * pressing).max(0.0).sqrt() - mortar.friction * pressing.max(0.0);
        let load = (pressing / mortar.compressive)
            .max(-pressing / mortar.tensile)
            .max(sliding / mortar.shear);
        bond.area / f64::from(load)
    };
    let held = clusters
        .whole_bonds(piece)
        .map(of_bond)
        .reduce(|a, b| a + b);
    Some(held.unwrap_or(bearable(model, piece)))
}
