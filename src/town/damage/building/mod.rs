//! The damage states of a building.
//!
//! All random choices are made once, and each cut only deepens as damage rises. So what stands in a
//! state lies inside what stood in the one before.

mod heap;
mod holes;
mod storey;

use glam::DVec2;

use super::{
    appearance::MaterialSlot,
    block::Block,
    damaged_wall::raggedness,
    noise::Noise,
    route::{Clearance, Route},
    state::{Damageable, State},
};
use crate::{
    base::math::Random,
    procedural::structure::{
        Blueprint, Wall, convex,
        plan::{Region, extent},
    },
};
use holes::Slot;
use storey::Storey;

/// The thickness of the ground slab, in metres.
const FOUNDATION: f64 = 0.2;

pub struct Building<'a> {
    blueprint: &'a Blueprint,
    levels: Vec<f64>,
    /// The hole slots, indexed by floor and wall.
    slots: Vec<Vec<Vec<Slot>>>,
    seed: u64,
    exposure: Exposure,
    /// How far the ground falls away under the building, in metres.
    pub plinth: f64,
    /// The routes that lead through the building.
    pub passages: Vec<Route>,
}

/// How exposed a point of the plan is: from 0.5 nearest to the centre of damage to -0.5 farthest
/// from it.
#[derive(Clone, Copy)]
struct Exposure {
    centre: Option<DVec2>,
    distances: [f64; 2],
}

impl Exposure {
    fn new(centre: Option<DVec2>, outline: &[DVec2]) -> Self {
        let ([min, max], point) = (extent(outline.iter().copied()), centre.unwrap_or_default());
        let farthest = outline
            .iter()
            .map(|at| at.distance(point))
            .fold(0.0, f64::max);
        Self {
            centre,
            distances: [point.distance(point.clamp(min, max)), farthest],
        }
    }

    fn at(&self, point: DVec2) -> f64 {
        let [near, far] = self.distances;
        self.centre.map_or(0.0, |centre| {
            0.5 - ((centre.distance(point) - near) / (far - near).max(1.0)).clamp(0.0, 1.0)
        })
    }
}

impl<'a> Building<'a> {
    pub fn new(blueprint: &'a Blueprint, centre: Option<DVec2>, mut random: Random) -> Self {
        let exposure = Exposure::new(centre, &blueprint.floors[0].outline);
        let slots = (0..blueprint.floors.len())
            .map(|floor| holes::plan(&blueprint.floors[..=floor], exposure, &mut random))
            .collect();
        Self {
            blueprint,
            levels: blueprint.levels(),
            slots,
            seed: random.next_u64(),
            exposure,
            plinth: 0.0,
            passages: Vec::new(),
        }
    }

    /// The floor that is open to the sky, and the fraction of it that remains.
    fn open_floor(&self, damage: f64) -> Option<(usize, f64)> {
        let left = self.blueprint.floors.len() as f64 * (1.0 - damage);
        let floor = ((left - 1e-9).ceil() - 1.0).max(0.0);
        (damage > 0.0).then_some((floor as usize, left - floor))
    }

    /// The fraction of its height that a wall of the open floor keeps at a point.
    fn kept(&self, floor: usize, left: f64, point: DVec2) -> f64 {
        let ragged = 1.3 * raggedness(Noise::new(self.seed ^ floor as u64), point)
            - 0.7 * self.exposure.at(point);
        let fraction = (0.3 + 0.55 * left + ragged).min(0.97);
        if floor == 0 && left <= 0.0 {
            (0.5 * fraction).min(0.4)
        } else {
            fraction
        }
    }

    fn add_foundation(&self, state: &mut State) {
        let parts = convex::decompose(&self.blueprint.floors[0].region());
        state.standing.extend(parts.iter().map(|part| {
            Block::vertical(
                part,
                [-FOUNDATION - self.plinth, 0.0],
                MaterialSlot::Concrete,
            )
        }));
        state.low_detail.extend_from_slice(&state.standing);
    }

    fn add_roof(&self, state: &mut State) {
        let roof = Vec::from_iter(
            self.blueprint
                .roof_prisms()
                .iter()
                .flat_map(|prism| Block::parts_of(prism, MaterialSlot::Roof)),
        );
        state.low_detail.extend_from_slice(&roof);
        state.standing.extend(roof);
    }

    fn map_passages(&self, damage: f64, state: &mut State) {
        let ground = &self.blueprint.floors[0];
        let is_mouth = |wall: &&Wall| {
            wall.sides.contains(&None)
                && wall
                    .sides
                    .iter()
                    .flatten()
                    .any(|&room| ground.rooms[room].purpose == "passage")
        };
        let lintels = ground
            .walls
            .iter()
            .filter(is_mouth)
            .flat_map(|wall| &wall.openings)
            .map(|door| door.max.y);
        let height = lintels.fold(ground.clear_height(), f64::min);
        for route in &self.passages {
            let whole = Clearance {
                height: height.min(route.intact.height),
                ..route.intact
            };
            let left = match self.open_floor(damage) {
                Some((0, left)) if left <= 0.0 => Clearance::BLOCKED,
                Some((0, _)) => Clearance {
                    is_drivable: false,
                    ..whole
                },
                _ => whole,
            };
            state.features.push(route.feature(left));
        }
    }
}

impl Damageable for Building<'_> {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, open) = (State::default(), self.open_floor(damage));
        self.add_foundation(&mut state);
        let count = open.map_or(self.blueprint.floors.len(), |(floor, _)| floor + 1);
        for number in 0..count {
            let left = open.filter(|open| open.0 == number).map(|open| open.1);
            Storey::new(self, number, damage, left).build(&mut state);
        }
        if open.is_none() {
            self.add_roof(&mut state);
        }
        self.map_passages(damage, &mut state);
        state
    }

    fn footprint(&self) -> Vec<Region> {
        vec![self.blueprint.floors[0].region()]
    }
}
