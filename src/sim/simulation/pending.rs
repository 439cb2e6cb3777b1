//! A frame that may still be on its way from the device.

use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
    },
    model::{BodyId, Model, PieceId, frame::Frame},
    sim::backend::PendingReport,
};

pub struct PendingFrame<'m> {
    pub(super) model: &'m Model,
    pub(super) object_names: &'m [String],
    pub(super) number: u64,
    pub(super) report: PendingReport<'m>,
}

impl PendingFrame<'_> {
    pub fn wait(self) -> Result<Frame> {
        let state = (self.report.state)()?;
        let frame = Frame {
            breaks: (self.report.breaks)()?,
            ..state
        };
        let is_lost = |&id: &BodyId| !is_finite(&frame.clusters[id].motion);
        match frame.cluster_of.iter().position(is_lost).map(PieceId::new) {
            Some(piece) => Err(non_finite_error(
                self.model,
                self.object_names,
                piece,
                self.number,
            )),
            None => Ok(frame),
        }
    }
}

fn non_finite_error(model: &Model, object_names: &[String], piece: PieceId, frame: u64) -> Error {
    let name = model
        .pieces
        .get(piece.index())
        .map_or("a fragment".into(), |own| {
            format!(
                "piece `{}/{}`",
                object_names[own.object as usize], own.label.index
            )
        });
    Error::failure(format!(
        "the motion of {name} is no longer a finite number in frame {frame}; look for an \
         extreme size, speed or density, or raise `solver.step_rate`",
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
