//! Subdivides a floor recursively into hallways, stairwells and rooms.

use glam::{DVec2, dvec2};

use super::{HALLWAY, STAIRWELL, rounded, template::Template, wings::walls_between_wings};
use crate::{
    base::math::Random,
    procedural::structure::{
        blueprint::Stairs,
        convex,
        plan::{
            Edge, Region, Ring, cleaned, contains, extent, inside_distance, intersect, region_area,
            region_edges,
        },
        spaces::Spaces,
        span::{chords, interior_point, parts_inside},
    },
};

const MIN_ROOM_WIDTH: f64 = 2.0;
/// The width, length and landing depth in metres of normal stairs, steep stairs and a ladder.
const STAIRS: [[f64; 3]; 3] = [[2.0, 3.1, 1.3], [1.5, 2.2, 1.1], [0.7, 0.9, 0.7]];
/// The distance in metres from stairs to a wall's line, which leaves room for the wall.
const MARGIN: f64 = 0.31;
const AREA_PER_STAIRWELL: f64 = 700.0;

#[derive(Clone)]
pub struct Zone<'a> {
    pub region: Region,
    /// The purpose is `None` while the zone may be cut further.
    pub purpose: Option<&'a str>,
    /// The zone's walls run along this direction and across it.
    axis: DVec2,
    /// The direction in which the zone's hallway lies.
    hallway: Option<DVec2>,
}

#[derive(Clone)]
pub struct Zoning<'a> {
    pub zones: Vec<Zone<'a>>,
    pub walls: Vec<[DVec2; 2]>,
    template: &'a Template,
    /// The factor on the areas of the template's rooms.
    scale: f64,
}

impl Zone<'_> {
    fn new(region: Region) -> Self {
        let longest = region_edges(&region)
            .into_iter()
            .max_by_key(|edge| edge.length.to_bits());
        Self {
            axis: longest.map_or(DVec2::X, |edge| edge.along),
            region,
            purpose: None,
            hallway: None,
        }
    }

    fn range(&self, direction: DVec2) -> [f64; 2] {
        extent(
            self.region[0]
                .iter()
                .map(|at| DVec2::splat(at.dot(direction))),
        )
        .map(|end| end.x)
    }

    fn width(&self, direction: DVec2) -> f64 {
        crate::procedural::structure::span::length(self.range(direction))
    }

    fn long_axis(&self) -> DVec2 {
        if self.width(self.axis) >= self.width(self.axis.perp()) {
            self.axis
        } else {
            self.axis.perp()
        }
    }

    /// An offset near the wanted one at which walls, `half` to each side, keep clear of corners.
    fn offset_clear_of_corners(
        &self,
        normal: DVec2,
        wanted: f64,
        tolerance: f64,
        half: f64,
    ) -> f64 {
        let score = |offset: &f64| {
            let gaps = self
                .region
                .iter()
                .flatten()
                .map(|corner| ((corner.dot(normal) - offset).abs() - half).abs());
            gaps.fold(1.3, f64::min) - 0.1 * (offset - wanted).abs()
        };
        (-4..=4)
            .map(|step| wanted + tolerance * f64::from(step) / 4.0)
            .max_by(|a, b| score(a).total_cmp(&score(b)))
            .unwrap_or(wanted)
    }

    /// The first position where stairs fit, starting from the zone's hallway.
    fn fit_stairs(&self, [width, length, landing]: [f64; 3], passages: &[Ring]) -> Option<Stairs> {
        let (border, usual) = (
            region_edges(&self.region),
            self.hallway.map_or(self.long_axis().perp(), |side| -side),
        );
        let size = dvec2(landing + length + MARGIN, width + 2.0 * MARGIN);
        let places = |[from, to]: [f64; 2], size: f64| {
            let steps = ((to - from - size) / 0.5).floor().min(24.0);
            (0..=steps as i32).map(move |step| {
                from + 0.002 + (to - from - size - 0.004) * f64::from(step) / steps.max(1.0)
            })
        };
        for along in [usual, usual.perp(), -usual.perp(), -usual] {
            for x in places(self.range(along), size.x) {
                for y in places(self.range(along.perp()), size.y) {
                    let start = along.rotate(dvec2(x, y + size.y / 2.0));
                    let line = Edge::between([start, start + along]);
                    let room = line.rectangle([0.0, size.x], [-size.y / 2.0, size.y / 2.0]);
                    let is_inside = || {
                        inside_distance(&border, convex::centre(&room)) > 0.0
                            && border.iter().all(|edge| {
                                parts_inside(edge, std::slice::from_ref(&room)).is_empty()
                            })
                    };
                    if is_inside()
                        && passages
                            .iter()
                            .all(|passage| !convex::intersects(passage, &room))
                    {
                        return Some(Stairs {
                            from: rounded(line.at(landing, 0.0)),
                            to: rounded(line.at(landing + length, 0.0)),
                            width,
                        });
                    }
                }
            }
        }
        None
    }
}

