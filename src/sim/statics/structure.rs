//! One cluster under its sustained loads, in the axes that it had at frame 0.

use glam::{DQuat, DVec3, Mat3A, Vec3A};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    accuracy::{Accuracy, Convergence},
    multigrid::Multigrid,
    network::{BATCH, Network, SUPPORT, by_node},
    six::Six,
    spring::{Screw, Spring, Symmetric},
    verdict::{Findings, least_failing},
};
use crate::{
    model::{BondId, Model, PieceId},
    sim::{
        backend::BodyId,
        clusters::{Cluster, Clusters},
        stress::{BondLaw, Mode, Stress},
    },
};

/// Not even a slender network of more nodes is worth ordering for an exact solve.
const MOST_EXACT: usize = 5000;

/// The shares of its stiffness with which a crack resists closing, sliding and turning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grip(pub [f32; 3]);

pub struct Structure<'a> {
    model: &'a Model,
    cluster: &'a Cluster,
    /// The pieces that are not fixed, in rising order. Each is a node.
    pub pieces: Vec<PieceId>,
    pub members: Vec<Member>,
}

/// A bond or a crack within the cluster.
pub struct Member {
    pub bond: BondId,
    pub nodes: [u32; 2],
    /// From the centre of each node.
    arms: [Vec3A; 2],
    pub law: BondLaw,
    pub crack: Option<Grip>,
}

pub struct Solution {
    /// About each node's centre.
    pub displacements: Vec<Six>,
    pub iterations: usize,
}

impl Grip {
    pub const FULL: Self = Self([1.0; 3]);

    /// What a crack can bear of the stress that it would have if it were whole.
    pub fn under(law: &BondLaw, whole: &Stress) -> Self {
        let [tension, bending, sliding, twisting] = law.parts(whole);
        if tension >= 0.0 {
            return Self([0.0; 3]);
        }
        let share = |bearable: f32, stress: f32| {
            if stress > bearable {
                bearable / stress
            } else {
                1.0
            }
        };
        let friction = -tension * law.mortar.friction;
        // It tips when the pressure has moved two thirds of the way to its edge.
        Self([
            1.0,
            share(friction, sliding),
            share(-2.0 * tension, bending).min(share(friction, twisting)),
        ])
    }

    pub fn is_open(self) -> bool {
        self.0[0] == 0.0
    }

    pub fn bears(self, law: &BondLaw, whole: &Stress) -> Stress {
        let [closing, sliding, turning] = self.0;
        let normal = law.normal * whole.mean.dot(law.normal);
        Stress {
            mean: normal * closing + (whole.mean - normal) * sliding,
            gradient: whole.gradient * turning,
        }
    }
}

impl<'a> Structure<'a> {
    pub fn new(model: &'a Model, clusters: &'a Clusters, id: BodyId, grips: &[Grip]) -> Self {
        let cluster = clusters.get(id);
        let pieces = Vec::from_iter(
            cluster
                .pieces
                .iter()
                .copied()
                .filter(|&piece| !clusters.is_pinned(piece)),
        );
        let node = |piece: Option<PieceId>| {
            piece
                .and_then(|piece| pieces.binary_search(&piece).ok())
                .map_or(SUPPORT, |node| node as u32)
        };
        let member = |id: BondId| {
            let bond = &model.bonds[id as usize];
            let ends = [Some(bond.piece), bond.other];
            let nodes = ends.map(node);
            let arm = |side: usize| {
                let piece = pieces.get(nodes[side] as usize);
                piece.map_or(DVec3::ZERO, |&piece| {
                    bond.centre - model.piece(piece).mass.centre
                })
            };
            Member {
                bond: id,
                nodes,
                arms: [arm(0).as_vec3a(), arm(1).as_vec3a()],
                law: BondLaw::new(model, bond, clusters.mortar(id), DQuat::IDENTITY),
                crack: (!clusters.holds(id)).then(|| grips[id as usize]),
            }
        };
        let mut bonds = Vec::from_iter(clusters.inner_bonds(id));
        if pieces.len() < cluster.pieces.len() {
            let is_loose = |piece| !clusters.is_pinned(piece);
            bonds.retain(|&id| model.bonds[id as usize].pieces().any(is_loose));
        }
        let members = bonds
            .into_par_iter()
            .with_min_len(BATCH)
            .map(member)
            .collect();
        Self {
            model,
            cluster,
            pieces,
            members,
        }
    }

