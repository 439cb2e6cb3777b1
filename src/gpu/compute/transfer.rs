//! Writing to buffers, and reading them back. A read waits for the device, so several can share one.

use std::{ops::Range, time::Instant};

use bytemuck::Pod;

use super::{Compute, staging_buffer};
use crate::{
    base::error::Result,
    gpu::{
        handles::{AnyBuffer, Buffer},
        readback::{Readback, values},
        timer::RESOLVED_BYTES,
    },
};

/// A read of several buffers that is under way. Any thread may wait for it.
pub struct LateRead {
    readback: Readback<u8>,
    sizes: Vec<u64>,
    /// The stages whose timestamps come with it.
    stages: Vec<&'static str>,
}

/// The arguments of calls of `write_bytes`.
pub type DeferredWrites = Vec<(AnyBuffer, Vec<u8>)>;

impl LateRead {
    pub fn has_come(&self) -> bool {
        self.readback.has_come()
    }

    /// `read` gets the bytes of each part.
    pub fn wait<R, const N: usize>(self, read: impl FnOnce([&[u8]; N]) -> R) -> Result<R> {
        let sizes = &self.sizes;
        (self.readback).wait_then(|bytes| read(split(&bytes[RESOLVED_BYTES as usize..], sizes)))
    }
}

fn split<'a, const N: usize>(mut bytes: &'a [u8], sizes: &[u64]) -> [&'a [u8]; N] {
    std::array::from_fn(|part| bytes.split_off(..sizes[part] as usize).unwrap_or_default())
}

fn size_of_part((buffer, range): &(AnyBuffer, Range<usize>)) -> u64 {
    range.len() as u64 * buffer.element_bytes
}

impl Compute {
    /// Replaces the start of a buffer, which grows to fit.
    pub fn write<T: Pod>(&mut self, buffer: Buffer<T>, values: &[T]) -> Result<()> {
        self.write_bytes(buffer.untyped(), bytemuck::cast_slice(values))
    }

    /// Writes back what `read_bytes` gave.
    pub fn write_bytes(&mut self, buffer: AnyBuffer, bytes: &[u8]) -> Result<()> {
        if let Some(deferred) = &mut self.deferred {
            deferred.push((buffer, bytes.to_vec()));
            return Ok(());
        }
        self.reserve(buffer, bytes.len().div_ceil(buffer.element_bytes as usize))?;
        if self.is_gated && !bytes.is_empty() {
            return self.write_behind_gate(buffer, bytes);
        }
        self.upload(buffer, 0, bytes);
        Ok(())
    }

    /// Only lists all calls of `write` until `take_deferred`, for work that may have to be recorded again.
    pub fn defer_writes(&mut self) {
        self.deferred = Some(Vec::new());
    }

    pub fn take_deferred(&mut self) -> DeferredWrites {
        self.deferred.take().unwrap_or_default()
    }

    /// Replaces elements from `first` on. The buffer must have room for them, and no gate holds them back.
    pub fn write_at<T: Pod>(&mut self, buffer: Buffer<T>, first: usize, values: &[T]) {
        self.upload(buffer.untyped(), first, bytemuck::cast_slice(values));
    }

