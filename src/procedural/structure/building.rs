//! Floor plans from a footprint: columns on a grid, a core, and outer walls between the columns.
//!
//! Each column and wall is sized for the storeys above it, so all are stressed alike and none
//! hangs on its slabs.

use glam::DVec2;

use super::{
    blueprint::{Blueprint, Floor, Opening, Role, Roof, Wall},
    plan::{
        Edge, Region, Ring, area, edges, extent, inside_distance, intersect, overlap, subtract,
    },
};
use crate::base::{material::Material, math::EARTH_GRAVITY};

/// A column's working stress, as a fraction of its compressive strength.
const WORKING_STRESS: f64 = 0.2;
const MIN_COLUMN: f64 = 0.35;
const WALL_THICKNESS: f64 = 0.2;
/// A shorter gap between columns is filled in.
const MIN_WALL: f64 = 0.8;
/// The fraction of an outer wall that is not window.
const SOLID_FRACTION: f64 = 0.55;
/// The most bays on all storeys together.
pub const MAX_BAYS: f64 = 5e5;
const DOOR: DVec2 = DVec2::new(1.1, 2.1);

#[derive(Clone, Debug, PartialEq)]
pub struct Building {
    pub footprint: Ring,
    pub storeys: u32,
    pub storey_height: f64,
    /// The wanted distance between columns, in metres.
    pub bay: f64,
    pub roof: Roof,
    pub core: bool,
    pub walls: bool,
    pub glass: bool,
}

pub struct Materials<'a> {
    /// The material of the columns and the core.
    pub frame: &'a Material,
    pub slabs: &'a Material,
    pub walls: &'a Material,
}

/// The structural grid that all floors share.
struct StructuralGrid<'a> {
    building: &'a Building,
    materials: &'a Materials<'a>,
    edges: Vec<Edge>,
    /// The longest edge, to which the grid is aligned.
    main: Edge,
    /// The spacing of inner columns, along `main` and across it.
    spacing: DVec2,
    /// Positions are in the coordinates of `main`.
    inner_columns: Vec<DVec2>,
    core: Option<[DVec2; 2]>,
    slab_thickness: f64,
}

impl Building {
    pub fn blueprint(&self, materials: &Materials) -> Blueprint {
        let layout = StructuralGrid::new(self, materials);
        Blueprint {
            floors: (0..self.storeys)
                .map(|storey| layout.floor(storey))
                .collect(),
            roof: self.roof,
            infill: materials.frame.reinforcement > 0.0,
        }
    }
}

impl<'a> StructuralGrid<'a> {
    fn new(building: &'a Building, materials: &'a Materials<'a>) -> Self {
        let edges = edges(&building.footprint);
        let main = edges.iter().fold(edges[0], |main, &edge| {
            if edge.length > main.length + 1e-6 {
                edge
            } else {
                main
            }
        });
        let local = building.footprint.iter().map(|&at| main.local(at));
        let [min, max] = extent(local);
        let bays = ((max - min) / building.bay).round().max(DVec2::ONE);
        let mut layout = Self {
            building,
            materials,
            edges,
            main,
            spacing: (max - min) / bays,
            inner_columns: Vec::new(),
            core: None,
            slab_thickness: (building.bay / 22.0).max(0.15),
        };
        let grid = |step: f64| {
            let (counts, spacing) = ((bays / step).as_uvec2(), layout.spacing * step);
            (1..counts.x).flat_map(move |x| {
                (1..counts.y).map(move |y| min + spacing * DVec2::new(x.into(), y.into()))
            })
        };
        let (nodes, places) = (Vec::from_iter(grid(1.0)), Vec::from_iter(grid(0.5)));
        layout.core = layout
            .place_core(&places, min.midpoint(max))
            .filter(|_| building.core);
        layout.inner_columns = nodes
            .into_iter()
            .filter(|&node| layout.has_room_for_column(node))
            .collect();
        layout
    }

