//! The impact stage in shaders (`shaders/impact` and `shaders/split`), for a large model.
//!
//! The pieces, the bonds and their ringing stay on the device. It takes the collision pass's contacts where
//! they lie, finds the islands, follows the blows, splits the clusters and edits the bodies. The host records
//! all that at once, and then reads what has happened.

mod dispatches;
mod events;
mod inputs;
pub mod layout;
mod shapes;
mod sizes;

use serde::{Deserialize, Serialize};

use self::{
    dispatches::{Progress, Recorder},
    events::{Expected, Status},
    layout::{ImpactInputs, SHADERS, buffers},
    sizes::Sizes,
};
use super::{
    GpuBackend,
    memory::Lengths,
    stress::{self, LoadState},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Compute, Device},
    model::Model,
    sim::{
        backend::Contact,
        direct::ExternalLoads,
        impact::{BlowEvents, Edits, ImpactContext, ResidentLattice},
        rules::FAR,
        stress::Loads,
    },
};

/// After so many steps without a lattice, none is expected.
const MAX_EMPTY_STEPS: u32 = 3;
/// The host waits after this many checks of running ahead, at first and at most.
const CHECKS_PER_WAIT: [u32; 2] = [16, 512];

pub struct Impacts {
    pub state: ImpactState,
    forecast: Forecast,
    /// Whether what never changes has been sent.
    has_shapes: bool,
    pub has_selections: bool,
}

/// The host's part of what one step leaves to the next.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ImpactState {
    pub serial: u32,
    pub is_ringing: bool,
    /// The length of `old_kept_contacts`.
    kept_contacts: u32,
    pub loads: LoadState,
}

/// What the last lattices needed. A wrong forecast costs a further wait, and changes no result.
#[derive(Default)]
struct Forecast {
    room: Sizes,
    time_steps: u32,
    empty_steps: u32,
    expected: Expected,
}

/// The buffers' likely lengths. It is `None` where the host's threads are to follow the blows: the model is
/// too small to repay two dispatches a time step, or its bonds do not fit the device's bindings.
pub fn likely_lengths(model: &Model, device: &Device, compute: &Compute) -> Option<Lengths> {
    // Only bonded pieces ring, and each bond has at most two.
    let pieces = model.pieces.len().min(2 * model.bonds.len());
    let lengths = [
        sizes::fixed(model),
        sizes::estimated(model),
        stress::sizes::lengths(model),
    ]
    .concat();
    (pieces >= device.min_items.max(1) && compute.can_bind(&lengths)).then_some(lengths)
}

impl Impacts {
    pub fn new(model: &Model, compute: &mut Compute) -> Result<Self> {
        compute.add_shaders(&SHADERS)?;
        compute.add_shaders(&stress::layout::SHADERS)?;
        for (buffer, length) in [sizes::fixed(model), stress::sizes::lengths(model)].concat() {
            compute.reserve(buffer, length)?;
        }
        let ground = model.pieces.len();
        compute.write_at(buffers::piece_states, ground, &[inputs::ground_state()]);
        Ok(Self {
            state: ImpactState::default(),
            forecast: Forecast::default(),
            has_shapes: false,
            has_selections: false,
        })
    }

    /// The buffers that outlast a step, each with its number of live elements. The others follow from the
    /// host's clusters, which send them again after a restore.
    pub fn persistent_buffers(&self, compute: &Compute) -> Vec<(AnyBuffer, u32)> {
        let whole = |buffer| (buffer, compute.length(buffer) as u32);
        let own = [
            whole(buffers::piece_states.untyped()),
            whole(buffers::ringing_pieces.untyped()),
            whole(buffers::ringing_bonds.untyped()),
            whole(buffers::bond_serials.untyped()),
            whole(buffers::old_kept_chains.untyped()),
            (
                buffers::old_kept_contacts.untyped(),
                self.state.kept_contacts,
            ),
        ];
        own.into_iter()
            .chain(stress::PERSISTENT_BUFFERS.map(whole))
            .collect()
    }
}

impl Forecast {
    fn learn(&mut self, status: &Status, model: &Model, compute: &Compute) {
        let needed = Sizes::needed(&status.counters);
        if needed.nodes > 0 {
            self.room = needed.with_spare(model, compute);
            self.empty_steps = 0;
            // A lattice that only splits takes no time steps.
            if status.lattice.time_steps > 0 {
                self.time_steps = status.lattice.time_steps;
            }
        } else if self.empty_steps == MAX_EMPTY_STEPS {
            (self.room, self.time_steps) = Default::default();
        } else {
            self.empty_steps += 1;
        }
    }
}

impl ResidentLattice for GpuBackend {
    fn put_edits(&mut self, edits: &Edits, context: &ImpactContext) -> Result<()> {
        if !std::mem::replace(&mut self.impacts().has_shapes, true) {
            self.write_shapes(context)?;
        }
        if !std::mem::replace(&mut self.impacts().state.loads.has_begun, true) {
            self.take_over_loads(context.sustained)?;
            self.impacts().state.loads.may_be_pending = true;
        }
        self.write_edits(edits, context)?;
        self.note_altered(&edits.clusters, context.clusters)
    }

    fn break_under_load(
        &mut self,
        loads: &ExternalLoads,
        steps: u64,
        context: &ImpactContext,
    ) -> Result<()> {
        self.solve_due_clusters(loads, steps, context)
    }

    fn split(&mut self, context: &ImpactContext) -> Result<BlowEvents> {
        if !self.impacts().state.loads.is_unread {
            return Ok(BlowEvents::default());
        }
        self.outdate_contacts();
        self.take_lattice(0, false, context)
    }

