//! A section of a way, widened from its line. Each leg lies in one plane.

use glam::DVec2;

use super::network::Class;
use crate::{
    procedural::structure::{
        plan::{Edge, Region, Ring, clip, extent, tidy, unite},
        span::Span,
    },
    town::damage::{
        block::{Block, lifted},
        looks::Stuff,
        route::{Obstacle, Route},
    },
};

pub struct Strip {
    pub class: Class,
    pub legs: Vec<Leg>,
    pub ends: [End; 2],
    pub route: Route,
}

pub struct Leg {
    pub line: Edge,
    /// At its two ends: of the surface, and of the ground.
    pub heights: [f64; 2],
    pub grounds: [f64; 2],
    /// At each end, square to the joint and pointing into the leg.
    pub mitres: [DVec2; 2],
}

pub struct End {
    pub is_on_ground: bool,
    pub is_over_road: bool,
    /// How far walls and parapets stop short of it, to leave a junction open.
    pub setback: f64,
}

impl Leg {
    fn along(&self, [start, end]: [f64; 2], point: DVec2) -> f64 {
        start + (end - start) * self.line.local(point).x / self.line.length
    }

    pub fn height(&self, point: DVec2) -> f64 {
        self.along(self.heights, point)
    }

    pub fn ground(&self, point: DVec2) -> f64 {
        self.along(self.grounds, point)
    }

    /// Its part between two depths to the side of its line.
    pub fn band(&self, depths: [f64; 2]) -> Option<Ring> {
        let (line, reach) = (&self.line, depths[0].abs().max(depths[1].abs()));
        let joints = [line.start, line.at(line.length, 0.0)]
            .into_iter()
            .zip(self.mitres);
        tidy(joints.fold(
            line.rectangle([-reach, line.length + reach], depths),
            |ring, (end, mitre)| clip(&ring, |at| mitre.dot(end - at)),
        ))
    }

    /// The heights count from its surface.
    pub fn block(&self, ring: &[DVec2], heights: [f64; 2], stuff: Stuff) -> Block {
        Block::new(
            ring,
            |at| heights.map(|y| lifted(at, self.height(at) + y)),
            stuff,
        )
    }
}

impl Strip {
    pub fn half_width(&self) -> f64 {
        self.class.clearance.width / 2.0
    }

    pub fn length(&self) -> f64 {
        self.legs.iter().map(|leg| leg.line.length).sum()
    }

    /// The leg at one of its two ends, and the stretch of that within `reach` of the end.
    pub fn end_of(&self, end: usize, reach: f64) -> (&Leg, Span) {
        let leg = &self.legs[[0, self.legs.len() - 1][end]];
        let (whole, length) = (leg.line.length, reach.min(leg.line.length / 2.0));
        (leg, [[0.0, length], [whole - length, whole]][end])
    }

    /// Each with the distance at which it starts.
    pub fn measured_legs(&self) -> impl Iterator<Item = (&Leg, f64)> {
        self.legs.iter().scan(0.0, |run, leg| {
            Some((leg, std::mem::replace(run, *run + leg.line.length)))
        })
    }

    /// The point at a distance along it and a depth to its side.
    pub fn at(&self, along: f64, depth: f64) -> (&Leg, DVec2) {
        let (leg, start) = self
            .measured_legs()
            .take_while(|entry| entry.1 <= along)
            .last()
            .unwrap_or((&self.legs[0], 0.0));
        (leg, leg.line.at(along - start, depth))
    }

    /// The reverse of `at`.
    pub fn local(&self, point: DVec2) -> DVec2 {
        let nearest = self.measured_legs().min_by(|a, b| {
            a.0.line
                .distance_to(point)
                .total_cmp(&b.0.line.distance_to(point))
        });
        nearest.map_or(point, |(leg, start)| {
            leg.line.local(point) + DVec2::X * start
        })
    }

    /// On each side of a leg that starts at `start`, the ground of a wall that is this thick.
    pub fn sides(&self, leg: &Leg, start: f64, thickness: f64) -> Vec<Ring> {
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
            tidy(clip(
                &clip(&ring, |at| kept[0] - start - leg.line.local(at).x),
                |at| start + leg.line.local(at).x - kept[1],
            ))
        };
        [[-half - thickness, -half], [half, half + thickness]]
            .into_iter()
            .filter_map(|depths| leg.band(depths).and_then(trimmed))
            .collect()
    }

    pub fn obstacle(&self, leg: &Leg, ring: Ring, headroom: f64) -> Obstacle {
        let [min, max] = extent(ring.iter().map(|&at| leg.line.local(at)));
        Obstacle {
            ring,
            margins: [min.y + self.half_width(), self.half_width() - max.y],
            headroom,
        }
    }

    /// With a margin on each side.
    pub fn footprint(&self, margin: f64) -> Vec<Region> {
        let half = self.half_width() + margin;
        unite(
            &Vec::from_iter(self.legs.iter().filter_map(|leg| leg.band([-half, half]))),
            &[],
        )
    }
}
