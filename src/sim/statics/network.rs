//! Rigid nodes joined by springs.
//!
//! Every displacement and load is taken about one origin. A spring then acts on the plain
//! difference of its nodes' displacements, and merging nodes is adding their springs.

use super::six::{Block, Six};

pub const SUPPORT: u32 = u32::MAX;
/// A spring under this share of the stiffest on either node does not draw them together.
const WEAK: f64 = 0.12;

pub struct Network {
    /// For each node, where its springs to lower nodes start, and then their count.
    starts: Vec<u32>,
    lower: Vec<u32>,
    springs: Vec<Block>,
    /// The springs to what cannot move.
    supports: Vec<(u32, Block)>,
}

impl Network {
    /// `stiffness` is asked for each of `ends`. Springs between the same two nodes are added.
    pub fn new(
        nodes: usize,
        ends: impl Iterator<Item = [u32; 2]>,
        stiffness: impl Fn(usize) -> Block,
    ) -> Self {
        let ordered = |([a, b], index): ([u32; 2], u32)| {
            (u64::from(a.max(b)) << 32 | u64::from(a.min(b)), index)
        };
        let mut order = Vec::from_iter(ends.zip(0..).filter(|([a, b], _)| a != b).map(ordered));
        order.sort_unstable();
        let mut network = Self {
            starts: vec![0; nodes + 1],
            lower: Vec::with_capacity(order.len()),
            springs: Vec::with_capacity(order.len()),
            supports: Vec::new(),
        };
        for alike in order.chunk_by(|a, b| a.0 == b.0) {
            let mut spring = stiffness(alike[0].1 as usize);
            alike[1..]
                .iter()
                .for_each(|entry| spring += &stiffness(entry.1 as usize));
            let (high, low) = ((alike[0].0 >> 32) as u32, alike[0].0 as u32);
            if high == SUPPORT {
                network.supports.push((low, spring));
            } else {
                network.starts[high as usize + 1] += 1;
                network.lower.push(low);
                network.springs.push(spring);
            }
        }
        (0..nodes).for_each(|node| network.starts[node + 1] += network.starts[node]);
        network
    }

    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_supported(&self) -> bool {
        !self.supports.is_empty()
    }

    #[inline]
    pub fn springs_below(&self, node: usize) -> impl Iterator<Item = (usize, &Block)> {
        let range = self.starts[node] as usize..self.starts[node + 1] as usize;
        self.lower[range.clone()]
            .iter()
            .map(|&low| low as usize)
            .zip(&self.springs[range])
    }

    /// Each once, with its higher node first.
    pub fn springs(&self) -> impl Iterator<Item = (usize, usize, &Block)> {
        (0..self.nodes()).flat_map(|high| {
            self.springs_below(high)
                .map(move |(low, spring)| (high, low, spring))
        })
    }

    /// Each node's stiffness with all others held.
    pub fn diagonal(&self) -> Vec<Block> {
        let mut diagonal = vec![Block::default(); self.nodes()];
        for (high, low, spring) in self.springs() {
            diagonal[high] += spring;
            diagonal[low] += spring;
        }
        self.supports
            .iter()
            .for_each(|(node, spring)| diagonal[*node as usize] += spring);
        diagonal
    }

    /// The loads that hold the nodes at these displacements.
    pub fn loads_for(&self, displacements: &[Six]) -> Vec<Six> {
        let mut loads = vec![Six::ZERO; self.nodes()];
        for (high, &own) in displacements.iter().enumerate() {
            let mut sum = Six::ZERO;
            for (low, spring) in self.springs_below(high) {
                let pull = spring.times(&(own - displacements[low]));
                sum += pull;
                loads[low] -= pull;
            }
            loads[high] = sum;
        }
        for (node, spring) in &self.supports {
            loads[*node as usize] += spring.times(&displacements[*node as usize]);
        }
        loads
    }

    /// The network whose nodes are rigid groups of these, and each node's group.
    pub fn coarsened(&self) -> (Self, Vec<u32>) {
        let (group_of, groups) = self.groups();
        let between = self
            .springs()
            .map(|(high, low, _)| [group_of[high], group_of[low]]);
        let supported = self
            .supports
            .iter()
            .map(|support| [group_of[support.0 as usize], SUPPORT]);
        let stiffness = |index: usize| match index.checked_sub(self.springs.len()) {
            None => self.springs[index],
            Some(support) => self.supports[support].1,
        };
        (
            Self::new(groups, between.chain(supported), stiffness),
            group_of,
        )
    }

    /// A node whose stiff neighbours are all free takes them. The rest join their stiffest.
    fn groups(&self) -> (Vec<u32>, usize) {
        let neighbours = Neighbours::new(self);
        let stiffest = Vec::from_iter((0..self.nodes()).map(|node| {
            neighbours
                .of(node)
                .iter()
                .fold(0.0, |most, n| n.1.max(most))
        }));
        let (mut group_of, mut groups) = (vec![SUPPORT; self.nodes()], 0);
        for node in 0..self.nodes() {
            let is_stiff = |&&(other, strength): &&(usize, f64)| {
                strength > WEAK * stiffest[node].max(stiffest[other])
            };
            let members = neighbours
                .of(node)
                .iter()
                .filter(is_stiff)
                .map(|n| n.0)
                .chain([node]);
            if members.clone().count() > 1
                && members.clone().all(|member| group_of[member] == SUPPORT)
            {
                members.for_each(|member| group_of[member] = groups);
                groups += 1;
            }
        }
        for node in 0..self.nodes() {
            if group_of[node] == SUPPORT {
                let host = neighbours
                    .of(node)
                    .iter()
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map_or(node, |n| n.0);
                if group_of[host] == SUPPORT {
                    group_of[host] = groups;
                    groups += 1;
                }
                group_of[node] = group_of[host];
            }
        }
        (group_of, groups as usize)
    }
}

/// Each node's neighbours in both directions, with the strength of the spring to each.
pub struct Neighbours {
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl Neighbours {
    pub fn new(network: &Network) -> Self {
        let mut starts = vec![0; network.nodes() + 1];
        for (high, low, _) in network.springs() {
            starts[high] += 1;
            starts[low] += 1;
        }
        (0..network.nodes()).for_each(|node| starts[node + 1] += starts[node]);
        let mut entries = vec![(0, 0.0); 2 * network.springs.len()];
        for (high, low, spring) in network.springs() {
            for (node, other) in [(high, low), (low, high)] {
                starts[node] -= 1;
                entries[starts[node]] = (other, spring.strength());
            }
        }
        Self { starts, entries }
    }

    pub fn of(&self, node: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[node]..self.starts[node + 1]]
    }
}
