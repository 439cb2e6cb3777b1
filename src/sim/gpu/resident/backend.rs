//! The back end that takes every stage in shaders. Each stage sends what the scene prescribes, as commands.

use std::sync::Arc;

use super::{
    commands::Command,
    direct::Forces,
    edits::bond_edits,
    keys::{CueRecords, SinkRecords},
    replay::{ReplayTime, ReplayedFrames, replayed_changes},
};
use crate::{
    base::error::Result,
    model::Lineage,
    sim::{
        backend::{Backend, PendingReport, Wait},
        direct::ExternalLoads,
        gpu::{GpuSolver, joints::laws::Laws, stress::LoadChanges},
        host::HostBackend,
        rigid::RigidSolver,
        solve::ambient::Ambient,
        step::{Stages, Step, take_step},
    },
};

/// Until the first step, the host holds the state.
pub struct ResidentBackend(HostBackend<GpuSolver>);

struct ResidentStages<'s, 'a, 'm> {
    step: &'s mut Step<'a, 'm>,
    gpu: &'s mut GpuSolver,
    ambient: Arc<Ambient>,
    has_new_frames: bool,
    has_new_laws: bool,
}

impl ResidentBackend {
    pub fn new(solver: GpuSolver) -> Self {
        Self(HostBackend::new(solver))
    }
}

impl Backend for ResidentBackend {
    fn advance(&mut self, step: &mut Step) -> Result<()> {
        let (gpu, time) = (&mut self.0.rigid, [step.inputs.time, step.inputs.dt]);
        step.clock.start();
        let is_first = gpu.begun().is_none();
        // The device has the materials so far, from the hand-over or from a checkpoint.
        step.breakage.clusters.edited_bonds.take();
        let context = (step.impact_solver).context(
            step.model,
            step.impacts,
            step.stress,
            step.breakage.clusters,
        );
        gpu.begin_step(*step.steps, time[0], &context, step.joints)?;
        let joints = match is_first {
            true => (0..step.model.joints.len() as u32).collect(),
            false => Laws::changing_joints(step.model, time),
        };
        let has_new_laws = !joints.is_empty();
        if has_new_laws {
            let laws = Laws::new(joints, step.model, *step.steps as u32, time);
            gpu.issue(Command::Laws(laws))?;
        }
        step.clock.lap("edits");
        take_step(&mut ResidentStages {
            ambient: Arc::new(step.director.ambient(step.inputs)),
            has_new_frames: step.starts_frame || is_first,
            has_new_laws,
            step,
            gpu,
        })
    }

    fn end_frame(&mut self, step: &mut Step) -> Result<()> {
        let (model, gpu) = (step.model, &mut self.0.rigid);
        if gpu.begun().is_none() {
            return self.0.end_frame(step);
        }
        let replay = step.inputs.replay.filter(|replay| replay.has_moved_on());
        let changes = replay.map_or(Vec::new(), |replay| replayed_changes(replay, model));
        if !changes.is_empty() {
            gpu.issue(Command::ReplayChanges(changes))?;
            gpu.split()?;
            gpu.issue(Command::Collide)?;
            gpu.issue(Command::FilterDeepOverlaps)?;
        }
        if gpu.resident().constants().has_later_layers {
            gpu.issue(Command::HandOn)?;
        }
        let sinks = step.director.open_sinks(model, step.inputs.time);
        if !sinks.regions.is_empty() {
            gpu.issue(Command::Sinks(SinkRecords::new(
                &sinks,
                model,
                gpu.settings.origin,
            )))?;
        }
        Ok(())
    }

    fn report<'m>(&mut self, step: &mut Step<'_, 'm>, wait: Wait) -> PendingReport<'m> {
        match self.0.rigid.begun() {
            Some(_) => self.0.rigid.report_frame(step, wait),
            None => self.0.report(step, wait),
        }
    }

    fn reports_late(&self) -> bool {
        self.0.rigid.begun().is_some()
    }

    fn inherit(&mut self, step: &mut Step, made: &Lineage) -> Result<()> {
        if self.0.rigid.begun().is_none() {
            return self.0.inherit(step, made);
        }
        let context = (step.impact_solver).context(
            step.model,
            step.impacts,
            step.stress,
            step.breakage.clusters,
        );
        self.0.rigid.inherit(&context, made)?;
        self.0.rigid.split()
    }

    fn rigid_solver(&mut self) -> &mut dyn RigidSolver {
        &mut self.0.rigid
    }
}

