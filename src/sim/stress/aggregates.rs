//! Coarsening by aggregation: each node of the coarser network is a rigid aggregate of the finer
//! one's nodes.

use glam::Vec3A;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{
    network::{BATCH, Link, Network, SUPPORT, by_node},
    spring::{Spring, Symmetric},
};

/// A spring under this share of the stiffest on either node does not draw them together.
const STRENGTH_THRESHOLD: f32 = 0.5;

pub struct Aggregates {
    /// Each node's aggregate. It is `SUPPORT` for a node whose springs are all slack.
    pub aggregate_of: Vec<u32>,
    /// Where each aggregate's members start, and then their count.
    pub starts: Vec<u32>,
    pub members: Vec<u32>,
}

/// A link from a member of one aggregate to the `other`.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub other: u32,
    pub node: u32,
    pub link: Link,
}

impl Crossing {
    pub fn has_same_target(&self, next: &Self) -> bool {
        self.other == next.other
    }
}

impl Aggregates {
    /// Greedy aggregation (after Vaněk et al. 1996): a node whose strong neighbours are all free
    /// takes them, and the rest join their stiffest neighbour.
    pub fn new(network: &Network) -> Self {
        let neighbours = |node: usize| {
            let links = network.links_of(node).iter();
            (links.filter(|link| link.other != SUPPORT))
                .map(|link| (link.other as usize, network.spring(link).0.stiffness()))
                .filter(|entry| entry.1 > 0.0)
        };
        let stiffest = by_node(network.nodes(), |node| {
            (neighbours(node).max_by(|a, b| a.1.total_cmp(&b.1))).unwrap_or((node, 0.0))
        });
        let (mut aggregate_of, mut count) = (vec![SUPPORT; network.nodes()], 0);
        for node in 0..network.nodes() {
            let is_stiff = |&(other, strength): &(usize, f32)| {
                strength > STRENGTH_THRESHOLD * stiffest[node].1.max(stiffest[other].1)
            };
            let others = || neighbours(node).filter(is_stiff).map(|entry| entry.0);
            if aggregate_of[node] == SUPPORT
                && others().all(|other| aggregate_of[other] == SUPPORT)
                && others().next().is_some()
            {
                (others().chain([node])).for_each(|member| aggregate_of[member] = count);
                count += 1;
            }
        }
        for node in 0..network.nodes() {
            let is_slack = |link| network.spring(link).0.stiffness() == 0.0;
            if aggregate_of[node] == SUPPORT && !network.links_of(node).iter().all(is_slack) {
                let host = stiffest[node].0;
                if aggregate_of[host] == SUPPORT {
                    aggregate_of[host] = count;
                    count += 1;
                }
                aggregate_of[node] = aggregate_of[host];
            }
        }
        Self::from_labels(aggregate_of, count as usize)
    }

    fn from_labels(aggregate_of: Vec<u32>, count: usize) -> Self {
        let mut starts = vec![0; count + 1];
        let aggregated = || {
            aggregate_of
                .iter()
                .enumerate()
                .filter(|entry| *entry.1 != SUPPORT)
        };
        aggregated().for_each(|(_, &aggregate)| starts[aggregate as usize] += 1);
        (0..count).for_each(|aggregate| starts[aggregate + 1] += starts[aggregate]);
        let mut members = vec![0; starts[count] as usize];
        for (node, &aggregate) in aggregated().rev() {
            starts[aggregate as usize] -= 1;
            members[starts[aggregate as usize] as usize] = node as u32;
        }
        Self {
            aggregate_of,
            starts,
            members,
        }
    }

    pub fn members(&self, aggregate: usize) -> impl ExactSizeIterator<Item = usize> {
        let range = self.starts[aggregate] as usize..self.starts[aggregate + 1] as usize;
        self.members[range].iter().map(|&node| node as usize)
    }

    pub fn centres(&self, fine: &[Vec3A]) -> Vec<Vec3A> {
        by_node(self.starts.len() - 1, |aggregate| {
            self.members(aggregate)
                .map(|node| fine[node])
                .sum::<Vec3A>()
                / self.members(aggregate).len() as f32
        })
    }

    /// The springs from an aggregate to later ones and to the supports, in order of those.
    pub fn crossings(&self, aggregate: usize, fine: &Network) -> SmallVec<[Crossing; 32]> {
        let mut crossings = SmallVec::<[Crossing; 32]>::new();
        for node in self.members(aggregate) {
            for &link in fine.links_of(node) {
                let other = *self
                    .aggregate_of
                    .get(link.other as usize)
                    .unwrap_or(&SUPPORT);
                if other as usize > aggregate && fine.spring(&link).0.stiffness() > 0.0 {
                    crossings.push(Crossing {
                        other,
                        node: node as u32,
                        link,
                    });
                }
            }
        }
        crossings.sort_by_key(|crossing| crossing.other);
        crossings
    }

    pub fn coarse_network(&self, fine: &Network) -> Network {
        let centres = self.centres(&fine.centres);
        let spring = |aggregate: usize, alike: &[Crossing]| {
            let other = alike[0].other;
            let span = (centres.get(other as usize)).map(|&centre| centre - centres[aggregate]);
            let parts = alike.iter().map(|crossing| {
                (
                    fine.centres[crossing.node as usize] - centres[aggregate],
                    fine.spring(&crossing.link),
                )
            });
            ([aggregate as u32, other], merged(parts, span))
        };
        let of_aggregate = |aggregate: usize| {
            let crossings = self.crossings(aggregate, fine);
            Vec::from_iter(
                crossings
                    .chunk_by(Crossing::has_same_target)
                    .map(|alike| spring(aggregate, alike)),
            )
        };
        let aggregates = (0..centres.len()).into_par_iter().with_min_len(BATCH / 8);
        let (ends, springs): (Vec<_>, Vec<_>) = aggregates.flat_map_iter(of_aggregate).unzip();
        Network::new(centres, &ends, springs)
    }
}

/// Merges parallel springs, each given with its node's offset in the aggregate. `span` leads to the
/// other aggregate.
fn merged<'a>(
    parts: impl Iterator<Item = (Vec3A, (&'a Spring, usize))> + Clone,
    span: Option<Vec3A>,
) -> Spring {
    let parts = parts.map(|(offset, (spring, side))| (offset + spring.arms[side], spring));
    let (mut sum, mut middle) = (Spring::default(), Vec3A::ZERO);
    for (arm, spring) in parts.clone() {
        sum.translational += spring.translational;
        middle += arm * spring.translational.trace();
    }
    middle /= sum.translational.trace().max(f32::MIN_POSITIVE);
    // This is exact for intact bonds, which are equally stiff in all directions.
    for (arm, spring) in parts {
        let lever = arm - middle;
        let lever = Symmetric::uniform(lever.length_squared()) - Symmetric::square(lever);
        sum.rotational += spring.rotational + lever * (spring.translational.trace() / 3.0);
    }
    Spring {
        arms: [middle, middle - span.unwrap_or(middle)],
        ..sum
    }
}
