//! The device's counters, and what the host learns from them.

use std::ops::Range;

use super::{
    commands::Command,
    layout::{Census, TieCounters, buffers},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, primitives, values},
    sim::gpu::{
        self, GpuSolver,
        impact::layout::{self as impact, ImpactCounters, Lattice},
        layout::Counters,
        stress::layout::{self as stress, StressCounters},
    },
};

/// Each stage's counters are those of the last time that it ran.
pub struct Status {
    /// Zero, or the number of the command that has closed the gate.
    pub gate: u32,
    pub census: Census,
    pub stress: StressCounters,
    pub pass: Counters,
    pub lattice: Lattice,
    pub impacts: ImpactCounters,
    pub ties: TieCounters,
}

impl Status {
    pub fn parts() -> [(AnyBuffer, Range<usize>); 7] {
        let buffers = [
            primitives::buffers::gate.untyped(),
            buffers::census.untyped(),
            stress::buffers::stress_counters.untyped(),
            gpu::buffers::counters.untyped(),
            impact::buffers::lattice.untyped(),
            impact::buffers::impact_counters.untyped(),
            buffers::tie_counters.untyped(),
        ];
        buffers.map(|buffer| (buffer, 0..1))
    }

    pub fn new([gate, census, stress, pass, lattice, impacts, ties]: [&[u8]; 7]) -> Self {
        Self {
            gate: values(gate)[0],
            census: values(census)[0],
            stress: values(stress)[0],
            pass: values(pass)[0],
            lattice: values(lattice)[0],
            impacts: values(impacts)[0],
            ties: values(ties)[0],
        }
    }
}

impl GpuSolver {
    /// Brings the forecasts up to date. The status is of `step`, and the solver last ran in `solved_step`, which
    /// counts only the steps in which something moved.
    pub(super) fn learn_from(&mut self, status: &Status, (solved_step, step): (Option<u64>, u32)) {
        (self.last_pairs, self.last_contacts) = (status.pass.pairs, status.pass.contacts);
        if let Some(solved) = solved_step.filter(|_| status.pass.is_solved != 0) {
            self.forecast.learn_colours(&status.pass);
            let resident = self.resident();
            resident.colours.learn(solved, &status.pass);
            resident.forecast.learn_overflow(solved, &status.pass);
        }
        self.learn_lattice(status, step);
        let forecast = &mut self.resident().forecast;
        forecast.is_at_rest = status.pass.any_awake == 0;
        forecast.learn_large_clusters(step, &status.stress);
        forecast.learn_bars(&status.ties);
    }

    /// Replaces the host's assumptions with what the device has found, once no command is under way.
    pub(super) fn catch_up_with(&mut self, status: &Status) {
        self.take_counters(status.pass);
        self.state.bodies = status.census.bodies;
        let state = &mut self.resident().state;
        if std::mem::take(&mut state.has_unread_stress) {
            state.may_be_pending = status.stress.is_pending != 0;
        }
        if std::mem::take(&mut state.has_unread_blows) {
            state.may_ring = status.lattice.nodes > 0;
        }
    }

    /// Gives a command that has closed the gate what it lacked. The host is back before it.
    pub(super) fn make_room_for(&mut self, command: &Command, status: &Status) -> Result<()> {
        let (steps, step) = (self.state.steps, self.resident().state.step);
        if let Command::Collide = command {
            return self.forget_pass(&status.pass);
        }
        self.take_counters(status.pass);
        match command {
            Command::FindDue => self
                .resident()
                .forecast
                .learn_large_clusters(step, &status.stress),
            Command::ListBars => self.make_room_for_ties(&status.ties)?,
            Command::Solve(_) if status.pass.any_awake == 0 => {
                self.resident().forecast.is_at_rest = true
            }
            Command::Solve(_) => {
                self.forecast.learn_colours(&status.pass);
                if status.pass.coloured == status.pass.uncoloured {
                    let resident = self.resident();
                    resident.colours.make_suit(steps, &status.pass);
                    resident.forecast.learn_overflow(steps, &status.pass);
                }
            }
            Command::Split if step >= self.resident().forecast.cuts_until => {
                self.resident().forecast.learn_cuts(step)
            }
            _ => self.learn_lattice(status, step),
        }
        Ok(())
    }

    fn learn_lattice(&mut self, status: &Status, step: u32) {
        let room = self.room_for(&status.impacts);
        let resident = self.resident();
        resident
            .forecast
            .learn_lattice(step, room, status.lattice.time_steps);
        if let Some(run) = &mut resident.state.lattice {
            run.needed_time_steps = status.lattice.time_steps;
        }
    }
}
