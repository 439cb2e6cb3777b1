//! Bursts, wind and shaking: how they move loose clusters, and how they load bonds.
//!
//! An earthquake is simulated from the ground, where it is an acceleration of all that is loose.

use std::collections::BTreeSet;

use glam::{DMat3, DVec3};

use super::{Director, Keys, bursts::ActiveBursts};
use crate::{
    base::{
        error::Result,
        math::{Motion, Random, outer},
    },
    model::{Air, BondId, Model, PieceId, Shake, Wind},
    sim::{
        backend::{Backend, BodyId, Drive},
        momentum::Momentum,
        split::{
            breakage::{Damage, Failures},
            clusters::Clusters,
        },
        stress::Statics,
    },
};

/// In kilograms a cubic metre.
const AIR_DENSITY: f64 = 1.2;
/// Wind wakes a body that it pushes with this share of its weight.
const WAKING_WIND: f64 = 0.1;
/// Shaking wakes all bodies from this many metres a second squared.
const WAKING_SHAKE: f64 = 0.02;
/// A burst's wave stresses a bond by about this share of `density × sound speed × velocity`.
const SHATTERING: f64 = 0.25;

impl Keys<'_> {
    /// The ground's mean acceleration in the step.
    fn quake(&self) -> DVec3 {
        let [before, after] = [self.time, self.time + self.step]
            .map(|time| Shake::ground(&self.model.direction.shakes, time)[1]);
        (after - before) / self.step
    }

    fn airs(&self) -> Vec<(&Wind, Air)> {
        self.model
            .direction
            .winds
            .iter()
            .map(|wind| (wind, wind.air(self.time)))
            .collect()
    }

    fn bursts(&self) -> ActiveBursts<'_> {
        ActiveBursts::new(self.model, |burst| burst.share_in(self.time, self.step))
    }

    fn starting_bursts(&self) -> ActiveBursts<'_> {
        ActiveBursts::new(self.model, |burst| {
            match burst.share_in(self.time - self.step, self.step) {
                0.0 => burst.share_in(self.time, self.step),
                _ => 0.0,
            }
        })
    }
}

impl Director {
    /// Before the sustained load is solved. `stirred` is of the last step.
    pub fn load(
        &mut self,
        keys: Keys,
        steps: u64,
        stirred: &[BodyId],
        statics: &mut Statics,
        damage: &mut Damage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let (model, bursts) = (keys.model, keys.bursts());
        shatter(&keys.starting_bursts(), damage, backend)?;
        let (clusters, period) = (&*damage.clusters, statics.steps_a_period());
        let (quake, is_due) = (keys.quake(), steps.is_multiple_of(period));
        for id in clusters.standing() {
            let felt = match keys.motion(clusters.get(id)) {
                None if model.direction.shakes.is_empty() => continue,
                None => [model.gravity - quake, DVec3::ZERO],
                // Over a whole period, as straight keys turn their corners in no time at all.
                Some(motion) if is_due => {
                    let before = self
                        .carried
                        .insert(id, motion.velocity)
                        .unwrap_or(motion.velocity);
                    let lurch = quake + (motion.velocity - before) / (period as f64 * keys.step);
                    [model.gravity - lurch, motion.spin]
                        .map(|vector| motion.rotation.inverse() * vector)
                }
                Some(_) => continue,
            };
            statics.carry(id, felt, model, clusters);
        }
        let is_sudden =
            std::mem::replace(&mut self.was_bursting, !bursts.is_empty()) || !bursts.is_empty();
        let loaded = if is_sudden {
            statics.hurry();
            clusters.motions(clusters.breakable(), backend)?
        } else if is_due && !model.direction.winds.is_empty() {
            let ids = clusters.standing().chain(stirred.iter().copied());
            clusters.motions(ids.filter(|&id| clusters.get(id).breakable), backend)?
        } else {
            return Ok(());
        };
        let airs = keys.airs();
        for (id, motion) in loaded {
            let force_on = |piece: PieceId| {
                let mass = &model.piece(piece).mass;
                let own = motion.of_part(mass.centre - clusters.get(id).mass.centre);
                let blown = drag(&airs, piece, || skin(model, clusters, piece), &own).0;
                motion.rotation.inverse()
                    * (blown
                        + bursts.velocity_change(piece, own.position) * (mass.mass / keys.step))
            };
            statics.blow(id, force_on, model, clusters);
        }
        Ok(())
    }

    /// Before the impacts are solved, which need the velocities that bursts give.
    pub fn burst(keys: Keys, clusters: &Clusters, backend: &mut dyn Backend) -> Result<()> {
        let bursts = keys.bursts();
        if bursts.is_empty() {
            return Ok(());
        }
        let mut bodies = Vec::new();
        for (id, motion) in clusters.motions(loose_ids(clusters).into_iter(), backend)? {
            let (cluster, mut momentum) = (clusters.get(id), Momentum::about(motion.position));
            for &piece in &cluster.pieces {
                let mass = &keys.model.piece(piece).mass;
                let place = motion.of_part(mass.centre - cluster.mass.centre).position;
                momentum.add(
                    place,
                    bursts.velocity_change(piece, place) * mass.mass,
                    DVec3::ZERO,
                );
            }
            if momentum.linear != DVec3::ZERO {
                bodies.push(clusters.body(id, momentum.added_to(motion, &cluster.mass)));
            }
        }
        backend.update_bodies(&bodies)
    }

