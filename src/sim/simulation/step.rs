//! One step of the simulation: its stages, in order.

use super::{Simulation, State};
use crate::{
    base::{clock::Clock, error::Result},
    model::BodyId,
    sim::{
        backend::{Backend, Contact, ContactForce, Report, Wanted},
        direct::{Director, StepInputs, schedule::ZoneSchedule},
        impact::{ImpactSolver, ImpactState},
        resident::resident,
        solve::{constraint::JointState, joints::Joints},
        split::{breakage::Breakage, collision_filter::FilterExpiry},
        stress::StressSolver,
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
            step.shatter_near_bursts()?;
            step.break_under_sustained_load()?;
            clock.lap("sustained load");
        }
        step.apply_bursts()?;
        if step.solves_impacts {
            step.end_collision_filters()?;
            step.break_on_impact()?;
            clock.lap("impacts");
        }
        step.update_joints()?;
        clock.lap("joints");

        step.update_exposures()?;
        let sampled = step.begin_load_sample();
        let report = step.collide_and_solve(sampled.as_deref())?;
        clock.lap("bodies");

        step.mark_overloaded_joints(report.joints)?;
        clock.lap("joints");
        if let Some(sampled) = sampled {
            step.sample_loads(sampled, report.forces)?;
            clock.lap("resting loads");
        }
        step.free_trapped_bodies(&report.impulses)?;
        clock.lap("filters");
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
            watched,
            impacts,
            breaks,
            handed_on: _,
        } = &mut self.state;
        let step = Step {
            inputs: StepInputs {
                model,
                replay: self.replay.as_ref(),
                time,
                dt: self.settings.step,
            },
            breakage: Breakage {
                model,
                clusters,
                breaks,
                time,
            },
            is_resident: self.backend.resident_stages().is_some(),
            backend: &mut *self.backend,
            impact_solver: &self.impact_solver,
            filter_expiry: &self.filter_expiry,
            solves_impacts: self.solves_impacts,
            steps,
            director,
            schedule,
            stress,
            joints,
            watched,
            impacts,
        };
        (step, &mut self.clock)
    }
}

/// The parts of a simulation, borrowed apart for the stages of one step.
pub(super) struct Step<'a> {
    pub inputs: StepInputs<'a>,
    pub breakage: Breakage<'a>,
    pub backend: &'a mut dyn Backend,
    pub impact_solver: &'a ImpactSolver<'a>,
    pub filter_expiry: &'a FilterExpiry<'a>,
    pub solves_impacts: bool,
    /// Whether the back end holds the bonds. The stages that break them are then those of `resident.rs`.
    pub is_resident: bool,
    /// The number of steps taken so far.
    pub steps: &'a mut u64,
    pub director: &'a mut Director,
    pub schedule: &'a mut ZoneSchedule,
    pub stress: &'a mut StressSolver,
    pub joints: &'a mut Joints,
    /// The awake bodies that the host must follow, as of the last step.
    pub watched: &'a mut Vec<BodyId>,
    pub impacts: &'a mut ImpactState,
}

