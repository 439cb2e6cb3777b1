//! Frames. Each is copied on the device in its turn, and goes to the thread that waits for it once the commands
//! before it have been confirmed.

use std::sync::mpsc;

use super::{
    commands::Command,
    events::sorted_breaks,
    layout::{BodyOrigin, Tie, buffers, kernels::keys},
    status::Status,
};
use crate::{
    base::error::{Error, Result},
    gpu::{LateRead, values},
    model::{BodyId, BondId, PieceId, frame},
    sim::{
        Settings,
        backend::{Breaking, PendingSnapshot, Snapshot, SplitCluster, Splits},
        gpu::{
            self, GpuBackend, convert, impact,
            layout::{BodyMotion, JointState},
            stress,
        },
        rules::{ABSENT, NONE},
    },
};

pub type FrameSender = mpsc::Sender<Confirmed>;

pub struct Confirmed {
    frame: LateRead,
    bodies: usize,
    /// The breaks since the frame before, unless the host has followed them.
    breaks: Option<LateRead>,
}

impl GpuBackend {
    /// With `is_late`, the snapshot is confirmed only by the next one, or by `Backend::finish`.
    pub(in crate::sim::gpu) fn resident_snapshot(&mut self, is_late: bool) -> PendingSnapshot {
        let (sender, receiver) = mpsc::channel();
        let is_late = is_late && !self.resident().is_followed;
        let issued = self
            .issue(Command::Frame(sender))
            .and_then(|()| match is_late {
                true => self.confirm_earlier_frames(),
                false => self.settle(),
            });
        let (masses, settings) = (self.piece_masses.clone(), self.settings);
        Box::new(move || {
            issued?;
            let confirmed = receiver.recv();
            (confirmed.map_err(|_| Error::failure("the simulation has stopped before this frame")))?
                .snapshot(&masses, &settings)
        })
    }

    pub(super) fn read_frame(&mut self) -> LateRead {
        let (pieces, resident) = (self.counts.ground_body as usize, self.resident());
        let ties =
            resident.first_tie as usize..(resident.first_tie + resident.state.tie_room) as usize;
        let (bodies, unfollowed) = match resident.is_followed {
            true => (self.state.bodies as usize, 0),
            false => (pieces, pieces),
        };
        self.compute.stage("queries");
        if unfollowed > 0 {
            self.find_first_pieces(impact::layout::DRIVEN_PIECE);
        }
        let compute = &mut self.compute;
        compute.run(gpu::kernels::edit::get_motions, bodies as u32);
        compute.run(keys::get_origins, unfollowed as u32);
        let parts = [
            (gpu::buffers::body_motions.untyped(), 0..bodies),
            (gpu::buffers::piece_impulses.untyped(), 0..pieces),
            (
                stress::layout::buffers::piece_utilisations.untyped(),
                0..pieces,
            ),
            (buffers::ties.untyped(), 0..ties.len()),
            (gpu::buffers::joint_states.untyped(), ties),
            (gpu::buffers::piece_bodies.untyped(), 0..unfollowed),
            (buffers::body_origins.untyped(), 0..unfollowed),
        ];
        let read = compute.read_parts_later(&parts, false);
        compute.clear(gpu::buffers::piece_impulses);
        read
    }

    /// `status` is that of the frame. Later steps only add to the list of breaks.
    pub(super) fn deliver_frame(&mut self, sender: &FrameSender, frame: LateRead, status: &Status) {
        let resident = self.resident();
        let breaks = (!resident.is_followed).then(|| {
            std::mem::replace(&mut resident.read_breaks, status.census.breaks) as usize
                ..status.census.breaks as usize
        });
        let list = impact::layout::buffers::breaks.untyped();
        let confirmed = Confirmed {
            frame,
            bodies: status.census.bodies as usize,
            breaks: breaks.map(|range| self.compute.read_parts_later(&[(list, range)], false)),
        };
        // No one waits for a frame that has been dropped.
        let _ = sender.send(confirmed);
    }
}

impl Confirmed {
    fn snapshot(self, masses: &[f32], settings: &Settings) -> Result<Snapshot> {
        let start = |step: u32| f64::from(step) * settings.step;
        let breaks = self
            .breaks
            .map(|read| read.wait(|[breaks]| sorted_breaks(values(breaks), settings, start)));
        let (breaks, origin) = (breaks.transpose()?, settings.origin);
        self.frame.wait(
            |[
                motions,
                impulses,
                utilisations,
                ties,
                states,
                piece_bodies,
                origins,
            ]| {
                let motions = &values::<BodyMotion>(motions)[..self.bodies];
                let impulse = |(record, &mass)| convert::piece_impulse(record, mass);
                let cluster = |(own, motion): (&BodyOrigin, &BodyMotion)| SplitCluster {
                    rest_centre: own.cell.as_dvec3() + own.centre.as_dvec3() + origin,
                    driver: (own.driver != NONE).then_some(PieceId(own.driver)),
                    is_absent: motion.flags & ABSENT != 0,
                };
                let splits = breaks.map(|breaks| Splits {
                    cluster_of: values::<BodyId>(piece_bodies),
                    clusters: values(origins).iter().zip(motions).map(cluster).collect(),
                    breaks,
                });
                Snapshot {
                    motions: motions
                        .iter()
                        .map(|own| convert::body_state(own, origin).motion)
                        .collect(),
                    impulses: values(impulses).iter().zip(masses).map(impulse).collect(),
                    breaking: Some(Breaking {
                        utilisations: values(utilisations),
                        ties: live_ties(&values(ties), &values(states)),
                        splits,
                    }),
                }
            },
        )
    }
}

/// The ties in order of their bonds, since their slots vary.
fn live_ties(ties: &[Tie], states: &[JointState]) -> Vec<frame::Tie> {
    let live = ties.iter().zip(states).filter(|(tie, _)| tie.bond != 0);
    let mut ties = Vec::from_iter(live.map(|(tie, state)| frame::Tie {
        bond: BondId(tie.bond - 1),
        force: state.force,
    }));
    ties.sort_unstable_by_key(|tie| tie.bond);
    ties
}
