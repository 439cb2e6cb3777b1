//! Light bodies under heavy ones.
//!
//! A soft contact takes its stiffness from the lighter body, so a slab would sink through the
//! pebbles that carry it. A body that is pinched between a load and a support therefore gets more
//! inertia, but no more weight. The support absorbs the momentum that this leaves unaccounted.

use std::collections::BTreeMap;

use rapier3d::prelude::{ContactManifold, Vector};
use rayon::prelude::*;

use super::{CpuBackend, State, impulses::normal_impulse};
use crate::model::BodyId;

/// The ratio of load to solver mass that contacts bear well.
const SAFE_RATIO: f64 = 8.0;
/// A body counts as this much heavier as it lands, since a blow has no warm start to help it.
const BLOW: f64 = 32.0;
/// For how many steps after its landing a body's rebound is checked.
const LANDING_STEPS: u32 = 4;
/// A body that falls at this many times the impact speed is not being held up. With more inertia
/// than weight it would float down.
const FALLING: f64 = 4.0;
/// The least share of its weight that a body must rest on others with.
const CARRIED: f32 = 0.01;
/// How many layers of rubble a load is followed through.
const LAYERS: usize = 8;
/// The least cosine between gravity and the normal of a contact that carries weight.
const STEEP: f32 = 0.5;

/// Bodies with what lies under each. `None` stands for all that is fixed.
type Supports = BTreeMap<BodyId, Vec<Option<BodyId>>>;

pub fn outweighs(upper: f32, lower: f32) -> bool {
    upper > 2.0 * SAFE_RATIO as f32 * lower
}

impl CpuBackend {
    pub(super) fn weigh_pinched_bodies(&mut self) {
        let Some(down) = self.state.world.gravity.try_normalize() else {
            return;
        };
        let heavy = self.heavy_bodies(down);
        self.note_landings(&heavy, down);
        let mut factors = self.wanted_factors(heavy, down);
        for id in std::mem::take(&mut self.state.pinched) {
            let now = self.state.slots[id].mass_factor;
            // Easing off keeps a contact that flickers from shaking its load.
            let least = match self.state.rigid_body(id).is_sleeping() {
                true => now,
                false => now / 2.0,
            };
            let factor = factors.entry(id).or_insert(1.0);
            *factor = factor.max(least);
        }
        for (id, factor) in factors {
            if factor != self.state.slots[id].mass_factor {
                self.set_mass_factor(id, factor);
            }
            self.state.pinched.extend((factor > 1.0).then_some(id));
        }
    }

    fn note_landings(&mut self, heavy: &Supports, down: Vector) {
        for (&id, lower) in heavy {
            if self.is_landing(id, down) && lower.iter().any(Option::is_some) {
                let speed = self.state.rigid_body(id).linvel().dot(down);
                let landing = self.state.landings.entry(id).or_insert((0.0, 0));
                *landing = (landing.0.max(speed), LANDING_STEPS);
            }
        }
    }

    /// rapier warm starts a blow in the next substep, and cannot take all of it back through
    /// rubble. What is left over would throw the load up again.
    pub(super) fn curb_rebounds(&mut self) {
        let State {
            world,
            slots,
            landings,
            ..
        } = &mut self.state;
        let down = world.gravity.normalize_or_zero();
        let slack = (self.settings.impact_speed / self.units.length) as f32;
        landings.retain(|&id, (speed, steps_left)| {
            let body = &mut world.bodies[slots[id].handle];
            let excess = -body.linvel().dot(down) - *speed * self.shapes.restitution - slack;
            if excess > 0.0 {
                body.set_linvel(body.linvel() + down * excess, false);
            }
            *steps_left -= 1;
            *steps_left > 0
        });
    }

    /// Powers of two, so that they seldom change.
    fn wanted_factors(&self, heavy: Supports, down: Vector) -> BTreeMap<BodyId, f32> {
        let mass = |id: BodyId| self.state.slots[id].body.mass.mass;
        let mut loads = BTreeMap::new();
        for (id, lower) in heavy {
            let blow = if self.is_landing(id, down) { BLOW } else { 1.0 };
            share_load(mass(id) * blow, &lower, &mut loads);
        }
        let mut factors = BTreeMap::new();
        for _ in 0..LAYERS {
            for (id, load) in std::mem::take(&mut loads) {
                let wanted = load / (SAFE_RATIO * mass(id));
                if wanted < 2.0 || self.is_falling(id, down) {
                    continue;
                }
                let lower = self.lying_under(id, down);
                if !lower.is_empty() {
                    let factor: &mut f32 = factors.entry(id).or_insert(1.0);
                    *factor = factor.max(wanted.log2().round().exp2() as f32);
                    share_load(load, &lower, &mut loads);
                }
            }
        }
        factors
    }

