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
        for (id, bond) in BondId::enumerate(&model.bonds) {
            ends.push((bond.piece, id, bond.other));
            ends.extend(bond.other.map(|other| (other, id, Some(bond.piece))));
        }
        ends.sort_unstable();
        Self {
            starts: PieceId::all(model.pieces.len() + 1)
                .map(|piece| ends.partition_point(|end| end.0 < piece))
                .collect(),
            entries: ends.into_iter().map(|(_, id, other)| (id, other)).collect(),
        }
    }

    /// Returns a piece's bonds, each with what lies across it. `None` is the ground.
    pub fn around(&self, piece: PieceId) -> &[(BondId, Option<PieceId>)] {
        &self.entries[self.starts[piece]..self.starts[piece.index() + 1]]
    }
}
