//! Which pieces are still bonded together. A cluster is one body of the back end, with its id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    backend::{Backend, Body, BodyId},
    graph::{BondGraph, BondId},
    momentum::Momentum,
    settings::typical_mass,
};
use crate::{
    error::Result,
    math::{MassProperties, Motion},
    model::{Model, PieceId},
};

/// A body this many times heavier than a typical piece is watched even without bonds, as it can
/// drive loose pieces into a cluster.
const RAM: f64 = 8.0;
const UNASSIGNED: BodyId = BodyId::MAX;

#[derive(Serialize, Deserialize)]
pub struct Clusters {
    pub list: Vec<Cluster>,
    pub cluster_of: Vec<BodyId>,
    /// By bond.
    pub broken: Vec<bool>,
    /// The clusters that pass through another, and that other.
    passing: BTreeMap<BodyId, BodyId>,
    ram_mass: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Cluster {
    /// In rising order.
    pub pieces: Vec<PieceId>,
    /// At frame 0.
    pub mass: MassProperties,
    pub fixed: bool,
    /// Whether it has a bond whose failure would free something.
    pub breakable: bool,
}

impl Clusters {
    pub fn new(model: &Model, graph: &BondGraph) -> Self {
        let mut clusters = Self {
            list: Vec::new(),
            cluster_of: vec![UNASSIGNED; model.pieces.len()],
            broken: model.bonds.iter().map(|bond| bond.broken).collect(),
            passing: BTreeMap::new(),
            ram_mass: match model.bonds.is_empty() {
                true => f64::INFINITY,
                false => RAM * typical_mass(model),
            },
        };
        for part in clusters.connected_parts(model, graph, 0..model.pieces.len() as PieceId) {
            clusters.place(clusters.list.len() as BodyId, part);
        }
        clusters
    }

    pub fn get(&self, id: BodyId) -> &Cluster {
        &self.list[id as usize]
    }

    pub fn id_of(&self, piece: PieceId) -> BodyId {
        self.cluster_of[piece as usize]
    }

    pub fn ids(&self) -> Vec<BodyId> {
        (0..self.list.len() as BodyId).collect()
    }

    pub fn holds(&self, bond: BondId) -> bool {
        !self.broken[bond as usize]
    }

    /// Each cluster that passes through another, and that other.
    pub fn passing(&self) -> Vec<[BodyId; 2]> {
        self.passing.iter().map(|(&id, &host)| [id, host]).collect()
    }

    pub fn passes_through(&self, id: BodyId) -> Option<BodyId> {
        self.passing.get(&id).copied()
    }

    /// Pairs of clusters as the back end has them.
    pub fn pairs_now(
        &self,
        pairs: &[[BodyId; 2]],
        backend: &mut dyn Backend,
    ) -> Result<Vec<[Body; 2]>> {
        let states = backend.states(pairs.as_flattened())?;
        let pairs = pairs.iter().zip(states.chunks(2));
        Ok(pairs
            .map(|(ids, states)| [0, 1].map(|i| self.body(ids[i], states[i].motion)))
            .collect())
    }

    pub fn set_passing(&mut self, id: BodyId, host: Option<BodyId>) {
        match host {
            Some(host) => self.passing.insert(id, host),
            None => self.passing.remove(&id),
        };
    }

    pub fn body(&self, id: BodyId, motion: Motion) -> Body {
        let cluster = self.get(id);
        Body {
            id,
            mass: cluster.mass,
            motion,
            fixed: cluster.fixed,
            watched: cluster.breakable || (!cluster.fixed && cluster.mass.mass > self.ram_mass),
            passes_through: self.passes_through(id),
        }
    }

    /// With the momentum that the model gives its pieces.
    pub fn first_body(&self, id: BodyId, model: &Model) -> Body {
        let cluster = self.get(id);
        let mut motion = Motion {
            position: cluster.mass.centre,
            ..Motion::default()
        };
        if !cluster.fixed {
            let mut momentum = Momentum::about(cluster.mass.centre);
            for piece in cluster.pieces.iter().map(|&id| &model.pieces[id as usize]) {
                let MassProperties {
                    mass,
                    centre,
                    inertia,
                } = piece.mass;
                momentum.add(centre, piece.velocity * mass, inertia * piece.spin);
            }
            motion = momentum.added_to(motion, &cluster.mass);
        }
        self.body(id, motion)
    }

    /// Divides a cluster along its broken bonds, and returns the ids of its parts. The heaviest
    /// keeps `id` and comes first.
    pub fn split(&mut self, id: BodyId, model: &Model, graph: &BondGraph) -> Vec<BodyId> {
        let pieces = std::mem::take(&mut self.list[id as usize].pieces);
        for &piece in &pieces {
            self.cluster_of[piece as usize] = UNASSIGNED;
        }
        let mut parts = self.connected_parts(model, graph, pieces);
        parts.sort_by(|a, b| b.mass.mass.total_cmp(&a.mass.mass));
        let passes_through = self.passes_through(id);
        let ids: Vec<BodyId> = (std::iter::once(id).chain(self.list.len() as BodyId..))
            .take(parts.len())
            .collect();
        for (&id, part) in ids.iter().zip(parts) {
            self.place(id, part);
            self.set_passing(id, passes_through);
        }
        ids
    }

    fn place(&mut self, id: BodyId, cluster: Cluster) {
        for &piece in &cluster.pieces {
            self.cluster_of[piece as usize] = id;
        }
        match self.list.get_mut(id as usize) {
            Some(slot) => *slot = cluster,
            None => self.list.push(cluster),
        }
    }

    /// Of unassigned pieces. They are left with a wrong id until their parts are placed.
    fn connected_parts(
        &mut self,
        model: &Model,
        graph: &BondGraph,
        pieces: impl IntoIterator<Item = PieceId>,
    ) -> Vec<Cluster> {
        let mut parts = Vec::new();
        for start in pieces {
            if self.id_of(start) == UNASSIGNED {
                parts.push(self.flood(model, graph, start));
            }
        }
        parts
    }

    fn flood(&mut self, model: &Model, graph: &BondGraph, start: PieceId) -> Cluster {
        let (mut pieces, mut visited) = (vec![start], 0);
        let (mut fixed, mut breakable) = (false, false);
        self.cluster_of[start as usize] = 0;
        while let Some(&piece) = pieces.get(visited) {
            visited += 1;
            let pinned = model.pieces[piece as usize].fixed;
            fixed |= pinned;
            for &(bond, other) in graph.around(piece) {
                if !self.holds(bond) {
                    continue;
                }
                breakable |= !pinned;
                fixed |= other.is_none();
                if let Some(other) = other.filter(|&other| self.id_of(other) == UNASSIGNED) {
                    self.cluster_of[other as usize] = 0;
                    pieces.push(other);
                }
            }
        }
        pieces.sort_unstable();
        Cluster {
            mass: MassProperties::combined(pieces.iter().map(|&id| model.pieces[id as usize].mass)),
            pieces,
            fixed,
            breakable,
        }
    }
}
