//! The solve stage of a step (`shaders/solve`): solves the contacts and joints, moves the bodies,
//! and puts resting islands to sleep.

mod ambient;
mod guides;
pub mod joints;
mod plan;

use glam::Vec3;

use self::plan::{Over, Plan};
use super::{GpuSolver, buffers, collide::top_level, kernels, layout::COLOUR_SLOTS};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, Compute, Kernel, untyped},
    sim::{
        rules::{COLOURS, MASS_SCALING_ROUNDS, OVERFLOW, STEPS_PER_SLEEP_CHECK},
        solve::ambient::Ambient,
    },
};

/// Constraint buffers that are aliased onto the previous step's contacts, by `swap_aliased`.
const ALIASED_CONSTRAINT_BUFFERS: [AnyBuffer; 3] =
    untyped![buffers: constraints, constraint_points, constraint_impulses];
/// Constraint buffers that have memory of their own.
pub const ALLOCATED_CONSTRAINT_BUFFERS: [AnyBuffer; 4] =
    untyped![buffers: warm_starts, landing_gaps, stacking_pairs, overflow_active];

/// The kernels of one kind of sweep over the contact constraints.
struct Sweep {
    colour: Kernel,
    small_colours: Kernel,
    overflow: [Kernel; 2],
}

macro_rules! sweep {
    ($shader:ident) => {
        Sweep {
            colour: kernels::$shader::solve_colour,
            small_colours: kernels::$shader::solve_small_colours,
            overflow: [
                kernels::$shader::count_splits,
                kernels::$shader::solve_overflow,
            ],
        }
    };
}

const BIASED_SWEEP: Sweep = sweep!(biased);
const RELAX_SWEEP: Sweep = sweep!(relax);
const RESTITUTION_SWEEP: Sweep = sweep!(restitution);

/// The passes of `joints.wgsl`, in the order of its constants.
#[derive(Clone, Copy, PartialEq)]
enum JointPass {
    WarmStart,
    Biased,
    Relax,
}

impl GpuSolver {
    /// Records the rest of the step, after colouring. It expects the colours to start at `starts`.
    pub(super) fn solve(
        &mut self,
        ambient: &Ambient,
        (starts, has_overflow): ([u32; COLOUR_SLOTS as usize], bool),
    ) -> Result<()> {
        let plan = Plan {
            starts,
            has_overflow,
            bodies: self.body_slots(),
            joints: self.joint_counts,
            guided_pieces: self.guides.pieces.len() as u32,
        };
        self.swap_aliased();
        self.reserve_constraints()?;

        self.compute.stage("prepare");
        plan.record(&mut self.compute)?;
        plan.prepare(&mut self.compute, self.world.up != Vec3::ZERO);
        let has_external_forces = !ambient.is_calm();
        if has_external_forces {
            self.find_external_forces(ambient, &plan);
        }

        let compute = &mut self.compute;
        compute.stage("solve");
        for _ in 0..self.settings.substeps {
            plan.substep(compute, has_external_forces);
        }
        if self.has_restitution {
            plan.sweep(compute, &RESTITUTION_SWEEP);
        }

        compute.stage("finish");
        plan.run(compute, kernels::store::store_impulses, Over::Constraints);
        let levels = [top_level(self.counts.ground_hull), 0, 0];
        plan.run_with(
            compute,
            kernels::scenery_guard::stop_at_scenery,
            Over::Bodies,
            levels,
        );
        plan.run(compute, kernels::integrate::end_step, Over::Bodies);
        if self.settings.sleep
            && self
                .state
                .steps
                .is_multiple_of(STEPS_PER_SLEEP_CHECK.into())
        {
            plan.sleep(compute);
        }
        self.swap_aliased();
        Ok(())
    }

    /// The previous step's contacts are not needed once this step's are found, so the constraints
    /// use their memory. A second call gives it back.
    fn swap_aliased(&mut self) {
        let compute = &mut self.compute;
        compute.swap_memory(buffers::constraints, buffers::old_manifolds);
        compute.swap_memory(buffers::constraint_points, buffers::old_points);
        compute.swap_memory(buffers::constraint_impulses, buffers::old_impulses);
    }

    /// Whether the previous step's contacts have the memory for as many constraints as there can be.
    pub(super) fn has_room_for_constraints(&self) -> bool {
        let old = untyped![buffers: old_manifolds, old_points, old_impulses];
        (old.into_iter())
            .all(|buffer| self.compute.length(buffer) >= self.state.capacity.contacts as usize)
    }

