//! A section of a way, widened from its centre line. Each segment lies in one plane.

use glam::DVec2;

use super::network::WayClass;
use crate::{
    procedural::structure::{
        plan::{Edge, Region, Ring, cleaned, clip, extent, union},
        span::Span,
    },
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, at_height},
        route::{Obstacle, Route},
    },
};

pub struct WaySection {
    pub class: WayClass,
    pub segments: Vec<Segment>,
    pub ends: [End; 2],
    pub route: Route,
}

pub struct Segment {
    pub line: Edge,
    /// The heights of the surface, and of the ground, at the two ends.
    pub heights: [f64; 2],
    pub grounds: [f64; 2],
    /// The mitre normal at each end, pointing into the segment.
    pub mitres: [DVec2; 2],
}

pub struct End {
    pub is_on_ground: bool,
    pub is_over_road: bool,
    /// How far walls and parapets stop short of this end, to leave a junction open.
    pub setback: f64,
}

impl Segment {
    fn along(&self, [start, end]: [f64; 2], point: DVec2) -> f64 {
        start + (end - start) * self.line.local(point).x / self.line.length
    }

    pub fn height(&self, point: DVec2) -> f64 {
        self.along(self.heights, point)
    }

    pub fn ground(&self, point: DVec2) -> f64 {
        self.along(self.grounds, point)
    }

    /// The segment's area between two offsets from its centre line.
    pub fn band(&self, offsets: [f64; 2]) -> Option<Ring> {
        let (line, reach) = (&self.line, offsets[0].abs().max(offsets[1].abs()));
        let joints = [line.start, line.at(line.length, 0.0)]
            .into_iter()
            .zip(self.mitres);
        cleaned(joints.fold(
            line.rectangle([-reach, line.length + reach], offsets),
            |ring, (end, mitre)| clip(&ring, |at| mitre.dot(end - at)),
        ))
    }

    /// `heights` are relative to the segment's surface.
    pub fn block(&self, ring: &[DVec2], heights: [f64; 2], material_slot: MaterialSlot) -> Block {
        Block::new(
            ring,
            |at| heights.map(|y| at_height(at, self.height(at) + y)),
            material_slot,
        )
    }
}

impl WaySection {
    pub fn half_width(&self) -> f64 {
        self.class.clearance.width / 2.0
    }

    pub fn length(&self) -> f64 {
        self.segments
            .iter()
            .map(|segment| segment.line.length)
            .sum()
    }

    /// The segment at one of the two ends, and its span within `reach` of that end.
    pub fn end_of(&self, end: usize, reach: f64) -> (&Segment, Span) {
        let segment = &self.segments[[0, self.segments.len() - 1][end]];
        let (whole, length) = (segment.line.length, reach.min(segment.line.length / 2.0));
        (segment, [[0.0, length], [whole - length, whole]][end])
    }

    /// The segments, each with the distance at which it starts.
    pub fn measured_segments(&self) -> impl Iterator<Item = (&Segment, f64)> {
        self.segments.iter().scan(0.0, |run, segment| {
            Some((segment, std::mem::replace(run, *run + segment.line.length)))
        })
    }

    /// The point at a distance along the section and an offset to its side.
    pub fn at(&self, along: f64, offset: f64) -> (&Segment, DVec2) {
        let (segment, start) = self
            .measured_segments()
            .take_while(|entry| entry.1 <= along)
            .last()
            .unwrap_or((&self.segments[0], 0.0));
        (segment, segment.line.at(along - start, offset))
    }

    /// The inverse of `at`.
    pub fn local(&self, point: DVec2) -> DVec2 {
        let nearest = self.measured_segments().min_by(|a, b| {
            a.0.line
                .distance_to(point)
                .total_cmp(&b.0.line.distance_to(point))
        });
        nearest.map_or(point, |(segment, start)| {
            segment.line.local(point) + DVec2::X * start
        })
    }

    /// The footprints of walls of this `thickness`, on each side of a segment that starts at
    /// `start`.
    pub fn sides(&self, segment: &Segment, start: f64, thickness: f64) -> Vec<Ring> {
        let (half, [first, last]) = (
            self.half_width(),
            self.ends.each_ref().map(|end| end.setback),
        );
        let kept: Span = [
            if first > 0.0 { first } else { -1e6 },
            if last > 0.0 {
                self.length() - last
            } else {
                1e6
            },
        ];
        let trimmed = |ring: Ring| {
            cleaned(clip(
                &clip(&ring, |at| kept[0] - start - segment.line.local(at).x),
                |at| start + segment.line.local(at).x - kept[1],
            ))
        };
        [[-half - thickness, -half], [half, half + thickness]]
            .into_iter()
            .filter_map(|offsets| segment.band(offsets).and_then(trimmed))
            .collect()
    }

    pub fn obstacle(&self, segment: &Segment, ring: Ring, headroom: f64) -> Obstacle {
        let [min, max] = extent(ring.iter().map(|&at| segment.line.local(at)));
        Obstacle {
            ring,
            margins: [min.y + self.half_width(), self.half_width() - max.y],
            headroom,
        }
    }

    /// The section's footprint, with a margin on each side.
    pub fn footprint(&self, margin: f64) -> Vec<Region> {
        let half = self.half_width() + margin;
        union(
            &Vec::from_iter(
                self.segments
                    .iter()
                    .filter_map(|segment| segment.band([-half, half])),
            ),
            &[],
        )
    }
}
