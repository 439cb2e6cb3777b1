//! Writes a solved impact back to the rigid bodies.

use std::collections::BTreeMap;

use glam::DQuat;

use super::{
    collision_filter::SocketFilter,
    islands::Island,
    lattice::{NodeImpulse, Outcome},
};
use crate::{
    base::error::Result,
    model::BodyId,
    sim::{
        Settings,
        backend::{Backend, Body},
        momentum::Momentum,
        split::{
            breakage::Breakage,
            clusters::{CollisionFilter, Motions},
        },
    },
};

/// Collects the edits of one round.
pub struct WriteBack<'a, 'd> {
    pub breakage: &'a mut Breakage<'d>,
    pub socket_filter: &'a SocketFilter<'a>,
    pub settings: &'a Settings,
    /// Whether strikers may be moved up to what they hit. Once a step is enough.
    pub close_gaps: bool,
    /// The edited bodies, each with whether its pieces changed.
    pub edits: Vec<(Body, bool)>,
}

impl WriteBack<'_, '_> {
    /// Applies one island's breaks and impulses. Where nothing comes apart, the collision is left
    /// to the back end.
    pub fn add_outcome(&mut self, island: &Island, outcome: &Outcome) {
        let mut motions = island.motions.clone();
        if self.close_gaps && self.is_supported(island) {
            self.close_gaps(island, &mut motions);
        }
        let cracked = self.record_breaks(outcome, &motions);
        let crushed = self.breakage.break_all_bonds(&outcome.crushed, &motions);
        let remade = self.breakage.split(&cracked, &mut motions);
        crushed
            .into_iter()
            .for_each(|piece| self.breakage.stop_supporting(piece));
        if remade.is_empty() {
            motions = island.motions.clone();
        } else {
            self.apply_impulses(&outcome.node_impulses, &mut motions);
        }
        let leaving = self.filter_leaving(outcome, &motions);
        for (&id, &motion) in &motions {
            let is_new = remade.binary_search(&id).is_ok();
            if is_new || motion != island.motion(id) || leaving.binary_search(&id).is_ok() {
                self.edits
                    .push((self.breakage.clusters.body(id, motion), is_new));
            }
        }
    }

    /// Returns the parts that now pass through the cluster that they broke from, in order.
    fn filter_leaving(&mut self, outcome: &Outcome, motions: &Motions) -> Vec<BodyId> {
        let clusters = &mut *self.breakage.clusters;
        let mut pressed: BTreeMap<[BodyId; 2], f64> = BTreeMap::new();
        for &(pieces, impulse) in &outcome.contact_impulses {
            let [a, b] = pieces.map(|piece| clusters.id_of(piece));
            *pressed.entry([a.min(b), a.max(b)]).or_default() += f64::from(impulse);
        }
        let mut leaving = Vec::new();
        for &id in motions.keys() {
            let host = self.socket_filter.host(id, clusters);
            let Some(host) = host.filter(|host| motions.contains_key(host)) else {
                continue;
            };
            let pressed = pressed.get(&[id.min(host), id.max(host)]).unwrap_or(&0.0);
            let [body, around] = [id, host].map(|id| clusters.body(id, motions[&id]));
            if self
                .socket_filter
                .is_leaving(&body, &around, *pressed, clusters)
            {
                clusters.set_filter(id, Some(CollisionFilter { host, until: 0.0 }));
                leaving.push(id);
            }
        }
        leaving
    }

    /// Returns the bodies that were edited, in order.
    pub fn finish(self, backend: &mut dyn Backend) -> Result<Vec<BodyId>> {
        let mut edits = self.edits;
        edits.sort_by_key(|(body, _)| body.id);
        self.breakage.send(edits.iter().copied(), backend)?;
        Ok(edits.iter().map(|(body, _)| body.id).collect())
    }

    /// Breaks the outcome's bonds, and returns the bodies that they lie in.
    fn record_breaks(&mut self, outcome: &Outcome, motions: &Motions) -> Vec<BodyId> {
        let mut cracked = Vec::new();
        for event in &outcome.breaks {
            let delay = f64::from(event.time).min(self.settings.step);
            self.breakage
                .break_bond(event.bond, motions, delay, Some(event.velocity.into()));
            cracked.push(
                self.breakage
                    .clusters
                    .id_of(self.breakage.model.bonds[event.bond].piece),
            );
        }
        cracked.sort_unstable();
        cracked.dedup();
        cracked
    }

    /// Gives each part the sum of its nodes' impulses. That drops their ringing, so energy falls.
    fn apply_impulses(&self, impulses: &[NodeImpulse], motions: &mut Motions) {
        let mut sums = BTreeMap::new();
        for impulse in impulses {
            let body = self.breakage.clusters.id_of(impulse.piece);
            let (cluster, motion) = (self.breakage.clusters.get(body), &motions[&body]);
            if !cluster.immovable {
                let point = motion
                    .of_part(impulse.rest_centre - cluster.mass.centre)
                    .position;
                let sum = sums.entry(body).or_insert(Momentum::about(motion.position));
                sum.add(point, impulse.linear, impulse.angular);
            }
        }
        for (body, sum) in sums {
            motions.insert(
                body,
                sum.added_to(motions[&body], &self.breakage.clusters.get(body).mass),
            );
        }
    }

    /// Whether the ground or an immovable body takes part, so that momentum is not conserved
    /// anyway.
    fn is_supported(&self, island: &Island) -> bool {
        let is_immovable = |piece| self.breakage.clusters.of_piece(piece).immovable;
        (island.contacts.iter())
            .any(|contact| contact.other.is_none() || contact.pieces().any(is_immovable))
    }

    /// The new velocities hold from the start of the step, when a striker may be a step's travel
    /// away. Unless it is moved on to where it hits, a dropped vase shatters above the floor.
    fn close_gaps(&self, island: &Island, motions: &mut Motions) {
        let mut waits: BTreeMap<BodyId, f64> = (island
            .strikers
            .iter()
            .filter(|&&body| !self.breakage.clusters.get(body).immovable)
            .map(|&body| (body, f64::INFINITY)))
        .collect();
        for contact in &island.contacts {
            for piece in contact.pieces() {
                let body = self.breakage.clusters.id_of(piece);
                let Some(wait) = waits.get_mut(&body) else {
                    continue;
                };
                let velocity = island.motion(body).velocity_at(contact.point);
                let own_speed = velocity.dot(contact.normal_out_of(piece));
                let speed = own_speed.max(contact.closing_speed);
                if speed > self.settings.impact_speed {
                    *wait = wait.min(contact.gap.max(0.0) / speed);
                }
            }
        }
        for (body, wait) in waits
            .into_iter()
            .filter(|&(_, wait)| wait < self.settings.step)
        {
            motions.entry(body).and_modify(|motion| {
                motion.position += motion.velocity * wait;
                motion.rotation =
                    DQuat::from_scaled_axis(motion.angular_velocity * wait) * motion.rotation;
            });
        }
    }
}
