//! Joins lines where they share a point, and cuts them into sections.

use std::collections::{HashMap, HashSet};

use glam::DVec2;
use smallvec::SmallVec;

use super::{
    heights,
    section::{End, Segment, WaySection},
};
use crate::{
    mesh::{AabbTree, Bounds},
    procedural::structure::plan::Edge,
    town::damage::{
        block::at_height,
        route::{Clearance, Route},
        site::{Ground, Kind, Placement},
    },
};

/// The longest segment where the height changes, in metres.
const MAX_SEGMENT_LENGTH: f64 = 12.5;
/// The longest section of a road, and of a bridge or a tunnel, in metres.
const MAX_SECTION_LENGTHS: [f64; 2] = [60.0, 25.0];
/// The height of a way's surface over the ground in metres, which avoids z-fighting.
const SURFACE_OFFSET: f64 = 0.04;

#[derive(Clone, Copy)]
pub struct WayClass {
    pub kind: Kind,
    pub layer: i32,
    pub clearance: Clearance,
    pub is_oneway: bool,
    /// Whether the way leads through a building.
    pub is_passage: bool,
}

/// A polyline of at least two points, with its class.
pub struct Way {
    pub line: Vec<DVec2>,
    pub class: WayClass,
}

#[derive(Default)]
pub struct Node {
    pub at: DVec2,
    pub ground: f64,
    /// Each neighbouring node, with the way that leads there.
    pub links: SmallVec<[(u32, u32); 2]>,
}

struct Network<'a> {
    ways: &'a [Way],
    nodes: Vec<Node>,
    /// Each way's nodes.
    paths: Vec<Vec<usize>>,
    /// Each node's height.
    heights: Vec<f64>,
    /// Whether a pier at each node would stand on a road.
    is_over_road: Vec<bool>,
}

/// Each way's sections. Their routes have no ids yet.
pub fn sections(ways: &[Way], ground: &Ground) -> Vec<Vec<(Placement, WaySection)>> {
    let (nodes, paths) = join(ways, ground);
    let network = Network {
        ways,
        heights: heights::node_heights(&nodes, ways),
        is_over_road: over_roads(&nodes, ways),
        nodes,
        paths,
    };
    (0..ways.len())
        .map(|way| {
            network
                .breaks(way)
                .array_windows()
                .map(|&ends| network.section(way, ends))
                .collect()
        })
        .collect()
}

fn join(ways: &[Way], ground: &Ground) -> (Vec<Node>, Vec<Vec<usize>>) {
    let spot = |at: DVec2| (at * 100.0).round().as_i64vec2();
    let ends = HashSet::<_>::from_iter(
        ways.iter()
            .flat_map(|way| [way.line[0], way.line[way.line.len() - 1]].map(spot)),
    );
    let (mut nodes, mut known) = (Vec::<Node>::new(), HashMap::new());
    let node = |at: DVec2| Node {
        at,
        ground: ground.height(at),
        ..Node::default()
    };
    let path = |(way, number): (&Way, u32)| {
        let longest = if way.class.kind == Kind::Road && ground.is_flat() {
            MAX_SECTION_LENGTHS[0]
        } else {
            MAX_SEGMENT_LENGTH
        };
        let mut path: Vec<usize> = Vec::new();
        for &at in &way.line {
            // Ways that only cross on different layers do not meet.
            let key = (
                spot(at),
                (!ends.contains(&spot(at))).then_some(way.class.layer),
            );
            let next = *known.entry(key).or_insert(nodes.len());
            nodes.extend((next == nodes.len()).then(|| node(at)));
            if let Some(from) = path.last().map(|&last| nodes[last].at) {
                let segments = (from.distance(at) / longest).ceil();
                for segment in 1..segments as u32 {
                    path.push(nodes.len());
                    nodes.push(node(from.lerp(at, f64::from(segment) / segments)));
                }
            }
            path.push(next);
        }
        path.dedup();
        for &[a, b] in path.array_windows() {
            nodes[a].links.push((b as u32, number));
            nodes[b].links.push((a as u32, number));
        }
        path
    };
    let paths = ways.iter().zip(0..).map(path).collect();
    (nodes, paths)
}