    fn clearance(&self, local: DVec2) -> f64 {
        inside_distance(&self.edges, self.main.at(local.x, local.y))
    }

    /// Places the core where the footprint is deepest, and as near to its middle as that allows.
    fn place_core(&self, places: &[DVec2], middle: DVec2) -> Option<[DVec2; 2]> {
        let score = |place: &DVec2| self.clearance(*place) - 0.05 * place.distance(middle);
        let centre = *places.iter().max_by(|a, b| score(a).total_cmp(&score(b)))?;
        let half = (0.33 * self.clearance(centre)).min(self.building.bay);
        (half >= 1.2).then(|| [centre - half, centre + half])
    }

    fn has_room_for_column(&self, node: DVec2) -> bool {
        let min_distance = 0.45 * self.spacing.min_element();
        let is_clear =
            |[min, max]: [DVec2; 2]| (min - node).max(node - max).max_element() > min_distance;
        self.clearance(node) > min_distance && self.core.is_none_or(is_clear)
    }

    /// The cross-section that carries a tributary `floor_area`, and `mass` more kilograms, on each
    /// storey above.
    fn section(&self, storey: u32, floor_area: f64, mass: f64) -> f64 {
        let (frame, above) = (
            self.materials.frame,
            f64::from(self.building.storeys - storey),
        );
        let weight = (floor_area * self.slab_thickness * self.materials.slabs.density + mass)
            * EARTH_GRAVITY
            * above;
        // A section that tapers with its load is half as heavy as a straight one.
        let own_stress = 0.5 * frame.density * EARTH_GRAVITY * above * self.building.storey_height;
        let stress = WORKING_STRESS * frame.compressive;
        weight / (stress - own_stress).max(0.3 * stress)
    }

    fn column_width(&self, section: f64) -> f64 {
        let widest = (0.4 * self.spacing.min_element()).max(MIN_COLUMN);
        ((section.sqrt() * 20.0).round() / 20.0).clamp(MIN_COLUMN, widest)
    }

    fn floor(&self, storey: u32) -> Floor {
        let (building, bay_area) = (self.building, self.spacing.element_product());
        let wall_volume = building.bay * building.storey_height * WALL_THICKNESS * SOLID_FRACTION;
        let wall_mass = wall_volume * self.materials.walls.density * f64::from(building.walls);
        let (mut columns, mut walls) = self.perimeter(
            storey,
            self.column_width(self.section(storey, 0.45 * bay_area, wall_mass)),
        );
        let half = self.column_width(self.section(storey, bay_area, 0.0)) / 2.0;
        columns.extend(
            self.inner_columns
                .iter()
                .map(|&at| vec![self.rectangle([at - half, at + half])]),
        );
        let mut shafts = Vec::new();
        if let Some([min, max]) = self.core {
            let served =
                (max - min + self.spacing).element_product() - (max - min).element_product();
            let thickness = (self.section(storey, served, 0.0) / (3.5 * (max.x - min.x)))
                .clamp(WALL_THICKNESS, 0.2 * (max.x - min.x));
            walls.extend(self.core_walls([min, max], thickness));
            shafts.extend(
                (storey + 1 < building.storeys)
                    .then(|| self.rectangle([min + thickness, max - thickness])),
            );
        }
        Floor {
            height: building.storey_height,
            outline: building.footprint.clone(),
            slab_thickness: self.slab_thickness,
            shafts,
            columns,
            walls,
            ..Floor::default()
        }
    }

    fn rectangle(&self, [min, max]: [DVec2; 2]) -> Ring {
        self.main.rectangle([min.x, max.x], [min.y, max.y])
    }

