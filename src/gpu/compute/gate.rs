//! Recording ahead of what the device has found.
//!
//! The host records work for the sizes that it expects, and goes on without waiting. A kernel that finds them too
//! small closes the *gate* (`dispatch.wgsl`), behind which no kernel, clear or write changes anything. Once the
//! host hears of that, it takes back what it has done to the buffers since, and records the work again.

use std::collections::VecDeque;

use super::{Allocation, Compute};
use crate::{
    base::error::Result,
    gpu::{
        handles::AnyBuffer,
        primitives::{buffers, kernels},
    },
};

/// The name under which kernels bind the gate in order to close it.
pub(super) const LATCH: &str = "gate_latch";

/// What the host has done to the buffers' names in gated work, the oldest first.
#[derive(Default)]
pub(super) struct UndoLog {
    changes: VecDeque<Change>,
    forgotten: usize,
}

pub(super) enum Change {
    Exchanged(AnyBuffer, AnyBuffer),
    Replaced(&'static str, Allocation),
}

/// A point in the recording.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Compute {
    /// Says whether the gate may be closed when the work that follows runs.
    pub fn set_gated(&mut self, is_gated: bool) {
        self.is_gated = is_gated;
    }

    pub fn mark(&self) -> Mark {
        Mark(self.undo.forgotten + self.undo.changes.len())
    }

    /// The work before a mark has passed the gate.
    pub fn keep_until(&mut self, Mark(mark): Mark) {
        self.undo.changes.drain(..mark - self.undo.forgotten);
        self.undo.forgotten = mark;
    }

    /// Gives each name the buffer that it had at a mark, and opens the gate.
    pub fn reopen_at(&mut self, mark: Mark) {
        self.is_gated = false;
        self.keep_until(mark);
        while let Some(change) = self.undo.changes.pop_back() {
            match change {
                Change::Exchanged(first, second) => self.exchange(first, second),
                Change::Replaced(name, old) => {
                    self.buffers.insert(name.to_owned(), old);
                    self.bind_groups.clear();
                }
            }
        }
        self.clear(buffers::gate);
    }

    pub(super) fn note(&mut self, change: Change) {
        if self.is_gated {
            self.undo.changes.push_back(change);
        }
    }

    pub(super) fn clear_behind_gate(&mut self, buffer: AnyBuffer) {
        let words = (self.allocation(buffer).buffer.size() / 4) as u32;
        self.with_alias(buffer, buffers::target_words.untyped(), |compute| {
            compute.run_with(kernels::fill::clear_words, words.div_ceil(4), [words, 0, 0]);
        });
    }

    pub(super) fn write_behind_gate(&mut self, buffer: AnyBuffer, bytes: &[u8]) -> Result<()> {
        let (staged, words) = (buffers::staged_words.untyped(), bytes.len() / 4);
        self.reserve(staged, words)?;
        self.upload(staged, 0, bytes);
        self.with_alias(buffer, buffers::target_words.untyped(), |compute| {
            compute.run(kernels::fill::copy_words, words as u32);
        });
        Ok(())
    }
}
