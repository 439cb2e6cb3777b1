//! The second half of a step: solve the contacts and joints, move the bodies, and put the still ones to sleep.

use super::{
    GpuBackend,
    layout::{BURDEN_ROUNDS, COLOUR_SLOTS, COLOURS, Counters, DORMANT, SHARED, SMALL_COLOUR},
};
use crate::{base::error::Result, gpu::Compute};

const STEPS_BETWEEN_SLEEP_CHECKS: u64 = 8;

/// The last step's contacts are not needed once this step's are found, so rows borrow their room.
const BORROWED: [[&str; 2]; 3] = [
    ["rows", "old_manifolds"],
    ["row_spots", "old_points"],
    ["row_impulses", "old_impulses"],
];
/// Those that have room of their own.
pub const ROW_ARRAYS: [&str; 3] = ["row_pushes", "row_stacking", "row_sharing"];

/// The kernels of one kind of sweep: one colour, the small colours, and the two for shared rows.
struct Sweep([&'static str; 4]);

macro_rules! sweep {
    ($shader:literal) => {
        Sweep([
            concat!($shader, ".one_colour"),
            concat!($shader, ".small_colours"),
            concat!($shader, ".count_sharers"),
            concat!($shader, ".shared_rows"),
        ])
    };
}

/// Where each colour's rows lie, and how many bodies they move.
struct Plan {
    starts: [u32; COLOUR_SLOTS],
    bodies: u32,
    joints: u32,
    drives: u32,
}

/// As in `joints.wgsl`.
#[derive(Clone, Copy)]
enum JointPass {
    WarmStart,
    Push,
    Relax,
}

impl GpuBackend {
    pub(super) fn solve(&mut self, counters: &Counters) -> Result<()> {
        let plan = Plan {
            starts: counters.colour_starts,
            bodies: self.progress.bodies,
            joints: self.working_joints,
            drives: self.drives,
        };
        self.swap_borrowed();
        for name in ROW_ARRAYS.into_iter().chain(BORROWED.map(|names| names[0])) {
            self.compute
                .reserve(name, self.world.contact_capacity as usize)?;
        }
        let compute = &mut self.compute;
        plan.prepare(compute, self.world.up != glam::Vec3::ZERO);

        compute.stage("solve");
        for _ in 0..self.settings.substeps {
            plan.accelerate(compute);
            plan.solve_joints(
                compute,
                &[JointPass::WarmStart, JointPass::Push, JointPass::Push],
            );
            plan.sweep(compute, &sweep!("push"));
            compute.run("integrate.advance", plan.bodies);
            plan.solve_joints(compute, &[JointPass::Relax]);
            plan.sweep(compute, &sweep!("relax"));
        }
        if self.bouncy {
            plan.sweep(compute, &sweep!("bounce"));
        }

        compute.stage("finish");
        compute.run("store.store_impulses", plan.rows());
        compute.run("integrate.end_step", plan.bodies);
        if self.settings.sleep
            && self
                .progress
                .steps
                .is_multiple_of(STEPS_BETWEEN_SLEEP_CHECKS)
        {
            plan.sleep(compute);
        }
        compute.submit();
        self.swap_borrowed();
        Ok(())
    }

    fn swap_borrowed(&mut self) {
        for [borrower, lender] in BORROWED {
            self.compute.swap(borrower, lender);
        }
    }
}

impl Plan {
    fn rows(&self) -> u32 {
        self.starts[DORMANT]
    }

    fn count(&self, colour: usize) -> u32 {
        self.starts[colour + 1] - self.starts[colour]
    }

    fn prepare(&self, compute: &mut Compute, has_gravity: bool) {
        compute.stage("prepare");
        compute.clear("bearings");
        compute.run("prepare.prepare_rows", self.rows());
        if has_gravity {
            for round in 0..BURDEN_ROUNDS {
                compute.run_with("burden.pass_burdens", self.rows(), [round, 0, 0]);
            }
        }
        compute.run("integrate.begin_step", self.bodies);
        compute.run("joints.begin_joints", self.joints);
    }

    fn solve_joints(&self, compute: &mut Compute, passes: &[JointPass]) {
        for &pass in passes.iter().filter(|_| self.joints > 0) {
            compute.run_with("joints.solve_joints", self.joints, [pass as u32, 0, 0]);
            compute.run("integrate.apply_nudges", self.bodies);
        }
    }

    fn accelerate(&self, compute: &mut Compute) {
        compute.run("integrate.accelerate", self.bodies);
        compute.run("integrate.apply_drives", self.drives);
        self.nudge(compute, &["integrate.nudge_by_pushes"]);
    }

    fn sweep(
        &self,
        compute: &mut Compute,
        Sweep([one_colour, small_colours, shared @ ..]): &Sweep,
    ) {
        let is_small = |colour: usize| self.count(colour) <= SMALL_COLOUR;
        let used = Vec::from_iter((0..COLOURS).filter(|&colour| self.count(colour) > 0));
        let follows = |&a: &usize, &b: &usize| is_small(a) && is_small(b) && a + 1 == b;
        for run in used.chunk_by(follows) {
            let (first, end) = (run[0], run[0] + run.len());
            if is_small(first) {
                compute.run_with(small_colours, SMALL_COLOUR, [first as u32, end as u32, 0]);
            } else {
                compute.run_with(one_colour, self.count(first), [self.starts[first], 0, 0]);
            }
        }
        self.nudge(compute, shared);
    }

    /// Runs kernels over the shared rows, and gives their bodies what they leave.
    fn nudge(&self, compute: &mut Compute, kernels: &[&str]) {
        if self.count(SHARED) > 0 {
            for kernel in kernels {
                compute.run_with(kernel, self.count(SHARED), [self.starts[SHARED], 0, 0]);
            }
            compute.run("integrate.apply_nudges", self.bodies);
        }
    }

    fn sleep(&self, compute: &mut Compute) {
        compute.run("sleep.part_islands", self.bodies);
        compute.run("sleep.join_islands", self.rows());
        compute.run("sleep.join_jointed", self.joints);
        compute.run("sleep.mark_restless", self.bodies);
        compute.run("sleep.fall_asleep", self.bodies);
    }
}
