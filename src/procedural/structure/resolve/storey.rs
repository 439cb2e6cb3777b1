//! One storey's lines as rooms, and as walls that do not overlap.
//!
//! Outer walls lie inside their lines, and the others across them. Each takes the stretches that
//! no earlier wall has, and what is left at the corners becomes posts.

use glam::{DVec2, dvec2};

use super::{MIN_OPENING_WIDTH, WallFootprints};
use crate::procedural::structure::{
    blueprint::{Divider, Floor, Opening, Role, Room, Sides, Wall},
    drawing::{COURTYARD, Kind, Line, Storey},
    plan::{
        Edge, Region, Ring, cleaned, inside_distance, intersect, rectangle, region_edges, subtract,
        union,
    },
    spaces::{SNAP, Segment, Spaces},
    span::{self, Span, gaps, longest, projection},
};

pub const SLAB: f64 = 0.2;
const PARTITION: f64 = 0.12;
const COLUMN: f64 = 0.4;
/// A stretch of wall of fewer metres than this is part of a post.
const MIN_WALL_LENGTH: f64 = 0.08;
/// Rounding leaves strips this thin along walls, in metres, and they must not become posts.
const SLIVER_WIDTH: f64 = 6e-4;
/// The least height of wall over an opening, in metres.
const LINTEL: f64 = 0.1;
/// The clear depth that a person needs on both sides of an opening, in metres.
const APPROACH: f64 = 0.55;

type Report<'a> = &'a mut dyn FnMut(DVec2, &str);

pub struct StoreyPlan<'a> {
    storey: &'a Storey,
    pub spaces: Spaces,
    /// Each space's purpose.
    pub purposes: Vec<&'a str>,
    /// Each space's room index. A courtyard has none.
    room_of: Vec<Option<usize>>,
    outer_thickness: f64,
}

impl<'a> StoreyPlan<'a> {
    pub fn new(storey: &'a Storey, material: &str) -> Option<Self> {
        let spaces = Spaces::new(&Vec::from_iter(storey.walls.iter().map(Line::edge)))?;
        let mut purposes = vec!["room"; spaces.regions.len()];
        for label in storey.rooms.iter().rev() {
            spaces
                .at(label.at)
                .into_iter()
                .for_each(|space| purposes[space] = &label.purpose);
        }
        let mut numbers = 0..;
        let room_of = purposes
            .iter()
            .map(|&purpose| (purpose != COURTYARD).then(|| numbers.next()).flatten())
            .collect();
        let outer_thickness = if matches!(material, "wood" | "steel" | "glass") {
            0.18
        } else {
            0.3
        };
        Some(Self {
            storey,
            spaces,
            purposes,
            room_of,
            outer_thickness,
        })
    }

    /// The rooms to the left and the right of a segment.
    pub fn sides(&self, segment: &Segment) -> Sides {
        segment.sides.map(|space| self.room_of[space?])
    }

    fn line(&self, segment: &Segment) -> &Line {
        &self.storey.walls[segment.line]
    }

    fn depths(&self, segment: &Segment) -> [f64; 2] {
        let thickness = |usual| self.line(segment).thickness.unwrap_or(usual);
        match self.sides(segment) {
            [_, None] => [0.0, thickness(self.outer_thickness)],
            [None, _] => [-thickness(self.outer_thickness), 0.0],
            _ => [-0.5, 0.5].map(|side| side * thickness(PARTITION)),
        }
    }

    fn band(&self, segment: &Segment, [before, after]: [f64; 2]) -> Ring {
        let edge = Edge::between(segment.ends);
        edge.rectangle([-before, edge.length + after], self.depths(segment))
    }

    fn solid_segments(&self) -> impl Iterator<Item = (usize, &Segment)> {
        self.spaces
            .segments
            .iter()
            .enumerate()
            .filter(|(_, segment)| self.line(segment).kind != Kind::Divider)
    }

    /// Each segment's longest span that can be walked up to from both sides.
    pub fn approaches(&self) -> Vec<Span> {
        let mut footprints = WallFootprints::default();
        self.solid_segments()
            .for_each(|(index, segment)| footprints.add(Some(index), self.band(segment, [0.0; 2])));
        self.storey
            .stairs
            .iter()
            .for_each(|stairs| footprints.add(None, stairs.footprint()));
        self.columns()
            .for_each(|column| footprints.add(None, column));
        let approach = |(index, segment): (usize, &Segment)| {
            let (edge, [near, far]) = (Edge::between(segment.ends), self.depths(segment));
            longest(gaps(
                [0.0, edge.length],
                footprints.blocked_spans(index, &edge, [near - APPROACH, far + APPROACH]),
            ))
            .unwrap_or_default()
        };
        self.spaces
            .segments
            .iter()
            .enumerate()
            .map(approach)
            .collect()
    }

