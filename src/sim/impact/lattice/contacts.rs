//! Brings an island's contacts into its lattice.

use glam::{Mat3A, Vec3A};

use super::{Lattice, LinkSource};
use crate::{
    model::{BondMaterial, PieceId},
    sim::{
        impact::{contact_law::ContactLaw, contact_table::owner, links::Link, network::LinkKind},
        rigid::Contact,
        rules::FAR,
        stress::bond_law::{BondLaw, Stress},
    },
};

/// How the sides of a contact move as it joins the lattice.
struct Approach {
    gap: f32,
    /// The speeds along the normal, or zero if they part, and across it.
    closing: f32,
    sliding: f32,
}

impl Lattice<'_> {
    /// Gives the node that now holds a piece all of its contacts.
    pub(super) fn link_contacts(&mut self, piece: PieceId) {
        let owner = owner(piece, self.context.clusters);
        let mut next = self.contacts.ends.partition_point(|end| end.0 < owner);
        while let Some(&(_, end)) = self.contacts.ends.get(next).filter(|end| end.0 == owner) {
            let (index, side) = (end as usize / 2, end as usize % 2);
            match self.contact_links[index] {
                None => self.add_contact(index),
                Some(link) => {
                    let node = self.node_of(Some(piece));
                    self.network.attach(link, side, node);
                }
            }
            next += 1;
        }
    }

    /// The contacts at which a striker has pushed and is sinking, each with the striker's side.
    pub(super) fn sunk_strikers(&self) -> Vec<(usize, usize)> {
        let sunk = |(index, contact): (usize, &Contact)| {
            let (batch, lane) = self.network.link(self.contact_links[index]?);
            let side = self.context.sinking_side(contact)?;
            (batch.faces.impulse.0[lane] > 0.0).then_some((index, side))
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
        let (contact, Some(link)) = (&self.island.contacts[index], self.contact_links[index])
        else {
            return false;
        };
        let (batch, lane) = self.network.link(link);
        let struck = [contact.other, Some(contact.piece)][side].unwrap_or(contact.piece);
        let velocity = self.network.end_velocities(link)[side].as_dvec3()
            - self.posed.motion_of(struck).velocity_at(contact.point);
        batch.faces.max_slip.0[lane] > 0.0 && velocity.dot(contact.normal_out_of(struck)) < 0.0
    }

    fn add_contact(&mut self, index: usize) {
        if self.contacts.laws[index].is_none() {
            return;
        }
        let (contact, settings) = (&self.island.contacts[index], self.context.settings);
        let nodes = [
            self.node_of(Some(contact.piece)),
            self.node_of(contact.other),
        ];
        let approach = self.approach(self.contacts.law(index), nodes);
        let travel = (approach.closing + settings.impact_speed as f32) * settings.step as f32;
        let kind = match approach.gap > travel {
            true => LinkKind::Gap,
            false => LinkKind::Contact,
        };
        let domain = self.network.domains.at(self.contacts.law(index).points[0]);
        let link = (self.network).add_link(LinkSource::Contact(index), nodes, domain, kind);
        self.contact_links[index] = Some(link);
    }

    fn approach(&self, law: &ContactLaw, nodes: [u32; 2]) -> Approach {
        let velocity = |side: usize| {
            self.network
                .nodes
                .velocity(nodes[side])
                .at(law.points[side])
                .linear
        };
        let relative = velocity(0) - velocity(1);
        let closing = relative.dot(law.normal).max(0.0);
        Approach {
            gap: (law.gap - closing * self.time).max(0.0),
            closing,
            sliding: relative.reject_from_normalized(law.normal).length(),
        }
    }

    /// A contact has an area of 1, so that its stresses are forces.
    pub(super) fn contact_link(&self, law: &ContactLaw, nodes: [u32; 2]) -> Link {
        let (approach, force) = (self.approach(law, nodes), law.state.force);
        let opening = match law.gap > 0.0 {
            true => approach.gap * law.stiffness,
            false => -force,
        };
        let weaker = (self.network.nodes.crushing_force(nodes[0]))
            .min(self.network.nodes.crushing_force(nodes[1]));
        // Hulls also overlap where a cluster bends, so their depth never counts past the peak.
        let flattened = (-law.gap / law.peak_depth).max(force / weaker);
        Link {
            points: law.points,
            law: BondLaw {
                normal: law.normal,
                gyration: Mat3A::ZERO,
                polar: 0.0,
                area: 1.0,
                stiffness: law.stiffness,
                material: BondMaterial {
                    young: 0.0,
                    tensile: FAR,
                    shear: FAR,
                    compressive: law.strength,
                    fracture_energy: 0.0,
                    friction: law.friction,
                    reinforcement: 0.0,
                    stretch: 0.0,
                },
            },
            least_strength: FAR,
            stress: Stress {
                mean: law.normal * opening,
                gradient: Vec3A::ZERO,
            },
            softening: 0.0,
            is_ductile: false,
            peak_depth: law.peak_depth,
            yielded: flattened.clamp(0.0, 1.0).max(law.state.yielded),
            max_yielded: law.max_yielded,
            max_slip: law.max_slip + approach.sliding * law.time_to_touch,
        }
    }
}
