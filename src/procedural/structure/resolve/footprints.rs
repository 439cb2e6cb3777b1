//! The footprints of walls in plan, and where they obstruct each other.

use glam::DVec2;

use crate::procedural::structure::{
    convex,
    plan::{Edge, Ring, extent, extents_overlap},
    span::{Span, projection},
};

#[derive(Default)]
pub struct WallFootprints {
    rings: Vec<Ring>,
    extents: Vec<[DVec2; 2]>,
    owners: Vec<Option<usize>>,
}

impl WallFootprints {
    /// Adds a convex ring. `owner` is its segment, if it belongs to a wall.
    pub fn add(&mut self, owner: Option<usize>, ring: Ring) {
        self.extents.push(extent(ring.iter().copied()));
        self.owners.push(owner);
        self.rings.push(ring);
    }

    /// The spans of a segment where other footprints reach in between these depths.
    pub fn blocked_spans(&self, segment: usize, line: &Edge, depths: [f64; 2]) -> Vec<Span> {
        let own = line.rectangle([0.0, line.length], depths);
        let around = extent(own.iter().copied());
        let near = (0..self.rings.len()).filter(|&index| {
            self.owners[index] != Some(segment) && extents_overlap(around, self.extents[index])
        });
        near.filter_map(|index| convex::intersection(&own, &self.rings[index]))
            .map(|ring| projection(line, &ring))
            .collect()
    }
}