    pub fn arm(&self, piece: PieceId) -> DVec3 {
        self.model.piece(piece).mass.centre - self.cluster.mass.centre
    }

    /// `gravity` is as a fixed cluster feels it. `pushed` gives what acts on a piece from outside.
    /// All are about the piece's own centre.
    pub fn loads(
        &self,
        gravity: DVec3,
        spin: DVec3,
        pushed: impl Fn(PieceId) -> Six + Sync,
    ) -> Vec<Screw> {
        let load = |&piece: &PieceId| {
            let (mass, arm, push) = (
                &self.model.piece(piece).mass,
                self.arm(piece),
                pushed(piece),
            );
            let pull = gravity * f64::from(self.cluster.fixed) - spin.cross(spin.cross(arm));
            Six::new(
                push.linear() + pull * mass.mass,
                push.angular() - spin.cross(mass.inertia * spin),
            )
        };
        let mut loads = by_node(self.pieces.len(), |node| load(&self.pieces[node]));
        if !self.cluster.fixed {
            self.take_off_acceleration(&mut loads);
        }
        loads.into_iter().map(Screw::from).collect()
    }

    /// What only speeds the whole cluster up strains no bond. Gravity is such a load.
    fn take_off_acceleration(&self, loads: &mut [Six]) {
        let (mut net, whole) = (Six::ZERO, &self.cluster.mass);
        for (load, &piece) in loads.iter().zip(&self.pieces) {
            net += Six::wrench(self.arm(piece), load.linear(), load.angular());
        }
        let acceleration = Six::new(
            net.linear() / whole.mass,
            whole.inertia.inverse() * net.angular(),
        );
        for (load, &piece) in loads.iter_mut().zip(&self.pieces) {
            let (mass, arm) = (&self.model.piece(piece).mass, self.arm(piece));
            *load -= Six::new(
                acceleration.at(arm).linear() * mass.mass,
                mass.inertia * acceleration.angular(),
            );
        }
    }

    pub fn network(&self) -> Network {
        // An open crack joins nothing.
        let ends = |member: &Member| {
            if member.crack.is_some_and(Grip::is_open) {
                [0; 2]
            } else {
                member.nodes
            }
        };
        Network::new(
            by_node(self.pieces.len(), |node| {
                self.arm(self.pieces[node]).as_vec3a()
            }),
            &Vec::from_iter(self.members.iter().map(ends)),
            by_node(self.members.len(), |index| self.members[index].spring()),
        )
    }

    pub fn is_large(&self) -> bool {
        self.pieces.len() > super::PIECES_A_STEP
    }

    pub fn solve(&self, loads: Vec<Screw>, guess: Vec<Screw>, accuracy: Accuracy) -> Solution {
        let (mut convergence, mut last) = (Convergence::new(accuracy, self.is_large()), Vec::new());
        let is_done = |displacements: &[Six], iterations: usize| {
            iterations.is_multiple_of(convergence.iterations_a_check()) && {
                let (loads, allowed) = (
                    self.member_loads(displacements),
                    convergence.allowed_change(),
                );
                let is_settled = (loads.iter().zip(&last))
                    .all(|(&now, before): (_, &f32)| (now - before).abs() <= allowed(now));
                last = loads;
                convergence.is_reached(last.iter().copied().fold(0.0, f32::max), is_settled)
            }
        };
        let (displacements, iterations) =
            Multigrid::new(self.network(), MOST_EXACT).solve(loads, guess, is_done);
        Solution {
            displacements,
            iterations,
        }
    }

