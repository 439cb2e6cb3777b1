//! A set of kernels and the buffers that they name. Calls take effect in the order made.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use bytemuck::Pod;
use smallvec::SmallVec;

use super::{
    device::Device,
    primitives,
    shader::{Kernel, Shader},
    stopwatch::{RESOLVED_BYTES, Stopwatch},
};
use crate::error::{Error, Result};

/// As in `dispatch.wgsl`.
const THREADS_A_ROW: u32 = 1 << 21;

type BoundBuffers = SmallVec<[wgpu::Buffer; 16]>;

pub struct Compute {
    device: Device,
    kernels: HashMap<String, Arc<Kernel>>,
    arrays: HashMap<String, Array>,
    bind_groups: HashMap<(wgpu::BindGroupLayout, BoundBuffers), wgpu::BindGroup>,
    staging: wgpu::Buffer,
    // Declared before the encoder, so that it is dropped first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    stage: &'static str,
    stopwatch: Option<Stopwatch>,
    pub dispatches: u64,
    made: Instant,
    waited: Duration,
}

struct Array {
    buffer: wgpu::Buffer,
    element_bytes: u64,
}

impl Compute {
    /// Scan and sort come with every set. Each array starts as one zeroed element.
    pub fn new(device: &Device, shaders: &[Shader]) -> Result<Self> {
        let mut compute = Self {
            device: device.clone(),
            kernels: HashMap::new(),
            arrays: HashMap::new(),
            bind_groups: HashMap::new(),
            staging: staging_buffer(device, 2 * RESOLVED_BYTES),
            pass: None,
            encoder: None,
            stage: "set-up",
            stopwatch: None,
            dispatches: 0,
            made: Instant::now(),
            waited: Duration::ZERO,
        };
        for shader in primitives::SHADERS.iter().chain(shaders) {
            for kernel in &device.program(shader)?.kernels {
                compute.add_kernel(kernel);
            }
        }
        Ok(compute)
    }

    fn add_kernel(&mut self, kernel: &Kernel) {
        for binding in &kernel.bindings {
            let element_bytes = binding.element_bytes;
            let array = self
                .arrays
                .entry(binding.name.clone())
                .or_insert_with(|| Array {
                    buffer: array_buffer(&self.device, &binding.name, element_bytes),
                    element_bytes,
                });
            assert_eq!(array.element_bytes, element_bytes, "{}", binding.name);
        }
        let kernel = Arc::new(kernel.clone());
        self.kernels.insert(kernel.name.clone(), kernel.clone());
        // Some drivers compile at the first dispatch, which should not fall into a step.
        self.dispatch(&kernel, 1, [0; 4]);
    }

    /// The most elements that the device can bind as this array.
    pub fn most_elements(&self, name: &str) -> u64 {
        let limits = self.device.device.limits();
        let bytes = limits.max_storage_buffer_binding_size;
        bytes.min(limits.max_buffer_size).min(u32::MAX.into()) / self.arrays[name].element_bytes
    }

    /// Makes room for `count` elements. An array that has to grow is zeroed.
    pub fn reserve(&mut self, name: &str, count: usize) -> Result<()> {
        let element_bytes = self.arrays[name].element_bytes;
        let bytes = count as u64 * element_bytes;
        if bytes <= self.arrays[name].buffer.size() {
            return Ok(());
        }
        if count as u64 > self.most_elements(name) {
            return Err(Error::failure(format!(
                "the scene needs {} MiB for its {}, but {} can bind only {} MiB at once. \
                 Use fewer pieces, another --adapter, or --backend cpu.",
                bytes.div_ceil(1 << 20),
                name.replace('_', " "),
                self.device.adapter.name,
                (self.most_elements(name) * element_bytes).div_ceil(1 << 20),
            )));
        }
        let buffer = array_buffer(&self.device, name, bytes);
        let grown = Array {
            buffer,
            element_bytes,
        };
        self.arrays.insert(name.to_owned(), grown);
        self.bind_groups.clear();
        self.device.check()
    }

    /// Replaces the start of an array, which grows to fit.
    pub fn write<T: Pod>(&mut self, name: &str, values: &[T]) -> Result<()> {
        let element_bytes = self.arrays[name].element_bytes as usize;
        self.reserve(name, size_of_val(values).div_ceil(element_bytes))?;
        self.write_at(name, 0, values);
        Ok(())
    }

    pub fn write_at<T: Pod>(&mut self, name: &str, element: usize, values: &[T]) {
        // A write goes ahead of the next submission's commands.
        self.submit();
        let array = &self.arrays[name];
        let offset = element as u64 * array.element_bytes;
        let bytes = bytemuck::cast_slice(values);
        self.device.queue.write_buffer(&array.buffer, offset, bytes);
    }

    pub fn clear(&mut self, name: &str) {
        let buffer = self.arrays[name].buffer.clone();
        self.encoder().clear_buffer(&buffer, 0, None);
    }

    pub fn swap(&mut self, first: &str, second: &str) {
        if let [Some(first), Some(second)] = self.arrays.get_disjoint_mut([first, second]) {
            std::mem::swap(first, second);
        }
    }

    pub fn run(&mut self, kernel: &str, threads: u32) {
        self.run_with(kernel, threads, [0; 3]);
    }

    /// The kernel sees `args` as `args.x`, `args.y` and `args.z`.
    pub fn run_with(&mut self, kernel: &str, threads: u32, [x, y, z]: [u32; 3]) {
        if threads > 0 {
            let kernel = self.kernels[kernel].clone();
            self.dispatch(&kernel, threads, [threads, x, y, z]);
            self.dispatches += 1;
        }
    }

