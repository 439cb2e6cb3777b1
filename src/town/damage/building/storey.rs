//! One floor in one state: its blocks, and the map features that describe them.

use glam::DVec2;

use super::{
    Building,
    heap::Heap,
    holes::{Hole, approach},
};
use crate::{
    base::math::Random,
    procedural::structure::{
        Floor, GLASS_THICKNESS, Role, Stairs, Wall, convex,
        plan::{Edge, Ring, inside_distance, region_edges},
    },
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, Face},
        damaged_wall::DamagedWall,
        floor_features::{Condition, FloorFeatures},
        state::State,
    },
};

/// How far a wall's rubble reaches from its face, in metres.
const SCATTER: f64 = 0.55;

pub struct Storey<'a> {
    building: &'a Building<'a>,
    floor: &'a Floor,
    floor_features: FloorFeatures<'a>,
    damage: f64,
    /// The fraction of the floor that remains, if it is open to the sky.
    left: Option<f64>,
    /// Each wall's holes.
    holes: Vec<Vec<Hole>>,
}

impl<'a> Storey<'a> {
    pub fn new(building: &'a Building, number: usize, damage: f64, left: Option<f64>) -> Self {
        let floor = &building.blueprint.floors[number];
        let holes = building.slots[number]
            .iter()
            .map(|slots| slots.iter().filter_map(|slot| slot.hole(damage)).collect());
        Self {
            building,
            floor,
            floor_features: FloorFeatures::new(floor, number, building.levels[number]),
            damage,
            left,
            holes: holes.collect(),
        }
    }

    fn is_buried(&self) -> bool {
        self.damage >= 1.0
    }

    fn kept(&self, point: DVec2) -> f64 {
        self.left.map_or(1.0, |left| {
            self.building.kept(self.floor_features.number, left, point)
        })
    }

    pub fn build(mut self, state: &mut State) {
        let first_rubble = state.rubble.len();
        self.add_walls(state);
        self.add_columns(state);
        if self.left.is_none() {
            for prism in self.floor.overhead(self.floor_features.level) {
                state
                    .standing
                    .extend(Block::parts_of(&prism, MaterialSlot::Concrete));
            }
            state
                .low_detail
                .extend(low_detail(self.floor, self.floor_features.level));
        }
        if self.floor_features.number == 0 && self.damage > 0.0 {
            self.add_heap(state);
        }
        if !self.is_buried() {
            self.map_openings(&state.rubble[first_rubble..]);
        }
        let floors = &self.building.blueprint.floors;
        let below = self
            .floor_features
            .number
            .checked_sub(1)
            .map(|below| &floors[below]);
        let above = self
            .left
            .is_none()
            .then(|| floors.get(self.floor_features.number + 1))
            .flatten();
        let is_open = (!self.is_buried()).then_some(self.left.is_some());
        state
            .features
            .extend(self.floor_features.finish([below, above], |_| is_open));
    }

    fn add_walls(&mut self, state: &mut State) {
        let (border, level) = (
            region_edges(&self.floor.region()),
            self.floor_features.level,
        );
        for (index, wall) in self.floor.walls.iter().enumerate() {
            let holes = self.holes[index]
                .iter()
                .map(|hole| hole.ring.clone())
                .collect();
            let mut damaged_wall = DamagedWall {
                wall,
                level,
                height: self.floor.clear_height(),
                holes,
                top: None,
            };
            let is_hidden = self.is_buried() && wall.role != Role::Wall;
            if self.left.is_some() {
                if is_hidden {
                    damaged_wall.raze()
                } else {
                    damaged_wall.cut_down(|at| self.kept(at))
                }
                state
                    .low_detail
                    .extend((wall.role == Role::Wall).then(|| damaged_wall.low_detail()));
            }
            state
                .standing
                .extend(damaged_wall.blocks(material_slot_of(wall)));
            for pane in wall
                .openings
                .iter()
                .filter(|opening| opening.glazed && self.damage == 0.0)
            {
                state.standing.push(
                    Block::new(
                        &pane.ring(),
                        wall.sheet(level, GLASS_THICKNESS),
                        MaterialSlot::Glass,
                    )
                    .with_sides(|_| Face::Hidden),
                );
            }
            if damaged_wall.is_destroyed() {
                let mut random = Random::new(
                    self.building.seed ^ (self.floor_features.number << 32 | index) as u64,
                );
                let mut rubble = damaged_wall.rubble(
                    [-1.0, 1.0].map(|side| side * self.scatter(&damaged_wall, side, &border)),
                    material_slot_of(wall),
                    &mut random,
                );
                rubble.truncate(if self.is_buried() { 1 } else { usize::MAX });
                self.floor_features.add_destroyed_wall(index, &rubble);
                state.rubble.extend(rubble);
            } else {
                let condition = if self.left.is_some() {
                    Condition::Damaged
                } else {
                    Condition::Intact
                };
                damaged_wall.solid().into_iter().for_each(|stretch| {
                    self.floor_features.add_wall(
                        index,
                        stretch,
                        condition,
                        damaged_wall.min_height(stretch),
                    )
                });
            }
        }
    }

