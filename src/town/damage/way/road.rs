//! A stretch of road, which gets craters.

use glam::{DVec2, dvec2};

use super::section::{Segment, WaySection};
use crate::{
    base::math::Random,
    procedural::structure::{
        convex,
        plan::{Region, Ring, edges},
    },
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, Face, at_height, random_polygon},
        route::{Clearance, OPEN_SKY},
        state::{Damageable, Geometry, MapFeature, State, obstacle_between},
    },
};

const PAVEMENT: f64 = 0.25;
const METRES_PER_CRATER: f64 = 14.0;
/// A crater's depth and the height of its lip, as fractions of its radius.
const DEPTH: f64 = 0.3;
const LIP: f64 = 0.07;

pub struct Road<'a> {
    section: &'a WaySection,
    craters: Vec<Crater<'a>>,
    remaining: Clearance,
}

struct Crater<'a> {
    segment: &'a Segment,
    centre: DVec2,
    radius: f64,
    ring: Ring,
    onset: f64,
}

impl<'a> Road<'a> {
    /// The last crater is as wide as the road.
    pub fn new(section: &'a WaySection, centre: Option<DVec2>, mut random: Random) -> Self {
        let (length, half) = (section.length(), section.half_width());
        let count = 1.0 + (length / METRES_PER_CRATER).ceil();
        let aim = centre.map(|centre| section.local(centre).x.clamp(0.0, length));
        let crater = |number: u32| {
            let is_last = f64::from(number + 1) == count;
            let radius = if is_last {
                1.3 * half
            } else {
                (0.5 * half * (0.6 + 0.6 * random.unit())).clamp(0.5, 2.5)
            }
            .min(0.5 * length + 0.1);
            let spread = dvec2(
                length * random.unit(),
                half * (2.0 * random.unit() - 1.0) * f64::from(!is_last),
            );
            let along = aim.map_or(spread.x, |aim| aim + 0.4 * (spread.x - aim));
            let (segment, centre) = section.at(along.min(length - radius).max(radius), spread.y);
            Crater {
                segment,
                centre,
                radius,
                ring: random_polygon(centre, radius, 9, &mut random),
                onset: if is_last {
                    0.9
                } else {
                    0.05 + 0.7 * f64::from(number) / (count - 1.0)
                },
            }
        };
        Self {
            section,
            craters: (0..count as u32).map(crater).collect(),
            remaining: section.class.clearance,
        }
    }
}

impl Crater<'_> {
    /// The crater's bowl, as wedges.
    fn bowl(&self) -> impl Iterator<Item = Block> {
        edges(&self.ring).into_iter().map(|rim| {
            let fall = (LIP + DEPTH) * self.radius / rim.depth_of(self.centre);
            let surface =
                |at: DVec2| self.segment.height(at) + LIP * self.radius - fall * rim.depth_of(at);
            Block::new(
                &[rim.start, rim.at(rim.length, 0.0), self.centre],
                |at| [-PAVEMENT - LIP * self.radius, 0.0].map(|y| at_height(at, surface(at) + y)),
                MaterialSlot::Soil,
            )
        })
    }
}

impl Damageable for Road<'_> {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, section, half) =
            (State::default(), self.section, self.section.half_width());
        let craters = Vec::from_iter(self.craters.iter().filter(|crater| damage >= crater.onset));
        for (segment, whole) in section
            .segments
            .iter()
            .filter_map(|segment| Some((segment, segment.band([-half, half])?)))
        {
            let rings = craters.iter().fold(vec![whole], |rings, crater| {
                rings
                    .into_iter()
                    .flat_map(|ring| convex::difference(ring, &crater.ring))
                    .collect()
            });
            state.standing.extend(
                rings
                    .iter()
                    .map(|ring| segment.block(ring, [-PAVEMENT, 0.0], MaterialSlot::Asphalt)),
            );
        }
        for crater in &craters {
            state.rubble.extend(crater.bowl());
            let [bottom, top] = [-DEPTH, LIP]
                .map(|fraction| crater.segment.height(crater.centre) + fraction * crater.radius);
            state.features.push(MapFeature::new(
                "crater",
                Geometry::Area(vec![crater.ring.clone()]),
                obstacle_between(bottom, top),
            ));
        }
        state.low_detail = state
            .standing
            .iter()
            .chain(&state.rubble)
            .map(|block| block.clone().with_sides(|_| Face::Hidden))
            .collect();
        let obstacles = Vec::from_iter(
            craters
                .iter()
                .map(|crater| section.obstacle(crater.segment, crater.ring.clone(), OPEN_SKY)),
        );
        self.remaining = self.remaining.reduced_by(2.0 * half, &obstacles);
        state.features.push(section.route.feature(self.remaining));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        self.section.footprint(0.0)
    }
}
