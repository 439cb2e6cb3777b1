//! Puts doors and windows into a storey's walls.

use glam::DVec2;

use super::{BuildingSpec, HALLWAY, PASSAGE, STAIRWELL, template::Template};
use crate::{
    base::math::Random,
    mesh::DisjointSets,
    procedural::structure::{
        drawing::{Door, Kind, Storey, Window},
        plan::{Edge, region_area},
        resolve::{MIN_OPENING_WIDTH, SLAB, StoreyPlan},
        span::{self, Span, gaps},
    },
};

/// The wall that is left on each side of an opening and over it, in metres.
const JAMB: f64 = 0.12;
/// The length of wall that the narrowest door needs, in metres.
pub const MIN_DOOR_SPAN: f64 = 0.65 + 2.0 * JAMB;
const AREA_PER_ENTRANCE: f64 = 350.0;
const MIN_ENTRANCE_SPACING: f64 = 12.0;

/// A stretch of wall that could take an opening.
struct Candidate {
    line: usize,
    kind: Kind,
    /// The usable span along the line.
    free: Span,
    middle: DVec2,
    /// The adjoining spaces that are rooms, with their purposes.
    rooms: Vec<(usize, String)>,
    faces_street: bool,
    door: Option<Door>,
}

pub fn fit(
    storey: &mut Storey,
    spec: &BuildingSpec,
    template: &Template,
    is_ground: bool,
    random: &mut Random,
) -> Result<(), String> {
    let (mut candidates, spaces) = candidates(storey, spec).ok_or("it has too many walls")?;
    let highest = storey.height - SLAB - JAMB;
    let mut door = |candidate: &Candidate, size: DVec2| {
        let room = span::length(candidate.free) - 2.0 * JAMB;
        let width = size.x.min(room);
        let at = span::middle(candidate.free) + (room - width) * (random.unit() - 0.5) * 0.8;
        Door {
            at: centimetres(at),
            width: centimetres(width),
            height: centimetres(size.y.min(highest)),
        }
    };
    for index in inner_doors(&candidates, spaces) {
        candidates[index].door = Some(door(&candidates[index], template.door));
    }
    if is_ground {
        let count = 1 + (region_area(&spec.footprint) / AREA_PER_ENTRANCE) as usize;
        for index in entrances(&candidates, count)? {
            candidates[index].door = Some(door(&candidates[index], template.entrance));
            // An entrance lies in a party wall only where neighbours enclose the whole building.
            storey.walls[candidates[index].line].kind = Kind::Wall;
        }
    }
    for candidate in candidates
        .iter()
        .filter(|candidate| candidate.kind == Kind::Wall || candidate.door.is_some())
    {
        let wall = &mut storey.walls[candidate.line];
        wall.doors.extend(candidate.door);
        if let [(_, purpose)] = &candidate.rooms[..]
            && purpose != PASSAGE
            && template
                .rooms
                .get(purpose)
                .is_none_or(|room| room.windows != Some(false))
        {
            let door = candidate
                .door
                .map(|door| [-0.5, 0.5].map(|side| door.at + side * door.width));
            wall.windows.extend(
                gaps(candidate.free, door)
                    .into_iter()
                    .flat_map(|free| windows(free, template, highest)),
            );
        }
    }
    Ok(())
}

/// Returns the candidates and the number of spaces.
fn candidates(storey: &Storey, spec: &BuildingSpec) -> Option<(Vec<Candidate>, usize)> {
    let plan = StoreyPlan::new(storey, spec.material)?;
    let candidates =
        plan.spaces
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
                Candidate {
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
    Some((candidates.collect(), plan.spaces.regions.len()))
}

impl Candidate {
    fn is_passable(&self) -> bool {
        span::length(self.free)
            >= if self.kind == Kind::Divider {
                MIN_OPENING_WIDTH + 0.01
            } else {
                MIN_DOOR_SPAN
            }
    }

    /// How desirable a door is here.
    fn score(&self) -> f64 {
        let draw = |purpose: &str| match purpose {
            HALLWAY => 20.0,
            STAIRWELL => 4.0,
            "bathroom" | "store" | PASSAGE => -4.0,
            _ => 0.0,
        };
        self.rooms.iter().map(|room| draw(&room.1)).sum::<f64>() + span::length(self.free).min(3.0)
    }
}

fn by_score(
    candidates: &[Candidate],
    rooms: usize,
    bonus: impl Fn(&Candidate) -> f64,
) -> Vec<usize> {
    let mut order = Vec::from_iter((0..candidates.len()).filter(|&index| {
        candidates[index].rooms.len() == rooms && candidates[index].is_passable()
    }));
    let score = |index: usize| candidates[index].score() + bonus(&candidates[index]);
    order.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    order
}

/// The fewest doors that, with the dividers, connect all rooms: a maximum spanning tree by score
/// (Kruskal 1956).
fn inner_doors(candidates: &[Candidate], spaces: usize) -> Vec<usize> {
    let (mut sets, mut order) = (
        DisjointSets::new(spaces),
        by_score(candidates, 2, |candidate| {
            100.0 * f64::from(candidate.kind == Kind::Divider)
        }),
    );
    order.retain(|&index| {
        let [a, b] = [0, 1].map(|side| sets.root(candidates[index].rooms[side].0 as u32));
        sets.join(a, b);
        a != b && candidates[index].kind == Kind::Wall
    });
    order
}

fn entrances(candidates: &[Candidate], count: usize) -> Result<Vec<usize>, String> {
    let order = by_score(candidates, 1, |candidate| {
        22.0 * f64::from(candidate.faces_street)
    });
    let of_kind = |kind| {
        order
            .iter()
            .copied()
            .filter(move |&index| candidates[index].kind == kind)
    };
    let mut chosen: Vec<usize> = Vec::new();
    for index in of_kind(Kind::Wall) {
        if chosen.len() < count
            && chosen.iter().all(|&other| {
                candidates[other].middle.distance(candidates[index].middle) > MIN_ENTRANCE_SPACING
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
