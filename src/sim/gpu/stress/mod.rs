//! The sustained load's stage in shaders (`shaders/stress`), for a large model.
//!
//! The device samples the loads, chooses the clusters that are due, solves those of every size together, and cuts
//! the bonds that fail. The next lattice splits what has been cut.

mod dispatches;
pub mod layout;
pub mod sizes;

use glam::{DVec3, Vec3};

use self::{
    dispatches::Recorder,
    layout::{
        InertialLoad, JointLoad, LoadInputs, buffers,
        kernels::{samples, schedule},
    },
};
use super::{
    GpuBackend,
    resident::{self, Gate, layout::kernels::gates},
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, untyped},
    model::{BodyId, Model},
    sim::{
        direct::ExternalLoads,
        resident::ResidentStages,
        rules::breaking::{MAX_ROUNDS, SAMPLES_PER_PERIOD},
        stress::Loads,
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
    inertial: Vec<InertialLoad>,
    shaking: Option<Vec3>,
    has_forces: bool,
    is_sudden: bool,
}

impl LoadChanges {
    pub fn new(loads: &ExternalLoads, model: &Model) -> Self {
        let inertial = |&(id, [gravity, spin]): &(BodyId, [DVec3; 2])| InertialLoad {
            angular_velocity: spin.as_vec3(),
            body: id.0,
            extra_gravity: (gravity - model.gravity).as_vec3(),
            padding: [0],
        };
        Self {
            inertial: loads.inertial.iter().map(inertial).collect(),
            shaking: loads.shaking.map(|own| own.as_vec3()),
            has_forces: loads.forces.is_some(),
            is_sudden: loads.is_sudden,
        }
    }
}

pub fn joint_loads(loads: &Loads) -> Vec<JointLoad> {
    let records = loads.iter().map(|(piece, load)| JointLoad {
        force: load.linear.as_vec3(),
        piece: piece.0,
        torque: load.angular.as_vec3(),
        padding: [0],
    });
    records.collect()
}

impl GpuBackend {
    pub(super) fn record_sustained_load(&mut self, changes: &LoadChanges) -> Result<Gate> {
        let (pieces, resident) = (self.counts.ground_body, self.resident());
        let (period, state) = (resident.constants().steps_per_period, &mut resident.state);
        let loads_have_changed = std::mem::take(&mut state.loads_have_changed)
            || changes.has_forces
            || changes.shaking.is_some()
            || !changes.inertial.is_empty();
        if !(std::mem::take(&mut state.may_be_altered)
            || state.may_be_pending
            || loads_have_changed)
        {
            return Ok(None);
        }
        (
            state.may_be_pending,
            state.has_unread_stress,
            state.may_be_cut,
        ) = (true, true, true);
        let rounds = MAX_ROUNDS;
        #[cfg(test)]
        let rounds = rounds - state.dropped_rounds;
        let is_large_turn = changes.is_sudden
            || state
                .step
                .is_multiple_of((period / TURNS_PER_PERIOD).max(1));
        let grid_levels = resident.forecast.grid_levels(state.step, is_large_turn);
        let inputs = LoadInputs {
            shaking: changes.shaking.unwrap_or_default(),
            period,
            is_sudden: changes.is_sudden.into(),
            is_large_turn: is_large_turn.into(),
            grid_levels,
            max_problems: sizes::max_problems(pieces),
            max_blocks: sizes::max_blocks(pieces),
            padding: [0; 3],
        };
        self.write_step_inputs()?;
        let compute = &mut self.compute;
        compute.stage("stress");
        compute.write(buffers::load_inputs, &[inputs])?;
        compute.reserve_sort(pieces)?;
        compute.reserve_scan(pieces + 1)?;
        compute.write(buffers::inertial_loads, &changes.inertial)?;
        compute.run(schedule::put_inertial_loads, changes.inertial.len() as u32);
        if changes.has_forces {
            self.find_external_loads();
        }
        let compute = &mut self.compute;
        Recorder {
            compute,
            pieces,
            grid_levels,
        }
        .find_due_clusters(loads_have_changed);
        self.resident().state.due_solves = Some((grid_levels, rounds as u32));
        Ok(Some((gates::after_scheduling, 0)))
    }

    pub(super) fn solve_due_clusters(&mut self) {
        if let Some((grid_levels, rounds)) = self.resident().state.due_solves.take() {
            let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
            Recorder {
                compute,
                pieces,
                grid_levels,
            }
            .solve_due_clusters(rounds);
        }
    }

    /// Begins sample `index` of a period, from the contacts and ties of the step that has just been solved.
    pub(super) fn begin_sample(&mut self, index: usize) -> Result<()> {
        let (is_at_rest, state) = (self.is_at_rest(), &mut self.resident().state);
        state.quiet_samples = if is_at_rest {
            state.quiet_samples.saturating_add(1)
        } else {
            0
        };
        let ties = state.tie_room;
        if state.quiet_samples > MAX_QUIET_SAMPLES {
            return Ok(());
        }
        self.write_step_inputs()?;
        let (counts, compute) = (self.counts, &mut self.compute);
        compute.stage("stress");
        compute.clear(resident::layout::buffers::fixed_sums);
        for pass in [0, 1] {
            compute.run_with(
                samples::add_contact_loads,
                counts.contact_capacity,
                [pass, 0, 0],
            );
            compute.run_with(samples::add_tie_loads, ties, [pass, 0, 0]);
        }
        compute.run_with(
            samples::store_samples,
            counts.ground_body,
            [index as u32, 0, 0],
        );
        Ok(())
    }

    pub(super) fn end_sample(&mut self, index: usize, of_joints: &[JointLoad]) -> Result<()> {
        if self.resident().state.quiet_samples > MAX_QUIET_SAMPLES {
            return Ok(());
        }
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        compute.stage("stress");
        compute.write(buffers::joint_loads, of_joints)?;
        compute.run_with(
            samples::add_joint_loads,
            of_joints.len() as u32,
            [index as u32, 0, 0],
        );
        if index + 1 == SAMPLES_PER_PERIOD {
            compute.run(samples::take_medians, pieces);
            compute.run(samples::end_period, pieces);
            self.resident().state.loads_have_changed = true;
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
