//! From a solved impact back to rigid bodies.

use std::collections::BTreeMap;

use glam::DQuat;

use super::{
    collision_filter::Clearing,
    islands::Group,
    lattice::{Kick, Outcome},
};
use crate::{
    base::error::Result,
    sim::{
        Settings,
        backend::{Backend, Body, BodyId},
        momentum::Momentum,
        split::{
            breakage::Damage,
            clusters::{Motions, Passing},
        },
    },
};

/// Collects the edits of one round.
pub struct Handover<'a, 'd> {
    pub damage: &'a mut Damage<'d>,
    pub clearing: &'a Clearing<'a>,
    pub settings: &'a Settings,
    /// Whether strikers may be moved up to what they hit. Once a step is enough.
    pub close_gaps: bool,
    /// Each with whether its pieces changed.
    pub edits: Vec<(Body, bool)>,
}

impl Handover<'_, '_> {
    /// Where nothing comes apart, the collision is left to the back end.
    pub fn take(&mut self, group: &Group, outcome: &Outcome) {
        let mut motions = group.motions.clone();
        if self.close_gaps && self.is_supported(group) {
            self.close_gaps(group, &mut motions);
        }
        let cracked = self.record_breaks(outcome, &motions);
        let crushed = self.damage.cut_loose(&outcome.crushed, &motions);
        let remade = self.damage.split(&cracked, &mut motions);
        crushed
            .into_iter()
            .for_each(|piece| self.damage.give_way(piece));
        if remade.is_empty() {
            motions = group.motions.clone();
        } else {
            self.kick(&outcome.kicks, &mut motions);
        }
        let leaving = self.let_out(outcome, &motions);
        for (&id, &motion) in &motions {
            let is_new = remade.binary_search(&id).is_ok();
            if is_new || motion != group.motion(id) || leaving.binary_search(&id).is_ok() {
                self.edits
                    .push((self.damage.clusters.body(id, motion), is_new));
            }
        }
    }

    /// Returns the parts that now pass through the cluster that they broke from, in order.
    fn let_out(&mut self, outcome: &Outcome, motions: &Motions) -> Vec<BodyId> {
        let clusters = &mut *self.damage.clusters;
        let mut pressed: BTreeMap<[BodyId; 2], f64> = BTreeMap::new();
        for &(pieces, impulse) in &outcome.pressed {
            let [a, b] = pieces.map(|piece| clusters.id_of(piece));
            *pressed.entry([a.min(b), a.max(b)]).or_default() += f64::from(impulse);
        }
        let mut leaving = Vec::new();
        for &id in motions.keys() {
            let host = self.clearing.host(id, clusters);
            let Some(host) = host.filter(|host| motions.contains_key(host)) else {
                continue;
            };
            let pressed = pressed.get(&[id.min(host), id.max(host)]).unwrap_or(&0.0);
            let [body, around] = [id, host].map(|id| clusters.body(id, motions[&id]));
            if self.clearing.is_leaving(&body, &around, *pressed, clusters) {
                clusters.set_passing(id, Some(Passing { host, until: 0.0 }));
                leaving.push(id);
            }
        }
        leaving
    }

    /// Returns the bodies that were edited, in order.
    pub fn finish(self, backend: &mut dyn Backend) -> Result<Vec<BodyId>> {
        let mut edits = self.edits;
        edits.sort_by_key(|(body, _)| body.id);
        self.damage.send(edits.iter().copied(), backend)?;
        Ok(edits.iter().map(|(body, _)| body.id).collect())
    }

    /// Returns the bodies that they lie in.
    fn record_breaks(&mut self, outcome: &Outcome, motions: &Motions) -> Vec<BodyId> {
        let mut cracked = Vec::new();
        for parting in &outcome.breaks {
            let delay = f64::from(parting.time).min(self.settings.step);
            self.damage
                .sever(parting.bond, motions, delay, Some(parting.velocity.into()));
            cracked.push(
                self.damage
                    .clusters
                    .id_of(self.damage.model.bonds[parting.bond as usize].piece),
            );
        }
        cracked.sort_unstable();
        cracked.dedup();
        cracked
    }

    /// Each part gets the sum of its nodes' impulses. That drops their ringing, so energy falls.
    fn kick(&self, kicks: &[Kick], motions: &mut Motions) {
        let mut sums = BTreeMap::new();
        for kick in kicks {
            let body = self.damage.clusters.id_of(kick.piece);
            let (cluster, motion) = (self.damage.clusters.get(body), &motions[&body]);
            if !cluster.fixed {
                let point = motion
                    .of_part(kick.rest_centre - cluster.mass.centre)
                    .position;
                let sum = sums.entry(body).or_insert(Momentum::about(motion.position));
                sum.add(point, kick.linear, kick.angular);
            }
        }
        for (body, sum) in sums {
            motions.insert(
                body,
                sum.added_to(motions[&body], &self.damage.clusters.get(body).mass),
            );
        }
    }

    /// Whether the ground or something fixed takes part, so that momentum is not kept anyway.
    fn is_supported(&self, group: &Group) -> bool {
        let is_fixed = |piece| self.damage.clusters.of_piece(piece).fixed;
        (group.contacts.iter())
            .any(|contact| contact.other.is_none() || contact.pieces().any(is_fixed))
    }

    /// The new velocities hold from the start of the step, when a striker may be a step's travel
    /// away. Unless it is moved on to where it hits, a dropped vase shatters above the floor.
    fn close_gaps(&self, group: &Group, motions: &mut Motions) {
        let mut waits: BTreeMap<BodyId, f64> = (group
            .strikers
            .iter()
            .filter(|&&body| !self.damage.clusters.get(body).fixed)
            .map(|&body| (body, f64::INFINITY)))
        .collect();
        for contact in &group.contacts {
            for piece in contact.pieces() {
                let body = self.damage.clusters.id_of(piece);
                let Some(wait) = waits.get_mut(&body) else {
                    continue;
                };
                let velocity = group.motion(body).velocity_at(contact.point);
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
                motion.rotation = DQuat::from_scaled_axis(motion.spin * wait) * motion.rotation;
            });
        }
    }
}
