//! A stretch of tunnel, whose roof comes down fragment by fragment, with the ground over it.

use glam::DVec2;

use super::{
    fragments::{Fragment, scaled, split_into_fragments},
    section::WaySection,
};
use crate::{
    base::math::Random,
    procedural::structure::{convex, plan::Region},
    town::damage::{
        appearance::MaterialSlot,
        block::{Block, Face, at_height},
        route::{Clearance, Obstacle},
        state::{Damageable, State},
    },
};

/// The thickness of the floor, walls and roof, in metres.
const LINING: f64 = 0.4;
/// A portal's thickness, and how far it stands out from the lining, in metres.
const PORTAL: [f64; 2] = [0.7, 0.9];
/// The fraction of the tunnel's height that the heap under a hole gains per unit of damage.
const FILL_RATE: f64 = 1.3;

pub struct Tunnel<'a> {
    section: &'a WaySection,
    fragments: Vec<Fragment<'a>>,
    remaining: Clearance,
}

impl<'a> Tunnel<'a> {
    pub fn new(
        section: &'a WaySection,
        size: f64,
        centre: Option<DVec2>,
        mut random: Random,
    ) -> Self {
        Self {
            section,
            fragments: split_into_fragments(section, LINING, size, centre, &mut random),
            remaining: section.class.clearance,
        }
    }

    fn height(&self) -> f64 {
        self.section.class.clearance.height
    }

    /// The blocks that never fall.
    fn shell(&self) -> Vec<Block> {
        let (section, half) = (self.section, self.section.half_width() + LINING);
        let mut blocks = Vec::new();
        for (segment, start) in section.measured_segments() {
            blocks.extend(
                segment
                    .band([-half, half])
                    .map(|ring| segment.block(&ring, [-LINING, 0.0], MaterialSlot::Asphalt)),
            );
            blocks.extend(
                section
                    .sides(segment, start, LINING)
                    .iter()
                    .map(|ring| segment.block(ring, [0.0, self.height()], MaterialSlot::Concrete)),
            );
        }
        let (roof, wide) = (self.height() + LINING, half + PORTAL[1]);
        for end in (0..2).filter(|&end| section.ends[end].is_on_ground) {
            let (segment, span) = section.end_of(end, PORTAL[0]);
            let frame = [
                ([-wide, -half], [-LINING, roof]),
                ([half, wide], [-LINING, roof]),
                ([-wide, wide], [roof, roof + PORTAL[1]]),
            ];
            blocks.extend(frame.map(|(depths, heights)| {
                segment.block(
                    &segment.line.rectangle(span, depths),
                    heights,
                    MaterialSlot::Facade,
                )
            }));
        }
        blocks
    }

    /// The soil under a fragment's hole, with the fragment on top.
    fn heap(&self, fragment: &Fragment, damage: f64) -> Option<([Block; 2], Obstacle)> {
        let (Fragment { segment, ring, .. }, half) = (fragment, self.section.half_width());
        let filled = if fragment.is_in_cut && damage >= 1.0 {
            1.0
        } else {
            (LINING / self.height() + FILL_RATE * (damage - fragment.onset)).min(1.0)
        };
        let base = convex::intersection(
            &scaled(ring, 1.0 + 0.6 * filled),
            &segment.line.rectangle([-1e3, 1e3], [-half, half]),
        )?;
        let (centre, top, height) = (
            convex::centre(&base),
            0.55 + 0.45 * filled * filled,
            filled * self.height(),
        );
        let on_floor = |at: DVec2, y: f64| at_height(at, segment.height(at) + y);
        let soil = Block::new(
            &base,
            |at| {
                [
                    on_floor(at, 0.0),
                    on_floor(centre.lerp(at, top), height - LINING / 2.0),
                ]
            },
            MaterialSlot::Soil,
        );
        let slab = segment
            .block(
                &scaled(&base, top),
                [height - LINING / 2.0, height],
                MaterialSlot::Concrete,
            )
            .with_sides(|_| Face::Broken);
        Some((
            [soil, slab],
            self.section.obstacle(segment, base, self.height() - height),
        ))
    }
}

impl Damageable for Tunnel<'_> {
    fn state(&mut self, damage: f64) -> State {
        let mut state = State {
            standing: self.shell(),
            low_detail: self.shell(),
            ..State::default()
        };
        let (fallen, standing): (Vec<_>, Vec<_>) = self
            .fragments
            .iter()
            .partition(|fragment| damage >= fragment.onset);
        for Fragment { segment, ring, .. } in standing {
            let roof = segment.block(
                ring,
                [self.height(), self.height() + LINING],
                MaterialSlot::Concrete,
            );
            state
                .low_detail
                .push(roof.clone().with_sides(|_| Face::Hidden));
            state.standing.push(roof.with_sides(|_| Face::Broken));
        }
        let (heaps, obstacles): (Vec<_>, Vec<_>) = fallen
            .iter()
            .filter_map(|fragment| self.heap(fragment, damage))
            .unzip();
        state
            .low_detail
            .extend(heaps.iter().map(|heap| heap[0].clone()));
        state.add_heap(
            heaps.concat(),
            self.section
                .segments
                .iter()
                .flat_map(|segment| segment.heights)
                .fold(f64::MAX, f64::min),
        );
        self.remaining = self
            .remaining
            .reduced_by(self.section.class.clearance.width, &obstacles);
        state
            .features
            .push(self.section.route.feature(self.remaining));
        state
    }

    fn footprint(&self) -> Vec<Region> {
        self.section.footprint(LINING)
    }
}
