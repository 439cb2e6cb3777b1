//! Makes links of an island's contacts.

use glam::{DVec3, Mat3A, Vec3A};

use super::{Lattice, LinkSource, nodes::inverse_mass};
use crate::{
    model::{BondMaterial, PieceId},
    sim::{
        backend::Contact,
        impact::{
            links::Link,
            network::{LinkId, LinkKind},
            state::ContactState,
        },
        rules::{
            FAR,
            breaking::{
                CONTACT_STIFFNESS, CRACK_OPENING_RATIO, CRUSHED_AT, MAX_HIDDEN_FRACTION,
                POINT_LOAD_RATIO,
            },
        },
        split::clusters::Clusters,
        stress::bond_law::{BondLaw, Stress},
    },
};

/// The island's contacts, by the node that has them once the wave has come.
pub struct ContactTable {
    /// Each end of each contact, sorted: its `owner`, and twice the contact's index plus the side.
    ends: Vec<(PieceId, u32)>,
    /// For each side of each contact, how many ends its owner has.
    counts: Vec<[f32; 2]>,
    links: Vec<Option<LinkId>>,
}

/// An unbreakable body's first piece stands for all of it.
fn owner(piece: PieceId, clusters: &Clusters) -> PieceId {
    match clusters.of_piece(piece) {
        cluster if cluster.breakable => piece,
        cluster => cluster.pieces[0],
    }
}

impl ContactTable {
    pub fn new(contacts: &[Contact], clusters: &Clusters) -> Self {
        let mut ends = Vec::with_capacity(2 * contacts.len());
        for (first, contact) in (0..).step_by(2).zip(contacts) {
            ends.extend(
                contact
                    .pieces()
                    .map(|piece| owner(piece, clusters))
                    .zip(first..),
            );
        }
        ends.sort_unstable();
        let mut counts = vec![[0.0; 2]; contacts.len()];
        for run in ends.chunk_by(|a, b| a.0 == b.0) {
            for end in run {
                counts.as_flattened_mut()[end.1 as usize] = run.len() as f32;
            }
        }
        Self {
            ends,
            counts,
            links: vec![None; contacts.len()],
        }
    }
}

