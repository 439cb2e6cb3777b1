//! Bursts, wind and shaking: how they move dynamic clusters, and how they load bonds.
//!
//! An earthquake is simulated in the ground's frame, where it is an acceleration of all dynamic
//! bodies.

use std::collections::BTreeSet;

use glam::{DMat3, DVec3};

use super::{Director, StepInputs, bursts::ActiveBursts};
use crate::{
    base::{
        error::Result,
        math::{Motion, Random, outer},
    },
    model::{BodyId, BondId, Model, PieceId, Shake, Wind, WindField},
    sim::{
        backend::{Backend, ExternalForce},
        momentum::Momentum,
        split::{
            breakage::{Breakage, Failures},
            clusters::Clusters,
        },
        stress::StressSolver,
    },
};

/// The density of air, in kilograms per cubic metre.
const AIR_DENSITY: f64 = 1.2;
/// Wind wakes a body that it pushes with this share of its weight.
const WAKING_WIND_SHARE: f64 = 0.1;
/// Shaking wakes all bodies from this many metres per second squared.
const WAKING_ACCELERATION: f64 = 0.02;
/// A burst's wave stresses a bond by about this share of `density × sound speed × velocity`.
const SHOCK_STRESS_SHARE: f64 = 0.25;

impl StepInputs<'_> {
    /// The ground's mean acceleration in the step.
    fn ground_acceleration(&self) -> DVec3 {
        let [before, after] = [self.time, self.time + self.dt]
            .map(|time| Shake::ground(&self.model.direction.shakes, time)[1]);
        (after - before) / self.dt
    }

    fn wind_fields(&self) -> Vec<(&Wind, WindField)> {
        self.model
            .direction
            .winds
            .iter()
            .map(|wind| (wind, wind.field_at(self.time)))
            .collect()
    }

    fn bursts(&self) -> ActiveBursts<'_> {
        ActiveBursts::new(self.model, |burst| burst.share_in(self.time, self.dt))
    }

    fn starting_bursts(&self) -> ActiveBursts<'_> {
        ActiveBursts::new(self.model, |burst| {
            match burst.share_in(self.time - self.dt, self.dt) {
                0.0 => burst.share_in(self.time, self.dt),
                _ => 0.0,
            }
        })
    }
}

impl Director {
    /// Breaks the bonds near the bursts that start in this step.
    pub fn shatter_near_bursts(
        inputs: StepInputs,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        shatter(&inputs.starting_bursts(), breakage, backend)
    }

    /// Gives the stress solver the loads of bursts, wind, shaking and kinematic motion, before it
    /// solves. `watched` has the last step's watched bodies.
    pub fn set_external_loads(
        &mut self,
        inputs: StepInputs,
        steps: u64,
        watched: &[BodyId],
        stress: &mut StressSolver,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let (model, bursts) = (inputs.model, inputs.bursts());

        let (clusters, period) = (&*breakage.clusters, stress.steps_per_period());
        let (ground_acceleration, is_due) =
            (inputs.ground_acceleration(), steps.is_multiple_of(period));
        for id in clusters.anchored() {
            let felt = match inputs.motion(clusters.get(id)) {
                None if model.direction.shakes.is_empty() => continue,
                None => [model.gravity - ground_acceleration, DVec3::ZERO],
                // Acceleration is measured over a whole period, as linear keys turn their corners
                // in no time.
                Some(motion) if is_due => {
                    let before = self
                        .past_velocities
                        .insert(id, motion.velocity)
                        .unwrap_or(motion.velocity);
                    let acceleration = ground_acceleration
                        + (motion.velocity - before) / (period as f64 * inputs.dt);
                    [model.gravity - acceleration, motion.angular_velocity]
                        .map(|vector| motion.rotation.inverse() * vector)
                }
                Some(_) => continue,
            };
            stress.set_inertial_load(id, felt, model, clusters);
        }
        let is_sudden =
            std::mem::replace(&mut self.was_bursting, !bursts.is_empty()) || !bursts.is_empty();
        let loaded = if is_sudden {
            stress.solve_at_once();
            clusters.motions(clusters.breakable(), backend)?
        } else if is_due && !model.direction.winds.is_empty() {
            let ids = clusters.anchored().chain(watched.iter().copied());
            clusters.motions(ids.filter(|&id| clusters.get(id).breakable), backend)?
        } else {
            return Ok(());
        };
        let fields = inputs.wind_fields();
        for (id, motion) in loaded {
            let force_on = |piece: PieceId| {
                let mass = &model.piece(piece).mass;
                let own = motion.of_part(mass.centre - clusters.get(id).mass.centre);
                let wind_force = drag(
                    &fields,
                    piece,
                    || exposed_area_tensor(model, clusters, piece),
                    &own,
                )
                .0;
                motion.rotation.inverse()
                    * (wind_force
                        + bursts.velocity_change(piece, own.position) * (mass.mass / inputs.dt))
            };
            stress.set_external_forces(id, force_on, model, clusters);
        }
        Ok(())
    }

