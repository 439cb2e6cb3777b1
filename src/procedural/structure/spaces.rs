//! The spaces that a set of lines encloses: the faces of their planar arrangement.

use std::collections::BTreeSet;

use glam::DVec2;

use super::{
    blueprint::Sides,
    plan::{Edge, Region, Ring, area, contains, edges, extent, extents_overlap, inside_distance},
};

/// Points that lie within this many metres of each other are merged.
pub const SNAP: f64 = 0.01;
pub const MAX_JUNCTIONS: usize = 20_000;

/// The stretch of a line from one junction to the next.
#[derive(Clone, Debug)]
pub struct Segment {
    pub line: usize,
    pub ends: [DVec2; 2],
    pub sides: Sides,
}

pub struct Spaces {
    /// Segments are in the order of their lines, and in order along each line.
    pub segments: Vec<Segment>,
    pub regions: Vec<Region>,
    /// The outline of each connected group of lines that no space contains.
    pub outlines: Vec<Ring>,
    /// The segments that were left out, since an earlier line has them too.
    pub duplicates: Vec<Segment>,
}

impl Spaces {
    /// Returns `None` if the lines meet in too many places.
    pub fn new(lines: &[Edge]) -> Option<Self> {
        let points = junctions(lines)?;
        let (mut known, mut links) = (BTreeSet::new(), Vec::new());
        let mut spaces = Self {
            segments: Vec::new(),
            regions: Vec::new(),
            outlines: Vec::new(),
            duplicates: Vec::new(),
        };
        for (number, line) in lines.iter().enumerate() {
            let is_on = |&id: &usize| {
                line.depth_of(points[id]).abs() <= SNAP && line.distance_to(points[id]) <= SNAP
            };
            let mut stops = Vec::from_iter((0..points.len()).filter(is_on));
            stops.sort_by(|&a, &b| line.local(points[a]).x.total_cmp(&line.local(points[b]).x));
            for &[a, b] in stops.array_windows() {
                let segment = Segment {
                    line: number,
                    ends: [points[a], points[b]],
                    sides: [None; 2],
                };
                if known.insert([a.min(b), a.max(b)]) {
                    links.push([a, b]);
                    spaces.segments.push(segment);
                } else {
                    spaces.duplicates.push(segment);
                }
            }
        }
        spaces.fill(&points, &links);
        Some(spaces)
    }

    fn fill(&mut self, points: &[DVec2], links: &[[usize; 2]]) {
        let ring_of = |face_loop: &[usize]| {
            Ring::from_iter(
                face_loop
                    .iter()
                    .map(|half_edge| points[links[half_edge / 2][half_edge % 2]]),
            )
        };
        let (inner, outer): (Vec<_>, Vec<_>) = face_loops(points, links)
            .into_iter()
            .partition(|face_loop| area(&ring_of(face_loop)) > 1e-9);
        self.regions = inner
            .iter()
            .map(|face_loop| vec![ring_of(face_loop)])
            .collect();
        let mut owners = Vec::from_iter((0..inner.len()).map(Some));
        for mut ring in outer.iter().map(|face_loop| ring_of(face_loop)) {
            let outline = |space: usize| &self.regions[space][0];
            let around = (0..inner.len())
                .filter(|&space| inside_distance(&edges(outline(space)), ring[0]) > SNAP / 2.0);
            let host = around.min_by_key(|&space| area(outline(space)).to_bits());
            owners.push(host);
            if let Some(host) = host {
                self.regions[host].push(ring);
            } else {
                ring.reverse();
                self.outlines.push(ring);
            }
        }
        for (face_loop, owner) in inner.iter().chain(&outer).zip(owners) {
            face_loop
                .iter()
                .for_each(|half_edge| self.segments[half_edge / 2].sides[half_edge % 2] = owner);
        }
    }

    pub fn at(&self, point: DVec2) -> Option<usize> {
        self.regions.iter().position(|region| {
            extents_overlap(extent(region[0].iter().copied()), [point; 2])
                && contains(region, point)
        })
    }
}

fn junctions(lines: &[Edge]) -> Option<Vec<DVec2>> {
    let ends = lines
        .iter()
        .flat_map(|line| [line.start, line.at(line.length, 0.0)]);
    let pairs = lines
        .iter()
        .enumerate()
        .flat_map(|(index, a)| lines[..index].iter().map(move |b| (a, b)));
    let crossings = pairs.filter_map(|(a, b)| {
        let [from, to] = [0.0, b.length].map(|along| a.local(b.at(along, 0.0)));
        let along = from.lerp(to, from.y / (from.y - to.y)).x;
        (from.y.min(to.y) < -SNAP && from.y.max(to.y) > SNAP && (0.0..a.length).contains(&along))
            .then(|| a.at(along, 0.0))
    });
    let mut points: Vec<DVec2> = Vec::new();
    for point in ends.chain(crossings) {
        if points
            .iter()
            .all(|other| other.distance_squared(point) > SNAP * SNAP)
        {
            points.push(point);
        }
        if points.len() > MAX_JUNCTIONS {
            return None;
        }
    }
    Some(points)
}

/// The half-edge loops that each keep one space on their left. Link `n` has half-edge `2n` forward
/// and `2n + 1` back.
fn face_loops(points: &[DVec2], links: &[[usize; 2]]) -> Vec<Vec<usize>> {
    let start = |half_edge: usize| links[half_edge / 2][half_edge % 2];
    let angle =
        |half_edge: usize| (points[start(half_edge ^ 1)] - points[start(half_edge)]).to_angle();
    let mut leaving = vec![Vec::new(); points.len()];
    (0..2 * links.len()).for_each(|half_edge| leaving[start(half_edge)].push(half_edge));
    let mut next = vec![None; 2 * links.len()];
    for fan in &mut leaving {
        fan.sort_by(|&a, &b| angle(a).total_cmp(&angle(b)));
        for (&right, &left) in fan.iter().zip(fan.iter().cycle().skip(1)) {
            next[left ^ 1] = Some(right);
        }
    }
    let face_loop = |mut half_edge: usize| {
        Vec::from_iter(std::iter::from_fn(|| {
            next[half_edge].take().inspect(|&after| half_edge = after)
        }))
    };
    (0..2 * links.len())
        .map(face_loop)
        .filter(|face_loop| !face_loop.is_empty())
        .collect()
}
