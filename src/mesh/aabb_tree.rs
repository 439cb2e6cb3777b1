//! A bounding-volume hierarchy over boxes, for triangles and for sites.

use std::{cmp::Reverse, collections::BinaryHeap};

use glam::DVec3;

use super::Bounds;

const LEAF_SIZE: usize = 6;

/// A complete binary tree: node 1 is the root, and node `n` has the children `2n` and `2n + 1`.
pub struct AabbTree {
    nodes: Vec<Bounds>,
    items: Vec<(Bounds, u32)>,
    leaves: usize,
}

impl AabbTree {
    pub fn new(boxes: impl Iterator<Item = Bounds>) -> Self {
        let mut items: Vec<(Bounds, u32)> = boxes.zip(0..).collect();
        let (count, leaves) = (
            items.len(),
            items.len().div_ceil(LEAF_SIZE).next_power_of_two(),
        );
        arrange(&mut items, 0, leaves, &|leaf| leaf * count / leaves);
        let mut tree = Self {
            nodes: vec![Bounds::EMPTY; 2 * leaves],
            items,
            leaves,
        };
        for node in (1..2 * leaves).rev() {
            tree.nodes[node] = if node < leaves {
                tree.nodes[2 * node].union(tree.nodes[2 * node + 1])
            } else {
                let boxes = tree.items[tree.items_of(node)].iter().map(|item| item.0);
                boxes.fold(Bounds::EMPTY, Bounds::union)
            };
        }
        tree
    }

    fn items_of(&self, node: usize) -> std::ops::Range<usize> {
        let start = |node: usize| ((node - self.leaves) * self.items.len()) >> self.leaves.ilog2();
        start(node)..start(node + 1)
    }

    /// The items in an order that keeps neighbours together.
    pub fn order(&self) -> impl Iterator<Item = u32> {
        self.items.iter().map(|item| item.1)
    }

    /// Visits the items whose boxes are wanted, as are all the boxes around them.
    pub fn search(&self, wanted: impl Fn(&Bounds) -> bool, mut visit: impl FnMut(u32)) {
        let mut node = 1;
        while node > 0 {
            if wanted(&self.nodes[node]) {
                if node < self.leaves {
                    node *= 2;
                    continue;
                }
                let items = self.items[self.items_of(node)].iter();
                items
                    .filter(|item| wanted(&item.0))
                    .for_each(|item| visit(item.1));
            }
            node >>= node.trailing_ones();
            node += usize::from(node > 0);
        }
    }

    /// The nearest item within `reach`, and its distance. `square` gives an item's squared
    /// distance.
    pub fn nearest(
        &self,
        point: DVec3,
        reach: f64,
        square: impl Fn(u32) -> Option<f64>,
    ) -> Option<(u32, f64)> {
        let (mut found, mut limit) = (None, reach * reach);
        let entry = |node: usize| (self.nodes[node].distance_squared(point), node);
        let mut stack = smallvec::SmallVec::<[_; 32]>::from_slice(&[entry(1)]);
        while let Some((distance, node)) = stack.pop() {
            if distance >= limit {
                continue;
            }
            if node < self.leaves {
                let [a, b] = [2 * node, 2 * node + 1].map(entry);
                stack.extend(if a.0 < b.0 { [b, a] } else { [a, b] });
                continue;
            }
            for (bounds, item) in &self.items[self.items_of(node)] {
                if bounds.distance_squared(point) < limit
                    && let Some(own) = square(*item).filter(|&own| own < limit)
                {
                    (found, limit) = (Some(*item), own);
                }
            }
        }
        found.map(|item| (item, limit.sqrt()))
    }

    /// The items whose boxes overlap `bounds`.
    pub fn overlapping(&self, bounds: &Bounds) -> Vec<u32> {
        let mut items = Vec::new();
        self.search(|other| other.overlaps(bounds), |item| items.push(item));
        items
    }

    pub fn nearest_first(&self, point: DVec3) -> NearestFirst<'_> {
        let mut queue = BinaryHeap::with_capacity(128);
        queue.push(Reverse(1));
        NearestFirst {
            tree: self,
            point,
            queue,
        }
    }
}

/// Orders the items of `leaves` leaves by median splits along the longest axis.
fn arrange(
    items: &mut [(Bounds, u32)],
    first_leaf: usize,
    leaves: usize,
    start_of: &(impl Fn(usize) -> usize + Sync),
) {
    if leaves == 1 {
        return;
    }
    let (half, large) = (leaves / 2, items.len() > 4096);
    let middle = start_of(first_leaf + half) - start_of(first_leaf);
    let (low, high) = median_split(items, middle, |item| item.0.centre());
    let mut low = || arrange(low, first_leaf, half, start_of);
    let mut high = || arrange(high, first_leaf + half, half, start_of);
    if large {
        rayon::join(low, high);
    } else {
        low();
        high();
    }
}

/// Splits off the `middle` items that lie lowest along the axis on which they spread most.
pub fn median_split<T>(
    items: &mut [T],
    middle: usize,
    at: impl Fn(&T) -> DVec3,
) -> (&mut [T], &mut [T]) {
    let axis = Bounds::of(items.iter().map(&at)).size().max_position();
    items.select_nth_unstable_by(middle, |a, b| at(a)[axis].total_cmp(&at(b)[axis]));
    items.split_at_mut(middle)
}

/// A best-first traversal: items in order of their distance from a point, to six digits.
pub struct NearestFirst<'a> {
    tree: &'a AabbTree,
    point: DVec3,
    /// Entries with the squared distance in the high half, and a node or an item's index in the low
    /// half.
    queue: BinaryHeap<Reverse<u64>>,
}

impl NearestFirst<'_> {
    const ITEM: usize = 1 << 31;

    /// The next item nearer than the root of `limit`, leaving out nodes that are not wanted.
    pub fn next(&mut self, limit: f64, wanted: impl Fn(&Bounds) -> bool) -> Option<u32> {
        let tree = self.tree;
        loop {
            let Reverse(entry) = self.queue.pop()?;
            if f64::from_bits(entry >> 32 << 32) > limit {
                return None;
            }
            let node = entry as u32 as usize;
            if node >= Self::ITEM {
                return Some(tree.items[node - Self::ITEM].1);
            }
            if !wanted(&tree.nodes[node]) {
                continue;
            }
            if node < tree.leaves {
                self.push(&tree.nodes[2 * node], 2 * node, limit);
                self.push(&tree.nodes[2 * node + 1], 2 * node + 1, limit);
            } else {
                for place in tree.items_of(node) {
                    self.push(&tree.items[place].0, Self::ITEM + place, limit);
                }
            }
        }
    }

    #[inline]
    fn push(&mut self, bounds: &Bounds, entry: usize, limit: f64) {
        let distance = bounds.distance_squared(self.point);
        if distance <= limit {
            let key = distance.to_bits() >> 32 << 32;
            self.queue.push(Reverse(key | entry as u64));
        }
    }
}