    fn is_at_rest(&self) -> bool {
        self.pass.is_some() && !self.state.any_awake
    }

    fn take_blows(&mut self, stops: &[Contact], context: &ImpactContext) -> Result<BlowEvents> {
        let (clusters, state) = (context.clusters, &mut self.impacts().state);
        state.serial += 1;
        let is_quiet = !state.is_ringing && !state.loads.is_unread && clusters.yielding.is_empty();
        if is_quiet && self.is_at_rest() {
            return Ok(BlowEvents::default());
        }
        self.write_stops(stops, context)?;
        self.take_lattice(stops.len() as u32, true, context)
    }

    fn finish_sample(&mut self, index: usize, of_joints: &Loads) -> Result<()> {
        self.add_joint_loads(index, of_joints)
    }

    #[cfg(test)]
    fn compute(&mut self) -> (&mut Compute, &mut ImpactState) {
        let state = &mut self.impacts.as_mut().expect(HAS_IMPACTS).state;
        (&mut self.compute, state)
    }
}

const HAS_IMPACTS: &str = "only a back end with the stage is a resident lattice";

impl GpuBackend {
    pub(super) fn impacts(&mut self) -> &mut Impacts {
        self.impacts.as_mut().expect(HAS_IMPACTS)
    }

    fn take_lattice(
        &mut self,
        stops: u32,
        follows_blows: bool,
        context: &ImpactContext,
    ) -> Result<BlowEvents> {
        loop {
            let inputs = self.write_impact_inputs(stops, follows_blows, context)?;
            let status = self.attempt_lattice(inputs)?;
            let impacts = self.impacts.as_mut().expect(HAS_IMPACTS);
            (impacts.forecast).learn(&status, context.model, &self.compute);
            impacts.state.loads.learn(&status.loads);
            if status.counters.is_finished != 0 {
                if follows_blows {
                    self.keep_ringing(&status);
                }
                return self.accept_events(status, &inputs);
            }
        }
    }

    pub(super) fn write_impact_inputs(
        &mut self,
        stops: u32,
        follows_blows: bool,
        context: &ImpactContext,
    ) -> Result<ImpactInputs> {
        let (room, serial) = (self.impacts().forecast.room, self.impacts().state.serial);
        let inputs = ImpactInputs {
            bonds: context.model.bonds.len() as u32,
            bodies: self.state.bodies,
            stops,
            max_nodes: room.nodes,
            max_bonds: room.bonds,
            max_contacts: room.contacts,
            serial,
            has_yielding: (follows_blows && !context.clusters.yielding.is_empty()).into(),
            follows_blows: follows_blows.into(),
            substeps: self.settings.substeps as f32,
            typical_toughness: (context.parameters.typical_toughness as f32).min(FAR),
            ram_mass: context.clusters.ram_mass as f32,
        };
        self.compute.write(buffers::inputs, &[inputs])?;
        Ok(inputs)
    }

    fn recorder(&mut self, inputs: ImpactInputs) -> Recorder<'_> {
        Recorder {
            compute: &mut self.compute,
            counts: self.counts,
            inputs,
        }
    }

    /// Takes the lattice to its end, unless it or the collision pass had no room.
    fn attempt_lattice(&mut self, inputs: ImpactInputs) -> Result<Status> {
        let follows_blows = inputs.follows_blows != 0;
        if follows_blows {
            self.prepare_pass()?;
        }
        let time_steps = self.impacts().forecast.time_steps * inputs.follows_blows;
        let is_ringing = self.impacts().state.is_ringing && follows_blows;
        let mut recorder = self.recorder(inputs);
        recorder.prepare()?;
        recorder.find_islands();
        recorder.begin_lattice(is_ringing);
        let mut progress = recorder.take_time_steps(0, time_steps);
        let mut status = self.finish_lattice(inputs, progress)?;
        if follows_blows {
            self.accept_pass(status.pass, None)?;
        }

        let [mut checks, max_checks] = CHECKS_PER_WAIT;
        while status.counters.has_room != 0 && status.counters.is_finished == 0 {
            let (mut recorder, needed) = (self.recorder(inputs), status.lattice.time_steps);
            if progress.time_steps < needed {
                progress = recorder.take_time_steps(progress.time_steps, needed);
            } else {
                // The time steps that were recorded beyond the step's own were not taken.
                if progress.checks == 1 {
                    progress.time_steps = needed;
                }
                progress = recorder.run_ahead(progress, checks);
                checks = max_checks.min(2 * checks);
            }
            status = self.finish_lattice(inputs, progress)?;
        }
        Ok(status)
    }

    fn finish_lattice(&mut self, inputs: ImpactInputs, progress: Progress) -> Result<Status> {
        self.recorder(inputs).write_back(progress);
        let expected = self.impacts().forecast.expected;
        self.read_status(&inputs, expected)
    }

    fn keep_ringing(&mut self, status: &Status) {
        self.impacts().state.is_ringing = status.counters.is_ringing != 0;
        if status.lattice.nodes > 0 {
            self.impacts().state.kept_contacts = status.lattice.contacts;
            (self.compute).swap(buffers::kept_contacts, buffers::old_kept_contacts);
            (self.compute).swap(buffers::kept_chains, buffers::old_kept_chains);
        }
    }
}

#[test]
fn the_shaders_translate_and_match_the_host() {
    SHADERS.iter().for_each(crate::gpu::assert_translates);
    crate::gpu::assert_layouts(&SHADERS, layout::LAYOUTS);
    crate::gpu::assert_handles(&SHADERS, buffers::ALL, layout::kernels::ALL);
}
