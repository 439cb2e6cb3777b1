//! One cluster as nodes and members, in the axes that it had at frame 0.

use glam::{DQuat, DVec3, Mat3A, Vec3A};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    bond_law::{BondLaw, FailureMode, Stress},
    convergence::{Accuracy, Convergence},
    failure_set::{Stresses, min_critical_utilisation},
    multigrid::Multigrid,
    network::{BATCH, Network, SUPPORT, by_node},
    spring::{Spring, Symmetric},
};
use crate::{
    model::{BodyId, BondId, Model, PieceId},
    sim::{
        spatial::{DSpatialVector, SpatialVector},
        split::clusters::{Cluster, Clusters},
    },
};

/// The shares of its stiffness with which a crack resists closing, sliding and rotating.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrackState(pub [f32; 3]);

/// One cluster as it is now.
#[derive(Clone, Copy)]
pub struct ClusterView<'a> {
    pub id: BodyId,
    pub model: &'a Model,
    pub clusters: &'a Clusters,
    /// Each broken bond's crack state.
    pub crack_states: &'a [CrackState],
}

pub struct Structure {
    /// The pieces that are not pinned, in rising order. Each is a node.
    pub pieces: Vec<PieceId>,
    centres: Vec<Vec3A>,
    pub members: Vec<Member>,
    /// The root of the members' mean area.
    pub width: f64,
}

/// A bond or a crack within the cluster.
pub struct Member {
    pub bond: BondId,
    pub nodes: [u32; 2],
    /// The face's offset from the centre of each node.
    arms: [Vec3A; 2],
    pub law: BondLaw,
    pub crack: Option<CrackState>,
}

pub struct Solution {
    /// Each node's twist, about its own centre.
    pub displacements: Vec<DSpatialVector>,
    pub iterations: usize,
    /// Whether the solve has stopped at [hinges](super::hinges), as only one for breaking does.
    pub is_mechanism: bool,
}

impl CrackState {
    pub const CLOSED: Self = Self([1.0; 3]);
    pub const OPEN: Self = Self([0.0; 3]);

    /// The state of a crack under the stress that it would have if it were intact: no tension, and
    /// Coulomb friction.
    pub fn under(law: &BondLaw, intact: &Stress) -> Self {
        let [tension, bending, sliding, twisting] = law.components(intact);
        if tension >= 0.0 {
            return Self::OPEN;
        }
        let share = |bearable: f32, stress: f32| {
            if stress > bearable {
                bearable / stress
            } else {
                1.0
            }
        };
        let friction = -tension * law.material.friction;
        // A crack starts to rock when the pressure has moved two thirds of the way to its edge.
        Self([
            1.0,
            share(friction, sliding),
            share(-2.0 * tension, bending).min(share(friction, twisting)),
        ])
    }

    pub fn is_open(self) -> bool {
        self.0[0] == 0.0
    }

    pub fn transmitted(self, law: &BondLaw, intact: &Stress) -> Stress {
        let [closing, sliding, rotational] = self.0;
        let normal = law.normal * intact.mean.dot(law.normal);
        Stress {
            mean: normal * closing + (intact.mean - normal) * sliding,
            gradient: intact.gradient * rotational,
        }
    }
}

