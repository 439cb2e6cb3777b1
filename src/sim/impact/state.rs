//! What the impact solver carries from one step to the next.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    model::{BondId, Lineage, PieceId, PieceOrigin},
    sim::{rigid::Contact, solve::stops::StopId, spatial::SpatialVector, stress::bond_law::Stress},
};

#[derive(Default, Serialize, Deserialize)]
pub struct ImpactState {
    pub(super) ringing: Ringing,
    /// The share of its strength that each bond has lost for good. It is empty until one has lost any.
    pub(super) softening: Vec<f32>,
    /// The contact impulses on pieces since the last frame.
    pub impulses: Vec<(PieceId, f32)>,
}

/// The elastic motion of the clusters that a blow has not yet left. Vectors are in
/// the axes of frame 0.
#[derive(Default, Serialize, Deserialize)]
pub struct Ringing {
    /// Each piece's velocity against the rest of its cluster.
    pub velocities: Vec<(PieceId, SpatialVector)>,
    pub bonds: Vec<RingingBond>,
    /// Where each bond is in `bonds`. An entry counts only if it leads back to its bond, so none is ever
    /// cleared (Briggs and Torczon 1993).
    bond_places: Vec<u32>,
    pub contacts: Vec<(ContactKey, ContactState)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RingingBond {
    pub bond: BondId,
    pub stress: Stress,
    /// `Link::yielded`, which is 1 but for a crack that is past its peak.
    pub yielded: f32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ContactState {
    pub force: f32,
    /// How far the face has yielded, in peak depths.
    pub yielded: f32,
}

/// What names a contact from step to step.
type ContactKey = (PieceId, Option<PieceId>, Option<StopId>);

impl Contact {
    pub(super) fn key(&self) -> ContactKey {
        (self.piece, self.other, self.stop.map(|stop| stop.id))
    }
}

impl ImpactState {
    /// Fragments ring as their parent did, but start without its stresses. Their links are softer, so the same stress
    /// would stand for far more energy.
    pub fn inherit(&mut self, made: &Lineage) {
        let (pieces, ringing) = (made.reshaped(), &mut self.ringing);
        let is_cut = |piece: PieceId| pieces.binary_search(&piece).is_ok();
        (ringing.contacts).retain(|(key, _)| !is_cut(key.0) && !key.1.is_some_and(is_cut));
        for own in &made.bonds {
            if let Some(place) = ringing.bond_places.get_mut(own.id.index()) {
                *place = u32::MAX;
            }
        }
        let ringing = &mut ringing.velocities;
        let of_parent = |own: &PieceOrigin| {
            let row = ringing
                .binary_search_by_key(&own.parent, |entry| entry.0)
                .ok()?;
            (own.id != own.parent).then_some((own.id, ringing[row].1))
        };
        let inherited = Vec::from_iter(made.pieces.iter().filter_map(of_parent));
        ringing.extend(inherited);
        ringing.sort_unstable_by_key(|entry| entry.0);
    }

    pub(super) fn softening_of(&self, bond: BondId) -> f32 {
        self.softening.get(bond.index()).copied().unwrap_or(0.0)
    }
}

impl Ringing {
    pub fn bond(&self, bond: BondId) -> RingingBond {
        let place = self.bond_places.get(bond.index());
        let found = place.and_then(|&place| self.bonds.get(place as usize));
        let still = RingingBond {
            bond,
            stress: Stress::default(),
            yielded: 1.0,
        };
        found
            .copied()
            .filter(|own| own.bond == bond)
            .unwrap_or(still)
    }

    pub fn contact(&self, contact: &Contact) -> ContactState {
        let found = (self.contacts).binary_search_by_key(&contact.key(), |entry| entry.0);
        found.map_or(ContactState::default(), |index| self.contacts[index].1)
    }

    pub fn clear(&mut self) {
        (self.velocities, self.bonds, self.contacts) = Default::default();
    }

    /// Makes all that has been added ready to be looked up, in a model with this many bonds.
    pub fn index(&mut self, bonds: usize) {
        self.velocities.par_sort_unstable_by_key(|entry| entry.0);
        if !self.bonds.is_empty() {
            self.bond_places.resize(bonds, 0);
        }
        for (place, own) in (0..).zip(&self.bonds) {
            self.bond_places[own.bond] = place;
        }
        // Pieces of several hulls have several contacts, each of which gets the mean of their states.
        self.contacts.par_sort_by_key(|entry| entry.0);
        let merged = |run: &[(_, ContactState)]| {
            let mean = |field: fn(ContactState) -> f32| {
                run.iter().map(|entry| field(entry.1)).sum::<f32>() / run.len() as f32
            };
            let state = ContactState {
                force: mean(|own| own.force),
                yielded: mean(|own| own.yielded),
            };
            (run[0].0, state)
        };
        self.contacts = self
            .contacts
            .chunk_by(|a, b| a.0 == b.0)
            .map(merged)
            .collect();
    }
}
