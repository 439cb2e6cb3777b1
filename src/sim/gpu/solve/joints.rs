//! The joints' records. They are written whole after any edit, as each body's mass is split among
//! all of its joints.

use bytemuck::Zeroable;
use glam::DVec3;

use crate::{
    base::error::Result,
    gpu::untyped,
    model::JointId,
    sim::{
        gpu::{GpuSolver, buffers, convert::locate, kernels, layout, resident::Resident},
        solve::{
            constraint::{Constraint, JointState},
            joint_table::Joint,
        },
    },
};

#[derive(Clone, Copy, Default)]
pub struct JointCounts {
    /// One past the last slot that is not vacant.
    pub joints: u32,
    pub chains: u32,
    pub pins: u32,
}

impl GpuSolver {
    pub(in crate::sim::gpu) fn edit_joints(
        &mut self,
        edits: &[(JointId, Option<Constraint>)],
    ) -> Result<()> {
        self.settle()?;
        let woken = self.joints.edit(edits).woken;
        self.make_room_for_joints()?;
        self.wake_bodies(&woken)?;
        self.write_joints()
    }

    pub(in crate::sim::gpu) fn make_room_for_joints(&mut self) -> Result<()> {
        let last = (self.joints.slots.iter()).rposition(|joint| joint.row_count > 0);
        self.joint_counts.joints = (self.begun()).map_or(
            last.map_or(0, |last| last as u32 + 1),
            Resident::joint_slots,
        );
        let room =
            (self.joints.slots.len().next_power_of_two()).max(self.joint_counts.joints as usize);
        let all = untyped![buffers: joints, joint_states, joint_impulses, joint_stick_values];
        (all.into_iter()).try_for_each(|buffer| self.compute.grow(buffer, room))
    }

    pub(in crate::sim::gpu) fn write_joints(&mut self) -> Result<()> {
        let slots = &self.joints.slots;
        let records = Vec::from_iter(slots.iter().map(|joint| self.joint_record(joint)));
        self.compute.write(buffers::joints, &records)?;
        self.set_exclusions(self.joint_counts.joints * u32::from(self.joints.excludes_any()))?;
        self.write_chains()
    }

    /// Lets the joints in the first so many slots keep their bodies from colliding.
    pub(in crate::sim::gpu) fn set_exclusions(&mut self, slots: u32) -> Result<()> {
        self.counts.exclusions = slots;
        self.compute.write(buffers::counts, &[self.counts])?;
        self.compute.reserve(buffers::exclusions, slots as usize)?;
        self.list_exclusions();
        Ok(())
    }

    pub(in crate::sim::gpu) fn list_exclusions(&mut self) {
        if self.counts.exclusions > 0 {
            self.compute.clear(buffers::exclusions);
            (self.compute).run(kernels::exclusions::exclude_pairs, self.counts.exclusions);
        }
    }

    fn write_chains(&mut self) -> Result<()> {
        let (mut records, mut pins) = (Vec::new(), Vec::new());
        for chain in self.joints.chains().0 {
            records.push(layout::Chain {
                first_pin: pins.len() as u32,
                pin_count: chain.pins.len() as u32,
                end_splits: chain.end_splits.into(),
            });
            pins.extend((chain.pins.iter()).map(|pin| 2 * pin.joint.0 + pin.first_end as u32));
        }
        self.joint_counts.chains = records.len() as u32;
        self.joint_counts.pins = pins.len() as u32;
        self.compute.write(buffers::chains, &records)?;
        self.compute.write(buffers::pins, &pins)?;
        self.compute.reserve(buffers::pin_solutions, pins.len())
    }

    fn joint_record(&self, joint: &Joint) -> layout::Joint {
        let is_on_world = joint.bodies[0].0 == self.counts.ground_body;
        let (world_cell, arm_a) = match is_on_world {
            true => locate(joint.world_anchor, self.settings.origin),
            false => (Zeroable::zeroed(), joint.arms[0]),
        };
        let row = |row: usize| joint.parameters[row].extend(joint.kinds[row].into()).into();
        layout::Joint {
            arm_a,
            body_a: joint.bodies[0].0,
            arm_b: joint.arms[1],
            body_b: joint.bodies[1].0,
            frame_a: joint.frames[0].to_array(),
            frame_b: joint.frames[1].to_array(),
            mass_splits: self.joints.mass_splits(joint),
            row_count: joint.row_count,
            serial: joint.serial,
            rows: std::array::from_fn(row),
            world_cell,
            excludes: (!joint.collide && !is_on_world).into(),
        }
    }

    pub(in crate::sim::gpu) fn read_joint_states(&mut self) -> Result<Vec<JointState>> {
        if self.joints.slots.is_empty() {
            return Ok(Vec::new());
        }
        let serials = Vec::from_iter(self.joints.slots.iter().map(|joint| joint.serial));
        let (origin, records) = (self.settings.origin, &self.mirror()?.joints);
        let state = |(index, serial): (usize, u32)| match records.get(index) {
            Some(record) if record.serial == serial => JointState {
                force: record.force.into(),
                torque: record.torque.into(),
                point: DVec3::from(record.point) + origin,
                distance: record.distance.into(),
                angle: record.angle.into(),
            },
            _ => JointState::default(),
        };
        Ok(serials.into_iter().enumerate().map(state).collect())
    }
}
