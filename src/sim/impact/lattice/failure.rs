//! What follows when a link is reached, broken or crushed.

use super::{Lattice, LinkSource};
use crate::{
    model::BondId,
    sim::{
        impact::{
            links::{LinkEvents, set_bits},
            network::LinkId,
            outcome::BondBreak,
        },
        rules::{
            FAR, LOCKING_STRAIN,
            breaking::{CRUSHED_AT, HEAD_ON_COSINE},
        },
        split::notches::notches_around,
        stress::bond_law::{FailureMode, crushed_piece},
    },
};

impl Lattice<'_> {
    pub(super) fn handle(&mut self, events: &[(usize, LinkEvents)]) {
        let links = |batch, mask| set_bits(mask).map(move |lane| LinkId::new(batch, lane));
        for &(batch, events) in events {
            links(batch, events.reached | events.broken | events.crushed)
                .for_each(|link| self.reach_ends(link));
        }
        self.set_new_links();
        for &(batch, events) in events {
            links(batch, events.broken).for_each(|link| self.note_break(link));
            links(batch, events.broken).for_each(|link| self.crush_if_pressed(link));
            links(batch, events.crushed).for_each(|link| self.give_way(link));
        }
    }

    /// The links that this adds have yet to be set.
    fn reach_ends(&mut self, link: LinkId) {
        self.leave_frontier(link);
        match self.network.source(link) {
            LinkSource::Bond(bond) => {
                (self.context.model.bonds[bond].pieces()).for_each(|piece| self.grow_to(piece))
            }
            LinkSource::Contact(index) => {
                (self.island.contacts[index].pieces()).for_each(|piece| self.grow_to(piece))
            }
        }
    }

    pub(super) fn leave_frontier(&mut self, link: LinkId) {
        let (batch, lane) = self.network.link_mut(link);
        batch.frontier &= !(1 << lane);
    }

    fn note_break(&mut self, link: LinkId) {
        let LinkSource::Bond(bond) = self.network.source(link) else {
            return;
        };
        let ends = self.network.ends(link);
        let [a, b] = self.network.end_velocities(link);
        self.breaks.push(BondBreak {
            bond,
            time: self.time,
            velocity: a.midpoint(b),
        });
        // A crack has no preload.
        let (batch, lane) = self.network.link_mut(link);
        batch.set_strengths(lane, &self.context.clusters.unnotched_material(bond));
        self.move_notches(bond);
        for node in ends {
            if let Some(own) = &mut self.pieces[node as usize] {
                own.intact_bonds -= 1;
                if own.intact_bonds == 0 {
                    self.update_crushing_force(node);
                }
            }
        }
    }

    fn move_notches(&mut self, broken: BondId) {
        let (model, clusters) = (self.context.model, self.context.clusters);
        let is_broken = |bond: BondId| {
            !clusters.is_intact(bond)
                || self
                    .link_of(bond)
                    .is_some_and(|link| self.network.is_cracked(link))
        };
        for (bond, factor) in notches_around(broken, model, clusters, is_broken) {
            if let Some(link) = self.link_of(bond) {
                let (_, preload) = self.law_of(bond);
                let material = preload.remainder(clusters.unnotched_material(bond).notched(factor));
                let (batch, lane) = self.network.link_mut(link);
                batch.set_strengths(lane, &material);
            }
        }
    }

    /// A bond that has failed in compression takes a piece with it.
    fn crush_if_pressed(&mut self, link: LinkId) {
        let (batch, lane) = self.network.link(link);
        if let LinkSource::Bond(bond) = self.network.source(link)
            && let (law, _) = self.law_of(bond)
            && law.worst(&batch.stress(lane)).1 == FailureMode::Compression
            && let Some(piece) = crushed_piece(self.context.model, bond)
            && let Some(node) = self.places.nodes.get(piece.index())
        {
            self.crush(node);
        }
    }

    /// The sides of a crack or contact have yielded to their limit. The weaker is crushed, unless
    /// the face is so small that it only chips. The link gives way again when both sides have reached
    /// the locking strain, and then what is crushed is compacted.
    fn give_way(&mut self, link: LinkId) {
        let is_chip = matches!(self.network.source(link),
            LinkSource::Bond(bond) if crushed_piece(self.context.model, bond).is_none());
        let (batch, lane) = self.network.link_mut(link);
        let yielded = &mut batch.faces.yielded.0[lane];
        *yielded = yielded.max(CRUSHED_AT.next_up());
        batch.faces.max_yielded.0[lane] = FAR;
        if is_chip {
            batch.faces.max_slip.0[lane] = 0.0;
            return;
        }
        let [a, b] = self.network.ends(link);
        let is_b_weaker =
            self.network.nodes.crushing_force(b) < self.network.nodes.crushing_force(a);
        let weaker = if is_b_weaker { b } else { a };
        self.crush(weaker);
        let Some(own) = self.pieces[weaker as usize] else {
            return;
        };
        let locking_depth =
            2.0 * LOCKING_STRAIN * self.context.parameters.crush_strengths[own.piece].size;
        let overlap = match self.network.source(link) {
            LinkSource::Contact(index) => self.contacts.law(index).unyielded_overlap,
            _ => 0.0,
        };
        let (batch, lane) = self.network.link_mut(link);
        let locked_at = (locking_depth - overlap) * batch.faces.inverse_peak_depth.0[lane];
        if batch.faces.yielded.0[lane] < locked_at {
            batch.faces.max_yielded.0[lane] = locked_at;
            return;
        }
        if !self.is_head_on(link) {
            return;
        }
        for node in [a, b] {
            if let Some(own) = &mut self.pieces[node as usize] {
                own.is_compacted = own.is_crushed;
                self.update_crushing_force(node);
            }
        }
    }

    fn is_head_on(&self, link: LinkId) -> bool {
        let [a, b] = self.network.end_velocities(link);
        let (batch, lane) = self.network.link(link);
        (a - b)
            .normalize_or_zero()
            .dot(batch.faces.normal.get(lane))
            > HEAD_ON_COSINE
    }

    fn crush(&mut self, node: u32) {
        let Some(own) = self.pieces[node as usize]
            .as_mut()
            .filter(|own| !own.is_crushed)
        else {
            return;
        };
        own.is_crushed = true;
        let piece = own.piece;
        self.crushed.push(piece);
        for bond in self.context.clusters.intact_bonds(piece) {
            if let Some(link) = self
                .link_of(bond)
                .filter(|&link| !self.network.is_cracked(link))
            {
                self.reach_ends(link);
                self.set_new_links();
                let (batch, lane) = self.network.link_mut(link);
                batch.crack(lane);
                self.note_break(link);
            }
        }
        self.update_crushing_force(node);
    }

    pub(super) fn update_crushing_force(&mut self, node: u32) {
        if let Some(own) = self.pieces[node as usize] {
            self.network.nodes.set_crushing_force(
                node,
                self.context.crushing_force(own),
                self.context.shock_factor(own.piece),
            );
        }
    }
}