    fn dispatch(&mut self, kernel: &Kernel, threads: u32, args: [u32; 4]) {
        let bind_group = self.bind_group(kernel);
        let pass = self.pass();
        pass.set_pipeline(&kernel.pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.set_immediates(0, bytemuck::cast_slice(&args));
        let across = threads.min(THREADS_A_ROW).div_ceil(kernel.workgroup_size);
        pass.dispatch_workgroups(across, threads.div_ceil(THREADS_A_ROW), 1);
    }

    fn bind_group(&mut self, kernel: &Kernel) -> wgpu::BindGroup {
        let bindings = kernel.bindings.iter();
        let buffers = bindings.map(|binding| self.arrays[&binding.name].buffer.clone());
        let entry = self
            .bind_groups
            .entry((kernel.layout.clone(), buffers.collect()));
        let made = entry.or_insert_with_key(|(layout, buffers)| {
            let entries = kernel.bindings.iter().zip(buffers);
            let entries = entries.map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding: binding.number,
                resource: buffer.as_entire_binding(),
            });
            self.device
                .device
                .create_bind_group(&wgpu::BindGroupDescriptor {
                    label: Some(&kernel.name),
                    layout,
                    entries: &entries.collect::<Vec<_>>(),
                })
        });
        made.clone()
    }

    /// Waits for all earlier work, and returns the array's first `count` elements as `T`s.
    pub fn read<T: Pod>(&mut self, name: &str, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let source = self.arrays[name].buffer.clone();
        let bytes = count as u64 * self.arrays[name].element_bytes;
        let end = RESOLVED_BYTES + bytes;
        if end > self.staging.size() {
            self.staging = staging_buffer(&self.device, end);
        }
        let staging = self.staging.clone();
        self.encoder()
            .copy_buffer_to_buffer(&source, 0, &staging, RESOLVED_BYTES, bytes);
        if let (Some(stopwatch), Some(encoder)) = (&self.stopwatch, &mut self.encoder) {
            stopwatch.resolve(encoder, &staging);
        }
        self.submit();
        self.map_staging(end)?;

        let mapped = staging.get_mapped_range(..end);
        let mapped = mapped.map_err(|cause| self.device.failure(cause))?;
        let (timestamps, data) = mapped.split_at(RESOLVED_BYTES as usize);
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.add(timestamps);
        }
        let mut values = vec![T::zeroed(); data.len() / size_of::<T>()];
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(data);
        drop(mapped);
        staging.unmap();
        Ok(values)
    }

    fn map_staging(&mut self, end: u64) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        self.staging
            .map_async(wgpu::MapMode::Read, ..end, move |mapped| {
                let _ = sender.send(mapped);
            });
        let start = Instant::now();
        let polled = self.device.device.poll(wgpu::PollType::wait_indefinitely());
        self.waited += start.elapsed();
        self.device.check()?;
        polled.map_err(|cause| self.device.failure(cause))?;
        let mapped = receiver
            .recv()
            .map_err(|cause| self.device.failure(cause))?;
        mapped.map_err(|cause| self.device.failure(cause))
    }

    /// Starts the device on what has been recorded, without waiting for it.
    pub fn submit(&mut self) {
        self.pass = None;
        if let Some(encoder) = self.encoder.take() {
            let commands = encoder.finish();
            let start = Instant::now();
            self.device.queue.submit([commands]);
            // A driver may hold a submission until the one before it is done.
            self.waited += start.elapsed();
        }
    }

    /// Names the dispatches that follow, in `stage_times` and in outside profilers.
    pub fn stage(&mut self, name: &'static str) {
        self.pass = None;
        self.stage = name;
    }

    /// Device time by stage, up to the last read. Timing starts at the first call.
    pub fn stage_times(&mut self) -> Vec<(&'static str, Duration)> {
        if self.stopwatch.is_none() {
            self.stopwatch = Stopwatch::new(&self.device.device, &self.device.queue);
        }
        self.stopwatch
            .iter()
            .flat_map(|s| s.totals.clone())
            .collect()
    }

    pub fn time_not_waiting(&self) -> Duration {
        self.made.elapsed().saturating_sub(self.waited)
    }

    pub fn device_bytes(&self) -> u64 {
        let arrays: u64 = self.arrays.values().map(|array| array.buffer.size()).sum();
        arrays + self.staging.size()
    }

    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        let create = || {
            self.device
                .device
                .create_command_encoder(&Default::default())
        };
        self.encoder.get_or_insert_with(create)
    }

    fn pass(&mut self) -> &mut wgpu::ComputePass<'static> {
        self.pass.get_or_insert_with(|| {
            let create = || {
                self.device
                    .device
                    .create_command_encoder(&Default::default())
            };
            let descriptor = wgpu::ComputePassDescriptor {
                label: Some(self.stage),
                timestamp_writes: self.stopwatch.as_mut().and_then(|s| s.time(self.stage)),
            };
            let encoder = self.encoder.get_or_insert_with(create);
            encoder.begin_compute_pass(&descriptor).forget_lifetime()
        })
    }
}

fn array_buffer(device: &Device, name: &str, size: u64) -> wgpu::Buffer {
    use wgpu::BufferUsages as Usage;
    let usage = Usage::STORAGE | Usage::UNIFORM | Usage::COPY_SRC | Usage::COPY_DST;
    buffer(device, name, size, usage)
}

fn staging_buffer(device: &Device, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    buffer(device, "staging", size, usage)
}

fn buffer(device: &Device, name: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(name),
        size,
        usage,
        mapped_at_creation: false,
    })
}
