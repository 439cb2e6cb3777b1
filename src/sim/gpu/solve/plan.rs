//! The solver's dispatches, which are indirect (`plan.wgsl`).
//!
//! The host records them from the colours of the last step, and the device sizes them. If the contacts
//! had no room, or do not suit those dispatches, all are empty, and the step is recorded again.

use bytemuck::Zeroable;

use super::joints::JointCounts;
use crate::{
    base::error::Result,
    gpu::{Compute, Kernel},
    sim::{
        gpu::{
            buffers, kernels,
            layout::{ALL_CONSTRAINTS, COLOUR_SLOTS, Dispatch, MAX_SMALL_COLOUR_SIZE, SLEEPING},
        },
        rules::COLOURS,
    },
};

/// What a kernel has a thread for.
#[derive(Clone, Copy)]
pub enum Over {
    /// The constraints of a colour, or `OVERFLOW`.
    Colour(u32),
    Constraints,
    Bodies,
    Joints,
    Chains,
    Pins,
    GuidedPieces,
    OneWorkgroup,
}

pub struct Plan {
    /// Where each colour's constraints are expected to start.
    pub starts: [u32; COLOUR_SLOTS as usize],
    pub has_overflow: bool,
    pub bodies: u32,
    pub joints: JointCounts,
    pub guided_pieces: u32,
}

impl Plan {
    /// The slot in `buffers::dispatches`, and the number of threads. That of constraints is only a guess.
    fn slot(&self, over: Over) -> (u32, u32) {
        let after = |place: u32, threads| (ALL_CONSTRAINTS + place, threads);
        match over {
            Over::Colour(colour) => (colour, self.size(colour).max(1)),
            Over::Constraints => after(0, self.starts[SLEEPING as usize].max(1)),
            Over::Bodies => after(1, self.bodies),
            Over::Joints => after(2, self.joints.joints),
            Over::Chains => after(3, self.joints.chains),
            Over::Pins => after(4, self.joints.pins),
            Over::GuidedPieces => after(5, self.guided_pieces),
            Over::OneWorkgroup => after(6, 1),
        }
    }

    fn size(&self, colour: u32) -> u32 {
        self.starts[colour as usize + 1] - self.starts[colour as usize]
    }

    /// Whether a colour is worth dispatches of its own.
    pub fn is_large(&self, colour: u32) -> bool {
        self.size(colour) > MAX_SMALL_COLOUR_SIZE
    }

    /// Has the device size the dispatches. It comes after colouring.
    pub fn record(&self, compute: &mut Compute) -> Result<()> {
        use Over::{Bodies, Chains, GuidedPieces, Joints, OneWorkgroup, Pins};
        let slots = self.slot(OneWorkgroup).0 + 1;
        let mut dispatches = vec![Dispatch::zeroed(); slots as usize];
        for over in [Bodies, Joints, Chains, Pins, GuidedPieces, OneWorkgroup] {
            let (slot, threads) = self.slot(over);
            dispatches[slot as usize].count = threads;
        }
        compute.write(buffers::dispatches, &dispatches)?;
        let large = (0..COLOURS).filter(|&colour| self.is_large(colour));
        let args = [
            large.map(|colour| 1 << colour).sum(),
            self.has_overflow.into(),
            0,
        ];
        compute.run_with(kernels::plan::plan_dispatches, slots, args);
        Ok(())
    }

    pub fn run(&self, compute: &mut Compute, kernel: Kernel, over: Over) {
        self.run_with(compute, kernel, over, [0; 3]);
    }

    pub fn run_with(&self, compute: &mut Compute, kernel: Kernel, over: Over, args: [u32; 3]) {
        self.run_part(compute, kernel, (over, self.slot(over).1), args);
    }

    /// Runs a kernel that looks at no more than the first `threads`.
    pub fn run_part(
        &self,
        compute: &mut Compute,
        kernel: Kernel,
        (over, threads): (Over, u32),
        args: [u32; 3],
    ) {
        let slot = self.slot(over).0 as usize;
        compute.run_indirect(kernel, (buffers::dispatches, slot), threads, args);
    }
}
