//! Fills a footprint with rooms.
//!
//! Wings, hallways and stairwells are laid out once, and each kind of floor divides the rest in
//! its own way. The result goes through the same rules as a user's drawing.

mod merging;
mod openings;
mod template;
mod wings;
mod zones;

use glam::DVec2;

use super::{
    blueprint::{Blueprint, Roof, Stairs},
    drawing::{COURTYARD, Drawing, Kind, Label, Line, Storey, Usage},
    plan::{Region, Ring, extent, inside_distance, region_area, region_edges, simplified},
    span::{self, gaps, interior_point, parts_inside},
};
use crate::base::math::Random;
use template::Template;
pub use template::Templates;
use zones::Zoning;

pub const HALLWAY: &str = "hallway";
pub const STAIRWELL: &str = "stairwell";
pub const PASSAGE: &str = "passage";
/// Rooms are scaled up where there would be more than these, on a floor and in all.
const MAX_ROOMS: [f64; 2] = [300.0, 3000.0];
/// A neighbour across a gap of fewer metres than this makes a party wall.
const PARTY_WALL_GAP: f64 = 0.4;
/// The tolerances in metres by which an outline is simplified, tried in turn.
const SIMPLIFY_TOLERANCES: [f64; 4] = [0.15, 0.3, 0.5, 0.9];

/// The requirements for a generated building, in its local coordinates.
#[derive(Clone)]
pub struct BuildingSpec {
    pub footprint: Region,
    pub neighbours: Vec<Region>,
    /// Convex strips that lead through the ground floor.
    pub passages: Vec<Ring>,
    pub floors: u32,
    /// The height of the ground floor, and that of each upper floor.
    pub heights: [f64; 2],
    pub usage: Usage,
    pub material: &'static str,
    pub roof: Roof,
    /// Whether the building is a roof on columns, with no walls.
    pub is_canopy: bool,
}

/// What goes inside the outer walls.
#[derive(Clone, Copy, PartialEq)]
enum Fitout {
    Rooms,
    Stairs,
    Nothing,
}

impl BuildingSpec {
    /// Generates the floor plans. A round footprint is simplified until one of its sides can take a
    /// door.
    pub fn generate(
        &self,
        templates: &Templates,
        random: Random,
    ) -> Result<(Drawing, Blueprint), String> {
        let coarser = |tolerance: f64| Self {
            footprint: self
                .footprint
                .iter()
                .map(|ring| simplified(ring.clone(), tolerance))
                .collect(),
            ..self.clone()
        };
        SIMPLIFY_TOLERANCES.into_iter().fold(
            self.fill(templates, random.clone()),
            |drawn, tolerance| {
                drawn.or_else(|fault| {
                    coarser(tolerance)
                        .fill(templates, random.clone())
                        .or(Err(fault))
                })
            },
        )
    }

    /// Tries several layouts, and then emptier ones, until one breaks no rule.
    fn fill(
        &self,
        templates: &Templates,
        mut random: Random,
    ) -> Result<(Drawing, Blueprint), String> {
        let mut fault = String::new();
        for fitout in [
            Fitout::Rooms,
            Fitout::Rooms,
            Fitout::Rooms,
            Fitout::Stairs,
            Fitout::Nothing,
        ] {
            let storeys = self.storeys(
                templates.of(self.usage),
                if self.is_canopy {
                    Fitout::Nothing
                } else {
                    fitout
                },
                &mut random,
            );
            let drawing =
                storeys.map(|storeys| Drawing::new(self.usage, self.material, self.roof, storeys));
            match drawing.and_then(|drawing| {
                Ok((
                    drawing.check_numbers().and_then(|()| drawing.blueprint())?,
                    drawing,
                ))
            }) {
                Ok((blueprint, drawing)) => return Ok((drawing, blueprint)),
                Err(faults) => fault = faults.lines().take(1).collect(),
            }
        }
        Err(format!("no floor plan fits into it: {fault}"))
    }

    fn storeys(
        &self,
        template: &Template,
        fitout: Fitout,
        random: &mut Random,
    ) -> Result<Vec<Storey>, String> {
        let (area, is_bare) = (region_area(&self.footprint), fitout != Fitout::Rooms);
        let rooms = area / template.mean_area();
        let scale = (rooms / MAX_ROOMS[0].min(MAX_ROOMS[1] / f64::from(self.floors))).max(1.0);
        let mut shared = Zoning::new(&self.footprint, template, scale);
        if !is_bare {
            shared.split_wings();
            shared.lay_hallways();
        }
        let mut stairs = Vec::new();
        if self.floors > 1 && fitout != Fitout::Nothing {
            stairs = shared.place_stairs(&self.passages, !is_bare);
            if stairs.is_empty() && !is_bare {
                return self.storeys(template, Fitout::Stairs, random);
            }
        }
        let mut storey = |is_ground: bool, height: f64, count: u32| {
            let mut zoning = shared.clone();
            if !is_bare {
                zoning.divide_rooms(random);
            }
            let draft = Storey {
                height,
                count,
                ..self.draft_storey(&zoning, &stairs, is_ground)
            };
            let passages = if is_ground { &self.passages[..] } else { &[] };
            let mut storey =
                merging::merged(&draft, self, template, passages).ok_or("it has too many walls")?;
            storey.columns = self.columns(template, &storey);
            openings::fit(&mut storey, self, template, is_ground, random).map(|()| storey)
        };
        let [ground, upper] = self.heights;
        if stairs.is_empty() {
            // The building is too small even for a ladder, so it is hollow to the roof.
            return Ok(vec![storey(
                true,
                (ground + upper * f64::from(self.floors - 1)).min(200.0),
                1,
            )?]);
        }
        Ok(vec![
            storey(true, ground, 1)?,
            storey(false, upper, self.floors - 1)?,
        ])
    }

