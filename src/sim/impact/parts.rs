//! The bodies as a lattice leaves them: divided along their cracks, each with its pieces' momentum.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;

use super::{
    ImpactSolver,
    islands::Island,
    mapped,
    outcome::{Outcome, PieceOutcome},
    places::PlaceList,
};
use crate::{
    base::math::Motion,
    model::{BodyId, PieceId},
    sim::{
        Settings,
        momentum::{Momentum, rotated_tensor},
        split::breakage::Breakage,
    },
};

pub struct Parts<'a> {
    pub list: Vec<Part>,
    /// Each part's index in `list`, by its id.
    places: &'a PlaceList,
    /// The joints' stops at which a part is pushed, by their indices in `Island::contacts`.
    pub yielding_stops: BTreeSet<usize>,
}

/// A body, or one of those into which it has split.
pub struct Part {
    pub id: BodyId,
    /// The index in `Outcome::bodies` of the body that it was part of.
    pub parent: usize,
    pub is_new: bool,
    /// Its motion at the start of the step, that of its pieces which had no nodes of their own, and
    /// that of its whole momentum.
    pub before: Motion,
    pub bulk: Motion,
    pub after: Motion,
    pub own_nodes: usize,
    /// Whether a blow on it is still closing.
    pub is_pushed: bool,
    /// When in the step its first motion would bring it to touch something, in seconds.
    first_touch: f64,
}

impl Drop for Parts<'_> {
    fn drop(&mut self) {
        (self.list.iter()).for_each(|part| self.places.set(part.id.index(), None));
    }
}

impl<'a> Parts<'a> {
    pub fn new(
        island: &Island,
        outcome: &Outcome,
        breakage: &mut Breakage,
        solver: &'a ImpactSolver,
    ) -> Self {
        let (settings, places) = (&solver.settings, &solver.places.bodies);
        let list = Self::split(island, outcome, breakage, settings.step);
        (0..)
            .zip(&list)
            .for_each(|(index, part)| places.set(part.id.index(), Some(index)));
        let mut parts = Self {
            list,
            places,
            yielding_stops: BTreeSet::new(),
        };
        parts.add_momentum(&outcome.pieces, breakage);
        parts.follow_contacts(island, outcome, breakage, settings);
        parts
    }

    /// The index of a piece's part, if it took part.
    pub fn find(&self, piece: PieceId, breakage: &Breakage) -> Option<usize> {
        Some(self.places.get(breakage.clusters.id_of(piece).index())? as usize)
    }

    fn split(island: &Island, outcome: &Outcome, breakage: &mut Breakage, step: f64) -> Vec<Part> {
        let motions = BTreeMap::from_iter(outcome.bodies.iter().copied());
        let mut cracked = Vec::new();
        for event in &outcome.breaks {
            let delay = f64::from(event.time).min(step);
            breakage.break_bond(event.bond, &motions, delay, Some(event.velocity.into()));
            cracked.push(
                breakage
                    .clusters
                    .id_of(breakage.model.bonds[event.bond].piece),
            );
        }
        cracked.sort_unstable();
        breakage.crush(&outcome.crushed, &motions);
        let (clusters, mut parts) = (&mut *breakage.clusters, Vec::with_capacity(motions.len()));
        let mut bodies = island.bodies.iter();
        for (parent, &(id, bulk)) in outcome.bodies.iter().enumerate() {
            let (_, before) =
                *(bodies.find(|entry| entry.0 == id)).expect("both are in order of id");
            let whole = Part {
                id,
                parent,
                is_new: false,
                before,
                bulk,
                after: bulk,
                own_nodes: 0,
                is_pushed: false,
                first_touch: step,
            };
            let centre = clusters.get(id).mass.centre;
            let new = match cracked.binary_search(&id) {
                Ok(_) => clusters.split(id, bulk, breakage.model),
                Err(_) => Vec::new(),
            };
            parts.extend(new.iter().map(|&(id, bulk)| Part {
                id,
                is_new: true,
                before: before.of_part(clusters.get(id).mass.centre - centre),
                bulk,
                after: bulk,
                ..whole
            }));
            parts.extend(new.is_empty().then_some(whole));
        }
        parts
    }

