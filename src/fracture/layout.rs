//! Cells of any kind, with the pieces that they cut.

use super::{
    Corners, Fracture, MAX_PIECES, Progress, SLIVER, blocks, build_fragments, build_with_faces,
    cells::Cells, connect, cutter::Cutter, ensure_any, input::CutterInput, merge::merge_slivers,
    piece::Piece,
};
use crate::base::error::Result;

/// Where sizes vary on purpose, a sliver is small beside the piece at this quantile of volume.
const SMALL: f64 = 0.15;
/// A piece with this share of the mean volume is a sliver, however many others are as small.
const SPECK: f64 = 1e-6;
const MAX_ATTEMPTS: usize = 6;

pub struct Layout {
    pub cells: Cells,
    pub pieces: Vec<Piece>,
}

impl Layout {
    pub fn cut(input: &CutterInput, cells: Cells, progress: Progress) -> Self {
        let mut pieces = Cutter::new(input, &cells, progress).cut();
        let mut volumes = Vec::from_iter(pieces.iter().map(|piece| piece.mass.mass));
        volumes.sort_by(f64::total_cmp);
        let least = volumes
            .get((SMALL * volumes.len() as f64).ceil() as usize)
            .map_or(0.0, |small| SLIVER * small)
            .max(SPECK * volumes.iter().sum::<f64>() / volumes.len().max(1) as f64);
        if !matches!(cells, Cells::Blocks { .. }) {
            pieces = connect(input, &cells, pieces, least);
        } else if pieces
            .iter()
            .any(|piece| piece.mass.mass < least || piece.hulls.is_empty())
        {
            let faces = blocks::shared_faces(&pieces, cells.tolerance(input.bounds.size()));
            blocks::find_neighbours(&mut pieces, &faces);
            pieces = merge_slivers(pieces, least);
        }
        Self { cells, pieces }
    }

    /// A cell may hold several islands or none, so `attempt` is asked for more or fewer until it
    /// gives about the number wanted.
    pub fn tuned(wanted: usize, attempt: impl Fn(usize) -> Self) -> Self {
        let (mut count, mut best) = (wanted, attempt(wanted));
        let mut last = best.pieces.len();
        for _ in 1..MAX_ATTEMPTS {
            let miss = best.pieces.len().abs_diff(wanted);
            let better =
                ((count * wanted + last / 2) / last.max(1)).clamp(1, (8 * wanted).min(MAX_PIECES));
            if miss * 10 <= wanted || better == count {
                break;
            }
            let layout = attempt(better);
            (count, last) = (better, layout.pieces.len());
            if last.abs_diff(wanted) < miss {
                best = layout;
            }
        }
        best
    }

    /// Builds the fragments and their shared faces. `mortar` is the strength factor of the faces
    /// between families of blocks.
    pub fn build_fragments<T: Send>(
        self,
        input: &CutterInput,
        mortar: f32,
        keep: fn(Corners) -> T,
    ) -> Result<(Fracture, Vec<T>)> {
        let pieces = ensure_any(self.pieces)?;
        let Cells::Blocks { blocks, .. } = &self.cells else {
            return Ok(build_fragments(input, pieces, keep));
        };
        let mut faces = blocks::shared_faces(&pieces, self.cells.tolerance(input.bounds.size()));
        for face in &mut faces {
            let [a, b] = face
                .fragments
                .map(|piece| blocks[pieces[piece as usize].cell as usize].family);
            face.centre += input.origin;
            face.strength = if a == b { 1.0 } else { mortar };
        }
        Ok(build_with_faces(input, pieces, faces, keep))
    }
}
