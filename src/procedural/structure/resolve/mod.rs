//! Resolves a drawing into floors, and checks its rules: each stretch of wall borders two spaces,
//! and each room can be reached from outside.

mod footprints;
mod storey;

use std::fmt;

use glam::DVec2;
use serde::Serialize;

use super::{
    blueprint::{Blueprint, Floor, Roof, Stairs},
    drawing::Drawing,
    plan::{area, contains, inside_distance, region_edges, union},
    span::interior_point,
};
use crate::mesh::DisjointSets;
pub(super) use footprints::WallFootprints;
pub(super) use storey::{SLAB, StoreyPlan};

/// The narrowest opening that a person gets through, in metres.
pub const MIN_OPENING_WIDTH: f64 = 0.5;

#[derive(Serialize)]
pub struct Violation {
    /// An index into the drawing's storeys.
    pub storey: usize,
    pub at: DVec2,
    pub message: String,
}

pub struct ResolvedDrawing {
    /// The floors from the ground up, each with its storey's index. They are incomplete if a rule
    /// is violated.
    pub floors: Vec<(usize, Floor)>,
    pub violations: Vec<Violation>,
    pub roof: Roof,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "[[floor]] {}, at [{:.2}, {:.2}]: {}",
            self.storey + 1,
            self.at.x,
            self.at.y,
            self.message
        )
    }
}

impl Floor {
    pub fn room_at(&self, point: DVec2) -> Option<usize> {
        self.rooms
            .iter()
            .position(|room| contains(&room.region, point))
    }

    /// The one room that holds the stairs and the space before them.
    pub fn room_of(&self, stairs: &Stairs) -> Option<usize> {
        let room = self.room_at(stairs.entry())?;
        let sides = region_edges(&self.rooms[room].region);
        stairs
            .footprint()
            .iter()
            .all(|&corner| inside_distance(&sides, corner) > 0.0)
            .then_some(room)
    }
}

impl ResolvedDrawing {
    /// The drawing's numbers must have been checked.
    pub fn new(drawing: &Drawing) -> Self {
        let mut resolved = Self {
            floors: Vec::new(),
            violations: Vec::new(),
            roof: drawing.roof,
        };
        for (number, storey) in drawing.storeys.iter().enumerate() {
            let mut report = |at, message: &str| {
                resolved.violations.push(Violation {
                    storey: number,
                    at,
                    message: message.into(),
                })
            };
            let floor = match StoreyPlan::new(storey, &drawing.material) {
                Some(plan) => plan.floor(&mut report),
                None => {
                    report(storey.walls[0].from, "its walls cross in too many places");
                    Floor::default()
                }
            };
            resolved
                .floors
                .extend(std::iter::repeat_n((number, floor), storey.count as usize));
        }
        if resolved.violations.is_empty() {
            resolved.stack();
            resolved.check_reachability();
        }
        resolved
    }

    /// Opens ceilings for stairs, and widens them under floors that stick out.
    fn stack(&mut self) {
        for index in 0..self.floors.len() {
            let (below, above) = self.floors.split_at_mut(index + 1);
            let floor = &mut below[index].1;
            let Some((_, next)) = above.first() else {
                return floor.stairs.clear();
            };
            floor.shafts = floor.stairs.iter().map(Stairs::shaft).collect();
            if floor.region() != next.region()
                && let Some(mut both) = union(&floor.region(), &next.region())
                    .into_iter()
                    .max_by_key(|region| area(&region[0]).to_bits())
            {
                (floor.outline, floor.courtyards) = (both.remove(0), both);
            }
        }
    }

    fn check_reachability(&mut self) {
        // The outside is space 0.
        let mut firsts = vec![1];
        self.floors
            .iter()
            .for_each(|(_, floor)| firsts.push(firsts[firsts.len() - 1] + floor.rooms.len()));
        let id =
            |floor: usize, room: Option<usize>| room.map_or(0, |room| firsts[floor] + room) as u32;
        let mut sets = DisjointSets::new(firsts[self.floors.len()]);
        for (index, (storey, floor)) in self.floors.iter().enumerate() {
            let doors = floor.walls.iter().filter(|wall| {
                wall.openings
                    .iter()
                    .any(|door| !door.glazed && door.max.x - door.min.x >= MIN_OPENING_WIDTH - 1e-6)
            });
            let ways = doors
                .map(|wall| wall.sides)
                .chain(floor.dividers.iter().map(|divider| divider.sides));
            ways.filter(|sides| index == 0 || !sides.contains(&None))
                .for_each(|[a, b]| sets.join(id(index, a), id(index, b)));
            for stairs in &floor.stairs {
                match [floor, &self.floors[index + 1].1].map(|floor| floor.room_of(stairs)) {
                    [Some(lower), Some(upper)] => sets.join(id(index, Some(lower)), id(index + 1, Some(upper))),
                    _ => self.violations.push(Violation { storey: *storey, at: stairs.from, message: "these stairs and the place before them must lie within one room, here and on the floor above".into() }),
                }
            }
        }
        for (index, (storey, floor)) in self.floors.iter().enumerate() {
            let cut_off = floor
                .rooms
                .iter()
                .enumerate()
                .filter(|(room, _)| sets.root(id(index, Some(*room))) != 0);
            let fault = |(_, room): (usize, &super::blueprint::Room)| Violation {
                storey: *storey,
                at: interior_point(&room.region),
                message: format!(
                    "this {} cannot be reached from an outside door; add a door, a divider or stairs",
                    room.purpose.escape_debug()
                ),
            };
            let faults = Vec::from_iter(cut_off.map(fault));
            // The floors above one that is cut off would only repeat it.
            if !faults.is_empty() {
                return self.violations.extend(faults);
            }
        }
    }

    pub fn into_blueprint(self) -> Blueprint {
        Blueprint {
            floors: self.floors.into_iter().map(|entry| entry.1).collect(),
            roof: self.roof,
            infill: false,
        }
    }
}
