//! Reads what the impact stage has done, and brings the host's part of the back end up to date.

use super::layout::{
    BondBreak, ImpactCounters, ImpactInputs, Lattice, PieceChange, StopReport, buffers,
};
use crate::{
    base::error::Result,
    gpu::values,
    model::{BodyId, BondId, PieceId, frame::Break},
    sim::{
        Settings,
        gpu::{
            self, GpuBackend,
            collide::with_spare,
            layout::Counters,
            mirror::Mirror,
            stress::layout::{self as stress, StressCounters},
        },
        impact::{BlowEvents, StopOutcome},
    },
};

/// The lengths of the lists of events.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    breaks: u32,
    piece_changes: u32,
    new_bodies: u32,
}

/// What one wait brings. The lists mean nothing unless the lattice has finished, and may be cut short.
pub struct Status {
    pub pass: Counters,
    pub lattice: Lattice,
    pub counters: ImpactCounters,
    pub loads: StressCounters,
    breaks: Vec<BondBreak>,
    piece_changes: Vec<PieceChange>,
    stops: Vec<StopReport>,
    mirror: Mirror,
}

impl GpuBackend {
    pub(super) fn read_status(
        &mut self,
        inputs: &ImpactInputs,
        expected: Expected,
    ) -> Result<Status> {
        let new_bodies =
            with_spare(expected.new_bodies).min(self.counts.ground_body - inputs.bodies);
        let may_edit = inputs.max_nodes > 0 || inputs.has_yielding != 0;
        let bodies = u32::from(may_edit) * (inputs.bodies + new_bodies);
        let first = |count: u32| 0..count as usize;
        self.compute.stage("queries");
        self.compute.run(gpu::kernels::edit::get_motions, bodies);
        let parts = [
            (gpu::buffers::counters.untyped(), 0..1),
            (buffers::lattice.untyped(), 0..1),
            (buffers::impact_counters.untyped(), 0..1),
            (stress::buffers::stress_counters.untyped(), 0..1),
            (
                buffers::breaks.untyped(),
                first(with_spare(expected.breaks).min(inputs.max_bonds)),
            ),
            (
                buffers::piece_changes.untyped(),
                first(with_spare(expected.piece_changes).min(inputs.max_nodes)),
            ),
            (buffers::stop_reports.untyped(), first(inputs.stops)),
            (gpu::buffers::body_motions.untyped(), first(bodies)),
            (
                gpu::buffers::joint_states.untyped(),
                0..self.joints.slots.len(),
            ),
        ];
        self.compute.read_parts(
            parts,
            |[
                pass,
                lattice,
                counters,
                loads,
                breaks,
                changes,
                stops,
                motions,
                joints,
            ]| Status {
                pass: values(pass)[0],
                lattice: values(lattice)[0],
                counters: values(counters)[0],
                loads: values(loads)[0],
                breaks: values(breaks),
                piece_changes: values(changes),
                stops: values(stops),
                mirror: Mirror {
                    motions: values(motions),
                    joints: values(joints),
                },
            },
        )
    }

    pub(super) fn accept_events(
        &mut self,
        mut status: Status,
        inputs: &ImpactInputs,
    ) -> Result<BlowEvents> {
        if status.lattice.nodes == 0 && inputs.has_yielding == 0 {
            return Ok(BlowEvents::default());
        }
        let found = Expected {
            breaks: status.counters.breaks,
            piece_changes: status.counters.piece_changes,
            new_bodies: status.counters.new_bodies,
        };
        let expected = &mut self.impacts().forecast.expected;
        *expected = expected.followed_by(found);
        self.state.bodies += found.new_bodies;
        let [breaks, changes, bodies] =
            [found.breaks, found.piece_changes, self.state.bodies].map(|count| count as usize);
        if status.breaks.len() < breaks
            || status.piece_changes.len() < changes
            || status.mirror.motions.len() < bodies
        {
            status = self.read_status(inputs, found)?;
        }
        status.breaks.truncate(breaks);
        status.piece_changes.truncate(changes);
        status.mirror.motions.truncate(bodies);
        if inputs.follows_blows != 0 {
            self.retire_edited_contacts();
        }
        self.impacts().state.loads.may_be_pending |= breaks > 0;
        let events = status.events(&self.settings);
        self.mirror = Some(status.mirror);
        Ok(events)
    }
}

impl Expected {
    /// Breaks come in bursts, so the expectation falls only slowly.
    fn followed_by(self, found: Self) -> Self {
        let next = |old: u32, new: u32| new.max(old - old / 16);
        Self {
            breaks: next(self.breaks, found.breaks),
            piece_changes: next(self.piece_changes, found.piece_changes),
            new_bodies: next(self.new_bodies, found.new_bodies),
        }
    }
}

impl Status {
    /// The device's lists are in an order that varies, so they are sorted.
    fn events(&mut self, settings: &Settings) -> BlowEvents {
        (self.breaks).sort_unstable_by_key(|own| (own.time_step, own.bond));
        self.piece_changes.sort_unstable_by_key(|own| own.piece);
        let bond_break = |own: &BondBreak| Break {
            bond: BondId(own.bond),
            time: f64::from(own.time_step as f32 * self.lattice.time_step).min(settings.step),
            position: own.position.as_dvec3() + settings.origin,
            velocity: own.velocity,
        };
        let stop = |(index, own): (usize, &StopReport)| {
            (own.is_reached != 0).then_some(StopOutcome {
                index,
                impulse: own.impulse,
                force: own.force,
                is_yielding: own.is_yielding != 0,
            })
        };
        let changes = self.piece_changes.iter();
        BlowEvents {
            breaks: self.breaks.iter().map(bond_break).collect(),
            crushed: (changes.clone().filter(|own| own.is_crushed != 0))
                .map(|own| PieceId(own.piece))
                .collect(),
            moves: (changes.map(|own| (PieceId(own.piece), BodyId(own.body)))).collect(),
            yielding: self.mirror.yielding_bodies(),
            stops: self.stops.iter().enumerate().filter_map(stop).collect(),
        }
    }
}
