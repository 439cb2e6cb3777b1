//! Reinforcement, and all else that follows the pieces into new bodies (`bars.wgsl` and `rebind.wgsl`).

use super::{
    commands::Gate,
    layout::{
        TieCounters, buffers,
        kernels::{bars, gates, rebind},
    },
};
use crate::{
    base::error::Result,
    sim::gpu::{GpuSolver, impact},
};

impl GpuSolver {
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

    pub(super) fn rebind(&mut self) -> Result<()> {
        let (has_bars, resident) = (self.has_bars(), self.resident());
        if !std::mem::take(&mut resident.state.may_be_remade) {
            return Ok(());
        }
        let (room, slots) = (resident.state.listed_room, resident.joint_slots());
        let (has_joints, bodies) = (resident.joint_sizes.slots() > 0, self.counts.ground_body);
        if has_joints {
            self.write_step_inputs()?;
            // A joint that changes wakes its bodies, and may let them collide.
            self.outdate_contacts();
            self.bind_scene_joints();
            self.compute.run(rebind::apply_requests, bodies);
        }
        let compute = &mut self.compute;
        compute.stage("ties");
        if has_bars {
            compute.run(bars::bundle_bars, 2 * room);
        }
        if slots > 0 && (has_bars || has_joints) {
            compute.clear(impact::layout::buffers::body_marks);
            compute.run(rebind::bind_ties, slots);
            compute.run(rebind::split_masses, slots);
        }
        self.update_exposures();
        self.compute.run(rebind::end_rebinding, bodies);
        Ok(())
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
