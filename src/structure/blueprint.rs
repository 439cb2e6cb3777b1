//! A building as floor plans. A plan's two axes are the building's X and Z, in metres.

use glam::DVec2;

use super::plan::{Region, Ring};

#[derive(Clone, Debug)]
pub struct Blueprint {
    /// From the ground up. There is at least one.
    pub floors: Vec<Floor>,
    pub roof: Roof,
    /// Whether the outer walls only fill a frame, and carry none of it.
    pub infill: bool,
}

#[derive(Clone, Debug)]
pub struct Floor {
    /// With its ceiling slab.
    pub height: f64,
    pub outline: Ring,
    pub slab_thickness: f64,
    /// Holes in the ceiling slab.
    pub shafts: Vec<Ring>,
    pub columns: Vec<Region>,
    pub walls: Vec<Wall>,
}

#[derive(Clone, Debug)]
pub struct Wall {
    /// Of its centre line.
    pub ends: [DVec2; 2],
    pub thickness: f64,
    pub role: Role,
    pub openings: Vec<Opening>,
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// Along the wall from its first end, and up from the floor.
    pub min: DVec2,
    pub max: DVec2,
    pub glazed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Roof {
    Flat,
    Gabled,
    Hipped,
}

/// What a member is for. It names the part that its pieces belong to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Column,
    Core,
    Slab,
    Wall,
    Glass,
    Roof,
}

impl Role {
    pub const ALL: [Self; 6] = [
        Self::Column,
        Self::Core,
        Self::Slab,
        Self::Wall,
        Self::Glass,
        Self::Roof,
    ];

    pub fn name(self) -> &'static str {
        ["column", "core", "slab", "wall", "glass", "roof"][self as usize]
    }
}
