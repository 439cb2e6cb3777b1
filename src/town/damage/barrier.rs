//! Free-standing walls, which come down one segment after another.

use glam::DVec2;

use super::{
    legend::{Condition, Legend},
    looks::Stuff,
    masonry::{Masonry, ground_under, raggedness},
    noise::Noise,
    state::{Ruin, State},
};
use crate::{
    base::math::Random,
    procedural::structure::{
        Floor, Role, Wall,
        plan::{Region, unite},
    },
};

const SEGMENT: f64 = 3.0;

pub struct Barrier {
    /// It has nothing but the segments.
    floor: Floor,
    /// By segment: the ground under it, and the damage at which it starts to fall.
    segments: Vec<(f64, f64)>,
    seed: u64,
}

impl Barrier {
    /// Each corner comes with the height of the ground.
    pub fn new(
        line: &[(DVec2, f64)],
        [thickness, height]: [f64; 2],
        centre: Option<DVec2>,
        mut random: Random,
    ) -> Self {
        let (mut walls, mut levels) = (Vec::new(), Vec::new());
        for &[(from, start), (to, end)] in line.array_windows() {
            let count = (from.distance(to) / SEGMENT).ceil();
            for shares in (0..count as u32)
                .map(|number| [number, number + 1].map(|end| f64::from(end) / count))
            {
                walls.push(Wall {
                    ends: shares.map(|share| from.lerp(to, share)),
                    thickness,
                    role: Role::Wall,
                    openings: Vec::new(),
                    sides: [None; 2],
                    is_party: false,
                });
                levels.push(
                    shares
                        .map(|share| start + (end - start) * share)
                        .into_iter()
                        .fold(f64::MAX, f64::min),
                );
            }
        }
        let urgency = |wall: &Wall| {
            centre.map_or_else(|| random.unit(), |centre| wall.line().distance_to(centre))
        };
        let urgency = Vec::from_iter(walls.iter().map(urgency));
        let onset = |own: &f64| {
            0.75 * urgency.iter().filter(|other| *other < own).count() as f64 / urgency.len() as f64
        };
        Self {
            floor: Floor {
                height,
                walls,
                ..Floor::default()
            },
            segments: levels.into_iter().zip(urgency.iter().map(onset)).collect(),
            seed: random.next_u64(),
        }
    }
}

impl Ruin for Barrier {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, mut legend) = (State::default(), Legend::new(&self.floor, 0, 0.0));
        for (index, (wall, &(level, onset))) in
            self.floor.walls.iter().zip(&self.segments).enumerate()
        {
            let mut masonry = Masonry {
                wall,
                level,
                height: self.floor.height,
                holes: Vec::new(),
                top: None,
            };
            let fall = ((damage - onset) / (1.0 - onset)).max(0.0).sqrt();
            masonry.cut_down(|at| {
                if fall > 0.0 {
                    0.97 - fall * (0.85 + 0.5 * raggedness(Noise::new(self.seed), 3.0 * at))
                } else {
                    1.0
                }
            });
            state.standing.extend(masonry.blocks(Stuff::Facade));
            state.low.push(masonry.sketch());
            legend.level = level;
            let whole = [0.0, wall.line().length];
            if masonry.is_destroyed() || damage >= 1.0 {
                let reach = wall.thickness / 2.0 + (0.4 * masonry.height).min(1.5);
                let rubble = masonry.rubble(
                    [-reach, reach],
                    Stuff::Facade,
                    &mut Random::new(self.seed ^ index as u64),
                );
                legend.destroyed(index, &rubble);
                state.low.push(rubble[0].clone());
                state.rubble.extend(rubble);
            } else {
                legend.wall(
                    index,
                    whole,
                    if fall > 0.0 {
                        Condition::Damaged
                    } else {
                        Condition::Intact
                    },
                    masonry.lowest(whole),
                );
            }
        }
        state.marks = legend.finish([None; 2], |_| None);
        state
    }

    fn footprint(&self) -> Vec<Region> {
        unite(
            &Vec::from_iter(self.floor.walls.iter().map(ground_under)),
            &[],
        )
    }
}
