//! Bursts, wind and shaking: how they move dynamic clusters, and how they load bonds.
//!
//! An earthquake is simulated in the ground's frame, where it is an acceleration of all dynamic
//! bodies.

use glam::DVec3;

use super::{
    Director, StepInputs,
    bursts::ActiveBursts,
    wind::{Exposures, exposed_area_tensor},
};
use crate::{
    base::{error::Result, math::Random},
    model::{BodyId, BondId, Burst, Model, PieceId, Shake},
    sim::{
        momentum::Momentum,
        rigid::RigidSolver,
        rules::breaking::SHOCK_STRESS_SHARE,
        solve::{
            ambient::{Air, Ambient},
            guides::TargetSource,
        },
        split::{
            breakage::{Breakage, Failures},
            clusters::Clusters,
        },
        stress::StressSolver,
    },
};

/// Shaking wakes all bodies from this many metres per second squared.
const WAKING_ACCELERATION: f64 = 0.02;

/// How the scene loads bonds in one step, beside gravity and contacts.
#[derive(Default)]
pub struct ExternalLoads<'a> {
    /// The acceleration that static clusters feel beyond plain gravity, in a scene that shakes.
    pub shaking: Option<DVec3>,
    /// The gravity that some kinematic clusters feel, and their angular velocities, in the axes of frame 0.
    pub inertial: Vec<(BodyId, [DVec3; 2])>,
    /// Whether a burst is acting or has just ended. Such a load is over too soon to wait its turn.
    pub is_sudden: bool,
    /// `None` where the forces on pieces stay as they are.
    pub forces: Option<ExternalForces<'a>>,
}

pub struct ExternalForces<'a> {
    pub inputs: StepInputs<'a>,
    pub airs: Vec<Air>,
    pub exposures: &'a Exposures,
    pub bursts: ActiveBursts<'a>,
}

impl ExternalLoads<'_> {
    /// Gives the loads to the host's solver. `watched` has the last step's watched bodies.
    pub fn apply(
        &self,
        inputs: StepInputs,
        watched: &[BodyId],
        stress: &mut StressSolver,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let model = inputs.model;
        let is_static = |&id: &BodyId| inputs.motion(clusters.get(id)).is_none();
        let shaken = (self.shaking.iter()).flat_map(|&shaking| {
            (clusters.anchored().filter(is_static))
                .map(move |id| (id, [model.gravity + shaking, DVec3::ZERO]))
        });
        for (id, felt) in shaken.chain(self.inertial.iter().copied()) {
            stress.set_inertial_load(id, felt, model, clusters);
        }
        let Some(ExternalForces {
            airs,
            exposures,
            bursts,
            ..
        }) = &self.forces
        else {
            return Ok(());
        };
        let loaded = if self.is_sudden {
            stress.solve_at_once();
            clusters.motions(clusters.breakable(), rigid)?
        } else {
            let ids = clusters.anchored().chain(watched.iter().copied());
            clusters.motions(ids.filter(|&id| clusters.get(id).breakable), rigid)?
        };
        for (id, motion) in loaded {
            let force_on = |piece: PieceId| {
                let mass = &model.piece(piece).mass;
                let own = motion.of_part(mass.centre - clusters.get(id).mass.centre);
                let wind_force = exposures.air_of(piece).map_or(DVec3::ZERO, |air| {
                    airs[air as usize]
                        .drag(exposed_area_tensor(model, clusters, piece), &own)
                        .0
                });
                motion.rotation.inverse()
                    * (wind_force
                        + bursts.velocity_change(piece, own.position) * (mass.mass / inputs.dt))
            };
            stress.set_external_forces(id, force_on, model, clusters);
        }
        Ok(())
    }
}

impl<'a> StepInputs<'a> {
    /// The ground's mean acceleration in the step.
    fn ground_acceleration(&self) -> DVec3 {
        let [before, after] = [self.time, self.time + self.dt]
            .map(|time| Shake::ground(&self.model.direction.shakes, time)[1]);
        (after - before) / self.dt
    }

