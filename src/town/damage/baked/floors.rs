//! The map of a baked building: its blueprint, as far as rays among its pieces bear it out.

use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles, dvec2};

use super::{Fate, pieces::Piece};
use crate::{
    mesh::{Bounds, BoxTree},
    procedural::structure::{
        Blueprint, Floor, Sides, Wall, convex,
        plan::{Edge, tidy},
        span::{self, Span, gaps, inner_point},
    },
    town::damage::{
        block::lifted,
        legend::{APPROACH, Condition, Legend},
        masonry::ground_under,
        probe::Probe,
        state::{Figure, Mark, rounded},
    },
};

/// Between rays.
const STEP: f64 = 0.2;
/// A breach is clear between these heights, and at least this wide.
const BREACH: ([f64; 2], f64) = ([0.5, 1.8], 0.6);

struct Surveyor<'a> {
    placement: &'a DAffine3,
    probe: &'a Probe<'a>,
    /// How many of the probe's volumes stand.
    standing: usize,
    pieces: &'a [Piece<'a>],
    fates: &'a [Fate],
    /// Of the pieces at rest, in the blueprint's coordinates.
    rest: BoxTree,
}

pub fn marks(
    blueprint: &Blueprint,
    placement: &DAffine3,
    probe: &Probe,
    standing: usize,
    pieces: &[Piece],
    fates: &[Fate],
) -> Vec<Mark> {
    let rest = BoxTree::new(
        pieces
            .iter()
            .map(|piece| Bounds::of([placement.inverse().transform_point3(piece.centre)])),
    );
    let (surveyor, floors, levels) = (
        Surveyor {
            placement,
            probe,
            standing,
            pieces,
            fates,
            rest,
        },
        &blueprint.floors,
        blueprint.levels(),
    );
    let rooms = Vec::from_iter(
        floors
            .iter()
            .zip(&levels)
            .map(|(floor, &level)| surveyor.rooms_left(floor, level)),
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
                let landing = lifted(
                    stairs.line().at(stairs.line().length - 0.2, 0.0),
                    level + floor.height / 2.0,
                );
                is_left(number, stairs)
                    && is_left(number + 1, stairs)
                    && surveyor.stands(landing, landing - 0.1 * DVec3::Y)
            })
    };
    let mut marks = Vec::new();
    for (number, floor) in floors.iter().enumerate() {
        let (mut legend, level) = (Legend::new(floor, number, levels[number]), levels[number]);
        let joins = |sides: Sides| sides.iter().flatten().all(|&room| rooms[number][room]);
        for (index, wall) in floor.walls.iter().enumerate() {
            let is_intact = surveyor.mark_wall(floor, index, &mut legend);
            surveyor.mark_openings(wall, index, joins(wall.sides), is_intact, &mut legend);
        }
        for (index, divider) in floor
            .dividers
            .iter()
            .enumerate()
            .filter(|entry| joins(entry.1.sides))
        {
            let line = Edge::between(divider.ends);
            if surveyor.is_open(
                &line,
                0.0,
                level,
                [dvec2(0.0, BREACH.0[0]), dvec2(line.length, BREACH.0[1])],
            ) {
                legend.divider(index, BREACH.0[0]);
            }
        }
        let below = number
            .checked_sub(1)
            .filter(|&below| has_stairs(below))
            .map(|below| &floors[below]);
        let is_open = |room: usize| {
            let ceiling = lifted(inner_point(&floor.rooms[room].region), level + floor.height);
            floor
                .stairs
                .iter()
                .all(|stairs| floor.room_of(stairs) != Some(room))
                && !surveyor.stands(ceiling, ceiling - 0.1 * DVec3::Y)
        };
        marks.extend(legend.finish(
            [below, has_stairs(number).then(|| &floors[number + 1])],
            |room| rooms[number][room].then(|| is_open(room)),
        ));
    }
    marks.iter_mut().for_each(|mark| place(mark, placement));
    marks
}

fn place(mark: &mut Mark, placement: &DAffine3) {
    let moved = |at: &mut DVec2| *at = placement.transform_point3(lifted(*at, 0.0)).xz();
    match &mut mark.figure {
        Figure::Point(at) => moved(at),
        Figure::Line(line) => line.iter_mut().for_each(moved),
        Figure::Area(rings) => rings.iter_mut().flatten().for_each(moved),
    }
    let scale = placement.matrix3.y_axis.length();
    for (key, power) in [
        ("bottom", 1),
        ("top", 1),
        ("width", 1),
        ("thickness", 1),
        ("area", 2),
    ] {
        if let Some(value) = mark.properties[key].as_f64() {
            mark.properties[key] = rounded(value * scale.powi(power)).into();
        }
    }
}

/// The middles of equal steps.
fn samples([from, to]: Span) -> impl Iterator<Item = f64> + Clone {
    let count = ((to - from) / STEP).ceil().max(1.0);
    (0..count as u32).map(move |step| from + (to - from) * (f64::from(step) + 0.5) / count)
}

/// The stretches whose samples all pass.
fn runs(whole: Span, passes: impl Fn(f64) -> bool) -> Vec<Span> {
    gaps(
        whole,
        samples(whole)
            .filter(|&along| !passes(along))
            .map(|along| [along - STEP, along + STEP]),
    )
}

