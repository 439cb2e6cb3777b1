//! The back end that breaks bonds on the host's threads. Its rigid solver may be the CPU's or the GPU's.

use super::{
    backend::{Backend, PendingReport, Wait},
    direct::Director,
    rigid::{Report, RigidSolver, Wanted},
    split::clusters::{Cluster, Motions},
    step::{Stages, Step, take_step},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{
        BodyId, Lineage,
        frame::{self, Frame},
    },
};

pub struct HostBackend<R> {
    pub rigid: R,
    /// The bodies that the last frame has left to a later layer, with the motions that they go on with.
    handed_on: Motions,
}

struct HostStages<'s, 'a, 'm> {
    step: &'s mut Step<'a, 'm>,
    rigid: &'s mut dyn RigidSolver,
    /// The clusters whose contact forces the solver has reported, if a sample is due.
    sampled: Option<Vec<BodyId>>,
    report: Report,
}

impl<R: RigidSolver> HostBackend<R> {
    pub fn new(rigid: R) -> Self {
        Self {
            rigid,
            handed_on: Motions::new(),
        }
    }
}

impl<R: RigidSolver> Backend for HostBackend<R> {
    fn advance(&mut self, step: &mut Step) -> Result<()> {
        take_step(&mut HostStages {
            step,
            rigid: &mut self.rigid,
            sampled: None,
            report: Report::default(),
        })
    }

    fn end_frame(&mut self, step: &mut Step) -> Result<()> {
        if let Some(replay) = step.inputs.replay.filter(|replay| replay.has_moved_on()) {
            replay.take_over(&mut step.breakage, &mut self.rigid)?;
        }
        self.handed_on = Director::remove_leaving(&mut step.breakage, &mut self.rigid)?;
        Ok(())
    }

    fn report<'m>(&mut self, step: &mut Step<'_, 'm>, _: Wait) -> PendingReport<'m> {
        let exact_motions = exact_motions(step, &std::mem::take(&mut self.handed_on));
        let (snapshot, clusters) = (self.rigid.snapshot(), &*step.breakage.clusters);
        // The rigid solver has not seen the impulses that the impact solver has passed.
        let blows = std::mem::take(&mut step.impacts.impulses);
        let unmoved = |cluster: &Cluster| frame::Cluster {
            rest_centre: cluster.mass.centre,
            motion: Motion::default(),
            presence: cluster.presence,
        };
        let mut frame = Frame {
            cluster_of: clusters.cluster_of.clone(),
            clusters: clusters.list.iter().map(unmoved).collect(),
            utilisations: step.stress.piece_utilisations.clone(),
            joints: step.joints.loads(),
            ties: step.joints.ties(),
            ..Frame::default()
        };
        let breaks = std::mem::take(step.breakage.breaks);
        let state = move || {
            let snapshot = snapshot()?;
            for (id, motion) in BodyId::enumerate(snapshot.motions).chain(exact_motions) {
                frame.clusters[id].motion = motion;
            }
            frame.impulses = snapshot.impulses;
            for (piece, impulse) in blows {
                let own = &mut frame.impulses[piece];
                (own.max, own.total) = (own.max.max(impulse), own.total + impulse);
            }
            Ok(frame)
        };
        PendingReport {
            state: Box::new(state),
            breaks: Box::new(|| Ok(breaks)),
        }
    }

    fn reports_late(&self) -> bool {
        false
    }

    fn inherit(&mut self, step: &mut Step, made: &Lineage) -> Result<()> {
        let (pieces, clusters) = (made.reshaped(), &*step.breakage.clusters);
        let motions =
            clusters.motions(pieces.iter().map(|&id| clusters.id_of(id)), &mut self.rigid)?;
        self.rigid.reshape(step.model, &pieces)?;
        (step.breakage).remake(motions, |_, motion| motion, &mut self.rigid)
    }

    fn rigid_solver(&mut self) -> &mut dyn RigidSolver {
        &mut self.rigid
    }
}

/// The motions that the host knows better than the rigid solver, which rounds them.
fn exact_motions(step: &Step, handed_on: &Motions) -> Vec<(BodyId, Motion)> {
    let (model, clusters) = (step.model, &*step.breakage.clusters);
    let exact_motion = |id: BodyId| {
        let cluster = clusters.get(id);
        let is_modelled = *step.steps == 0 && !model.control_of(cluster.pieces[0]).replayed;
        let motion = (handed_on.get(&id).copied())
            .or(step.inputs.motion(cluster))
            .or_else(|| is_modelled.then(|| clusters.initial_body(id, model).motion))
            .or(cluster.is_static().then(|| cluster.at_rest()));
        Some((id, motion?))
    };
    Vec::from_iter(clusters.ids().into_iter().filter_map(exact_motion))
}

