//! The room that walls take up in plan, and where they get in each other's way.

use glam::DVec2;

use crate::procedural::structure::{
    convex,
    plan::{Edge, Ring, extent, extents_meet},
    span::{Span, shadow},
};

#[derive(Default)]
pub struct Bands {
    rings: Vec<Ring>,
    extents: Vec<[DVec2; 2]>,
    owners: Vec<Option<usize>>,
}

impl Bands {
    /// The ring is convex. Its owner is a segment, if it is a wall's.
    pub fn add(&mut self, owner: Option<usize>, ring: Ring) {
        self.extents.push(extent(ring.iter().copied()));
        self.owners.push(owner);
        self.rings.push(ring);
    }

    /// The stretches of a segment where others reach in between these depths.
    pub fn in_the_way(&self, segment: usize, line: &Edge, depths: [f64; 2]) -> Vec<Span> {
        let own = line.rectangle([0.0, line.length], depths);
        let around = extent(own.iter().copied());
        let near = (0..self.rings.len()).filter(|&index| {
            self.owners[index] != Some(segment) && extents_meet(around, self.extents[index])
        });
        near.filter_map(|index| convex::common(&own, &self.rings[index]))
            .map(|ring| shadow(line, &ring))
            .collect()
    }
}
