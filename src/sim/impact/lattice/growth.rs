//! Brings pieces and their bonds into a lattice as the wave reaches them.

use rayon::prelude::*;

use super::{Lattice, LinkSource};
use crate::{
    model::{BondId, PieceId},
    sim::{
        impact::{
            ITEMS_PER_TASK, ImpactContext,
            links::Link,
            network::{LinkId, LinkKind},
            preload::Preload,
        },
        rules::breaking::{CRUSH_BAND_DEPTH, CRUSHED_AT, MAX_SLIP_FRACTION},
        stress::bond_law::BondLaw,
    },
};

/// Where a bond's link goes. Many can be worked out at once.
struct NewBond {
    id: BondId,
    nodes: [u32; 2],
    domain: u32,
    kind: LinkKind,
    is_frontier: bool,
}

impl ImpactContext<'_> {
    /// A piece's bonds and cracks within its cluster, each with what lies across it. A crack between two
    /// clusters is a contact, which the rigid solver reports.
    pub(in crate::sim::impact) fn inner_bonds(
        &self,
        piece: PieceId,
    ) -> impl Iterator<Item = (BondId, Option<PieceId>)> {
        let (clusters, id) = (self.clusters, self.clusters.id_of(piece));
        (clusters.graph.around(piece).iter().copied()).filter(move |entry| match entry.1 {
            Some(other) => clusters.id_of(other) == id,
            None => clusters.get(id).immovable,
        })
    }
}

