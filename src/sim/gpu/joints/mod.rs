//! The scene's joints and storey springs in shaders (`shaders/joints`), for a large model.
//!
//! The device finds their stops for the lattice, moves them to new bodies, finds their chains, breaks them, and adds
//! their loads to the samples. The host sends only their laws.

pub mod laws;
pub mod layout;
mod shapes;

use std::collections::BTreeSet;

use bytemuck::Zeroable;

use self::{
    laws::Laws,
    layout::{BREAKING, BROKEN, HOLDING, JointOutcome, buffers, kernels::scene_joints as kernels},
};
use super::{
    GpuSolver, buffers as rigid, impact,
    memory::{Lengths, lengths_of},
    resident::MAX_EDITS_PER_DISPATCH,
};
use crate::{
    base::error::Result,
    gpu::{AnyBuffer, untyped},
    model::{JointId, Model, PieceId, frame::JointLoad},
    sim::{
        impact::ImpactContext,
        rules::{NONE, breaking::MAX_CHAIN_PINS},
        solve::{
            constraint::{Coordinate, JointParameters, RowLaw},
            joints::Joints,
            storey_springs::StoreySprings,
        },
    },
};

/// The buffers that outlast a step.
pub const PERSISTENT_BUFFERS: [AnyBuffer; 5] =
    untyped![buffers: joint_laws, joint_outcomes, recent_loads, spring_slots, storey_joints];

/// How many of each thing a model can have.
#[derive(Clone, Copy)]
pub struct JointSizes {
    pub joints: u32,
    storeys: u32,
    springs: u32,
    pub has_wheels: bool,
    /// Both are zero where there can be no chain.
    pins: u32,
    chains: u32,
    has_exclusions: bool,
}

impl JointSizes {
    pub fn new(model: &Model) -> Self {
        let is_pin = |&id: &JointId| {
            let rows = JointParameters::of(model, id, 0.0).rows();
            rows.get(2) == Some(&(Coordinate::Z, RowLaw::Lock))
        };
        let pins = JointId::all(model.joints.len()).filter(is_pin).count() as u32;
        let (joints, pins) = (model.joints.len() as u32, if pins > 1 { pins } else { 0 });
        let storeys = StoreySprings::new(model).end_id().0 - joints;
        Self {
            joints,
            storeys,
            springs: model.live_storey_springs().count() as u32,
            has_wheels: model.wheels().next().is_some(),
            pins,
            // A chain has two pins or more, unless it is what is left of a long one.
            chains: pins / 2 + pins / MAX_CHAIN_PINS as u32,
            has_exclusions: storeys > 0 || model.joint_sets.iter().any(|set| !set.collide),
        }
    }

    /// The slots of `buffers::joints` that come before the ties'.
    pub fn slots(self) -> u32 {
        self.joints + self.storeys
    }

    pub fn lengths(self, model: &Model) -> Lengths {
        let bodies = model.pieces.len() as u32 + 1;
        lengths_of(&[
            (&untyped![rigid: joints], self.slots()),
            (
                &untyped![buffers: joint_shapes, joint_laws, joint_outcomes, recent_loads],
                self.joints,
            ),
            (
                &untyped![buffers: storey_joints, vacant_storeys],
                self.storeys,
            ),
            (
                &untyped![buffers: storey_springs, spring_slots],
                self.springs,
            ),
            (&untyped![buffers: spring_groups], 2 * self.springs),
            (&untyped![buffers: body_pins], bodies * self.pins.min(1)),
        ])
    }
}

/// The most room that a model's stops can take.
pub fn stop_lengths(model: &Model) -> Lengths {
    let of_joint = |id| shapes::stop_indices(model, id).count() as u32 + 1;
    let stops = JointId::all(model.joints.len()).map(of_joint).sum();
    lengths_of(&[(&[impact::layout::buffers::stops.untyped()], stops)])
}

pub fn frame_load(outcome: &JointOutcome) -> JointLoad {
    JointLoad {
        broken: outcome.status != HOLDING,
        force: outcome.force,
        torque: outcome.torque,
    }
}

impl GpuSolver {
    fn joint_sizes(&mut self) -> JointSizes {
        self.resident().joint_sizes
    }

    /// Takes over the joints and springs that have not broken. The first rebinding gives them their rows.
    pub(super) fn take_over_joints(
        &mut self,
        joints: &Joints,
        context: &ImpactContext,
    ) -> Result<()> {
        let model = context.model;
        let outcome = |id| JointOutcome {
            status: if joints.is_unbroken(id) {
                HOLDING
            } else {
                BREAKING
            },
            ..Zeroable::zeroed()
        };
        let outcomes = Vec::from_iter(JointId::all(model.joints.len()).map(outcome));
        let unreported = joints.storey_springs.unreported(model);
        let springs = shapes::spring_order(model, context.clusters).into_iter();
        let slots = springs.map(|spring| {
            if unreported.contains(&spring) {
                0
            } else {
                NONE
            }
        });
        let compute = &mut self.compute;
        (PERSISTENT_BUFFERS.into_iter()).for_each(|buffer| compute.clear(buffer));
        compute.write(buffers::joint_outcomes, &outcomes)?;
        compute.write(buffers::spring_slots, &Vec::from_iter(slots))
    }

