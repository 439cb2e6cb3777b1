//! A building as floor plans. A plan's two axes are the building's X and Z, in metres.

use glam::DVec2;
use serde::{Deserialize, Serialize};

use super::plan::{Region, Ring};

#[derive(Clone, Debug)]
pub struct Blueprint {
    /// The floors from the ground up. There is at least one.
    pub floors: Vec<Floor>,
    pub roof: Roof,
    /// Whether the outer walls only fill a frame, and carry none of it.
    pub infill: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Floor {
    /// The floor-to-floor height, which includes the ceiling slab.
    pub height: f64,
    pub outline: Ring,
    pub slab_thickness: f64,
    /// Holes in the ceiling slab.
    pub shafts: Vec<Ring>,
    pub columns: Vec<Region>,
    pub walls: Vec<Wall>,
    pub courtyards: Vec<Ring>,
    /// The stairs that lead up from this floor.
    pub stairs: Vec<Stairs>,
    pub rooms: Vec<Room>,
    pub dividers: Vec<Divider>,
}

#[derive(Clone, Debug)]
pub struct Room {
    pub purpose: String,
    /// The room's area, out to the lines of its walls.
    pub region: Region,
}

/// The rooms to the left and the right of a line. `None` is the outside.
pub type Sides = [Option<usize>; 2];

/// A boundary between two spaces that has no wall.
#[derive(Clone, Debug)]
pub struct Divider {
    pub ends: [DVec2; 2],
    pub sides: Sides,
}

/// Dog-leg stairs: two flights and a half landing. They start at `from` on both floors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stairs {
    pub from: DVec2,
    pub to: DVec2,
    pub width: f64,
}

#[derive(Clone, Debug)]
pub struct Wall {
    /// The ends of the centre line.
    pub ends: [DVec2; 2],
    pub thickness: f64,
    pub role: Role,
    pub openings: Vec<Opening>,
    pub sides: Sides,
    /// Whether this is a party wall, which another building stands against.
    pub is_party: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Corners are measured along the wall from its first end, and up from the floor.
    pub min: DVec2,
    pub max: DVec2,
    pub glazed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Roof {
    #[default]
    Flat,
    Gabled,
    Hipped,
}

/// A member's structural role, which names the part that its pieces belong to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Column,
    Core,
    Slab,
    Wall,
    Glass,
    Roof,
    Partition,
    Stairs,
}

impl Role {
    pub const ALL: [Self; 8] = [
        Self::Column,
        Self::Core,
        Self::Slab,
        Self::Wall,
        Self::Glass,
        Self::Roof,
        Self::Partition,
        Self::Stairs,
    ];

    pub fn name(self) -> &'static str {
        [
            "column",
            "core",
            "slab",
            "wall",
            "glass",
            "roof",
            "partition",
            "stairs",
        ][self as usize]
    }
}
