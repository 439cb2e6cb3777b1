//! The dispatches that solve a step's due clusters, in order. The host does not know which those are, and a
//! kernel that has no problem left to work on does nothing.

use super::layout::{
    COARSENING_RATIO, COARSENING_STAGES, ITERATIONS_PER_SOLVE, JUDGING_STAGES, K_CYCLE_LEVELS,
    OVER_SMALL, OVER_TAILS, OVER_TEAMS, TEAM_SIZE, buffers,
    kernels::{failure, iteration, levels, schedule, structure},
};
use crate::gpu::{Compute, Kernel};

/// The kinds of step on a coarse level, as `cycle.wgsl` has them.
const FIRST_STEP: u32 = 0;
const CONJUGATE: u32 = 2;

pub struct Recorder<'a> {
    pub compute: &'a mut Compute,
    pub pieces: u32,
    pub grid_levels: u32,
}

impl Recorder<'_> {
    pub fn solve_due_clusters(&mut self, rounds: u32) {
        self.begin_problems();
        (1..=rounds).for_each(|round| self.solve_small(round));
        if self.grid_levels > 0 {
            self.solve_large();
        }
        self.compute.run(schedule::find_pending, self.pieces);
    }

    /// There are as many slots for bodies as there are pieces.
    fn begin_problems(&mut self) {
        let (pieces, compute) = (self.pieces, &mut *self.compute);
        compute.scan(pieces + 1);
        compute.run(schedule::begin_problems, pieces);
        compute.run(schedule::key_nodes, pieces);
        compute.sort(pieces, pieces.ilog2() + 1);
        compute.run(schedule::number_nodes, pieces);
    }

    /// `threads` is about how many have work, by which submissions are kept short.
    fn run(&mut self, kernel: Kernel, slot: u32, threads: u32, [x, y]: [u32; 2]) {
        let sizes = (buffers::stress_dispatches, slot as usize);
        (self.compute).run_indirect(kernel, sizes, threads.max(TEAM_SIZE), [x, y, slot]);
    }

    /// Runs a kernel on one level of the large problems.
    fn run_at(&mut self, kernel: Kernel, depth: u32, y: u32) {
        let nodes = self.pieces / COARSENING_RATIO.pow(depth);
        self.run(kernel, OVER_TEAMS, nodes, [depth, y]);
    }

    fn solve_small(&mut self, round: u32) {
        for kernel in [
            structure::begin_small,
            structure::make_springs,
            levels::build_tail,
            iteration::solve_small,
            failure::judge,
        ] {
            self.run(kernel, OVER_SMALL, self.pieces, [round, 0]);
        }
    }

    /// Large clusters get one round in a step.
    fn solve_large(&mut self) {
        for kernel in [
            structure::make_large_links,
            structure::make_large_loads,
            structure::make_springs,
        ] {
            self.run(kernel, OVER_TEAMS, self.pieces, [1, 0]);
        }
        for depth in 0..self.grid_levels {
            self.run_at(levels::prepare_large_level, depth, 0);
            for stage in 0..COARSENING_STAGES {
                self.run_at(levels::coarsen_large_level, depth, stage);
            }
        }
        self.run(levels::build_tail, OVER_TAILS, 0, [0; 2]);
        for number in 0..=ITERATIONS_PER_SOLVE {
            if number > 0 {
                self.cycle(0, 0);
            }
            self.run_at(iteration::apply_large_stiffness, 0, number);
            self.run_at(iteration::take_large_step, 0, number);
            self.run(
                iteration::test_large_convergence,
                OVER_TEAMS,
                0,
                [0, number],
            );
        }
        for stage in 0..JUDGING_STAGES {
            self.run(failure::judge, OVER_TEAMS, self.pieces, [1, stage]);
        }
    }

    /// `halfway` has a bit for each level above that has taken the first of its two steps.
    fn cycle(&mut self, depth: u32, halfway: u32) {
        self.run_at(iteration::restrict_large, depth, 0);
        self.correct(depth + 1, halfway);
        if depth == 0 {
            self.run_at(iteration::prolong_large, depth, 0);
            self.run_at(iteration::postsmooth_large, depth, 0);
        } else {
            self.run_at(iteration::prolong_and_postsmooth_large, depth, 0);
        }
    }

    fn correct(&mut self, depth: u32, halfway: u32) {
        if depth == self.grid_levels {
            return self.run(iteration::cycle_large_tail, OVER_TAILS, 0, [halfway, 0]);
        }
        if K_CYCLE_LEVELS >> depth & 1 == 0 {
            return self.cycle(depth, halfway);
        }
        for (step, halfway) in [(FIRST_STEP, halfway), (CONJUGATE, halfway | 1 << depth)] {
            self.cycle(depth, halfway);
            self.run_at(iteration::apply_large_stiffness, depth, step);
            self.run_at(iteration::take_large_coarse_step, depth, step);
        }
    }
}
