//! A set of kernels and the buffers that they name. Calls take effect in the order made.

mod gate;
mod transfer;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use smallvec::SmallVec;

use self::gate::{Change, LATCH, UndoLog};
pub use self::{
    gate::Mark,
    transfer::{DeferredWrites, LateRead},
};
use super::{
    device::Device,
    handles::{AnyBuffer, Buffer, Kernel},
    primitives,
    shader::{Pipeline, Shader},
    timer::{RESOLVED_BYTES, Timer},
    usage::Usage,
};
use crate::base::error::{Error, Result};

/// Large dispatches wrap into rows of this many threads, as `dispatch.wgsl` expects.
const THREADS_PER_ROW: u32 = 1 << 21;

/// Work is submitted once it has this many threads. Windows resets a GPU that takes 2 s over one
/// submission, and a small GPU runs these in a tenth of that.
const THREADS_PER_SUBMISSION: u64 = 1 << 23;

/// A driver with a full queue blocks a submission, and that wait has no timeout. A software driver
/// holds only one.
const HARDWARE_QUEUE_DEPTH: usize = 16;

type BoundBuffers = SmallVec<[wgpu::Buffer; 16]>;

pub struct Compute {
    device: Device,
    pipelines: HashMap<String, Arc<Pipeline>>,
    buffers: HashMap<String, Allocation>,
    bind_groups: HashMap<(wgpu::BindGroupLayout, BoundBuffers), wgpu::BindGroup>,
    staging: wgpu::Buffer,
    // The pass is declared before the encoder, so that it is dropped first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    stage: &'static str,
    timer: Option<Timer>,
    unsubmitted_threads: u64,
    /// The latest submissions, oldest first.
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    usage: Usage,
    is_gated: bool,
    undo: UndoLog,
    deferred: Option<DeferredWrites>,
}

struct Allocation {
    buffer: wgpu::Buffer,
    element_bytes: u64,
}

impl Compute {
    /// The primitives come with every set. Each buffer starts as one zeroed element.
    pub fn new(device: &Device, shaders: &[Shader]) -> Result<Self> {
        let mut compute = Self {
            device: device.clone(),
            pipelines: HashMap::new(),
            buffers: HashMap::new(),
            bind_groups: HashMap::new(),
            staging: staging_buffer(device, 2 * RESOLVED_BYTES),
            pass: None,
            encoder: None,
            stage: "set-up",
            timer: None,
            unsubmitted_threads: 0,
            in_flight: VecDeque::new(),
            usage: Usage::default(),
            is_gated: false,
            undo: UndoLog::default(),
            deferred: None,
        };
        compute.add_shaders(&primitives::SHADERS)?;
        compute.add_shaders(shaders)?;
        Ok(compute)
    }

    /// Their kernels share the buffers that have the same names.
    pub fn add_shaders(&mut self, shaders: &[Shader]) -> Result<()> {
        for shader in shaders {
            for kernel in &self.device.program(shader)?.pipelines {
                self.add_pipeline(kernel);
            }
        }
        Ok(())
    }

    fn add_pipeline(&mut self, kernel: &Pipeline) {
        for binding in &kernel.bindings {
            let element_bytes = binding.element_bytes;
            let shared = (binding.name == LATCH).then(|| {
                self.allocation(primitives::buffers::gate.untyped())
                    .buffer
                    .clone()
            });
            let allocation =
                (self.buffers.entry(binding.name.clone())).or_insert_with(|| Allocation {
                    buffer: shared.unwrap_or_else(|| {
                        storage_buffer(&self.device, &binding.name, element_bytes)
                    }),
                    element_bytes,
                });
            assert_eq!(allocation.element_bytes, element_bytes, "{}", binding.name);
        }
        let kernel = Arc::new(kernel.clone());
        self.pipelines.insert(kernel.name.clone(), kernel.clone());
        // Some drivers compile at the first dispatch, which should not fall into a step.
        self.dispatch(&kernel, [0; 4], None);
    }

    fn allocation(&self, buffer: AnyBuffer) -> &Allocation {
        let allocation = &self.buffers[buffer.name];
        debug_assert_eq!(
            allocation.element_bytes, buffer.element_bytes,
            "{}",
            buffer.name
        );
        allocation
    }

    /// The most elements that the device can bind as this buffer.
    pub fn max_elements(&self, buffer: impl Into<AnyBuffer>) -> u64 {
        self.device.binding_bytes / buffer.into().element_bytes
    }

    pub fn length(&self, buffer: AnyBuffer) -> usize {
        (self.allocation(buffer).buffer.size() / buffer.element_bytes) as usize
    }

