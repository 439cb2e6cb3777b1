//! The links of a lattice on the device, and their slots on its nodes.

use rayon::prelude::*;

use super::{
    layout::{BondState, ContactLink, Node, WORLD},
    nodes::Nodes,
};
use crate::{
    model::{BondId, PieceId},
    sim::{
        backend::Contact,
        impact::{ITEMS_PER_TASK, contact_law::ContactLaw, contact_table::ContactTable},
        rules::FAR,
    },
};

pub struct Links {
    pub bonds: Vec<BondState>,
    pub contacts: Vec<ContactLink>,
    /// Each contact's index in `Island::contacts`.
    pub contact_indices: Vec<usize>,
    pub slots: usize,
}

impl Links {
    /// Gives the nodes their slots.
    pub fn new(nodes: &mut Nodes) -> Self {
        let pieces = nodes.pieces.par_iter().with_min_len(ITEMS_PER_TASK);
        let mut bonds = Vec::from_par_iter(pieces.flat_map_iter(|&piece| bonds_of(piece, nodes)));
        let laws = ContactTable::new(&nodes.posed).laws;
        let all = (nodes.posed.island.contacts.par_iter().zip(&laws)).enumerate();
        let (contact_indices, mut contacts): (Vec<_>, Vec<_>) = (all.with_min_len(ITEMS_PER_TASK))
            .filter_map(|(index, (contact, law))| {
                Some((index, contact_link(contact, law.as_ref()?, nodes)))
            })
            .unzip();

        let records = &mut nodes.records;
        (bonds.iter_mut()).for_each(|bond| bond.places = take_places(bond.nodes, records));
        (contacts.iter_mut())
            .for_each(|contact| contact.slots = take_places(contact.nodes, records));
        records[WORLD as usize].slot_count = 0;
        let mut slots = 0;
        for node in records {
            node.first_slot = slots;
            slots += node.slot_count;
        }
        Self {
            bonds,
            contacts,
            contact_indices,
            slots: slots as usize,
        }
    }

    pub fn len(&self) -> usize {
        self.bonds.len() + self.contacts.len()
    }
}

/// Returns each end's place among its node's slots.
fn take_places(ends: [u32; 2], nodes: &mut [Node]) -> [u32; 2] {
    ends.map(|end| {
        let count = &mut nodes[end as usize].slot_count;
        std::mem::replace(count, *count + 1)
    })
}

/// The bonds and cracks within a piece's cluster whose later end it is.
fn bonds_of<'a>(piece: PieceId, nodes: &'a Nodes) -> impl Iterator<Item = BondState> + use<'a> {
    let clusters = nodes.posed.context.clusters;
    let (node, is_pinned) = (nodes.node_of(Some(piece)), clusters.is_pinned(piece));
    let bonds =
        (clusters.of_piece(piece).breakable).then(|| nodes.posed.context.inner_bonds(piece));
    bonds
        .into_iter()
        .flatten()
        .filter_map(move |(bond, across)| {
            let other = nodes.node_of(across);
            let can_strain = !is_pinned || across.is_some_and(|other| !clusters.is_pinned(other));
            (other < node && can_strain).then(|| bond_state(bond, (piece, node), other, nodes))
        })
}

fn bond_state(id: BondId, (piece, node): (PieceId, u32), other: u32, nodes: &Nodes) -> BondState {
    let context = nodes.posed.context;
    let (material, ringing) = (
        context.clusters.unnotched_material(id),
        context.state.ringing.bond(id),
    );
    BondState {
        mean: ringing.stress.mean.into(),
        softening: context.state.softening_of(id),
        gradient: ringing.stress.gradient.into(),
        yielded: ringing.yielded,
        strengths: material.strengths(),
        nodes: match context.model.bonds[id].piece == piece {
            true => [node, other],
            false => [other, node],
        },
        places: [0; 2],
        young: material.young,
        fracture_energy: material.fracture_energy,
        notch_factor: context.clusters.notch_factor(id),
        bond: id.0,
    }
}

fn contact_link(contact: &Contact, law: &ContactLaw, nodes: &Nodes) -> ContactLink {
    let (pieces, points) = ([Some(contact.piece), contact.other], contact.points());
    let [arm_a, arm_b] = [0, 1].map(|end| nodes.arm(pieces[end], points[end]).as_vec3());
    let [a, b] = [0, 1].map(|end| nodes.bulk_velocity(pieces[end], points[end]));
    ContactLink {
        arm_a,
        stiffness: law.stiffness,
        arm_b,
        strength: law.strength.min(FAR),
        normal: law.normal.into(),
        friction: law.friction,
        rigid_velocity: (b - a).as_vec3(),
        gap: law.gap,
        nodes: pieces.map(|piece| nodes.node_of(piece)),
        slots: [0; 2],
        time_to_touch: law.time_to_touch,
        force: law.state.force,
        yielded: law.state.yielded,
        peak_depth: law.peak_depth,
        max_yielded: law.max_yielded,
        max_slip: law.max_slip,
        unyielded_overlap: law.unyielded_overlap,
        impulse: 0.0,
    }
}
