//! Guides (`guides.wgsl`). The host sends only their targets.

use super::plan::{Over, Plan};
use crate::{
    base::error::Result,
    gpu::Compute,
    sim::{
        gpu::{
            GpuSolver, buffers,
            convert::{columns, locate, padded},
            kernels, layout,
        },
        rules::{ASLEEP, FAR},
        solve::guides::Target,
    },
};

impl GpuSolver {
    pub(in crate::sim::gpu) fn write_guided_pieces(&mut self) -> Result<()> {
        let pieces = self.guides.pieces.iter();
        let records = Vec::from_iter(pieces.map(|&(piece, target)| [piece.0, target]));
        (self.compute).reserve(buffers::guide_releases, records.len())?;
        self.compute.write(buffers::guided_pieces, &records)
    }

    pub(super) fn write_targets(&mut self, targets: &[Target]) -> Result<()> {
        let record = |target: &Target| {
            let (pivot_cell, pivot) = locate(target.pivot, self.settings.origin);
            let (cell, position) = locate(target.motion.position, self.settings.origin);
            layout::GuideTarget {
                pivot,
                strength: target.strength as f32,
                pivot_cell,
                limit: (target.limit as f32).min(FAR),
                position,
                is_active: target.is_active.into(),
                cell: cell.extend(0).to_array(),
                rotation: target.motion.rotation.as_quat().to_array(),
                velocity: padded(target.motion.velocity),
                angular_velocity: padded(target.motion.angular_velocity),
                position_gradient: columns(target.position_gradient),
                velocity_gradient: columns(target.velocity_gradient),
            }
        };
        let records = Vec::from_iter(targets.iter().map(record));
        self.compute.write(buffers::guide_targets, &records)
    }

    pub(super) fn add_guide_forces(&mut self, plan: &Plan) {
        self.run_rounds(0, |compute, count, args| {
            let kernel = kernels::ambient::add_guide_forces;
            plan.run_part(compute, kernel, (Over::GuidedPieces, count), args);
        });
    }

    pub(super) fn wake_guided(&mut self) {
        self.run_rounds(ASLEEP, |compute, count, args| {
            compute.run_with(kernels::ambient::wake_guided, count, args);
        });
    }

    /// Runs a kernel on the guided pieces of the dynamic bodies whose `ASLEEP` flag is `sleep_flag`.
    fn run_rounds(&mut self, sleep_flag: u32, run: impl Fn(&mut Compute, u32, [u32; 3])) {
        for round in &self.guides.rounds {
            let (count, args) = (round.len() as u32, [round.start as u32, sleep_flag, 0]);
            self.compute.clear(buffers::guide_leaders);
            (self.compute).run_with(kernels::ambient::choose_leaders, count, args);
            run(&mut self.compute, count, args);
        }
    }
}
