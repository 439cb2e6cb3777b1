//! Which blows are worth a solve, and which bodies may take part in each.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{ImpactContext, mapped, retain};
use crate::{
    base::{error::Result, math::Motion},
    mesh::DisjointSets,
    model::{BodyId, PieceId},
    sim::{
        collide::geometry::PosedShape,
        rigid::{Contact, RigidSolver},
        rules::breaking::{
            GRAZE_FRACTION, MAX_CHAIN_LENGTH, MIN_ENERGY_FRACTION, MIN_REMAINING_FRACTION,
        },
        spatial::SpatialVector,
        split::clusters::{Cluster, Motions},
    },
};

/// Bodies that touch or are joined to each other, directly or not. A static body that cannot break is not among them.
#[derive(Default)]
pub struct Island {
    /// In order of id.
    pub bodies: Vec<(BodyId, Motion)>,
    pub contacts: Vec<Contact>,
    /// The bodies of the blows that made the island, and those that still ring.
    pub struck: Vec<BodyId>,
    /// The island's part of `Ringing::velocities`.
    pub ringing: Vec<(PieceId, SpatialVector)>,
}

fn sorted(bodies: impl Iterator<Item = BodyId>) -> Vec<BodyId> {
    let mut bodies = Vec::from_iter(bodies);
    bodies.dedup();
    bodies.par_sort_unstable();
    bodies.dedup();
    bodies
}

