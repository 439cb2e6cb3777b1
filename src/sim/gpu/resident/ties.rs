//! Reinforcement, and what else follows the pieces into new bodies (`bars.wgsl` and `rebind.wgsl`).

use super::{
    commands::Gate,
    layout::{
        TieCounters, buffers,
        kernels::{bars, gates, rebind},
    },
};
use crate::{
    base::error::Result,
    sim::gpu::{GpuBackend, impact},
};

impl GpuBackend {
    fn has_bars(&mut self) -> bool {
        self.resident().state.may_be_remade && self.resident().constants().has_bars
    }

    pub(super) fn list_bars(&mut self) -> Result<Gate> {
        if !self.has_bars() {
            return Ok(None);
        }
        self.write_step_inputs()?;
        let resident = self.resident();
        let (slots, room) = (resident.state.tie_room, resident.forecast.bars);
        let bonds = resident.constants().inputs.bonds;
        resident.state.listed_room = room;
        let compute = &mut self.compute;
        compute.stage("ties");
        compute.reserve(buffers::vacant_ties, slots as usize)?;
        compute.reserve(buffers::listed_bars, room as usize)?;
        compute.reserve(buffers::bar_groups, 2 * room as usize)?;
        compute.clear(buffers::tie_counters);
        compute.clear(buffers::bar_groups);
        compute.run(bars::release_ties, slots);
        compute.run_with(bars::list_bars, bonds, [room, 0, 0]);
        Ok(Some((gates::after_listing_bars, room)))
    }

    pub(super) fn rebind(&mut self) {
        let (has_bars, resident) = (self.has_bars(), self.resident());
        let (room, joints) = (resident.state.listed_room, resident.end_of_ties());
        // The host's edits of its own joints have split the masses among those alone.
        let (is_remade, is_followed) = (
            std::mem::take(&mut resident.state.may_be_remade),
            resident.is_followed,
        );
        let compute = &mut self.compute;
        compute.stage("ties");
        if has_bars {
            compute.run(bars::bundle_bars, 2 * room);
        }
        if joints > 0 && (has_bars || (is_followed && self.pass.is_none())) {
            compute.clear(impact::layout::buffers::body_marks);
            compute.run(rebind::bind_joints, joints);
            compute.run(rebind::split_masses, joints);
        }
        if is_remade {
            self.update_exposures();
            self.compute
                .run(rebind::end_rebinding, self.counts.ground_body);
        }
    }

    pub(super) fn make_room_for_ties(&mut self, counters: &TieCounters) -> Result<()> {
        let resident = self.resident();
        resident.forecast.learn_bars(counters);
        if counters.new_ties <= counters.vacant {
            return Ok(());
        }
        let old_room = resident.state.tie_room;
        let needed = old_room - counters.vacant + counters.new_ties;
        resident.state.tie_room = 2 * needed + 64;
        let room = resident.state.tie_room as usize;
        self.compute.grow(buffers::ties.untyped(), room)?;
        self.make_room_for_joints()
    }
}
