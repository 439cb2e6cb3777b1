//! Rigid nodes joined by springs.

use bytemuck::{Pod, Zeroable};
use glam::Vec3A;
use rayon::prelude::*;

use super::spring::Spring;
use crate::sim::spatial::SpatialVector;

pub const SUPPORT: u32 = u32::MAX;
/// So many nodes in a row go to one thread. It is fixed, so that results do not depend on threads.
pub const BATCH: usize = 2048;

pub struct Network {
    pub centres: Vec<Vec3A>,
    pub springs: Vec<Spring>,
    /// Where each node's links start, and then their count (compressed sparse rows).
    pub starts: Vec<u32>,
    pub links: Vec<Link>,
}

/// A spring as one of its nodes sees it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Link {
    pub other: u32,
    /// The spring's index doubled, plus the node's side of it.
    pub end: u32,
}

impl Link {
    #[inline(always)]
    pub fn spring(&self) -> u32 {
        self.end / 2
    }
}

impl Network {
    /// There are `ends` for each spring. One whose ends are the same joins nothing.
    pub fn new(centres: Vec<Vec3A>, ends: &[[u32; 2]], springs: Vec<Spring>) -> Self {
        let mut starts = vec![0; centres.len() + 1];
        for_each_link(ends, |node, _| starts[node + 1] += 1);
        (0..centres.len()).for_each(|node| starts[node + 1] += starts[node]);
        let mut links = vec![Link::zeroed(); starts[centres.len()] as usize];
        let mut next = starts.clone();
        for_each_link(ends, |node, link| {
            links[next[node] as usize] = link;
            next[node] += 1;
        });
        Self {
            centres,
            springs,
            starts,
            links,
        }
    }

    pub fn nodes(&self) -> usize {
        self.centres.len()
    }

    #[inline(always)]
    pub fn links_of(&self, node: usize) -> &[Link] {
        &self.links[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// The nodes that a node is joined to, which leaves out supports.
    pub fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> {
        let others = self.links_of(node).iter().map(|link| link.other);
        others
            .filter(|&other| other != SUPPORT)
            .map(|other| other as usize)
    }

    pub fn is_diagonal(&self) -> bool {
        self.links.iter().all(|link| link.other == SUPPORT)
    }

    pub fn is_free(&self) -> bool {
        self.links.iter().all(|link| link.other != SUPPORT)
    }

    /// A link's spring, and the side of it at which the link's own node lies.
    #[inline(always)]
    pub fn spring(&self, link: &Link) -> (&Spring, usize) {
        (&self.springs[link.spring() as usize], link.end as usize % 2)
    }
}

/// A support does not move.
#[inline(always)]
pub fn displacement_of(displacements: &[SpatialVector], node: usize) -> SpatialVector {
    displacements
        .get(node)
        .copied()
        .unwrap_or(SpatialVector::ZERO)
}

/// Maps over nodes, on all threads where there are enough nodes.
#[inline(always)]
pub fn by_node<T: Send>(nodes: usize, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    (0..nodes)
        .into_par_iter()
        .with_min_len(BATCH / 2)
        .map(work)
        .collect()
}

fn for_each_link(ends: &[[u32; 2]], mut visit: impl FnMut(usize, Link)) {
    for (end, &[a, b]) in (0..).step_by(2).zip(ends).filter(|(_, [a, b])| a != b) {
        for (node, other, end) in [(a, b, end), (b, a, end + 1)] {
            if node != SUPPORT {
                visit(node as usize, Link { other, end });
            }
        }
    }
}
