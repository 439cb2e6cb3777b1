//! Which impacts are worth a solve, and which bodies take part in each.

use std::collections::{BTreeMap, BTreeSet};

use super::ImpactContext;
use crate::{
    base::{error::Result, math::Motion},
    mesh::DisjointSets,
    model::{BodyId, PieceId},
    sim::{
        backend::{Backend, Contact},
        collide::geometry::PosedShape,
        split::clusters::{Cluster, Motions},
    },
};

/// An impact is solved if it brings this share of the work of breaking the struck piece free.
const MIN_ENERGY_SHARE: f64 = 0.4;
/// Bodies that would overlap by less than this share of a piece's size only graze.
const GRAZE_SHARE: f64 = 0.02;
/// An impact is followed through this many bodies in a row.
const MAX_CHAIN_LENGTH: usize = 4;
/// No further bodies are drawn in once there are this many contacts, and so many more for each of
/// the first bodies. In a heap every body would be.
const MAX_CONTACTS: (usize, usize) = (300, 4);

/// Bodies that touch each other, directly or not.
#[derive(Default)]
pub struct Island {
    pub contacts: Vec<Contact>,
    pub motions: Motions,
    /// The moving bodies of the impacts that made the island.
    pub strikers: Vec<BodyId>,
}

impl Island {
    pub fn motion(&self, body: BodyId) -> Motion {
        self.motions[&body]
    }
}