impl<'a, 'm> Stages<'a, 'm> for HostStages<'_, 'a, 'm> {
    fn step(&mut self) -> &mut Step<'a, 'm> {
        self.step
    }

    fn replay_breaks(&mut self) -> Result<()> {
        match self.step.inputs.replay.filter(|_| self.step.starts_frame) {
            Some(replay) => replay.break_bonds(&mut self.step.breakage, self.rigid),
            None => Ok(()),
        }
    }

    fn move_kinematic_bodies(&mut self) -> Result<()> {
        let step = &mut *self.step;
        (step.director).move_kinematic(step.inputs, &mut step.breakage, self.rigid)
    }

    fn apply_zones(&mut self) -> Result<()> {
        let (time, step) = (
            [self.step.inputs.time, self.step.inputs.dt],
            &mut *self.step,
        );
        let failures = (step.schedule).advance(time, step.model, step.breakage.clusters);
        step.breakage.apply(&failures, self.rigid)
    }

    fn break_near_bursts(&mut self) -> Result<()> {
        Director::break_near_bursts(self.step.inputs, &mut self.step.breakage, self.rigid)
    }

    fn break_under_sustained_load(&mut self) -> Result<()> {
        let (step, rigid) = (&mut *self.step, &mut *self.rigid);
        let turn = [*step.steps, step.stress.steps_per_period()];
        let clusters = &*step.breakage.clusters;
        let loads = step.director.external_loads(step.inputs, turn, clusters);
        loads.apply(step.inputs, step.watched, step.stress, clusters, rigid)?;
        (step.stress).break_overloaded_bonds(*step.steps, &mut step.breakage, rigid)
    }

    fn apply_bursts(&mut self) -> Result<()> {
        Director::apply_bursts(self.step.inputs, self.step.breakage.clusters, self.rigid)
    }

    fn end_collision_filters(&mut self) -> Result<()> {
        let step = &mut *self.step;
        (step.filter_expiry).unfilter_clear(step.watched, &mut step.breakage, self.rigid)
    }

    fn break_on_impact(&mut self) -> Result<()> {
        let step = &mut *self.step;
        step.impact_solver.break_on_impact(
            step.impacts,
            step.stress,
            step.joints,
            &mut step.breakage,
            self.rigid,
        )
    }

    fn rebind(&mut self) -> Result<()> {
        let (step, rigid) = (&mut *self.step, &mut *self.rigid);
        let (time, breakage) = ([step.inputs.time, step.inputs.dt], &mut step.breakage);
        (step.joints).sync_rigid_solver(time, step.model, breakage.clusters, rigid)?;
        breakage.record_breaks(&step.joints.storey_springs.take_broken(), rigid)?;
        std::mem::take(&mut step.joints.detached).release(breakage, rigid)?;
        (step.director).send_exposures(step.model, breakage.clusters, rigid)
    }

    fn collide_and_solve(&mut self) -> Result<()> {
        let (steps, step) = (*self.step.steps + 1, &mut *self.step);
        let clusters = &*step.breakage.clusters;
        self.sampled = (step.stress.is_load_sample_due(steps))
            .then(|| step.stress.begin_sample(step.watched, clusters));
        let wanted = Wanted {
            bodies: step.solves_impacts,
            forces_on: self.sampled.as_deref().unwrap_or_default(),
            impulses_on: &step.director.moving_replayed(clusters),
        };
        self.report = (self.rigid).advance(&step.director.ambient(step.inputs), &wanted)?;
        *step.watched = std::mem::take(&mut self.report.watched);
        if self.report.has_moved {
            step.stress.extend_load_sampling(steps);
        }
        Ok(())
    }

    fn break_overloaded_joints(&mut self) -> Result<()> {
        let step = &mut *self.step;
        step.joints.mark_overloaded(
            std::mem::take(&mut self.report.joints),
            [step.breakage.time, step.inputs.dt],
            step.model,
            step.breakage.clusters,
            self.rigid,
        )
    }

    fn sample_loads(&mut self) -> Result<()> {
        let (Some(sampled), step) = (self.sampled.take(), &mut *self.step) else {
            return Ok(());
        };
        let mut forces = step.joints.forces(step.model);
        forces.append(&mut self.report.forces);
        let clusters = &mut *step.breakage.clusters;
        (step.stress).sample(sampled, &forces, step.model, clusters, self.rigid)
    }

    fn free_trapped_bodies(&mut self) -> Result<()> {
        let (impulses, step) = (&self.report.impulses, &mut *self.step);
        Director::filter_trapped(impulses, step.inputs.dt, &mut step.breakage, self.rigid)
    }
}