    /// A write through the queue would overtake unsubmitted commands. So if there are any, the bytes are
    /// copied by a further command.
    pub(super) fn upload(&mut self, buffer: AnyBuffer, first: usize, bytes: &[u8]) {
        let target = self.allocation(buffer).buffer.clone();
        let offset = first as u64 * buffer.element_bytes;
        if self.encoder.is_none() {
            self.device.queue.write_buffer(&target, offset, bytes);
        } else if !bytes.is_empty() {
            let source = self.device.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("upload"),
                size: bytes.len() as u64,
                usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: true,
            });
            // The device keeps a fault, and the next read reports it.
            let Ok(mut mapped) = source.get_mapped_range_mut(..) else {
                return;
            };
            mapped.copy_from_slice(bytes);
            drop(mapped);
            source.unmap();
            (self.encoder()).copy_buffer_to_buffer(&source, 0, &target, offset, source.size());
        }
    }

    /// Waits for all earlier work, and returns the buffer's first `count` elements.
    pub fn read<T: Pod>(&mut self, buffer: Buffer<T>, count: usize) -> Result<Vec<T>> {
        self.read_parts([(buffer.untyped(), 0..count)], |[bytes]| values(bytes))
    }

    /// Returns the bytes of the buffer's first `count` elements.
    pub fn read_bytes(&mut self, buffer: AnyBuffer, count: usize) -> Result<Vec<u8>> {
        self.read_parts([(buffer, 0..count)], |[bytes]| bytes.to_vec())
    }

    /// Reads the starts of two buffers in one wait.
    pub fn read_both<A: Pod, B: Pod>(
        &mut self,
        first: (Buffer<A>, usize),
        second: (Buffer<B>, usize),
    ) -> Result<(Vec<A>, Vec<B>)> {
        let parts = [
            (first.0.untyped(), 0..first.1),
            (second.0.untyped(), 0..second.1),
        ];
        self.read_parts(parts, |[first, second]| (values(first), values(second)))
    }

    /// Reads a header, and the list whose `length` it gives, as far as that had room. It takes one wait
    /// unless the list is longer than the `guess`.
    pub fn read_list<H: Pod, T: Pod>(
        &mut self,
        (header, list): (Buffer<H>, Buffer<T>),
        guess: usize,
        length: impl FnOnce(&H) -> u32,
    ) -> Result<(H, Vec<T>)> {
        let room = self.length(list.untyped());
        let (header, mut items) = self.read_both((header, 1), (list, guess.min(room)))?;
        let length = room.min(length(&header[0]) as usize);
        if length > items.len() {
            items = self.read(list, length)?;
        }
        items.truncate(length);
        Ok((header[0], items))
    }

    /// Reads these elements of each buffer in one wait. `read` gets their bytes, without a copy.
    pub fn read_parts<R, const N: usize>(
        &mut self,
        parts: [(AnyBuffer, Range<usize>); N],
        read: impl FnOnce([&[u8]; N]) -> R,
    ) -> Result<R> {
        let sizes = parts.each_ref().map(size_of_part);
        if sizes == [0; N] {
            return Ok(read([&[]; N]));
        }
        let end = RESOLVED_BYTES + sizes.iter().sum::<u64>();
        if end > self.staging.size() {
            self.staging = staging_buffer(&self.device, end + end / 8);
        }
        self.copy_parts(&parts, &self.staging.clone());
        let (waits, queue_waits) = (self.usage.waits, self.usage.queue_waits);
        let result = self.fetch(end, |bytes| read(split(bytes, &sizes)));
        (self.usage.waits, self.usage.queue_waits) = (waits + 1, queue_waits);
        result
    }

    /// Starts `read_parts` without waiting. The stages' times come with a read that `is_timed`, if it is collected.
    pub fn read_parts_later(
        &mut self,
        parts: &[(AnyBuffer, Range<usize>)],
        is_timed: bool,
    ) -> LateRead {
        let sizes = Vec::from_iter(parts.iter().map(size_of_part));
        let end = RESOLVED_BYTES + sizes.iter().sum::<u64>();
        let staging = staging_buffer(&self.device, end);
        self.copy_parts(parts, &staging);
        let stages = if is_timed {
            self.resolve_timestamps(&staging)
        } else {
            Vec::new()
        };
        let submission = self.submit();
        LateRead {
            readback: Readback::new(&self.device, staging, end, submission),
            sizes,
            stages,
        }
    }

    /// Waits on the recording thread, and so is counted.
    pub fn wait_for(&mut self, late: &LateRead) -> Result<()> {
        let start = Instant::now();
        if !late.has_come() {
            self.usage.waits += 1;
            late.readback.await_submission()?;
            self.usage.waited += start.elapsed();
        }
        Ok(())
    }

    /// Takes a read that has come.
    pub fn collect<R, const N: usize>(
        &mut self,
        late: LateRead,
        read: impl FnOnce([&[u8]; N]) -> R,
    ) -> Result<R> {
        late.readback.wait_then(|bytes| {
            read(split(
                self.take_timestamps(&late.stages, bytes),
                &late.sizes,
            ))
        })
    }

    fn copy_parts(&mut self, parts: &[(AnyBuffer, Range<usize>)], staging: &wgpu::Buffer) {
        let mut start = RESOLVED_BYTES;
        self.encoder();
        for part in parts.iter().filter(|part| !part.1.is_empty()) {
            self.copy(
                part.0,
                part.1.start,
                staging,
                start..start + size_of_part(part),
            );
            start += size_of_part(part);
        }
    }

    fn resolve_timestamps(&mut self, staging: &wgpu::Buffer) -> Vec<&'static str> {
        match (&mut self.timer, &mut self.encoder) {
            (Some(timer), Some(encoder)) => timer.resolve(encoder, staging),
            _ => Vec::new(),
        }
    }

    /// Returns the bytes after them.
    fn take_timestamps<'a>(&mut self, stages: &[&'static str], bytes: &'a [u8]) -> &'a [u8] {
        let (timestamps, data) = bytes.split_at(RESOLVED_BYTES as usize);
        if let Some(timer) = &mut self.timer {
            timer.add(stages, timestamps);
        }
        data
    }

    /// Waits for all earlier work, so that it can be timed. This is not counted in `usage`.
    pub fn finish(&mut self) -> Result<()> {
        self.submit();
        let counts = (
            self.usage.waits,
            self.usage.queue_waits,
            self.usage.submissions,
        );
        self.encoder();
        self.fetch(RESOLVED_BYTES, |_| ())?;
        (
            self.usage.waits,
            self.usage.queue_waits,
            self.usage.submissions,
        ) = counts;
        Ok(())
    }

    /// Submits and waits. `read` gets the staging buffer from after the timestamps up to `end`.
    fn fetch<R>(&mut self, end: u64, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let staging = self.staging.clone();
        let stages = self.resolve_timestamps(&staging);
        let submission = self.submit();
        let start = Instant::now();
        Readback::<u8>::new(&self.device, staging, end, submission).wait_then(|bytes| {
            self.usage.waited += start.elapsed();
            self.in_flight.clear();
            read(self.take_timestamps(&stages, bytes))
        })
    }

    /// Starts a read without waiting for it, so that later work can go on. `count` must not be zero.
    pub fn read_later<T: Pod>(&mut self, buffer: Buffer<T>, count: usize) -> Readback<T> {
        let buffer = buffer.untyped();
        let bytes = count as u64 * buffer.element_bytes;
        let staging = staging_buffer(&self.device, bytes);
        self.copy(buffer, 0, &staging, 0..bytes);
        let submission = self.submit();
        Readback::new(&self.device, staging, bytes, submission)
    }

    fn copy(&mut self, buffer: AnyBuffer, first: usize, staging: &wgpu::Buffer, range: Range<u64>) {
        let source = self.allocation(buffer).buffer.clone();
        let (offset, bytes) = (first as u64 * buffer.element_bytes, range.end - range.start);
        (self.encoder()).copy_buffer_to_buffer(&source, offset, staging, range.start, bytes);
        self.usage.bytes_read += bytes;
    }
}