    /// The outer columns and walls. A band runs round the outline; walls take stretches of it, and
    /// the rest is columns.
    fn perimeter(&self, storey: u32, width: f64) -> (Vec<Region>, Vec<Wall>) {
        let bands = Vec::from_iter(self.edges.iter().map(|edge| edge.band(width)));
        let (mut gaps, mut walls) = (Vec::new(), Vec::new());
        for (index, edge) in self.edges.iter().enumerate() {
            let spans = self.spans(edge, width);
            for (number, &span) in spans.iter().enumerate() {
                let gap = edge.rectangle(span, [-0.01, width + 0.01]);
                let own = edge.rectangle(span, [0.0, width]);
                if bands
                    .iter()
                    .enumerate()
                    .any(|(other, band)| other != index && overlap(&own, band))
                {
                    continue;
                }
                let has_door = storey == 0
                    && number == spans.len() / 2
                    && edge.length >= 0.5 * self.main.length;
                walls.extend(
                    self.building
                        .walls
                        .then(|| self.outer_wall(edge, span, has_door)),
                );
                gaps.push(gap);
            }
        }
        let band = intersect(std::slice::from_ref(&self.building.footprint), &bands).concat();
        let mut columns = subtract(&band, &gaps);
        columns.retain(|column| area(&column[0]) > 0.01 * width * width);
        (columns, walls)
    }

    /// The stretches of an edge between its columns.
    fn spans(&self, edge: &Edge, width: f64) -> Vec<[f64; 2]> {
        let bays = (edge.length / self.building.bay).round().max(1.0);
        let [first, last] = edge.mitres(width).map(|mitre| mitre.max(0.5 * width));
        let span = |bay: u32| {
            let [from, to] = [bay, bay + 1].map(|line| edge.length * f64::from(line) / bays);
            [
                (from + width / 2.0).max(first),
                (to - width / 2.0).min(edge.length - last),
            ]
        };
        (0..bays as u32)
            .map(span)
            .filter(|[from, to]| to - from >= MIN_WALL)
            .collect()
    }

    fn outer_wall(&self, edge: &Edge, [from, to]: [f64; 2], has_door: bool) -> Wall {
        let (length, clear) = (to - from, self.building.storey_height - self.slab_thickness);
        // Walls that carry the floors keep wide piers.
        let (pitch, glazed_fraction) = if self.materials.frame.reinforcement > 0.0 {
            (6.0, 0.8)
        } else {
            (2.4, 0.5)
        };
        let count = (length / pitch).round().max(1.0);
        let opening = |index: u32| {
            let (middle, half) = (
                length * (f64::from(index) + 0.5) / count,
                0.5 * glazed_fraction * length / count,
            );
            let is_door = has_door && index == 0;
            let half = if is_door { half.min(DOOR.x) } else { half };
            Opening {
                min: DVec2::new(middle - half, if is_door { 0.0 } else { 0.3 * clear }),
                max: DVec2::new(middle + half, 0.85 * clear),
                glazed: self.building.glass && !is_door,
            }
        };
        Wall {
            ends: [from, to].map(|along| edge.at(along, WALL_THICKNESS / 2.0)),
            thickness: WALL_THICKNESS,
            role: Role::Wall,
            openings: (0..count as u32).map(opening).collect(),
            sides: [None; 2],
            is_party: false,
        }
    }

    /// The core's four walls. Two run its whole length and have a door, and two stand between them.
    fn core_walls(&self, core: [DVec2; 2], thickness: f64) -> Vec<Wall> {
        let wall = |(index, edge): (usize, Edge)| {
            let has_door = index % 2 == 0;
            let inset = if has_door { 0.0 } else { thickness };
            let door = Opening {
                min: DVec2::new((edge.length - DOOR.x) / 2.0, 0.0),
                max: DVec2::new(
                    (edge.length + DOOR.x) / 2.0,
                    DOOR.y.min(0.75 * self.building.storey_height),
                ),
                glazed: false,
            };
            Wall {
                ends: [inset, edge.length - inset].map(|along| edge.at(along, thickness / 2.0)),
                thickness,
                role: Role::Core,
                openings: Vec::from_iter(has_door.then_some(door)),
                sides: [None; 2],
                is_party: false,
            }
        };
        edges(&self.rectangle(core))
            .into_iter()
            .enumerate()
            .map(wall)
            .collect()
    }
}
