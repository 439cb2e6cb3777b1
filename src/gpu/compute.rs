//! A set of kernels and the buffers that they name. Calls take effect in the order made.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use bytemuck::Pod;
use smallvec::SmallVec;

use super::{
    device::Device,
    primitives,
    reading::{Reading, values},
    shader::{Kernel, Shader},
    stopwatch::{RESOLVED_BYTES, Stopwatch},
    usage::Usage,
};
use crate::base::error::{Error, Result};

/// As in `dispatch.wgsl`.
const THREADS_A_ROW: u32 = 1 << 21;

/// Work is handed over once it has so many threads. Windows resets a GPU that takes 2 s over one
/// submission, and a small GPU runs these in a tenth of that.
const THREADS_A_SUBMISSION: u64 = 1 << 23;

/// A driver with a full queue blocks a submission, and that wait has no timeout. A software driver
/// holds only one.
const HARDWARE_QUEUE_DEPTH: usize = 16;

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
    unsubmitted_threads: u64,
    /// The latest submissions, oldest first.
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    usage: Usage,
}

/// All arrays of a `Compute`, laid aside while it works on others.
pub struct Arrays(HashMap<String, Array>);

impl Arrays {
    pub fn bytes(&self) -> u64 {
        self.0.values().map(|array| array.buffer.size()).sum()
    }
}

struct Array {
    buffer: wgpu::Buffer,
    element_bytes: u64,
}

