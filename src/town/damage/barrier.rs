//! Free-standing walls, which come down one segment after another.

use glam::DVec2;

use super::{
    appearance::MaterialSlot,
    damaged_wall::{DamagedWall, raggedness, wall_footprint},
    floor_features::{Condition, FloorFeatures},
    noise::Noise,
    state::{Damageable, State},
};
use crate::{
    base::math::Random,
    procedural::structure::{
        Floor, Role, Wall,
        plan::{Region, union},
    },
};

const SEGMENT: f64 = 3.0;

pub struct Barrier {
    /// A floor that holds nothing but the segments, as its walls.
    floor: Floor,
    /// Each segment's ground height, and the damage at which it starts to fall.
    segments: Vec<(f64, f64)>,
    seed: u64,
}

impl Barrier {
    /// `line` has each corner with the height of the ground there.
    pub fn new(
        line: &[(DVec2, f64)],
        [thickness, height]: [f64; 2],
        centre: Option<DVec2>,
        mut random: Random,
    ) -> Self {
        let (mut walls, mut levels) = (Vec::new(), Vec::new());
        for &[(from, start), (to, end)] in line.array_windows() {
            let count = (from.distance(to) / SEGMENT).ceil();
            for fractions in (0..count as u32)
                .map(|number| [number, number + 1].map(|end| f64::from(end) / count))
            {
                walls.push(Wall {
                    ends: fractions.map(|fraction| from.lerp(to, fraction)),
                    thickness,
                    role: Role::Wall,
                    openings: Vec::new(),
                    sides: [None; 2],
                    is_party: false,
                });
                levels.push(
                    fractions
                        .map(|fraction| start + (end - start) * fraction)
                        .into_iter()
                        .fold(f64::MAX, f64::min),
                );
            }
        }
        let priority = |wall: &Wall| {
            centre.map_or_else(|| random.unit(), |centre| wall.line().distance_to(centre))
        };
        let priority = Vec::from_iter(walls.iter().map(priority));
        let onset = |own: &f64| {
            0.75 * priority.iter().filter(|other| *other < own).count() as f64
                / priority.len() as f64
        };
        Self {
            floor: Floor {
                height,
                walls,
                ..Floor::default()
            },
            segments: levels.into_iter().zip(priority.iter().map(onset)).collect(),
            seed: random.next_u64(),
        }
    }
}

impl Damageable for Barrier {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, mut floor_features) =
            (State::default(), FloorFeatures::new(&self.floor, 0, 0.0));
        for (index, (wall, &(level, onset))) in
            self.floor.walls.iter().zip(&self.segments).enumerate()
        {
            let mut damaged_wall = DamagedWall {
                wall,
                level,
                height: self.floor.height,
                holes: Vec::new(),
                top: None,
            };
            let fall = ((damage - onset) / (1.0 - onset)).max(0.0).sqrt();
            damaged_wall.cut_down(|at| {
                if fall > 0.0 {
                    0.97 - fall * (0.85 + 0.5 * raggedness(Noise::new(self.seed), 3.0 * at))
                } else {
                    1.0
                }
            });
            state
                .standing
                .extend(damaged_wall.blocks(MaterialSlot::Facade));
            state.low_detail.push(damaged_wall.low_detail());
            floor_features.level = level;
            let whole = [0.0, wall.line().length];
            if damaged_wall.is_destroyed() || damage >= 1.0 {
                let reach = wall.thickness / 2.0 + (0.4 * damaged_wall.height).min(1.5);
                let rubble = damaged_wall.rubble(
                    [-reach, reach],
                    MaterialSlot::Facade,
                    &mut Random::new(self.seed ^ index as u64),
                );
                floor_features.add_destroyed_wall(index, &rubble);
                state.low_detail.push(rubble[0].clone());
                state.rubble.extend(rubble);
            } else {
                floor_features.add_wall(
                    index,
                    whole,
                    if fall > 0.0 {
                        Condition::Damaged
                    } else {
                        Condition::Intact
                    },
                    damaged_wall.min_height(whole),
                );
            }
        }
        state.features = floor_features.finish([None; 2], |_| None);
        state
    }

    fn footprint(&self) -> Vec<Region> {
        union(
            &Vec::from_iter(self.floor.walls.iter().map(wall_footprint)),
            &[],
        )
    }
}
