//! The lane along a baked bridge or tunnel, found by vertical rays. It is straight, and runs the
//! length of the structure.

use glam::DVec2;

use crate::{
    base::math::median,
    mesh::Bounds,
    procedural::structure::{
        plan::{Edge, Ring, edges, extent},
        span::{self, Span, gaps},
    },
    town::damage::{
        block::at_height,
        model::StateModel,
        ray_caster::RayCaster,
        route::{Clearance, OPEN_SKY, Obstacle, Route},
        site::{Identity, Kind},
        state::MapFeature,
    },
};

const MAX_CELLS: f64 = 4000.0;
const MIN_CELL: f64 = 0.2;
/// The highest step that a wheel gets over, in metres.
const KERB: f64 = 0.2;
/// The lowest gap that counts as a way through a tunnel, in metres.
const MIN_HEADROOM: f64 = 0.5;

pub struct Lane {
    line: Edge,
    width: f64,
    /// The rays' height range: from the ground, or from under the structure, to the sky.
    heights: Span,
    has_ground: bool,
    /// Each grid cell, with the height of the lane's surface there.
    cells: Vec<([Span; 2], f64)>,
    route: Route,
    remaining: Clearance,
}

impl Lane {
    /// `model` must be the intact state.
    pub fn new(
        identity: &Identity,
        outline: &Ring,
        ground: Option<f64>,
        model: &StateModel,
        ray_caster: &RayCaster,
    ) -> Self {
        let boxes = edges(outline)
            .into_iter()
            .map(|edge| (edge, extent(outline.iter().map(|&at| edge.local(at)))));
        let narrowest = boxes.min_by_key(|(_, [min, max])| (max.y - min.y).to_bits());
        let (side, [min, max]) = narrowest.unwrap_or((
            Edge::between([DVec2::ZERO, DVec2::X]),
            [DVec2::ZERO, DVec2::ONE],
        ));
        let (ends, size) = (
            [min.x, max.x].map(|along| side.at(along, min.y.midpoint(max.y))),
            max - min,
        );
        let bounds = Bounds::of(
            model
                .colliders
                .iter()
                .flat_map(|collider| &collider.points)
                .copied(),
        );
        let whole = Clearance {
            width: size.y,
            height: OPEN_SKY,
            is_drivable: true,
        };
        let route = Route {
            id: identity.id.clone(),
            nodes: [0, 1],
            line: ends.to_vec(),
            intact: whole,
            is_oneway: false,
        };
        let heights = [
            ground.unwrap_or(bounds.min.y - 1.0),
            bounds.max.y + 2.0 * OPEN_SKY,
        ];
        let mut lane = Self {
            line: Edge::between(ends),
            width: size.y,
            heights,
            has_ground: ground.is_some(),
            cells: Vec::new(),
            route,
            remaining: whole,
        };
        let counts = (size / (size.element_product() / MAX_CELLS).sqrt().max(MIN_CELL)).ceil();
        let cell = |index: u32, axis: usize| {
            [index, index + 1]
                .map(|end| size[axis] * (f64::from(end) / counts[axis] - 0.5 * axis as f64))
        };
        for along in (0..counts.x as u32).map(|index| cell(index, 0)) {
            let row = Vec::from_iter((0..counts.y as u32).map(|index| [along, cell(index, 1)]));
            let floor = |&cell: &[Span; 2]| {
                let mut free = lane.free(cell, ray_caster).into_iter();
                if identity.kind == Kind::Tunnel {
                    free.find(|&gap| span::length(gap) > MIN_HEADROOM)
                } else {
                    free.next_back()
                }
                .map(|gap| gap[0])
            };
            let level = median(row.iter().filter_map(floor)).unwrap_or(heights[0]);
            lane.cells.extend(row.into_iter().map(|cell| (cell, level)));
        }
        let roofs = lane
            .cells
            .iter()
            .filter_map(|&(cell, level)| lane.standing_room(cell, level, ray_caster))
            .map(span::length);
        lane.remaining.height = median(roofs).unwrap_or(0.0).min(OPEN_SKY);
        lane.route.intact = lane.remaining;
        lane.feature(ray_caster);
        lane.route.intact = lane.remaining;
        lane
    }

    /// The free height intervals over a cell that have something under them, lowest first.
    fn free(&self, cell: [Span; 2], ray_caster: &RayCaster) -> Vec<Span> {
        let [from, to] = self.heights.map(|y| {
            at_height(
                self.line.at(span::middle(cell[0]), span::middle(cell[1])),
                y,
            )
        });
        let solid = ray_caster
            .crossings(from, to)
            .into_iter()
            .map(|(_, fractions)| fractions.map(|fraction| from.lerp(to, fraction).y));
        gaps(self.heights, solid)
            .into_iter()
            .filter(|gap| self.has_ground || gap[0] > self.heights[0])
            .collect()
    }

    /// The first free interval over a cell that is not below the lane.
    fn standing_room(&self, cell: [Span; 2], level: f64, ray_caster: &RayCaster) -> Option<Span> {
        self.free(cell, ray_caster)
            .into_iter()
            .find(|&gap| gap[1] > level + KERB && span::length(gap) > MIN_HEADROOM)
            .filter(|gap| gap[0] > level - 2.0 * KERB)
    }

    pub fn feature(&mut self, ray_caster: &RayCaster) -> MapFeature {
        let obstacle = |&(cell, level): &([Span; 2], f64)| {
            let room = self.standing_room(cell, level, ray_caster);
            let is_clear = room.is_some_and(|room| {
                room[0] < level + KERB && span::length(room) > self.remaining.height.min(2.0) - KERB
            });
            // What lies on top of a tunnel is no way through it.
            let headroom = room
                .filter(|room| room[0] < level + self.route.intact.height.min(3.0))
                .map_or(0.0, span::length);
            let margins = [cell[1][0] + self.width / 2.0, self.width / 2.0 - cell[1][1]];
            (!is_clear).then(|| Obstacle {
                ring: self.line.rectangle(cell[0], cell[1]),
                margins,
                headroom,
            })
        };
        self.remaining = self.remaining.reduced_by(
            self.width,
            &Vec::from_iter(self.cells.iter().filter_map(obstacle)),
        );
        self.route.feature(self.remaining)
    }
}
