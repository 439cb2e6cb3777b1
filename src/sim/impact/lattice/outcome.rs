//! What a lattice has found at the end of a step. All vectors are in world axes.

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::{Lattice, LinkSource};
use crate::{
    base::math::Motion,
    model::{BodyId, BondId, PieceId},
    sim::{
        cpu::lanes::{LANES, vectorised},
        spatial::SpatialVector,
        stress::bond_law::Stress,
    },
};

pub struct Outcome {
    /// The bodies that took part. Each has the motion of its pieces that are not in `pieces`.
    pub bodies: Vec<(BodyId, Motion)>,
    pub pieces: Vec<PieceOutcome>,
    pub bonds: Vec<BondOutcome>,
    pub contacts: Vec<ContactOutcome>,
    pub breaks: Vec<BondBreak>,
    pub crushed: Vec<PieceId>,
}

pub struct PieceOutcome {
    pub piece: PieceId,
    /// The velocity against its body's motion.
    pub velocity: SpatialVector,
    /// The highest utilisation of its bonds.
    pub utilisation: f32,
    /// The mean utilisation that a wave gives its bonds for each metre per second.
    pub utilisation_per_speed: f32,
}

pub struct BondOutcome {
    pub bond: BondId,
    pub stress: Stress,
    pub softening: f32,
    pub yielded: f32,
}

pub struct ContactOutcome {
    /// The index in `Island::contacts`.
    pub index: usize,
    /// The normal impulse over the step, and the normal force at its end.
    pub impulse: f32,
    pub force: f32,
    pub yielded: f32,
}

pub struct BondBreak {
    pub bond: BondId,
    /// Seconds since the start of the step.
    pub time: f32,
    pub velocity: Vec3A,
}

/// What the bonds at a node come to.
#[derive(Clone, Copy, Default)]
struct BondTotals {
    count: f32,
    inverse_strength: f32,
    highest_utilisation: f32,
}

impl Lattice<'_> {
    pub(super) fn outcome(&mut self) -> Outcome {
        let mut outcome = Outcome {
            bodies: Vec::new(),
            pieces: Vec::new(),
            bonds: Vec::new(),
            contacts: Vec::new(),
            breaks: std::mem::take(&mut self.breaks),
            crushed: std::mem::take(&mut self.crushed),
        };
        let totals = self.list_links(&mut outcome);
        for (body, &(id, motion)) in self.bodies.iter().zip(&self.island.bodies) {
            // Only the change is rounded to f32, so a body that felt nothing keeps its motion exactly.
            let change = |node| {
                (self.network.velocity(node) - self.twist(&motion))
                    .as_f64()
                    .at(motion.position - self.origin)
            };
            outcome.bodies.extend(body.node.map(change).map(|change| {
                let velocity = motion.velocity + change.linear;
                let angular_velocity = motion.angular_velocity + change.angular;
                (
                    id,
                    Motion {
                        velocity,
                        angular_velocity,
                        ..motion
                    },
                )
            }));
        }
        for ((node, own), bonds) in (0..).zip(&self.pieces).zip(totals) {
            let Some(own) = own else { continue };
            if let Some(whole) = self.bodies[self.body_of(own.piece)]
                .node
                .filter(|&whole| whole != node)
            {
                let relative = self.network.velocity(node) - self.network.velocity(whole);
                outcome.pieces.push(PieceOutcome {
                    piece: own.piece,
                    velocity: relative.at(self.local(self.centre_of(own.piece))),
                    utilisation: bonds.highest_utilisation,
                    utilisation_per_speed: self.context.parameters.impedances[own.piece]
                        * bonds.inverse_strength
                        / bonds.count.max(1.0),
                });
            }
        }
        outcome
    }

    fn list_links(&self, outcome: &mut Outcome) -> Vec<BondTotals> {
        let mut totals = vec![BondTotals::default(); self.pieces.len()];
        for (batch, sources) in self.network.batches.iter().zip(self.sources.chunks(LANES)) {
            let utilisations = vectorised!(simd => batch.utilisation(simd).to_array());
            for (lane, source) in sources.iter().enumerate() {
                for nodes in batch
                    .nodes
                    .iter()
                    .filter(|_| matches!(source, LinkSource::Bond(_)))
                {
                    let own = &mut totals[nodes[lane] as usize];
                    own.count += 1.0;
                    own.inverse_strength += batch.faces.inverse_least.0[lane];
                    own.highest_utilisation = own.highest_utilisation.max(utilisations[lane]);
                }
                match *source {
                    LinkSource::Bond(bond) => outcome.bonds.push(BondOutcome {
                        bond,
                        stress: batch.stress(lane),
                        yielded: batch.faces.yielded.0[lane],
                        softening: self.softening_of_whole(bond, batch.softening.0[lane]),
                    }),
                    LinkSource::Contact(index) => outcome.contacts.push(ContactOutcome {
                        index,
                        impulse: batch.faces.impulse.0[lane],
                        force: batch.normal_force(lane),
                        yielded: batch.faces.yielded.0[lane],
                    }),
                    LinkSource::Vacant => {}
                }
            }
        }
        totals
    }
}
