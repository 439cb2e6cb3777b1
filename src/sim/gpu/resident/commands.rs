//! The stages of a resident step, in order, with all that is needed to record each again.
//!
//! A command has at most one gate. What it does before that gate can be done twice, or, for a lattice, be
//! continued.

use std::sync::Arc;

use super::{
    direct::Forces,
    frames::FrameSender,
    inherit::Inheritance,
    keys::{CueRecords, SinkRecords},
    layout::{ReplayedChange, kernels::gates},
    replay::{ReplayTime, ReplayedFrames},
};
use crate::{
    base::error::Result,
    gpu::Kernel,
    sim::{
        gpu::{GpuSolver, impact::layout::BondEdit, joints::laws::Laws, stress::LoadChanges},
        solve::ambient::Ambient,
        split::breakage::Failures,
    },
};

/// Colouring gets this many more rounds than it does where the host knows what the last step needed.
const SPARE_COLOURING_ROUNDS: u32 = 4;

pub enum Command {
    /// With the number of steps that have been taken.
    BeginStep(u32),
    Laws(Laws),
    ReplayFrames(ReplayedFrames),
    Cues(CueRecords),
    /// Comes after a split that may have left new parts on their tracks.
    MoveKinematic,
    MoveReplayed(ReplayTime),
    /// What the zones have changed, and what they break.
    Zones(Vec<BondEdit>, Failures),
    /// The step's winds and bursts, for `BreakNearBursts`, `Load` and `Bursts`.
    Forces(Forces),
    BreakNearBursts,
    Load(LoadChanges),
    /// Finds the clusters that are due under their sustained loads, which the next command solves.
    FindDue,
    SolveLoads,
    Bursts,
    /// A collision pass, unless the last one still holds.
    Collide,
    EndFilters,
    ReleaseStruck,
    /// A lattice that only splits what has been cut, or one that also follows the blows.
    Split,
    Blows,
    ContinueLattice,
    EndLattice,
    ListBars,
    Rebind,
    Solve(Arc<Ambient>),
    /// With whether the step has had new laws.
    FindOverloadedJoints(bool),
    /// With the sample's index in its period.
    Sample(usize),
    FreeTrapped,
    EndStep(Arc<Ambient>),

    // The end of a frame
    ReplayChanges(Vec<ReplayedChange>),
    FilterDeepOverlaps,
    HandOn,
    Sinks(SinkRecords),
    Inherit(Box<Inheritance>),
    /// Starts a read of the device's status, which the host looks at later.
    PostStatus,
    Frame(FrameSender),
}

/// The kernel that tests what a command has found, and its `args.y`.
pub type Gate = Option<(Kernel, u32)>;

impl GpuSolver {
    pub(super) fn record(&mut self, command: &Command) -> Result<Gate> {
        match command {
            &Command::BeginStep(step) => {
                let state = &mut self.resident().state;
                state.has_inputs &= std::mem::replace(&mut state.step, step) == step;
            }
            Command::Laws(laws) => self.record_laws(laws)?,
            Command::ReplayFrames(frames) => self.record_replayed_frames(frames)?,
            Command::Cues(cues) => self.record_cues(cues)?,
            Command::MoveKinematic => self.move_kinematic_bodies(),
            Command::MoveReplayed(time) => self.move_replayed_bodies(*time),
            Command::Zones(edits, failures) => {
                self.record_bond_edits(edits)?;
                self.record_cuts(failures)?;
            }
            Command::Forces(forces) => self.record_forces(forces)?,
            Command::BreakNearBursts => self.record_burst_breaks(),
            Command::Load(changes) => self.record_load_changes(changes)?,
            Command::FindDue => return self.find_due_clusters(),
            Command::SolveLoads => self.solve_due_clusters(),
            Command::Bursts => self.record_bursts(),
            Command::Collide => return self.record_pass(),
            Command::EndFilters => self.record_end_of_filters()?,
            Command::ReleaseStruck => self.record_strikes(),
            Command::Split => return self.record_split(),
            Command::Blows => return self.record_blows(),
            Command::ContinueLattice => return Ok(self.continue_lattice()),
            Command::EndLattice => self.end_lattice(),
            Command::ListBars => return self.list_bars(),
            Command::Rebind => self.rebind()?,
            Command::Solve(ambient) => return self.record_solver(ambient),
            Command::FindOverloadedJoints(has_new_laws) => {
                self.find_overloaded_joints(*has_new_laws)?
            }
            Command::Sample(index) => self.sample_loads(*index)?,
            Command::FreeTrapped => self.free_trapped_bodies()?,
            Command::EndStep(ambient) => self.end_step(!self.is_at_rest(), ambient),
            Command::ReplayChanges(changes) => self.record_replayed_changes(changes)?,
            Command::FilterDeepOverlaps => self.filter_deep_overlaps()?,
            Command::HandOn => self.hand_on_bodies(),
            Command::Sinks(sinks) => self.record_sinks(sinks)?,
            Command::Inherit(own) => self.record_inheritance(own)?,
            Command::PostStatus | Command::Frame(_) => {}
        }
        Ok(None)
    }

    fn record_pass(&mut self) -> Result<Gate> {
        if self.pass.is_some() {
            return Ok(None);
        }
        self.prepare_pass()?;
        self.assume_pass_fits();
        Ok(Some((gates::after_pass, 0)))
    }

    fn record_solver(&mut self, ambient: &Ambient) -> Result<Gate> {
        self.write_ambient(ambient)?;
        if self.is_at_rest() {
            return Ok(None);
        }
        self.prepare_pass()?;
        self.colour(SPARE_COLOURING_ROUNDS);
        let (steps, resident) = (self.state.steps, self.resident());
        resident.state.may_be_remade |= resident.joint_slots() > 0;
        let colours = (
            resident.colours.expected(steps),
            resident.forecast.has_overflow(),
        );
        self.solve(ambient, colours)?;
        self.solved_step = Some(steps);
        Ok(Some((gates::after_solver, 0)))
    }
}
