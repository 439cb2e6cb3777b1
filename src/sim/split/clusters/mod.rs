//! Which pieces are still bonded together. A cluster is one body of the back end, with its id.

mod components;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use super::cluster::{Cluster, Pin};
use super::{crushing, graph::BondGraph};
use crate::{
    base::{error::Result, math::Motion},
    model::{BondId, Model, Mortar, PieceId, frame::Presence},
    sim::{
        backend::{Backend, Body, BodyId},
        momentum::Momentum,
        solve::settings::typical_mass,
    },
};

/// A body this many times heavier than a typical piece is watched even without bonds, as it can
/// drive loose pieces into a cluster.
const RAM: f64 = 8.0;
const UNASSIGNED: BodyId = BodyId::MAX;

pub type Motions = BTreeMap<BodyId, Motion>;

#[derive(Serialize, Deserialize)]
pub struct Clusters {
    pub list: Vec<Cluster>,
    pub cluster_of: Vec<BodyId>,
    /// It follows from the model, so it is not saved.
    #[serde(skip)]
    pub graph: BondGraph,
    /// By piece.
    pins: Vec<Pin>,
    /// Those whose pins have changed, until they are split.
    repinned: BTreeSet<BodyId>,
    keyed: BTreeSet<BodyId>,
    /// The loose ones that belong to later layers.
    guests: BTreeSet<BodyId>,
    /// By cluster, until it is split: the pieces whose bonds have broken.
    cut_ends: BTreeMap<BodyId, Vec<PieceId>>,
    /// By bond.
    broken: Vec<bool>,
    mortars: Vec<Mortar>,
    /// How often any of those has changed.
    pub mortar_edits: u64,
    breakable: BTreeSet<BodyId>,
    /// Those that are both breakable and fixed.
    standing: BTreeSet<BodyId>,
    passing: BTreeMap<BodyId, Passing>,
    /// Those whose bonds have changed, until the sustained load has taken note.
    altered: BTreeSet<BodyId>,
    /// Those whose pieces have changed, until the joints have taken note.
    remade: BTreeSet<BodyId>,
    /// Those that came about in this period of the sustained load.
    new: BTreeSet<BodyId>,
    /// A loose cluster of more crushes what it lands on.
    pub heavy_mass: f64,
    ram_mass: f64,
}

/// A cluster's leave to pass through another.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Passing {
    pub host: BodyId,
    /// Until this time it goes on even where the two are clear of each other.
    pub until: f64,
}

impl Clusters {
    pub fn new(model: &Model) -> Self {
        let mut clusters = Self {
            list: Vec::new(),
            cluster_of: vec![UNASSIGNED; model.pieces.len()],
            graph: BondGraph::new(model),
            broken: model.bonds.iter().map(|bond| bond.broken).collect(),
            mortars: model.bonds.iter().map(|bond| bond.mortar).collect(),
            mortar_edits: 0,
            pins: (0..model.pieces.len() as PieceId)
                .map(|id| Pin::at_first(model, id))
                .collect(),
            repinned: BTreeSet::new(),
            cut_ends: BTreeMap::new(),
            keyed: BTreeSet::new(),
            guests: BTreeSet::new(),
            breakable: BTreeSet::new(),
            passing: BTreeMap::new(),
            altered: BTreeSet::new(),
            remade: BTreeSet::new(),
            new: BTreeSet::new(),
            standing: BTreeSet::new(),
            heavy_mass: crushing::heavy_mass(model),
            ram_mass: if model.bonds.is_empty() {
                f64::MAX
            } else {
                RAM * typical_mass(model)
            },
        };
        for seam in &model.direction.seams {
            clusters.broken[seam.bond as usize] = true;
        }
        for part in clusters.connected_parts(model, 0..model.pieces.len() as PieceId) {
            clusters.place(clusters.list.len() as BodyId, part);
        }
        clusters.altered = clusters.breakable.clone();
        clusters
    }

    pub fn get(&self, id: BodyId) -> &Cluster {
        &self.list[id as usize]
    }

    pub fn id_of(&self, piece: PieceId) -> BodyId {
        self.cluster_of[piece as usize]
    }

    pub fn of_piece(&self, piece: PieceId) -> &Cluster {
        self.get(self.id_of(piece))
    }

    pub fn ids(&self) -> Vec<BodyId> {
        (0..self.list.len() as BodyId).collect()
    }

    pub fn breakable(&self) -> impl Iterator<Item = BodyId> {
        self.breakable.iter().copied()
    }

    pub fn standing(&self) -> impl Iterator<Item = BodyId> {
        self.standing.iter().copied()
    }

    pub fn keyed(&self) -> impl Iterator<Item = BodyId> {
        self.keyed.iter().copied()
    }

    pub fn guests(&self) -> impl Iterator<Item = BodyId> {
        self.guests.iter().copied()
    }

    pub fn pin(&self, piece: PieceId) -> Pin {
        self.pins[piece as usize]
    }

    /// Whether no force moves the piece itself, whatever it is bonded to.
    pub fn is_pinned(&self, piece: PieceId) -> bool {
        self.pin(piece) != Pin::Free
    }

    /// Its cluster is to be `split` afterwards.
    pub fn set_pin(&mut self, piece: PieceId, pin: Pin) {
        self.pins[piece as usize] = pin;
        self.repinned.insert(self.id_of(piece));
    }

    pub fn is_heavy(&self, id: BodyId) -> bool {
        !self.get(id).fixed && self.get(id).mass.mass > self.heavy_mass
    }

