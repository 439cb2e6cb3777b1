//! A large cluster's structure, kept from one solve to the next.
//!
//! Building the structure takes a pass over every bond. So while the cluster only cracks and sheds
//! pieces, its nodes and members stay, and just those that have changed are made again.

use glam::DVec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    network::{BATCH, Link, Network},
    structure::{ClusterView, Member, Structure},
};
use crate::model::{BondId, PieceId};

/// A cluster is rebuilt once less than this fraction of its pieces is left, as too much of each
/// solve would be spent on those that have gone.
const MIN_KEPT_FRACTION: f64 = 0.75;

pub struct ResidentCluster {
    pub structure: Structure,
    pub network: Network<f32>,
    origin: DVec3,
    /// The members' bonds, in an array of their own so that a pass over them is quick.
    bonds: Vec<BondId>,
    /// Whether each node's piece has left the cluster.
    has_left: Vec<bool>,
    /// The count of edits to bond materials, at the last update.
    material_edits: u64,
}

/// The part of a resident cluster that does not follow from its present state, and so is saved.
#[derive(Clone, Serialize, Deserialize)]
pub struct Topology {
    origin: DVec3,
    pieces: Vec<PieceId>,
    bonds: Vec<BondId>,
}

impl ResidentCluster {
    pub fn new(view: ClusterView) -> Self {
        let topology = Topology {
            origin: view.cluster().mass.centre,
            pieces: view.free_pieces().collect(),
            bonds: view.free_bonds(),
        };
        Self::from_topology(topology, view)
    }

    /// The result equals, bit for bit, the cluster that gave the topology after its `update`.
    pub fn from_topology(
        Topology {
            origin,
            pieces,
            bonds,
        }: Topology,
        view: ClusterView,
    ) -> Self {
        let structure = Structure::of(pieces, &bonds, origin, view);
        Self {
            // An open crack may close, so it needs its links too.
            network: structure.network(|_| true, Member::stiffness),
            has_left: structure
                .pieces
                .iter()
                .map(|&piece| !view.has(piece))
                .collect(),
            material_edits: view.clusters.material_edits,
            structure,
            origin,
            bonds,
        }
    }

    pub fn topology(&self) -> Topology {
        Topology {
            origin: self.origin,
            pieces: self.structure.pieces.clone(),
            bonds: self.bonds.clone(),
        }
    }

    /// Returns the members that have changed, or `None` where the cluster must be rebuilt.
    pub fn update(&mut self, view: ClusterView) -> Option<Vec<u32>> {
        let pieces = &self.structure.pieces;
        let kept = pieces.iter().copied().filter(|&piece| view.has(piece));
        if (kept.clone().count() as f64) < MIN_KEPT_FRACTION * pieces.len() as f64
            || !kept.eq(view.free_pieces())
        {
            return None;
        }
        let (stale, members) = (self.stale_members(view), &mut self.structure.members);
        let rebuild = |&index: &u32| {
            let old = &members[index as usize];
            view.member(old.bond, old.nodes)
        };
        let rebuilt: Vec<_> = stale
            .par_iter()
            .with_min_len(BATCH / 8)
            .map(rebuild)
            .collect();
        for (&index, member) in stale.iter().zip(rebuilt) {
            self.network.springs[index as usize] = member.stiffness();
            members[index as usize] = member;
        }
        Some(stale)
    }

    /// Returns the stale members in order, and notes which pieces have left.
    fn stale_members(&mut self, view: ClusterView) -> Vec<u32> {
        let (clusters, members) = (view.clusters, &self.structure.members);
        let materials_changed =
            std::mem::replace(&mut self.material_edits, clusters.material_edits)
                != clusters.material_edits;
        let is_stale = |&index: &u32| {
            let (bond, member) = (self.bonds[index as usize], &members[index as usize]);
            (!clusters.is_intact(bond)
                && !member.is_gone
                && view.state_of(bond) != (member.crack, false))
                || (materials_changed && member.law.material != clusters.bond_material(bond))
        };
        let all = (0..members.len() as u32)
            .into_par_iter()
            .with_min_len(8 * BATCH);
        let mut stale: Vec<u32> = all.filter(is_stale).collect();
        for (node, &piece) in self.structure.pieces.iter().enumerate() {
            if !view.has(piece) && !std::mem::replace(&mut self.has_left[node], true) {
                stale.extend(self.network.links_of(node).iter().map(Link::spring));
            }
        }
        stale.sort();
        stale.dedup();
        stale
    }
}