    /// Those that lie on lighter bodies or are about to land, each with what is under it.
    fn heavy_bodies(&self, down: Vector) -> Supports {
        let resting = self.state.bearing_down.par_iter().with_min_len(64);
        let mut heavy: Supports = resting
            .map(|&id| (id, self.lying_under(id, down)))
            .collect();
        let all = BodyId::all(self.state.slots.len());
        let landing = Vec::from_iter(all.filter(|&id| self.is_landing(id, down)));
        heavy.extend(landing.iter().map(|&id| (id, Vec::new())));
        let is_held = |id: Option<BodyId>| id.is_none_or(|id| !self.is_falling(id, down));
        let contacts = self.contacts_among(&landing, 0.0, |id, other| {
            is_held(Some(id)) || is_held(other)
        });
        for contact in contacts {
            let [own, other] = [Some(contact.piece), contact.other]
                .map(|piece| piece.map(|piece| self.state.body_of_piece[piece]));
            let steepness = contact.normal.as_vec3().dot(down);
            let (upper, lower) = if steepness > 0.0 {
                (own, other)
            } else {
                (other, own)
            };
            let upper =
                upper.filter(|id| steepness.abs() > STEEP && landing.binary_search(id).is_ok());
            if let Some(supports) = upper.and_then(|id| heavy.get_mut(&id)) {
                supports.push(self.movable(lower));
            }
        }
        (heavy.into_iter().map(|(id, lower)| (id, distinct(lower)))).collect()
    }

    fn is_falling(&self, id: BodyId, down: Vector) -> bool {
        let least = FALLING * self.settings.impact_speed / self.units.length;
        self.state.rigid_body(id).linvel().dot(down) > least as f32
    }

    fn is_landing(&self, id: BodyId, down: Vector) -> bool {
        let parameters = &self.state.world.integration_parameters;
        self.state.slots[id].body.mass.mass > 2.0 * SAFE_RATIO * self.units.mass
            && self.state.rigid_body(id).linvel().dot(down) * parameters.dt
                > parameters.prediction_distance()
    }

    /// What carried the body in the last step. `None` stands for all that is fixed.
    fn lying_under(&self, id: BodyId, down: Vector) -> Vec<Option<BodyId>> {
        let (mut lower, mut borne) = (Vec::new(), 0.0);
        for (own, pair) in self.pairs_of(id) {
            let (other, down) = match pair.collider1 == own {
                true => (pair.collider2, down),
                false => (pair.collider1, -down),
            };
            // The pairs of a collider that has been removed stay until the next step.
            if !self.state.world.colliders.contains(other) {
                continue;
            }
            let is_under = |manifold: &&ContactManifold| {
                !manifold.data.solver_contacts.is_empty() && manifold.data.normal.dot(down) > STEEP
            };
            for manifold in pair.manifolds().iter().filter(is_under) {
                borne += normal_impulse(manifold);
                lower.push(self.movable(self.state.body_of(other)));
            }
        }
        let world = &self.state.world;
        let mass = (self.state.slots[id].body.mass.mass / self.units.mass) as f32;
        // Bodies that fall together touch, but bear nothing.
        let is_carried =
            borne > CARRIED * mass * world.gravity.length() * world.integration_parameters.dt;
        distinct(if is_carried { lower } else { Vec::new() })
    }

    fn movable(&self, id: Option<BodyId>) -> Option<BodyId> {
        id.filter(|&id| !self.state.slots[id].body.immovable)
    }
}

fn share_load(load: f64, lower: &[Option<BodyId>], loads: &mut BTreeMap<BodyId, f64>) {
    for &id in lower.iter().flatten() {
        *loads.entry(id).or_default() += load / lower.len() as f64;
    }
}

fn distinct(mut bodies: Vec<Option<BodyId>>) -> Vec<Option<BodyId>> {
    bodies.sort_unstable();
    bodies.dedup();
    bodies
}
