//! What the contacts of some bodies did in the last step.

use glam::DVec3;
use rapier3d::{
    parry::query::TrackedContact,
    prelude::{ColliderHandle, ContactData, ContactManifold, ContactPair, NEW_CONTACT_BIT, Vector},
};
use rayon::prelude::*;

use super::CpuBackend;
use crate::{
    model::BodyId,
    sim::backend::{Contact, ContactForce},
};

impl CpuBackend {
    /// What `read` makes of the last step's contacts of these bodies, each once.
    fn solved<T: Send>(
        &self,
        bodies: &[BodyId],
        read: impl Fn(&ContactPair, &ContactManifold) -> Option<T> + Sync,
    ) -> Vec<T> {
        let (mut bodies, read) = (bodies.to_vec(), &read);
        bodies.sort_unstable();
        let of_body = |&id: &BodyId| {
            // A pair of two listed bodies is taken from its first collider.
            let is_listed = |collider| {
                self.state
                    .body_of(collider)
                    .is_some_and(|id| bodies.binary_search(&id).is_ok())
            };
            let pairs = self
                .pairs_of(id)
                .filter(move |&(own, pair)| own == pair.collider1 || !is_listed(pair.collider1));
            pairs.flat_map(|(_, pair)| {
                pair.manifolds()
                    .iter()
                    .filter_map(move |manifold| read(pair, manifold))
            })
        };
        bodies.par_iter().flat_map_iter(of_body).collect()
    }

    /// From the impulses of the last substep.
    pub(super) fn find_contact_forces(&self, bodies: &[BodyId]) -> Vec<ContactForce> {
        let mut forces = self.solved(bodies, |pair, manifold| {
            let (contact, side) =
                self.at_centre_of_pressure(pair, manifold, |data| data.warmstart_impulse)?;
            let friction = solved_points(manifold)
                .next()?
                .data
                .warmstart_tangent_world
                .as_dvec3()
                * side;
            Some(ContactForce {
                piece: contact.piece,
                other: contact.other,
                point: contact.point,
                force: (friction * self.units.world_impulse(1.0)
                    - contact.normal * contact.impulse)
                    / self.substep(),
                torque: DVec3::ZERO,
                is_joint: false,
            })
        });
        forces.sort_by_key(|push| (push.piece, push.other));
        forces
    }

    pub(super) fn find_contact_impulses(&self, bodies: &[BodyId], least: f64) -> Vec<Contact> {
        let is_awake = |&id: &BodyId| !self.state.rigid_body(id).is_sleeping();
        let mut impulses = self.solved(
            &Vec::from_iter(bodies.iter().copied().filter(is_awake)),
            |pair, manifold| {
                let is_hard = self.units.world_impulse(normal_impulse(manifold)) > least;
                Some(
                    is_hard
                        .then(|| self.at_centre_of_pressure(pair, manifold, |data| data.impulse))??
                        .0,
                )
            },
        );
        impulses.sort_by_key(|blow| (blow.piece, blow.other));
        impulses
    }

    /// With 1 where the contact's piece is of the first collider, and otherwise -1.
    fn at_centre_of_pressure(
        &self,
        pair: &ContactPair,
        manifold: &ContactManifold,
        impulse: fn(&ContactData) -> f32,
    ) -> Option<(Contact, f64)> {
        let points = || solved_points(manifold).map(|point| (point.local_p1, impulse(&point.data)));
        let total = Some(points().map(|point| point.1).sum::<f32>()).filter(|&sum| sum > 0.0)?;
        let local = points()
            .map(|(place, impulse)| place * impulse)
            .sum::<Vector>()
            / total;
        let on_collider = manifold.subshape_pos1().map_or(local, |pose| pose * local);
        let first = self.state.piece_of(pair.collider1, manifold.subshape1);
        let second = self.state.piece_of(pair.collider2, manifold.subshape2);
        let side = if first.is_some() { 1.0 } else { -1.0 };
        let contact = Contact {
            piece: first.or(second)?,
            other: first.and(second),
            point: self
                .units
                .world_point(self.state.world.colliders[pair.collider1].position() * on_collider),
            normal: manifold.data.normal.as_dvec3() * side,
            gap: 0.0,
            closing_speed: 0.0,
            impulse: self.units.world_impulse(total),
        };
        Some((contact, side))
    }

    /// Each with the body's own collider.
    pub(super) fn pairs_of(
        &self,
        id: BodyId,
    ) -> impl Iterator<Item = (ColliderHandle, &ContactPair)> {
        let narrow_phase = &self.state.world.narrow_phase;
        (self.state.rigid_body(id).colliders().iter()).flat_map(|&own| {
            narrow_phase
                .contact_pairs_with(own)
                .map(move |pair| (own, pair))
        })
    }
}

/// Points that the solver left out keep an old impulse, so they are not counted.
fn solved_points(manifold: &ContactManifold) -> impl Iterator<Item = &TrackedContact<ContactData>> {
    (manifold.data.solver_contacts.iter()).filter_map(|contact| {
        manifold
            .points
            .get((contact.contact_id[0] & !NEW_CONTACT_BIT) as usize)
    })
}

pub fn normal_impulse(manifold: &ContactManifold) -> f32 {
    solved_points(manifold)
        .map(|point| point.data.impulse)
        .sum()
}
