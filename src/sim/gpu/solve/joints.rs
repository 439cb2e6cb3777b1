//! The joints' records. They are written whole after any edit, as each body's mass is split
//! among all of its joints (Tonge et al. 2012).

use std::collections::HashMap;

use bytemuck::Zeroable;
use glam::{DVec3, Vec2};
use serde::{Deserialize, Serialize};

use crate::{
    base::error::Result,
    gpu::untyped,
    model::JointId,
    sim::{
        gpu::{GpuBackend, buffers, kernels, layout},
        solve::constraint::{Constraint, ConstraintEnd, Coordinate, JointState, MAX_ROWS, RowLaw},
    },
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JointSlot {
    constraint: Option<Constraint>,
    serial: u32,
}

impl GpuBackend {
    pub(in crate::sim::gpu) fn edit_joints(
        &mut self,
        edits: &[(JointId, Option<Constraint>)],
    ) -> Result<()> {
        let mut woken = Vec::new();
        for (id, constraint) in edits {
            self.make_room_for_joint(id.index())?;
            let slot = &mut self.joints[*id];
            let [old, new] = [&slot.constraint, constraint]
                .map(|constraint| constraint.as_ref().map(Constraint::ids));
            slot.serial += u32::from(old != new);
            slot.constraint = constraint.clone();
            woken.extend([old, new].into_iter().flatten().flatten().flatten());
        }
        woken.sort_unstable();
        woken.dedup();
        self.compute.stage("edits");
        self.compute.write(buffers::body_ids, &woken)?;
        self.compute
            .run(kernels::edit::wake_bodies, woken.len() as u32);
        self.write_joints()
    }

    /// A buffer that grows is zeroed, so the old states are written back.
    fn make_room_for_joint(&mut self, index: usize) -> Result<()> {
        if index < self.joints.len() {
            return Ok(());
        }
        let room = (index + 1).next_power_of_two().max(64);
        for buffer in untyped![buffers: joint_states, joint_impulses, joint_stick_values] {
            let old = self.compute.read_bytes(buffer, self.joints.len())?;
            self.compute.reserve(buffer, room)?;
            self.compute.write_bytes(buffer, &old)?;
        }
        self.joints.resize(room, JointSlot::default());
        Ok(())
    }

    pub(in crate::sim::gpu) fn write_joints(&mut self) -> Result<()> {
        let constraints = || {
            self.joints
                .iter()
                .filter_map(|slot| slot.constraint.as_ref())
        };
        // Mass is split in proportion to the joints' reduced masses: one to something light needs little.
        let reduced_mass = |constraint: &Constraint| {
            (constraint.body.inverse_mass + constraint.base.inverse_mass).recip()
        };
        let mut totals = HashMap::new();
        for constraint in constraints() {
            constraint
                .ids()
                .into_iter()
                .for_each(|id| *totals.entry(id).or_insert(0.0) += reduced_mass(constraint));
        }
        let record = |JointSlot { constraint, serial }: &JointSlot| {
            let Some(constraint) = constraint else {
                return layout::Joint {
                    serial: *serial,
                    ..Zeroable::zeroed()
                };
            };
            let split = |end: &ConstraintEnd| (totals[&end.id] / reduced_mass(constraint)) as f32;
            self.joint_record(
                constraint,
                Vec2::new(split(&constraint.base), split(&constraint.body)),
                *serial,
            )
        };
        let records = Vec::from_iter(self.joints.iter().map(record));
        let mut excluded = Vec::from_iter(constraints().filter_map(Constraint::filtered_pair));
        excluded.sort_unstable();
        self.compute.write(buffers::joints, &records)?;
        self.compute.write(buffers::excluded, &excluded)?;
        self.world.excluded_count = excluded.len() as u32;
        self.joint_count = self
            .joints
            .iter()
            .rposition(|slot| slot.constraint.is_some())
            .map_or(0, |last| last as u32 + 1);
        self.collided = None;
        self.compute.write(buffers::world, &[self.world])
    }

    fn joint_record(
        &self,
        constraint: &Constraint,
        mass_splits: Vec2,
        serial: u32,
    ) -> layout::Joint {
        let arm_and_body = |end: &ConstraintEnd| match end.id {
            Some(id) => ((end.anchor - end.centre).as_vec3(), id.0),
            None => (
                (end.anchor - self.settings.origin).as_vec3(),
                self.world.ground_body,
            ),
        };
        let ((arm_a, body_a), (arm_b, body_b)) = (
            arm_and_body(&constraint.base),
            arm_and_body(&constraint.body),
        );
        let mut rows = [[0.0; 4]; MAX_ROWS];
        rows.iter_mut()
            .zip(&constraint.rows)
            .for_each(|(row, &(measure, law))| *row = row_record(measure, law));
        layout::Joint {
            arm_a,
            body_a,
            arm_b,
            body_b,
            frame_a: constraint.base_frame().as_quat().to_array(),
            frame_b: constraint.frame.as_quat().to_array(),
            mass_splits,
            row_count: constraint.rows.len() as u32,
            serial,
            rows,
        }
    }

    pub(in crate::sim::gpu) fn read_joint_states(&mut self) -> Result<Vec<JointState>> {
        let records = self
            .compute
            .read(buffers::joint_states, self.joints.len())?;
        let state = |(record, slot): (&layout::JointState, &JointSlot)| match record.serial
            == slot.serial
        {
            true => JointState {
                force: record.force.into(),
                torque: record.torque.into(),
                point: DVec3::from(record.point) + self.settings.origin,
                distance: record.distance.into(),
                angle: record.angle.into(),
            },
            false => JointState::default(),
        };
        Ok(records.iter().zip(&self.joints).map(state).collect())
    }
}

/// Packs a row as `shared/joint.wgsl` reads it.
fn row_record(measure: Coordinate, law: RowLaw) -> [f32; 4] {
    let (code, [x, y, z]) = match law {
        RowLaw::Lock => (0, [0.0; 3]),
        RowLaw::Limit { lower, upper } => (1, [lower, upper, 0.0]),
        RowLaw::Spring {
            stiffness,
            damping,
            rest,
        } => (2, [stiffness, damping, rest]),
        RowLaw::Motor { speed, strength } => (3, [speed, strength, 0.0]),
        RowLaw::Friction { strength } => (3, [0.0, strength, 0.0]),
    };
    [
        x as f32,
        y as f32,
        z as f32,
        f32::from(8 * code + measure as u8),
    ]
}
