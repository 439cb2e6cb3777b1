//! From a solved impact back to rigid bodies.

use std::collections::BTreeMap;

use glam::DQuat;

use super::{
    clearing::Clearing,
    groups::Group,
    lattice::{Kick, Outcome},
};
use crate::{
    error::Result,
    frame::Break,
    math::Motion,
    model::Model,
    sim::{
        Settings,
        backend::{Backend, Body, BodyId},
        clusters::Clusters,
        graph::BondGraph,
        momentum::Momentum,
    },
};

/// Collects the edits of one round.
pub struct Handover<'a> {
    pub model: &'a Model,
    pub graph: &'a BondGraph,
    pub clearing: &'a Clearing<'a>,
    pub settings: &'a Settings,
    pub clusters: &'a mut Clusters,
    pub breaks: &'a mut Vec<Break>,
    /// At the start of the step.
    pub time: f64,
    /// Whether strikers may be moved up to what they hit. Once a step is enough.
    pub close_gaps: bool,
    /// Each with whether its pieces changed.
    pub edits: Vec<(Body, bool)>,
}

impl Handover<'_> {
    /// Where nothing comes apart, the collision is left to the back end.
    pub fn take(&mut self, group: &Group, outcome: &Outcome) {
        let mut motions = group.motions.clone();
        if self.close_gaps && self.is_supported(group) {
            self.close_gaps(group, &mut motions);
        }
        let cracked = self.record_breaks(outcome, &motions);
        let mut remade = Vec::new();
        for body in cracked {
            let (whole, was_fixed) = (self.clusters.get(body).mass, self.clusters.get(body).fixed);
            let parts = self.clusters.split(body, self.model, self.graph);
            if parts.len() > 1 || self.clusters.get(body).fixed != was_fixed {
                let motion = motions[&body];
                for part in parts {
                    let offset = self.clusters.get(part).mass.centre - whole.centre;
                    motions.insert(part, motion.of_part(offset));
                    remade.push(part);
                }
            }
        }
        if remade.is_empty() {
            motions = group.motions.clone();
        } else {
            self.kick(&outcome.kicks, &mut motions);
        }
        remade.sort_unstable();
        let leaving = self.let_out(outcome, &motions);
        for (&id, &motion) in &motions {
            let is_new = remade.binary_search(&id).is_ok();
            if is_new || motion != group.motion(id) || leaving.binary_search(&id).is_ok() {
                self.edits.push((self.clusters.body(id, motion), is_new));
            }
        }
    }

    /// Returns the parts that now pass through the cluster that they broke from, in order.
    fn let_out(&mut self, outcome: &Outcome, motions: &BTreeMap<BodyId, Motion>) -> Vec<BodyId> {
        let clusters = &mut *self.clusters;
        let mut pressed: BTreeMap<[BodyId; 2], f64> = BTreeMap::new();
        for &(pieces, impulse) in &outcome.pressed {
            let [a, b] = pieces.map(|piece| clusters.id_of(piece));
            *pressed.entry([a.min(b), a.max(b)]).or_default() += f64::from(impulse);
        }
        let mut leaving = Vec::new();
        for &id in motions.keys() {
            let host = self.clearing.host(id, clusters, self.graph);
            let Some(host) = host.filter(|host| motions.contains_key(host)) else {
                continue;
            };
            let pressed = pressed.get(&[id.min(host), id.max(host)]).unwrap_or(&0.0);
            let [body, around] = [id, host].map(|id| clusters.body(id, motions[&id]));
            if self.clearing.is_leaving(&body, &around, *pressed, clusters) {
                clusters.set_passing(id, Some(host));
                leaving.push(id);
            }
        }
        leaving
    }

    /// Returns the bodies that were edited, in order.
    pub fn finish(self, backend: &mut dyn Backend) -> Result<Vec<BodyId>> {
        let (mut remade, mut moved) = (Vec::new(), Vec::new());
        let mut edits = self.edits;
        edits.sort_by_key(|(body, _)| body.id);
        for &(body, is_new) in &edits {
            match is_new {
                true => remade.push((body, &self.clusters.get(body.id).pieces[..])),
                false => moved.push(body),
            }
        }
        if !remade.is_empty() {
            backend.set_bodies(&remade)?;
        }
        if !moved.is_empty() {
            backend.update_bodies(&moved)?;
        }
        Ok(edits.iter().map(|(body, _)| body.id).collect())
    }

    /// Returns the bodies that they lie in.
    fn record_breaks(
        &mut self,
        outcome: &Outcome,
        motions: &BTreeMap<BodyId, Motion>,
    ) -> Vec<BodyId> {
        let mut cracked = Vec::new();
        for parting in &outcome.breaks {
            let bond = &self.model.bonds[parting.bond as usize];
            let body = self.clusters.id_of(bond.piece);
            let offset = bond.centre - self.clusters.get(body).mass.centre;
            self.clusters.broken[parting.bond as usize] = true;
            self.breaks.push(Break {
                bond: parting.bond,
                time: self.time + f64::from(parting.time).min(self.settings.step),
                position: motions[&body].of_part(offset).position,
                velocity: parting.velocity.into(),
            });
            cracked.push(body);
        }
        cracked.sort_unstable();
        cracked.dedup();
        cracked
    }

    /// Each part gets the sum of its nodes' impulses. That drops their ringing, so energy falls.
    fn kick(&self, kicks: &[Kick], motions: &mut BTreeMap<BodyId, Motion>) {
        let mut sums = BTreeMap::new();
        for kick in kicks {
            let body = self.clusters.id_of(kick.piece);
            let (cluster, motion) = (self.clusters.get(body), &motions[&body]);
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
                sum.added_to(motions[&body], &self.clusters.get(body).mass),
            );
        }
    }

    /// Whether the ground or something fixed takes part, so that momentum is not kept anyway.
    fn is_supported(&self, group: &Group) -> bool {
        let is_fixed = |piece| self.clusters.get(self.clusters.id_of(piece)).fixed;
        (group.contacts.iter())
            .any(|contact| contact.other.is_none() || contact.pieces().any(is_fixed))
    }

    /// The new velocities hold from the start of the step, when a striker may be a step's travel
    /// away. Unless it is moved on to where it hits, a dropped vase shatters above the floor.
    fn close_gaps(&self, group: &Group, motions: &mut BTreeMap<BodyId, Motion>) {
        let mut waits: BTreeMap<BodyId, f64> =
            (group.strikers.iter().map(|&body| (body, f64::INFINITY))).collect();
        for contact in &group.contacts {
            for piece in contact.pieces() {
                let body = self.clusters.id_of(piece);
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