fn over_roads(nodes: &[Node], ways: &[Way]) -> Vec<bool> {
    let roads = ways.iter().filter(|way| way.class.kind == Kind::Road);
    let segments = Vec::from_iter(roads.flat_map(|way| {
        way.line
            .array_windows()
            .map(|&ends| (ends, way.class.clearance.width / 2.0))
    }));
    let tree = AabbTree::new(
        segments
            .iter()
            .map(|(ends, half)| Bounds::of(ends.map(|at| at_height(at, 0.0))).grown(*half)),
    );
    let is_over_road = |node: &Node| {
        let mut bridges = node
            .links
            .iter()
            .map(|link| &ways[link.1 as usize].class)
            .filter(|class| class.kind == Kind::Bridge);
        bridges.next().is_some_and(|bridge| {
            let reach = 0.3 * bridge.clearance.width + 0.5;
            tree.overlapping(&Bounds::of([at_height(node.at, 0.0)]).grown(reach))
                .into_iter()
                .map(|segment| segments[segment as usize])
                .any(|(ends, half)| Edge::between(ends).distance_to(node.at) < half + reach)
        })
    };
    nodes.iter().map(is_over_road).collect()
}

impl Network<'_> {
    /// The indices in a way's path where sections meet: at junctions, and evenly between those.
    fn breaks(&self, way: usize) -> Vec<usize> {
        let (path, longest) = (
            &self.paths[way],
            MAX_SECTION_LENGTHS[usize::from(self.ways[way].class.kind != Kind::Road)],
        );
        let length = |place: usize| {
            self.nodes[path[place - 1]]
                .at
                .distance(self.nodes[path[place]].at)
        };
        let junctions = (1..path.len())
            .filter(|&place| place + 1 == path.len() || self.nodes[path[place]].links.len() != 2);
        let mut breaks = vec![0];
        for end in junctions {
            let first = breaks[breaks.len() - 1] + 1;
            let mut left: f64 = (first..=end).map(length).sum();
            let (even, mut run) = (left / (left / longest - 1e-6).ceil(), 0.0);
            for (place, &node) in path.iter().enumerate().take(end).skip(first) {
                (run, left) = (run + length(place), left - length(place));
                if run + length(place + 1) / 2.0 > even
                    && left > even / 2.0
                    && !self.is_over_road[node]
                {
                    breaks.push(place);
                    run = 0.0;
                }
            }
            breaks.push(end);
        }
        breaks
    }

    /// The way's direction where the segment from `here` to `next` in its path starts. The segment
    /// is cut off square to that.
    fn mitre(&self, path: &[usize], [here, next]: [usize; 2]) -> DVec2 {
        let node = &self.nodes[path[here]];
        let toward = |other: usize| (self.nodes[other].at - node.at).normalize_or_zero();
        let onward = node
            .links
            .iter()
            .map(|link| link.0 as usize)
            .find(|&other| other != path[next] && node.links.len() == 2);
        let behind = (2 * here)
            .checked_sub(next)
            .and_then(|place| path.get(place).copied())
            .or(onward);
        let own = toward(path[next]);
        (own - behind.map_or(DVec2::ZERO, toward))
            .try_normalize()
            .filter(|mitre| mitre.dot(own) > 0.2)
            .unwrap_or(own)
    }

    fn section(&self, way: usize, [first, last]: [usize; 2]) -> (Placement, WaySection) {
        let (path, class) = (&self.paths[way], self.ways[way].class);
        let [before, after] =
            [(first + last) / 2, (first + last).div_ceil(2)].map(|place| &self.nodes[path[place]]);
        let place = Placement::new(
            before.at.midpoint(after.at),
            before.ground.midpoint(after.ground),
        );
        let line = Vec::from_iter(
            path[first..=last]
                .iter()
                .map(|&node| place.to_local(self.nodes[node].at)),
        );
        let segment = |start: usize| {
            let nodes = [path[start], path[start + 1]];
            Segment {
                line: Edge::between([line[start - first], line[start + 1 - first]]),
                heights: nodes.map(|node| self.heights[node] + SURFACE_OFFSET - place.position.y),
                grounds: nodes.map(|node| self.nodes[node].ground - place.position.y),
                mitres: [[start, start + 1], [start + 1, start]]
                    .map(|places| self.mitre(path, places)),
            }
        };
        let end = |place: usize| {
            let node = &self.nodes[path[place]];
            let widest = node
                .links
                .iter()
                .map(|link| self.ways[link.1 as usize].class.clearance.width)
                .fold(0.0, f64::max);
            End {
                is_on_ground: heights::is_on_ground(node, self.ways),
                is_over_road: self.is_over_road[path[place]],
                setback: if node.links.len() > 2 {
                    0.6 * widest + 0.5
                } else {
                    0.0
                },
            }
        };
        let (segments, ends) = ((first..last).map(segment).collect(), [first, last].map(end));
        let route = Route {
            id: String::new(),
            nodes: [path[first], path[last]],
            line,
            intact: class.clearance,
            is_oneway: class.is_oneway,
        };
        (
            place,
            WaySection {
                class,
                segments,
                ends,
                route,
            },
        )
    }
}