    /// Just before the back end's step.
    pub fn drive(
        &mut self,
        keys: Keys,
        clusters: &Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let (model, quake, airs) = (keys.model, keys.quake(), keys.airs());
        let is_guiding = (model.direction.guides.iter().zip(&self.guided))
            .any(|(guide, pieces)| !pieces.is_empty() && guide.strength.at(keys.time) > 0.0);
        if quake == DVec3::ZERO && airs.is_empty() && !is_guiding {
            return Ok(());
        }
        let ids = loose_ids(clusters);
        let states = backend.states(&ids)?;
        // What hangs or sways gives to the least breeze.
        let hanging = model.hanging_pieces();
        let hanging = BTreeSet::from_iter(
            hanging
                .filter(|_| !airs.is_empty())
                .map(|piece| clusters.id_of(piece)),
        );
        let mut loose = Vec::with_capacity(ids.len());
        for (&id, state) in ids.iter().zip(&states) {
            let cluster = clusters.get(id);
            let whole_skin = || {
                let known = self.skins.entry(id).or_default();
                if known.0 != cluster.pieces.len() {
                    *known = (
                        cluster.pieces.len(),
                        cluster
                            .pieces
                            .iter()
                            .map(|&piece| skin(model, clusters, piece))
                            .sum(),
                    );
                }
                known.1
            };
            let (force, damping) = drag(&airs, cluster.pieces[0], whole_skin, &state.motion);
            // Implicit, or a light body would overshoot the wind.
            let blown = force / (1.0 + damping * keys.step / cluster.mass.mass);
            let felt = if hanging.contains(&id) {
                1e-4
            } else {
                WAKING_WIND
            };
            let wakes = quake.length() > WAKING_SHAKE
                || blown.length() > felt * cluster.mass.mass * model.gravity.length();
            loose.push((
                Drive {
                    id,
                    force: blown - quake * cluster.mass.mass,
                    torque: DVec3::ZERO,
                    wakes,
                },
                state.motion,
            ));
        }
        self.guide(keys, &mut loose, clusters);
        let drives = loose
            .into_iter()
            .zip(states)
            .filter_map(|((drive, _), state)| {
                let acts = (drive.wakes || !state.asleep)
                    && [drive.force, drive.torque] != [DVec3::ZERO; 2];
                acts.then_some(Drive {
                    wakes: state.asleep,
                    ..drive
                })
            });
        backend.drive(&Vec::from_iter(drives))
    }
}

fn loose_ids(clusters: &Clusters) -> Vec<BodyId> {
    clusters
        .ids()
        .into_iter()
        .filter(|&id| !clusters.get(id).fixed)
        .collect()
}

/// Near its centre a burst breaks bonds before any structure can share the load.
fn shatter(bursts: &ActiveBursts, damage: &mut Damage, backend: &mut dyn Backend) -> Result<()> {
    if bursts.is_empty() {
        return Ok(());
    }
    let (model, clusters) = (damage.model, &*damage.clusters);
    let mut failures = Failures::default();
    for (id, motion) in clusters.motions(clusters.breakable(), backend)? {
        let fails = |&bond_id: &BondId| {
            let (bond, mortar) = (&model.bonds[bond_id as usize], clusters.mortar(bond_id));
            let centre = motion
                .of_part(bond.centre - clusters.get(id).mass.centre)
                .position;
            let free = bond.pieces().filter(|&piece| !clusters.is_pinned(piece));
            let speed = free
                .flat_map(|piece| bursts.reaching(piece, centre))
                .map(|(burst, _)| burst.velocity_at(centre).length())
                .fold(0.0, f64::max);
            let material = model.material_of(bond.piece);
            let scatter = 0.5 + Random::new(bond.area.to_bits() ^ u64::from(bond_id)).unit();
            SHATTERING * (material.density * material.young).sqrt() * speed
                > scatter * f64::from(mortar.weakest())
        };
        failures
            .bonds
            .extend(clusters.inner_bonds(id).filter(fails));
    }
    damage.apply(&failures, backend)
}

/// The integral of `n nᵀ` over what bonds leave bare of a piece.
fn skin(model: &Model, clusters: &Clusters, piece: PieceId) -> DMat3 {
    let bonds = clusters
        .whole_bonds(piece)
        .map(|id| &model.bonds[id as usize]);
    let covered: DMat3 = bonds
        .map(|bond| outer(bond.normal, bond.normal) * bond.area)
        .sum();
    model.direction.skins[piece as usize].as_dmat3() - covered
}

/// The force of the winds that `piece` feels, and how much it falls for each metre a second.
fn drag(
    airs: &[(&Wind, Air)],
    piece: PieceId,
    skin: impl FnOnce() -> DMat3,
    motion: &Motion,
) -> (DVec3, f64) {
    let felt = airs
        .iter()
        .filter(|entry| entry.0.pieces.binary_search(&piece).is_ok());
    let (air, coefficient) = felt.fold((DVec3::ZERO, 0.0), |(sum, most), (wind, air)| {
        (sum + air.at(motion.position), wind.drag.max(most))
    });
    let flow = motion.rotation.inverse() * (air - motion.velocity);
    if coefficient == 0.0 || flow == DVec3::ZERO {
        return (DVec3::ZERO, 0.0);
    }
    // Half of the skin faces the wind.
    let force = skin() * flow * (0.25 * AIR_DENSITY * coefficient * flow.length());
    let damping = force.dot(flow) / flow.length_squared();
    if damping > 0.0 {
        (motion.rotation * force, damping)
    } else {
        (DVec3::ZERO, 0.0)
    }
}
