//! The bonds of each piece, broken or not.

use crate::model::{BondId, Model, PieceId};

#[derive(Default)]
pub struct BondGraph {
    /// Where each piece's entries start, and then their count (compressed sparse rows).
    starts: Vec<usize>,
    entries: Vec<(BondId, Option<PieceId>)>,
}

impl BondGraph {
    pub fn new(model: &Model) -> Self {
        let mut ends = Vec::with_capacity(2 * model.bonds.len());
        for (id, bond) in (0..).zip(&model.bonds) {
            ends.push((bond.piece, id, bond.other));
            ends.extend(bond.other.map(|other| (other, id, Some(bond.piece))));
        }
        ends.sort_unstable();
        Self {
            starts: (0..=model.pieces.len() as PieceId)
                .map(|piece| ends.partition_point(|end| end.0 < piece))
                .collect(),
            entries: ends.into_iter().map(|(_, id, other)| (id, other)).collect(),
        }
    }

    /// Returns a piece's bonds, each with what lies across it. `None` is the ground.
    pub fn around(&self, piece: PieceId) -> &[(BondId, Option<PieceId>)] {
        &self.entries[self.starts[piece as usize]..self.starts[piece as usize + 1]]
    }
}