impl ClusterView<'_> {
    pub fn cluster(&self) -> &Cluster {
        self.clusters.get(self.id)
    }

    pub fn free_pieces(&self) -> impl Iterator<Item = PieceId> {
        let pieces = self.cluster().pieces.iter().copied();
        pieces.filter(|&piece| !self.clusters.is_pinned(piece))
    }

    /// The bonds and cracks that the free pieces lie on.
    pub fn free_bonds(&self) -> Vec<BondId> {
        let mut bonds = Vec::from_iter(self.clusters.inner_bonds(self.id));
        if self.free_pieces().count() < self.cluster().pieces.len() {
            let is_loose = |piece| !self.clusters.is_pinned(piece);
            bonds.retain(|&id| self.model.bonds[id].pieces().any(is_loose));
        }
        bonds
    }

    pub fn member(&self, id: BondId, nodes: [u32; 2]) -> Member {
        let (model, bond) = (self.model, &self.model.bonds[id]);
        let arm = |piece: Option<PieceId>, node: u32| {
            let arm = |piece| (bond.centre - model.piece(piece).mass.centre).as_vec3a();
            piece.filter(|_| node != SUPPORT).map_or(Vec3A::ZERO, arm)
        };
        Member {
            bond: id,
            nodes,
            arms: [arm(Some(bond.piece), nodes[0]), arm(bond.other, nodes[1])],
            law: BondLaw::new(
                model,
                bond,
                self.clusters.bond_material(id),
                DQuat::IDENTITY,
            ),
            crack: (!self.clusters.is_intact(id)).then(|| self.crack_states[id]),
        }
    }
}

impl Structure {
    pub fn new(view: ClusterView) -> Self {
        let (pieces, bonds) = (Vec::from_iter(view.free_pieces()), view.free_bonds());
        let origin = view.cluster().mass.centre;
        let node = |piece: Option<PieceId>| {
            piece
                .and_then(|piece| pieces.binary_search(&piece).ok())
                .map_or(SUPPORT, |node| node as u32)
        };
        let member = |&id: &BondId| {
            let bond = &view.model.bonds[id];
            view.member(id, [Some(bond.piece), bond.other].map(node))
        };
        let members: Vec<_> = bonds.par_iter().with_min_len(BATCH).map(member).collect();
        let area: f64 = members
            .iter()
            .map(|member| f64::from(member.law.area))
            .sum();
        Self {
            centres: by_node(pieces.len(), |node| {
                (view.model.piece(pieces[node]).mass.centre - origin).as_vec3a()
            }),
            width: (area / members.len() as f64).sqrt(),
            pieces,
            members,
        }
    }

    /// Each member has the spring of its own index, which for an open crack joins nothing.
    fn network(&self) -> Network {
        let ends = |member: &Member| match member.crack.is_some_and(CrackState::is_open) {
            true => [0; 2],
            false => member.nodes,
        };
        Network::new(
            self.centres.clone(),
            &Vec::from_iter(self.members.iter().map(ends)),
            by_node(self.members.len(), |index| self.members[index].spring()),
        )
    }

    pub fn is_large(&self) -> bool {
        self.pieces.len() > super::PIECES_PER_STEP
    }

    pub fn solve(
        &self,
        loads: Vec<SpatialVector>,
        guess: Vec<SpatialVector>,
        accuracy: Accuracy,
    ) -> Solution {
        let (mut convergence, mut last) = (Convergence::new(accuracy, self.is_large()), Vec::new());
        let is_mechanism = |displacements: &[DSpatialVector]| {
            accuracy == Accuracy::ForBreaking && self.is_mechanism(displacements)
        };
        let is_done = |displacements: &[DSpatialVector], iterations: usize| {
            if is_mechanism(displacements) {
                return true;
            }
            iterations.is_multiple_of(convergence.iterations_per_check()) && {
                let (loads, allowed) = (
                    self.member_utilisations(displacements),
                    convergence.allowed_change(),
                );
                let is_settled = (loads.iter().zip(&last))
                    .all(|(&now, before): (_, &f32)| (now - before).abs() <= allowed(now));
                last = loads;
                convergence.is_reached(last.iter().copied().fold(0.0, f32::max), is_settled)
            }
        };
        let (displacements, iterations) =
            Multigrid::new(self.network()).solve(loads, guess, is_done);
        Solution {
            is_mechanism: is_mechanism(&displacements),
            displacements,
            iterations,
        }
    }

    fn member_utilisations(&self, displacements: &[DSpatialVector]) -> Vec<f32> {
        by_node(self.members.len(), |index| {
            let member = &self.members[index];
            member.law.utilisation(&member.stress(displacements))
        })
    }

