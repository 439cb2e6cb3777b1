//! What a host that follows the clusters reads after each lattice, and after the solver.

use super::status::Status;
use crate::{
    base::error::Result,
    gpu::values,
    model::{BodyId, BondId, PieceId, frame::Break},
    sim::{
        Settings,
        gpu::{
            self, GpuBackend,
            collide::with_spare,
            impact::layout::{BondBreak, PieceChange, StopReport, buffers},
            mirror::Mirror,
        },
        impact::StopOutcome,
        resident::BreakEvents,
    },
};

/// The lengths of the lists of events.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    breaks: u32,
    piece_changes: u32,
    new_bodies: u32,
}

/// The lists may be cut short, or run on beyond their ends.
pub struct Results {
    status: Status,
    breaks: Vec<BondBreak>,
    piece_changes: Vec<PieceChange>,
    stops: Vec<StopReport>,
}

impl GpuBackend {
    /// Confirms all commands, and reads the mirror and some lists in the same wait.
    pub(in crate::sim::gpu) fn read_results(&mut self, expected: Expected) -> Result<Results> {
        loop {
            let first = self.resident().read_breaks as usize;
            let bodies =
                (self.state.bodies + with_spare(expected.new_bodies)).min(self.counts.ground_body);
            let list = |buffer: crate::gpu::AnyBuffer, first: usize, count: usize| {
                (
                    buffer,
                    first..self.compute.length(buffer).clamp(first, first + count),
                )
            };
            let [gate, census, stress, pass, lattice, impacts, ties] = Status::parts();
            let parts = [
                gate,
                census,
                stress,
                pass,
                lattice,
                impacts,
                ties,
                list(
                    buffers::breaks.untyped(),
                    first,
                    with_spare(expected.breaks) as usize,
                ),
                list(
                    buffers::piece_changes.untyped(),
                    0,
                    with_spare(expected.piece_changes) as usize,
                ),
                list(buffers::stop_reports.untyped(), 0, usize::MAX),
                (gpu::buffers::body_motions.untyped(), 0..bodies as usize),
                (
                    gpu::buffers::joint_states.untyped(),
                    0..self.joints.slots.len(),
                ),
            ];
            self.compute.stage("queries");
            self.compute.run(gpu::kernels::edit::get_motions, bodies);
            let (results, mut mirror) = self.compute.read_parts(parts, |parts| {
                let [status @ .., breaks, changes, stops, motions, joints] = parts;
                let results = Results {
                    status: Status::new(status),
                    breaks: values(breaks),
                    piece_changes: values(changes),
                    stops: values(stops),
                };
                (
                    results,
                    Mirror {
                        motions: values(motions),
                        joints: values(joints),
                    },
                )
            })?;
            self.accept_latest(&results.status)?;
            if results.status.gate == 0 && self.state.bodies <= bodies {
                mirror.motions.truncate(self.state.bodies as usize);
                self.mirror = Some(mirror);
                return Ok(results);
            }
        }
    }

    pub(super) fn read_events(&mut self) -> Result<BreakEvents> {
        let expected = self.resident().forecast.expected;
        let mut results = self.read_results(expected)?;
        let found = Expected {
            breaks: results.status.census.breaks - self.resident().read_breaks,
            piece_changes: results.status.impacts.piece_changes,
            new_bodies: results.status.impacts.new_bodies,
        };
        let [breaks, changes] = [found.breaks, found.piece_changes].map(|count| count as usize);
        if results.breaks.len() < breaks || results.piece_changes.len() < changes {
            results = self.read_results(found)?;
        }
        let resident = self.resident();
        resident.forecast.expected = expected.followed_by(found);
        resident.read_breaks += found.breaks;

        results.breaks.truncate(breaks);
        results.piece_changes.truncate(changes);
        // The device's lists are in an order that varies.
        results.piece_changes.sort_unstable_by_key(|own| own.piece);
        let stop = |(index, own): (usize, &StopReport)| {
            (own.is_reached != 0).then_some(StopOutcome {
                index,
                impulse: own.impulse,
                force: own.force,
                is_yielding: own.is_yielding != 0,
            })
        };
        let (changes, settings, mirror) =
            (results.piece_changes.iter(), self.settings, self.mirror()?);
        Ok(BreakEvents {
            breaks: sorted_breaks(results.breaks, &settings, |_| 0.0),
            crushed: (changes.clone().filter(|own| own.is_crushed != 0))
                .map(|own| PieceId(own.piece))
                .collect(),
            moves: (changes.map(|own| (PieceId(own.piece), BodyId(own.body)))).collect(),
            yielding: mirror.yielding_bodies(),
            filters: mirror.filters(),
            stops: results.stops.iter().enumerate().filter_map(stop).collect(),
        })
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

/// The breaks in order of time. `start` gives the time at which a step began.
pub fn sorted_breaks(
    mut breaks: Vec<BondBreak>,
    settings: &Settings,
    start: impl Fn(u32) -> f64,
) -> Vec<Break> {
    breaks.sort_unstable_by_key(|own| (own.step, own.time_step, own.bond));
    let event = |own: &BondBreak| Break {
        bond: BondId(own.bond),
        time: start(own.step) + f64::from(own.delay).min(settings.step),
        position: own.position.as_dvec3() + settings.origin,
        velocity: own.velocity,
    };
    breaks.iter().map(event).collect()
}
