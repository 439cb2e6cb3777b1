//! Poles, which snap and fall.

use glam::{DVec2, DVec3, dvec2};

use super::{
    appearance::MaterialSlot,
    block::{Block, at_height},
    state::{Damageable, Geometry, MapFeature, State, obstacle_between},
};
use crate::{
    base::math::Random,
    procedural::structure::plan::{Region, Ring, rectangle},
};

const STUMP: f64 = 0.3;
const ARM: f64 = 0.8;

pub struct Pole {
    height: f64,
    /// The direction in which the pole falls.
    direction: DVec2,
}

impl Pole {
    /// The pole falls away from `centre`, if there is one.
    pub fn new(height: f64, centre: Option<DVec2>, mut random: Random) -> Self {
        let direction = centre.and_then(|centre| (-centre).try_normalize());
        Self {
            height,
            direction: direction
                .unwrap_or_else(|| DVec2::from_angle(std::f64::consts::TAU * random.unit())),
        }
    }

    fn radius(&self) -> f64 {
        0.05 + 0.008 * self.height
    }

    fn section(&self) -> Ring {
        (0..6)
            .map(|corner| {
                DVec2::from_angle(f64::from(corner) * std::f64::consts::FRAC_PI_3) * self.radius()
            })
            .collect()
    }

    /// The pole's top `length`, with the crossarm. `place` transforms a point of the upright top.
    fn top(&self, length: f64, place: impl Fn(DVec3) -> DVec3) -> Vec<Block> {
        let (radius, arm) = (
            self.radius(),
            rectangle(dvec2(-ARM, -0.05), dvec2(ARM, 0.05)),
        );
        let neck = length - radius.min(length / 2.0);
        let block = |ring: &[DVec2], heights: [f64; 2]| {
            Block::new(
                ring,
                |at| heights.map(|y| place(at_height(at, y))),
                MaterialSlot::Metal,
            )
        };
        vec![
            block(&self.section(), [0.0, neck]),
            block(&arm, [neck, length]),
        ]
    }
}

impl Damageable for Pole {
    fn state(&mut self, damage: f64) -> State {
        let mut state = State::default();
        let height = STUMP + (self.height - self.radius() - STUMP) * (1.0 - damage);
        if damage == 0.0 {
            state.standing = self.top(self.height, |at| at);
        } else {
            state.standing.push(Block::vertical(
                &self.section(),
                [0.0, height],
                MaterialSlot::Metal,
            ));
            let lying = |at: DVec3| {
                at_height(
                    self.direction * (at.y + 2.0 * self.radius()) + self.direction.perp() * at.x,
                    at.z + self.radius(),
                )
            };
            state.add_heap(self.top(self.height - height, lying), 0.0);
        }
        state.low_detail = [
            &state.standing[..1],
            state.rubble.get(..1).unwrap_or_default(),
        ]
        .concat();
        let top = state.standing.iter().map(Block::top).fold(0.0, f64::max);
        state.features.push(MapFeature::new(
            "pole",
            Geometry::Point(DVec2::ZERO),
            obstacle_between(0.0, top),
        ));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        vec![vec![self.section()]]
    }
}
