//! Plans where each wall gets holes, and at what damage.

use glam::{DVec2, dvec2};

use super::Exposure;
use crate::{
    base::math::Random,
    procedural::structure::{
        Floor, Opening, Role, Stairs, Wall, convex,
        plan::{Ring, rectangle},
        span::{Span, gaps},
    },
    town::damage::{
        damaged_wall::{span_of, wall_footprint},
        floor_features::APPROACH,
    },
};

/// The smallest clear width and height of a breach, in metres.
const BREACH: DVec2 = dvec2(0.85, 1.8);
/// How far a hole's ragged rim reaches beyond its clear rectangle at most, in metres.
const RIM: f64 = 0.4;
/// The wall that stays around a hole, in metres.
const MARGIN: f64 = 0.08;
/// The length of outer and of inner wall that gets one breach in the end.
const METRES_PER_BREACH: [f64; 2] = [16.0, 45.0];
const METRES_PER_SMALL_HOLE: f64 = 9.0;

/// A place in a wall for one hole. Slots lie side by side.
pub struct Slot {
    built: Option<Opening>,
    /// The damage at which the slot is blown open, and the hole, which contains any built opening.
    damage: Option<(f64, Hole)>,
}

#[derive(Clone)]
pub struct Hole {
    pub kind: &'static str,
    pub ring: Ring,
    /// The corners of a rectangle inside the ring.
    pub clear: [DVec2; 2],
}

impl Slot {
    pub fn hole(&self, damage: f64) -> Option<Hole> {
        let blown = self
            .damage
            .as_ref()
            .filter(|blown| damage >= blown.0)
            .map(|blown| blown.1.clone());
        blown.or(self.built.map(|built| Hole {
            kind: if built.glazed { "window" } else { "door" },
            ring: built.ring(),
            clear: [built.min, built.max],
        }))
    }
}

/// The floor that must be free before and behind a stretch of wall.
pub fn approach(wall: &Wall, stretch: Span) -> Ring {
    let reach = wall.thickness / 2.0 + APPROACH;
    wall.line().rectangle(stretch, [-reach, reach])
}

/// The slots of each wall of the last of these floors.
pub(super) fn plan(floors: &[Floor], exposure: Exposure, random: &mut Random) -> Vec<Vec<Slot>> {
    let floor = &floors[floors.len() - 1];
    let bands = floor.walls.iter().map(wall_footprint);
    let stairs = floors
        .iter()
        .rev()
        .take(2)
        .flat_map(|floor| &floor.stairs)
        .map(Stairs::footprint);
    let obstacles = Vec::from_iter(
        bands.chain(stairs).chain(
            floor
                .columns
                .iter()
                .flat_map(|column| convex::decompose(column)),
        ),
    );
    let slots = |(index, wall): (usize, &Wall)| {
        let is_free = |stretch: Span| {
            let room = approach(wall, stretch);
            obstacles
                .iter()
                .enumerate()
                .all(|(other, ring)| other == index || !convex::intersects(&room, ring))
        };
        plan_wall(wall, floor.clear_height(), exposure, &is_free, random)
    };
    floor.walls.iter().enumerate().map(slots).collect()
}

