//! What a set of kernels has cost.

use std::time::Duration;

use crate::base::clock::Stages;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub dispatches: u64,
    pub submissions: u64,
    pub bytes_read: u64,
    /// How often the recording thread has blocked on the device, and for how long.
    pub waits: u64,
    pub waited: Duration,
    /// Those of the waits that were for room in the device's queue, and not for a result.
    pub queue_waits: u64,
    /// The memory that is allocated now.
    pub device_bytes: u64,
    /// The device's time, up to the last read.
    pub stages: Stages,
}

impl Usage {
    /// The counts and the waiting since an earlier usage. Memory and stages are left empty.
    pub fn counts_since(&self, earlier: &Self) -> Self {
        Self {
            dispatches: self.dispatches - earlier.dispatches,
            submissions: self.submissions - earlier.submissions,
            bytes_read: self.bytes_read - earlier.bytes_read,
            waits: self.waits - earlier.waits,
            queue_waits: self.queue_waits - earlier.queue_waits,
            waited: self.waited - earlier.waited,
            ..Self::default()
        }
    }

    pub fn add(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        self.submissions += other.submissions;
        self.bytes_read += other.bytes_read;
        self.waits += other.waits;
        self.queue_waits += other.queue_waits;
        self.waited += other.waited;
        self.device_bytes += other.device_bytes;
        self.stages.extend(other.stages);
    }
}
