//! Frames. Each is copied on the device in its turn, and goes to the thread that waits for it once the commands
//! before it have been confirmed.

use std::{collections::HashSet, sync::mpsc};

use super::{
    commands::Command,
    layout::{BodyOrigin, Tie, buffers, kernels::keys, presence_of},
    status::Status,
};
use crate::{
    base::error::Error,
    gpu::{LateRead, values},
    model::{
        BodyId, BondId, PieceId,
        frame::{self, Break, Cluster, Frame},
    },
    sim::{
        Settings,
        backend::{PendingReport, Wait},
        direct::{Replay, StepInputs},
        gpu::{
            self, GpuSolver, convert,
            impact::{
                self,
                layout::{BondBreak, REPLAYED_BREAK},
            },
            joints,
            layout::{BodyMotion, JointState},
            stress,
        },
        rules::NONE,
        step::Step,
    },
};

/// Takes the frame with its number of bodies, and the breaks since the frame before. Those are read once the frame has
/// been confirmed, and so after the steps that were recorded meanwhile.
pub struct FrameSender(mpsc::Sender<(LateRead, usize)>, mpsc::Sender<LateRead>);

impl GpuSolver {
    pub(super) fn report_frame<'m>(
        &mut self,
        step: &mut Step<'_, 'm>,
        wait: Wait,
    ) -> PendingReport<'m> {
        let ((frames, frame), (lists, list)) = (mpsc::channel(), mpsc::channel());
        let issued = self
            .issue(Command::Frame(FrameSender(frames, lists)))
            .and_then(|()| match wait {
                Wait::AFrameLate => self.confirm_earlier_frames(),
                Wait::AtOnce => self.settle(),
            });
        let (masses, settings) = (self.piece_masses.clone(), self.settings);
        let (model, time, replay) = (step.modelled, step.inputs.time, step.inputs.replay.cloned());
        let first_time = -(step.preroll_steps as f64) * settings.step;
        let mut breaks = std::mem::take(step.breakage.breaks);
        let stopped = |_| Error::failure("the simulation has stopped before this frame");
        let replayed = replay.clone();
        let state = move || {
            issued?;
            let (read, bodies): (LateRead, usize) = frame.recv().map_err(stopped)?;
            let inputs = StepInputs {
                model,
                replay: replayed.as_ref(),
                time,
                dt: settings.step,
            };
            read.wait(|parts| frame_of(parts, bodies, inputs, &masses, &settings))
        };
        let breaks = move || {
            let read: LateRead = list.recv().map_err(stopped)?;
            let logged = read.wait(|[breaks]| values(breaks))?;
            breaks.extend(events(logged, replay.as_ref(), &settings, first_time));
            Ok(breaks)
        };
        PendingReport {
            state: Box::new(state),
            breaks: Box::new(breaks),
        }
    }

    pub(super) fn read_frame(&mut self) -> LateRead {
        let (pieces, resident) = (self.counts.ground_body as usize, self.resident());
        let (sizes, end) = (resident.joint_sizes, resident.joint_slots() as usize);
        let ties = sizes.slots() as usize..end;
        self.compute.stage("queries");
        self.find_first_pieces(impact::layout::DRIVEN_PIECE);
        let compute = &mut self.compute;
        compute.run(gpu::kernels::edit::get_motions, pieces as u32);
        compute.run(keys::get_origins, pieces as u32);
        let parts = [
            (gpu::buffers::body_motions.untyped(), 0..pieces),
            (buffers::body_origins.untyped(), 0..pieces),
            (gpu::buffers::piece_bodies.untyped(), 0..pieces),
            (gpu::buffers::piece_impulses.untyped(), 0..pieces),
            (
                stress::layout::buffers::piece_utilisations.untyped(),
                0..pieces,
            ),
            (
                joints::layout::buffers::joint_outcomes.untyped(),
                0..sizes.joints as usize,
            ),
            (buffers::ties.untyped(), 0..ties.len()),
            (gpu::buffers::joint_states.untyped(), ties),
        ];
        let read = compute.read_parts_later(&parts, false);
        compute.clear(gpu::buffers::piece_impulses);
        read
    }

    /// `status` is that of the frame. Later steps only add to the list of breaks.
    pub(super) fn deliver_frame(&mut self, sender: &FrameSender, frame: LateRead, status: &Status) {
        let first = std::mem::replace(&mut self.resident().read_breaks, status.census.breaks);
        let list = impact::layout::buffers::breaks.untyped();
        let breaks = (list, first as usize..status.census.breaks as usize);
        // No one waits for a frame that has been dropped.
        let _ = sender.0.send((frame, status.census.bodies as usize));
        let _ = sender
            .1
            .send(self.compute.read_parts_later(&[breaks], false));
    }
}

/// A frame without its breaks, from the parts that `read_frame` lists.
fn frame_of(
    parts: [&[u8]; 8],
    bodies: usize,
    inputs: StepInputs,
    masses: &[f32],
    settings: &Settings,
) -> Frame {
    let [
        motions,
        origins,
        piece_bodies,
        impulses,
        utilisations,
        outcomes,
        ties,
        states,
    ] = parts;
    let cluster = |(own, motion): (&BodyOrigin, &BodyMotion)| {
        let rest_centre = own.cell.as_dvec3() + own.centre.as_dvec3() + settings.origin;
        // The host knows a kinematic body's motion exactly.
        let driver = (own.driver != NONE).then_some(PieceId(own.driver));
        let exact = driver.and_then(|piece| inputs.motion_of(piece, rest_centre));
        Cluster {
            rest_centre,
            motion: exact.unwrap_or_else(|| convert::body_state(motion, settings.origin).motion),
            presence: presence_of(own.presence),
        }
    };
    let impulse = |(record, &mass)| convert::piece_impulse(record, mass);
    Frame {
        cluster_of: values::<BodyId>(piece_bodies),
        clusters: (values(origins)[..bodies]
            .iter()
            .zip(&values(motions))
            .map(cluster))
        .collect(),
        impulses: values(impulses).iter().zip(masses).map(impulse).collect(),
        utilisations: values(utilisations),
        joints: values(outcomes).iter().map(joints::frame_load).collect(),
        ties: live_ties(&values(ties), &values(states)),
        ..Frame::default()
    }
}

/// The breaks that repeat those of the layer before, and then the others in order of time. The first step began at
/// `first_time`.
fn events(
    mut logged: Vec<BondBreak>,
    replay: Option<&Replay>,
    settings: &Settings,
    first_time: f64,
) -> Vec<Break> {
    let repeated = logged.extract_if(.., |own| own.time_step == REPLAYED_BREAK);
    let repeated = HashSet::<BondId>::from_iter(repeated.map(|own| BondId(own.bond)));
    let earlier = replay.iter().flat_map(|replay| &replay.later.breaks);
    // The device's list is in an order that varies.
    logged.sort_unstable_by_key(|own| (own.step, own.time_step, own.bond));
    let event = |own: &BondBreak| Break {
        bond: BondId(own.bond),
        time: first_time
            + f64::from(own.step) * settings.step
            + f64::from(own.delay).min(settings.step),
        position: own.position.as_dvec3() + settings.origin,
        velocity: own.velocity,
    };
    let repeated = earlier.filter(|event| repeated.contains(&event.bond));
    repeated.copied().chain(logged.iter().map(event)).collect()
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
