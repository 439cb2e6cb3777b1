//! Reading a buffer back, at once or later and on another thread.

use std::{marker::PhantomData, sync::mpsc};

use bytemuck::Pod;

use super::device::Device;
use crate::base::error::Result;

/// The start of a staging buffer, which a submission is to fill.
pub struct Readback<T> {
    device: Device,
    staging: wgpu::Buffer,
    bytes: u64,
    submission: Option<wgpu::SubmissionIndex>,
    mapped: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
    element: PhantomData<T>,
}

impl<T: Pod> Readback<T> {
    pub(super) fn new(
        device: &Device,
        staging: wgpu::Buffer,
        bytes: u64,
        submission: Option<wgpu::SubmissionIndex>,
    ) -> Self {
        let (sender, mapped) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
            let _ = sender.send(result);
        });
        Self {
            device: device.clone(),
            staging,
            bytes,
            submission,
            mapped,
            element: PhantomData,
        }
    }

    pub(super) fn has_come(&self) -> bool {
        self.device.has_done(self.submission.clone())
    }

    pub(super) fn await_submission(&self) -> Result<()> {
        self.device.wait(self.submission.clone())
    }

    /// Waits for the submission that fills the buffer, and for no later one.
    pub(super) fn wait_then<R>(self, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let device = &self.device;
        device.wait(self.submission)?;
        let mapped = self
            .mapped
            .recv_timeout(device.timeout)
            .map_err(|cause| device.failure(cause))?;
        mapped.map_err(|cause| device.failure(cause))?;
        let bytes = self.staging.get_mapped_range(..self.bytes);
        let result = read(&bytes.map_err(|cause| device.failure(cause))?);
        self.staging.unmap();
        Ok(result)
    }

    pub fn wait(self) -> Result<Vec<T>> {
        self.wait_then(values)
    }
}

pub fn values<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
    bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
    values
}