impl Step<'_> {
    fn move_kinematic_bodies(&mut self) -> Result<()> {
        if self.is_resident && self.move_kinematic_in_backend()? {
            return Ok(());
        }
        self.director
            .move_kinematic(self.inputs, &mut self.breakage, self.backend)
    }

    fn apply_zones(&mut self) -> Result<()> {
        let (model, time) = (self.inputs.model, [self.inputs.time, self.inputs.dt]);
        let failures = self.schedule.advance(time, model, self.breakage.clusters);
        match self.is_resident {
            true => self.cut_in_backend(failures),
            false => self.breakage.apply(&failures, self.backend),
        }
    }

    fn has_bonds(&self) -> bool {
        !self.inputs.model.bonds.is_empty()
    }

    fn shatter_near_bursts(&mut self) -> Result<()> {
        match self.is_resident {
            true => self.shatter_in_backend(),
            false => Director::shatter_near_bursts(self.inputs, &mut self.breakage, self.backend),
        }
    }

    fn break_under_sustained_load(&mut self) -> Result<()> {
        if self.is_resident {
            return self.break_under_load_in_backend();
        }
        let (steps, breakage, backend) = (*self.steps, &mut self.breakage, &mut *self.backend);
        let turn = [steps, self.stress.steps_per_period()];
        let loads = (self.director).external_loads(self.inputs, turn, breakage.clusters);
        loads.apply(
            self.inputs,
            self.watched,
            self.stress,
            breakage.clusters,
            backend,
        )?;
        self.stress.break_overloaded_bonds(steps, breakage, backend)
    }

    /// Applies the impulses of explosions. The impact solver needs the new velocities.
    fn apply_bursts(&mut self) -> Result<()> {
        match self.is_resident {
            true => self.apply_bursts_in_backend(),
            false => Director::apply_bursts(self.inputs, self.breakage.clusters, self.backend),
        }
    }

    fn end_collision_filters(&mut self) -> Result<()> {
        if self.is_resident {
            return resident(self.backend).end_filters();
        }
        let breakage = &mut self.breakage;
        (self.filter_expiry).unfilter_clear(
            breakage.time,
            self.watched,
            breakage.clusters,
            self.backend,
        )
    }

    fn break_on_impact(&mut self) -> Result<()> {
        if self.is_resident {
            return self.break_on_impact_in_backend();
        }
        (self.impact_solver).break_on_impact(
            self.impacts,
            self.stress,
            self.joints,
            &mut self.breakage,
            self.backend,
        )
    }

    /// Moves joints to the bodies that breaking has made. Then records the bonds that broke with a
    /// building's storey springs, and frees the wheels and panels that have come off vehicles.
    fn update_joints(&mut self) -> Result<()> {
        let StepInputs {
            model, time, dt, ..
        } = self.inputs;
        let (breakage, backend) = (&mut self.breakage, &mut *self.backend);
        self.joints
            .sync_backend([time, dt], model, breakage.clusters, backend)?;
        breakage.record_breaks(&self.joints.storey_springs.take_broken(), backend)?;
        std::mem::take(&mut self.joints.detached).release(breakage, backend)
    }

    /// A back end with resident stages does this as it advances.
    fn update_exposures(&mut self) -> Result<()> {
        if self.is_resident {
            return Ok(());
        }
        self.director
            .send_exposures(self.inputs.model, self.breakage.clusters, self.backend)
    }

    /// The clusters whose contact forces this step is to report, if a sample is due.
    fn begin_load_sample(&mut self) -> Option<Vec<BodyId>> {
        let steps = *self.steps + 1;
        match self.is_resident {
            true => self.stress.sample_after(steps).map(|_| Vec::new()),
            false => (self.stress.is_load_sample_due(steps)).then(|| {
                self.stress
                    .begin_sample(self.watched, self.breakage.clusters)
            }),
        }
    }

    /// Steps the back end under wind, shaking and guides, and advances the time.
    fn collide_and_solve(&mut self, sampled: Option<&[BodyId]>) -> Result<Report> {
        let wanted = Wanted {
            bodies: self.solves_impacts,
            forces_on: sampled.unwrap_or_default(),
            load_sample: self.stress.sample_after(*self.steps + 1),
            impulses_on: &self.director.moving_replayed(self.breakage.clusters),
        };
        let mut report = (self.backend).advance(&self.director.ambient(self.inputs), &wanted)?;
        *self.steps += 1;
        self.breakage.time += self.inputs.dt;
        *self.watched = std::mem::take(&mut report.watched);
        if report.has_moved {
            self.stress.extend_load_sampling(*self.steps);
        }
        Ok(report)
    }

    fn mark_overloaded_joints(&mut self, states: Vec<JointState>) -> Result<()> {
        let breakage = &self.breakage;
        self.joints.mark_overloaded(
            states,
            [breakage.time, self.inputs.dt],
            breakage.model,
            breakage.clusters,
            self.backend,
        )
    }

    fn sample_loads(&mut self, sampled: Vec<BodyId>, of_contacts: Vec<ContactForce>) -> Result<()> {
        if self.is_resident {
            return self.sample_loads_in_backend();
        }
        let (model, clusters) = (self.inputs.model, &mut *self.breakage.clusters);
        let mut forces = self.joints.forces(model);
        forces.extend(of_contacts);
        (self.stress).sample(sampled, &forces, model, clusters, self.backend)
    }

    /// Stops a replayed body from colliding with the bodies that it is pressing into the ground.
    fn free_trapped_bodies(&mut self, impulses: &[Contact]) -> Result<()> {
        Director::filter_trapped(impulses, self.inputs.dt, &mut self.breakage, self.backend)
    }
}
