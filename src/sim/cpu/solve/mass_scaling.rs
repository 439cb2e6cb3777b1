//! Mass scaling (`mass_scaling.wgsl`): a light body that is squeezed between a heavy one and the
//! ground is solved as heavier than it is, and keeps its true weight.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{MIN_SLOTS_PER_TASK, Solver, min_task_len, solver_bodies::mass_row};
use crate::sim::{
    cpu::{
        bodies::{Bodies, Body, is_awake},
        lanes::{LANES, Lanes},
        quad::max,
        shared_slice::SharedSlice,
    },
    rules::{
        DECAY_PER_LAYER, DECAY_PER_STEP, FALLING_SPEED_FACTOR, GROUNDED, HEAVY_MASS_RATIO,
        MASS_SCALING_ROUNDS, MAX_IMPACT_FACTOR, MAX_MASS_RATIO, World,
    },
};

const ROUNDS: usize = MASS_SCALING_ROUNDS as usize;

#[derive(Default)]
pub struct StackLoad {
    /// The mass is zero for a body that contacts cannot move.
    pub mass: f32,
    /// Half the least side of the box that has the body's inertia. A lump rolls on this radius.
    pub half_thickness: f32,
    /// The factor by which the body counts for more where it lands on a much lighter one.
    impact_factor: f32,
    /// The number of contacts that hold the body up.
    pub supports: AtomicU32,
    /// The results of the previous step, and then of each round. Masses are stored as their bits,
    /// which order as positive floats do.
    supported_mass: [AtomicU32; ROUNDS + 1],
    grounded: [AtomicBool; ROUNDS + 1],
}

impl StackLoad {
    pub fn new(body: &Body, world: &World) -> Self {
        let fall = -body.velocity.dot(world.up) / world.impact_speed;
        let [least, middle, greatest] = body.principal_inertia.to_array();
        let mut load = Self {
            half_thickness: max(1.5 * (least + middle - greatest) / body.mass, 0.0).sqrt(),
            mass: if is_awake(body.flags) { body.mass } else { 0.0 },
            impact_factor: fall.clamp(1.0, MAX_IMPACT_FACTOR),
            ..Self::default()
        };
        load.supported_mass[0] = body.supported_mass.to_bits().into();
        load.grounded[0] = (body.flags & GROUNDED != 0).into();
        load
    }

    /// Passes supported mass down to `lower`, and groundedness up from it.
    #[inline(always)]
    fn rest_on(&self, lower: &Self, round: usize) {
        let is_on_static = lower.mass == 0.0;
        if (is_on_static | lower.grounded[round].load(Relaxed))
            & !self.grounded[round + 1].load(Relaxed)
        {
            self.grounded[round + 1].store(true, Relaxed);
        }
        let is_heavy = self.mass > HEAVY_MASS_RATIO * lower.mass;
        let own = if is_heavy { self.impact_factor } else { 1.0 } * self.mass;
        let share = max(
            own / self.supports.load(Relaxed) as f32,
            DECAY_PER_LAYER * f32::from_bits(self.supported_mass[round].load(Relaxed)),
        );
        if !is_on_static & (share > lower.mass) {
            lower.supported_mass[round + 1].fetch_max(share.to_bits(), Relaxed);
        }
    }

    /// Updates the body's solver mass, and returns the factor on gravity that keeps its weight.
    fn scale(&self, body: &mut Body, world: &World) -> f32 {
        let is_falling = -body.velocity.dot(world.up) > FALLING_SPEED_FACTOR * world.impact_speed;
        let grounded = self.grounded[ROUNDS].load(Relaxed) && !is_falling;
        body.flags = body.flags & !GROUNDED | if grounded { GROUNDED } else { 0 };
        body.supported_mass = f32::from_bits(self.supported_mass[ROUNDS].load(Relaxed));
        let borne = if grounded {
            body.supported_mass / MAX_MASS_RATIO
        } else {
            0.0
        };
        let needed = max(body.mass, borne);
        body.solver_mass = max(needed, DECAY_PER_STEP * body.solver_mass);
        body.mass / needed
    }
}

impl Solver {
    /// Gives the solver's bodies their masses and their gravity.
    pub(super) fn scale_masses(&mut self, bodies: &mut Bodies, world: &World) {
        let loads = &self.stack_loads;
        let count: usize = self
            .partitions
            .iter()
            .map(|part| part.stacking_pairs.len())
            .sum();
        for round in 0..ROUNDS * usize::from(world.up != Vec3::ZERO) {
            let partitions = self.partitions.par_iter();
            (partitions.with_min_len(min_task_len(count / (4 * LANES)))).for_each(|partition| {
                for &[upper, lower] in &partition.stacking_pairs {
                    loads[upper as usize].rest_on(&loads[lower as usize], round);
                }
            });
        }

        let (rows, list) = (&mut self.bodies, SharedSlice::new(&mut bodies.list));
        let slots = (&rows.ids, loads, &mut rows.masses, &mut rows.kicks).into_par_iter();
        (slots.with_min_len(MIN_SLOTS_PER_TASK)).for_each(|(id, load, masses, kick)| {
            (*masses, *kick) = (Lanes::ZERO, Lanes::ZERO);
            if load.mass > 0.0 {
                // SAFETY: a dynamic body has one slot.
                let body = unsafe { list.get_mut(id.index()) };
                let fall = world.gravity * (load.scale(body, world) * world.substep);
                *kick = Lanes::of_halves(fall.extend(1.0), Default::default());
                let inverse_mass = body.solver_mass.recip();
                let inverse_moments =
                    body.mass * inverse_mass / Vec3A::from(body.principal_inertia);
                *masses = mass_row(
                    inverse_mass,
                    body.rotation * body.principal_axes,
                    inverse_moments,
                );
            }
        });
    }
}