impl Lattice<'_> {
    /// Gives the node that now holds a piece all of its contacts.
    pub(super) fn link_contacts(&mut self, piece: PieceId) {
        let owner = owner(piece, self.context.clusters);
        let mut next = self.contacts.ends.partition_point(|end| end.0 < owner);
        while let Some(&(_, end)) = self.contacts.ends.get(next).filter(|end| end.0 == owner) {
            let (index, side) = (end as usize / 2, end as usize % 2);
            match self.contacts.links[index] {
                None => self.add_contact(index),
                Some(link) => {
                    let node = self.node_of(Some(piece));
                    self.network.attach(link, side, node);
                }
            }
            next += 1;
        }
    }

    /// The contacts at which an unbreakable body will be deep in an anchored cluster after this step,
    /// each with that body's side.
    pub(super) fn sunk_strikers(&self) -> Vec<(usize, usize)> {
        let (clusters, step) = (self.context.clusters, self.context.settings.step);
        let sunk = |(index, contact): (usize, &Contact)| {
            let (pieces, (batch, lane)) = (
                [
                    contact.piece,
                    contact.other.filter(|_| contact.stop.is_none())?,
                ],
                self.network.link(self.contacts.links[index]?),
            );
            let is_anchored =
                |piece| self.context.can_deform(piece) && clusters.of_piece(piece).immovable;
            let side = pieces
                .iter()
                .position(|&piece| !clusters.was_bonded(piece))?;
            let max_depth = MAX_HIDDEN_FRACTION * self.least_size(std::iter::once(pieces[side]));
            let is_deep = contact.closing_speed * step - contact.gap > max_depth.into();
            (is_anchored(pieces[1 - side]) && is_deep && batch.faces.impulse.0[lane] > 0.0)
                .then_some((index, side))
        };
        self.island
            .contacts
            .iter()
            .enumerate()
            .filter_map(sunk)
            .collect()
    }

    /// Whether one side of a contact still moves into the other as that is drawn.
    pub(super) fn is_advancing(&self, (index, side): (usize, usize)) -> bool {
        let (contact, Some(link)) = (&self.island.contacts[index], self.contacts.links[index])
        else {
            return false;
        };
        let (batch, lane) = self.network.link(link);
        let struck = [contact.other, Some(contact.piece)][side].unwrap_or(contact.piece);
        let velocity = self.network.end_velocities(link)[side].as_dvec3()
            - self.motion_of(struck).velocity_at(contact.point);
        batch.faces.max_slip.0[lane] > 0.0 && velocity.dot(contact.normal_out_of(struck)) < 0.0
    }

    /// How much of a contact's depth at the start of the step its link does not count as yielded.
    pub(super) fn unyielded_overlap(&self, index: usize) -> f32 {
        let contact = &self.island.contacts[index];
        let yielded = self.context.state.ringing.contact(contact).yielded.max(1.0);
        (-contact.gap as f32 - yielded * self.peak_depth(contact.pieces())).max(0.0)
    }

    fn add_contact(&mut self, index: usize) {
        let (contact, settings) = (&self.island.contacts[index], self.context.settings);
        let Some(law) = self.contact_law(index) else {
            return;
        };
        let nodes = [Some(contact.piece), contact.other].map(|piece| self.node_of(piece));
        let points = contact.points().map(|point| self.local(point));
        let [a, b] = [0, 1].map(|side| self.network.velocity(nodes[side]).at(points[side]).linear);
        let (closing, sliding) = (
            (a - b).dot(law.normal),
            (a - b).reject_from_normalized(law.normal).length(),
        );

        let ContactState { force, yielded } = self.context.state.ringing.contact(contact);
        let gap = (contact.gap as f32 - closing.max(0.0) * self.time).max(0.0);
        let opening = if contact.gap > 0.0 {
            gap * law.stiffness
        } else {
            -force
        };
        let peak_depth = self.peak_depth(contact.pieces());
        let [strength_a, strength_b] = nodes.map(|node| self.network.crushing_force(node));
        // Hulls also overlap where a cluster bends, so their depth never counts past the peak.
        let flattened = (-contact.gap as f32 / peak_depth).max(force / strength_a.min(strength_b));
        let mut link = Link {
            points,
            law,
            least_strength: FAR,
            stress: Stress {
                mean: law.normal * opening,
                gradient: Vec3A::ZERO,
            },
            softening: 0.0,
            peak_depth,
            yielded: flattened.clamp(0.0, 1.0).max(yielded),
            max_yielded: (1.0 + self.splitting_opening(contact) / peak_depth).min(CRUSHED_AT),
            max_slip: self.least_size(contact.pieces())
                + sliding * contact.time_to_touch(settings) as f32,
        };
        if contact.stop.is_some() {
            // A joint bears at once, crushes nothing, and never slides off.
            (link.yielded, link.max_yielded) = (1.0, FAR);
            (link.peak_depth, link.max_slip) = (FAR, FAR);
        }
        let travel = (closing.max(0.0) + settings.impact_speed as f32) * settings.step as f32;
        let kind = if gap > travel {
            LinkKind::Gap
        } else {
            LinkKind::Contact
        };
        let id = self.add_link(nodes, kind, true, LinkSource::Contact(index));
        self.network.set_link(id, &link);
        self.contacts.links[index] = Some(id);
    }

    /// A contact has an area of 1, so that its stresses are forces. It is as stiff as the time step
    /// allows, with each side's mass split among that side's contacts (Tonge et al. 2012). There is no
    /// law where neither side can give.
    fn contact_law(&self, index: usize) -> Option<BondLaw> {
        let (model, contact) = (self.context.model, &self.island.contacts[index]);
        let normal = contact.normal.as_vec3a();
        let sides = contact
            .pieces()
            .zip(contact.points())
            .zip(self.contacts.counts[index]);
        let inverse_mass: f32 = sides
            .map(|((piece, point), count)| count * self.inverse_mass_at(piece, point, contact))
            .sum();
        let [friction_a, friction_b] = [Some(contact.piece), contact.other].map(|piece| {
            let material = piece.map(|id| model.piece(id).material).or(model.ground);
            model.materials[material.unwrap_or(0) as usize].friction as f32
        });
        let (compressive, friction) = match contact.stop {
            Some(stop) => (stop.strength, 0.0),
            None => (self.bearing_force(contact), friction_a.midpoint(friction_b)),
        };
        (inverse_mass > 0.0).then(|| BondLaw {
            normal,
            gyration: Mat3A::ZERO,
            polar: 0.0,
            area: 1.0,
            stiffness: CONTACT_STIFFNESS / (inverse_mass * self.network.stable_step.powi(2)),
            material: BondMaterial {
                young: 0.0,
                tensile: FAR,
                shear: FAR,
                compressive,
                fracture_energy: 0.0,
                friction,
                reinforcement: 0.0,
                stretch: 0.0,
            },
        })
    }

    /// The inverse effective mass that a piece's node will have at a point, along the direction of
    /// the contact's force in which it is greatest.
    fn inverse_mass_at(&self, piece: PieceId, point: DVec3, contact: &Contact) -> f32 {
        let cluster = self.context.clusters.of_piece(piece);
        let (mass, centre) = match (self.context.can_deform(piece), cluster.immovable) {
            (true, _) => (&self.context.model.piece(piece).mass, self.centre_of(piece)),
            (false, false) => (&cluster.mass, self.motion_of(piece).position),
            (false, true) => return 0.0,
        };
        let (inverse, arm) = (
            inverse_mass(mass, self.motion_of(piece), Vec3A::ZERO),
            (point - centre).as_vec3a(),
        );
        let normal = contact.normal.as_vec3a();
        // A stop has no friction, and so no force across its normal.
        let (u, v) = match contact.stop {
            Some(_) => (normal, normal),
            None => normal.any_orthonormal_pair(),
        };
        inverse
            .along(arm, normal)
            .max(inverse.along(arm, u))
            .max(inverse.along(arm, v))
    }

    /// A face bears its material's strength over the area that touches. A corner or an edge has no area,
    /// and bears what splits its piece.
    fn bearing_force(&self, contact: &Contact) -> f32 {
        let (context, speed) = (self.context, contact.closing_speed as f32);
        let ratio = POINT_LOAD_RATIO * contact.touching_points.min(2) as f32;
        let of_piece = |piece: PieceId| {
            let loose = context.parameters.crush_strengths[piece];
            let splitting = ratio * self.strongest(piece, |bond| bond.tensile) * loose.size.powi(2);
            let crushing =
                self.strongest(piece, BondMaterial::uniaxial_strength) * contact.touching_area;
            splitting.max(crushing).max(loose.residual) + self.shock_factor(piece) * speed * speed
        };
        let bonded = contact.pieces().filter(|&piece| context.can_deform(piece));
        bonded.map(of_piece).fold(FAR, f32::min)
    }

    /// A piece splits once its crack has opened by this much. So a tough one resists for longer.
    fn splitting_opening(&self, contact: &Contact) -> f32 {
        let opening =
            |bond: BondMaterial| CRACK_OPENING_RATIO * bond.fracture_energy / bond.tensile;
        (self
            .splitting_pieces(contact)
            .map(|piece| self.strongest(piece, opening)))
        .fold(FAR, f32::min)
    }

    fn splitting_pieces(&self, contact: &Contact) -> impl Iterator<Item = PieceId> {
        (contact.pieces())
            .filter(|&piece| contact.touching_points < 3 && self.context.can_deform(piece))
    }
}