    /// Gives dynamic bodies the bursts' impulses. The impact solver needs those velocities, so this
    /// comes first.
    pub fn apply_bursts(
        inputs: StepInputs,
        clusters: &Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let bursts = inputs.bursts();
        if bursts.is_empty() {
            return Ok(());
        }
        let mut bodies = Vec::new();
        for (id, motion) in clusters.motions(dynamic_ids(clusters).into_iter(), backend)? {
            let (cluster, mut momentum) = (clusters.get(id), Momentum::about(motion.position));
            for &piece in &cluster.pieces {
                let mass = &inputs.model.piece(piece).mass;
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

    /// Applies the forces of wind, shaking and guides, just before the back end's step.
    pub fn apply_forces(
        &mut self,
        inputs: StepInputs,
        clusters: &Clusters,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        let (model, ground_acceleration, fields) = (
            inputs.model,
            inputs.ground_acceleration(),
            inputs.wind_fields(),
        );
        let is_guiding = (model.direction.guides.iter().zip(&self.guided))
            .any(|(guide, pieces)| !pieces.is_empty() && guide.strength.at(inputs.time) > 0.0);
        if ground_acceleration == DVec3::ZERO && fields.is_empty() && !is_guiding {
            return Ok(());
        }
        let ids = dynamic_ids(clusters);
        let states = backend.states(&ids)?;
        // What hangs or sways gives to the least breeze.
        let hanging = model.jointed_pieces();
        let hanging = BTreeSet::from_iter(
            hanging
                .filter(|_| !fields.is_empty())
                .map(|piece| clusters.id_of(piece)),
        );
        let mut dynamic = Vec::with_capacity(ids.len());
        for (&id, state) in ids.iter().zip(&states) {
            let cluster = clusters.get(id);
            let cluster_area_tensor = || {
                let known = self.area_tensors.entry(id).or_default();
                if known.0 != cluster.pieces.len() {
                    *known = (
                        cluster.pieces.len(),
                        cluster
                            .pieces
                            .iter()
                            .map(|&piece| exposed_area_tensor(model, clusters, piece))
                            .sum(),
                    );
                }
                known.1
            };
            let (force, damping) = drag(
                &fields,
                cluster.pieces[0],
                cluster_area_tensor,
                &state.motion,
            );
            // Drag is integrated implicitly, or a light body would overshoot the wind.
            let wind_force = force / (1.0 + damping * inputs.dt / cluster.mass.mass);
            let felt = if hanging.contains(&id) {
                1e-4
            } else {
                WAKING_WIND_SHARE
            };
            let wakes = ground_acceleration.length() > WAKING_ACCELERATION
                || wind_force.length() > felt * cluster.mass.mass * model.gravity.length();
            dynamic.push((
                ExternalForce {
                    id,
                    force: wind_force - ground_acceleration * cluster.mass.mass,
                    torque: DVec3::ZERO,
                    wakes,
                },
                state.motion,
            ));
        }
        self.add_guide_forces(inputs, &mut dynamic, clusters);
        let forces = dynamic
            .into_iter()
            .zip(states)
            .filter_map(|((external, _), state)| {
                let acts = (external.wakes || !state.asleep)
                    && [external.force, external.torque] != [DVec3::ZERO; 2];
                acts.then_some(ExternalForce {
                    wakes: state.asleep,
                    ..external
                })
            });
        backend.apply_forces(&Vec::from_iter(forces))
    }
}

fn dynamic_ids(clusters: &Clusters) -> Vec<BodyId> {
    clusters
        .ids()
        .into_iter()
        .filter(|&id| !clusters.get(id).immovable)
        .collect()
}

/// Near its centre a burst breaks bonds before any structure can share the load.
fn shatter(
    bursts: &ActiveBursts,
    breakage: &mut Breakage,
    backend: &mut dyn Backend,
) -> Result<()> {
    if bursts.is_empty() {
        return Ok(());
    }
    let (model, clusters) = (breakage.model, &*breakage.clusters);
    let mut failures = Failures::default();
    for (id, motion) in clusters.motions(clusters.breakable(), backend)? {
        let fails = |&bond_id: &BondId| {
            let (bond, bond_material) = (&model.bonds[bond_id], clusters.bond_material(bond_id));
            let centre = motion
                .of_part(bond.centre - clusters.get(id).mass.centre)
                .position;
            let free = bond.pieces().filter(|&piece| !clusters.is_pinned(piece));
            let speed = free
                .flat_map(|piece| bursts.reaching(piece, centre))
                .map(|(burst, _)| burst.velocity_at(centre).length())
                .fold(0.0, f64::max);
            let material = model.material_of(bond.piece);
            let scatter = 0.5 + Random::new(bond.area.to_bits() ^ u64::from(bond_id.0)).unit();
            SHOCK_STRESS_SHARE * (material.density * material.young).sqrt() * speed
                > scatter * f64::from(bond_material.weakest())
        };
        failures
            .bonds
            .extend(clusters.inner_bonds(id).filter(fails));
    }
    breakage.apply(&failures, backend)
}

/// The integral of `n nᵀ` over the part of a piece's surface that no intact bond covers.
fn exposed_area_tensor(model: &Model, clusters: &Clusters, piece: PieceId) -> DMat3 {
    let bonds = clusters.intact_bonds(piece).map(|id| &model.bonds[id]);
    let covered: DMat3 = bonds
        .map(|bond| outer(bond.normal, bond.normal) * bond.area)
        .sum();
    model.direction.area_tensors[piece].as_dmat3() - covered
}

/// Quadratic drag: the force of the winds that `piece` feels, and how much it falls for each metre
/// per second.
fn drag(
    fields: &[(&Wind, WindField)],
    piece: PieceId,
    area_tensor: impl FnOnce() -> DMat3,
    motion: &Motion,
) -> (DVec3, f64) {
    let felt = fields
        .iter()
        .filter(|entry| entry.0.pieces.binary_search(&piece).is_ok());
    let (air, coefficient) = felt.fold((DVec3::ZERO, 0.0), |(sum, most), (wind, air)| {
        (sum + air.at(motion.position), wind.drag.max(most))
    });
    let flow = motion.rotation.inverse() * (air - motion.velocity);
    if coefficient == 0.0 || flow == DVec3::ZERO {
        return (DVec3::ZERO, 0.0);
    }
    // Half of the surface faces the wind.
    let force = area_tensor() * flow * (0.25 * AIR_DENSITY * coefficient * flow.length());
    let damping = force.dot(flow) / flow.length_squared();
    if damping > 0.0 {
        (motion.rotation * force, damping)
    } else {
        (DVec3::ZERO, 0.0)
    }
}
