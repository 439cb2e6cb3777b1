//! Puts doors and windows into a storey's walls.

use glam::DVec2;

use super::{Brief, HALLWAY, PASSAGE, STAIRWELL, template::Template};
use crate::{
    base::math::Random,
    mesh::DisjointSets,
    procedural::structure::{
        drawing::{Door, Kind, Storey, Window},
        plan::{Edge, region_area},
        span::{self, Span, gaps},
        survey::{NARROWEST, Plan, SLAB},
    },
};

/// The wall that is left on each side of an opening, and over it.
const JAMB: f64 = 0.12;
/// The stretch that the narrowest door needs.
pub const DOOR_ROOM: f64 = 0.65 + 2.0 * JAMB;
const AREA_AN_ENTRANCE: f64 = 350.0;
const BETWEEN_ENTRANCES: f64 = 12.0;

/// A stretch of wall that could take an opening.
struct Place {
    line: usize,
    kind: Kind,
    /// Along the line.
    free: Span,
    middle: DVec2,
    /// The spaces beside it that are rooms, with their purposes.
    rooms: Vec<(usize, String)>,
    faces_street: bool,
    door: Option<Door>,
}

pub fn fit(
    storey: &mut Storey,
    brief: &Brief,
    template: &Template,
    is_ground: bool,
    random: &mut Random,
) -> Result<(), String> {
    let (mut places, spaces) = places(storey, brief).ok_or("it has too many walls")?;
    let highest = storey.height - SLAB - JAMB;
    let mut door = |place: &Place, size: DVec2| {
        let room = span::length(place.free) - 2.0 * JAMB;
        let width = size.x.min(room);
        let at = span::middle(place.free) + (room - width) * (random.unit() - 0.5) * 0.8;
        Door {
            at: centimetres(at),
            width: centimetres(width),
            height: centimetres(size.y.min(highest)),
        }
    };
    for index in inner_doors(&places, spaces) {
        places[index].door = Some(door(&places[index], template.door));
    }
    if is_ground {
        let count = 1 + (region_area(&brief.footprint) / AREA_AN_ENTRANCE) as usize;
        for index in entrances(&places, count)? {
            places[index].door = Some(door(&places[index], template.entrance));
            // This is a party wall only where neighbours enclose the whole building.
            storey.walls[places[index].line].kind = Kind::Wall;
        }
    }
    for place in places
        .iter()
        .filter(|place| place.kind == Kind::Wall || place.door.is_some())
    {
        let wall = &mut storey.walls[place.line];
        wall.doors.extend(place.door);
        if let [(_, purpose)] = &place.rooms[..]
            && purpose != PASSAGE
            && template
                .rooms
                .get(purpose)
                .is_none_or(|room| room.windows != Some(false))
        {
            let door = place
                .door
                .map(|door| [-0.5, 0.5].map(|side| door.at + side * door.width));
            wall.windows.extend(
                gaps(place.free, door)
                    .into_iter()
                    .flat_map(|free| windows(free, template, highest)),
            );
        }
    }
    Ok(())
}

/// With the number of spaces.
fn places(storey: &Storey, brief: &Brief) -> Option<(Vec<Place>, usize)> {
    let plan = Plan::new(storey, brief.material)?;
    let places = plan
        .spaces
        .segments
        .iter()
        .zip(plan.approaches())
        .map(|(segment, approach)| {
            let (wall, edge) = (&storey.walls[segment.line], Edge::between(segment.ends));
            let rooms = plan
                .sides(segment)
                .into_iter()
                .zip(segment.sides)
                .filter_map(|(room, space)| room.and(space));
            Place {
                line: segment.line,
                kind: wall.kind,
                free: approach.map(|along| wall.edge().local(edge.at(along, 0.0)).x),
                middle: edge.at(span::middle(approach), 0.0),
                rooms: rooms
                    .map(|space| (space, plan.purposes[space].to_owned()))
                    .collect(),
                faces_street: segment.sides.contains(&None),
                door: None,
            }
        });
    Some((places.collect(), plan.spaces.regions.len()))
}

impl Place {
    fn can_be_passed(&self) -> bool {
        span::length(self.free)
            >= if self.kind == Kind::Divider {
                NARROWEST + 0.01
            } else {
                DOOR_ROOM
            }
    }

    /// How much people would want a door here.
    fn merit(&self) -> f64 {
        let draw = |purpose: &str| match purpose {
            HALLWAY => 20.0,
            STAIRWELL => 4.0,
            "bathroom" | "store" | PASSAGE => -4.0,
            _ => 0.0,
        };
        self.rooms.iter().map(|room| draw(&room.1)).sum::<f64>() + span::length(self.free).min(3.0)
    }
}

fn by_merit(places: &[Place], rooms: usize, bonus: impl Fn(&Place) -> f64) -> Vec<usize> {
    let mut order = Vec::from_iter(
        (0..places.len())
            .filter(|&index| places[index].rooms.len() == rooms && places[index].can_be_passed()),
    );
    let merit = |index: usize| places[index].merit() + bonus(&places[index]);
    order.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)));
    order
}

/// The fewest that join all rooms, with the dividers.
fn inner_doors(places: &[Place], spaces: usize) -> Vec<usize> {
    let (mut sets, mut order) = (
        DisjointSets::new(spaces),
        by_merit(places, 2, |place| {
            100.0 * f64::from(place.kind == Kind::Divider)
        }),
    );
    order.retain(|&index| {
        let [a, b] = [0, 1].map(|side| sets.root(places[index].rooms[side].0 as u32));
        sets.join(a, b);
        a != b && places[index].kind == Kind::Wall
    });
    order
}

fn entrances(places: &[Place], count: usize) -> Result<Vec<usize>, String> {
    let order = by_merit(places, 1, |place| 22.0 * f64::from(place.faces_street));
    let of_kind = |kind| {
        order
            .iter()
            .copied()
            .filter(move |&index| places[index].kind == kind)
    };
    let mut chosen: Vec<usize> = Vec::new();
    for index in of_kind(Kind::Wall) {
        if chosen.len() < count
            && chosen.iter().all(|&other| {
                places[other].middle.distance(places[index].middle) > BETWEEN_ENTRANCES
            })
        {
            chosen.push(index);
        }
    }
    if chosen.is_empty() && of_kind(Kind::Divider).next().is_none() {
        chosen.push(
            of_kind(Kind::Party)
                .next()
                .ok_or("none of its outer walls has room for a door")?,
        );
    }
    Ok(chosen)
}

fn windows(free: Span, template: &Template, highest: f64) -> Vec<Window> {
    let count = (span::length(free) / template.window_pitch)
        .round()
        .max(1.0);
    let pitch = span::length(free) / count;
    let (width, height) = (
        template.window.x.min(pitch - 4.0 * JAMB),
        template.window.y.min(0.6 * highest),
    );
    let window = |index: u32| Window {
        at: centimetres(free[0] + pitch * (f64::from(index) + 0.5)),
        width: centimetres(width),
        height: centimetres(height),
        sill: centimetres(template.sill.min(highest - height)),
    };
    (0..count as u32)
        .filter(|_| width > 0.5 * template.window.x.min(1.4))
        .map(window)
        .collect()
}

fn centimetres(metres: f64) -> f64 {
    (metres * 100.0).round() / 100.0
}
