//! The joints' records. They are written whole after any edit, as each body's mass is shared out
//! among all of its joints.

use std::collections::HashMap;

use bytemuck::Zeroable;
use glam::{DVec3, Vec2};
use serde::{Deserialize, Serialize};

use super::{GpuBackend, layout};
use crate::{
    base::error::Result,
    sim::solve::constraint::{End, JointId, JointState, Law, Linkage, MAX_ROWS, Measure},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Slot {
    linkage: Option<Linkage>,
    serial: u32,
}

impl GpuBackend {
    pub(super) fn edit_joints(&mut self, edits: &[(JointId, Option<Linkage>)]) -> Result<()> {
        let mut woken = Vec::new();
        for (id, linkage) in edits {
            self.make_room_for_joint(*id as usize)?;
            let slot = &mut self.joints[*id as usize];
            let [old, new] =
                [&slot.linkage, linkage].map(|linkage| linkage.as_ref().map(Linkage::ids));
            slot.serial += u32::from(old != new);
            slot.linkage = linkage.clone();
            woken.extend([old, new].into_iter().flatten().flatten().flatten());
        }
        woken.sort_unstable();
        woken.dedup();
        self.compute.stage("edits");
        self.compute.write("named_bodies", &woken)?;
        self.compute.run("edit.wake_bodies", woken.len() as u32);
        self.write_joints()
    }

    /// An array that grows is zeroed, so the old states are written back.
    fn make_room_for_joint(&mut self, index: usize) -> Result<()> {
        if index < self.joints.len() {
            return Ok(());
        }
        let room = (index + 1).next_power_of_two().max(64);
        for name in ["joint_states", "joint_impulses", "joint_holds"] {
            let old: Vec<u8> = self.compute.read(name, self.joints.len())?;
            self.compute.reserve(name, room)?;
            self.compute.write(name, &old)?;
        }
        self.joints.resize(room, Slot::default());
        Ok(())
    }

    pub(super) fn write_joints(&mut self) -> Result<()> {
        let linkages = || self.joints.iter().filter_map(|slot| slot.linkage.as_ref());
        // A joint to something light needs little of a body's mass.
        let claim =
            |linkage: &Linkage| (linkage.body.inverse_mass + linkage.base.inverse_mass).recip();
        let mut claims = HashMap::new();
        for linkage in linkages() {
            linkage
                .ids()
                .into_iter()
                .for_each(|id| *claims.entry(id).or_insert(0.0) += claim(linkage));
        }
        let record = |Slot { linkage, serial }: &Slot| {
            let Some(linkage) = linkage else {
                return layout::Joint {
                    serial: *serial,
                    ..Zeroable::zeroed()
                };
            };
            let share = |end: &End| (claims[&end.id] / claim(linkage)) as f32;
            self.joint_record(
                linkage,
                Vec2::new(share(&linkage.base), share(&linkage.body)),
                *serial,
            )
        };
        let records = Vec::from_iter(self.joints.iter().map(record));
        let mut excluded = Vec::from_iter(linkages().filter_map(Linkage::excludes));
        excluded.sort_unstable();
        self.compute.write("joints", &records)?;
        self.compute.write("excluded", &excluded)?;
        self.world.excluded_count = excluded.len() as u32;
        self.working_joints = self
            .joints
            .iter()
            .rposition(|slot| slot.linkage.is_some())
            .map_or(0, |last| last as u32 + 1);
        self.collided = None;
        self.compute.write("world", &[self.world])
    }

    fn joint_record(&self, linkage: &Linkage, shares: Vec2, serial: u32) -> layout::Joint {
        let place = |end: &End| match end.id {
            Some(id) => ((end.anchor - end.centre).as_vec3(), id),
            None => (
                (end.anchor - self.settings.origin).as_vec3(),
                self.world.ground_body,
            ),
        };
        let ((arm_a, body_a), (arm_b, body_b)) = (place(&linkage.base), place(&linkage.body));
        let mut rows = [[0.0; 4]; MAX_ROWS];
        rows.iter_mut()
            .zip(&linkage.rows)
            .for_each(|(row, &(measure, law))| *row = row_record(measure, law));
        layout::Joint {
            arm_a,
            body_a,
            arm_b,
            body_b,
            frame_a: linkage.base_frame().as_quat().to_array(),
            frame_b: linkage.frame.as_quat().to_array(),
            shares,
            row_count: linkage.rows.len() as u32,
            serial,
            rows,
        }
    }

    pub(super) fn read_joint_states(&mut self) -> Result<Vec<JointState>> {
        let records: Vec<layout::JointState> =
            self.compute.read("joint_states", self.joints.len())?;
        let state =
            |(record, slot): (&layout::JointState, &Slot)| match record.serial == slot.serial {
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

fn row_record(measure: Measure, law: Law) -> [f32; 4] {
    let (code, [x, y, z]) = match law {
        Law::Lock => (0, [0.0; 3]),
        Law::Limit { lower, upper } => (1, [lower, upper, 0.0]),
        Law::Spring {
            stiffness,
            damping,
            rest,
        } => (2, [stiffness, damping, rest]),
        Law::Motor { speed, strength } => (3, [speed, strength, 0.0]),
        Law::Slip { strength } => (3, [0.0, strength, 0.0]),
    };
    [
        x as f32,
        y as f32,
        z as f32,
        f32::from(8 * code + measure as u8),
    ]
}
