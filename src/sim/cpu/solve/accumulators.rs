//! Jacobi accumulators (`accumulators.wgsl`): the changes that many constraints make to one body at
//! once. Each end of a constraint writes a row of its own, and each body sums its rows in a fixed
//! order.

use rayon::prelude::*;

use super::{MIN_SLOTS_PER_TASK, min_task_len};
use crate::sim::cpu::lanes::{LANES, Lanes};

#[derive(Default)]
pub struct Accumulators {
    /// The rows of each group of constraints. A group is one thread's task.
    rows: Vec<Vec<Lanes>>,
    /// The ends that have a dynamic body, in order.
    ends: Vec<End>,
    /// Where the ends of each run of `MIN_SLOTS_PER_TASK` slots start.
    starts: Vec<usize>,
}

#[derive(Clone, Copy)]
struct End {
    slot: u32,
    group: u32,
    row: u32,
}

impl Accumulators {
    /// Takes the slot of each row in each group. Rows with slot 0 are never summed.
    pub fn connect(&mut self, groups: Vec<Vec<u32>>) {
        self.rows.resize_with(groups.len(), Vec::new);
        for (rows, slots) in self.rows.iter_mut().zip(&groups) {
            rows.resize(slots.len(), Lanes::ZERO);
        }
        let work = groups.iter().map(Vec::len).sum::<usize>() / (8 * LANES);
        let groups = groups
            .par_iter()
            .enumerate()
            .with_min_len(min_task_len(work));
        self.ends.clear();
        self.ends.par_extend(groups.flat_map_iter(|(group, slots)| {
            let group = group as u32;
            let ends = (0..)
                .zip(slots)
                .map(move |(row, &slot)| End { slot, group, row });
            ends.filter(|end| end.slot != 0)
        }));
        // A batch has the rows of its lanes' `a` and then those of their `b`. Sums go lane by lane,
        // so that they do not depend on where one batch ends and the next begins.
        let lanes = LANES as u32;
        let order = |end: &End| (end.row / (2 * lanes) * lanes + end.row % lanes, end.row);
        (self.ends).par_sort_unstable_by_key(|end| (end.slot, end.group, order(end)));
        let runs = self
            .ends
            .last()
            .map_or(0, |end| end.slot as usize / MIN_SLOTS_PER_TASK + 1);
        let start = |run: usize| {
            (self.ends).partition_point(|end| (end.slot as usize) < run * MIN_SLOTS_PER_TASK)
        };
        self.starts = (0..=runs).map(start).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Lets each group write its rows.
    pub fn fill<G: Send>(&mut self, groups: &mut [G], write: impl Fn(&mut G, &mut [Lanes]) + Sync) {
        let tasks = groups.par_iter_mut().zip(&mut self.rows);
        (tasks.with_min_len(min_task_len(self.ends.len() / (2 * LANES))))
            .for_each(|(group, rows)| write(group, rows));
    }

    /// Calls `apply` for each body that has rows, with its slot, its row of `target` and their sum.
    pub fn apply(&self, target: &mut [Lanes], apply: impl Fn(usize, &mut Lanes, Lanes) + Sync) {
        let tasks = target
            .par_chunks_mut(MIN_SLOTS_PER_TASK)
            .zip(self.starts.par_windows(2));
        (tasks.with_min_len(min_task_len(self.ends.len() / (8 * LANES)))).for_each(
            |(target, range)| {
                for ends in self.ends[range[0]..range[1]].chunk_by(|a, b| a.slot == b.slot) {
                    let (slot, mut sum) = (ends[0].slot as usize, Lanes::ZERO);
                    for end in ends {
                        sum += self.rows[end.group as usize][end.row as usize];
                    }
                    apply(slot, &mut target[slot % MIN_SLOTS_PER_TASK], sum);
                }
            },
        );
    }

    pub fn add_to(&self, target: &mut [Lanes]) {
        self.apply(target, |_, row, sum| *row += sum);
    }
}