impl<'a> Zoning<'a> {
    pub fn new(footprint: &Region, template: &'a Template, scale: f64) -> Self {
        Self {
            zones: vec![Zone::new(footprint.clone())],
            walls: Vec::new(),
            template,
            scale,
        }
    }

    pub fn split_wings(&mut self) {
        let footprint = &self.zones[0].region;
        let (border, walls) = (region_edges(footprint), walls_between_wings(footprint));
        if let Some(spaces) = Spaces::new(&Vec::from_iter(
            border
                .iter()
                .copied()
                .chain(walls.iter().copied().map(Edge::between)),
        )) {
            let wings = spaces
                .regions
                .into_iter()
                .filter_map(|region| region.into_iter().map(cleaned).collect::<Option<Region>>());
            self.zones = wings
                .filter(|wing| inside_distance(&border, interior_point(wing)) > 0.0)
                .map(Zone::new)
                .collect();
            self.walls = walls;
        }
    }

    /// Returns the parts below the offset and above it.
    fn cut(&mut self, zone: &Zone<'a>, normal: DVec2, offset: f64) -> [Vec<Zone<'a>>; 2] {
        let line = Edge::between([normal * offset, normal * offset - normal.perp()]);
        self.walls.extend(
            chords(&line, &zone.region)
                .into_iter()
                .map(|chord| chord.map(|along| line.at(along, 0.0))),
        );
        let [min, max] = extent(zone.region[0].iter().map(|&at| line.local(at)));
        [[min.y.min(0.0) - 1.0, 0.0], [0.0, max.y.max(0.0) + 1.0]].map(|depths| {
            let parts = intersect(
                &zone.region,
                &[line.rectangle([min.x - 1.0, max.x + 1.0], depths)],
            );
            parts
                .into_iter()
                .map(|region| Zone { region, ..*zone })
                .collect()
        })
    }

    /// Lays one hallway along each wing, and branches where the rooms would lie too deep.
    pub fn lay_hallways(&mut self) {
        let (half, side) = (
            self.template.hallway / 2.0,
            (self.template.mean_area() * self.scale)
                .sqrt()
                .max(MIN_ROOM_WIDTH),
        );
        let mut waiting = std::mem::take(&mut self.zones);
        while let Some(zone) = waiting.pop() {
            let along = zone.hallway.unwrap_or_else(|| zone.long_axis());
            let (normal, width, length) =
                (along.perp(), zone.width(along.perp()), zone.width(along));
            let is_wanted = match zone.hallway {
                None => width > 1.2 * side + 2.0 * half && length > 2.0 * side,
                Some(_) => length > 2.4 * side && width > 2.0 * side + 2.0 * half,
            };
            if half == 0.0 || !is_wanted || width < 2.0 * (half + MIN_ROOM_WIDTH) {
                self.zones.push(zone);
                continue;
            }
            let [from, to] = zone.range(normal);
            if zone.hallway.is_some() && width > 4.5 * side {
                let offset =
                    zone.offset_clear_of_corners(normal, from.midpoint(to), 0.1 * width, 0.0);
                waiting.extend(self.cut(&zone, normal, offset).concat());
                continue;
            }
            let offset = zone.offset_clear_of_corners(normal, from.midpoint(to), 0.1 * width, half);
            let [below, rest] = self.cut(&zone, normal, offset - half);
            waiting.extend(below.into_iter().map(|zone| Zone {
                hallway: Some(normal),
                ..zone
            }));
            for part in rest {
                let [hallways, above] = self.cut(&part, normal, offset + half);
                self.zones.extend(hallways.into_iter().map(|zone| Zone {
                    purpose: Some(HALLWAY),
                    ..zone
                }));
                waiting.extend(above.into_iter().map(|zone| Zone {
                    hallway: Some(-normal),
                    ..zone
                }));
            }
        }
    }