    fn columns(&self) -> impl Iterator<Item = Ring> {
        self.storey
            .columns
            .iter()
            .map(|&at| rectangle(at - COLUMN / 2.0, at + COLUMN / 2.0))
    }

    /// Reports misplaced walls, and returns whether the storey is sound enough to build.
    fn check_borders(&self, report: Report) -> bool {
        let middle = |segment: &Segment| segment.ends[0].midpoint(segment.ends[1]);
        let duplicates = self.spaces.duplicates.iter().map(|segment| {
            (
                middle(segment),
                format!(
                    "wall {} lies on another; remove one of them",
                    segment.line + 1
                ),
            )
        });
        let stray = self
            .spaces
            .segments
            .iter()
            .filter(|segment| matches!(self.sides(segment), [left, right] if left == right));
        let stray = stray.map(|segment| (middle(segment), format!("this stretch of wall {} has one space on both sides, and must border two; carry it on to another wall, or remove it", segment.line + 1)));
        let apart = self.spaces.outlines.iter().skip(1).map(|outline| {
            (
                outline[0],
                "these walls stand apart from the others; a blueprint is one building".to_owned(),
            )
        });
        duplicates
            .chain(stray)
            .chain(apart)
            .map(|(at, message)| report(at, &message))
            .count()
            == 0
    }

    pub fn floor(&self, report: Report) -> Floor {
        let tidied = |region: &Region| {
            Region::from_iter(
                region
                    .iter()
                    .map(|ring| cleaned(ring.clone()).unwrap_or_else(|| ring.clone())),
            )
        };
        let spaces = || self.spaces.regions.iter().zip(&self.purposes);
        let rooms = spaces()
            .filter(|space| *space.1 != COURTYARD)
            .map(|(region, &purpose)| Room {
                purpose: purpose.to_owned(),
                region: tidied(region),
            });
        let mut floor = Floor {
            height: self.storey.height,
            slab_thickness: SLAB,
            rooms: rooms.collect(),
            stairs: self.storey.stairs.clone(),
            ..Floor::default()
        };
        if !self.check_borders(report) {
            return floor;
        }
        let Some(outline) = self.spaces.outlines.first().cloned().and_then(cleaned) else {
            report(self.storey.walls[0].from, "these walls enclose nothing");
            return floor;
        };
        floor.outline = outline;
        let yards = spaces()
            .filter(|space| *space.1 == COURTYARD)
            .filter_map(|space| cleaned(space.0[0].clone()));
        floor.courtyards = yards.map(|yard| yard.into_iter().rev().collect()).collect();
        self.build_walls(&mut floor, report);
        for (segment, approach) in self.spaces.segments.iter().zip(self.approaches()) {
            if self.line(segment).kind == Kind::Divider
                && span::length(approach) >= MIN_OPENING_WIDTH
            {
                floor.dividers.push(Divider {
                    ends: approach.map(|along| Edge::between(segment.ends).at(along, 0.0)),
                    sides: self.sides(segment),
                });
            }
        }
        floor
    }

    fn build_walls(&self, floor: &mut Floor, report: Report) {
        let region = floor.region();
        let (border, mut order) = (region_edges(&region), Vec::from_iter(self.solid_segments()));
        order.sort_by_key(|(_, segment)| !self.sides(segment).contains(&None));
        let (mut built, mut waiting) = (
            WallFootprints::default(),
            Vec::from_iter(
                self.storey
                    .walls
                    .iter()
                    .map(|line| self.openings(line, report)),
            ),
        );
        for &(index, segment) in &order {
            let (edge, depths, band) = (
                Edge::between(segment.ends),
                self.depths(segment),
                self.band(segment, [0.0; 2]),
            );
            let mut taken = built.blocked_spans(index, &edge, depths);
            if band
                .iter()
                .any(|&corner| inside_distance(&border, corner) < -SNAP / 2.0)
            {
                taken.extend(
                    subtract(&[band], &region)
                        .iter()
                        .map(|part| projection(&edge, &part[0])),
                );
            }
            for stretch in gaps([0.0, edge.length], taken)
                .into_iter()
                .filter(|&stretch| span::length(stretch) >= MIN_WALL_LENGTH)
            {
                built.add(Some(index), edge.rectangle(stretch, depths));
                floor
                    .walls
                    .push(self.wall(segment, stretch, &mut waiting[segment.line]));
            }
        }
        for (line, left) in self.storey.walls.iter().zip(waiting) {
            left.iter().for_each(|opening| {
                report(
                    line.edge().at(opening.min.x.midpoint(opening.max.x), 0.0),
                    "this opening runs into a corner or another wall; move it, or make it narrower",
                )
            });
        }
        let reach = |segment: &Segment| {
            segment.ends.map(|end| {
                let meeting = order
                    .iter()
                    .filter(|other| other.1.line != segment.line && other.1.ends.contains(&end));
                let [near, far] = self.depths(segment);
                if meeting.count() == 1 && !self.sides(segment).contains(&None) {
                    (far - near) / 2.0
                } else {
                    0.0
                }
            })
        };
        let mut whole = Vec::from_iter(
            order
                .iter()
                .map(|(_, segment)| self.band(segment, reach(segment)))
                .chain(self.columns()),
        );
        whole.extend(self.inside_corners(&order));
        let swollen = |wall: &Wall| {
            wall.line().rectangle(
                [0.0, wall.line().length],
                [-1.0, 1.0].map(|side| side * (wall.thickness / 2.0 + SLIVER_WIDTH)),
            )
        };
        floor.columns = subtract(
            &intersect(&union(&whole, &[]).concat(), &region).concat(),
            &Vec::from_iter(floor.walls.iter().map(swollen)),
        );
    }

