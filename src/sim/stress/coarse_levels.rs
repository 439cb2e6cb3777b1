//! The coarse levels of a multigrid on the device. The host works out only their topology, from
//! scalar stiffnesses, and a shader merges their springs.

use rayon::prelude::*;

use super::{
    aggregates::{Aggregates, Crossing},
    network::{BATCH, Network},
    upload::Merge,
};

/// The exact solve on the device is dense, so its cost grows with the square of this.
pub const MAX_EXACT: usize = 128;

pub struct CoarseLevel {
    /// The aggregates of the finer level's nodes.
    pub aggregates: Aggregates,
    pub network: Network<f32>,
    /// The finer springs that each spring is merged from.
    pub merges: Vec<Merge>,
    /// What the merges are made of: a node of the level before, and its `Link::end`.
    pub parts: Vec<[u32; 2]>,
}

/// The springs of a run of aggregates.
#[derive(Default)]
struct Batch {
    merges: Vec<Merge>,
    stiffnesses: Vec<f32>,
    parts: Vec<[u32; 2]>,
}

/// Builds the coarse levels. There is at least one, so that the last has no slack springs.
pub fn coarse_levels(finest: &Network<f32>) -> Vec<CoarseLevel> {
    let next = |last: &CoarseLevel| {
        let is_last = last.network.nodes() <= MAX_EXACT || last.network.is_diagonal();
        (!is_last).then(|| CoarseLevel::above(&last.network))
    };
    std::iter::successors(Some(CoarseLevel::above(finest)), next).collect()
}

impl CoarseLevel {
    fn above(fine: &Network<f32>) -> Self {
        let aggregates = Aggregates::new(fine);
        let centres = aggregates.centres(&fine.centres);
        let firsts = (0..centres.len()).into_par_iter().step_by(BATCH);
        let batch =
            |first: usize| Batch::of(first..centres.len().min(first + BATCH), &aggregates, fine);
        let mut all = Batch::default();
        for batch in firsts.map(batch).collect::<Vec<_>>() {
            let before = all.parts.len() as u32;
            let moved = |merge: &Merge| Merge {
                first_part: before + merge.first_part,
                ..*merge
            };
            all.merges.extend(batch.merges.iter().map(moved));
            all.stiffnesses.extend(batch.stiffnesses);
            all.parts.extend(batch.parts);
        }
        let ends = Vec::from_iter(all.merges.iter().map(|merge| merge.aggregates));
        Self {
            aggregates,
            network: Network::new(centres, &ends, all.stiffnesses),
            merges: all.merges,
            parts: all.parts,
        }
    }
}

impl Batch {
    fn of(run: std::ops::Range<usize>, aggregates: &Aggregates, fine: &Network<f32>) -> Self {
        let mut batch = Self::default();
        for aggregate in run {
            for alike in aggregates
                .crossings(aggregate, fine)
                .chunk_by(Crossing::has_same_target)
            {
                batch.merges.push(Merge {
                    aggregates: [aggregate as u32, alike[0].other],
                    first_part: batch.parts.len() as u32,
                    parts: alike.len() as u32,
                });
                batch
                    .stiffnesses
                    .push(alike.iter().map(|part| fine.spring(&part.link).0).sum());
                batch
                    .parts
                    .extend(alike.iter().map(|part| [part.node, part.link.end]));
            }
        }
        batch
    }
}