impl ImpactContext<'_> {
    pub fn islands(
        &self,
        mut impacts: Vec<Contact>,
        backend: &mut dyn Backend,
    ) -> Result<Vec<Island>> {
        // The first test uses a bound that needs nothing from the back end.
        impacts.retain(|impact| self.may_break(impact, |_| impact.closing_speed));
        let strikers = self.strikers(&impacts, &self.motions(&impacts, backend)?);
        let contacts = self.connected_contacts(&strikers, backend)?;
        let motions = self.motions(&contacts, backend)?;
        Ok(self.partition(contacts, &motions, &strikers))
    }

    fn strikers(&self, impacts: &[Contact], motions: &Motions) -> BTreeSet<BodyId> {
        let mut strikers = BTreeSet::new();
        for impact in impacts {
            let own_speed = |piece| {
                let velocity = motions[&self.clusters.id_of(piece)].velocity_at(impact.point);
                velocity.dot(impact.normal_out_of(piece))
            };
            if self
                .moving_bodies(impact)
                .any(|body| !strikers.contains(&body))
                && self.may_break(impact, own_speed)
                && !self.only_grazes(impact, motions)
            {
                strikers.extend(self.moving_bodies(impact));
            }
        }
        strikers
    }

    /// Whether an impact has the energy to break something. `own_speed` is how fast a piece moves
    /// towards the other.
    fn may_break(&self, impact: &Contact, own_speed: impl Fn(PieceId) -> f64) -> bool {
        let inverse_mass = |piece| match self.clusters.of_piece(piece) {
            Cluster {
                immovable: true, ..
            } => 0.0,
            cluster => cluster.mass.mass.recip(),
        };
        let toughness =
            (impact.pieces().map(|piece| self.toughness(piece))).fold(f64::MAX, f64::min);
        let energy =
            0.5 * impact.closing_speed.powi(2) / impact.pieces().map(inverse_mass).sum::<f64>();
        // A light body may be wedged, and then passes on all that a heavy one brings.
        let rams = |heavy: PieceId, light: PieceId| {
            let energy = 0.5 * own_speed(heavy).clamp(0.0, impact.closing_speed).powi(2)
                / inverse_mass(heavy);
            (f64::MIN_POSITIVE..inverse_mass(light)).contains(&inverse_mass(heavy))
                && energy > MIN_ENERGY_SHARE * toughness.min(self.parameters.typical_toughness)
        };
        energy > MIN_ENERGY_SHARE * toughness
            || (impact.other)
                .is_some_and(|other| rams(impact.piece, other) || rams(other, impact.piece))
    }

    /// The work of breaking a piece free. A pinned piece passes no load on.
    fn toughness(&self, piece: PieceId) -> f64 {
        if !self.clusters.of_piece(piece).breakable || self.clusters.is_pinned(piece) {
            return f64::INFINITY;
        }
        self.parameters
            .toughness(self.clusters.intact_bonds(piece), self.clusters)
    }

    /// A ball that rolls over a cluster is always about to hit the edge of the next piece, by the
    /// plane of their contact, and never does.
    fn only_grazes(&self, impact: &Contact, motions: &Motions) -> bool {
        let Some(other) = impact.other else {
            return false;
        };
        let [a, b] = [impact.piece, other].map(|id| {
            let motion = &motions[&self.clusters.id_of(id)];
            PosedShape::in_body(
                self.model,
                id,
                self.clusters.of_piece(id).mass.centre,
                motion,
            )
        });
        // Two steps, so that a hit at the very end of this one counts.
        let velocity = a.surface_velocity(impact.point) - b.surface_velocity(impact.point);
        let sideways = impact
            .normal
            .reject_from_normalized(velocity.normalize_or_zero());
        let size = self
            .model
            .size_of(impact.piece)
            .min(self.model.size_of(other));
        a.is_separated_along(
            &b,
            velocity * (2.0 * self.step),
            sideways,
            GRAZE_SHARE * size,
        )
    }

    /// The contacts of the strikers, of what they touch, and so on.
    fn connected_contacts(
        &self,
        strikers: &BTreeSet<BodyId>,
        backend: &mut dyn Backend,
    ) -> Result<Vec<Contact>> {
        let (mut contacts, mut known) = (Vec::new(), BTreeSet::new());
        let mut next = strikers.clone();
        for _ in 0..MAX_CHAIN_LENGTH {
            if next.is_empty() || contacts.len() > MAX_CONTACTS.0 + MAX_CONTACTS.1 * strikers.len()
            {
                break;
            }
            let mut found = backend.contacts(&Vec::from_iter(next.iter().copied()))?;
            found.retain(|contact| {
                !self
                    .moving_bodies(contact)
                    .any(|body| known.contains(&body))
            });
            known.append(&mut next);
            let reached = found.iter().flat_map(|contact| self.moving_bodies(contact));
            next.extend(reached.filter(|body| !known.contains(body)));
            contacts.extend(found);
        }
        Ok(contacts)
    }

    fn motions(&self, contacts: &[Contact], backend: &mut dyn Backend) -> Result<Motions> {
        let pieces = contacts.iter().flat_map(Contact::pieces);
        self.clusters
            .motions(pieces.map(|piece| self.clusters.id_of(piece)), backend)
    }

    /// Partitions contacts into islands. A static body that cannot break joins no two islands.
    fn partition(
        &self,
        contacts: Vec<Contact>,
        motions: &Motions,
        strikers: &BTreeSet<BodyId>,
    ) -> Vec<Island> {
        let members = |contact: &Contact| {
            (contact.pieces().map(|piece| self.clusters.id_of(piece))).filter(|&body| {
                self.clusters.get(body).breakable || !self.clusters.get(body).is_static()
            })
        };
        let bodies = Vec::from_iter(motions.keys().copied());
        let place = |body: BodyId| bodies.partition_point(|&other| other < body) as u32;
        let mut sets = DisjointSets::new(bodies.len());
        for contact in &contacts {
            let mut places = members(contact).map(place);
            if let (Some(a), Some(b)) = (places.next(), places.next()) {
                sets.join(a, b);
            }
        }
        let mut islands: BTreeMap<u32, Island> = BTreeMap::new();
        for contact in contacts {
            if let Some(member) = members(&contact).next() {
                let island = islands.entry(sets.root(place(member))).or_default();
                (island.motions).extend(members(&contact).map(|body| (body, motions[&body])));
                island.contacts.push(contact);
            }
        }
        for &striker in strikers.iter().filter(|body| motions.contains_key(body)) {
            if let Some(island) = islands.get_mut(&sets.root(place(striker))) {
                island.strikers.push(striker);
            }
        }
        islands.into_values().collect()
    }

    pub fn largest_in(&self, island: &Island) -> BodyId {
        let bodies = island.motions.keys().copied();
        let largest = bodies.max_by_key(|&id| self.clusters.get(id).pieces.len());
        largest.expect("a group has a member")
    }

    pub fn moving_bodies(&self, contact: &Contact) -> impl Iterator<Item = BodyId> {
        (contact.pieces().map(|piece| self.clusters.id_of(piece)))
            .filter(|&body| !self.clusters.get(body).is_static())
    }
}
