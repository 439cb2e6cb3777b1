//! A four-wide bounding volume hierarchy, whose children are tested together with SIMD (Dammertz et
//! al. 2008).
//!
//! Unlike `mesh::BoxTree` it is made for rays: it is in f32, and built with the binned surface area
//! heuristic, or SAH (Wald 2007).

use std::ops::Range;

use glam::{Vec3A, Vec4};
use rayon::prelude::*;

const BINS: usize = 12;
/// Deeper nodes are split at the median, which bounds the recursion for any input.
const MAX_SAH_DEPTH: u32 = 24;
/// A larger subtree is worth building on another thread.
const ITEMS_PER_TASK: usize = 8192;
const LEAF: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct Aabb {
    min: Vec3A,
    max: Vec3A,
}

impl Aabb {
    const EMPTY: Self = Self {
        min: Vec3A::MAX,
        max: Vec3A::MIN,
    };

    pub fn around(points: impl IntoIterator<Item = Vec3A>) -> Self {
        let boxes = points.into_iter().map(|p| Self { min: p, max: p });
        boxes.fold(Self::EMPTY, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    fn centre(&self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    fn half_area(&self) -> f32 {
        let size = (self.max - self.min).max(Vec3A::ZERO);
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}

#[derive(Clone, Copy)]
pub struct Item {
    pub bounds: Aabb,
    pub index: u32,
}

pub struct Ray {
    pub origin: [Vec4; 3],
    pub direction: [Vec4; 3],
    inverse: [Vec4; 3],
    /// The side of a box by which the ray enters on each axis: 0 for low, 1 for high.
    entry_side: [usize; 3],
}

impl Ray {
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        let lanes = |vector: Vec3A| vector.to_array().map(Vec4::splat);
        // The reciprocal is kept finite, so that a ray along a box's face gives no NaN.
        let inverse = direction
            .recip()
            .clamp(Vec3A::splat(-1e18), Vec3A::splat(1e18));
        Self {
            origin: lanes(origin),
            direction: lanes(direction),
            inverse: lanes(inverse),
            entry_side: inverse.to_array().map(|value| usize::from(value < 0.0)),
        }
    }
}

struct Node {
    /// The children's bounds, indexed by axis, then low or high side, then child.
    sides: [[Vec4; 2]; 3],
    /// Each child is a node's index, or a leaf's index with the `LEAF` bit set.
    children: [u32; 4],
}

pub struct Bvh<Leaf> {
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
}

/// How items become leaves.
pub struct LeafPacking<'a, Leaf> {
    pub max_items: usize,
    pub pack: &'a (dyn Fn(&[Item]) -> Leaf + Sync),
}

impl<Leaf: Send> Bvh<Leaf> {
    /// Builds on this thread alone, so it is safe inside a lock that other tasks wait for.
    pub fn new(items: &mut [Item], packing: &LeafPacking<Leaf>) -> Self {
        Self::subtree(items, packing, 0, false)
    }

    pub fn new_in_parallel(items: &mut [Item], packing: &LeafPacking<Leaf>) -> Self {
        Self::subtree(items, packing, 0, true)
    }

    fn subtree(
        items: &mut [Item],
        packing: &LeafPacking<Leaf>,
        depth: u32,
        parallel: bool,
    ) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            leaves: Vec::new(),
        };
        tree.add_node(items, packing, depth, parallel);
        tree
    }

    fn add_node(
        &mut self,
        items: &mut [Item],
        packing: &LeafPacking<Leaf>,
        depth: u32,
        parallel: bool,
    ) -> u32 {
        let is_large = parallel && items.len() > ITEMS_PER_TASK;
        let groups = split_in_four(items, packing.max_items, depth < MAX_SAH_DEPTH);
        let index = self.nodes.len();
        self.nodes.push(Node::around(&groups));
        let children: Vec<u32> = if is_large {
            let build = |group| Self::subtree(group, packing, depth + 1, true);
            let subtrees: Vec<Self> = groups.into_par_iter().map(build).collect();
            subtrees
                .into_iter()
                .map(|tree| self.append_subtree(tree))
                .collect()
        } else {
            let add = |group: &mut [Item]| {
                if group.len() > packing.max_items {
                    return self.add_node(group, packing, depth + 1, false);
                }
                self.leaves.push((packing.pack)(group));
                LEAF | (self.leaves.len() as u32 - 1)
            };
            groups.into_iter().map(add).collect()
        };
        self.nodes[index].children[..children.len()].copy_from_slice(&children);
        index as u32
    }

    fn append_subtree(&mut self, mut tree: Self) -> u32 {
        let (nodes, leaves) = (self.nodes.len() as u32, self.leaves.len() as u32);
        for child in tree.nodes.iter_mut().flat_map(|node| &mut node.children) {
            *child += if *child & LEAF == 0 { nodes } else { leaves };
        }
        self.nodes.append(&mut tree.nodes);
        self.leaves.append(&mut tree.leaves);
        nodes
    }

    /// Visits the leaves that the ray meets within `t_max`, nearest first. The visitor may shorten
    /// `t_max`, and ends the traversal by making it negative.
    #[inline]
    pub fn traverse(&self, ray: &Ray, t_max: &mut f32, visit: &mut impl FnMut(&Leaf, &mut f32)) {
        self.traverse_from(0, ray, t_max, visit);
    }