    /// How far rubble reaches from a wall's centre line. It stays on the floor, and off the stairs
    /// from below.
    fn scatter(&self, DamagedWall { wall, .. }: &DamagedWall, side: f64, border: &[Edge]) -> f64 {
        let (line, half, number) = (
            wall.line(),
            wall.thickness / 2.0,
            self.floor_features.number,
        );
        let mut depths = [side * half, side * (half + SCATTER)];
        depths.sort_by(f64::total_cmp);
        let strip = line.rectangle([0.0, line.length], depths);
        let mut shafts = self.building.blueprint.floors[..number]
            .iter()
            .rev()
            .take(1)
            .flat_map(|below| &below.stairs)
            .map(Stairs::footprint);
        let is_borne = (number == 0 && !wall.is_party)
            || strip.iter().all(|&at| inside_distance(border, at) > -0.01);
        if is_borne && !shafts.any(|shaft| convex::intersects(&shaft, &strip)) {
            half + SCATTER
        } else {
            half
        }
    }

    fn add_columns(&mut self, state: &mut State) {
        let (level, is_bare) = (self.floor_features.level, self.floor.walls.is_empty());
        let border = region_edges(&self.floor.region());
        for column in &self.floor.columns {
            let height = (self.floor.clear_height() * self.kept(column[0][0])).max(0.1);
            let material_slot = if column[0]
                .iter()
                .any(|&at| inside_distance(&border, at) < 0.01)
            {
                MaterialSlot::Facade
            } else {
                MaterialSlot::Plaster
            };
            let blocks = Vec::from_iter(
                convex::decompose(column)
                    .iter()
                    .map(|part| Block::vertical(part, [level, level + height], material_slot)),
            );
            state
                .low_detail
                .extend_from_slice(if is_bare { &blocks } else { &[] });
            state.standing.extend(blocks);
            self.floor_features.add_column(column, height);
        }
    }

    fn add_heap(&self, state: &mut State) {
        let (walls, seed) = (&self.floor.walls, self.building.seed);
        let heap = if self.is_buried() {
            Heap::collapsed(
                self.floor,
                self.building.levels[self.building.levels.len() - 1],
                &mut Random::new(seed),
            )
        } else {
            // Future holes are kept free too, so that no heap ever has to be removed.
            let slots = walls
                .iter()
                .zip(&self.building.slots[0])
                .flat_map(|(wall, slots)| {
                    slots
                        .iter()
                        .filter_map(move |slot| Some((wall, slot.hole(1.0)?)))
                });
            let doors = slots
                .filter(|(_, hole)| hole.clear[0].y == 0.0)
                .map(|(wall, hole)| approach(wall, hole.clear.map(|corner| corner.x)));
            let gates = self
                .floor
                .dividers
                .iter()
                .map(|divider| Edge::between(divider.ends))
                .map(|line| line.rectangle([0.0, line.length], [-2.0, 2.0]));
            Heap::spill(
                walls,
                &Vec::from_iter(doors.chain(gates)),
                self.damage,
                seed,
            )
        };
        state.low_detail.extend_from_slice(&heap.mounds);
        state.add_heap([heap.mounds, heap.chunks].concat(), 0.0);
    }

    /// Adds the openings and dividers to the map. Each starts above the rubble that lies before it.
    fn map_openings(&mut self, rubble: &[Block]) {
        let rubble = Vec::from_iter(
            rubble
                .iter()
                .map(|block| (block.footprint(), block.top() - self.floor_features.level)),
        );
        let sill = |room: Ring| {
            rubble
                .iter()
                .filter(|(base, _)| convex::intersects(base, &room))
                .map(|entry| entry.1)
                .fold(0.0, f64::max)
        };
        for (index, wall) in self.floor.walls.iter().enumerate() {
            for Hole {
                kind,
                clear: [min, max],
                ..
            } in &self.holes[index]
            {
                let bottom = min.y.max(sill(approach(wall, [min.x, max.x])));
                if bottom < max.y {
                    self.floor_features.add_opening(
                        index,
                        kind,
                        [min.with_y(bottom), *max],
                        *kind == "window" && self.damage == 0.0,
                    );
                }
            }
        }
        for (index, divider) in self.floor.dividers.iter().enumerate() {
            let line = Edge::between(divider.ends);
            self.floor_features.add_divider(
                index,
                sill(line.rectangle([0.0, line.length], [-SCATTER, SCATTER])),
            );
        }
    }
}

fn material_slot_of(wall: &Wall) -> MaterialSlot {
    if wall.role == Role::Wall {
        MaterialSlot::Facade
    } else {
        MaterialSlot::Plaster
    }
}

/// A whole floor at low detail: solid, with its windows and doors painted on.
fn low_detail(floor: &Floor, level: f64) -> Vec<Block> {
    let outer = Vec::from_iter(floor.walls.iter().filter(|wall| wall.role == Role::Wall));
    let (bottom, material_slot) = if outer.is_empty() {
        (floor.clear_height(), MaterialSlot::Concrete)
    } else {
        (0.0, MaterialSlot::Facade)
    };
    let mut blocks =
        Vec::from_iter(convex::decompose(&floor.region()).iter().map(|part| {
            Block::vertical(part, [level + bottom, level + floor.height], material_slot)
        }));
    for wall in outer {
        let panes = wall.openings.iter().map(|opening| {
            Block::new(
                &opening.ring(),
                wall.sheet(level, wall.thickness + 0.06),
                MaterialSlot::Glass,
            )
        });
        blocks.extend(panes.map(|pane| pane.with_sides(|_| Face::Hidden)));
    }
    blocks
}