    pub fn is_watched(&self, id: BodyId) -> bool {
        let cluster = self.get(id);
        cluster.breakable
            || cluster.awaits_blow
            || self.is_heavy(id)
            || (!cluster.is_still() && !cluster.replayed && cluster.mass.mass > self.ram_mass)
    }

    pub fn holds(&self, bond: BondId) -> bool {
        !self.broken[bond as usize]
    }

    pub fn was_bonded(&self, piece: PieceId) -> bool {
        !self.graph.around(piece).is_empty()
    }

    pub fn whole_bonds(&self, piece: PieceId) -> impl Iterator<Item = BondId> {
        self.graph
            .around(piece)
            .iter()
            .map(|entry| entry.0)
            .filter(|&bond| self.holds(bond))
    }

    /// The bonds and cracks among a cluster's pieces, and under it if it is fixed.
    pub fn inner_bonds(&self, id: BodyId) -> impl Iterator<Item = BondId> {
        self.get(id).pieces.iter().flat_map(move |&piece| {
            let is_inner = move |other: Option<PieceId>| {
                other.map_or(self.get(id).fixed, |other| {
                    other > piece && self.id_of(other) == id
                })
            };
            self.graph
                .around(piece)
                .iter()
                .filter(move |entry| is_inner(entry.1))
                .map(|entry| entry.0)
        })
    }

    pub fn mortar(&self, bond: BondId) -> Mortar {
        self.mortars[bond as usize]
    }

    pub fn set_mortar(&mut self, model: &Model, bond: BondId, mortar: Mortar) {
        let is_new = std::mem::replace(&mut self.mortars[bond as usize], mortar) != mortar;
        self.mortar_edits += u64::from(is_new);
        if is_new && self.holds(bond) {
            self.altered
                .insert(self.id_of(model.bonds[bond as usize].piece));
        }
    }

    /// Its cluster is to be `split` afterwards.
    pub fn sever(&mut self, model: &Model, bond: BondId) {
        self.broken[bond as usize] = true;
        let bond = &model.bonds[bond as usize];
        let id = self.id_of(bond.piece);
        self.altered.insert(id);
        let own = bond
            .pieces()
            .filter(|&piece| self.cluster_of[piece as usize] == id);
        self.cut_ends.entry(id).or_default().extend(own);
    }

    pub fn take_altered(&mut self) -> BTreeSet<BodyId> {
        std::mem::take(&mut self.altered)
    }

    pub fn take_remade(&mut self) -> BTreeSet<BodyId> {
        std::mem::take(&mut self.remade)
    }

    pub fn is_new(&self, id: BodyId) -> bool {
        self.new.contains(&id)
    }

    pub fn end_period(&mut self) {
        self.new.clear();
    }

    pub fn passing(&self) -> impl Iterator<Item = (BodyId, Passing)> {
        self.passing.iter().map(|(&id, &passing)| (id, passing))
    }

    pub fn passes_through(&self, id: BodyId) -> Option<BodyId> {
        self.passing.get(&id).map(|passing| passing.host)
    }

    pub fn set_passing(&mut self, id: BodyId, passing: Option<Passing>) {
        match passing {
            Some(passing) => self.passing.insert(id, passing),
            None => self.passing.remove(&id),
        };
    }

    /// As the back end has them. What has never moved is exactly in its place.
    pub fn motions(
        &self,
        ids: impl Iterator<Item = BodyId>,
        backend: &mut dyn Backend,
    ) -> Result<Motions> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids.dedup();
        let (still, moving): (Vec<_>, Vec<_>) =
            ids.into_iter().partition(|&id| self.get(id).is_still());
        let at_rest = still.into_iter().map(|id| (id, self.get(id).at_rest()));
        let motions = backend
            .states(&moving)?
            .into_iter()
            .map(|state| state.motion);
        Ok(moving.into_iter().zip(motions).chain(at_rest).collect())
    }

    pub fn body(&self, id: BodyId, motion: Motion) -> Body {
        let cluster = self.get(id);
        Body {
            id,
            mass: cluster.mass,
            motion,
            fixed: cluster.fixed,
            watched: self.is_watched(id),
            passes_through: self.passes_through(id),
            absent: cluster.presence != Presence::Here,
            replayed: cluster.replayed,
        }
    }

    /// With the momentum that the model gives its pieces.
    pub fn first_body(&self, id: BodyId, model: &Model) -> Body {
        let cluster = self.get(id);
        let mut momentum = Momentum::about(cluster.mass.centre);
        for piece in cluster.pieces.iter().map(|&id| model.piece(id)) {
            momentum.add_piece(piece);
        }
        self.body(
            id,
            if cluster.fixed {
                cluster.at_rest()
            } else {
                momentum.added_to(cluster.at_rest(), &cluster.mass)
            },
        )
    }

    fn place(&mut self, id: BodyId, cluster: Cluster) {
        cluster
            .pieces
            .iter()
            .for_each(|&piece| self.cluster_of[piece as usize] = id);
        for (set, belongs) in [
            (&mut self.breakable, cluster.breakable),
            (&mut self.keyed, cluster.driver.is_some()),
            (&mut self.guests, cluster.is_guest),
            (&mut self.standing, cluster.breakable && cluster.fixed),
        ] {
            if belongs {
                set.insert(id)
            } else {
                set.remove(&id)
            };
        }
        match self.list.get_mut(id as usize) {
            Some(slot) => *slot = cluster,
            None => self.list.push(cluster),
        }
    }
}
