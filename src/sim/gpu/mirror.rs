//! The host's copy of the bodies' motions and the joints' states.
//!
//! It is read when it is first needed after a step, and then follows the host's edits. So however
//! many stages ask for them, a step waits for them at most once.

use bytemuck::Zeroable;

use super::{
    GpuSolver, buffers, convert, kernels,
    layout::{Body, BodyMotion, JointState},
};
use crate::{
    base::error::Result,
    model::BodyId,
    sim::rules::{ASLEEP, NONE, REPORTS_IMPACTS, STATIC},
};

pub struct Mirror {
    pub motions: Vec<BodyMotion>,
    /// Joints that were made since the step may have none.
    pub joints: Vec<JointState>,
}

impl GpuSolver {
    pub(super) fn mirror(&mut self) -> Result<&Mirror> {
        if self.mirror.is_none() {
            self.settle()?;
        }
        let mirror = match self.mirror.take() {
            Some(mirror) => mirror,
            None => self.read_mirror()?,
        };
        Ok(self.mirror.insert(mirror))
    }

    fn read_mirror(&mut self) -> Result<Mirror> {
        self.compute.stage("queries");
        (self.compute).run(kernels::edit::get_motions, self.state.bodies);
        let (motions, joints) = self.compute.read_both(
            (buffers::body_motions, self.state.bodies as usize),
            (buffers::joint_states, self.joints.slots.len()),
        )?;
        Ok(Mirror { motions, joints })
    }
}

impl Mirror {
    /// Follows an edit, after which the solver has `count` bodies.
    pub fn put_bodies(&mut self, ids: &[BodyId], records: &[Body], count: u32) {
        self.motions.resize(count as usize, Zeroable::zeroed());
        for (&id, record) in ids.iter().zip(records) {
            self.motions[id] = convert::motion_record(record);
        }
    }

    pub fn wake_bodies(&mut self, ids: &[BodyId]) {
        ids.iter().for_each(|&id| self.motions[id].flags &= !ASLEEP);
    }

    pub fn awake_watched_bodies(&self) -> Vec<BodyId> {
        let is_listed = |body: &BodyMotion| {
            body.flags & (STATIC | ASLEEP) == 0
                && (body.flags & REPORTS_IMPACTS != 0 || body.ignored_body != NONE)
        };
        (BodyId::enumerate(&self.motions))
            .filter_map(|(id, body)| is_listed(body).then_some(id))
            .collect()
    }
}
