//! The coarse levels of a multigrid on the device. The host works out only their shape, from bare
//! stiffnesses, and `coarsen.wgsl` merges their springs.

use rayon::prelude::*;

use super::{
    aggregates::{Crossing, Groups},
    network::{BATCH, Network},
    upload::Merge,
};

/// The exact solve on the device is dense, so its cost grows with the square of this.
pub const MAX_EXACT: usize = 128;

pub struct Tier {
    /// Of the nodes of the level before.
    pub groups: Groups,
    pub network: Network<f32>,
    /// For each spring.
    pub merges: Vec<Merge>,
    /// What the merges are made of: a node of the level before, and its `Link::end`.
    pub parts: Vec<[u32; 2]>,
}

/// The springs of a run of groups.
#[derive(Default)]
struct Batch {
    merges: Vec<Merge>,
    stiffnesses: Vec<f32>,
    parts: Vec<[u32; 2]>,
}

/// There is at least one, so that the last has no slack springs.
pub fn tiers(finest: &Network<f32>) -> Vec<Tier> {
    let next = |last: &Tier| {
        let is_last = last.network.nodes() <= MAX_EXACT || last.network.is_unjoined();
        (!is_last).then(|| Tier::above(&last.network))
    };
    std::iter::successors(Some(Tier::above(finest)), next).collect()
}

impl Tier {
    fn above(fine: &Network<f32>) -> Self {
        let groups = Groups::new(fine);
        let centres = groups.centres(&fine.centres);
        let firsts = (0..centres.len()).into_par_iter().step_by(BATCH);
        let batch =
            |first: usize| Batch::of(first..centres.len().min(first + BATCH), &groups, fine);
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
        let ends = Vec::from_iter(all.merges.iter().map(|merge| merge.groups));
        Self {
            groups,
            network: Network::new(centres, &ends, all.stiffnesses),
            merges: all.merges,
            parts: all.parts,
        }
    }
}

impl Batch {
    fn of(run: std::ops::Range<usize>, groups: &Groups, fine: &Network<f32>) -> Self {
        let mut batch = Self::default();
        for group in run {
            for alike in groups.crossings(group, fine).chunk_by(Crossing::is_alike) {
                batch.merges.push(Merge {
                    groups: [group as u32, alike[0].other],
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
