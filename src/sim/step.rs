//! One step of the simulation: its stages, in order. Both back ends take them.

use super::{
    direct::{Director, StepInputs, schedule::ZoneSchedule},
    impact::{ImpactSolver, ImpactState},
    solve::joints::Joints,
    split::{breakage::Breakage, collision_filter::FilterExpiry},
    stress::StressSolver,
};
use crate::{
    base::{clock::Clock, error::Result},
    model::{BodyId, Model},
};

/// Each lap names the profiler's entry for the stages above it.
pub fn take_step<'a, 'm>(stages: &mut impl Stages<'a, 'm>) -> Result<()> {
    stages.step().clock.start();
    stages.replay_breaks()?;
    stages.move_kinematic_bodies()?;
    stages.apply_zones()?;
    stages.lap("zones");
    if !stages.step().model.bonds.is_empty() {
        stages.break_near_bursts()?;
        stages.break_under_sustained_load()?;
        stages.lap("sustained load");
    }
    stages.apply_bursts()?;
    if stages.step().solves_impacts {
        stages.end_collision_filters()?;
        stages.break_on_impact()?;
        stages.lap("impacts");
    }
    stages.rebind()?;
    stages.lap("joints");

    stages.collide_and_solve()?;
    stages.step().pass_time();
    stages.lap("bodies");

    stages.break_overloaded_joints()?;
    stages.lap("joints");
    stages.sample_loads()?;
    stages.lap("resting loads");
    stages.free_trapped_bodies()?;
    stages.end_step()?;
    stages.lap("filters");
    Ok(())
}

/// No stage returns anything, so a device can take them all while the host goes on.
pub trait Stages<'a, 'm> {
    fn step(&mut self) -> &mut Step<'a, 'm>;

    fn lap(&mut self, name: &'static str) {
        self.step().clock.lap(name);
    }

    /// In a frame's first step, breaks the bonds that broke in that frame of the layer before.
    fn replay_breaks(&mut self) -> Result<()>;

    /// Releases the pieces that are due, and moves the others to their keys or to the layer before.
    fn move_kinematic_bodies(&mut self) -> Result<()>;

    fn apply_zones(&mut self) -> Result<()>;

    fn break_near_bursts(&mut self) -> Result<()>;

    fn break_under_sustained_load(&mut self) -> Result<()>;

    /// Applies the impulses of explosions. The impact solver needs the new velocities.
    fn apply_bursts(&mut self) -> Result<()>;

    /// Ends the collision filters of the bodies that are clear of their hosts.
    fn end_collision_filters(&mut self) -> Result<()>;

    /// Releases the held bodies that are struck, follows the coming step's blows, and splits what they break.
    fn break_on_impact(&mut self) -> Result<()>;

    /// Moves joints, storey springs, ties and exposures to the bodies that breaking has made, and frees the wheels
    /// and panels that have come off vehicles.
    fn rebind(&mut self) -> Result<()>;

    /// Moves the bodies, under contacts, joints, wind, shaking and guides.
    fn collide_and_solve(&mut self) -> Result<()>;

    fn break_overloaded_joints(&mut self) -> Result<()>;

    /// Samples the forces of contacts and joints on clusters, if that is due.
    fn sample_loads(&mut self) -> Result<()>;

    /// Stops a replayed body from colliding with the bodies that it is pressing into the ground.
    fn free_trapped_bodies(&mut self) -> Result<()>;

    fn end_step(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The parts of a simulation, borrowed apart for the stages of one step. A back end that breaks bonds itself takes
/// its first state from them, and from then on only what the scene prescribes.
pub struct Step<'a, 'm> {
    pub model: &'a Model,
    /// The model without spares or cuts, which outlives a pending frame.
    pub modelled: &'m Model,
    pub inputs: StepInputs<'a>,
    pub breakage: Breakage<'a>,
    pub impact_solver: &'a ImpactSolver,
    pub filter_expiry: &'a FilterExpiry,
    /// Whether any impact can break or free anything.
    pub solves_impacts: bool,
    /// Whether this is the first step on the way to a frame beyond 0.
    pub starts_frame: bool,
    /// The number of steps that have been taken, and how many of those came before frame 0.
    pub steps: &'a mut u64,
    pub preroll_steps: u64,
    pub director: &'a mut Director,
    pub schedule: &'a mut ZoneSchedule,
    pub stress: &'a mut StressSolver,
    pub joints: &'a mut Joints,
    /// The last step's `Report::watched`.
    pub watched: &'a mut Vec<BodyId>,
    pub impacts: &'a mut ImpactState,
    pub clock: &'a mut Clock,
}

impl Step<'_, '_> {
    fn pass_time(&mut self) {
        *self.steps += 1;
        self.breakage.time += self.inputs.dt;
    }
}