    /// A storey with every candidate wall, and no openings.
    fn draft_storey(&self, zoning: &Zoning, stairs: &[Stairs], is_ground: bool) -> Storey {
        let mut walls = self.outer_walls();
        for side in region_edges(if is_ground { &self.passages } else { &[] }) {
            walls.extend(
                parts_inside(&side, &self.footprint)
                    .into_iter()
                    .map(|part| Line::new(part.map(|along| side.at(along, 0.0)), Kind::Wall)),
            );
        }
        walls.extend(zoning.walls.iter().map(|&ends| Line::new(ends, Kind::Wall)));
        walls.retain(|wall| wall.from.distance(wall.to) > 0.03);
        let yards = self.footprint[1..]
            .iter()
            .map(|yard| (COURTYARD, interior_point(std::slice::from_ref(yard))));
        let rooms = zoning
            .zones
            .iter()
            .map(|zone| (zone.purpose.unwrap_or("room"), interior_point(&zone.region)));
        let rooms = yards.chain(rooms).map(|(purpose, at)| Label {
            purpose: purpose.to_owned(),
            at,
        });
        Storey {
            walls,
            rooms: rooms.collect(),
            stairs: stairs.to_vec(),
            ..Storey::default()
        }
    }

    fn outer_walls(&self) -> Vec<Line> {
        let mut walls = Vec::new();
        for edge in region_edges(&self.footprint) {
            let (whole, outside) = (
                [0.0, edge.length],
                super::plan::Edge {
                    start: edge.at(0.0, -PARTY_WALL_GAP),
                    ..edge
                },
            );
            let against = self
                .neighbours
                .iter()
                .flat_map(|neighbour| parts_inside(&outside, neighbour))
                .filter(|&part| span::length(part) > 0.1);
            let mut free = gaps(whole, against);
            free.retain(|&part| part == whole || span::length(part) > 0.5);
            let line = |part: [f64; 2], kind| {
                Line::new(
                    part.map(|along| edge.at(along, 0.0)),
                    if self.is_canopy { Kind::Divider } else { kind },
                )
            };
            // A scrap of party wall at a corner would be too short to be a wall.
            free.iter_mut().flatten().for_each(|end| {
                *end = whole
                    .into_iter()
                    .find(|corner| (*end - corner).abs() < 0.1)
                    .unwrap_or(*end)
            });
            walls.extend(free.iter().map(|&part| line(part, Kind::Wall)));
            walls.extend(
                gaps(whole, free)
                    .into_iter()
                    .map(|part| line(part, Kind::Party)),
            );
        }
        walls
    }

    /// Places columns on a grid where no wall is near, and at the corners of a canopy.
    fn columns(&self, template: &Template, storey: &Storey) -> Vec<DVec2> {
        let border = region_edges(&self.footprint);
        let mut columns: Vec<DVec2> = Vec::new();
        for at in border
            .iter()
            .filter(|_| self.is_canopy)
            .map(|edge| edge.at(0.4, 0.4))
        {
            if inside_distance(&border, at) > 0.2
                && columns.iter().all(|other| other.distance(at) > 3.0)
            {
                columns.push(at);
            }
        }
        if let Some(bay) = template.bay {
            let [min, max] = extent(self.footprint[0].iter().copied());
            let bays = ((max - min) / bay)
                .round()
                .clamp(DVec2::ONE, DVec2::splat(50.0));
            let walls = Vec::from_iter(
                storey
                    .walls
                    .iter()
                    .map(Line::edge)
                    .chain(storey.stairs.iter().map(Stairs::line)),
            );
            let grid = (1..bays.x as u32).flat_map(|x| {
                (1..bays.y as u32)
                    .map(move |y| min + (max - min) * DVec2::new(x.into(), y.into()) / bays)
            });
            let is_free = |&at: &DVec2| {
                inside_distance(&border, at) > 0.0
                    && walls
                        .iter()
                        .all(|wall| wall.distance_to(at) > (0.45 * bay).max(2.5))
                    && !is_in(&self.passages, at)
            };
            columns.extend(grid.filter(is_free));
        }
        columns.into_iter().map(rounded).collect()
    }
}

fn is_in(rings: &[Ring], point: DVec2) -> bool {
    rings
        .iter()
        .any(|ring| inside_distance(&super::plan::edges(ring), point) > 0.0)
}

/// Rounds to millimetres, for people to read.
fn rounded(point: DVec2) -> DVec2 {
    (point * 1e3).round() / 1e3 + 0.0
}