    pub fn can_bind(&self, lengths: &[(AnyBuffer, usize)]) -> bool {
        (lengths.iter()).all(|&(buffer, length)| length as u64 <= self.max_elements(buffer))
    }

    /// Fails unless the device could hold buffers of these lengths, and says what they need.
    pub fn check_room(&self, lengths: &[(AnyBuffer, usize)]) -> Result<()> {
        let bytes = |&(buffer, count): &(AnyBuffer, usize)| count as u64 * buffer.element_bytes;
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
                largest.0.name.replace('_', " "),
                mebibytes(self.device.binding_bytes),
            ))),
            _ if !self.device.can_allocate(lengths.iter().map(bytes)) => {
                Err(refusal("which does not have that much free".into()))
            }
            _ => Ok(()),
        }
    }

    /// Makes room for `count` elements. A buffer that has to grow is zeroed.
    pub fn reserve(&mut self, buffer: impl Into<AnyBuffer>, count: usize) -> Result<()> {
        let buffer = buffer.into();
        let AnyBuffer {
            name,
            element_bytes,
        } = buffer;
        let bytes = count as u64 * element_bytes;
        if bytes <= self.allocation(buffer).buffer.size() {
            return Ok(());
        }
        if count as u64 > self.max_elements(buffer) {
            return Err(Error::failure(format!(
                "the scene needs {} MiB for its {}, but {} can bind only {} MiB at once. \
                 Use fewer pieces, another --adapter, or --backend cpu.",
                bytes.div_ceil(1 << 20),
                name.replace('_', " "),
                self.device.adapter.name,
                (self.max_elements(buffer) * element_bytes).div_ceil(1 << 20),
            )));
        }
        let buffer = storage_buffer(&self.device, name, bytes);
        let grown = Allocation {
            buffer,
            element_bytes,
        };
        if let Some(old) = self.buffers.insert(name.to_owned(), grown) {
            self.note(Change::Replaced(name, old));
        }
        self.bind_groups.clear();
        self.device.check()
    }

    /// Like `reserve`, but the buffer keeps its contents. The gate must be known to be open.
    pub fn grow(&mut self, buffer: AnyBuffer, count: usize) -> Result<()> {
        let old = self.allocation(buffer).buffer.clone();
        self.reserve(buffer, count)?;
        let new = self.allocation(buffer).buffer.clone();
        if new != old {
            (self.encoder()).copy_buffer_to_buffer(&old, 0, &new, 0, old.size());
        }
        Ok(())
    }

    /// Like `reserve`, for a buffer that may grow in step after step. It gets an eighth to spare.
    pub fn reserve_with_spare(&mut self, buffer: AnyBuffer, count: usize) -> Result<()> {
        if count <= self.length(buffer) {
            return Ok(());
        }
        let room = (count + count / 8).min(self.max_elements(buffer) as usize);
        self.reserve(buffer, room.max(count))
    }

    /// Lets `guest` use the memory of `host`, until it needs more. Neither keeps its contents while the other is in use,
    /// and no kernel may bind both.
    pub fn share(&mut self, guest: AnyBuffer, host: AnyBuffer) {
        let shared = Allocation {
            buffer: self.allocation(host).buffer.clone(),
            element_bytes: guest.element_bytes,
        };
        if shared.buffer.size() > self.allocation(guest).buffer.size() {
            self.buffers.insert(guest.name.to_owned(), shared);
        }
    }

    /// Runs `work` with the memory of `buffer` bound as `alias`.
    pub(super) fn with_alias(
        &mut self,
        buffer: AnyBuffer,
        alias: AnyBuffer,
        work: impl FnOnce(&mut Self),
    ) {
        self.exchange(buffer, alias);
        work(self);
        self.exchange(buffer, alias);
    }

    pub fn clear(&mut self, buffer: impl Into<AnyBuffer>) {
        if self.is_gated {
            return self.clear_behind_gate(buffer.into());
        }
        let buffer = self.allocation(buffer.into()).buffer.clone();
        self.encoder().clear_buffer(&buffer, 0, None);
    }

    /// Exchanges the contents of two buffers, without copying.
    pub fn swap<T>(&mut self, first: Buffer<T>, second: Buffer<T>) {
        self.swap_memory(first, second);
    }

    /// Exchanges the memory of two buffers whose elements have the same size. Where their types
    /// differ, the contents mean nothing afterwards.
    pub fn swap_memory<A, B>(&mut self, first: Buffer<A>, second: Buffer<B>) {
        const { assert!(size_of::<A>() == size_of::<B>()) };
        self.exchange(first.untyped(), second.untyped());
    }

    fn exchange(&mut self, first: AnyBuffer, second: AnyBuffer) {
        self.note(Change::Exchanged(first, second));
        if let [Some(first), Some(second)] =
            self.buffers.get_disjoint_mut([first.name, second.name])
        {
            std::mem::swap(&mut first.buffer, &mut second.buffer);
        }
    }

    pub fn run(&mut self, kernel: Kernel, threads: u32) {
        self.run_with(kernel, threads, [0; 3]);
    }

    /// The kernel sees `args` as `args.x`, `args.y` and `args.z`.
    pub fn run_with(&mut self, kernel: Kernel, threads: u32, [x, y, z]: [u32; 3]) {
        self.record(kernel, [threads, x, y, z], None);
    }

    /// Runs as many workgroups as the first three words of a buffer's element say. The kernel sees
    /// `threads` as `args.count`, and is not run if that is zero.
    pub fn run_indirect<T>(
        &mut self,
        kernel: Kernel,
        (buffer, index): (Buffer<T>, usize),
        threads: u32,
        [x, y, z]: [u32; 3],
    ) {
        let sizes = self.allocation(buffer.untyped()).buffer.clone();
        let offset = (index * size_of::<T>()) as u64;
        self.record(kernel, [threads, x, y, z], Some((sizes, offset)));
    }

    fn record(&mut self, kernel: Kernel, args: [u32; 4], indirect: Option<(wgpu::Buffer, u64)>) {
        if args[0] > 0 {
            let kernel = self.pipelines[kernel.name].clone();
            self.dispatch(&kernel, args, indirect);
            self.usage.dispatches += 1;
            self.unsubmitted_threads += u64::from(args[0]);
            if self.unsubmitted_threads >= THREADS_PER_SUBMISSION {
                self.submit();
            }
        }
    }

    /// A direct dispatch has `args[0]` threads, and at least one workgroup.
    fn dispatch(
        &mut self,
        kernel: &Pipeline,
        args: [u32; 4],
        indirect: Option<(wgpu::Buffer, u64)>,
    ) {
        let (bind_group, threads) = (self.bind_group(kernel), args[0].max(1));
        let pass = self.pass();
        pass.set_pipeline(&kernel.pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.set_immediates(0, bytemuck::cast_slice(&args));
        if let Some((sizes, offset)) = indirect {
            return pass.dispatch_workgroups_indirect(&sizes, offset);
        }
        let across = threads.min(THREADS_PER_ROW).div_ceil(kernel.workgroup_size);
        pass.dispatch_workgroups(across, threads.div_ceil(THREADS_PER_ROW), 1);
    }

    fn bind_group(&mut self, kernel: &Pipeline) -> wgpu::BindGroup {
        let bindings = kernel.bindings.iter();
        let buffers = bindings.map(|binding| self.buffers[&binding.name].buffer.clone());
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
            let oldest = self.in_flight.pop_front();
            if !self.device.has_done(oldest.clone()) {
                self.usage.waits += 1;
                self.usage.queue_waits += 1;
                self.device.wait(oldest).ok()?;
            }
        }
        let submission = self.device.queue.submit([commands]);
        self.in_flight.extend(submission.clone());
        self.usage.waited += start.elapsed();
        self.usage.submissions += 1;
        submission
    }

    /// Names the dispatches that follow, in `usage` and in outside profilers.
    pub fn stage(&mut self, name: &'static str) {
        if std::mem::replace(&mut self.stage, name) != name {
            self.pass = None;
        }
    }

    /// Stages are timed from the first call on.
    pub fn usage(&mut self) -> Usage {
        if self.timer.is_none() {
            self.timer = Timer::new(&self.device.device, &self.device.queue);
        }
        // Some buffers have two names.
        let mut buffers = Vec::from_iter(self.buffers.values().map(|own| &own.buffer));
        buffers.sort_unstable();
        buffers.dedup();
        let buffers: u64 = buffers.iter().map(|buffer| buffer.size()).sum();
        Usage {
            device_bytes: buffers + self.staging.size(),
            stages: self.timer.iter().flat_map(|s| s.totals.clone()).collect(),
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
                timestamp_writes: self.timer.as_mut().and_then(|s| s.time(self.stage)),
            };
            let encoder = self.encoder.get_or_insert_with(create);
            encoder.begin_compute_pass(&descriptor).forget_lifetime()
        })
    }
}

fn storage_buffer(device: &Device, name: &str, size: u64) -> wgpu::Buffer {
    use wgpu::BufferUsages as Usage;
    let usage =
        Usage::STORAGE | Usage::UNIFORM | Usage::INDIRECT | Usage::COPY_SRC | Usage::COPY_DST;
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
