//! The stages that break bonds, where the back end holds those (`sim/resident.rs`).

use super::step::Step;
use crate::{
    base::error::Result,
    sim::{
        resident::{Edits, resident},
        rules::breaking::SAMPLES_PER_PERIOD,
        split::breakage::Failures,
        stress::loads_of,
    },
};

impl Step<'_> {
    fn send_edits(&mut self) -> Result<()> {
        let stages = resident(self.backend);
        let edits = Edits::take(*self.steps, &mut self.breakage, stages);
        let context =
            (self.impact_solver).context(self.impacts, self.stress, self.breakage.clusters);
        stages.put_edits(&edits, &context)
    }

    /// Returns whether the back end has done it, which it does unless the host follows.
    pub(super) fn move_kinematic_in_backend(&mut self) -> Result<bool> {
        self.send_edits()?;
        let stages = resident(self.backend);
        if stages.is_ahead_of_host() {
            stages.take_cues(&self.director.cues(self.inputs), self.inputs.model)?;
        }
        Ok(stages.is_ahead_of_host())
    }

    pub(super) fn cut_in_backend(&mut self, failures: Failures) -> Result<()> {
        self.send_edits()?;
        if failures.is_empty() {
            return Ok(());
        }
        resident(self.backend).cut(failures)?;
        self.split_in_backend()
    }

    fn split_in_backend(&mut self) -> Result<()> {
        if let Some(events) = resident(self.backend).split()? {
            events.follow(&mut self.breakage);
        }
        Ok(())
    }

    pub(super) fn shatter_in_backend(&mut self) -> Result<()> {
        let bursts = self.inputs.starting_bursts();
        if bursts.is_empty() {
            return Ok(());
        }
        let stages = resident(self.backend);
        stages.put_forces(
            &self.director.forces(self.inputs, bursts),
            self.inputs.model,
        )?;
        stages.shatter()?;
        self.split_in_backend()
    }

    pub(super) fn break_under_load_in_backend(&mut self) -> Result<()> {
        let (model, stages) = (self.inputs.model, resident(self.backend));
        let turn = [*self.steps, self.stress.steps_per_period()];
        let loads = (self.director).external_loads(self.inputs, turn, self.breakage.clusters);
        if let Some(forces) = &loads.forces {
            stages.put_forces(forces, model)?;
        }
        stages.break_under_load(&loads)?;
        // Bursts and activation work on the parts. Otherwise the lattice of the blows splits them.
        if loads.is_sudden || self.impact_solver.can_activate {
            self.split_in_backend()?;
        }
        Ok(())
    }

    pub(super) fn apply_bursts_in_backend(&mut self) -> Result<()> {
        match self.inputs.bursts().is_empty() {
            true => Ok(()),
            false => resident(self.backend).apply_bursts(),
        }
    }

    pub(super) fn break_on_impact_in_backend(&mut self) -> Result<()> {
        let state = (&*self.impacts, &*self.stress);
        (self.impact_solver).break_in_backend(
            state,
            *self.steps,
            self.joints,
            &mut self.breakage,
            self.backend,
        )
    }

    pub(super) fn sample_loads_in_backend(&mut self) -> Result<()> {
        let Some(index) = self.stress.sample_after(*self.steps) else {
            return Ok(());
        };
        let (model, clusters) = (self.inputs.model, &mut *self.breakage.clusters);
        let loads = loads_of(
            &self.joints.forces(model),
            |_| true,
            model,
            clusters,
            self.backend,
        )?;
        if index + 1 == SAMPLES_PER_PERIOD {
            clusters.end_period();
        }
        resident(self.backend).finish_sample(index, &loads)
    }
}
