//! Reads a lattice's outcome from its nodes and links.

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{Lattice, LinkSource, nodes::LatticeBody};
use crate::{
    base::math::Motion,
    model::BodyId,
    sim::{
        cpu::lanes::vectorised,
        impact::{
            ITEMS_PER_TASK,
            links::set_bits,
            outcome::{BondOutcome, ContactOutcome, Outcome, PieceOutcome},
        },
    },
};

/// What the bonds at a node come to.
#[derive(Clone, Copy, Default)]
struct BondTotals {
    count: f32,
    inverse_strength: f32,
    highest_utilisation: f32,
}

impl Lattice<'_> {
    pub(super) fn outcome(&mut self) -> Outcome {
        let (bodies, pieces, bonds, contacts) = (
            self.body_outcomes(),
            self.piece_outcomes(),
            self.network
                .links
                .describe(|batch, lane| match batch.source(lane) {
                    LinkSource::Bond(bond) => Some(BondOutcome {
                        bond,
                        stress: batch.stress(lane),
                        yielded: batch.faces.yielded.0[lane],
                        softening: self.softening_of_whole(bond, batch.softening.0[lane]),
                    }),
                    _ => None,
                }),
            self.network
                .links
                .describe(|batch, lane| match batch.source(lane) {
                    LinkSource::Contact(index) => Some(ContactOutcome {
                        index,
                        impulse: batch.faces.impulse.0[lane],
                        force: batch.normal_force(lane),
                        yielded: batch.faces.yielded.0[lane],
                    }),
                    _ => None,
                }),
        );
        Outcome {
            bodies,
            pieces,
            bonds,
            contacts,
            breaks: std::mem::take(&mut self.breaks),
            crushed: std::mem::take(&mut self.crushed),
        }
    }

    /// Only the change is rounded to f32, so a body that felt nothing keeps its motion exactly.
    fn body_outcomes(&self) -> Vec<(BodyId, Motion)> {
        let outcome = |(body, &(id, mut motion)): (&LatticeBody, &(BodyId, Motion))| {
            let change = self.network.nodes.velocity(body.node?) - self.twist(&motion);
            let change = change.as_f64().at(motion.position - self.posed.origin);
            motion.velocity += change.linear;
            motion.angular_velocity += change.angular;
            Some((id, motion))
        };
        (self.bodies.iter().zip(&self.island.bodies))
            .filter_map(outcome)
            .collect()
    }

    fn piece_outcomes(&self) -> Vec<PieceOutcome> {
        let outcome = |(node, bonds): (usize, BondTotals)| {
            let (piece, node) = (self.pieces[node]?.piece, node as u32);
            let whole = self.bodies[self.posed.body_of(piece)]
                .node
                .filter(|&whole| whole != node)?;
            let relative = self.network.nodes.velocity(node) - self.network.nodes.velocity(whole);
            Some(PieceOutcome {
                piece,
                velocity: relative.at(self.posed.local(self.posed.centre_of(piece))),
                utilisation: bonds.highest_utilisation,
                utilisation_per_speed: self.context.parameters.impedances[piece]
                    * bonds.inverse_strength
                    / bonds.count.max(1.0),
            })
        };
        let nodes = self.bond_totals().into_par_iter().enumerate();
        nodes
            .with_min_len(ITEMS_PER_TASK)
            .filter_map(outcome)
            .collect()
    }

    fn bond_totals(&self) -> Vec<BondTotals> {
        let mut totals = vec![BondTotals::default(); self.pieces.len()];
        for batch in self
            .network
            .links
            .batches()
            .filter(|batch| batch.contacts == 0)
        {
            let utilisations = vectorised!(simd => batch.utilisation(simd).to_array());
            for lane in set_bits(batch.used) {
                for nodes in &batch.nodes {
                    let own = &mut totals[nodes[lane] as usize];
                    own.count += 1.0;
                    own.inverse_strength += batch.faces.inverse_least.0[lane];
                    own.highest_utilisation = own.highest_utilisation.max(utilisations[lane]);
                }
            }
        }
        totals
    }
}
