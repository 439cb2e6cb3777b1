//! Device time by stage, from timestamp queries.

use std::time::Duration;

use crate::base::clock::{Stages, charge};

const MAX_PASSES: u32 = 256;
pub const RESOLVED_BYTES: u64 = 16 * MAX_PASSES as u64;

pub struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    nanoseconds_per_tick: f64,
    /// The stage of each pass that has not been read yet.
    pending: Vec<&'static str>,
    pub totals: Stages,
}

impl Timer {
    /// `None` on a device without timestamps.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Option<Self> {
        let supported = device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        supported.then(|| Self {
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MAX_PASSES,
            }),
            resolved: device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: RESOLVED_BYTES,
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
            nanoseconds_per_tick: queue.get_timestamp_period().into(),
            pending: Vec::new(),
            totals: Vec::new(),
        })
    }

    pub fn time(&mut self, stage: &'static str) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let pass = self.pending.len() as u32;
        (pass < MAX_PASSES).then(|| {
            self.pending.push(stage);
            wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(2 * pass),
                end_of_pass_write_index: Some(2 * pass + 1),
            }
        })
    }

    /// Copies the pending timestamps to the start of `staging`, and returns their stages.
    pub fn resolve(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        staging: &wgpu::Buffer,
    ) -> Vec<&'static str> {
        let queries = 0..2 * self.pending.len() as u32;
        if !queries.is_empty() {
            encoder.resolve_query_set(&self.queries, queries, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, staging, 0, RESOLVED_BYTES);
        }
        std::mem::take(&mut self.pending)
    }

    pub fn add(&mut self, stages: &[&'static str], resolved: &[u8]) {
        for (&stage, bytes) in stages.iter().zip(resolved.chunks_exact(16)) {
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytes);
            let nanoseconds = end.saturating_sub(start) as f64 * self.nanoseconds_per_tick;
            let time = Duration::from_nanos(nanoseconds as u64);
            charge(&mut self.totals, stage, time);
        }
    }
}
