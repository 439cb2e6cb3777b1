//! Sorts a planar face's unordered edges into outlines and their holes.

use std::ops::Range;

use glam::{DVec2, DVec3};

use super::{
    edges::Edge,
    triangulate::{Corner, projection_along, sides},
};

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct LoopTracer {
    /// The head of each point's list of untraced edges that leave it.
    first_from: Vec<u32>,
    next_from: Vec<u32>,
    corners: Vec<Corner>,
    rings: Vec<Range<usize>>,
}

impl LoopTracer {
    /// Visits each connected region as its outline and its holes.
    pub fn trace(
        &mut self,
        points: &[DVec3],
        edges: &[Edge],
        normal: DVec3,
        mut visit: impl FnMut(&[Corner], &[&[Corner]]),
    ) {
        let flatten = projection_along(normal);
        self.chain(edges, points.len(), |point| flatten(points[point as usize]));
        if let [ring] = self.rings.as_slice() {
            return visit(&self.corners[ring.clone()], &[]);
        }
        let rings: Vec<&[Corner]> = self
            .rings
            .iter()
            .map(|r| &self.corners[r.clone()])
            .collect();
        let areas: Vec<f64> = rings.iter().map(|ring| double_area(ring)).collect();
        let mut outlines: Vec<usize> = (0..rings.len()).filter(|&r| areas[r] >= 0.0).collect();
        outlines.sort_by(|&a, &b| areas[a].total_cmp(&areas[b]));
        let mut holes = vec![Vec::new(); rings.len()];
        for hole in (0..rings.len()).filter(|&ring| areas[ring] < 0.0) {
            let point = rings[hole][0].at.midpoint(rings[hole][1].at);
            let surrounds = |&&outline: &&usize| {
                areas[outline] >= -areas[hole] && encloses(rings[outline], point)
            };
            match outlines.iter().find(surrounds) {
                Some(&outline) => holes[outline].push(rings[hole]),
                // Only a sliver that rounding turned over has no outline.
                None => visit(rings[hole], &[]),
            }
        }
        for outline in outlines {
            visit(rings[outline], &holes[outline]);
        }
    }

    /// Follows edges by the identity of their points, never by position.
    fn chain(&mut self, edges: &[Edge], points: usize, at: impl Fn(u32) -> DVec2) {
        if self.first_from.len() < points {
            self.first_from.resize(points, NONE);
        }
        self.corners.clear();
        self.rings.clear();
        self.next_from.clear();
        for (edge, index) in edges.iter().zip(0..) {
            let previous = std::mem::replace(&mut self.first_from[edge[0] as usize], index);
            self.next_from.push(previous);
        }
        for &[start, _] in edges {
            while self.first_from[start as usize] != NONE {
                self.follow_ring(edges, start, &at);
            }
        }
    }

    fn follow_ring(&mut self, edges: &[Edge], start: u32, at: &impl Fn(u32) -> DVec2) {
        let begin = self.corners.len();
        let first = self.first_from[start as usize];
        let mut edge = first;
        loop {
            let [from, to] = edges[edge as usize];
            self.corners.push(Corner {
                id: from,
                at: at(from),
            });
            edge = self.leftmost_after([from, to], edges, at);
            self.take(to, edge);
            if edge == first {
                break;
            }
        }
        if self.corners.len() > begin + 2 {
            self.rings.push(begin..self.corners.len());
        }
    }

    /// Picks the sharpest left turn, which stays in the same region where several touch at a point.
    fn leftmost_after(&self, [from, to]: Edge, edges: &[Edge], at: &impl Fn(u32) -> DVec2) -> u32 {
        let first = self.first_from[to as usize];
        let next = |&edge: &u32| Some(self.next_from[edge as usize]).filter(|&next| next != NONE);
        if next(&first).is_none() {
            return first;
        }
        let heading = at(to) - at(from);
        let turn = |edge: &u32| {
            let onward = at(edges[*edge as usize][1]) - at(to);
            heading.perp_dot(onward).atan2(heading.dot(onward))
        };
        let choices = std::iter::successors(Some(first), next);
        choices
            .max_by(|a, b| turn(a).total_cmp(&turn(b)))
            .unwrap_or(first)
    }

    fn take(&mut self, point: u32, edge: u32) {
        let after = self.next_from[edge as usize];
        let mut link = &mut self.first_from[point as usize];
        while *link != edge {
            let index = *link as usize;
            link = &mut self.next_from[index];
        }
        *link = after;
    }
}

fn double_area(ring: &[Corner]) -> f64 {
    let origin = ring[0].at;
    sides(ring)
        .map(|[a, b]| (a.at - origin).perp_dot(b.at - origin))
        .sum()
}

fn encloses(ring: &[Corner], point: DVec2) -> bool {
    let crosses = |[a, b]: &[Corner; 2]| {
        let (a, b) = (a.at - point, b.at - point);
        (a.y > 0.0) != (b.y > 0.0) && (a.perp_dot(b) > 0.0) == (b.y > 0.0)
    };
    sides(ring).filter(crosses).count() % 2 == 1
}