    pub fn stresses(&self, solution: &Solution) -> Stresses {
        let (displacements, is_mechanism) = (&solution.displacements, solution.is_mechanism);
        let (loads, mut node_utilisations) = (
            self.member_utilisations(displacements),
            vec![0.0; self.pieces.len()],
        );
        let intact = (self.members.iter().zip(&loads)).filter(|entry| entry.0.crack.is_none());
        for (member, &load) in intact {
            for node in member.nodes.into_iter().filter(|&node| node != SUPPORT) {
                node_utilisations[node as usize] = load.max(node_utilisations[node as usize]);
            }
        }
        let peak = node_utilisations.iter().copied().fold(0.0, f32::max);
        let least = min_critical_utilisation(peak, is_mechanism);
        let critical = (0..).zip(self.members.iter().zip(loads));
        let critical =
            critical.filter(|(_, (member, load))| member.crack.is_some() || *load >= least);
        Stresses {
            is_mechanism,
            node_utilisations,
            critical: critical
                .map(|(index, (member, _))| (index, member.intact_stress(displacements)))
                .collect(),
        }
    }

    /// The utilisation and failure mode of each intact bond.
    pub fn bond_utilisations(
        &self,
        displacements: &[DSpatialVector],
    ) -> Vec<(BondId, f32, FailureMode)> {
        let load = |member: &Member| {
            let (load, mode) = member.law.worst(&member.intact_stress(displacements));
            (member.bond, load, mode)
        };
        let intact = self.members.iter().filter(|member| member.crack.is_none());
        intact.map(load).collect()
    }

    /// The force and torque of each bond on its first piece.
    pub fn wrenches(
        &self,
        displacements: &[DSpatialVector],
    ) -> impl Iterator<Item = (BondId, [DVec3; 2])> {
        self.members.iter().map(|member| {
            let (stress, law) = (member.stress(displacements), &member.law);
            (
                member.bond,
                [stress.mean, law.moment(stress.gradient)].map(|part| (part * law.area).as_dvec3()),
            )
        })
    }

    /// The force with which the ground and the pinned pieces hold the others.
    pub fn reaction(&self, displacements: &[DSpatialVector]) -> DVec3 {
        let force = |member: &Member| {
            let side =
                f64::from(member.nodes[1] == SUPPORT) - f64::from(member.nodes[0] == SUPPORT);
            (member.stress(displacements).mean * member.law.area).as_dvec3() * side
        };
        self.members.iter().map(force).sum()
    }
}

impl Member {
    pub fn spring(&self) -> Spring {
        let [closing, sliding, rotational] = self.crack.unwrap_or(CrackState::CLOSED).0;
        let scale = self.law.stiffness * self.law.area;
        let translational =
            Symmetric::uniform(sliding) + Symmetric::square(self.law.normal) * (closing - sliding);
        let [x, y, z] = Vec3A::AXES.map(|axis| self.law.moment(axis));
        let moments = Symmetric::of(Mat3A::from_cols(x, y, z));
        // Rounding can leave a thin face a negative moment.
        let moments = moments + Symmetric::uniform(1e-6 * moments.trace());
        Spring {
            arms: self.arms,
            translational: translational * scale,
            rotational: moments * (scale * rotational),
        }
    }

    /// The stress that the member would have if it were intact.
    pub fn intact_stress(&self, displacements: &[DSpatialVector]) -> Stress {
        let at = |side: usize| {
            let moved = displacements.get(self.nodes[side] as usize);
            moved.map_or(DSpatialVector::ZERO, |moved| {
                moved.at(self.arms[side].as_dvec3())
            })
        };
        let strain = (at(1) - at(0)) * f64::from(self.law.stiffness);
        Stress {
            mean: strain.linear.as_vec3a(),
            gradient: strain.angular.as_vec3a(),
        }
    }

    pub fn stress(&self, displacements: &[DSpatialVector]) -> Stress {
        let intact = self.intact_stress(displacements);
        self.crack.map_or(intact, |crack_state| {
            crack_state.transmitted(&self.law, &intact)
        })
    }
}
