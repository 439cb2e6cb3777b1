//! Scan, sort, scattered writes, and the writes that a gate can hold back.
//! Callers' kernels fill and read `scan_values` and `sort_items` by those names.

use super::{Buffer, Compute, Shader, wgsl};
use crate::base::error::Result;

pub const SHADERS: [Shader; 4] = [
    Shader {
        name: "fill",
        parts: &[wgsl!("primitives/fill")],
    },
    Shader {
        name: "scatter",
        parts: &[wgsl!("primitives/scatter")],
    },
    Shader {
        name: "scan",
        parts: &[wgsl!("primitives/scan")],
    },
    Shader {
        name: "sort",
        parts: &[wgsl!("primitives/sort")],
    },
];

pub mod buffers {
    crate::gpu::buffer_handles! {
        gate: u32,
        staged_words: u32,
        target_words: u32,
        scatter_indices: u32,
        scatter_values: [u32; 4],
        scatter_target: [u32; 4],
        scan_values: u32,
        // An item is a key and a value.
        sort_items: [u32; 2],
        sort_scratch: [u32; 2],
    }
}

pub(super) mod kernels {
    crate::gpu::kernel_handles! {
        fill { clear_words, copy_words }
        scatter { write_elements }
        scan { scan_blocks, add_block_offsets }
        sort { count_digits, scatter }
    }
}

const SCAN_THREADS: u32 = 128;
const SCAN_BLOCK: u32 = 8 * SCAN_THREADS;
const SORT_TILE: u32 = 256;
const DIGIT_BITS: u32 = 6;

impl Compute {
    /// Reindices single elements, whose size is a multiple of 16 bytes. No index may come twice.
    pub fn scatter<T: bytemuck::Pod>(
        &mut self,
        buffer: Buffer<T>,
        indices: &[u32],
        values: &[T],
    ) -> Result<()> {
        let quads = const {
            assert!(size_of::<T>().is_multiple_of(16));
            size_of::<T>() as u32 / 16
        };
        self.write(buffers::scatter_indices, indices)?;
        self.write_bytes(
            buffers::scatter_values.untyped(),
            bytemuck::cast_slice(values),
        )?;
        self.with_alias(
            buffer.untyped(),
            buffers::scatter_target.untyped(),
            |compute| {
                compute.run_with(
                    kernels::scatter::write_elements,
                    quads * indices.len() as u32,
                    [quads, 0, 0],
                );
            },
        );
        Ok(())
    }

    /// Makes room to scan `count` values: each level's block totals follow it.
    pub fn reserve_scan(&mut self, count: u32) -> Result<()> {
        self.reserve(
            buffers::scan_values,
            (count + count / (SCAN_BLOCK - 1) + 8) as usize,
        )
    }

    /// Reindices each of the first `count` values with the sum of those before it.
    pub fn scan(&mut self, count: u32) {
        self.scan_level(0, count);
    }

    fn scan_level(&mut self, start: u32, count: u32) {
        let blocks = count.div_ceil(SCAN_BLOCK);
        let args = [start, count, start + count];
        self.run_with(kernels::scan::scan_blocks, blocks * SCAN_THREADS, args);
        if blocks > 1 {
            self.scan_level(start + count, blocks);
            self.run_with(kernels::scan::add_block_offsets, count, args);
        }
    }

    pub fn reserve_sort(&mut self, count: u32) -> Result<()> {
        self.reserve(buffers::sort_items, count as usize)?;
        self.reserve(buffers::sort_scratch, count as usize)?;
        self.reserve_scan(count.div_ceil(SORT_TILE) << DIGIT_BITS)
    }

    /// Sorts the first `count` items, stably, by keys below `1 << key_bits`.
    ///
    /// Returns a stride: items whose highest digit is `d` start at `scan_values[d * stride]`.
    pub fn sort(&mut self, count: u32, key_bits: u32) -> u32 {
        let tiles = count.div_ceil(SORT_TILE);
        for shift in (0..key_bits).step_by(DIGIT_BITS as usize) {
            self.run_with(kernels::sort::count_digits, count, [shift, tiles, 0]);
            self.scan(tiles << DIGIT_BITS);
            self.run_with(kernels::sort::scatter, count, [shift, tiles, 0]);
            self.swap(buffers::sort_items, buffers::sort_scratch);
        }
        tiles
    }
}