    /// The wedges that open between outer walls where the outline turns inward.
    fn inside_corners(&self, segments: &[(usize, &Segment)]) -> Vec<Ring> {
        let outer = segments
            .iter()
            .filter(|entry| self.sides(entry.1).contains(&None))
            .map(|&(_, segment)| {
                let ([near, far], [from, to]) = (self.depths(segment), segment.ends);
                (
                    if near == 0.0 { [from, to] } else { [to, from] },
                    far - near,
                )
            });
        let outer = Vec::from_iter(outer);
        let wedge = |&(ends, depth): &([DVec2; 2], f64)| {
            let (next, next_depth) = outer.iter().find(|next| next.0[0] == ends[1])?;
            let (own, next) = (Edge::between(ends), Edge::between(*next));
            let mitre = (depth * (-own.along.angle_to(next.along) / 2.0).tan()).min(depth);
            (mitre > 1e-3).then(|| {
                vec![
                    ends[1],
                    next.at(0.0, *next_depth),
                    own.at(own.length + mitre, depth),
                    own.at(own.length, depth),
                ]
            })
        };
        outer.iter().filter_map(wedge).collect()
    }

    fn openings(&self, line: &Line, report: Report) -> Vec<Opening> {
        let opening = |at: f64, width: f64, [bottom, top]: [f64; 2], glazed| Opening {
            min: dvec2(at - width / 2.0, bottom),
            max: dvec2(at + width / 2.0, top),
            glazed,
        };
        let doors = line
            .doors
            .iter()
            .map(|door| opening(door.at, door.width, [0.0, door.height], false));
        let windows = line.windows.iter().map(|window| {
            opening(
                window.at,
                window.width,
                [window.sill, window.sill + window.height],
                true,
            )
        });
        let mut all = Vec::from_iter(doors.chain(windows));
        all.sort_by(|a, b| a.min.x.total_cmp(&b.min.x));
        let mut end = f64::MIN;
        all.retain(|opening| {
            let faults = [
                (
                    line.kind != Kind::Wall,
                    "a party wall or a divider can have no door or window",
                ),
                (
                    opening.min.x < end - 1e-6,
                    "this opening runs into the one beside it",
                ),
                (
                    opening.max.y > self.storey.height - SLAB - LINTEL + 1e-6,
                    "this opening is too high for its floor",
                ),
            ];
            end = opening.max.x;
            let fault = faults.into_iter().find(|fault| fault.0);
            fault
                .inspect(|fault| {
                    report(
                        line.edge().at(opening.min.x.midpoint(opening.max.x), 0.0),
                        fault.1,
                    )
                })
                .is_none()
        });
        all
    }

    /// Builds one wall, and moves into it the `openings` that lie within its stretch.
    fn wall(&self, segment: &Segment, stretch: Span, openings: &mut Vec<Opening>) -> Wall {
        let (edge, [near, far], line, sides) = (
            Edge::between(segment.ends),
            self.depths(segment),
            self.line(segment),
            self.sides(segment),
        );
        let [from, to] = stretch.map(|along| line.edge().local(edge.at(along, 0.0)).x);
        let own = openings.extract_if(.., |opening| {
            opening.min.x > from - 1e-3 && opening.max.x < to + 1e-3
        });
        Wall {
            ends: stretch.map(|along| edge.at(along, near.midpoint(far))),
            thickness: far - near,
            role: if sides.contains(&None) {
                Role::Wall
            } else {
                Role::Partition
            },
            openings: own
                .map(|opening| Opening {
                    min: opening.min - DVec2::X * from,
                    max: opening.max - DVec2::X * from,
                    ..opening
                })
                .collect(),
            sides,
            is_party: line.kind == Kind::Party,
        }
    }
}
