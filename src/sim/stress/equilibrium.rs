//! The check of static equilibrium: whether a scene stands under its own weight.

use std::collections::BTreeSet;

use glam::DVec3;

use super::{StressSolver, bond_law::FailureMode};
use crate::{
    base::error::Result,
    model::{BodyId, BondId, JointKind, PieceId},
    sim::{
        Simulation,
        rigid::{Body, ContactForce, Wanted},
        rules::breaking::SAMPLES_PER_PERIOD,
        solve::ambient::Ambient,
    },
};

/// Dynamic bodies get this long to press on what they lie on, in seconds.
const SETTLING_TIME: f64 = 0.5;
/// A body that moves this share of its size meanwhile is falling.
const FALLING_SHARE: f64 = 0.25;
/// A narrower gap than this share of a typical piece is touching.
const TOUCHING_SHARE: f64 = 0.05;

pub struct StaticEquilibrium {
    /// The weight of all but the static objects, in newtons.
    pub weight: f64,
    /// The force that the ground, anchors and static objects bear against gravity, in newtons.
    pub ground_reaction: f64,
    /// Each intact bond's utilisation, the highest first. 1 is breaking.
    pub utilisations: Vec<(BondId, f32, FailureMode)>,
    /// A piece of each body that starts at rest and does not stay so.
    pub falling: Vec<PieceId>,
    /// The stress solver's iterations, for the cluster that took most.
    pub iterations: usize,
}

/// Which dynamic bodies the check simulates.
#[derive(Clone, Copy, PartialEq)]
pub enum EquilibriumScope {
    Everything,
    /// Bodies count only where they load something that can break, or have come off something
    /// anchored.
    Structures,
}

impl StaticEquilibrium {
    pub fn peak_utilisation(&self) -> f32 {
        self.utilisations.first().map_or(0.0, |load| load.1)
    }
}

