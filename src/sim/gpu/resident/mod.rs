//! The whole step of a large model, with its bonds on the device.
//!
//! The simulation's stages become [commands](commands::Command), which the host records without waiting. The
//! [`queue`] keeps each until the device has confirmed it, and records it again if it had no room. Forecasts decide
//! how much is recorded, and never change a result.

mod commands;
mod direct;
mod edits;
mod events;
mod forecast;
mod frames;
mod hand_over;
mod keys;
pub mod layout;
mod queue;
mod status;
#[cfg(test)]
mod tests;
mod ties;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::{commands::Command, forecast::Forecast, layout::buffers, queue::Queue};
pub use self::{commands::Gate, forecast::Colours};
use super::{
    GpuBackend, buffers as rigid,
    impact::{self, LatticeRun, layout::ImpactInputs},
    memory::{Lengths, lengths_of},
    stress::{self, layout::LoadInputs},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Compute, Device, untyped},
    model::Model,
    sim::{
        backend::{Contact, Report, Wanted},
        direct::{Cues, ExternalForces, ExternalLoads, OpenSinks},
        impact::ImpactContext,
        resident::{BreakEvents, Edits, ResidentStages, needs_clusters},
        solve::{ambient::Ambient, storey_springs::StoreySprings},
        split::breakage::Failures,
        stress::Loads,
    },
};

pub struct Resident {
    pub state: ResidentState,
    pub colours: Colours,
    pub(super) forecast: Forecast,
    queue: Queue,
    /// The inputs that never change. They are `None` until the shapes have been sent.
    constants: Option<Constants>,
    is_followed: bool,
    has_wind: bool,
    pub(super) first_tie: u32,
    /// How many of the device's breaks have been read.
    read_breaks: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Constants {
    pub inputs: ImpactInputs,
    pub steps_per_period: u32,
    pub has_kinematic: bool,
    has_bars: bool,
}

/// The host's part of what one command leaves to the next. A flag that says what *may* be so only spares
/// dispatches where it is false.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ResidentState {
    /// Whether the device has taken over from the host, which it does in the first step.
    pub has_begun: bool,
    pub step: u32,
    /// The number of the last lattice that followed blows.
    pub serial: u32,
    /// Whether that may have left something ringing or yielding.
    pub may_ring: bool,
    /// Whether some cluster may be waiting for a solve under its sustained load, and whether one may have changed
    /// since the last.
    pub may_be_pending: bool,
    pub may_be_altered: bool,
    pub loads_have_changed: bool,
    pub may_be_cut: bool,
    pub may_be_remade: bool,
    pub may_have_filters: bool,
    /// The samples of load in a row that have found the scene at rest.
    pub quiet_samples: u32,
    pub tie_room: u32,
    /// The count of steps that moved something, when the sinks last looked.
    sunk_at: Option<u64>,
    /// Whether the device's counters of a stage are newer than what the host knows.
    pub has_unread_stress: bool,
    pub has_unread_blows: bool,
    /// Whether `buffers::inputs` has this step's number.
    #[serde(skip)]
    pub has_inputs: bool,
    #[serde(skip)]
    pub lattice: Option<LatticeRun>,
    /// The inputs of the sustained load's stage, while it is under way.
    #[serde(skip)]
    pub load_inputs: Option<LoadInputs>,
    /// The room that the bars have been listed in.
    #[serde(skip)]
    listed_room: u32,
    /// Rounds that small clusters go without, so that a test can see the first.
    #[cfg(test)]
    pub dropped_rounds: usize,
}

fn fixed_lengths(model: &Model) -> Lengths {
    let (pieces, bonds) = (model.pieces.len() as u32 + 1, model.bonds.len() as u32);
    let own = lengths_of(&[
        (&untyped![buffers: fixed_sums, body_origins], pieces),
        (&untyped![buffers: tied_pieces], pieces.div_ceil(32)),
        (&untyped![buffers: bar_states], bonds),
    ]);
    [
        own,
        impact::sizes::fixed(model),
        stress::sizes::lengths(model),
    ]
    .concat()
}

