//! The sizes of a lattice, and the buffers that follow from them.

use super::layout::{ImpactCounters, OVER_EDITED_BODIES, buffers};
use crate::{
    gpu::{Compute, untyped},
    model::Model,
    sim::gpu::memory::{CONTACTS_PER_HULL, Lengths, lengths_of},
};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sizes {
    pub nodes: u32,
    pub bonds: u32,
    pub contacts: u32,
}

impl Sizes {
    pub fn needed(counters: &ImpactCounters) -> Self {
        Self {
            nodes: counters.nodes,
            bonds: counters.bonds,
            contacts: counters.contacts,
        }
    }

    pub fn links(self) -> u32 {
        self.bonds + self.contacts
    }

    /// These sizes with room to grow, as far as the model and the device's bindings allow.
    pub fn with_spare(self, [max_nodes, max_bonds]: [u32; 2], compute: &Compute) -> Self {
        let grown = |size: u32, most: u32| (size + size / 4 + 1024).min(most);
        let spare = Self {
            nodes: grown(self.nodes, max_nodes),
            bonds: grown(self.bonds, max_bonds),
            contacts: grown(self.contacts, u32::MAX),
        };
        if compute.can_bind(&spare.lengths()) {
            spare
        } else {
            self
        }
    }

    pub fn lengths(self) -> Lengths {
        lengths_of(&[
            (
                &untyped![buffers: nodes, node_motions, node_events, node_outcomes, node_sums, parts],
                self.nodes,
            ),
            (&untyped![buffers: bond_links, bond_strengths], self.bonds),
            (
                &untyped![buffers: contacts, contact_links, kept_contacts],
                self.contacts,
            ),
            (
                &untyped![buffers: link_flags, link_stresses, faces],
                self.links(),
            ),
            (
                &untyped![buffers: end_slots, slots, slot_links],
                2 * self.links(),
            ),
        ])
    }
}

/// The lengths that follow from the model alone. The ground counts as a piece.
pub fn fixed(model: &Model) -> Lengths {
    let (pieces, bonds) = (model.pieces.len() as u32 + 1, model.bonds.len() as u32);
    lengths_of(&[
        (
            &untyped![buffers:
                piece_shapes, piece_states, ringing_pieces, kept_chains, old_kept_chains,
                body_marks, lattice_bodies, piece_nodes,
            ],
            pieces,
        ),
        (
            &untyped![buffers: bond_shapes, bond_balls, bond_materials, break_times, ringing_bonds, bond_serials, breaks],
            bonds,
        ),
        (&untyped![buffers: piece_bonds], 2 * bonds),
        (
            &untyped![buffers: impact_dispatches],
            OVER_EDITED_BODIES + 1,
        ),
    ])
}

/// The likely final lengths of the buffers that grow on demand.
pub fn estimated(model: &Model) -> Lengths {
    let (pieces, bonds) = (model.pieces.len() as u32, model.bonds.len() as u32);
    let contacts = (CONTACTS_PER_HULL * f64::from(pieces)) as u32;
    // Contacts take the place of bonds as those break.
    let [standing, fallen] = [(bonds, 0), (0, contacts)].map(|(bonds, contacts)| Sizes {
        nodes: pieces,
        bonds,
        contacts,
    });
    let both = standing.lengths().into_iter().zip(fallen.lengths());
    both.map(|((buffer, a), (_, b))| (buffer, a.max(b)))
        .collect()
}
