//! The map of a baked building: its blueprint, as far as ray casts against its pieces confirm it.

use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles, dvec2};

use super::{PieceStatus, pieces::Piece};
use crate::{
    mesh::{AabbTree, Bounds},
    procedural::structure::{
        Blueprint, Floor, Sides, Wall, convex,
        plan::{Edge, cleaned},
        span::{self, Span, gaps, interior_point},
    },
    town::damage::{
        block::at_height,
        damaged_wall::wall_footprint,
        floor_features::{APPROACH, Condition, FloorFeatures},
        ray_caster::RayCaster,
        state::{Geometry, MapFeature, rounded},
    },
};

/// The spacing of the rays, in metres.
const RAY_SPACING: f64 = 0.2;
/// A breach is clear between these heights, and at least this wide, in metres.
const BREACH: ([f64; 2], f64) = ([0.5, 1.8], 0.6);

struct FloorMapper<'a> {
    placement: &'a DAffine3,
    ray_caster: &'a RayCaster<'a>,
    /// The number of colliders that are standing. They come before the rubble.
    standing: usize,
    pieces: &'a [Piece<'a>],
    statuses: &'a [PieceStatus],
    /// A tree of the pieces' rest centres, in the blueprint's coordinates.
    rest: AabbTree,
}

pub fn features(
    blueprint: &Blueprint,
    placement: &DAffine3,
    ray_caster: &RayCaster,
    standing: usize,
    pieces: &[Piece],
    statuses: &[PieceStatus],
) -> Vec<MapFeature> {
    let rest = AabbTree::new(
        pieces
            .iter()
            .map(|piece| Bounds::of([placement.inverse().transform_point3(piece.centre)])),
    );
    let (mapper, floors, levels) = (
        FloorMapper {
            placement,
            ray_caster,
            standing,
            pieces,
            statuses,
            rest,
        },
        &blueprint.floors,
        blueprint.levels(),
    );
    let rooms = Vec::from_iter(
        floors
            .iter()
            .zip(&levels)
            .map(|(floor, &level)| mapper.rooms_left(floor, level)),
    );
    let has_stairs = |number: usize| {
        let is_left = |floor: usize, stairs| {
            floors[floor]
                .room_of(stairs)
                .is_some_and(|room| rooms[floor][room])
        };
        let (floor, level) = (&floors[number], levels[number]);
        number + 1 < floors.len()
            && floor.stairs.iter().all(|stairs| {
                let landing = at_height(
                    stairs.line().at(stairs.line().length - 0.2, 0.0),
                    level + floor.height / 2.0,
                );
                is_left(number, stairs)
                    && is_left(number + 1, stairs)
                    && mapper.stands(landing, landing - 0.1 * DVec3::Y)
            })
    };
    let mut features = Vec::new();
    for (number, floor) in floors.iter().enumerate() {
        let (mut floor_features, level) = (
            FloorFeatures::new(floor, number, levels[number]),
            levels[number],
        );
        let joins = |sides: Sides| sides.iter().flatten().all(|&room| rooms[number][room]);
        for (index, wall) in floor.walls.iter().enumerate() {
            let is_intact = mapper.map_wall(floor, index, &mut floor_features);
            mapper.map_openings(
                wall,
                index,
                joins(wall.sides),
                is_intact,
                &mut floor_features,
            );
        }
        for (index, divider) in floor
            .dividers
            .iter()
            .enumerate()
            .filter(|entry| joins(entry.1.sides))
        {
            let line = Edge::between(divider.ends);
            if mapper.is_open(
                &line,
                0.0,
                level,
                [dvec2(0.0, BREACH.0[0]), dvec2(line.length, BREACH.0[1])],
            ) {
                floor_features.add_divider(index, BREACH.0[0]);
            }
        }
        let below = number
            .checked_sub(1)
            .filter(|&below| has_stairs(below))
            .map(|below| &floors[below]);
        let is_open = |room: usize| {
            let ceiling = at_height(
                interior_point(&floor.rooms[room].region),
                level + floor.height,
            );
            floor
                .stairs
                .iter()
                .all(|stairs| floor.room_of(stairs) != Some(room))
                && !mapper.stands(ceiling, ceiling - 0.1 * DVec3::Y)
        };
        features.extend(floor_features.finish(
            [below, has_stairs(number).then(|| &floors[number + 1])],
            |room| rooms[number][room].then(|| is_open(room)),
        ));
    }
    features
        .iter_mut()
        .for_each(|feature| place(feature, placement));
    features
}

