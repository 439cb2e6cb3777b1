//! Groups of pieces with stronger bonds inside, so that things break into lumps of many sizes.

use std::ops::Range;

use crate::{
    base::math::{Random, median},
    model::{IdRange, Model, PieceId},
};

/// A chunk's default width, in piece spacings.
const DEFAULT_WIDTH: f64 = 6.0;
/// Each chunk is divided again into lumps this many times narrower.
const LUMPS_PER_WIDTH: f64 = 2.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chunks {
    pub size: Option<f64>,
    /// The factor on bonds within a lump. Those between lumps of one chunk get its square root.
    pub strength: f64,
}

impl Default for Chunks {
    fn default() -> Self {
        Self {
            size: None,
            strength: 2.0,
        }
    }
}

impl Chunks {
    /// Strengthens the bonds within chunks. `bonds` must be the bonds among `pieces`.
    pub fn apply(
        &self,
        model: &mut Model,
        pieces: IdRange<PieceId>,
        bonds: Range<usize>,
        mut random: Random,
    ) {
        let first = pieces.start();
        let centres = Vec::from_iter(pieces.map(|id| model.piece(id).mass.centre));
        let mut links = Vec::from_iter(bonds.filter_map(|index| {
            let bond = &model.bonds[index];
            Some((
                index,
                [bond.piece, bond.other?].map(|id| id.index() - first.index()),
            ))
        }));
        let spacing = median(
            links
                .iter()
                .map(|&(_, [a, b])| centres[a].distance(centres[b])),
        );
        let size = self.size.unwrap_or(DEFAULT_WIDTH * spacing.unwrap_or(1.0));
        for size in [size, size / LUMPS_PER_WIDTH] {
            let mut neighbours = vec![Vec::new(); centres.len()];
            for &(_, [a, b]) in &links {
                neighbours[a].push(b);
                neighbours[b].push(a);
            }
            let groups = grow_groups(&centres, &neighbours, size, &mut random);
            links.retain(|&(_, [a, b])| groups[a] == groups[b]);
            for &(index, _) in &links {
                let material = &mut model.bonds[index].material;
                // Crushing follows no crack path, so the compressive strength stays as it is.
                *material = material.toughened(self.strength.sqrt() as f32);
            }
        }
    }
}

/// Region growing: pieces in random order each claim what is still free within a random radius. The
/// first make slabs, and what is left between those makes lumps and chips.
fn grow_groups(
    centres: &[glam::DVec3],
    neighbours: &[Vec<usize>],
    size: f64,
    random: &mut Random,
) -> Vec<Option<usize>> {
    let mut order = Vec::from_iter((0..centres.len()).map(|piece| (random.next_u64(), piece)));
    order.sort_unstable();
    let mut groups = vec![None; centres.len()];
    for (_, seed) in order {
        let radius = size * (0.3 + 0.7 * random.unit());
        let mut open = vec![seed];
        while let Some(piece) = open.pop() {
            if groups[piece].is_none() && centres[piece].distance(centres[seed]) <= radius {
                groups[piece] = Some(seed);
                open.extend(&neighbours[piece]);
            }
        }
    }
    groups
}
