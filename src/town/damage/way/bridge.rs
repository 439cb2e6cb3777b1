//! A span, whose deck falls fragment by fragment.

use glam::{DQuat, DVec2};
use serde_json::json;

use super::{
    strip::Strip,
    web::{Fragment, weave},
};
use crate::{
    base::math::Random,
    procedural::structure::{convex, plan::Region},
    town::damage::{
        block::{Block, Face, lifted},
        looks::Stuff,
        route::Clearance,
        state::{Mark, Ruin, State, obstacle_between},
    },
};

const DECK: f64 = 0.6;
/// Its thickness and height.
const PARAPET: [f64; 2] = [0.25, 1.0];
/// Each span has half of the pier at each of its ends.
const HALF_PIER: f64 = 0.6;
/// Under a lower deck, fragments go missing rather than lie there.
const MIN_DROP: f64 = 1.5;

pub struct Bridge<'a> {
    strip: &'a Strip,
    fragments: Vec<Fragment<'a>>,
    left: Clearance,
}

impl<'a> Bridge<'a> {
    pub fn new(strip: &'a Strip, size: f64, centre: Option<DVec2>, mut random: Random) -> Self {
        Self {
            strip,
            fragments: weave(strip, PARAPET[0], size, centre, &mut random),
            left: strip.class.clearance,
        }
    }

    fn add_piers(&self, state: &mut State) {
        let half = 0.6 * self.strip.half_width();
        for end in (0..2).filter(|&end| !self.strip.ends[end].is_over_road) {
            let (leg, span) = self.strip.end_of(end, HALF_PIER);
            let ring = leg.line.rectangle(span, [-half, half]);
            let foot = leg.grounds[end] - DECK;
            if leg.heights[end] - leg.grounds[end] > DECK + 0.3
                && ring.iter().all(|&at| leg.height(at) - DECK > foot)
            {
                state.standing.push(Block::new(
                    &ring,
                    |at| [lifted(at, foot), lifted(at, leg.height(at) - DECK)],
                    Stuff::Concrete,
                ));
                let properties = obstacle_between(foot, leg.heights[end] - DECK);
                state
                    .marks
                    .extend(Mark::areas("pier", &[ring], &properties));
            }
        }
    }
}

impl Ruin for Bridge<'_> {
    fn state(&mut self, damage: f64) -> State {
        let (mut state, strip) = (State::default(), self.strip);
        self.add_piers(&mut state);
        state.low.extend_from_slice(&state.standing);
        let (fallen, standing): (Vec<_>, Vec<_>) = self
            .fragments
            .iter()
            .partition(|fragment| damage >= fragment.onset);
        for Fragment {
            leg, start, ring, ..
        } in standing
        {
            let deck = leg.block(ring, [-DECK, 0.0], Stuff::Asphalt);
            state.low.push(deck.clone().with_sides(|_| Face::Hidden));
            state.standing.push(deck.with_sides(|_| Face::Broken));
            let parapets = strip
                .sides(leg, *start, PARAPET[0])
                .into_iter()
                .filter_map(|side| convex::common(ring, &side));
            state
                .standing
                .extend(parapets.map(|ring| leg.block(&ring, [0.0, PARAPET[1]], Stuff::Concrete)));
        }
        let ground = strip
            .legs
            .iter()
            .flat_map(|leg| leg.grounds)
            .fold(f64::MAX, f64::min);
        state.add_heap(
            fallen
                .iter()
                .filter_map(|fragment| dropped(fragment))
                .collect(),
            ground,
        );
        let rings = Vec::from_iter(fallen.iter().map(|fragment| fragment.ring.clone()));
        state
            .marks
            .extend(Mark::areas("gap", &rings, &json!({ "obstacle": true })));
        let gaps = Vec::from_iter(
            fallen
                .iter()
                .map(|fragment| strip.obstacle(fragment.leg, fragment.ring.clone(), 0.0)),
        );
        self.left = self.left.among(strip.class.clearance.width, &gaps);
        state.marks.push(strip.route.mark(self.left));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        self.strip.footprint(PARAPET[0])
    }
}

/// Where it lies on the ground, unless it is missing.
fn dropped(
    Fragment {
        leg, ring, seed, ..
    }: &Fragment,
) -> Option<Block> {
    let (mut random, centre) = (Random::new(*seed), convex::centre(ring));
    let turn = DQuat::from_axis_angle(random.direction(), 0.15 + 0.45 * random.unit());
    let rest = lifted(
        centre + 0.5 * (DVec2::new(random.unit(), random.unit()) - 0.5),
        leg.ground(centre) + 0.15 + 0.25 * random.unit(),
    );
    let lies = random.unit() < 0.75 && leg.height(centre) - leg.ground(centre) > MIN_DROP;
    lies.then(|| {
        Block::new(
            ring,
            |at| [-0.5, 0.5].map(|side| rest + turn * lifted(at - centre, side * DECK)),
            Stuff::Asphalt,
        )
        .with_sides(|_| Face::Broken)
    })
}