    /// Makes room for all the chains and exclusions that there can be, and lists the latter.
    pub(super) fn make_room_for_scene_joints(&mut self) -> Result<()> {
        let sizes = self.joint_sizes();
        self.make_room_for_joints()?;
        (self.joint_counts.chains, self.joint_counts.pins) = (sizes.chains, sizes.pins);
        let compute = &mut self.compute;
        compute.grow(rigid::chains.untyped(), sizes.chains as usize)?;
        compute.grow(rigid::pins.untyped(), sizes.pins as usize)?;
        compute.reserve(rigid::pin_solutions, sizes.pins as usize)?;
        compute.clear(impact::layout::buffers::stop_reports);
        self.set_exclusions(sizes.slots() * u32::from(sizes.has_exclusions))
    }

    pub(super) fn record_laws(&mut self, laws: &Laws) -> Result<()> {
        self.resident().state.may_be_remade = true;
        self.compute.stage("edits");
        let joints = laws.joints.chunks(MAX_EDITS_PER_DISPATCH);
        (joints.zip(laws.laws.chunks(MAX_EDITS_PER_DISPATCH)))
            .try_for_each(|(joints, laws)| self.compute.scatter(buffers::joint_laws, joints, laws))
    }

    /// Comes before the islands of a lattice that follows blows.
    pub(super) fn find_stops(&mut self) {
        let [of_joints, of_tethers] = self.resident().constants().stops;
        self.compute.stage("joints");
        self.compute.run(kernels::find_joint_stops, of_joints);
        (self.compute).run_with(kernels::find_tether_stops, of_tethers, [of_joints, 0, 0]);
    }

    /// Rebinds the joints and storey springs. `apply_requests` must follow.
    pub(super) fn bind_scene_joints(&mut self) {
        let sizes = self.joint_sizes();
        let (pieces, compute) = (self.counts.ground_body, &mut self.compute);
        compute.stage("joints");
        compute.clear(buffers::joint_counters);
        compute.run(kernels::bind_joints, sizes.joints);
        if sizes.springs > 0 {
            let groups = [2 * sizes.springs, 0, 0];
            compute.clear(buffers::spring_groups);
            compute.run_with(kernels::group_springs, sizes.springs, groups);
            compute.run_with(kernels::keep_storeys, sizes.storeys, groups);
            compute.run(kernels::start_storeys, groups[0]);
            compute.run_with(kernels::assign_springs, sizes.springs, groups);
            compute.run(kernels::bind_storeys, sizes.storeys);
        }
        if sizes.has_wheels {
            compute.run(kernels::drop_proxies, self.proxied.len() as u32);
            compute.run(kernels::forget_proxies, self.state.old_contacts);
            compute.run(kernels::filter_panels, pieces);
        }
        if sizes.chains > 0 {
            compute.clear(buffers::body_pins);
            compute.run_with(kernels::count_pins, sizes.joints, [sizes.chains, 0, 0]);
            compute.run(kernels::find_chains, sizes.joints);
            compute.run(kernels::split_chain_ends, sizes.chains);
        }
        self.list_exclusions();
    }

    /// `has_new_laws` says whether the step has had any, which may break a joint even in a scene at rest.
    pub(super) fn find_overloaded_joints(&mut self, has_new_laws: bool) -> Result<()> {
        let joints = self.joint_sizes().joints;
        self.resident().state.may_be_remade |= has_new_laws;
        self.write_step_inputs()?;
        self.compute.stage("joints");
        self.compute.run(kernels::find_overloaded_joints, joints);
        Ok(())
    }

    /// Adds the joints' loads to a sample, in one of the two passes that `sums.wgsl` needs.
    pub(super) fn add_joint_loads(&mut self, pass: u32) {
        let (slots, springs) = (self.joint_counts.joints, self.joint_sizes().springs);
        (self.compute).run_with(kernels::add_joint_loads, slots, [pass, 0, 0]);
        (self.compute).run_with(kernels::add_spring_loads, springs, [pass, 0, 0]);
    }

    /// The wheels to which the device has given their true shapes.
    pub(super) fn read_dropped_proxies(&mut self) -> Result<BTreeSet<PieceId>> {
        if self.proxied.is_empty() {
            return Ok(BTreeSet::new());
        }
        let joints = self.joint_sizes().joints as usize;
        let (wheels, outcomes) = self.compute.read_both(
            (buffers::wheels, self.proxied.len()),
            (buffers::joint_outcomes, joints),
        )?;
        let dropped =
            (wheels.iter()).filter(|wheel| outcomes[wheel.joint as usize].status == BROKEN);
        Ok(dropped.map(|wheel| PieceId(wheel.hull.piece)).collect())
    }
}