    /// Places stairs far apart, and beside hallways where there are any.
    pub fn place_stairs(&mut self, passages: &[Ring], has_walls: bool) -> Vec<Stairs> {
        let area: f64 = self
            .zones
            .iter()
            .map(|zone| region_area(&zone.region))
            .sum();
        let mut placed: Vec<Stairs> = Vec::new();
        for _ in 0..if has_walls {
            1 + (area / AREA_PER_STAIRWELL / self.scale) as usize
        } else {
            1
        } {
            let score = |zone: &Zone| {
                let apart = placed
                    .iter()
                    .map(|stairs| stairs.from.distance(zone.region[0][0]))
                    .fold(60.0, f64::min);
                apart + 20.0 * f64::from(zone.hallway.is_some())
            };
            let mut order = Vec::from_iter(
                (0..self.zones.len()).filter(|&index| self.zones[index].purpose.is_none()),
            );
            order.sort_by_cached_key(|&index| {
                std::cmp::Reverse(score(&self.zones[index]).to_bits())
            });
            let sizes = &STAIRS[..if has_walls { 2 } else { 3 }];
            let found = sizes.iter().find_map(|&size| {
                order.iter().find_map(|&index| {
                    Some((
                        index,
                        self.zones[index].fit_stairs(size, passages)?,
                        size[2],
                    ))
                })
            });
            let Some((index, stairs, landing)) = found else {
                break;
            };
            if has_walls {
                let zone = self.zones.swap_remove(index);
                self.wall_in(zone, &stairs, landing);
            }
            placed.push(stairs);
        }
        placed
    }

    fn wall_in(&mut self, mut zone: Zone<'a>, stairs: &Stairs, landing: f64) {
        let (line, side) = (stairs.line(), stairs.width / 2.0 + 0.1);
        let across = line.along.perp();
        for (normal, reach) in [
            (across, side),
            (-across, side),
            (line.along, line.length + 0.1),
            (-line.along, landing),
        ] {
            let offset = stairs.from.dot(normal) + reach;
            if zone.range(normal)[1] - offset > MIN_ROOM_WIDTH {
                let mut parts = self.cut(&zone, normal, offset).concat();
                let own = parts
                    .iter()
                    .position(|part| contains(&part.region, stairs.from));
                own.into_iter()
                    .for_each(|own| zone = parts.swap_remove(own));
                self.zones.extend(parts);
            }
        }
        self.zones.push(Zone {
            purpose: Some(STAIRWELL),
            ..zone
        });
    }

    pub fn divide_rooms(&mut self, random: &mut Random) {
        let mut waiting = std::mem::take(&mut self.zones);
        while let Some(zone) = waiting.pop() {
            let area = region_area(&zone.region) / self.scale;
            // Rooms line up along their hallway, so that each has a door to it.
            let beside = zone
                .hallway
                .map(DVec2::perp)
                .filter(|&along| zone.width(along) > 0.7 * zone.width(along.perp()));
            let normal = beside.unwrap_or_else(|| zone.long_axis());
            let ([from, to], width) = (zone.range(normal), zone.width(normal));
            if zone.purpose.is_some()
                || area < 1.3 * self.template.some_area(random)
                || width < 2.4 * MIN_ROOM_WIDTH
            {
                self.zones.push(Zone {
                    purpose: zone
                        .purpose
                        .or_else(|| Some(self.template.purpose_for(area, random))),
                    ..zone
                });
                continue;
            }
            let wanted = from.midpoint(to) + (random.unit() - 0.5) * 0.3 * width;
            let offset = zone
                .offset_clear_of_corners(normal, wanted, 0.12 * width, 0.0)
                .clamp(from + MIN_ROOM_WIDTH, to - MIN_ROOM_WIDTH);
            waiting.extend(self.cut(&zone, normal, offset).concat());
        }
    }
}
