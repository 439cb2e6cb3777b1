//! A frame whose motions may still be on their way from the device.

use super::backend::{BodyId, PendingSnapshot};
use crate::{
    error::{Error, Result},
    frame::Frame,
    math::Motion,
    model::{Model, PieceId},
};

pub struct PendingFrame<'m> {
    pub(super) model: &'m Model,
    pub(super) object_names: &'m [String],
    pub(super) time: f64,
    /// It lacks its clusters' motions and its impulses.
    pub(super) frame: Frame,
    pub(super) snapshot: PendingSnapshot,
    /// Those that the host knows better than the back end, which rounds them.
    pub(super) exact_motions: Vec<(BodyId, Motion)>,
}

impl PendingFrame<'_> {
    pub fn wait(self) -> Result<Frame> {
        let (mut frame, mut snapshot) = (self.frame, (self.snapshot)()?);
        for (id, motion) in self.exact_motions {
            snapshot.motions[id as usize] = motion;
        }
        let is_lost = |&id: &BodyId| !is_finite(&snapshot.motions[id as usize]);
        if let Some(piece) = frame.cluster_of.iter().position(is_lost) {
            return Err(lost(
                self.model,
                self.object_names,
                piece as PieceId,
                self.time,
            ));
        }
        for (cluster, motion) in frame.clusters.iter_mut().zip(snapshot.motions) {
            cluster.motion = motion;
        }
        frame.impulses = snapshot.impulses;
        Ok(frame)
    }
}

fn lost(model: &Model, object_names: &[String], piece: PieceId, time: f64) -> Error {
    let object = model.piece(piece).object;
    Error::failure(format!(
        "the motion of piece `{}/{}` is no longer a finite number at {time:.3} s; look for an \
         extreme size, speed or density, or raise `solver.step_rate`",
        object_names[object as usize],
        piece - model.pieces_of(object).start,
    ))
}

fn is_finite(motion: &Motion) -> bool {
    (motion.position + motion.velocity + motion.spin).is_finite() && motion.rotation.is_finite()
}
