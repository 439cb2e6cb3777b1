//! A bridge span, whose deck falls fragment by fragment.

use glam::{DQuat, DVec2};
use serde_json::json;

use super::{
    fragments::{Fragment, split_into_fragments},
    section::WaySection,
};
use crate::{
    base::math::Random,
    procedural::structure::{convex, plan::Region},
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, Face, at_height},
        route::Clearance,
        state::{Damageable, MapFeature, State, obstacle_between},
    },
};

const DECK: f64 = 0.6;
/// The parapet's thickness and height, in metres.
const PARAPET: [f64; 2] = [0.25, 1.0];
/// Each span has half of the pier at each of its ends.
const HALF_PIER: f64 = 0.6;
/// A deck that is fewer metres above the ground than this loses its fragments, rather than dropping
/// them.
const MIN_DROP: f64 = 1.5;

pub struct Bridge<'a> {
    section: &'a WaySection,
    fragments: Vec<Fragment<'a>>,
    remaining: Clearance,
}

impl<'a> Bridge<'a> {
    pub fn new(
        section: &'a WaySection,
        size: f64,
        centre: Option<DVec2>,
        mut random: Random,
    ) -> Self {
        Self {
            section,
            fragments: split_into_fragments(section, PARAPET[0], size, centre, &mut random),
            remaining: section.class.clearance,
        }
    }

    fn add_piers(&self, state: &mut State) {
        let half = 0.6 * self.section.half_width();
        for end in (0..2).filter(|&end| !self.section.ends[end].is_over_road) {
            let (segment, span) = self.section.end_of(end, HALF_PIER);
            let ring = segment.line.rectangle(span, [-half, half]);
            let foot = segment.grounds[end] - DECK;
            if segment.heights[end] - segment.grounds[end] > DECK + 0.3
                && ring.iter().all(|&at| segment.height(at) - DECK > foot)
            {
                state.standing.push(Block::new(
                    &ring,
                    |at| {
                        [
                            at_height(at, foot),
                            at_height(at, segment.height(at) - DECK),
                        ]
                    },
                    MaterialSlot::Concrete,
                ));
                let properties = obstacle_between(foot, segment.heights[end] - DECK);
                state
                    .features
                    .extend(MapFeature::areas("pier", &[ring], &properties));
            }
        }
    }
}

impl Damageable for Bridge<'_> {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, section) = (State::default(), self.section);
        self.add_piers(&mut state);
        state.low_detail.extend_from_slice(&state.standing);
        let (fallen, standing): (Vec<_>, Vec<_>) = self
            .fragments
            .iter()
            .partition(|fragment| damage >= fragment.onset);
        for Fragment {
            segment,
            start,
            ring,
            ..
        } in standing
        {
            let deck = segment.block(ring, [-DECK, 0.0], MaterialSlot::Asphalt);
            state
                .low_detail
                .push(deck.clone().with_sides(|_| Face::Hidden));
            state.standing.push(deck.with_sides(|_| Face::Broken));
            let parapets = section
                .sides(segment, *start, PARAPET[0])
                .into_iter()
                .filter_map(|side| convex::intersection(ring, &side));
            state.standing.extend(
                parapets
                    .map(|ring| segment.block(&ring, [0.0, PARAPET[1]], MaterialSlot::Concrete)),
            );
        }
        let ground = section
            .segments
            .iter()
            .flat_map(|segment| segment.grounds)
            .fold(f64::MAX, f64::min);
        state.add_heap(
            fallen
                .iter()
                .filter_map(|fragment| dropped(fragment))
                .collect(),
            ground,
        );
        let rings = Vec::from_iter(fallen.iter().map(|fragment| fragment.ring.clone()));
        state.features.extend(MapFeature::areas(
            "gap",
            &rings,
            &json!({ "obstacle": true }),
        ));
        let gaps = Vec::from_iter(
            fallen
                .iter()
                .map(|fragment| section.obstacle(fragment.segment, fragment.ring.clone(), 0.0)),
        );
        self.remaining = self
            .remaining
            .reduced_by(section.class.clearance.width, &gaps);
        state.features.push(section.route.feature(self.remaining));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        self.section.footprint(PARAPET[0])
    }
}

/// A fallen fragment as it lies on the ground, or `None` if it is missing.
fn dropped(
    Fragment {
        segment,
        ring,
        seed,
        ..
    }: &Fragment,
) -> Option<Block> {
    let (mut random, centre) = (Random::new(*seed), convex::centre(ring));
    let rotation = DQuat::from_axis_angle(random.direction(), 0.15 + 0.45 * random.unit());
    let rest = at_height(
        centre + 0.5 * (DVec2::new(random.unit(), random.unit()) - 0.5),
        segment.ground(centre) + 0.15 + 0.25 * random.unit(),
    );
    let lies = random.unit() < 0.75 && segment.height(centre) - segment.ground(centre) > MIN_DROP;
    lies.then(|| {
        Block::new(
            ring,
            |at| [-0.5, 0.5].map(|side| rest + rotation * at_height(at - centre, side * DECK)),
            MaterialSlot::Asphalt,
        )
        .with_sides(|_| Face::Broken)
    })
}
