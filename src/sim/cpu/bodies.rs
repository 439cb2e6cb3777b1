//! Making, editing and reading bodies.

use glam::DVec3;
use rapier3d::prelude::*;
use serde::{Deserialize, Serialize};

use super::{CpuBackend, id_of, units};
use crate::{
    base::math::Motion,
    model::{BodyId, PieceId},
    sim::backend::{Body, BodyState, ExternalForce},
};

/// As a share of the natural speed.
const SLEEP_SPEED: f32 = 0.007;

#[derive(Serialize, Deserialize)]
pub struct Slot {
    pub handle: RigidBodyHandle,
    /// As it was last set; its motion is out of date.
    pub body: Body,
    /// Where the origin of rapier's body lay at frame 0. It stays when pieces leave, so that the
    /// colliders of the others can stay too.
    pub anchor: DVec3,
    /// The solver's mass over the true one.
    pub mass_factor: f32,
}

impl CpuBackend {
    pub(super) fn set_body(&mut self, body: &Body, pieces: &[PieceId]) {
        while self.state.slots.len() <= body.id.index() {
            self.add_slot(body, pieces);
        }
        let pieces = if body.absent { &[] } else { pieces };
        let mut homeless = self.keep_whole_colliders(body.id, pieces);
        for &piece in &homeless {
            self.state.body_of_piece[piece] = body.id;
        }
        let slot = &mut self.state.slots[body.id];
        if homeless.len() == pieces.len() {
            slot.anchor = body.mass.centre;
        }
        let (handle, anchor) = (slot.handle, slot.anchor);
        for (collider, parts) in self.shapes.colliders(&mut homeless, anchor, &self.units) {
            let collider = collider.user_data(body.id.0.into());
            let added = self.state.world.insert_collider(collider, Some(handle));
            let index = added.into_raw_parts().0 as usize;
            if self.state.parts.len() <= index {
                self.state.parts.resize(index + 1, Vec::new());
            }
            self.state.parts[index] = parts;
        }
        self.update_body(body);
    }

    fn add_slot(&mut self, body: &Body, pieces: &[PieceId]) {
        // rapier holds spin to 45° a step, as contacts assume little turning. That must not slow
        // a rolling ball, or what a scene spins on purpose.
        let spun = body.motion.rotation == glam::DQuat::IDENTITY
            && body.motion.angular_velocity.length() * self.settings.step > 0.5;
        let mut rigid = RigidBodyBuilder::dynamic()
            .can_sleep(self.settings.sleep)
            .soft_ccd_prediction(1e6)
            .gyroscopic_forces_enabled(true)
            .allow_fast_rotation(spun || self.shapes.is_sphere(pieces[0]))
            .user_data(self.state.slots.len() as u128)
            .build();
        if self.settings.sleep {
            rigid.activation_mut().normalized_linear_threshold =
                SLEEP_SPEED * units::natural_speed(&self.settings);
        }
        self.state.slots.push(Slot {
            handle: self.state.world.insert_body(rigid),
            body: Body {
                reports_impacts: false,
                ..*body
            },
            anchor: body.mass.centre,
            mass_factor: 1.0,
        });
    }

    /// Removes the body's colliders that hold other pieces, and returns the pieces left without.
    pub(super) fn keep_whole_colliders(&mut self, id: BodyId, pieces: &[PieceId]) -> Vec<PieceId> {
        let mut pieces = pieces.to_vec();
        pieces.sort_unstable();
        let mut housed = vec![false; pieces.len()];
        for collider in self.state.rigid_body(id).colliders().to_vec() {
            let parts = &self.state.parts[collider.into_raw_parts().0 as usize];
            let places: Option<Vec<usize>> = (parts.iter())
                .map(|piece| pieces.binary_search(piece).ok())
                .collect();
            match places {
                Some(places) => places.into_iter().for_each(|place| housed[place] = true),
                None => drop(self.state.world.remove_collider(collider)),
            }
        }
        let mut housed = housed.into_iter();
        pieces.retain(|_| housed.next() == Some(false));
        pieces
    }