impl Surveyor<'_> {
    fn crossings(&self, from: DVec3, to: DVec3) -> impl Iterator<Item = usize> {
        self.probe
            .crossings(
                self.placement.transform_point3(from),
                self.placement.transform_point3(to),
            )
            .into_iter()
            .map(|crossing| crossing.0)
    }

    fn stands(&self, from: DVec3, to: DVec3) -> bool {
        self.crossings(from, to)
            .any(|volume| volume < self.standing)
    }

    /// Whether a rectangle in a wall is clear.
    fn is_open(&self, line: &Edge, thickness: f64, level: f64, [min, max]: [DVec2; 2]) -> bool {
        let reach = thickness / 2.0 + APPROACH;
        let is_clear = |along: f64, up: f64| {
            self.crossings(
                lifted(line.at(along, -reach), level + up),
                lifted(line.at(along, reach), level + up),
            )
            .next()
            .is_none()
        };
        samples([min.x, max.x]).all(|along| samples([min.y, max.y]).all(|up| is_clear(along, up)))
    }

    /// By room: whether it has its floor, and is not filled.
    fn rooms_left(&self, floor: &Floor, level: f64) -> Vec<bool> {
        let is_left = |room: usize| {
            let stairs = floor.rooms[room].purpose == "stairwell"
                || floor
                    .stairs
                    .iter()
                    .any(|stairs| floor.room_of(stairs) == Some(room));
            let region = &floor.rooms[room].region;
            let middle = inner_point(region);
            let corners = region[0].iter().map(|&corner| corner.lerp(middle, 0.15));
            let places = Vec::from_iter(corners.chain([middle]).map(|at| lifted(at, level)));
            let is_usable = |&&at: &&DVec3| {
                (level == 0.0 || self.stands(at, at - 0.1 * DVec3::Y))
                    && self
                        .crossings(at + DVec3::Y, at + 1.6 * DVec3::Y)
                        .all(|volume| volume < self.standing)
            };
            places.iter().filter(is_usable).count() * if stairs { places.len() } else { 2 }
                >= places.len()
        };
        (0..floor.rooms.len()).map(is_left).collect()
    }

    /// Whether something stands in a wall, at a distance along it and a height.
    fn stands_in(&self, wall: &Wall, along: f64, y: f64) -> bool {
        let line = wall.line();
        let [from, to] = [-0.4, 0.4].map(|side| lifted(line.at(along, side * wall.thickness), y));
        self.stands(from, to)
    }

    /// Returns whether it is intact.
    fn mark_wall(&self, floor: &Floor, index: usize, legend: &mut Legend) -> bool {
        let (wall, level, height) = (&floor.walls[index], legend.level, floor.clear_height());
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
            legend.destroyed_into(index, rubble, heights.map(|height| height - level));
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
            .for_each(|run| legend.wall(index, run, condition, top));
        }
        left == count
    }

    /// `joins` is whether the rooms on its sides are left.
    fn mark_openings(
        &self,
        wall: &Wall,
        index: usize,
        joins: bool,
        is_intact: bool,
        legend: &mut Legend,
    ) {
        let (line, level) = (wall.line(), legend.level);
        let is_open = |corners| joins && self.is_open(&line, wall.thickness, level, corners);
        for opening in &wall.openings {
            let middle = opening.min.midpoint(opening.max);
            let is_glazed = opening.glazed && self.stands_in(wall, middle.x, level + middle.y);
            let lowest = [opening.min.y, opening.min.y.max(BREACH.0[0])]
                .into_iter()
                .find(|&bottom| is_glazed || is_open([opening.min.with_y(bottom), opening.max]));
            lowest.into_iter().for_each(|bottom| {
                legend.opening(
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
            legend.opening(
                index,
                "breach",
                [dvec2(from, bottom), dvec2(to, top)],
                false,
            );
        }
    }

    /// The ground that its fallen pieces cover, and their heights. Without any, its own ground.
    fn rubble(&self, wall: &Wall, heights: [f64; 2]) -> (Vec<DVec2>, [f64; 2]) {
        let (line, unplace) = (wall.line(), self.placement.inverse());
        let band = ground_under(wall);
        let near = self
            .rest
            .meeting(&Bounds::of(
                band.iter().flat_map(|&at| heights.map(|y| lifted(at, y))),
            ))
            .into_iter()
            .map(|piece| piece as usize);
        let own = near.filter(|&piece| {
            self.fates[piece] != Fate::Standing
                && line.distance_to(unplace.transform_point3(self.pieces[piece].centre).xz())
                    < wall.thickness
        });
        let points = Vec::from_iter(
            own.flat_map(|piece| self.pieces[piece].colliders(self.fates[piece]))
                .flat_map(|volume| volume.points)
                .map(|at| unplace.transform_point3(at)),
        );
        let bounds = Bounds::of(points.iter().copied());
        tidy(convex::outline(points.into_iter().map(DVec3::xz)))
            .map_or((band, [heights[0]; 2]), |ring| {
                (ring, [bounds.min.y, bounds.max.y])
            })
    }
}