/// The buffers' likely lengths. It is `None` where the host's threads are to break the bonds: the model is too
/// small to repay two dispatches a time step, or its bonds do not fit the device's bindings.
pub fn likely_lengths(model: &Model, device: &Device, compute: &Compute) -> Option<Lengths> {
    // Only bonded pieces ring, and each bond has at most two.
    let pieces = model.pieces.len().min(2 * model.bonds.len());
    let lengths = [fixed_lengths(model), impact::sizes::estimated(model)].concat();
    (pieces >= device.min_items.max(1) && compute.can_bind(&lengths)).then_some(lengths)
}

impl Resident {
    pub fn new(model: &Model, compute: &mut Compute) -> Result<Self> {
        for shaders in [
            &impact::layout::SHADERS[..],
            &stress::layout::SHADERS,
            &layout::SHADERS,
        ] {
            compute.add_shaders(shaders)?;
        }
        for (buffer, length) in fixed_lengths(model) {
            compute.reserve(buffer, length)?;
        }
        Ok(Self {
            state: ResidentState::default(),
            colours: Colours::default(),
            forecast: Forecast::default(),
            queue: Queue::default(),
            constants: None,
            is_followed: needs_clusters(model),
            has_wind: !model.direction.winds.is_empty(),
            first_tie: StoreySprings::new(model).end_id().0,
            read_breaks: 0,
        })
    }

    pub(super) fn constants(&self) -> Constants {
        self.constants
            .expect("each step begins with the host's edits")
    }

    /// The number of joint slots up to the last tie's, if there is room for any.
    pub fn end_of_ties(&self) -> u32 {
        match self.state.tie_room {
            0 => 0,
            room => self.first_tie + room,
        }
    }

    /// The buffers that outlast a step, each with its number of live elements.
    pub fn persistent_buffers(&self, compute: &Compute) -> Vec<(AnyBuffer, u32)> {
        let own = untyped![buffers: bar_states, ties, tied_pieces];
        let all = [
            &own[..],
            &impact::PERSISTENT_BUFFERS,
            &stress::PERSISTENT_BUFFERS,
        ]
        .concat();
        let whole = all
            .into_iter()
            .map(|buffer| (buffer, compute.length(buffer) as u32));
        let of_ties = untyped![rigid: joints, joint_states, joint_impulses, joint_stick_values];
        let buffers = whole.chain(of_ties.map(|buffer| (buffer, self.end_of_ties())));
        buffers.filter(|_| self.state.has_begun).collect()
    }
}

impl GpuBackend {
    pub(super) fn resident(&mut self) -> &mut Resident {
        self.resident
            .as_mut()
            .expect("only a large model has resident stages")
    }

    /// The resident stages, once they have taken over.
    pub(super) fn begun(&self) -> Option<&Resident> {
        self.resident.as_ref().filter(|own| own.state.has_begun)
    }

    /// The bodies that kernels run over. The host may not know how many there are.
    pub(super) fn body_slots(&self) -> u32 {
        self.begun()
            .map_or(self.state.bodies, |_| self.counts.ground_body)
    }

    pub(super) fn take_resident_step(
        &mut self,
        ambient: &Ambient,
        wanted: &Wanted,
    ) -> Result<Report> {
        let ambient = Arc::new(ambient.clone());
        for command in [
            Command::ListBars,
            Command::Rebind,
            Command::Collide,
            Command::Solve(ambient.clone()),
        ] {
            self.issue(command)?;
        }
        let mut report = Report::default();
        if self.resident().is_followed {
            if self.has_unconfirmed_commands() {
                self.read_results(Default::default())?;
            }
            report.joints = self.read_joint_states()?;
            report.impulses = self.report_impulses(wanted.impulses_on)?;
        }
        report.has_moved = !self.is_at_rest();
        self.issue(Command::EndStep(ambient, wanted.load_sample))?;
        self.keep_pace()?;
        Ok(report)
    }