    pub(super) fn update_body(&mut self, body: &Body) {
        let state = &mut self.state;
        let slot = &mut state.slots[body.id];
        state.was_edited = true;
        state.reporting_bodies += usize::from(body.reports_impacts);
        state.reporting_bodies -= usize::from(slot.body.reports_impacts);
        let stays_immovable = slot.body.immovable && body.immovable;
        // Its contacts keep impulses that were made for its solver mass.
        let factor = if slot.body.mass == body.mass {
            slot.mass_factor
        } else {
            1.0
        };
        slot.body = *body;
        let Motion {
            position, rotation, ..
        } = body.motion.of_part(slot.anchor - body.mass.centre);
        let pose = Pose::from_parts(self.units.point(position), rotation.as_quat().normalize());
        let rigid = &mut state.world.bodies[slot.handle];
        let kind = match body.immovable {
            true if body.motion.is_moving() => RigidBodyType::KinematicVelocityBased,
            true => RigidBodyType::Fixed,
            false => RigidBodyType::Dynamic,
        };
        rigid.set_body_type(kind, true);
        rigid.set_position(pose, true);
        rigid.set_linvel(self.units.vector(body.motion.velocity), true);
        rigid.set_angvel(body.motion.angular_velocity.as_vec3(), true);
        rigid.wake_up(true);
        let colliders = rigid.colliders().to_vec();
        self.set_mass_factor(body.id, factor);
        for handle in colliders {
            let collider = &mut self.state.world.colliders[handle];
            collider.set_position(pose);
            collider.set_active_hooks(match body.ignored_body {
                Some(_) => ActiveHooks::FILTER_CONTACT_PAIRS,
                None => ActiveHooks::empty(),
            });
            if !stays_immovable {
                // Or rapier would reuse contacts that it chose for the old velocity.
                collider.set_shape(collider.shared_shape().clone());
            }
            self.state.publish_bounds(handle);
        }
    }

    pub(super) fn add_external_force(&mut self, external: &ExternalForce) {
        let (state, units) = (&mut self.state, &self.units);
        let rigid = &mut state.world.bodies[state.slots[external.id].handle];
        rigid.add_force(units.vector(external.force / units.mass), external.wakes);
        rigid.add_torque(
            units.vector(external.torque / (units.mass * units.length)),
            false,
        );
        state.was_edited |= external.wakes;
        state.driven.push(external.id);
    }

    pub(super) fn clear_external_forces(&mut self) {
        for id in self.state.driven.drain(..) {
            let rigid = &mut self.state.world.bodies[self.state.slots[id].handle];
            rigid.reset_forces(false);
            rigid.reset_torques(false);
        }
    }

    /// Changes the body's inertia and leaves its weight.
    pub(super) fn set_mass_factor(&mut self, id: BodyId, factor: f32) {
        let slot = &mut self.state.slots[id];
        slot.mass_factor = factor;
        let (mass, scale) = (&slot.body.mass, f64::from(factor) / self.units.mass);
        // The principal axes are found best from numbers near 1.
        let size = mass.inertia.diagonal().max_element();
        let mut properties = MassProperties::with_inertia_matrix(
            self.units.vector(mass.centre - slot.anchor),
            (mass.mass * scale) as f32,
            (mass.inertia / size).as_mat3(),
        );
        properties.inv_principal_inertia /= (size * scale / self.units.length.powi(2)) as f32;
        let rigid = &mut self.state.world.bodies[slot.handle];
        rigid.set_additional_mass_properties(properties, false);
        rigid.set_gravity_scale(factor.recip(), false);
        rigid.recompute_mass_properties_from_colliders(&self.state.world.colliders);
    }

    pub(super) fn body_state(&self, id: BodyId) -> BodyState {
        let (given, rigid) = (&self.state.slots[id].body, self.state.rigid_body(id));
        let motion = if given.immovable {
            given.motion
        } else if !rigid.is_enabled() {
            // rapier disables a body whose state is not finite.
            Motion {
                position: DVec3::NAN,
                ..Motion::default()
            }
        } else {
            Motion {
                position: self.units.world_point(rigid.center_of_mass()),
                rotation: rigid.rotation().as_dquat().normalize(),
                velocity: self.units.world_vector(rigid.linvel()),
                angular_velocity: rigid.angvel().as_dvec3(),
            }
        };
        BodyState {
            motion,
            asleep: given.immovable || rigid.is_sleeping(),
        }
    }
}

/// Honours `Body::passes_through`.
pub struct PassingThrough<'s>(pub &'s [Slot]);

impl PassingThrough<'_> {
    pub fn applies(&self, a: Option<BodyId>, b: Option<BodyId>) -> bool {
        let target = |id: BodyId| self.0[id].body.ignored_body;
        a.zip(b)
            .is_some_and(|(a, b)| target(a) == Some(b) || target(b) == Some(a))
    }
}

impl PhysicsHooks for PassingThrough<'_> {
    fn filter_contact_pair(&self, pair: &PairFilterContext) -> Option<SolverFlags> {
        let [a, b] = [pair.collider1, pair.collider2].map(|side| id_of(&pair.colliders[side]));
        (!self.applies(a, b)).then(SolverFlags::default)
    }
}
