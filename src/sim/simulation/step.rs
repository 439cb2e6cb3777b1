//! One step of the simulation: its stages, in order.

use super::{Simulation, State};
use crate::{
    base::{clock::Clock, error::Result},
    model::BodyId,
    sim::{
        backend::Backend,
        direct::{Director, KinematicTargets, schedule::Schedule},
        impact::{ImpactSolver, WorkBudgets},
        solve::joints::Joints,
        split::{breakage::Breakage, clusters::Motions, crushing},
        stress::{DeviceSolver, StressSolver},
    },
};

impl Simulation<'_> {
    /// Advances by `Settings::step`. Each lap names the profiler's entry for the stages above it.
    pub fn step(&mut self) -> Result<()> {
        let (mut step, clock) = self.begin_step();
        clock.start();

        step.move_kinematic_bodies()?;
        step.apply_zones()?;
        clock.lap("zones");
        if step.has_bonds() {
            step.break_under_sustained_load()?;
            clock.lap("sustained load");
        }
        step.apply_bursts()?;
        if step.solves_impacts {
            step.break_on_impact()?;
            clock.lap("impacts");
        }
        step.update_joints()?;
        clock.lap("joints");

        step.apply_external_forces()?;
        let heavy_before = step.collide_and_solve()?;
        clock.lap("bodies");

        step.break_joints()?;
        clock.lap("joints");
        if step.is_sample_due() {
            step.sample_contact_loads()?;
            clock.lap("resting loads");
        }
        step.crush(&heavy_before)?;
        clock.lap("crushing");
        Ok(())
    }

    fn begin_step(&mut self) -> (Step<'_>, &mut Clock) {
        let (model, time) = (self.model, self.time());
        let State {
            steps,
            director,
            clusters,
            schedule,
            stress,
            joints,
            active,
            budgets,
            breaks,
            handed_on: _,
        } = &mut self.state;
        let step = Step {
            targets: KinematicTargets {
                model,
                replay: self.replay.as_ref(),
                time,
                step: self.settings.step,
            },
            breakage: Breakage {
                model,
                clusters,
                breaks,
                time,
            },
            backend: &mut *self.backend,
            impact_solver: &self.impact_solver,
            stress_device: self.stress_device.as_mut(),
            solves_impacts: self.solves_impacts,
            steps,
            director,
            schedule,
            stress,
            joints,
            active,
            budgets,
        };
        (step, &mut self.clock)
    }
}

/// The parts of a simulation, borrowed apart for the stages of one step.
struct Step<'a> {
    targets: KinematicTargets<'a>,
    breakage: Breakage<'a>,
    backend: &'a mut dyn Backend,
    impact_solver: &'a ImpactSolver<'a>,
    stress_device: Option<&'a mut DeviceSolver>,
    solves_impacts: bool,
    steps: &'a mut u64,
    director: &'a mut Director,
    schedule: &'a mut Schedule,
    stress: &'a mut StressSolver,
    joints: &'a mut Joints,
    active: &'a mut Vec<BodyId>,
    budgets: &'a mut WorkBudgets,
}

impl Step<'_> {
    fn move_kinematic_bodies(&mut self) -> Result<()> {
        self.director
            .move_kinematic(self.targets, &mut self.breakage, self.backend)
    }

    fn apply_zones(&mut self) -> Result<()> {
        self.schedule
            .before_step(self.targets.step, &mut self.breakage, self.backend)
    }

    fn has_bonds(&self) -> bool {
        !self.targets.model.bonds.is_empty()
    }

    fn break_under_sustained_load(&mut self) -> Result<()> {
        let (steps, breakage, backend) = (*self.steps, &mut self.breakage, &mut *self.backend);
        self.director.load_bonds(
            self.targets,
            steps,
            self.active,
            self.stress,
            breakage,
            backend,
        )?;
        self.stress
            .before_step(steps, breakage, backend, self.stress_device.as_deref_mut())
    }

    fn apply_bursts(&mut self) -> Result<()> {
        Director::apply_bursts(self.targets, self.breakage.clusters, self.backend)
    }

    fn break_on_impact(&mut self) -> Result<()> {
        self.impact_solver
            .before_step(self.active, self.budgets, &mut self.breakage, self.backend)
    }

    /// Joints follow their pieces to the clusters that breaking has made.
    fn update_joints(&mut self) -> Result<()> {
        let KinematicTargets {
            model, time, step, ..
        } = self.targets;
        let (breakage, backend) = (&mut self.breakage, &mut *self.backend);
        self.joints
            .before_step([time, step], model, breakage.clusters, backend)?;
        breakage.record_breaks(&self.joints.storey_springs.take_broken(), backend)?;
        std::mem::take(&mut self.joints.detached).release(breakage, backend)
    }

    fn apply_external_forces(&mut self) -> Result<()> {
        self.director
            .apply_forces(self.targets, self.breakage.clusters, self.backend)
    }

    /// Steps the back end, unless all is at rest, and advances the time. Returns the motions that
    /// the heavy bodies had before, which crushing needs.
    fn collide_and_solve(&mut self) -> Result<Motions> {
        let mut heavy = Motions::new();
        *self.steps += 1;
        self.active.clear();
        if !self.backend.is_at_rest()? {
            if self.solves_impacts {
                *self.active = self.backend.active_bodies()?;
            }
            let (active, clusters) = (self.active.iter().copied(), &*self.breakage.clusters);
            heavy = clusters.motions(active.filter(|&id| clusters.is_heavy(id)), self.backend)?;
            self.backend.step()?;
            self.stress.note_motion(*self.steps);
        }
        self.breakage.time += self.targets.step;
        Ok(heavy)
    }

    fn break_joints(&mut self) -> Result<()> {
        let breakage = &self.breakage;
        self.joints.after_step(
            breakage.time,
            breakage.model,
            breakage.clusters,
            self.backend,
        )
    }

    fn is_sample_due(&self) -> bool {
        self.stress.wants_sample(*self.steps)
    }

    fn sample_contact_loads(&mut self) -> Result<()> {
        let (model, clusters) = (self.targets.model, &mut *self.breakage.clusters);
        let joint_forces = self.joints.forces(model);
        self.stress
            .sample(self.active, joint_forces, model, clusters, self.backend)
    }

    /// Lets pieces give way under heavy bodies, and under replayed ones.
    fn crush(&mut self, heavy_before: &Motions) -> Result<()> {
        crushing::after_step(
            self.targets.step,
            heavy_before,
            &mut self.breakage,
            self.backend,
        )?;
        self.director
            .filter_trapped(&mut self.breakage, self.backend)
    }
}