    fn traverse_from(
        &self,
        mut index: u32,
        ray: &Ray,
        t_max: &mut f32,
        visit: &mut impl FnMut(&Leaf, &mut f32),
    ) {
        while index & LEAF == 0 {
            let node = &self.nodes[index as usize];
            let (entries, mut hit_mask) = node.entries(ray, *t_max);
            loop {
                if hit_mask == 0 {
                    return;
                }
                let child = nearest(&entries, hit_mask);
                if entries[child] > *t_max {
                    return;
                }
                hit_mask &= !(1 << child);
                index = node.children[child];
                if hit_mask == 0 {
                    break;
                }
                self.traverse_from(index, ray, t_max, visit);
            }
        }
        if let Some(leaf) = self.leaves.get((index & !LEAF) as usize) {
            visit(leaf, t_max);
        }
    }
}

/// The lane with the least distance, among those whose bit is set.
#[inline]
pub fn nearest(distances: &[f32; 4], mut lanes: u32) -> usize {
    let mut best = lanes.trailing_zeros() as usize & 3;
    lanes &= lanes - 1;
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize & 3;
        best = if distances[lane] < distances[best] {
            lane
        } else {
            best
        };
        lanes &= lanes - 1;
    }
    best
}

impl Node {
    fn around(groups: &[&mut [Item]]) -> Self {
        let mut boxes = [Aabb::EMPTY; 4];
        for (bounds, group) in boxes.iter_mut().zip(groups) {
            *bounds = group.iter().map(|i| i.bounds).fold(*bounds, Aabb::union);
        }
        let side = |axis: usize| {
            let (low, high) = (boxes.map(|b| b.min[axis]), boxes.map(|b| b.max[axis]));
            [low.into(), high.into()]
        };
        Self {
            sides: [0, 1, 2].map(side),
            // A NaN ray hits even an empty child slot, and must not come back to the root.
            children: [LEAF; 4],
        }
    }

    /// The slab test (Kay and Kajiya 1986). Returns where the ray enters each child, and a mask of
    /// the children that it hits.
    #[inline]
    fn entries(&self, ray: &Ray, t_max: f32) -> ([f32; 4], u32) {
        let (mut entry, mut exit) = (Vec4::ZERO, Vec4::splat(t_max));
        for axis in 0..3 {
            let side = ray.entry_side[axis] & 1;
            let distance = |side: Vec4| (side - ray.origin[axis]) * ray.inverse[axis];
            entry = entry.max(distance(self.sides[axis][side]));
            exit = exit.min(distance(self.sides[axis][side ^ 1]));
        }
        // The exit is padded, so that rounding hides no flat box or seam between two (Ize 2013).
        (entry.to_array(), entry.cmple(exit * 1.000_002).bitmask())
    }
}

/// Splits the items into at most four groups, always splitting the largest.
fn split_in_four(items: &mut [Item], leaf_size: usize, use_sah: bool) -> Vec<&mut [Item]> {
    let mut groups = Vec::with_capacity(4);
    groups.extend((!items.is_empty()).then_some(items));
    while groups.len() < 4 {
        let largest = (0..groups.len()).max_by_key(|&group| groups[group].len());
        let Some(largest) = largest.filter(|&group| groups[group].len() > leaf_size) else {
            break;
        };
        let group = groups.swap_remove(largest);
        let middle = split(group, leaf_size, use_sah);
        groups.extend(<[_; 2]>::from(group.split_at_mut(middle)));
    }
    groups
}

/// Reorders the items, and returns where the second part starts. Neither part is empty.
fn split(items: &mut [Item], leaf_size: usize, use_sah: bool) -> usize {
    let centres = Aabb::around(items.iter().map(|item| item.bounds.centre()));
    let axis = (centres.max - centres.min).max_position();
    let centroid = |item: &Item| item.bounds.centre()[axis];
    let span = centres.min[axis]..centres.max[axis];
    // Few items are split into full leaves, which cost no more to test than half-empty ones.
    let cheapest = (use_sah && items.len() > 4 * leaf_size)
        .then(|| sah_split(items, span, centroid))
        .flatten();
    let middle = cheapest.unwrap_or((items.len() / 2).next_multiple_of(leaf_size));
    items.select_nth_unstable_by(middle, |a, b| centroid(a).total_cmp(&centroid(b)));
    middle
}

/// The number of items below the plane with the least SAH cost.
fn sah_split(items: &[Item], span: Range<f32>, centroid: impl Fn(&Item) -> f32) -> Option<usize> {
    let merge = |a: (Aabb, usize), b: &(Aabb, usize)| (a.0.union(b.0), a.1 + b.1);
    let empty = (Aabb::EMPTY, 0);
    let mut bins = [empty; BINS];
    let bins_per_unit = BINS as f32 / (span.end - span.start);
    for item in items {
        let bin = (((centroid(item) - span.start) * bins_per_unit) as usize).min(BINS - 1);
        bins[bin] = merge(bins[bin], &(item.bounds, 1));
    }
    let candidates = (1..BINS).filter_map(|plane| {
        let halves = [&bins[..plane], &bins[plane..]].map(|half| half.iter().fold(empty, merge));
        let [below, above] = halves.map(|(bounds, count)| bounds.half_area() * count as f32);
        (halves[0].1 > 0 && halves[1].1 > 0).then_some((below + above, halves[0].1))
    });
    let cheapest = candidates.min_by(|a, b| a.0.total_cmp(&b.0));
    cheapest.map(|(_, count)| count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traversal_of_a_nan_ray_ends() {
        let mut items = [Item {
            bounds: Aabb::around([Vec3A::ZERO, Vec3A::ONE]),
            index: 0,
        }];
        let (tree, mut visits) = (
            Bvh::new(
                &mut items,
                &LeafPacking {
                    max_items: 1,
                    pack: &|_| (),
                },
            ),
            0,
        );
        tree.traverse(&Ray::new(Vec3A::NAN, Vec3A::NAN), &mut 9.0, &mut |(), _| {
            visits += 1
        });
        assert!(visits <= 4);
    }
}
