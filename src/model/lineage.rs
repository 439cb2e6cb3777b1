//! Pieces that are cut during a bake, and what their fragments descend from.
//!
//! A layer that may shatter is simulated with *spare* pieces and bonds after its own, so that no id ever changes. The
//! largest fragment of a piece, its *heir*, keeps that piece's id, and the others take spares. Bonds are divided alike.

use std::collections::HashMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    BondId, PieceId,
    frame::{Break, Frame},
};

/// Which fragment of its original piece a piece is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Descent {
    /// The `K` of its name. The first heir is 0, and an heir keeps its number when it is cut again.
    pub number: u32,
    /// The number of the fragment that it rode on, up to the end of the simulated frame in which it was cut.
    pub parent: u32,
    pub frame: u32,
}

/// All that is needed to cut a piece again in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PieceCut {
    /// The simulated frame at whose end the piece is cut.
    pub frame: u32,
    /// The piece's object, its index in that, and its `Descent::number`.
    pub name: [u32; 3],
    /// The point that is struck, where it lay at frame 0.
    pub point: DVec3,
    pub fragments: u32,
}

/// Fragments and their bonds, in the order in which they were made.
#[derive(Clone, Default)]
pub struct Lineage {
    pub pieces: Vec<PieceOrigin>,
    pub bonds: Vec<BondOrigin>,
}

/// An heir is its own parent.
#[derive(Clone, Copy)]
pub struct PieceOrigin {
    pub id: PieceId,
    pub parent: PieceId,
    pub frame: u32,
}

#[derive(Clone, Copy)]
pub struct BondOrigin {
    pub id: BondId,
    /// The bond that this is a part of. It is `None` between two fragments of one cut.
    pub parent: Option<BondId>,
    pub frame: u32,
    /// `Bond::piece` and `Bond::centre`, as the cut left them.
    pub piece: PieceId,
    pub centre: DVec3,
}

impl Lineage {
    pub fn append(&mut self, other: &Self) {
        self.pieces.extend(&other.pieces);
        self.bonds.extend(&other.bonds);
    }

    /// Completes frame `number`, at `time`, with what was cut later. Each such fragment rides on its parent, and the
    /// parts of a bond break with it.
    pub fn complete(&self, frame: &mut Frame, number: u32, time: f64) {
        let first = self.pieces.partition_point(|own| own.frame < number);
        for own in &self.pieces[first..] {
            frame.cluster_of[own.id] = frame.cluster_of[own.parent];
            frame.utilisations[own.id] = frame.utilisations[own.parent];
        }
        if frame.breaks.is_empty() {
            return;
        }
        let breaks = frame.breaks.iter().enumerate();
        let mut rows: HashMap<BondId, usize> = breaks.map(|(row, own)| (own.bond, row)).collect();
        for own in &self.bonds[self.bonds.partition_point(|own| own.frame < number)..] {
            let Some(&row) = own.parent.and_then(|parent| rows.get(&parent)) else {
                continue;
            };
            let (whole, now) = (frame.breaks[row], frame.piece_motion(own.piece, own.centre));
            let part = Break {
                bond: own.id,
                position: now.position - now.velocity * (time - whole.time),
                ..whole
            };
            match *rows.entry(own.id).or_insert(frame.breaks.len()) {
                row if row < frame.breaks.len() => frame.breaks[row] = part,
                _ => frame.breaks.push(part),
            }
        }
        frame.breaks.sort_by(|a, b| a.time.total_cmp(&b.time));
    }

    /// Each bond with the one that it was a part of before all these cuts, if there was one.
    pub fn bond_roots(&self) -> Vec<(BondId, Option<BondId>)> {
        let mut roots = std::collections::BTreeMap::new();
        for own in &self.bonds {
            let root = (own.parent).and_then(|id| roots.get(&id).copied().unwrap_or(Some(id)));
            roots.insert(own.id, root);
        }
        roots.into_iter().collect()
    }

    /// The pieces that have a new shape, in order.
    pub fn reshaped(&self) -> Vec<PieceId> {
        let mut ids = Vec::from_iter(self.pieces.iter().map(|own| own.id));
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
