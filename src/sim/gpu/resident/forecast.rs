//! What the last steps have needed, and so what is recorded for the next. Too little costs a wait, and too much
//! costs dispatches that do nothing.

use serde::{Deserialize, Serialize};

use super::layout::TieCounters;
use crate::sim::{
    gpu::{
        impact::sizes::Sizes,
        layout::{COLOUR_SLOTS, Counters, MAX_SHARED_COLOUR_SIZE, MAX_SMALL_COLOUR_SIZE},
        stress::layout::StressCounters,
    },
    rules::{COLOURS, OVERFLOW},
};

/// What has not been needed for so many steps is no longer expected.
const MEMORY: u32 = 24;
/// A step's dispatches follow the colours of so many steps before. The host always knows those in time.
pub const COLOUR_LAG: usize = 8;

/// The most that was needed in the last steps.
#[derive(Clone, Copy, Default)]
pub struct Recent {
    most: u32,
    /// The first step in which that is forgotten.
    until: u32,
}

#[derive(Default)]
pub struct Forecast {
    /// The nodes, bonds and contacts of a lattice.
    room: [Recent; 3],
    pub time_steps: Recent,
    grid_levels: Recent,
    /// The first step in which no large cluster is expected out of its turn.
    urgent_until: u32,
    /// The first step in which a split of its own is not expected to have anything to do.
    pub cuts_until: u32,
    overflow: Recent,
    pub bars: u32,
    pub is_at_rest: bool,
}

/// Where each colour's constraints started in the last steps. That chooses the colour's kernel, and two kernels may
/// round differently. So it is saved, and does not depend on when the host has read it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Colours([Vec<u32>; COLOUR_LAG]);

impl Recent {
    fn learn(&mut self, step: u32, needed: u32) {
        if needed >= self.most || step >= self.until {
            (self.most, self.until) = (needed, step + MEMORY);
        }
    }

    /// Any need keeps it up. What has been needed falls back slowly.
    fn learn_slowly(&mut self, step: u32, needed: u32) {
        if needed > 0 {
            (self.most, self.until) = (needed.max(self.most - self.most / 16), step + MEMORY);
        } else if step >= self.until {
            self.most = 0;
        }
    }

    pub fn most(self) -> u32 {
        self.most
    }
}

impl Forecast {
    pub fn room(&self) -> Sizes {
        let [nodes, bonds, contacts] = self.room.map(Recent::most);
        Sizes {
            nodes,
            bonds,
            contacts,
        }
    }

    pub fn learn_lattice(&mut self, step: u32, room: Sizes, time_steps: u32) {
        for (own, needed) in self
            .room
            .iter_mut()
            .zip([room.nodes, room.bonds, room.contacts])
        {
            own.learn_slowly(step, needed);
        }
        self.time_steps
            .learn(step, if room.nodes > 0 { time_steps } else { 0 });
    }

    pub fn learn_large_clusters(&mut self, step: u32, counters: &StressCounters) {
        self.grid_levels.learn(step, counters.grid_levels);
        if counters.is_urgent != 0 {
            self.urgent_until = step + COLOUR_LAG as u32;
        }
    }

    /// The levels that large clusters get dispatches for.
    pub fn grid_levels(&self, step: u32, is_their_turn: bool) -> u32 {
        self.grid_levels.most * u32::from(is_their_turn || step < self.urgent_until)
    }

    pub fn learn_cuts(&mut self, step: u32) {
        self.cuts_until = step + MEMORY;
    }

    pub fn learn_bars(&mut self, counters: &TieCounters) {
        if counters.bars > self.bars - self.bars / 4 {
            self.bars = 2 * counters.bars + 256;
        }
    }

    pub fn learn_overflow(&mut self, steps: u64, counters: &Counters) {
        self.overflow
            .learn_slowly(steps as u32, size_of(OVERFLOW, &counters.colour_starts));
    }

    pub fn has_overflow(&self) -> bool {
        self.overflow.most > 0
    }
}

impl Colours {
    pub fn expected(&self, steps: u64) -> [u32; COLOUR_SLOTS as usize] {
        let starts = &self.0[steps as usize % COLOUR_LAG];
        (starts[..].try_into()).unwrap_or([0; COLOUR_SLOTS as usize])
    }

    pub fn learn(&mut self, steps: u64, counters: &Counters) {
        self.0[steps as usize % COLOUR_LAG] = counters.colour_starts.to_vec();
    }

    /// Expects a step's own colours from now on, if one of them is too large to share a dispatch.
    pub fn make_suit(&mut self, steps: u64, counters: &Counters) {
        let (expected, found) = (self.expected(steps), &counters.colour_starts);
        let is_too_large = |colour| {
            size_of(colour, &expected) <= MAX_SMALL_COLOUR_SIZE
                && size_of(colour, found) > MAX_SHARED_COLOUR_SIZE
        };
        if (0..COLOURS).any(is_too_large) {
            self.0.fill(found.to_vec());
        }
    }
}

fn size_of(colour: u32, starts: &[u32]) -> u32 {
    starts[colour as usize + 1] - starts[colour as usize]
}