impl<'a, 'm> Stages<'a, 'm> for ResidentStages<'_, 'a, 'm> {
    fn step(&mut self) -> &mut Step<'a, 'm> {
        self.step
    }

    fn replay_breaks(&mut self) -> Result<()> {
        let Some(replay) = self.step.inputs.replay.filter(|_| self.has_new_frames) else {
            return Ok(());
        };
        if replay.has_moved_on() {
            (self.step.breakage.breaks).extend(replay.breaks_of_springs(self.step.model));
        }
        let frames = ReplayedFrames::new(replay, self.gpu.settings.origin);
        let has_breaks = frames.has_breaks();
        self.gpu.issue(Command::ReplayFrames(frames))?;
        self.gpu.split_if(has_breaks)
    }

    fn move_kinematic_bodies(&mut self) -> Result<()> {
        let (inputs, gpu) = (self.step.inputs, &mut *self.gpu);
        let cues = CueRecords::new(
            &self.step.director.cues(inputs),
            inputs.model,
            gpu.settings.origin,
        );
        let may_release = cues.may_release();
        if may_release || cues.moves_bodies() {
            gpu.issue(Command::Cues(cues))?;
        }
        if may_release {
            gpu.split()?;
            gpu.issue(Command::MoveKinematic)?;
        }
        let may_be_new = self.has_new_frames || may_release;
        let time = (inputs.replay).map(|replay| ReplayTime::new(replay, inputs.time, may_be_new));
        match time.filter(|time| time.is_active()) {
            Some(time) => gpu.issue(Command::MoveReplayed(time)),
            None => Ok(()),
        }
    }

    fn apply_zones(&mut self) -> Result<()> {
        let (time, step) = (
            [self.step.inputs.time, self.step.inputs.dt],
            &mut *self.step,
        );
        let failures = (step.schedule).advance(time, step.model, step.breakage.clusters);
        let (edits, has_failures) = (bond_edits(step.breakage.clusters), !failures.is_empty());
        if has_failures || !edits.is_empty() {
            self.gpu.issue(Command::Zones(edits, failures))?;
        }
        self.gpu.split_if(has_failures)
    }

    fn break_near_bursts(&mut self) -> Result<()> {
        let (inputs, bursts) = (self.step.inputs, self.step.inputs.starting_bursts());
        if bursts.is_empty() {
            return Ok(());
        }
        let forces = self.step.director.forces(inputs, bursts);
        (self.gpu).issue(Command::Forces(Forces::new(
            &forces,
            self.gpu.settings.origin,
        )))?;
        self.gpu.issue(Command::BreakNearBursts)?;
        self.gpu.split()
    }

    fn break_under_sustained_load(&mut self) -> Result<()> {
        let step = &mut *self.step;
        let turn = [*step.steps, step.stress.steps_per_period()];
        let loads = (step.director).external_loads(step.inputs, turn, step.breakage.clusters);
        self.gpu.break_under_load(&loads)?;
        // Bursts and activation work on the parts. Otherwise the lattice of the blows splits them.
        (self.gpu).split_if(loads.is_sudden || step.impact_solver.can_activate)
    }

    fn apply_bursts(&mut self) -> Result<()> {
        match self.step.inputs.bursts().is_empty() {
            true => Ok(()),
            false => self.gpu.issue(Command::Bursts),
        }
    }

    fn end_collision_filters(&mut self) -> Result<()> {
        self.gpu.issue(Command::Collide)?;
        self.gpu.issue(Command::EndFilters)
    }

    fn break_on_impact(&mut self) -> Result<()> {
        if self.step.impact_solver.can_activate {
            self.gpu.issue(Command::ReleaseStruck)?;
            self.gpu.split()?;
        }
        self.gpu.take_blows()
    }

    fn rebind(&mut self) -> Result<()> {
        self.gpu.issue(Command::ListBars)?;
        self.gpu.issue(Command::Rebind)
    }

    fn collide_and_solve(&mut self) -> Result<()> {
        self.gpu.issue(Command::Collide)?;
        self.gpu.issue(Command::Solve(self.ambient.clone()))
    }

    fn break_overloaded_joints(&mut self) -> Result<()> {
        match self.step.model.joints.is_empty() {
            true => Ok(()),
            false => self
                .gpu
                .issue(Command::FindOverloadedJoints(self.has_new_laws)),
        }
    }

    fn sample_loads(&mut self) -> Result<()> {
        match self.step.stress.sample_after(*self.step.steps) {
            Some(index) => self.gpu.issue(Command::Sample(index)),
            None => Ok(()),
        }
    }

    fn free_trapped_bodies(&mut self) -> Result<()> {
        match self.step.inputs.replay {
            Some(_) => self.gpu.issue(Command::FreeTrapped),
            None => Ok(()),
        }
    }

    fn end_step(&mut self) -> Result<()> {
        self.gpu.issue(Command::EndStep(self.ambient.clone()))?;
        self.gpu.keep_pace()
    }
}

impl GpuSolver {
    /// Splits what has been cut.
    fn split(&mut self) -> Result<()> {
        self.issue(Command::Split)?;
        self.issue(Command::EndLattice)
    }

    fn split_if(&mut self, may_be_cut: bool) -> Result<()> {
        if may_be_cut { self.split() } else { Ok(()) }
    }

    /// Cuts the bonds that cannot bear their sustained loads, and leaves their clusters whole.
    pub(in crate::sim) fn break_under_load(&mut self, loads: &ExternalLoads) -> Result<()> {
        if let Some(forces) = &loads.forces {
            self.issue(Command::Forces(Forces::new(forces, self.settings.origin)))?;
        }
        self.issue(Command::Load(LoadChanges::new(loads)))?;
        self.issue(Command::FindDue)?;
        self.issue(Command::SolveLoads)
    }

    /// Follows the coming step's blows, splits what has broken, and gives the bodies their new motions.
    pub(in crate::sim) fn take_blows(&mut self) -> Result<()> {
        self.issue(Command::Collide)?;
        self.issue(Command::Blows)?;
        self.issue(Command::EndLattice)
    }

    /// The stages after the blows, in a scene that has only bonds.
    #[cfg(test)]
    pub(in crate::sim) fn finish_step(&mut self) -> Result<()> {
        let calm = Arc::new(Ambient::default());
        for command in [
            Command::ListBars,
            Command::Rebind,
            Command::Collide,
            Command::Solve(calm.clone()),
            Command::EndStep(calm),
        ] {
            self.issue(command)?;
        }
        self.keep_pace()
    }
}
