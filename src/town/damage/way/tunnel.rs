//! A stretch of tunnel, whose roof comes down fragment by fragment, with the ground over it.

use glam::DVec2;

use super::{
    strip::Strip,
    web::{Fragment, scaled, weave},
};
use crate::{
    base::math::Random,
    procedural::structure::{convex, plan::Region},
    town::damage::{
        block::{Block, Face, lifted},
        looks::Stuff,
        route::{Clearance, Obstacle},
        state::{Ruin, State},
    },
};

/// Of its floor, walls and roof.
const LINING: f64 = 0.4;
/// How thick a portal is, and how far it stands out from the lining.
const PORTAL: [f64; 2] = [0.7, 0.9];
/// The share of its height that the heap under a hole gains as damage goes from 0 to 1.
const POURING: f64 = 1.3;

pub struct Tunnel<'a> {
    strip: &'a Strip,
    fragments: Vec<Fragment<'a>>,
    left: Clearance,
}

impl<'a> Tunnel<'a> {
    pub fn new(strip: &'a Strip, size: f64, centre: Option<DVec2>, mut random: Random) -> Self {
        Self {
            strip,
            fragments: weave(strip, LINING, size, centre, &mut random),
            left: strip.class.clearance,
        }
    }

    fn height(&self) -> f64 {
        self.strip.class.clearance.height
    }

    /// What never falls.
    fn shell(&self) -> Vec<Block> {
        let (strip, half) = (self.strip, self.strip.half_width() + LINING);
        let mut blocks = Vec::new();
        for (leg, start) in strip.measured_legs() {
            blocks.extend(
                leg.band([-half, half])
                    .map(|ring| leg.block(&ring, [-LINING, 0.0], Stuff::Asphalt)),
            );
            blocks.extend(
                strip
                    .sides(leg, start, LINING)
                    .iter()
                    .map(|ring| leg.block(ring, [0.0, self.height()], Stuff::Concrete)),
            );
        }
        let (roof, wide) = (self.height() + LINING, half + PORTAL[1]);
        for end in (0..2).filter(|&end| strip.ends[end].is_on_ground) {
            let (leg, span) = strip.end_of(end, PORTAL[0]);
            let frame = [
                ([-wide, -half], [-LINING, roof]),
                ([half, wide], [-LINING, roof]),
                ([-wide, wide], [roof, roof + PORTAL[1]]),
            ];
            blocks.extend(frame.map(|(depths, heights)| {
                leg.block(&leg.line.rectangle(span, depths), heights, Stuff::Facade)
            }));
        }
        blocks
    }

    /// The soil under its hole, with the fragment on top.
    fn heap(&self, fragment: &Fragment, damage: f64) -> Option<([Block; 2], Obstacle)> {
        let (Fragment { leg, ring, .. }, half) = (fragment, self.strip.half_width());
        let filled = if fragment.is_in_cut && damage >= 1.0 {
            1.0
        } else {
            (LINING / self.height() + POURING * (damage - fragment.onset)).min(1.0)
        };
        let base = convex::common(
            &scaled(ring, 1.0 + 0.6 * filled),
            &leg.line.rectangle([-1e3, 1e3], [-half, half]),
        )?;
        let (centre, top, height) = (
            convex::centre(&base),
            0.55 + 0.45 * filled * filled,
            filled * self.height(),
        );
        let on_floor = |at: DVec2, y: f64| lifted(at, leg.height(at) + y);
        let soil = Block::new(
            &base,
            |at| {
                [
                    on_floor(at, 0.0),
                    on_floor(centre.lerp(at, top), height - LINING / 2.0),
                ]
            },
            Stuff::Soil,
        );
        let slab = leg
            .block(
                &scaled(&base, top),
                [height - LINING / 2.0, height],
                Stuff::Concrete,
            )
            .with_sides(|_| Face::Broken);
        Some((
            [soil, slab],
            self.strip.obstacle(leg, base, self.height() - height),
        ))
    }
}

impl Ruin for Tunnel<'_> {
    fn state(&mut self, damage: f64) -> State {
        let mut state = State {
            standing: self.shell(),
            low: self.shell(),
            ..State::default()
        };
        let (fallen, standing): (Vec<_>, Vec<_>) = self
            .fragments
            .iter()
            .partition(|fragment| damage >= fragment.onset);
        for Fragment { leg, ring, .. } in standing {
            let roof = leg.block(
                ring,
                [self.height(), self.height() + LINING],
                Stuff::Concrete,
            );
            state.low.push(roof.clone().with_sides(|_| Face::Hidden));
            state.standing.push(roof.with_sides(|_| Face::Broken));
        }
        let (heaps, obstacles): (Vec<_>, Vec<_>) = fallen
            .iter()
            .filter_map(|fragment| self.heap(fragment, damage))
            .unzip();
        state.low.extend(heaps.iter().map(|heap| heap[0].clone()));
        state.add_heap(
            heaps.concat(),
            self.strip
                .legs
                .iter()
                .flat_map(|leg| leg.heights)
                .fold(f64::MAX, f64::min),
        );
        self.left = self
            .left
            .among(self.strip.class.clearance.width, &obstacles);
        state.marks.push(self.strip.route.mark(self.left));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        self.strip.footprint(LINING)
    }
}
