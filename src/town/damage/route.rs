//! An edge of the road graph, and how passable it is.

use glam::DVec2;
use serde::Serialize;
use serde_json::json;

use super::state::{Geometry, MapFeature, damage_values, rounded};
use crate::procedural::structure::{
    convex,
    plan::{Ring, edges},
};

/// The clear height of a way with nothing over it, in metres.
pub const OPEN_SKY: f64 = 100.0;
/// The clear width and height that each class needs, in metres.
const REQUIRED_CLEARANCES: [(Passability, [f64; 2]); 3] = [
    (Passability::Vehicles, [2.5, 2.0]),
    (Passability::Walking, [0.6, 1.8]),
    (Passability::Crawling, [0.45, 0.5]),
];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Passability {
    Nobody,
    Crawling,
    Walking,
    Vehicles,
}

#[derive(Clone, Copy, Debug)]
pub struct Clearance {
    pub width: f64,
    pub height: f64,
    /// Whether the way is meant for vehicles, and still smooth enough for them.
    pub is_drivable: bool,
}

#[derive(Clone)]
pub struct Route {
    pub id: String,
    pub nodes: [usize; 2],
    pub line: Vec<DVec2>,
    pub intact: Clearance,
    pub is_oneway: bool,
}

/// Something that obstructs a way.
pub struct Obstacle {
    /// The obstacle's convex footprint.
    pub ring: Ring,
    /// The distance from each border of the way, negative where the obstacle reaches beyond it.
    pub margins: [f64; 2],
    /// The clear height that is left over the obstacle, for those who climb it.
    pub headroom: f64,
}

impl Clearance {
    pub const BLOCKED: Self = Self {
        width: 0.0,
        height: 0.0,
        is_drivable: false,
    };

    pub fn passability(&self) -> Passability {
        let fits = |(passability, [width, height]): &(Passability, [f64; 2])| {
            self.width >= *width
                && self.height >= *height
                && (self.is_drivable || *passability != Passability::Vehicles)
        };
        REQUIRED_CLEARANCES
            .into_iter()
            .find(fits)
            .map_or(Passability::Nobody, |entry| entry.0)
    }

    /// The best clearance past or over the obstacles, in a way of this `width`. It is never better
    /// than `self`, which is that of the previous state.
    pub fn reduced_by(self, width: f64, obstacles: &[Obstacle]) -> Self {
        let mut best = Self::BLOCKED;
        for min_headroom in [
            f64::INFINITY,
            REQUIRED_CLEARANCES[1].1[1],
            REQUIRED_CLEARANCES[2].1[1],
        ] {
            let (climbed, passed): (Vec<_>, Vec<_>) = obstacles
                .iter()
                .partition(|obstacle| obstacle.headroom >= min_headroom);
            let height = climbed
                .iter()
                .map(|obstacle| obstacle.headroom)
                .fold(self.height, f64::min);
            let way = Self {
                width: widest_lane(width, &passed).min(self.width),
                height,
                is_drivable: self.is_drivable && climbed.is_empty(),
            };
            if way.passability() > best.passability() {
                best = way;
            }
        }
        best
    }
}

/// Any chain of obstacles from border to border must be crossed at one of its gaps. So the widest
/// lane is the widest gap of the tightest chain: a minimax path, found by Dijkstra's algorithm.
fn widest_lane(width: f64, obstacles: &[&Obstacle]) -> f64 {
    let circle = |ring: &Ring| {
        (
            convex::centre(ring),
            ring.iter()
                .map(|at| at.distance(convex::centre(ring)))
                .fold(0.0, f64::max),
        )
    };
    let mut waiting = Vec::from_iter(obstacles.iter().map(|obstacle| {
        (
            obstacle.margins[0].max(0.0),
            circle(&obstacle.ring),
            obstacle,
        )
    }));
    let mut lane = width;
    while let Some(next) = (0..waiting.len())
        .min_by(|&a, &b| waiting[a].0.total_cmp(&waiting[b].0))
        .filter(|&next| waiting[next].0 < lane)
    {
        let (gap, (centre, radius), obstacle) = waiting.swap_remove(next);
        lane = lane.min(gap.max(obstacle.margins[1]));
        for (known, around, other) in &mut waiting {
            if *known > gap && centre.distance(around.0) - radius - around.1 < known.min(lane) {
                *known = known.min(gap.max(distance(&obstacle.ring, &other.ring)));
            }
        }
    }
    lane
}

fn distance(a: &[DVec2], b: &[DVec2]) -> f64 {
    let nearest = |ring: &[DVec2], points: &[DVec2]| {
        edges(ring)
            .iter()
            .flat_map(|edge| points.iter().map(|&at| edge.distance_to(at)))
            .fold(f64::MAX, f64::min)
    };
    if convex::intersects(a, b) {
        0.0
    } else {
        nearest(a, b).min(nearest(b, a))
    }
}

impl Route {
    pub fn transformed(&self, change: impl Fn(DVec2) -> DVec2) -> Self {
        Self {
            line: self.line.iter().map(|&at| change(at)).collect(),
            ..self.clone()
        }
    }

    /// The edge's map feature, whose damage is the capacity that it has lost.
    pub fn feature(&self, remaining: Clearance) -> MapFeature {
        let classes_lost =
            (self.intact.passability() as u8).saturating_sub(remaining.passability() as u8);
        let kept = match remaining.passability() {
            Passability::Nobody => 0.0,
            _ => remaining.width / self.intact.width * 0.25_f64.powi(classes_lost.into()),
        };
        let mut properties = json!({
            "edge": self.id, "from": format!("node_{}", self.nodes[0]), "to": format!("node_{}", self.nodes[1]), "oneway": self.is_oneway,
            "length": rounded(self.line.windows(2).map(|side| side[0].distance(side[1])).sum()),
            "clear_width": rounded(remaining.width), "clear_height": rounded(remaining.height), "passable": remaining.passability(),
        });
        damage_values(rounded(1.0 - kept))
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| properties[key] = value.clone());
        MapFeature::new("edge", Geometry::Line(self.line.clone()), properties)
    }
}
