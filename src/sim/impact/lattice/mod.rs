//! Follows an island's blows through one step, in explicit time steps of some microseconds.
//!
//! This is a rigid-body-spring model (Kawai 1978). Only velocities change: the geometry stays as it
//! is at the start of the step. Each body starts as one rigid node. A piece becomes a node of its own
//! when the wave reaches it, and brings in its bonds and contacts. So a chip off a tower costs no
//! more than one off a vase.

mod contacts;
mod failure;
mod growth;
mod nodes;
mod report;

use self::nodes::LatticeBody;
use super::{
    ImpactContext,
    contact_table::ContactTable,
    crushing::PieceNode,
    domains::Domains,
    islands::Island,
    links::LinkSource,
    network::{LinkId, Network},
    outcome::{BondBreak, Outcome},
    places::Places,
    posed::PosedIsland,
};
use crate::{
    model::PieceId,
    sim::rules::breaking::{MAX_MECHANISM_SECONDS, MAX_RUN_AHEAD, NEXT_HINGE_SECONDS, QUIET_STEPS},
};

pub struct Lattice<'a> {
    context: &'a ImpactContext<'a>,
    island: &'a Island,
    places: &'a Places,
    posed: PosedIsland<'a>,
    network: Network,
    time: f32,
    /// There is one for each of the island's bodies.
    bodies: Vec<LatticeBody>,
    /// The bodies that have lost pieces since their nodes' masses were set.
    shrunk: Vec<usize>,
    /// What each node stands for, if that is a piece that can break or be crushed.
    pieces: Vec<Option<PieceNode>>,
    contacts: ContactTable,
    /// The link of each contact that has joined.
    contact_links: Vec<Option<LinkId>>,
    breaks: Vec<BondBreak>,
    crushed: Vec<PieceId>,
}

pub fn solve(context: &ImpactContext, places: &Places, island: &Island) -> Outcome {
    let mut lattice = Lattice::new(context, places, island);
    lattice.resume_ringing();
    lattice.add_blows();
    lattice.run();
    lattice.run_ahead();
    lattice.complete_mechanism();
    lattice.finish()
}

impl<'a> Lattice<'a> {
    fn new(context: &'a ImpactContext, places: &'a Places, island: &'a Island) -> Self {
        let posed = PosedIsland::new(context, places, island);
        Self {
            context,
            island,
            places,
            network: Network::new(Domains::new(&posed), posed.stable_step),
            contacts: ContactTable::new(&posed),
            contact_links: vec![None; island.contacts.len()],
            posed,
            time: 0.0,
            bodies: vec![LatticeBody::UNTOUCHED; island.bodies.len()],
            shrunk: Vec::new(),
            pieces: vec![None],
            breaks: Vec::new(),
            crushed: Vec::new(),
        }
    }

    /// A lattice in which nothing pushes and no bond is near failing coasts to its next contact. One
    /// that has rung since the last step does not, or a slow swing would never come to its peak.
    fn run(&mut self) {
        let duration = self.context.settings.step as f32;
        let time_step = self.posed.time_step();
        let may_coast = self.island.ringing.is_empty();
        let mut quiet_steps = QUIET_STEPS;
        loop {
            if quiet_steps >= QUIET_STEPS && may_coast {
                self.time += self.network.coast(duration - self.time);
                quiet_steps = 0;
            }
            if self.time > duration - 0.5 * time_step {
                return;
            }
            quiet_steps = if self.advance(time_step, may_coast) {
                0
            } else {
                quiet_steps + 1
            };
        }
    }

    /// A thin, anchored cluster can bend out of a striker's way by far more than can be hidden, and
    /// the striker would pass through it as it is drawn. Such a blow is followed beyond the step,
    /// until something breaks or the striker is stopped.
    fn run_ahead(&mut self) {
        let sunk = self.sunk_strikers();
        while self.breaks.is_empty()
            && self.time < MAX_RUN_AHEAD
            && sunk.iter().any(|&end| self.is_advancing(end))
        {
            self.advance(self.network.stable_step, false);
        }
    }

    /// A frame sways only once it has all the hinges of a mechanism. Until then the rigid solver would stop its striker
    /// with many times the collapse load. So the lattice runs ahead while hinges go on forming, and nothing cracks.
    fn complete_mechanism(&mut self) {
        let model = self.context.model;
        let is_hinge = |own: &BondBreak| model.elongation_of(&model.bonds[own.bond]) > 0.0;
        let (end, mut seen) = (self.context.settings.step as f32 + MAX_MECHANISM_SECONDS, 0);
        while self.time < end
            && (self.breaks.last()).is_some_and(|last| self.time < last.time + NEXT_HINGE_SECONDS)
            && self.breaks[seen..].iter().all(is_hinge)
        {
            seen = self.breaks.len();
            self.advance(self.network.stable_step, false);
        }
    }

    /// Returns `Activity::is_active`.
    fn advance(&mut self, time_step: f32, needs_activity: bool) -> bool {
        self.update_masses();
        let activity = self.network.advance(time_step, needs_activity);
        self.time += time_step;
        self.handle(&activity.events);
        activity.is_active
    }

    fn finish(mut self) -> Outcome {
        let outcome = self.outcome();
        for own in self.pieces.iter().flatten() {
            self.places.nodes.set(own.piece.index(), None);
        }
        for own in &outcome.bonds {
            self.places.links.set(own.bond.index(), None);
        }
        outcome
    }
}