    fn take_lattice(&mut self, command: Command) -> Result<Option<BreakEvents>> {
        self.issue(command)?;
        let is_read = self.resident().is_followed && self.resident().state.lattice.is_some();
        self.issue(Command::EndLattice)?;
        is_read.then(|| self.read_events()).transpose()
    }
}

impl ResidentStages for GpuBackend {
    fn is_ahead_of_host(&self) -> bool {
        self.begun().is_some_and(|own| !own.is_followed)
    }

    fn put_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()> {
        if self.resident().constants.is_none() {
            self.write_constants(context)?;
        }
        let records = match self.begun() {
            Some(_) => edits::Records::new(edits, context),
            None => self.take_over(edits, context)?,
        };
        self.issue(Command::Edit(records))
    }

    fn take_cues(&mut self, cues: &Cues, model: &Model) -> Result<()> {
        let cues = keys::CueRecords::new(cues, model, self.settings.origin);
        let may_release = cues.may_release();
        if may_release || cues.moves_bodies() {
            self.issue(Command::Cues(cues))?;
        }
        if may_release {
            self.split()?;
            self.issue(Command::MoveKinematic)?;
        }
        Ok(())
    }

    fn release_struck(&mut self) -> Result<()> {
        self.issue(Command::ReleaseStruck)?;
        self.split().map(drop)
    }

    fn sink(&mut self, sinks: &OpenSinks, model: &Model) -> Result<()> {
        match sinks.regions.is_empty() {
            true => Ok(()),
            false => self.issue(Command::Sinks(keys::SinkRecords::new(
                sinks,
                model,
                self.settings.origin,
            ))),
        }
    }

    fn cut(&mut self, failures: Failures) -> Result<()> {
        self.issue(Command::Cut(failures))
    }

    fn put_forces(&mut self, forces: &ExternalForces, model: &Model) -> Result<()> {
        let forces = direct::Forces::new(forces, model, self.settings.origin);
        self.issue(Command::Forces(forces))
    }

    fn shatter(&mut self) -> Result<()> {
        self.issue(Command::Shatter)
    }

    fn break_under_load(&mut self, loads: &ExternalLoads) -> Result<()> {
        self.issue(Command::Load(stress::LoadChanges::new(loads)))?;
        self.issue(Command::FindDue)?;
        self.issue(Command::SolveLoads)
    }

    fn apply_bursts(&mut self) -> Result<()> {
        self.issue(Command::Bursts)
    }

    fn split(&mut self) -> Result<Option<BreakEvents>> {
        self.take_lattice(Command::Split)
    }

    fn is_at_rest(&self) -> bool {
        self.pass.is_some() && !self.state.any_awake
    }

    fn end_filters(&mut self) -> Result<()> {
        self.issue(Command::Collide)?;
        self.issue(Command::EndFilters)
    }

    fn take_blows(
        &mut self,
        stops: &[Contact],
        context: &ImpactContext,
    ) -> Result<Option<BreakEvents>> {
        let stops = self.stop_records(stops, context)?;
        self.issue(Command::Collide)?;
        self.take_lattice(Command::Blows(stops))
    }

    fn finish_sample(&mut self, index: usize, of_joints: &Loads) -> Result<()> {
        self.issue(Command::Sample(index, stress::joint_loads(of_joints)))
    }

    #[cfg(test)]
    fn compute(&mut self) -> (&mut Compute, &mut ResidentState) {
        self.settle().unwrap();
        (
            &mut self.compute,
            &mut self.resident.as_mut().unwrap().state,
        )
    }

    #[cfg(test)]
    fn be_followed(&mut self) {
        self.resident().is_followed = true;
    }
}

#[test]
fn the_shaders_translate_and_match_the_host() {
    layout::SHADERS
        .iter()
        .for_each(crate::gpu::assert_translates);
    crate::gpu::assert_layouts(&layout::SHADERS, layout::LAYOUTS);
    crate::gpu::assert_handles(&layout::SHADERS, buffers::ALL, layout::kernels::ALL);
}