impl Lattice<'_> {
    /// Brings in both sides of each blow on a struck body.
    pub(super) fn add_blows(&mut self) {
        (self.posed.struck_pieces().into_iter()).for_each(|piece| self.grow_to(piece));
        self.set_new_links();
    }

    /// The wave has reached a piece, or its whole body if that cannot break.
    pub(super) fn grow_to(&mut self, piece: PieceId) {
        if self.context.can_deform(piece) {
            if self.places.nodes.get(piece.index()).is_none() {
                self.add_piece_node(self.new_node(piece));
                self.link_piece(piece);
            }
        } else if let Some(body) = self.posed.find_body(piece)
            && !self.context.clusters.of_piece(piece).breakable
            && !std::mem::replace(&mut self.bodies[body].is_reached, true)
        {
            self.link_contacts(piece);
        }
    }

    /// Gives a piece's new node the links that the piece had, and adds those that it lacks.
    fn link_piece(&mut self, piece: PieceId) {
        let (context, node) = (self.context, self.node_of(Some(piece)));
        for (bond, _) in context.inner_bonds(piece) {
            match self.link_of(bond) {
                None => self.add_bond(self.new_bond(bond, node)),
                Some(link) => {
                    let end = usize::from(context.model.bonds[bond].piece != piece);
                    self.network.attach(link, end, node);
                }
            }
        }
        self.link_contacts(piece);
    }

    /// Adds the links of the pieces that rang in the last step, all of which have nodes.
    pub(super) fn link_ringing_pieces(&mut self) {
        let (context, ringing, this) = (self.context, &self.island.ringing, &*self);
        let node_of = |piece: PieceId| this.places.nodes.get(piece.index());
        let bonds_of = |&(piece, _): &(PieceId, _)| {
            let node = node_of(piece).expect("a ringing piece has a node");
            let is_first = move |other: PieceId| piece < other || node_of(other).is_none();
            (context
                .inner_bonds(piece)
                .filter(move |entry| entry.1.is_none_or(is_first)))
            .map(move |(bond, _)| this.new_bond(bond, node))
        };
        let pieces = ringing.par_iter().with_min_len(ITEMS_PER_TASK);
        for bond in Vec::from_par_iter(pieces.flat_map_iter(bonds_of)) {
            self.add_bond(bond);
        }
        ringing.iter().for_each(|entry| self.link_contacts(entry.0));
    }

    /// `own_node` is that of one of the bond's pieces.
    fn new_bond(&self, id: BondId, own_node: u32) -> NewBond {
        let bond = &self.context.model.bonds[id];
        let nodes = [Some(bond.piece), bond.other].map(|piece| {
            (self.find_node(piece)).expect("a body has a node before its pieces have")
        });
        NewBond {
            id,
            nodes,
            domain: self.network.nodes.domain_of(own_node) as u32,
            kind: match self.context.clusters.is_intact(id) {
                true => LinkKind::Bond,
                false => LinkKind::Crack,
            },
            is_frontier: (nodes.iter()).any(|&node| self.pieces[node as usize].is_none()),
        }
    }

    fn add_bond(&mut self, new: NewBond) {
        let source = LinkSource::Bond(new.id);
        let link = (self.network).add_link(source, new.nodes, new.domain as usize, new.kind);
        if !new.is_frontier {
            self.leave_frontier(link);
        }
        self.places.links.set(new.id.index(), Some(link.0));
    }

    /// Works out the links that have been added. A structure that rings adds all at once.
    pub(super) fn set_new_links(&mut self) {
        let mut links = std::mem::take(&mut self.network.links);
        links.set_new(|source, nodes| match source {
            LinkSource::Bond(bond) => self.bond_link(bond),
            LinkSource::Contact(index) => self.contact_link(self.contacts.law(index), nodes),
        });
        self.network.links = links;
    }

    fn bond_link(&self, id: BondId) -> Link {
        let ImpactContext {
            model,
            clusters,
            state,
            ..
        } = *self.context;
        let (bond, (law, preload)) = (&model.bonds[id], self.law_of(id));
        let point = self.posed.point_of(bond.piece, bond.centre);
        let (lost, ringing) = (state.softening_of(id), state.ringing.bond(id));
        Link {
            points: [self.posed.local(point); 2],
            law,
            least_strength: self
                .context
                .parameters
                .least_strength(id, preload, model, clusters),
            stress: (ringing.stress).rotated(self.posed.motion_of(bond.piece).rotation.as_quat()),
            // A link's softening is a share of what the preload leaves, and a bond's of its whole strength.
            softening: match lost > 0.0 {
                true => (lost / preload.remaining_share(clusters.bond_material(id))).min(1.0),
                false => 0.0,
            },
            peak_depth: self.context.peak_depth(bond.pieces(), CRUSH_BAND_DEPTH),
            yielded: ringing.yielded,
            max_yielded: CRUSHED_AT,
            max_slip: MAX_SLIP_FRACTION * law.area.sqrt(),
            is_ductile: model.elongation_of(bond) > 0.0,
        }
    }

    pub(super) fn softening_of_whole(&self, bond: BondId, softening: f32) -> f32 {
        if softening == 0.0 {
            return 0.0;
        }
        let (_, preload) = self.law_of(bond);
        softening * preload.remaining_share(self.context.clusters.bond_material(bond))
    }

    pub(super) fn link_of(&self, bond: BondId) -> Option<LinkId> {
        self.places.links.get(bond.index()).map(LinkId)
    }

    /// A bond's law in its cluster's present pose, and the preload that has been taken from its
    /// strengths. It is no stiffer than the time step allows.
    pub(super) fn law_of(&self, id: BondId) -> (BondLaw, Preload) {
        let ImpactContext {
            model,
            clusters,
            parameters,
            sustained,
            ..
        } = *self.context;
        let (bond, material) = (&model.bonds[id], clusters.bond_material(id));
        let free = bond.pieces().filter(|&piece| !clusters.is_pinned(piece));
        let share = (free.map(|piece| parameters.stable_share(piece, self.network.stable_step)))
            .fold(1.0, f32::min);
        let stiffness = share * parameters.stiffness(id, &material);
        let rotation = self.posed.motion_of(bond.piece).rotation;
        let law = BondLaw::with_stiffness(bond, material, rotation, stiffness);
        let Some(displacement) = sustained.relative_displacement(id, model, clusters) else {
            return (law, Preload::default());
        };
        let stress = parameters.stress_at(id, &material, displacement);
        let preload = Preload::new(&law, &stress.rotated(rotation.as_quat()));
        let material = preload.remainder(material);
        (BondLaw { material, ..law }, preload)
    }
}
