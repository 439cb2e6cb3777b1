//! Reading a buffer back, at once or later and on another thread.

use std::sync::mpsc;

use bytemuck::Pod;

use super::device::Device;
use crate::base::error::Result;

/// The start of a staging buffer, which a submission is to fill.
pub struct Reading {
    device: Device,
    staging: wgpu::Buffer,
    bytes: u64,
    submission: Option<wgpu::SubmissionIndex>,
    mapped: mpsc::Receiver<std::result::Result<(), wgpu::BufferAsyncError>>,
}

impl Reading {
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
        }
    }

    /// Waits for that submission alone.
    pub(super) fn wait_then<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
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

    pub fn wait<T: Pod>(self) -> Result<Vec<T>> {
        self.wait_then(values)
    }
}

pub(super) fn values<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
    bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
    values
}