    fn member_loads(&self, displacements: &[Six]) -> Vec<f32> {
        by_node(self.members.len(), |index| {
            let member = &self.members[index];
            member.law.load(&member.stress(displacements))
        })
    }

    pub fn findings(&self, displacements: &[Six]) -> Findings {
        let (loads, mut node_loads) = (
            self.member_loads(displacements),
            vec![0.0; self.pieces.len()],
        );
        let whole = (self.members.iter().zip(&loads)).filter(|entry| entry.0.crack.is_none());
        for (member, &load) in whole {
            for node in member.nodes.into_iter().filter(|&node| node != SUPPORT) {
                node_loads[node as usize] = load.max(node_loads[node as usize]);
            }
        }
        let least = least_failing(node_loads.iter().copied().fold(0.0, f32::max));
        let notable = (0..).zip(self.members.iter().zip(loads));
        let notable =
            notable.filter(|(_, (member, load))| member.crack.is_some() || *load >= least);
        Findings {
            node_loads,
            notable: notable
                .map(|(index, (member, _))| (index, member.full_stress(displacements)))
                .collect(),
        }
    }

    /// Of each bond that is whole.
    pub fn bond_loads(&self, displacements: &[Six]) -> Vec<(BondId, f32, Mode)> {
        let load = |member: &Member| {
            let (load, mode) = member.law.worst(&member.full_stress(displacements));
            (member.bond, load, mode)
        };
        let whole = self.members.iter().filter(|member| member.crack.is_none());
        whole.map(load).collect()
    }

    /// For each bond, the force and torque on its first piece.
    pub fn wrenches(&self, displacements: &[Six]) -> impl Iterator<Item = (BondId, [DVec3; 2])> {
        self.members.iter().map(|member| {
            let (stress, law) = (member.stress(displacements), &member.law);
            (
                member.bond,
                [stress.mean, law.moment(stress.gradient)].map(|part| (part * law.area).as_dvec3()),
            )
        })
    }

    /// The force with which the ground and the fixed pieces hold the others.
    pub fn reaction(&self, displacements: &[Six]) -> DVec3 {
        let force = |member: &Member| {
            let side =
                f64::from(member.nodes[1] == SUPPORT) - f64::from(member.nodes[0] == SUPPORT);
            (member.stress(displacements).mean * member.law.area).as_dvec3() * side
        };
        self.members.iter().map(force).sum()
    }
}

impl Member {
    fn spring(&self) -> Spring {
        let [closing, sliding, turning] = self.crack.unwrap_or(Grip::FULL).0;
        let scale = self.law.stiffness * self.law.area;
        let shifting =
            Symmetric::uniform(sliding) + Symmetric::square(self.law.normal) * (closing - sliding);
        let [x, y, z] = Vec3A::AXES.map(|axis| self.law.moment(axis));
        let moments = Symmetric::of(Mat3A::from_cols(x, y, z));
        // Rounding can leave a thin face a negative moment.
        let moments = moments + Symmetric::uniform(1e-6 * moments.trace());
        Spring {
            arms: self.arms,
            shifting: shifting * scale,
            turning: moments * (scale * turning),
        }
    }

    /// As if it were whole.
    pub fn full_stress(&self, displacements: &[Six]) -> Stress {
        let at = |side: usize| {
            let moved = displacements.get(self.nodes[side] as usize);
            moved.map_or(Six::ZERO, |moved| moved.at(self.arms[side].as_dvec3()))
        };
        let strain = (at(1) - at(0)) * f64::from(self.law.stiffness);
        Stress {
            mean: strain.linear().as_vec3a(),
            gradient: strain.angular().as_vec3a(),
        }
    }

    pub fn stress(&self, displacements: &[Six]) -> Stress {
        let whole = self.full_stress(displacements);
        self.crack
            .map_or(whole, |grip| grip.bears(&self.law, &whole))
    }
}