fn plan_wall(
    wall: &Wall,
    height: f64,
    exposure: Exposure,
    is_free: &dyn Fn(Span) -> bool,
    random: &mut Random,
) -> Vec<Slot> {
    let mut slots = Vec::from_iter(wall.openings.iter().map(|&built| Slot {
        built: Some(built),
        damage: None,
    }));
    let (line, is_outer) = (wall.line(), wall.role == Role::Wall);
    let breaches = line.length / METRES_PER_BREACH[usize::from(!is_outer)];
    let small_holes = if is_outer {
        line.length / METRES_PER_SMALL_HOLE
    } else {
        0.0
    };
    for (is_breach, expected) in [(true, breaches), (false, small_holes)]
        .into_iter()
        .filter(|_| !wall.is_party)
    {
        let weight = (1.0 + 1.6 * exposure.at(line.at(line.length / 2.0, 0.0))).powi(2);
        for _ in 0..(1.5 * expected * weight + random.unit()) as u32 {
            let (along, onset) = (line.length * random.unit(), 0.02 + 0.8 * random.unit());
            let size = if is_breach {
                BREACH + dvec2(0.5, 0.2) * random.unit()
            } else {
                DVec2::splat(0.12 + 0.25 * random.unit())
            };
            let min = dvec2(
                along - size.x / 2.0,
                if is_breach {
                    0.0
                } else {
                    height * (0.35 + 0.4 * random.unit())
                },
            );
            let wall_plan = WallPlan {
                slots: &slots,
                bounds: dvec2(line.length, height),
            };
            let Some((index, hole)) = wall_plan.fit_hole([min, min + size], is_breach, random)
            else {
                continue;
            };
            if is_free(hole.clear.map(|corner| corner.x)) {
                match index {
                    Some(index) => slots[index].damage = Some((onset, hole)),
                    None => slots.push(Slot {
                        built: None,
                        damage: Some((onset, hole)),
                    }),
                }
            }
        }
    }
    slots
}

/// A wall with the slots that are planned so far.
struct WallPlan<'a> {
    slots: &'a [Slot],
    bounds: DVec2,
}

impl WallPlan<'_> {
    /// Returns the hole, if it fits, and the slot of any window that it replaces.
    fn fit_hole(
        &self,
        mut clear: [DVec2; 2],
        is_breach: bool,
        random: &mut Random,
    ) -> Option<(Option<usize>, Hole)> {
        let spans = Vec::from_iter(
            self.slots
                .iter()
                .filter_map(|slot| slot.hole(1.0))
                .map(|hole| span_of(&hole.ring)),
        );
        let hit = spans
            .iter()
            .position(|span| span[0] < clear[1].x + MARGIN && span[1] > clear[0].x - MARGIN);
        if let Some(slot) = hit.map(|index| &self.slots[index]) {
            let window = slot
                .built
                .filter(|built| built.glazed && slot.damage.is_none())?;
            clear = [window.min, window.max];
            if is_breach {
                clear = [
                    window.min.with_y(0.0),
                    window.max.max(BREACH.with_x(window.min.x + BREACH.x)),
                ];
            }
        }
        let others = spans
            .iter()
            .enumerate()
            .filter(|entry| Some(entry.0) != hit)
            .map(|entry| *entry.1);
        let free = gaps([0.0, self.bounds.x], others)
            .into_iter()
            .find(|free| free[0] + MARGIN < clear[0].x && clear[1].x < free[1] - MARGIN)?;
        let limits = [
            dvec2(free[0] + MARGIN, 0.0),
            dvec2(free[1], self.bounds.y) - MARGIN,
        ];
        let kind = if is_breach {
            "breach"
        } else if hit.is_some() {
            "window"
        } else {
            "hole"
        };
        (clear[1].y < limits[1].y).then(|| {
            (
                hit,
                Hole {
                    kind,
                    ring: ragged(clear, limits, random),
                    clear,
                },
            )
        })
    }
}

/// A convex ring around a rectangle, within limits.
fn ragged([min, max]: [DVec2; 2], limits: [DVec2; 2], random: &mut Random) -> Ring {
    let (corners, reach) = (
        rectangle(min, max),
        RIM.min(0.7 * (max - min).min_element()),
    );
    let bulge = |side: usize| {
        let [a, b] = [corners[side], corners[(side + 1) % 4]];
        let out = (a - b).normalize().perp() * reach * (0.3 + 0.7 * random.unit());
        (a.lerp(b, 0.2 + 0.6 * random.unit()) + out).clamp(limits[0], limits[1])
    };
    convex::hull(Vec::from_iter((0..4).map(bulge)).into_iter().chain(corners))
}