fn place(feature: &mut MapFeature, placement: &DAffine3) {
    let moved = |at: &mut DVec2| *at = placement.transform_point3(at_height(*at, 0.0)).xz();
    match &mut feature.geometry {
        Geometry::Point(at) => moved(at),
        Geometry::Line(line) => line.iter_mut().for_each(moved),
        Geometry::Area(rings) => rings.iter_mut().flatten().for_each(moved),
    }
    let scale = placement.matrix3.y_axis.length();
    for (key, power) in [
        ("bottom", 1),
        ("top", 1),
        ("width", 1),
        ("thickness", 1),
        ("area", 2),
    ] {
        if let Some(value) = feature.properties[key].as_f64() {
            feature.properties[key] = rounded(value * scale.powi(power)).into();
        }
    }
}

/// The midpoints of equal steps along a span.
fn samples([from, to]: Span) -> impl Iterator<Item = f64> + Clone {
    let count = ((to - from) / RAY_SPACING).ceil().max(1.0);
    (0..count as u32).map(move |step| from + (to - from) * (f64::from(step) + 0.5) / count)
}

/// The stretches whose samples all pass.
fn runs(whole: Span, passes: impl Fn(f64) -> bool) -> Vec<Span> {
    gaps(
        whole,
        samples(whole)
            .filter(|&along| !passes(along))
            .map(|along| [along - RAY_SPACING, along + RAY_SPACING]),
    )
}

