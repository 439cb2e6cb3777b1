//! Follows an island's blows through one step, in explicit time steps of some microseconds.
//!
//! This is a rigid-body-spring model (Kawai 1978). Only velocities change: the geometry stays as it
//! is at the start of the step. Each body starts as one rigid node. A piece becomes a node of its own
//! when the wave reaches it, and brings in its bonds and contacts. So a chip off a tower costs no
//! more than one off a vase.

mod contact_law;
mod contacts;
mod failure;
mod growth;
mod nodes;
pub mod outcome;
mod places;

use glam::{DVec3, Vec3A};

use self::{
    contacts::ContactTable,
    nodes::{LatticeBody, PieceNode},
    outcome::{BondBreak, Outcome},
};
use super::{ImpactContext, islands::Island, network::Network};
use crate::{
    base::math::Motion,
    model::{BondId, PieceId},
    sim::rules::breaking::{MAX_RUN_AHEAD, QUIET_STEPS},
};
pub use places::{PlaceList, Places};

/// A lattice takes at least this many time steps in a step, however soft its material is.
const MIN_TIME_STEPS: f32 = 8.0;

pub struct Lattice<'a> {
    context: &'a ImpactContext<'a>,
    island: &'a Island,
    places: &'a Places,
    network: Network,
    /// The point that the network's vectors are taken about. It is near a blow, for precision.
    origin: DVec3,
    time: f32,
    /// There is one for each of the island's bodies.
    bodies: Vec<LatticeBody>,
    /// The bodies that have lost pieces since their nodes' masses were set.
    shrunk: Vec<usize>,
    /// What each node stands for, if that is a piece that can break or be crushed.
    pieces: Vec<Option<PieceNode>>,
    /// What each lane of the network's batches stands for.
    sources: Vec<LinkSource>,
    contacts: ContactTable,
    breaks: Vec<BondBreak>,
    crushed: Vec<PieceId>,
}

#[derive(Clone, Copy)]
enum LinkSource {
    Vacant,
    Bond(BondId),
    /// The index in `Island::contacts`.
    Contact(usize),
}

pub fn solve(context: &ImpactContext, places: &Places, island: &Island) -> Outcome {
    let mut lattice = Lattice::new(context, places, island);
    lattice.resume_ringing();
    lattice.add_blows();
    lattice.run();
    lattice.run_ahead();
    lattice.finish()
}

impl<'a> Lattice<'a> {
    fn new(context: &'a ImpactContext, places: &'a Places, island: &'a Island) -> Self {
        for (index, &(id, _)) in (0..).zip(&island.bodies) {
            places.bodies.set(id.index(), Some(index));
        }
        let touched = island.contacts.iter().flat_map(|contact| contact.pieces());
        let steps = (touched.chain(island.ringing.iter().map(|entry| entry.0)))
            .filter(|&piece| context.can_deform(piece))
            .map(|piece| {
                context
                    .parameters
                    .time_step(context.model.piece(piece).object)
            });
        let max_step = context.settings.step as f32 / MIN_TIME_STEPS;
        let fastest =
            (island.contacts.iter()).max_by(|a, b| a.closing_speed.total_cmp(&b.closing_speed));
        let mut lattice = Self {
            context,
            island,
            places,
            network: Network::new(steps.fold(max_step, f32::min)),
            origin: fastest.map_or(island.bodies[0].1.position, |contact| contact.point),
            time: 0.0,
            bodies: vec![LatticeBody::UNTOUCHED; island.bodies.len()],
            shrunk: Vec::new(),
            pieces: vec![None],
            sources: Vec::new(),
            contacts: ContactTable::default(),
            breaks: Vec::new(),
            crushed: Vec::new(),
        };
        lattice.contacts = ContactTable::new(&lattice);
        lattice
    }

    /// A lattice in which nothing pushes and no bond is near failing coasts to its next contact. One
    /// that has rung since the last step does not, or a slow swing would never come to its peak.
    fn run(&mut self) {
        let duration = self.context.settings.step as f32;
        let time_step = duration / (duration / self.network.stable_step).ceil();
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

    /// Returns `Activity::is_active`.
    fn advance(&mut self, time_step: f32, needs_activity: bool) -> bool {
        self.update_masses();
        let activity = self.network.advance(time_step, needs_activity);
        self.time += time_step;
        for (batch, events) in activity.events {
            self.handle(batch, events);
        }
        activity.is_active
    }

    fn finish(mut self) -> Outcome {
        let outcome = self.outcome();
        for own in self.pieces.iter().flatten() {
            self.places.nodes.set(own.piece.index(), None);
        }
        for source in &self.sources {
            if let LinkSource::Bond(bond) = source {
                self.places.links.set(bond.index(), None);
            }
        }
        for (id, _) in &self.island.bodies {
            self.places.bodies.set(id.index(), None);
        }
        outcome
    }

    /// The index of a piece's body in the island. A static one that cannot break has none.
    fn find_body(&self, piece: PieceId) -> Option<usize> {
        let index = self
            .places
            .bodies
            .get(self.context.clusters.id_of(piece).index());
        index.map(|index| index as usize)
    }

    fn body_of(&self, piece: PieceId) -> usize {
        self.find_body(piece).expect("the piece is in the island")
    }

    fn motion_of(&self, piece: PieceId) -> &Motion {
        &self.island.bodies[self.body_of(piece)].1
    }

    /// A point, from the origin.
    fn local(&self, point: DVec3) -> Vec3A {
        (point - self.origin).as_vec3a()
    }

    fn centre_of(&self, piece: PieceId) -> DVec3 {
        self.posed(piece, self.context.model.piece(piece).mass.centre)
    }

    /// Where a point that moves with a piece now is.
    fn posed(&self, piece: PieceId, point: DVec3) -> DVec3 {
        let (motion, cluster) = (self.motion_of(piece), self.context.clusters.of_piece(piece));
        motion.position + motion.rotation * (point - cluster.mass.centre)
    }
}