    fn reserve_constraints(&mut self) -> Result<()> {
        let capacity = self.counts.contact_capacity as usize;
        (ALLOCATED_CONSTRAINT_BUFFERS
            .into_iter()
            .chain(ALIASED_CONSTRAINT_BUFFERS))
        .try_for_each(|buffer| self.compute.reserve(buffer, capacity))
    }
}

impl Plan {
    fn prepare(&self, compute: &mut Compute, has_gravity: bool) {
        compute.clear(buffers::stack_loads);
        self.run(
            compute,
            kernels::prepare::prepare_constraints,
            Over::Constraints,
        );
        if has_gravity {
            for round in 0..MASS_SCALING_ROUNDS {
                self.run_with(
                    compute,
                    kernels::mass_scaling::propagate_loads,
                    Over::Constraints,
                    [round, 0, 0],
                );
            }
        }
        self.run(compute, kernels::integrate::begin_step, Over::Bodies);
        self.run(compute, kernels::chains::begin_chains, Over::Pins);
        self.run(compute, kernels::joints::begin_joints, Over::Joints);
    }

    /// One substep of the soft step (Catto, Solver2D, 2024).
    fn substep(&self, compute: &mut Compute, has_external_forces: bool) {
        use JointPass::{Biased, Relax, WarmStart};
        self.integrate_velocities(compute, has_external_forces);
        self.solve_joints(compute, &[WarmStart, Biased, Biased]);
        self.sweep(compute, &BIASED_SWEEP);
        self.run(
            compute,
            kernels::integrate::integrate_positions,
            Over::Bodies,
        );
        self.solve_joints(compute, &[Relax]);
        self.sweep(compute, &RELAX_SWEEP);
    }

    /// Applies the forces, and warm-starts the contacts.
    fn integrate_velocities(&self, compute: &mut Compute, has_external_forces: bool) {
        let args = [has_external_forces.into(), 0, 0];
        self.run_with(
            compute,
            kernels::integrate::integrate_velocities,
            Over::Bodies,
            args,
        );
        self.run_on_overflow(compute, &[kernels::integrate::warm_start_overflow]);
    }

    /// Runs passes over all joints, and then solves the chains.
    fn solve_joints(&self, compute: &mut Compute, passes: &[JointPass]) {
        for &pass in passes.iter().filter(|_| self.joints.joints > 0) {
            self.run_with(
                compute,
                kernels::joints::solve_joints,
                Over::Joints,
                [pass as u32, 0, 0],
            );
            self.run(
                compute,
                kernels::integrate::apply_accumulators,
                Over::Bodies,
            );
        }
        if self.joints.chains > 0 {
            let use_bias = passes.contains(&JointPass::Biased);
            self.run_with(
                compute,
                kernels::chains::solve_chains,
                Over::Chains,
                [use_bias.into(), 0, 0],
            );
            self.run(
                compute,
                kernels::integrate::apply_accumulators,
                Over::Bodies,
            );
        }
    }

    /// Each colour gets a dispatch, except that a run of small colours shares one.
    fn sweep(&self, compute: &mut Compute, sweep: &Sweep) {
        let colours = Vec::from_iter(0..COLOURS);
        for run in colours.chunk_by(|&a, &b| !self.is_large(a) && !self.is_large(b)) {
            let (first, end) = (run[0], run[0] + run.len() as u32);
            match self.is_large(first) {
                true => self.run_with(compute, sweep.colour, Over::Colour(first), [first, 0, 0]),
                false => self.run_with(
                    compute,
                    sweep.small_colours,
                    Over::OneWorkgroup,
                    [first, end, 0],
                ),
            }
        }
        self.run_on_overflow(compute, &sweep.overflow);
    }

    /// Runs kernels over the overflow constraints, and applies the Jacobi accumulators that they fill.
    fn run_on_overflow(&self, compute: &mut Compute, passes: &[Kernel]) {
        if self.has_overflow {
            for &kernel in passes {
                self.run(compute, kernel, Over::Colour(OVERFLOW));
            }
            self.run(
                compute,
                kernels::integrate::apply_accumulators,
                Over::Bodies,
            );
        }
    }

    fn sleep(&self, compute: &mut Compute) {
        self.run(compute, kernels::sleep::reset_islands, Over::Bodies);
        self.run(
            compute,
            kernels::sleep::unite_by_contacts,
            Over::Constraints,
        );
        self.run(compute, kernels::sleep::unite_by_joints, Over::Joints);
        self.run(compute, kernels::sleep::mark_awake_islands, Over::Bodies);
        self.run(compute, kernels::sleep::sleep_islands, Over::Bodies);
    }
}
