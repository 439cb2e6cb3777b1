//! Colours the contacts (`colour.wgsl`), and sorts them by colour.

use super::Forecast;
use crate::sim::gpu::{
    GpuSolver, buffers, kernels,
    layout::{COLOUR_SLOTS, Counters, PAIR_BITS},
};

/// These rounds are enough for the new contacts of an ordinary step.
const MIN_ROUNDS: u32 = 8;
/// A round's number has to fit above the pair's index in a priority.
const MAX_ROUNDS: u32 = (1 << (32 - PAIR_BITS)) - 2;
/// A step runs this many more rounds than the last one needed.
const SPARE_ROUNDS: u32 = 3;

impl Forecast {
    pub fn learn_colours(&mut self, counters: &Counters) {
        if counters.coloured == counters.uncoloured {
            // A second call needs few rounds, which says nothing of the next step.
            self.colouring_rounds =
                (counters.colouring_rounds).max(self.colouring_rounds.saturating_sub(1));
            self.colour_starts = counters.colour_starts;
        } else {
            self.colouring_rounds = 2 * self.planned_rounds();
        }
    }

    fn planned_rounds(&self) -> u32 {
        (self.colouring_rounds + SPARE_ROUNDS).clamp(MIN_ROUNDS, MAX_ROUNDS)
    }
}

impl GpuSolver {
    /// If the rounds are too few, another call goes on. The colours are those of a greedy colouring in
    /// order of priority, however many calls it takes.
    pub(in crate::sim::gpu) fn colour(&mut self, spare_rounds: u32) {
        let (contacts, compute) = (self.counts.contact_capacity, &mut self.compute);
        compute.stage("colouring");
        compute.clear(buffers::body_colouring);
        compute.run(kernels::colour::count_contacts, contacts);
        compute.run(kernels::colour::keep_colours, contacts);
        for round in 0..MAX_ROUNDS.min(self.forecast.planned_rounds() + spare_rounds) {
            compute.run_with(kernels::colour::assign_colours, contacts, [round, 0, 0]);
        }
        compute.run(kernels::colour::make_keys, contacts);
        let stride = compute.sort(contacts, COLOUR_SLOTS.ilog2() + 1);
        let args = [stride, 0, 0];
        compute.run_with(kernels::colour::store_colour_starts, COLOUR_SLOTS, args);
    }
}