impl FloorMapper<'_> {
    fn crossings(&self, from: DVec3, to: DVec3) -> impl Iterator<Item = usize> {
        self.ray_caster
            .crossings(
                self.placement.transform_point3(from),
                self.placement.transform_point3(to),
            )
            .into_iter()
            .map(|crossing| crossing.0)
    }

    fn stands(&self, from: DVec3, to: DVec3) -> bool {
        self.crossings(from, to)
            .any(|collider| collider < self.standing)
    }

    /// Whether a rectangle in a wall is clear.
    fn is_open(&self, line: &Edge, thickness: f64, level: f64, [min, max]: [DVec2; 2]) -> bool {
        let reach = thickness / 2.0 + APPROACH;
        let is_clear = |along: f64, up: f64| {
            self.crossings(
                at_height(line.at(along, -reach), level + up),
                at_height(line.at(along, reach), level + up),
            )
            .next()
            .is_none()
        };
        samples([min.x, max.x]).all(|along| samples([min.y, max.y]).all(|up| is_clear(along, up)))
    }

    /// Whether each room still has its floor, and is not filled with rubble.
    fn rooms_left(&self, floor: &Floor, level: f64) -> Vec<bool> {
        let is_left = |room: usize| {
            let stairs = floor.rooms[room].purpose == "stairwell"
                || floor
                    .stairs
                    .iter()
                    .any(|stairs| floor.room_of(stairs) == Some(room));
            let region = &floor.rooms[room].region;
            let middle = interior_point(region);
            let corners = region[0].iter().map(|&corner| corner.lerp(middle, 0.15));
            let places = Vec::from_iter(corners.chain([middle]).map(|at| at_height(at, level)));
            let is_usable = |&&at: &&DVec3| {
                (level == 0.0 || self.stands(at, at - 0.1 * DVec3::Y))
                    && self
                        .crossings(at + DVec3::Y, at + 1.6 * DVec3::Y)
                        .all(|collider| collider < self.standing)
            };
            places.iter().filter(is_usable).count() * if stairs { places.len() } else { 2 }
                >= places.len()
        };
        (0..floor.rooms.len()).map(is_left).collect()
    }

    /// Whether something stands in a wall, at a distance along it and a height.
    fn stands_in(&self, wall: &Wall, along: f64, y: f64) -> bool {
        let line = wall.line();
        let [from, to] =
            [-0.4, 0.4].map(|side| at_height(line.at(along, side * wall.thickness), y));
        self.stands(from, to)
    }

    /// Adds a wall's features, and returns whether the wall is intact.
    fn map_wall(&self, floor: &Floor, index: usize, floor_features: &mut FloorFeatures) -> bool {
        let (wall, level, height) = (
            &floor.walls[index],
            floor_features.level,
            floor.clear_height(),
        );
        let stands = |along: f64, up: f64| self.stands_in(wall, along, level + up);
        let solid = gaps(
            [0.0, wall.line().length],
            wall.openings
                .iter()
                .map(|opening| [opening.min.x, opening.max.x]),
        );
        let grid = solid
            .iter()
            .flat_map(|&stretch| samples(stretch))
            .flat_map(|along| samples([0.0, height]).map(move |up| (along, up)));
        let (count, left) = grid.fold((0, 0), |(count, left), (along, up)| {
            (count + 1, left + usize::from(stands(along, up)))
        });
        if 2 * left < count {
            let (rubble, heights) = self.rubble(wall, [level, level + height]);
            floor_features.add_rubble(index, rubble, heights.map(|height| height - level));
            return false;
        }
        for stretch in solid {
            let (condition, top) = if left == count {
                (Condition::Intact, height)
            } else {
                (Condition::Damaged, height.min(BREACH.0[1]))
            };
            runs(stretch, |along| {
                samples([0.0, top]).all(|up| stands(along, up))
            })
            .into_iter()
            .for_each(|run| floor_features.add_wall(index, run, condition, top));
        }
        left == count
    }

    /// Adds a wall's openings. `joins` is whether the rooms on both its sides remain.
    fn map_openings(
        &self,
        wall: &Wall,
        index: usize,
        joins: bool,
        is_intact: bool,
        floor_features: &mut FloorFeatures,
    ) {
        let (line, level) = (wall.line(), floor_features.level);
        let is_open = |corners| joins && self.is_open(&line, wall.thickness, level, corners);
        for opening in &wall.openings {
            let middle = opening.min.midpoint(opening.max);
            let is_glazed = opening.glazed && self.stands_in(wall, middle.x, level + middle.y);
            let lowest = [opening.min.y, opening.min.y.max(BREACH.0[0])]
                .into_iter()
                .find(|&bottom| is_glazed || is_open([opening.min.with_y(bottom), opening.max]));
            lowest.into_iter().for_each(|bottom| {
                floor_features.add_opening(
                    index,
                    if opening.glazed { "window" } else { "door" },
                    [opening.min.with_y(bottom), opening.max],
                    is_glazed,
                )
            });
        }
        let ([bottom, top], doors) = (
            BREACH.0,
            wall.openings
                .iter()
                .filter(|opening| !opening.glazed)
                .map(|door| [door.min.x, door.max.x]),
        );
        let breaches = gaps([0.0, line.length], doors)
            .into_iter()
            .flat_map(|stretch| {
                runs(stretch, |along| {
                    is_open([dvec2(along, bottom), dvec2(along, top)])
                })
            });
        for [from, to] in breaches.filter(|&run| !is_intact && span::length(run) >= BREACH.1) {
            floor_features.add_opening(
                index,
                "breach",
                [dvec2(from, bottom), dvec2(to, top)],
                false,
            );
        }
    }

    /// The footprint and height range of a wall's fallen pieces, or the wall's own footprint if
    /// there are none.
    fn rubble(&self, wall: &Wall, heights: [f64; 2]) -> (Vec<DVec2>, [f64; 2]) {
        let (line, unplace) = (wall.line(), self.placement.inverse());
        let band = wall_footprint(wall);
        let near = self
            .rest
            .overlapping(&Bounds::of(
                band.iter()
                    .flat_map(|&at| heights.map(|y| at_height(at, y))),
            ))
            .into_iter()
            .map(|piece| piece as usize);
        let own = near.filter(|&piece| {
            self.statuses[piece] != PieceStatus::Standing
                && line.distance_to(unplace.transform_point3(self.pieces[piece].centre).xz())
                    < wall.thickness
        });
        let points = Vec::from_iter(
            own.flat_map(|piece| self.pieces[piece].colliders(self.statuses[piece]))
                .flat_map(|collider| collider.points)
                .map(|at| unplace.transform_point3(at)),
        );
        let bounds = Bounds::of(points.iter().copied());
        cleaned(convex::hull(points.into_iter().map(DVec3::xz)))
            .map_or((band, [heights[0]; 2]), |ring| {
                (ring, [bounds.min.y, bounds.max.y])
            })
    }
}
