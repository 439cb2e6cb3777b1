//! From floor plans to solids that touch and never overlap.

use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::{
    blueprint::{Blueprint, Floor, Role, Wall},
    plan::{Region, Ring, area, edges, subtract},
    roof,
};
use crate::mesh::Solid;

const GLASS_THICKNESS: f64 = 0.03;

pub struct Member {
    pub role: Role,
    pub solid: Solid,
    /// Of a box with its volume and about its proportions.
    pub size: DVec3,
}

impl Member {
    /// `ends` is as for `Solid::prism`.
    pub fn new(role: Role, region: &Region, ends: impl Fn(DVec2) -> [DVec3; 2]) -> Option<Self> {
        let solid = Solid::prism(region, ends)?;
        let area: f64 = region.iter().map(|ring| area(ring)).sum();
        let rim: f64 = region
            .iter()
            .flat_map(|ring| edges(ring))
            .map(|edge| edge.length)
            .sum();
        // The rectangle with that area and rim.
        let long = rim / 4.0 + (rim * rim / 16.0 - area).max(0.0).sqrt();
        Some(Self {
            role,
            size: DVec3::new(long, area / long, solid.volume() / area),
            solid,
        })
    }

    pub fn upright(role: Role, region: &Region, [bottom, top]: [f64; 2]) -> Option<Self> {
        Self::new(role, region, |at| {
            [bottom, top].map(|y| DVec3::new(at.x, y, at.y))
        })
    }
}

impl Blueprint {
    pub(super) fn members(&self) -> Vec<Member> {
        let mut level = 0.0;
        let with_level = |floor| {
            let floor: &Floor = floor;
            level += floor.height;
            (floor, level - floor.height)
        };
        let floors = Vec::from_iter(self.floors.iter().map(with_level));
        let mut members: Vec<Member> = floors
            .par_iter()
            .flat_map_iter(|(floor, level)| floor.members(*level))
            .collect();
        members.extend(
            self.floors
                .last()
                .into_iter()
                .flat_map(|top| roof::members(self.roof, &top.outline, level)),
        );
        members
    }
}

impl Floor {
    pub(super) fn members(&self, level: f64) -> Vec<Member> {
        let (ceiling, top) = (
            level + self.height - self.slab_thickness,
            level + self.height,
        );
        let columns = self
            .columns
            .iter()
            .filter_map(|column| Member::upright(Role::Column, column, [level, ceiling]));
        let walls = self
            .walls
            .iter()
            .flat_map(|wall| wall.members([level, ceiling]));
        let slabs = subtract(std::slice::from_ref(&self.outline), &self.shafts);
        let slabs = slabs
            .iter()
            .filter_map(|slab| Member::upright(Role::Slab, slab, [ceiling, top]));
        columns.chain(walls).chain(slabs).collect()
    }
}

impl Wall {
    fn members(&self, [level, ceiling]: [f64; 2]) -> Vec<Member> {
        let (along, length) = (self.ends[1] - self.ends[0]).normalize_and_length();
        let sheet = |role: Role, region: &Region, thickness: f64| {
            Member::new(role, region, |at| {
                let middle = self.ends[0] + along * at.x;
                let sides = [-0.5, 0.5].map(|side| middle + along.perp() * (side * thickness));
                sides.map(|side| DVec3::new(side.x, level + at.y, side.y))
            })
        };
        let holes = Vec::from_iter(
            self.openings
                .iter()
                .map(|opening| rectangle(opening.min, opening.max)),
        );
        let solid = subtract(
            &[rectangle(DVec2::ZERO, DVec2::new(length, ceiling - level))],
            &holes,
        );
        let panes = self
            .openings
            .iter()
            .zip(holes.iter())
            .filter(|(opening, _)| opening.glazed);
        let panes =
            panes.filter_map(|(_, hole)| sheet(Role::Glass, &vec![hole.clone()], GLASS_THICKNESS));
        solid
            .iter()
            .filter_map(|region| sheet(self.role, region, self.thickness))
            .chain(panes)
            .collect()
    }
}

fn rectangle(min: DVec2, max: DVec2) -> Ring {
    vec![min, DVec2::new(max.x, min.y), max, DVec2::new(min.x, max.y)]
}
