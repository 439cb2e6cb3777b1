//! Rubble on the ground: what spills out of a building, and what it ends as.

use glam::{DVec2, dvec2};

use crate::{
    base::math::Random,
    procedural::structure::{
        Floor, Wall, convex,
        plan::{Ring, extent, inside_distance, region_area, region_edges},
        span::interior_point,
    },
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, at_height, random_polygon},
    },
};

/// The slope of loose rubble at its angle of repose, as rise over run.
const REPOSE_SLOPE: f64 = 0.55;
/// The final heap's height as a fraction of the building's, and its limits in metres.
const HEAP_HEIGHT_FRACTION: f64 = 0.2;
const HEAP_HEIGHTS: [f64; 2] = [1.0, 12.0];
const MAX_MOUNDS: f64 = 150.0;
const MAX_SPILL_HEIGHT: f64 = 0.75;

/// The mounds, and the chunks that lie on them.
#[derive(Default)]
pub struct Heap {
    pub mounds: Vec<Block>,
    pub chunks: Vec<Block>,
}

impl Heap {
    fn add(&mut self, at: DVec2, height: f64, radius: f64, chunks: u32, random: &mut Random) {
        const TOP: f64 = 0.2;
        self.mounds.push(Block::mound(
            &random_polygon(at, radius, 7, random),
            at,
            TOP,
            [0.0, height],
            MaterialSlot::Rubble,
        ));
        for _ in 0..chunks {
            let (out, size) = (
                0.7 * random.unit().sqrt(),
                (radius * (0.1 + 0.25 * random.unit())).min(1.7),
            );
            let place =
                at + DVec2::from_angle(std::f64::consts::TAU * random.unit()) * 0.8 * radius * out;
            let material_slot = [
                MaterialSlot::Facade,
                MaterialSlot::Concrete,
                MaterialSlot::Facade,
                MaterialSlot::Plaster,
            ][random.below(4)];
            self.chunks.push(Block::chunk(
                at_height(place, height * ((1.0 - out) / (1.0 - TOP)).min(1.0)),
                size,
                material_slot,
                random,
            ));
        }
    }

    /// The final heap, which covers the ground floor of a building of this `height`.
    pub fn collapsed(floor: &Floor, height: f64, random: &mut Random) -> Self {
        let (mut heap, region) = (Self::default(), floor.region());
        let (border, [min, max]) = (region_edges(&region), extent(floor.outline.iter().copied()));
        let highest = (HEAP_HEIGHT_FRACTION * height).clamp(HEAP_HEIGHTS[0], HEAP_HEIGHTS[1]);
        let pitch = (region_area(&region) / MAX_MOUNDS).sqrt().max(2.2);
        let cells = ((max - min) / pitch).ceil();
        let grid = (0..cells.x as u32)
            .flat_map(|x| (0..cells.y as u32).map(move |y| dvec2(x.into(), y.into())));
        let places = Vec::from_iter(grid.map(|cell| {
            min + (max - min) * (cell + 0.2 + 0.6 * dvec2(random.unit(), random.unit())) / cells
        }));
        for at in places.into_iter().chain([interior_point(&region)]) {
            let inside = inside_distance(&border, at);
            if inside > 0.0 {
                let radius = (highest / REPOSE_SLOPE + pitch).min(inside + 1.5);
                heap.add(
                    at,
                    highest.min(REPOSE_SLOPE * radius) * (0.7 + 0.3 * random.unit()),
                    radius,
                    4,
                    random,
                );
            }
        }
        heap
    }

    /// The rubble at the foot of the outer walls, except where it would touch `kept_free`.
    pub fn spill(walls: &[Wall], kept_free: &[Ring], damage: f64, seed: u64) -> Self {
        let mut heap = Self::default();
        for (wall, number) in walls
            .iter()
            .zip(0..)
            .filter(|(wall, _)| wall.sides.contains(&None) && !wall.is_party)
        {
            let (line, outward) = (
                wall.line(),
                if wall.sides[0].is_none() { 1.0 } else { -1.0 },
            );
            let places = (line.length / 3.0).round();
            for place in 0..places as u64 {
                let mut random = Random::new(seed ^ (number << 20) ^ place);
                let growth =
                    ((damage - 0.5 * random.unit()) / 0.5).min(1.0) * (0.5 + 0.5 * random.unit());
                let (along, reach) = (
                    line.length * (place as f64 + 0.2 + 0.6 * random.unit()) / places,
                    0.6 + 2.0 * growth,
                );
                // The base is half an oval, against the wall.
                let placed = |at: DVec2| {
                    line.at(
                        (along + 1.5 * reach * at.x).clamp(0.0, line.length),
                        outward * (wall.thickness / 2.0 + reach * at.y.max(0.0)),
                    )
                };
                let base = convex::hull(
                    random_polygon(DVec2::ZERO, 1.0, 10, &mut random)
                        .into_iter()
                        .map(placed),
                );
                if growth > 0.0 && !kept_free.iter().any(|free| convex::intersects(free, &base)) {
                    let height = (0.3 * reach).min(MAX_SPILL_HEIGHT);
                    heap.mounds.push(Block::mound(
                        &base,
                        placed(DVec2::ZERO),
                        0.3,
                        [0.0, height],
                        MaterialSlot::Rubble,
                    ));
                    for (x, out) in [(-0.25, 0.5), (0.25, 0.35)] {
                        let (at, size) = (
                            placed(dvec2(x * random.unit(), out)),
                            reach * (0.12 + 0.1 * random.unit()),
                        );
                        heap.chunks.push(Block::chunk(
                            at_height(at, height * (1.0 - out)),
                            size,
                            MaterialSlot::Facade,
                            &mut random,
                        ));
                    }
                }
            }
        }
        heap
    }
}