    pub fn bursts(&self) -> ActiveBursts<'a> {
        ActiveBursts::new(self.model, |burst| burst.share_in(self.time, self.dt))
    }

    /// Whether a burst had not begun in the step before.
    pub fn is_starting(&self, burst: &Burst) -> bool {
        burst.share_in(self.time - self.dt, self.dt) == 0.0
    }

    pub fn starting_bursts(&self) -> ActiveBursts<'a> {
        ActiveBursts::new(self.model, |burst| {
            burst.share_in(self.time, self.dt) * f64::from(self.is_starting(burst))
        })
    }
}

impl Director {
    /// Breaks the bonds near the bursts that start in this step.
    pub fn break_near_bursts(
        inputs: StepInputs,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        shatter(&inputs.starting_bursts(), breakage, rigid)
    }

    /// The loads of bursts, wind, shaking and kinematic motion. Those that change slowly come once in a
    /// `period` of steps.
    pub fn external_loads<'a>(
        &'a mut self,
        inputs: StepInputs<'a>,
        [steps, period]: [u64; 2],
        clusters: &Clusters,
    ) -> ExternalLoads<'a> {
        let (model, bursts, mut inertial) = (inputs.model, inputs.bursts(), Vec::new());
        let (ground_acceleration, is_due) =
            (inputs.ground_acceleration(), steps.is_multiple_of(period));
        let is_loaded = |&id: &BodyId| is_due && clusters.get(id).breakable;
        for id in clusters.kinematic().filter(is_loaded) {
            let Some(motion) = inputs.motion(clusters.get(id)) else {
                continue;
            };
            // Acceleration is measured over a whole period, as linear keys turn their corners in no time.
            let before =
                (self.past_velocities.insert(id, motion.velocity)).unwrap_or(motion.velocity);
            let acceleration =
                ground_acceleration + (motion.velocity - before) / (period as f64 * inputs.dt);
            let felt = [model.gravity - acceleration, motion.angular_velocity];
            inertial.push((id, felt.map(|vector| motion.rotation.inverse() * vector)));
        }
        let is_sudden =
            std::mem::replace(&mut self.was_bursting, !bursts.is_empty()) || !bursts.is_empty();
        let forces = is_sudden || (is_due && !model.direction.winds.is_empty());
        ExternalLoads {
            shaking: (!model.direction.shakes.is_empty()).then_some(-ground_acceleration),
            inertial,
            is_sudden,
            forces: forces.then(|| self.forces(inputs, bursts)),
        }
    }

    pub fn forces<'a>(
        &'a self,
        inputs: StepInputs<'a>,
        bursts: ActiveBursts<'a>,
    ) -> ExternalForces<'a> {
        ExternalForces {
            inputs,
            airs: self.exposures.airs(inputs),
            exposures: &self.exposures,
            bursts,
        }
    }

    /// Gives dynamic bodies the bursts' impulses. The impact solver needs those velocities, so this
    /// comes first.
    pub fn apply_bursts(
        inputs: StepInputs,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let bursts = inputs.bursts();
        if bursts.is_empty() {
            return Ok(());
        }
        let mut bodies = Vec::new();
        for (id, motion) in clusters.motions(dynamic_ids(clusters).into_iter(), rigid)? {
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
        rigid.update_bodies(&bodies)
    }

    /// Tells the rigid solver how the step's new bodies feel the wind.
    pub fn send_exposures(
        &mut self,
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        match &self.exposures.take_changed(model, clusters)[..] {
            [] => Ok(()),
            exposures => rigid.set_exposures(exposures),
        }
    }

    pub fn ambient(&self, inputs: StepInputs) -> Ambient {
        let next = StepInputs {
            time: inputs.time + inputs.dt,
            ..inputs
        };
        Ambient {
            acceleration: -inputs.ground_acceleration(),
            wakes_all: next.ground_acceleration().length() > WAKING_ACCELERATION,
            airs: self.exposures.airs(inputs),
            targets: TargetSource::targets(
                &self.target_sources,
                inputs.model,
                inputs.time,
                inputs.dt,
            ),
        }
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
    rigid: &mut dyn RigidSolver,
) -> Result<()> {
    if bursts.is_empty() {
        return Ok(());
    }
    let (model, clusters) = (breakage.model, &*breakage.clusters);
    let mut failures = Failures::default();
    for (id, motion) in clusters.motions(clusters.breakable(), rigid)? {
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
    breakage.apply(&failures, rigid)
}