impl Simulation<'_> {
    /// Solves for static equilibrium before the first step. Dynamic bodies are simulated for a
    /// moment and then put back.
    pub fn solve_equilibrium(&mut self, scope: EquilibriumScope) -> Result<StaticEquilibrium> {
        let (resting, mut falling) = self.resting_bodies(scope)?;
        let (mut saved, mut reaction) = (None, DVec3::ZERO);
        if !resting.is_empty() {
            saved = Some(self.save()?);
            reaction = self.settle(&resting)?;
            let model = &*self.model;
            // A limb that sways is not falling.
            let limbs =
                model
                    .joints
                    .iter()
                    .zip(self.state.joints.loads())
                    .filter(|(joint, load)| {
                        !load.broken
                            && matches!(
                                model.joint_sets[joint.set as usize].kind,
                                JointKind::Limb(_)
                            )
                    });
            let limbs =
                BTreeSet::from_iter(limbs.map(|(joint, _)| self.state.clusters.id_of(joint.piece)));
            let motions = self.state.clusters.motions(
                resting.into_iter().filter(|id| !limbs.contains(id)),
                self.backend.rigid_solver(),
            )?;
            falling.extend(motions.into_iter().filter_map(|(id, motion)| {
                let cluster = self.state.clusters.get(id);
                (motion.position.distance(cluster.mass.centre)
                    > FALLING_SHARE * model.size_of(cluster.pieces[0]))
                .then_some(id)
            }));
        }
        let mut survey = self
            .state
            .stress
            .survey(&self.model, &mut self.state.clusters);
        if let Some(saved) = saved {
            let mut stress = std::mem::replace(
                &mut self.state.stress,
                StressSolver::new(&self.model, &self.settings),
            );
            self.restore(&saved)?;
            stress.forget_loads();
            self.state.stress = stress;
        }
        survey.utilisations.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (weight, pinned) = self.weights();
        Ok(StaticEquilibrium {
            weight,
            ground_reaction: pinned
                - (reaction + survey.reaction).dot(self.model.gravity.normalize_or_zero()),
            utilisations: survey.utilisations,
            falling: falling
                .into_iter()
                .map(|id| self.state.clusters.get(id).pieces[0])
                .collect(),
            iterations: survey.iterations,
        })
    }

    /// Strengthens every bond whose utilisation is over `target` until it has just that. Returns
    /// how many there were.
    pub fn strengthen(&mut self, equilibrium: &mut StaticEquilibrium, target: f32) -> usize {
        let overloaded = equilibrium
            .utilisations
            .iter_mut()
            .take_while(|load| load.1 > target);
        let factors = Vec::from_iter(
            overloaded.map(|load| (load.0, std::mem::replace(&mut load.1, target) / target)),
        );
        self.state
            .schedule
            .strengthen(&factors, &self.model, &mut self.state.clusters);
        self.state
            .stress
            .piece_utilisations
            .iter_mut()
            .for_each(|load| *load = load.min(target));
        factors.len()
    }

    /// Sorts the dynamic bodies that start at rest into those to settle, and those with nothing to
    /// hold them.
    fn resting_bodies(
        &mut self,
        scope: EquilibriumScope,
    ) -> Result<(BTreeSet<BodyId>, BTreeSet<BodyId>)> {
        let (model, clusters) = (&*self.model, &self.state.clusters);
        let is_at_rest = |&id: &BodyId| {
            !clusters.get(id).immovable && !clusters.initial_body(id, model).motion.is_moving()
        };
        let at_rest = Vec::from_iter(clusters.ids().into_iter().filter(is_at_rest));
        if at_rest.is_empty()
            || model.gravity == DVec3::ZERO
            || (scope == EquilibriumScope::Structures && model.bonds.is_empty())
        {
            return Ok(Default::default());
        }
        let mut contacts = self.backend.rigid_solver().contacts(&at_rest)?;
        contacts.retain(|contact| contact.gap < TOUCHING_SHARE * self.settings.length_scale);
        let held = contacts
            .iter()
            .flat_map(|contact| contact.pieces())
            .chain(model.jointed_pieces());
        let held = BTreeSet::from_iter(held.map(|piece| clusters.id_of(piece)));
        let (mut resting, unheld): (BTreeSet<_>, _) =
            at_rest.into_iter().partition(|id| held.contains(id));
        if scope == EquilibriumScope::Structures
            && !held.iter().any(|&id| clusters.get(id).breakable)
        {
            resting.clear();
        }
        Ok((resting, unheld))
    }

    /// Returns the force of all supports on the dynamic bodies.
    fn settle(&mut self, resting: &BTreeSet<BodyId>) -> Result<DVec3> {
        let clusters = &self.state.clusters;
        let others = clusters
            .ids()
            .into_iter()
            .filter(|id| !clusters.get(*id).immovable && !resting.contains(id));
        let held_still = others.map(|id| Body {
            immovable: true,
            ..clusters.body(id, clusters.get(id).at_rest())
        });
        self.backend
            .rigid_solver()
            .update_bodies(&Vec::from_iter(held_still))?;
        for _ in 0..(SETTLING_TIME / self.settings.step) as u32 {
            self.backend.rigid_solver().step()?;
        }
        let (resting, mut reaction) = (Vec::from_iter(resting.iter().copied()), DVec3::ZERO);
        let wanted = Wanted {
            forces_on: &resting,
            ..Wanted::default()
        };
        for _ in 0..SAMPLES_PER_PERIOD {
            let (model, state, rigid) =
                (&*self.model, &mut self.state, self.backend.rigid_solver());
            let report = rigid.advance(&Ambient::default(), &wanted)?;
            (state.joints).set_states(report.joints, model, &state.clusters, rigid)?;
            let forces = [state.joints.forces(model), report.forces].concat();
            let sampled = state.stress.begin_sample(&resting, &state.clusters);
            (state.stress).sample(sampled, &forces, model, &mut state.clusters, rigid)?;
            let is_support =
                |piece: Option<PieceId>| piece.is_none_or(|piece| state.clusters.is_pinned(piece));
            let borne = forces
                .iter()
                .flat_map(ContactForce::both_sides)
                .filter(|end| is_support(end.other) && !is_support(Some(end.piece)));
            reaction += borne.map(|end| end.force).sum::<DVec3>() / SAMPLES_PER_PERIOD as f64;
        }
        Ok(reaction)
    }

    /// Returns the weight of all but the static objects, and of the pieces among those that anchors
    /// hold.
    fn weights(&self) -> (f64, f64) {
        let (model, clusters) = (&*self.model, &self.state.clusters);
        let objects = model.pieces.chunk_by(|a, b| a.object == b.object);
        let objects = objects.map(|pieces| model.pieces_of(pieces[0].object));
        let pieces = objects
            .filter(|ids| !ids.clone().all(|id| clusters.is_pinned(id)))
            .flatten();
        let weights = pieces.map(|id| {
            (
                model.piece(id).mass.mass * model.gravity.length(),
                clusters.is_pinned(id),
            )
        });
        weights.fold((0.0, 0.0), |(all, pinned), (weight, is_pinned)| {
            (all + weight, pinned + weight * f64::from(is_pinned))
        })
    }
}
