//! Saving and restoring all that one step leaves to the next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{GpuBackend, Progress, joints::Slot};
use crate::{
    base::error::{Error, Result},
    model::PieceId,
};

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    progress: Progress,
    joints: Vec<Slot>,
    torn_wheels: BTreeSet<PieceId>,
    arrays: Vec<Vec<u8>>,
}

impl GpuBackend {
    /// Each array with the number of its elements that matter.
    fn lasting_arrays(&self) -> [(&'static str, u32); 15] {
        let (bodies, hulls) = (self.world.ground_body + 1, self.world.ground_hull + 1);
        let Progress {
            old_pairs,
            old_contacts,
            ..
        } = self.progress;
        [
            ("bodies", bodies),
            ("piece_bodies", bodies),
            ("piece_loads", bodies),
            ("placed", hulls),
            ("boxes", hulls),
            ("leaf_order", hulls),
            ("old_pair_ranges", hulls),
            ("old_pairs", old_pairs),
            ("old_links", old_contacts),
            ("old_manifolds", old_contacts),
            ("old_points", old_contacts),
            ("old_impulses", old_contacts),
            ("joint_states", self.joints.len() as u32),
            ("joint_impulses", self.joints.len() as u32),
            ("joint_holds", self.joints.len() as u32),
        ]
    }

    pub(super) fn write_checkpoint(&mut self) -> Result<Vec<u8>> {
        let arrays = self.lasting_arrays().into_iter();
        let arrays = arrays.map(|(name, count)| self.compute.read(name, count as usize));
        let checkpoint = Checkpoint {
            arrays: arrays.collect::<Result<_>>()?,
            progress: self.progress,
            joints: self.joints.clone(),
            torn_wheels: self.torn_wheels.clone(),
        };
        postcard::to_stdvec(&checkpoint).map_err(Error::failure)
    }

    pub(super) fn read_checkpoint(&mut self, saved: &[u8]) -> Result<()> {
        let checkpoint: Checkpoint = crate::sim::decode(saved)?;
        self.progress = checkpoint.progress;
        self.joints = checkpoint.joints;
        let changed = &self.torn_wheels ^ &checkpoint.torn_wheels;
        self.torn_wheels = checkpoint.torn_wheels;
        changed
            .into_iter()
            .for_each(|wheel| self.write_wheel(wheel));
        // A slot that the saved state never used must be blank.
        self.compute.clear("joint_states");
        self.write_joints()?;
        for ((name, _), bytes) in self.lasting_arrays().into_iter().zip(checkpoint.arrays) {
            self.compute.write(name, &bytes)?;
        }
        Ok(())
    }
}