    fn add_momentum(&mut self, pieces: &[PieceOutcome], breakage: &Breakage) {
        let mut sums = Vec::from_iter(
            self.list
                .iter()
                .map(|part| Momentum::about(part.bulk.position)),
        );
        let momenta = mapped(pieces, |own| {
            let index = (self.find(own.piece, breakage)).expect("every piece is in a part");
            let (part, mass) = (&self.list[index], &breakage.model.piece(own.piece).mass);
            let velocity = own.velocity.as_f64();
            let spin = rotated_tensor(mass.inertia, part.bulk.rotation) * velocity.angular;
            (
                index,
                part.centre_of(own.piece, breakage),
                velocity.linear * mass.mass,
                spin,
            )
        });
        for (index, centre, linear, spin) in momenta {
            sums[index].add(centre, linear, spin);
            self.list[index].own_nodes += 1;
        }
        for (part, sum) in self.list.iter_mut().zip(sums) {
            let cluster = breakage.clusters.get(part.id);
            if part.own_nodes > 0 && !cluster.immovable {
                part.after = sum.added_to(part.bulk, &cluster.mass);
            }
        }
    }

    /// Finds which parts are pushed. A body is drawn rigid, so a blow that is bending it goes on closing.
    fn follow_contacts(
        &mut self,
        island: &Island,
        outcome: &Outcome,
        breakage: &Breakage,
        settings: &Settings,
    ) {
        let clusters = &*breakage.clusters;
        let followed = mapped(&outcome.contacts, |own| {
            let contact = &island.contacts[own.index];
            let sides =
                [Some(contact.piece), contact.other].map(|piece| self.find(piece?, breakage));
            let touch = (contact.is_fast_enough(contact.closing_speed, clusters, settings))
                .then(|| contact.time_to_touch(settings));
            let points = contact.points();
            let [a, b] = [0, 1].map(|side| {
                sides[side].map_or(DVec3::ZERO, |part| {
                    self.list[part].after.velocity_at(points[side])
                })
            });
            let (speed, has_touched) = ((a - b).dot(contact.normal), own.impulse > 0.0);
            let pushes = contact.is_fast_enough(speed, clusters, settings)
                && (has_touched || contact.closes_in_step(speed, settings));
            (sides, touch, pushes)
        });
        for (own, (sides, touch, pushes)) in outcome.contacts.iter().zip(followed) {
            for index in sides.into_iter().flatten() {
                let part = &mut self.list[index];
                if let Some(time) = touch {
                    part.first_touch = part.first_touch.min(time);
                }
                if pushes && clusters.get(part.id).breakable {
                    part.is_pushed = true;
                    (self.yielding_stops)
                        .extend(island.contacts[own.index].stop.map(|_| own.index));
                }
            }
        }
    }
}

impl Part {
    pub fn centre_of(&self, piece: PieceId, breakage: &Breakage) -> DVec3 {
        let arm =
            breakage.model.piece(piece).mass.centre - breakage.clusters.get(self.id).mass.centre;
        self.bulk.position + self.bulk.rotation * arm
    }

    /// The new velocities hold from the start of the step, when a part may be a step's travel from
    /// what it hits. Unless it is moved up by the travel that it so loses, a dropped vase shatters
    /// above the floor. It stays on the part of its own path that the rigid solver has found to be clear.
    pub fn moved_up(&self, time_of_blow: f64) -> Motion {
        let (direction, speed) = self.before.velocity.normalize_and_length();
        let lost = (speed - self.after.velocity.dot(direction)).clamp(0.0, speed);
        Motion {
            position: self.after.position
                + direction * (lost * time_of_blow).min(speed * self.first_touch),
            ..self.after
        }
    }
}
