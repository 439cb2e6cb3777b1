//! The sustained load's stage in shaders (`shaders/stress`), for a large model.
//!
//! The device samples the loads, chooses the clusters that are due, solves those of every size together, and
//! cuts the bonds that fail. The next lattice splits what has been cut. The host only learns whether anything
//! is left to solve, so that it can spare the dispatches.

mod dispatches;
mod inputs;
pub mod layout;
pub mod sizes;

use serde::{Deserialize, Serialize};

use self::{
    dispatches::{Recorder, grid_levels_for},
    layout::{JointLoad, LoadInputs, StressCounters, buffers, kernels::samples},
};
use super::GpuBackend;
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, untyped},
    sim::{
        direct::ExternalLoads,
        impact::ImpactContext,
        rules::breaking::{MAX_ROUNDS, SAMPLES_PER_PERIOD},
        stress::Loads,
    },
};

/// The buffers that outlast a step.
pub const PERSISTENT_BUFFERS: [AnyBuffer; 5] = untyped![buffers: cluster_records, crack_records, piece_loads, piece_utilisations, load_samples];

/// The host's part of what one step leaves to the next.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LoadState {
    /// Whether the device has taken over from the host's solver, which it does in the first step.
    pub has_begun: bool,
    pub may_be_pending: bool,
    loads_have_changed: bool,
    next_large_step: u32,
    /// Whether the stage has run, and the host has yet to read what it has done.
    pub is_unread: bool,
    /// Rounds that small clusters go without, so that a test can see the first.
    #[cfg(test)]
    pub dropped_rounds: usize,
}

impl LoadState {
    pub fn learn(&mut self, counters: &StressCounters) {
        if std::mem::take(&mut self.is_unread) {
            self.may_be_pending |= counters.is_pending != 0;
            self.next_large_step = !counters.next_large_step;
        }
    }
}

impl GpuBackend {
    pub(super) fn solve_due_clusters(
        &mut self,
        loads: &ExternalLoads,
        steps: u64,
        context: &ImpactContext,
    ) -> Result<()> {
        let (steps, state) = (steps as u32, &mut self.impacts().state.loads);
        let loads_have_changed = std::mem::take(&mut state.loads_have_changed)
            || loads.forces.is_some()
            || !loads.inertial.is_empty();
        if !std::mem::take(&mut state.may_be_pending) && !loads_have_changed {
            return Ok(());
        }
        state.is_unread = true;
        let rounds = MAX_ROUNDS;
        #[cfg(test)]
        let rounds = rounds - state.dropped_rounds;
        let mut grid_levels = 0;
        if loads.is_sudden || steps >= state.next_large_step {
            let sizes =
                (context.clusters.breakable()).map(|id| context.clusters.get(id).pieces.len());
            grid_levels = grid_levels_for(sizes.max().unwrap_or(0) as u32);
        }
        let pieces = self.counts.ground_body;
        let inputs = LoadInputs {
            steps,
            period: context.sustained.steps_per_period() as u32,
            is_sudden: loads.is_sudden.into(),
            grid_levels,
            max_problems: sizes::max_problems(pieces),
            max_blocks: sizes::max_blocks(pieces),
        };
        self.write_impact_inputs(0, false, context)?;
        self.compute.write(buffers::load_inputs, &[inputs])?;
        self.compute.reserve_sort(pieces)?;
        self.compute.reserve_scan(pieces + 1)?;
        self.compute.stage("stress");
        self.write_external_loads(loads, context.model)?;
        let mut recorder = Recorder {
            compute: &mut self.compute,
            pieces,
            bodies: self.state.bodies,
            grid_levels,
        };
        recorder.solve_due_clusters(loads_have_changed, rounds as u32);
        Ok(())
    }

    /// Begins sample `index` of a period, from the contacts of the step that has just been solved.
    pub(super) fn sample_contacts(&mut self, index: usize, contacts: u32) {
        let compute = &mut self.compute;
        compute.stage("stress");
        compute.clear(buffers::load_sums);
        for pass in [0, 1] {
            compute.run_with(samples::add_contact_loads, contacts, [pass, 0, 0]);
        }
        compute.run_with(
            samples::store_samples,
            self.counts.ground_body,
            [index as u32, 0, 0],
        );
    }

    pub(super) fn add_joint_loads(&mut self, index: usize, of_joints: &Loads) -> Result<()> {
        let records = of_joints.iter().map(|(piece, load)| JointLoad {
            force: load.linear.as_vec3(),
            piece: piece.0,
            torque: load.angular.as_vec3(),
            padding: [0],
        });
        let compute = &mut self.compute;
        compute.stage("stress");
        compute.write(buffers::joint_loads, &Vec::from_iter(records))?;
        compute.run_with(
            samples::add_joint_loads,
            of_joints.len() as u32,
            [index as u32, 0, 0],
        );
        if index + 1 == SAMPLES_PER_PERIOD {
            compute.run(samples::take_medians, self.counts.ground_body);
            compute.run(samples::end_period, self.state.bodies);
            self.impacts().state.loads.loads_have_changed = true;
        }
        Ok(())
    }
}

#[test]
fn the_shaders_translate_and_match_the_host() {
    layout::SHADERS
        .iter()
        .for_each(crate::gpu::assert_translates);
    crate::gpu::assert_layouts(&layout::SHADERS, layout::LAYOUTS);
    crate::gpu::assert_handles(&layout::SHADERS, buffers::ALL, layout::kernels::ALL);
}
