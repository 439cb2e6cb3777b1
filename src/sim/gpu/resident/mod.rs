//! The whole step of a large model, with its bonds on the device.
//!
//! The simulation's stages become [commands](commands::Command), which the host records without waiting. The
//! [`queue`] keeps each until the device has confirmed it, and records it again if it had no room. Forecasts decide
//! how much is recorded, and never change a result.

mod backend;
mod commands;
mod direct;
mod edits;
mod forecast;
mod frames;
mod hand_over;
mod inherit;
mod keys;
pub mod layout;
mod queue;
mod rebind;
mod replay;
mod status;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::{
    backend::ResidentBackend, commands::Gate, edits::MAX_EDITS_PER_DISPATCH, forecast::Colours,
};
use self::{forecast::Forecast, layout::buffers, queue::Queue};
use super::{
    GpuSolver, buffers as rigid,
    impact::{self, LatticeRun, layout::ImpactInputs},
    joints::{self, JointSizes},
    memory::{Lengths, lengths_of},
    stress::{self, layout::LoadInputs},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Compute, Device, untyped},
    model::Model,
};

pub struct Resident {
    pub state: ResidentState,
    pub colours: Colours,
    pub(super) forecast: Forecast,
    queue: Queue,
    /// The inputs that change only with the model. They are `None` until the shapes have been sent.
    constants: Option<Constants>,
    has_wind: bool,
    pub(super) joint_sizes: JointSizes,
    /// How many of the device's breaks have been read.
    read_breaks: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Constants {
    pub inputs: ImpactInputs,
    pub steps_per_period: u32,
    /// The numbers of the joints' stops and of the tethers'.
    pub stops: [u32; 2],
    pub has_kinematic: bool,
    has_later_layers: bool,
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

/// A lattice and a solve under sustained load are never under way at once. So these buffers of the first use the
/// memory of the second's, which is about as much as the largest lattice needs.
const SHARED_SCRATCH: [(AnyBuffer, AnyBuffer); 11] = {
    use {impact::layout::buffers as lattice, stress::layout::buffers as solve};
    [
        (lattice::bond_links.untyped(), solve::spring_arms.untyped()),
        (
            lattice::slots.untyped(),
            solve::translational_stiffnesses.untyped(),
        ),
        (
            lattice::faces.untyped(),
            solve::rotational_stiffnesses.untyped(),
        ),
        (
            lattice::link_stresses.untyped(),
            solve::face_states.untyped(),
        ),
        (
            lattice::bond_strengths.untyped(),
            solve::stress_faces.untyped(),
        ),
        (lattice::nodes.untyped(), solve::compliances.untyped()),
        (
            lattice::node_motions.untyped(),
            solve::presmoothed.untyped(),
        ),
        (lattice::node_sums.untyped(), solve::cg_vectors.untyped()),
        (lattice::parts.untyped(), solve::residuals.untyped()),
        (lattice::contacts.untyped(), solve::factor.untyped()),
        (lattice::slot_links.untyped(), solve::node_links.untyped()),
    ]
};

fn fixed_lengths(model: &Model) -> Lengths {
    let (pieces, bonds) = (model.pieces.len() as u32 + 1, model.bonds.len() as u32);
    let own = lengths_of(&[
        (
            &untyped![buffers: fixed_sums, body_origins, body_requests, struck_riders],
            pieces,
        ),
        (&untyped![buffers: tied_pieces], pieces.div_ceil(32)),
        (&untyped![buffers: bar_states], bonds),
    ]);
    [
        own,
        impact::sizes::fixed(model),
        stress::sizes::lengths(model),
        JointSizes::new(model).lengths(model),
    ]
    .concat()
}

/// The buffers' likely lengths. It is `None` where the host's threads are to break the bonds: the model is too
/// small to repay two dispatches a time step, or its bonds do not fit the device's bindings.
pub fn likely_lengths(model: &Model, device: &Device, compute: &Compute) -> Option<Lengths> {
    // Only bonded pieces ring, and each bond has at most two.
    let [pieces, bonds] = model.modelled_counts();
    if model.bonds.is_empty() || pieces.min(2 * bonds) < device.min_items {
        return None;
    }
    let growing = [impact::sizes::estimated(model), joints::stop_lengths(model)];
    Some([fixed_lengths(model), growing.concat()].concat())
        .filter(|lengths| compute.can_bind(lengths))
}

impl Resident {
    pub fn new(model: &Model, compute: &mut Compute) -> Result<Self> {
        for shaders in [
            &impact::layout::SHADERS[..],
            &stress::layout::SHADERS,
            &layout::SHADERS,
            &joints::layout::SHADERS,
        ] {
            compute.add_shaders(shaders)?;
        }
        for (buffer, length) in fixed_lengths(model) {
            compute.reserve(buffer, length)?;
        }
        for (lattice, solve) in SHARED_SCRATCH {
            compute.share(lattice, solve);
        }
        Ok(Self {
            state: ResidentState::default(),
            colours: Colours::default(),
            forecast: Forecast::default(),
            queue: Queue::default(),
            constants: None,
            has_wind: !model.direction.winds.is_empty(),
            joint_sizes: JointSizes::new(model),
            read_breaks: 0,
        })
    }

    pub(super) fn has_constants(&self) -> bool {
        self.constants.is_some()
    }

    pub(super) fn constants(&self) -> Constants {
        self.constants.expect("`begin_step` has sent them")
    }

    /// The scene's joints come first, then those between storeys, and then the ties.
    pub fn joint_slots(&self) -> u32 {
        self.joint_sizes.slots() + self.state.tie_room
    }

    /// The buffers that outlast a step, each with its number of live elements.
    pub fn persistent_buffers(&self, compute: &Compute) -> Vec<(AnyBuffer, u32)> {
        let own = untyped![buffers: bar_states, ties, tied_pieces];
        let all = [
            &own[..],
            &impact::PERSISTENT_BUFFERS,
            &stress::PERSISTENT_BUFFERS,
            &joints::PERSISTENT_BUFFERS,
            &untyped![rigid: chains, pins],
        ]
        .concat();
        let whole = all
            .into_iter()
            .map(|buffer| (buffer, compute.length(buffer) as u32));
        let of_joints = untyped![rigid: joints, joint_states, joint_impulses, joint_stick_values];
        let buffers = whole.chain(of_joints.map(|buffer| (buffer, self.joint_slots())));
        buffers.filter(|_| self.state.has_begun).collect()
    }
}

impl GpuSolver {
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

    pub fn has_resident_stages(&self) -> bool {
        self.resident.is_some()
    }

    /// Whether every body is known to be asleep or motionless.
    pub(super) fn is_at_rest(&self) -> bool {
        self.pass.is_some() && !self.state.any_awake
    }

    #[cfg(test)]
    pub(in crate::sim) fn compute(&mut self) -> (&mut Compute, &mut ResidentState) {
        self.settle().unwrap();
        (
            &mut self.compute,
            &mut self.resident.as_mut().unwrap().state,
        )
    }
}
