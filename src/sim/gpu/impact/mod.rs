//! The lattice in shaders (`shaders/impact` and `shaders/split`), for a large model.
//!
//! It takes the collision pass's contacts where they lie, finds the islands, follows the blows, splits the clusters
//! and edits the bodies. A lattice may also be there only to split what zones, bursts or sustained loads have cut.

mod dispatches;
pub mod layout;
mod shapes;
pub mod sizes;

use self::{
    dispatches::{Progress, Recorder},
    layout::{ImpactCounters, ImpactInputs, buffers},
    sizes::Sizes,
};
use super::{
    GpuSolver,
    resident::{Gate, layout::kernels::gates},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, untyped},
};

/// A lattice that runs ahead gets this many checks at first, and twice as many each time up to the second number.
const CHECKS_PER_COMMAND: [u32; 2] = [16, 512];

/// The buffers that outlast a step.
pub const PERSISTENT_BUFFERS: [AnyBuffer; 8] = untyped![buffers:
    piece_states, bond_materials, break_times, ringing_pieces, ringing_bonds, bond_serials, old_kept_chains,
    old_kept_contacts,
];

/// A lattice that has been begun.
#[derive(Clone, Copy)]
pub struct LatticeRun {
    inputs: ImpactInputs,
    progress: Progress,
    /// The time steps of the step itself, once the device has told them.
    pub needed_time_steps: u32,
    next_checks: u32,
}

impl GpuSolver {
    /// Gives kernels outside a lattice the step's number.
    pub(super) fn write_step_inputs(&mut self) -> Result<()> {
        match self.resident().state.has_inputs {
            true => Ok(()),
            false => self.write_inputs(|inputs| inputs).map(drop),
        }
    }

    fn write_inputs(
        &mut self,
        with: impl FnOnce(ImpactInputs) -> ImpactInputs,
    ) -> Result<ImpactInputs> {
        let resident = self.resident();
        resident.state.has_inputs = true;
        let inputs = with(ImpactInputs {
            step: resident.state.step,
            serial: resident.state.serial,
            ..resident.constants().inputs
        });
        self.compute.write(buffers::inputs, &[inputs])?;
        Ok(inputs)
    }

    /// The room for a lattice like the one that was last found. It is none if there was none.
    pub(super) fn room_for(&mut self, counters: &ImpactCounters) -> Sizes {
        let (needed, bonds) = (
            Sizes::needed(counters),
            self.resident().constants().inputs.bonds,
        );
        match needed.nodes {
            0 => Sizes::default(),
            _ => needed.with_spare([self.counts.ground_body + 1, bonds], &self.compute),
        }
    }

    pub(super) fn record_split(&mut self) -> Result<Gate> {
        self.resident().state.lattice = None;
        if !self.resident().state.may_be_cut {
            return Ok(None);
        }
        if self.resident().state.step >= self.resident().forecast.cuts_until {
            return Ok(Some((gates::without_split, 0)));
        }
        self.outdate_contacts();
        self.begin_lattice(false)
    }

    pub(super) fn record_blows(&mut self) -> Result<Gate> {
        let (is_at_rest, state) = (self.is_at_rest(), &mut self.resident().state);
        (state.serial, state.lattice) = (state.serial + 1, None);
        if is_at_rest && !state.may_ring && !state.may_be_cut {
            return Ok(None);
        }
        self.prepare_pass()?;
        self.begin_lattice(true)
    }

    fn begin_lattice(&mut self, follows_blows: bool) -> Result<Gate> {
        let resident = self.resident();
        let (room, may_ring) = (
            resident.forecast.room(),
            resident.state.may_ring && follows_blows,
        );
        let time_steps =
            resident.forecast.time_steps.most() * u32::from(follows_blows && room.nodes > 0);
        let inputs = self.write_inputs(|inputs| ImpactInputs {
            stops: inputs.stops * u32::from(follows_blows),
            max_nodes: room.nodes,
            max_bonds: room.bonds,
            max_contacts: room.contacts,
            may_edit: (room.nodes > 0 || may_ring).into(),
            follows_blows: follows_blows.into(),
            ..inputs
        })?;
        if inputs.stops > 0 {
            self.find_stops();
        }
        let mut recorder = self.recorder(inputs);
        recorder.prepare()?;
        recorder.find_islands();
        recorder.begin_lattice(may_ring);
        let progress = recorder.take_time_steps(0, time_steps);
        Ok(self.write_back(LatticeRun {
            inputs,
            progress,
            needed_time_steps: 0,
            next_checks: CHECKS_PER_COMMAND[0],
        }))
    }

    pub(super) fn continue_lattice(&mut self) -> Gate {
        let mut run = self.resident().state.lattice.expect("it has been begun");
        let (mut recorder, needed) = (self.recorder(run.inputs), run.needed_time_steps);
        if run.progress.time_steps < needed {
            run.progress = recorder.take_time_steps(run.progress.time_steps, needed);
        } else {
            // The time steps that were recorded beyond the step's own were not taken.
            if run.progress.checks == 1 {
                run.progress.time_steps = needed;
            }
            run.progress = recorder.run_ahead(run.progress, run.next_checks);
            run.next_checks = CHECKS_PER_COMMAND[1].min(2 * run.next_checks);
        }
        self.write_back(run)
    }

    fn write_back(&mut self, run: LatticeRun) -> Gate {
        self.recorder(run.inputs).write_back(run.progress);
        self.resident().state.lattice = Some(run);
        Some((gates::after_lattice, 0))
    }

    /// Takes the lattice to have done all that it had room for.
    pub(super) fn end_lattice(&mut self) {
        let state = &mut self.resident().state;
        let Some(LatticeRun { inputs, .. }) = state.lattice.take() else {
            return;
        };
        let has_nodes = inputs.max_nodes > 0;
        state.may_be_cut = false;
        state.may_be_altered |= has_nodes;
        state.may_be_remade |= has_nodes;
        state.has_unread_blows = inputs.follows_blows != 0;
        if inputs.follows_blows != 0 {
            state.may_ring = has_nodes;
        }
        if inputs.follows_blows != 0 && has_nodes {
            (self.compute).swap(buffers::kept_contacts, buffers::old_kept_contacts);
            (self.compute).swap(buffers::kept_chains, buffers::old_kept_chains);
        }
        if inputs.follows_blows != 0 && inputs.may_edit != 0 {
            self.retire_edited_contacts();
        }
    }

    fn recorder(&mut self, inputs: ImpactInputs) -> Recorder<'_> {
        Recorder {
            compute: &mut self.compute,
            counts: self.counts,
            inputs,
        }
    }
}
