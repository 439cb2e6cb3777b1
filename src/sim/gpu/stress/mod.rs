//! The sustained load's stage in shaders (`shaders/stress`), for a large model.
//!
//! The device samples the loads, chooses the clusters that are due, solves those of every size together, and cuts
//! the bonds that fail. The next lattice splits what has been cut.

mod dispatches;
pub mod layout;
pub mod sizes;

use glam::Vec3;

use self::{
    dispatches::Recorder,
    layout::{
        LoadInputs, buffers,
        kernels::{samples, schedule},
    },
};
use super::{
    GpuSolver,
    resident::{self, Gate, layout::kernels::gates},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, untyped},
    sim::{
        direct::ExternalLoads,
        rules::breaking::{MAX_ROUNDS, SAMPLES_PER_PERIOD},
    },
};

/// The buffers that outlast a step.
pub const PERSISTENT_BUFFERS: [AnyBuffer; 5] = untyped![buffers: cluster_records, crack_records, piece_loads, piece_utilisations, load_samples];

/// Large clusters that are not urgent get this many turns in a period of sampling.
const TURNS_PER_PERIOD: u32 = 2;
/// Loads change only while something moves, so sampling ends once a whole period has been at rest.
const MAX_QUIET_SAMPLES: u32 = 2 * SAMPLES_PER_PERIOD as u32;

/// A step's `ExternalLoads`.
pub struct LoadChanges {
    shaking: Option<Vec3>,
    has_forces: bool,
    is_sudden: bool,
}

impl LoadChanges {
    pub fn new(loads: &ExternalLoads) -> Self {
        Self {
            shaking: loads.shaking.map(|own| own.as_vec3()),
            has_forces: loads.forces.is_some(),
            is_sudden: loads.is_sudden,
        }
    }
}

impl GpuSolver {
    /// Begins the stage, unless no cluster can be due.
    pub(super) fn record_load_changes(&mut self, changes: &LoadChanges) -> Result<()> {
        let (pieces, resident) = (self.counts.ground_body, self.resident());
        let (constants, state) = (resident.constants(), &mut resident.state);
        let period = constants.steps_per_period;
        let has_inertial_loads = constants.has_kinematic
            && state.step.is_multiple_of(period)
            && state.quiet_samples <= MAX_QUIET_SAMPLES;
        let loads_have_changed = std::mem::take(&mut state.loads_have_changed)
            || changes.has_forces
            || changes.shaking.is_some()
            || has_inertial_loads;
        if !(std::mem::take(&mut state.may_be_altered)
            || state.may_be_pending
            || loads_have_changed)
        {
            return Ok(());
        }
        let is_large_turn = changes.is_sudden
            || state
                .step
                .is_multiple_of((period / TURNS_PER_PERIOD).max(1));
        let inputs = *state.load_inputs.insert(LoadInputs {
            shaking: changes.shaking.unwrap_or_default(),
            period,
            is_sudden: changes.is_sudden.into(),
            is_large_turn: is_large_turn.into(),
            grid_levels: 0,
            max_problems: sizes::max_problems(pieces),
            max_blocks: sizes::max_blocks(pieces),
            padding: [0; 3],
        });
        self.write_step_inputs()?;
        if !loads_have_changed {
            return Ok(());
        }
        self.compute.stage("stress");
        self.compute.write(buffers::load_inputs, &[inputs])?;
        (self.compute).run(
            schedule::find_inertial_loads,
            pieces * u32::from(has_inertial_loads),
        );
        if changes.has_forces {
            self.find_external_loads();
        }
        self.compute.clear(buffers::cluster_sizes);
        self.compute.run(schedule::find_load_changes, pieces);
        Ok(())
    }

    pub(super) fn find_due_clusters(&mut self) -> Result<Gate> {
        let (pieces, resident) = (self.counts.ground_body, self.resident());
        let Some(inputs) = &mut resident.state.load_inputs else {
            return Ok(None);
        };
        inputs.grid_levels =
            (resident.forecast).grid_levels(resident.state.step, inputs.is_large_turn != 0);
        let (inputs, compute) = (*inputs, &mut self.compute);
        compute.stage("stress");
        compute.write(buffers::load_inputs, &[inputs])?;
        compute.reserve_sort(pieces)?;
        compute.reserve_scan(pieces + 1)?;
        compute.clear(buffers::cluster_sizes);
        compute.clear(buffers::stress_counters);
        compute.run(schedule::measure_clusters, pieces);
        compute.run(schedule::find_due_clusters, pieces + 1);
        Ok(Some((gates::after_scheduling, 0)))
    }

    pub(super) fn solve_due_clusters(&mut self) {
        let state = &mut self.resident().state;
        let Some(LoadInputs { grid_levels, .. }) = state.load_inputs.take() else {
            return;
        };
        (
            state.may_be_pending,
            state.has_unread_stress,
            state.may_be_cut,
        ) = (true, true, true);
        let rounds = MAX_ROUNDS;
        #[cfg(test)]
        let rounds = rounds - state.dropped_rounds;
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        Recorder {
            compute,
            pieces,
            grid_levels,
        }
        .solve_due_clusters(rounds as u32);
    }

    /// Takes sample `index` of a period, from the contacts and joints of the step that has just been solved.
    pub(super) fn sample_loads(&mut self, index: usize) -> Result<()> {
        let (is_at_rest, state) = (self.is_at_rest(), &mut self.resident().state);
        state.quiet_samples = if is_at_rest {
            state.quiet_samples.saturating_add(1)
        } else {
            0
        };
        if state.quiet_samples > MAX_QUIET_SAMPLES {
            return Ok(());
        }
        self.write_step_inputs()?;
        self.compute.stage("stress");
        self.compute.clear(resident::layout::buffers::fixed_sums);
        for pass in [0, 1] {
            let contacts = self.counts.contact_capacity;
            (self.compute).run_with(samples::add_contact_loads, contacts, [pass, 0, 0]);
            self.add_joint_loads(pass);
        }
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        compute.run_with(samples::store_samples, pieces, [index as u32, 0, 0]);
        if index + 1 == SAMPLES_PER_PERIOD {
            compute.run(samples::take_medians, pieces);
            compute.run(samples::end_period, pieces);
            self.resident().state.loads_have_changed = true;
        }
        Ok(())
    }
}