impl Compute {
    /// The primitives come with every set. Each array starts as one zeroed element.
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
            unsubmitted_threads: 0,
            in_flight: VecDeque::new(),
            usage: Usage::default(),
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
        self.device.binding_bytes / self.arrays[name].element_bytes
    }

    pub fn length(&self, name: &str) -> usize {
        (self.arrays[name].buffer.size() / self.arrays[name].element_bytes) as usize
    }

    /// Fails unless the device could hold arrays of these lengths, and says what they need.
    pub fn check_room(&self, lengths: &[(&str, usize)]) -> Result<()> {
        let bytes = |&(name, count): &(&str, usize)| count as u64 * self.arrays[name].element_bytes;
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        let refusal = |reason: String| {
            Error::failure(format!(
                "the scene needs about {} MiB on {}, {reason}. Use fewer pieces, another \
                 --adapter, or --backend cpu.",
                mebibytes(lengths.iter().map(bytes).sum()),
                self.device.adapter.name,
            ))
        };
        match lengths.iter().max_by_key(|length| bytes(length)) {
            Some(largest) if bytes(largest) > self.device.binding_bytes => Err(refusal(format!(
                "with {} MiB in one buffer for its {}, but a buffer there holds at most {} MiB",
                mebibytes(bytes(largest)),
                largest.0.replace('_', " "),
                mebibytes(self.device.binding_bytes),
            ))),
            _ if !self.device.can_allocate(lengths.iter().map(bytes)) => {
                Err(refusal("which does not have that much free".into()))
            }
            _ => Ok(()),
        }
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

    /// As `Compute::new` makes them.
    pub fn blank_arrays(&self) -> Arrays {
        let blank = |(name, &Array { element_bytes, .. }): (&String, &Array)| {
            let buffer = array_buffer(&self.device, name, element_bytes);
            (
                name.clone(),
                Array {
                    buffer,
                    element_bytes,
                },
            )
        };
        Arrays(self.arrays.iter().map(blank).collect())
    }

    pub fn swap_all(&mut self, arrays: &mut Arrays) {
        std::mem::swap(&mut self.arrays, &mut arrays.0);
        // They would keep the buffers alive.
        self.bind_groups.clear();
    }

    /// Runs `work` with the buffer of one array under the name of another.
    pub(super) fn with_alias(&mut self, name: &str, alias: &str, work: impl FnOnce(&mut Self)) {
        let exchange = |compute: &mut Self| {
            if let [Some(own), Some(other)] = compute.arrays.get_disjoint_mut([name, alias]) {
                std::mem::swap(&mut own.buffer, &mut other.buffer);
            }
        };
        exchange(self);
        work(self);
        exchange(self);
    }

    pub fn clear(&mut self, name: &str) {
        let buffer = self.arrays[name].buffer.clone();
        self.encoder().clear_buffer(&buffer, 0, None);
    }

    pub fn swap(&mut self, first: &str, second: &str) {
        if let [Some(first), Some(second)] = self.arrays.get_disjoint_mut([first, second]) {
            assert_eq!(first.element_bytes, second.element_bytes);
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
            self.usage.dispatches += 1;
            self.unsubmitted_threads += u64::from(threads);
            if self.unsubmitted_threads >= THREADS_A_SUBMISSION {
                self.submit();
            }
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
        self.read_at(name, 0, count)
    }

    pub fn read_at<T: Pod>(&mut self, name: &str, first: usize, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let end = RESOLVED_BYTES + count as u64 * self.arrays[name].element_bytes;
        if end > self.staging.size() {
            self.staging = staging_buffer(&self.device, end);
        }
        let staging = self.staging.clone();
        self.copy(name, first, &staging, RESOLVED_BYTES..end);
        if let (Some(stopwatch), Some(encoder)) = (&self.stopwatch, &mut self.encoder) {
            stopwatch.resolve(encoder, &staging);
        }
        let submission = self.submit();
        let start = Instant::now();
        Reading::new(&self.device, staging, end, submission).wait_then(|bytes| {
            self.usage.waited += start.elapsed();
            let (timestamps, data) = bytes.split_at(RESOLVED_BYTES as usize);
            if let Some(stopwatch) = &mut self.stopwatch {
                stopwatch.add(timestamps);
            }
            values(data)
        })
    }

    /// As `read`, but later work can go on meanwhile. `count` must not be zero.
    pub fn read_later(&mut self, name: &str, count: usize) -> Reading {
        let bytes = count as u64 * self.arrays[name].element_bytes;
        let staging = staging_buffer(&self.device, bytes);
        self.copy(name, 0, &staging, 0..bytes);
        let submission = self.submit();
        Reading::new(&self.device, staging, bytes, submission)
    }

    fn copy(
        &mut self,
        name: &str,
        first: usize,
        staging: &wgpu::Buffer,
        range: std::ops::Range<u64>,
    ) {
        let (source, bytes) = (self.arrays[name].buffer.clone(), range.end - range.start);
        let offset = first as u64 * self.arrays[name].element_bytes;
        (self.encoder()).copy_buffer_to_buffer(&source, offset, staging, range.start, bytes);
        self.usage.bytes_read += bytes;
    }

    /// Starts the device on what has been recorded, without waiting for it.
    pub fn submit(&mut self) -> Option<wgpu::SubmissionIndex> {
        (self.pass, self.unsubmitted_threads) = (None, 0);
        let commands = self.encoder.take()?.finish();
        let start = Instant::now();
        let depth = if self.device.adapter.is_hardware {
            HARDWARE_QUEUE_DEPTH
        } else {
            1
        };
        // The device keeps a fault, and the next read reports it.
        self.device.check().ok()?;
        if self.in_flight.len() >= depth {
            self.device.wait(self.in_flight.pop_front()).ok()?;
        }
        let submission = self.device.queue.submit([commands]);
        self.in_flight.extend(submission.clone());
        self.usage.waited += start.elapsed();
        self.usage.submissions += 1;
        submission
    }

    /// Names the dispatches that follow, in `usage` and in outside profilers.
    pub fn stage(&mut self, name: &'static str) {
        self.pass = None;
        self.stage = name;
    }

    /// Stages are timed from the first call on.
    pub fn usage(&mut self) -> Usage {
        if self.stopwatch.is_none() {
            self.stopwatch = Stopwatch::new(&self.device.device, &self.device.queue);
        }
        let arrays: u64 = self.arrays.values().map(|array| array.buffer.size()).sum();
        Usage {
            device_bytes: arrays + self.staging.size(),
            stages: self
                .stopwatch
                .iter()
                .flat_map(|s| s.totals.clone())
                .collect(),
            ..self.usage
        }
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