impl ImpactContext<'_> {
    pub fn islands(
        &self,
        mut blows: Vec<Contact>,
        stops: Vec<Contact>,
        rigid: &mut dyn RigidSolver,
    ) -> Result<Vec<Island>> {
        blows.extend(
            stops
                .iter()
                .filter(|stop| stop.is_blow(self.clusters, self.settings)),
        );
        // The first test uses a bound that needs nothing from the rigid solver.
        retain(&mut blows, |blow| {
            self.may_break(blow, |_| blow.closing_speed)
        });
        let pieces = blows.iter().flat_map(Contact::pieces);
        let motions =
            (self.clusters).motions(pieces.map(|piece| self.clusters.id_of(piece)), rigid)?;
        retain(&mut blows, |blow| {
            let own_speed = |piece| {
                let velocity = motions[&self.clusters.id_of(piece)].velocity_at(blow.point);
                velocity.dot(blow.normal_out_of(piece))
            };
            self.may_break(blow, own_speed) && !self.only_grazes(blow, &motions)
        });
        let ringing = self
            .ringing_pieces()
            .map(|entry| self.clusters.id_of(entry.0));
        let struck = sorted(
            blows
                .iter()
                .flat_map(|blow| self.members(blow))
                .chain(ringing),
        );
        if struck.is_empty() {
            return Ok(Vec::new());
        }
        let contacts = self.connected_contacts(&struck, &stops, rigid)?;
        let members = contacts.iter().flat_map(|contact| self.members(contact));
        let motions = (self.clusters).motions(members.chain(struck.iter().copied()), rigid)?;
        Ok(self.partition(contacts, Vec::from_iter(motions), &struck))
    }

    fn ringing_pieces(&self) -> impl Iterator<Item = (PieceId, SpatialVector)> {
        (self.state.ringing.velocities.iter().copied()).filter(|entry| self.can_deform(entry.0))
    }

    /// Whether a piece can move against the rest of its cluster.
    pub fn can_deform(&self, piece: PieceId) -> bool {
        self.clusters.of_piece(piece).breakable && !self.clusters.is_pinned(piece)
    }

    /// Whether a blow has the energy to break something. `own_speed` is how fast a piece moves
    /// towards the other.
    fn may_break(&self, blow: &Contact, own_speed: impl Fn(PieceId) -> f64) -> bool {
        let inverse_mass = |piece| match self.clusters.of_piece(piece) {
            Cluster {
                immovable: true, ..
            } => 0.0,
            cluster => cluster.mass.mass.recip(),
        };
        let toughness =
            (blow.pieces().map(|piece| self.toughness(piece))).fold(f64::INFINITY, f64::min);
        let speed = blow.closing_speed / blow.leverage();
        let energy = 0.5 * speed.powi(2) / blow.pieces().map(inverse_mass).sum::<f64>();
        let fraction = MIN_ENERGY_FRACTION;
        // A light body may be wedged, and then passes on all that a heavy one brings.
        let rams = |heavy: PieceId, light: PieceId| {
            let energy = 0.5
                * (own_speed(heavy) / blow.leverage())
                    .clamp(0.0, speed)
                    .powi(2)
                / inverse_mass(heavy);
            (f64::MIN_POSITIVE..inverse_mass(light)).contains(&inverse_mass(heavy))
                && energy > fraction * toughness.min(self.parameters.typical_toughness)
        };
        energy > fraction * toughness
            || (blow.other).is_some_and(|other| rams(blow.piece, other) || rams(other, blow.piece))
    }

    /// The work of breaking a piece free, or its object if that is less. A loaded cluster needs only
    /// the work that brings its worst bond the rest of the way.
    fn toughness(&self, piece: PieceId) -> f64 {
        if !self.can_deform(piece) {
            return f64::INFINITY;
        }
        let own = (self.parameters).toughness(
            self.clusters.intact_bonds(piece),
            self.model,
            self.clusters,
        );
        let peak = self.sustained.standing_peak(self.clusters.id_of(piece));
        let remaining = (1.0 - peak.unwrap_or(0.0)).max(MIN_REMAINING_FRACTION);
        own.min(self.parameters.support_of(piece, self.model).toughness)
            * f64::from(remaining).powi(2)
    }

    /// A ball that rolls over a cluster is always about to hit the edge of the next piece, by the
    /// plane of their contact, and never does.
    fn only_grazes(&self, blow: &Contact, motions: &Motions) -> bool {
        let Some(other) = blow.other.filter(|_| blow.gap > 0.0 && blow.stop.is_none()) else {
            return false;
        };
        let [a, b] = [blow.piece, other].map(|id| {
            let (cluster, motion) = (
                self.clusters.of_piece(id),
                &motions[&self.clusters.id_of(id)],
            );
            PosedShape::in_body(self.model, id, cluster.mass.centre, motion)
        });
        // Two steps, so that a hit at the very end of this one counts.
        let velocity = a.surface_velocity(blow.point) - b.surface_velocity(blow.point);
        let travel = velocity * (2.0 * self.settings.step);
        let sideways = (blow.normal).reject_from_normalized(velocity.normalize_or_zero());
        let size = (self.model.size_of(blow.piece)).min(self.model.size_of(other));
        let slack = GRAZE_FRACTION * size.min(travel.length());
        a.is_separated_along(&b, travel, sideways, slack)
    }

    /// The contacts of the struck bodies, of the loose ones that they touch, and so on. A body brings all that
    /// is joined to it, and the stops between them.
    fn connected_contacts(
        &self,
        struck: &[BodyId],
        stops: &[Contact],
        rigid: &mut dyn RigidSolver,
    ) -> Result<Vec<Contact>> {
        let mut stops_on: BTreeMap<BodyId, Vec<&Contact>> = BTreeMap::new();
        for stop in stops {
            (self.members(stop)).for_each(|body| stops_on.entry(body).or_default().push(stop));
        }
        let mut found = Vec::new();
        let first = self.with_joined(struck.to_vec(), &mut stops_on, &mut found);
        let mut contacts = rigid.contacts_around(&first, MAX_CHAIN_LENGTH - 1)?;
        if !stops_on.is_empty() {
            let touched = contacts.iter().flat_map(|contact| self.members(contact));
            let is_jointed =
                |body: &BodyId| stops_on.contains_key(body) && !self.clusters.get(*body).immovable;
            let jointed = sorted(touched.filter(is_jointed));
            let joined = self.with_joined(jointed, &mut stops_on, &mut found);
            let mut more = rigid.contacts_around(&joined, MAX_CHAIN_LENGTH - 2)?;
            retain(&mut more, |contact| {
                (contacts.binary_search_by_key(&contact.key(), Contact::key)).is_err()
            });
            contacts.extend(more);
        }
        contacts.extend(found);
        Ok(contacts)
    }

    /// These bodies and all that is joined to them. Their stops move from `stops_on` to `found`.
    fn with_joined(
        &self,
        mut bodies: Vec<BodyId>,
        stops_on: &mut BTreeMap<BodyId, Vec<&Contact>>,
        found: &mut Vec<Contact>,
    ) -> Vec<BodyId> {
        let mut pending = bodies.clone();
        while let Some(body) = pending.pop() {
            for stop in stops_on.remove(&body).unwrap_or_default() {
                // Each stop is listed by its first body.
                found.extend((self.members(stop).next() == Some(body)).then_some(*stop));
                pending.extend(self.members(stop));
                bodies.extend(self.members(stop));
            }
        }
        sorted(bodies.into_iter())
    }

    /// Returns the islands in which something is struck and something can break.
    fn partition(
        &self,
        contacts: Vec<Contact>,
        bodies: Vec<(BodyId, Motion)>,
        struck: &[BodyId],
    ) -> Vec<Island> {
        let ids = Vec::from_iter(bodies.iter().map(|entry| entry.0));
        let place = |body: BodyId| ids.partition_point(|&id| id < body);
        let places = mapped(&contacts, |contact| {
            let mut places = self.members(contact).map(place);
            let first = places.next()?;
            Some([first, places.next().unwrap_or(first)])
        });
        let mut sets = DisjointSets::new(bodies.len());
        (places.iter().flatten())
            .for_each(|&[first, second]| sets.join(first as u32, second as u32));
        let (labels, count) = sets.into_labels();
        let mut islands = Vec::from_iter((0..count).map(|_| Island::default()));
        for (&body, &label) in bodies.iter().zip(&labels) {
            islands[label as usize].bodies.push(body);
        }
        for (contact, places) in contacts.into_iter().zip(places) {
            if let Some([first, _]) = places {
                islands[labels[first] as usize].contacts.push(contact);
            }
        }
        for &body in struck {
            islands[labels[place(body)] as usize].struck.push(body);
        }
        for entry in self.ringing_pieces() {
            islands[labels[place(self.clusters.id_of(entry.0))] as usize]
                .ringing
                .push(entry);
        }
        islands.retain(|island| {
            island
                .bodies
                .iter()
                .any(|entry| self.clusters.get(entry.0).breakable)
        });
        islands
    }

    /// The bodies of a contact that can move or break.
    pub fn members(&self, contact: &Contact) -> impl Iterator<Item = BodyId> + use<'_> {
        let clusters = self.clusters;
        (contact.pieces().map(|piece| clusters.id_of(piece)))
            .filter(|&body| clusters.get(body).breakable || !clusters.get(body).is_static())
    }
}
