//! The map features of one floor: its walls, openings and rooms, and how the rooms connect.

use std::collections::BTreeSet;

use glam::DVec2;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    block::Block,
    state::{Geometry, MapFeature, rounded},
};
use crate::procedural::structure::{
    Floor, Sides, convex,
    plan::{Region, Ring, region_area},
    span::{self, Span},
};

const OUTSIDE: &str = "outside";
/// The clear depth that a person needs on both sides of an opening, in metres.
pub const APPROACH: f64 = 0.55;
/// A door, a breach or a divider is passable if it is this many metres wide and high.
const PASSABLE: DVec2 = DVec2::new(0.499, 0.5);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Intact,
    Damaged,
    Destroyed,
}

pub struct FloorFeatures<'a> {
    floor: &'a Floor,
    pub number: usize,
    pub level: f64,
    features: Vec<MapFeature>,
    /// The ids that each room connects to.
    connections: Vec<BTreeSet<String>>,
}

fn room_id(floor: usize, room: Option<usize>) -> String {
    room.map_or(OUTSIDE.into(), |room| format!("room_{floor}_{room}"))
}

impl<'a> FloorFeatures<'a> {
    pub fn new(floor: &'a Floor, number: usize, level: f64) -> Self {
        Self {
            floor,
            number,
            level,
            features: Vec::new(),
            connections: vec![BTreeSet::new(); floor.rooms.len()],
        }
    }

    /// `heights` are relative to the floor.
    fn add(&mut self, kind: &str, geometry: Geometry, heights: [f64; 2], mut properties: Value) {
        properties["floor"] = self.number.into();
        for (key, height) in ["bottom", "top"].into_iter().zip(heights) {
            properties[key] = rounded(self.level + height).into();
        }
        self.features
            .push(MapFeature::new(kind, geometry, properties));
    }

    fn wall_id(&self, wall: usize) -> String {
        format!("wall_{}_{wall}", self.number)
    }

    fn with_sides(&self, sides: Sides, mut properties: Value) -> Value {
        for (key, side) in ["left", "right"].into_iter().zip(sides.into_iter().rev()) {
            properties[key] = room_id(self.number, side).into();
        }
        properties
    }

    fn stretch(&self, wall: usize, stretch: Span) -> Geometry {
        Geometry::Line(
            stretch
                .map(|along| self.floor.walls[wall].line().at(along, 0.0))
                .to_vec(),
        )
    }

    /// Adds a stretch of wall that is solid up to `height`.
    pub fn add_wall(&mut self, index: usize, stretch: Span, condition: Condition, height: f64) {
        let wall = &self.floor.walls[index];
        if span::length(stretch) > 0.01 {
            let properties = json!({ "wall": self.wall_id(index), "condition": condition, "thickness": rounded(wall.thickness), "party": wall.is_party });
            self.add(
                "wall",
                self.stretch(index, stretch),
                [0.0, height],
                self.with_sides(wall.sides, properties),
            );
        }
    }

    pub fn add_destroyed_wall(&mut self, index: usize, rubble: &[Block]) {
        let top = rubble.iter().map(Block::top).fold(self.level, f64::max);
        self.add_rubble(
            index,
            convex::hull(rubble.iter().flat_map(Block::footprint)),
            [0.0, top - self.level],
        );
    }

    /// Adds a destroyed wall, and the footprint of its rubble.
    pub fn add_rubble(&mut self, index: usize, rubble: Ring, heights: [f64; 2]) {
        self.add_wall(
            index,
            [0.0, self.floor.walls[index].line().length],
            Condition::Destroyed,
            0.0,
        );
        self.add(
            "rubble",
            Geometry::Area(vec![rubble]),
            heights,
            json!({ "wall": self.wall_id(index), "obstacle": true }),
        );
    }

    pub fn add_column(&mut self, region: &Region, height: f64) {
        self.add(
            "column",
            Geometry::Area(region.clone()),
            [0.0, height],
            json!({ "obstacle": true }),
        );
    }

    /// Adds an opening, whose rectangle is clear except for any glass.
    pub fn add_opening(
        &mut self,
        wall: usize,
        kind: &str,
        [min, max]: [DVec2; 2],
        is_glazed: bool,
    ) {
        let sides = self.floor.walls[wall].sides;
        let is_passable = matches!(kind, "door" | "breach") && self.connect(sides, max - min);
        let properties = json!({ "type": kind, "wall": self.wall_id(wall), "width": rounded(max.x - min.x), "glazed": is_glazed, "connects": is_passable });
        self.add(
            "opening",
            self.stretch(wall, [min.x, max.x]),
            [min.y, max.y],
            self.with_sides(sides, properties),
        );
    }

    /// Adds a divider that is clear from `bottom` up.
    pub fn add_divider(&mut self, index: usize, bottom: f64) {
        let (divider, top) = (&self.floor.dividers[index], self.floor.clear_height());
        let width = divider.ends[0].distance(divider.ends[1]);
        let properties = json!({ "type": "divider", "width": rounded(width), "glazed": false, "connects": self.connect(divider.sides, DVec2::new(width, top - bottom)) });
        self.add(
            "opening",
            Geometry::Line(divider.ends.to_vec()),
            [bottom, top],
            self.with_sides(divider.sides, properties),
        );
    }

    /// Connects two sides if the opening is passable. Above the ground floor, an opening to the
    /// outside leads nowhere.
    fn connect(&mut self, [a, b]: Sides, size: DVec2) -> bool {
        let leads = size.cmpge(PASSABLE).all() && (self.number == 0 || a.and(b).is_some());
        for (own, other) in [(a, b), (b, a)].into_iter().filter(|_| leads) {
            own.into_iter()
                .for_each(|room| _ = self.connections[room].insert(room_id(self.number, other)));
        }
        leads
    }

    /// `beside` has the floors below and above, where the stairs to them stand. `is_open` says
    /// of a room whether it is open to the sky, or `None` if it is gone.
    pub fn finish(
        mut self,
        beside: [Option<&Floor>; 2],
        is_open: impl Fn(usize) -> Option<bool>,
    ) -> Vec<MapFeature> {
        let (floor, number) = (self.floor, self.number);
        for (other, is_above) in beside
            .into_iter()
            .zip([false, true])
            .filter_map(|(other, is_above)| Some((other?, is_above)))
        {
            for stairs in if is_above {
                &floor.stairs
            } else {
                &other.stairs
            } {
                let Some(room) = floor.room_of(stairs) else {
                    continue;
                };
                let reached = room_id(
                    if is_above { number + 1 } else { number - 1 },
                    other.room_of(stairs),
                );
                if is_above {
                    self.add(
                        "stairs",
                        Geometry::Area(vec![stairs.footprint()]),
                        [0.0, floor.height],
                        json!({ "from": room_id(number, Some(room)), "to": reached }),
                    );
                }
                self.connections[room].insert(reached);
            }
        }
        for (index, room) in floor.rooms.iter().enumerate() {
            let Some(is_open) = is_open(index) else {
                continue;
            };
            let properties = json!({
                "room": room_id(number, Some(index)), "use": room.purpose, "area": rounded(region_area(&room.region)),
                "open_to_sky": is_open, "connections": self.connections[index],
            });
            self.add(
                "room",
                Geometry::Area(room.region.clone()),
                [0.0, floor.clear_height()],
                properties,
            );
        }
        self.features
    }
}
