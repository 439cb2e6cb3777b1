//! The solve stage (`shaders/solve`): solves the contacts and joints, moves the bodies, and puts
//! resting islands to sleep.
//!
//! Each moving body gets a slot, and slot 0 stands for all that keeps still. Constraints are solved
//! eight at a time, in batches. They are divided into partitions, each of which is one thread's task.

mod accumulators;
mod ambient;
mod chains;
mod colour;
mod contact;
mod free_rotation;
mod guides;
mod integrate;
mod joints;
mod limits;
mod mass_scaling;
mod prepare;
mod scenery_guard;
mod sleep;
mod solver_bodies;
mod store;
mod sweep;

pub use joints::joint_angle;

use rayon::prelude::*;

use self::{
    accumulators::Accumulators,
    chains::ChainSolver,
    colour::Colouring,
    contact::{BIASED, RELAX, RESTITUTION},
    joints::{JointPass, JointSolver},
    mass_scaling::StackLoad,
    prepare::Partition,
    scenery_guard::SceneryGuard,
    solver_bodies::SolverBodies,
};
use super::{CpuSolver, State, hulls::Hulls};
use crate::sim::{
    rules::{STEPS_PER_SLEEP_CHECK, World},
    solve::ambient::Ambient,
};
pub use joints::JointMemory;
pub use store::ImpulseTotals;

/// The memory of one step, which is kept only to be used again.
#[derive(Default)]
pub struct Solver {
    bodies: SolverBodies,
    colouring: Vec<Colouring>,
    stack_loads: Vec<StackLoad>,
    partitions: Vec<Partition>,
    /// The colours that are in use, each with its number of batches.
    colours: Vec<(usize, usize)>,
    overflow: Accumulators,
    joints: JointSolver,
    chains: ChainSolver,
    has_restitution: bool,
}

impl CpuSolver {
    pub(super) fn solve(&mut self, ambient: &Ambient) {
        let mut external_forces = self.guide_forces(&ambient.targets, 0);
        external_forces.push(self.ambient_forces(ambient));
        let (solver, world, clock) = (&mut self.solver, &self.world, &mut self.clock);
        let State {
            bodies,
            collisions,
            joints,
            joint_memories,
            impulse_totals,
            steps,
            ..
        } = &mut self.state;
        clock.start();
        solver.bodies.assign_slots(collisions, bodies);
        bodies
            .stale_blocks
            .copy_from_slice(&collisions.moving_blocks);
        let (mut blocks, poses, bvh) = collisions.split_for_solve();
        let mut groups = solver.partition(&mut blocks);
        solver.colour(&mut groups);
        clock.lap("colouring");

        solver.begin_step(bodies, &self.hulls, world);
        solver.prepare_contacts(&mut groups, (&self.hulls.list, poses, bodies), world);
        solver.scale_masses(bodies, world);
        for forces in &external_forces {
            solver.bodies.add_external_forces(forces, world);
        }
        (solver.joints).prepare(joints, joint_memories, &solver.bodies, bodies);
        solver
            .chains
            .prepare(joints, joint_memories, &solver.bodies, bodies);
        solver.warm_start();
        clock.lap("prepare");

        for substep in 1..=self.settings.substeps {
            solver.substep(world, substep == self.settings.substeps);
        }
        if solver.has_restitution {
            solver.sweep::<RESTITUTION>(world, false);
        }
        clock.lap("solve");

        solver.store_impulses(&mut groups, impulse_totals, &self.hulls);
        solver
            .joints
            .store(joints, joint_memories, &solver.bodies, bodies, world);
        solver.chains.store(joint_memories, world);
        let guard = SceneryGuard {
            bvh,
            poses,
            hulls: &self.hulls,
            joints,
            world,
            origin: self.settings.origin,
        };
        let may_sleep = solver.end_step(bodies, &guard);
        clock.lap("finish");
        if self.settings.sleep && may_sleep && steps.is_multiple_of(STEPS_PER_SLEEP_CHECK.into()) {
            solver.sleep(bodies, joints);
            clock.lap("sleep");
        }
        *steps += 1;
    }
}

impl Solver {
    pub fn new(hulls: &Hulls, body_count: usize) -> Self {
        Self {
            bodies: SolverBodies::new(body_count),
            has_restitution: (hulls.list.iter()).any(|hull| hull.surface.restitution > 0.0),
            ..Self::default()
        }
    }

    pub fn colour_count(&self) -> usize {
        self.colours.len()
    }

    #[cfg(test)]
    pub fn colour_only(&mut self, collisions: &mut super::Collisions, bodies: &super::Bodies) {
        self.bodies.assign_slots(collisions, bodies);
        let mut blocks = collisions.split_for_solve().0;
        let mut groups = self.partition(&mut blocks);
        self.colour(&mut groups);
        for (partition, group) in self.partitions.iter_mut().zip(&mut groups) {
            partition.sort_by_colour(group, &self.colouring, false);
        }
    }

    /// One substep of the soft step (Catto, Solver2D, 2024).
    fn substep(&mut self, world: &World, is_last: bool) {
        use JointPass::{Biased, Relax, WarmStart};
        self.bodies.integrate_velocities(world);
        for pass in [WarmStart, Biased, Biased] {
            self.joints.solve(pass, &mut self.bodies, world);
        }
        self.chains.solve(true, &mut self.bodies, world);
        self.sweep::<BIASED>(world, false);
        self.bodies.integrate_positions(world);
        self.joints.solve(Relax, &mut self.bodies, world);
        self.chains.solve(false, &mut self.bodies, world);
        self.sweep::<RELAX>(world, !is_last);
    }
}

/// The least number of items in each task of a loop that has `work` batches to do in all. A short
/// loop is done sooner than another thread could take a part of it.
fn min_task_len(work: usize) -> usize {
    const MIN_BATCHES_FOR_THREADS: usize = 24;
    if work < MIN_BATCHES_FOR_THREADS {
        usize::MAX
    } else {
        1
    }
}

/// The least number of bodies in each task of a loop over them.
const MIN_SLOTS_PER_TASK: usize = 512;

/// Makes a list `count` long, with every item at its default.
fn reset<T: Default + Send>(list: &mut Vec<T>, count: usize) {
    let defaults = (0..count).into_par_iter().map(|_| T::default());
    (defaults.with_min_len(4 * MIN_SLOTS_PER_TASK)).collect_into_vec(list);
}
