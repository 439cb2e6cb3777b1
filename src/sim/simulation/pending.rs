//! A frame whose motions may still be on their way from the device.

use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
    },
    model::{
        BodyId, Model, PieceId,
        frame::{Cluster, Frame, Presence},
    },
    sim::{
        backend::{PendingSnapshot, SplitCluster, Splits},
        direct::StepInputs,
    },
};

pub struct PendingFrame<'m> {
    /// Those of the step after the frame, without a replay.
    pub(super) inputs: StepInputs<'m>,
    pub(super) object_names: &'m [String],
    pub(super) number: u64,
    /// The time of the first step.
    pub(super) first_time: f64,
    /// The frame, still without its clusters' motions and its impulses.
    pub(super) frame: Frame,
    pub(super) snapshot: PendingSnapshot,
    /// The contact impulses that the impact solver has passed, which the back end has not seen.
    pub(super) blows: Vec<(PieceId, f32)>,
    /// The motions that the host knows better than the back end, which rounds them.
    pub(super) exact_motions: Vec<(BodyId, Motion)>,
}

impl PendingFrame<'_> {
    pub fn wait(mut self) -> Result<Frame> {
        let (mut frame, mut snapshot) = (self.frame, (self.snapshot)()?);
        if let Some(breaking) = snapshot.breaking {
            (frame.utilisations, frame.ties) = (breaking.utilisations, breaking.ties);
            if let Some(splits) = breaking.splits {
                self.exact_motions = add_splits(&mut frame, splits, self.inputs, self.first_time);
            }
        }
        for (id, motion) in self.exact_motions {
            snapshot.motions[id] = motion;
        }
        let is_lost = |&id: &BodyId| !is_finite(&snapshot.motions[id]);
        if let Some(piece) = frame.cluster_of.iter().position(is_lost) {
            return Err(non_finite_error(
                self.inputs.model,
                self.object_names,
                PieceId::new(piece),
                self.number,
            ));
        }
        for (cluster, motion) in frame.clusters.iter_mut().zip(snapshot.motions) {
            cluster.motion = motion;
        }
        frame.impulses = snapshot.impulses;
        for (piece, impulse) in self.blows {
            let own = &mut frame.impulses[piece];
            (own.max, own.total) = (own.max.max(impulse), own.total + impulse);
        }
        Ok(frame)
    }
}

/// Gives a frame the back end's clusters. Returns the motions of those that follow tracks, as `inputs` has them.
fn add_splits(
    frame: &mut Frame,
    splits: Splits,
    inputs: StepInputs,
    first_time: f64,
) -> Vec<(BodyId, Motion)> {
    let cluster = |own: &SplitCluster| Cluster {
        rest_centre: own.rest_centre,
        motion: Motion::default(),
        presence: if own.is_absent {
            Presence::Gone
        } else {
            Presence::Here
        },
    };
    frame.clusters = splits.clusters.iter().map(cluster).collect();
    (frame.cluster_of, frame.breaks) = (splits.cluster_of, splits.breaks);
    (frame.breaks.iter_mut()).for_each(|event| event.time += first_time);
    let on_track = |(id, own): (BodyId, &SplitCluster)| {
        Some((id, inputs.motion_of(own.driver?, own.rest_centre)?))
    };
    BodyId::enumerate(&splits.clusters)
        .filter_map(on_track)
        .collect()
}

fn non_finite_error(model: &Model, object_names: &[String], piece: PieceId, frame: u64) -> Error {
    let object = model.piece(piece).object;
    Error::failure(format!(
        "the motion of piece `{}/{}` is no longer a finite number in frame {frame}; look for an \
         extreme size, speed or density, or raise `solver.step_rate`",
        object_names[object as usize],
        piece.index() - model.pieces_of(object).start().index(),
    ))
}

fn is_finite(motion: &Motion) -> bool {
    (motion.position + motion.velocity + motion.angular_velocity).is_finite()
        && motion.rotation.is_finite()
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use crate::{
        gpu::test_device,
        model::PieceId,
        sim::{Processor, cases::CaseScene},
    };

    #[test]
    fn a_nan_names_its_piece_and_frame() {
        let mut scene = CaseScene::new();
        for x in [0.0, 3.0] {
            scene.block(DVec3::ONE, DVec3::new(x, 9.0, 0.0)).unwrap();
        }
        for processor in [Processor::Cpu]
            .into_iter()
            .chain(test_device().map(Processor::Gpu))
        {
            let mut simulation = scene.start(&processor).unwrap().simulation;
            for _ in 0..2 {
                simulation.advance().unwrap().wait().unwrap();
            }
            simulation.throw(PieceId(1), DVec3::NAN).unwrap();
            let error = simulation
                .advance()
                .and_then(|frame| frame.wait())
                .err()
                .unwrap()
                .to_string();
            assert!(
                error.contains("`object1/0`") && error.contains("frame 3"),
                "{error}"
            );
        }
    }
}
