//! One cluster under its sustained loads, in the axes that it had at frame 0.

use glam::{DMat3, DQuat, DVec3, Vec3A};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    multigrid::Multigrid,
    network::{Network, SUPPORT},
    six::{Block, Six},
    verdict::POWERS_OF_LARGE,
};
use crate::{
    math::outer,
    model::{BondId, Model, PieceId},
    sim::{
        backend::BodyId,
        clusters::{Cluster, Clusters},
        stress::{BondLaw, Stress},
    },
};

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
    nodes: [u32; 2],
    /// From the cluster's centre.
    pub arm: DVec3,
    pub law: BondLaw,
    pub crack: Option<Grip>,
}

/// A solve has converged when two iterations change no bond's load by more than this share.
#[derive(Clone, Copy)]
pub enum Accuracy {
    /// Of its strength, and more loosely the farther it is from failing.
    ForBreaking,
    /// Of the highest load, however low that is.
    ForReporting,
}

pub struct Solution {
    /// About the cluster's centre.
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
                .filter(|&piece| !model.piece(piece).fixed),
        );
        let node = |piece: Option<PieceId>| {
            piece
                .and_then(|piece| pieces.binary_search(&piece).ok())
                .map_or(SUPPORT, |node| node as u32)
        };
        let member = |id: BondId| {
            let bond = &model.bonds[id as usize];
            let nodes = [node(Some(bond.piece)), node(bond.other)];
            let crack = (!clusters.holds(id)).then(|| grips[id as usize]);
            (nodes[0] != nodes[1]).then(|| Member {
                bond: id,
                nodes,
                arm: bond.centre - cluster.mass.centre,
                law: BondLaw::new(model, bond, clusters.mortar(id), DQuat::IDENTITY),
                crack,
            })
        };
        let members = clusters.inner_bonds(id).filter_map(member).collect();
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

    /// `pushed` gives what acts on a piece from outside, about its own centre.
    pub fn loads(&self, spin: DVec3, pushed: impl Fn(PieceId) -> Six) -> Vec<Six> {
        let load = |&piece: &PieceId| {
            let (mass, arm, push) = (
                &self.model.piece(piece).mass,
                self.arm(piece),
                pushed(piece),
            );
            let pull = if self.cluster.fixed {
                self.model.gravity
            } else {
                -spin.cross(spin.cross(arm))
            };
            Six::wrench(
                arm,
                push.linear() + pull * mass.mass,
                push.angular() - spin.cross(mass.inertia * spin),
            )
        };
        let mut loads: Vec<Six> = self.pieces.iter().map(load).collect();
        if !self.cluster.fixed {
            self.take_off_acceleration(&mut loads);
        }
        loads
    }

    /// What only speeds the whole cluster up strains no bond. Gravity is such a load.
    fn take_off_acceleration(&self, loads: &mut [Six]) {
        let (net, whole) = (
            loads.iter().fold(Six::ZERO, |sum, &load| sum + load),
            &self.cluster.mass,
        );
        let acceleration = Six::new(
            net.linear() / whole.mass,
            whole.inertia.inverse() * net.angular(),
        );
        for (load, &piece) in loads.iter_mut().zip(&self.pieces) {
            let (mass, arm) = (&self.model.piece(piece).mass, self.arm(piece));
            *load -= Six::wrench(
                arm,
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
        Network::new(self.pieces.len(), self.members.iter().map(ends), |index| {
            self.members[index].stiffness()
        })
    }

    pub fn is_large(&self) -> bool {
        self.pieces.len() > super::PIECES_A_STEP
    }

    pub fn solve(&self, loads: &[Six], guess: &[Six], accuracy: Accuracy) -> Solution {
        let mut last: Vec<f32> = Vec::new();
        let is_settled = |displacements: &[Six]| {
            let members = self.members.par_iter().with_min_len(8192);
            let loads: Vec<f32> = members
                .map(|member| member.law.load(&member.stress(displacements)))
                .collect();
            let peak = loads.iter().fold(0.0, |peak, &load| load.max(peak));
            let failing = f32::powf(peak, POWERS_OF_LARGE[1]).max(1.0);
            // A large cluster that is failing cracks in wide bands, whose edges need not be exact.
            let slack = if self.is_large() && peak > 2.0 {
                5.0
            } else {
                1.0
            };
            let allowed = |load: f32| match accuracy {
                Accuracy::ForBreaking => {
                    slack * (0.01 * load.max(1.0) + 0.05 * (failing - load).max(0.0))
                }
                Accuracy::ForReporting => 2e-4 * peak,
            };
            let settled = !last.is_empty()
                && loads
                    .iter()
                    .zip(&last)
                    .all(|(&now, before)| (now - before).abs() <= allowed(now));
            last = loads;
            settled
        };
        let (displacements, iterations) =
            Multigrid::new(self.network()).solve(loads, guess, is_settled);
        Solution {
            displacements,
            iterations,
        }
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
    fn stiffness(&self) -> Block {
        let [closing, sliding, turning] = self.crack.unwrap_or(Grip::FULL).0.map(f64::from);
        let (normal, scale) = (
            self.law.normal.as_dvec3(),
            f64::from(self.law.stiffness * self.law.area),
        );
        let shifting = DMat3::IDENTITY * sliding + outer(normal, normal) * (closing - sliding);
        let [x, y, z] = Vec3A::AXES.map(|axis| self.law.moment(axis).as_dvec3());
        let moments = DMat3::from_cols(x, y, z);
        // Rounding can leave a thin face a negative moment, or an uneven one.
        let moments =
            (moments + moments.transpose()) * 0.5 + DMat3::IDENTITY * (1e-6 * (x.x + y.y + z.z));
        Block::spring(self.arm, shifting * scale, moments * (scale * turning))
    }

    /// As if it were whole.
    pub fn full_stress(&self, displacements: &[Six]) -> Stress {
        let [own, other] = self.nodes.map(|node| {
            displacements
                .get(node as usize)
                .copied()
                .unwrap_or_default()
        });
        let strain = (other - own).at(self.arm) * f64::from(self.law.stiffness);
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
