//! A damaged wall: its holes, and its ragged top. Points in it are measured along the wall and up.

use glam::{DVec2, dvec2};

use super::{
    appearance::MaterialSlot,
    block::{Block, Face, at_height},
    noise::Noise,
};
use crate::{
    base::math::Random,
    procedural::structure::{
        Wall, convex,
        plan::{Ring, area, extent, rectangle},
        span::{self, Span},
    },
};

/// The greatest spacing of the corners of a ragged top, in metres.
const TOP_SPACING: f64 = 1.1;
/// The wall over a hole falls if it is fewer metres high than this.
const MIN_LINTEL: f64 = 0.15;
/// The height that even a razed wall keeps, in metres.
const STUMP: f64 = 0.12;
/// A wall is destroyed once less than this fraction of its height is left, on average.
const DESTROYED_BELOW: f64 = 0.5;
/// Rubble along a wall is at most this many metres high, so that it can be walked over.
const RUBBLE_HEIGHT: f64 = 0.5;

pub struct DamagedWall<'a> {
    pub wall: &'a Wall,
    pub level: f64,
    pub height: f64,
    /// The holes are convex, and lie side by side.
    pub holes: Vec<Ring>,
    /// The profile of the top from end to end, if the wall is cut down.
    pub top: Option<Vec<DVec2>>,
}

/// Noise from -0.5 to 0.5 over the plan, so that walls that meet agree on it.
pub fn raggedness(noise: Noise, at: DVec2) -> f64 {
    0.45 * noise.at(at / 6.0) + 0.2 * noise.at(at / 2.0 + 17.0) + 0.35 * noise.at(at * 5.0) - 0.5
}

pub fn wall_footprint(wall: &Wall) -> Ring {
    let line = wall.line();
    line.rectangle(
        [0.0, line.length],
        [-0.5, 0.5].map(|side| side * wall.thickness),
    )
}

pub fn span_of(ring: &[DVec2]) -> Span {
    extent(ring.iter().copied()).map(|corner| corner.x)
}

impl DamagedWall<'_> {
    /// Keeps the `fraction` of the height that is given for each point of the plan. The corners'
    /// positions do not depend on it, so a lower top lies wholly under a higher one.
    pub fn cut_down(&mut self, fraction: impl Fn(DVec2) -> f64) {
        let line = self.wall.line();
        let steps = (line.length / TOP_SPACING).ceil();
        let corner = |step: u32| {
            let along = line.length * f64::from(step) / steps;
            dvec2(
                along,
                (self.height * fraction(line.at(along, 0.0)))
                    .max(STUMP)
                    .min(self.height),
            )
        };
        self.top = Some((0..=steps as u32).map(corner).collect());
        for index in 0..self.holes.len() {
            let [min, max] = extent(self.holes[index].iter().copied());
            if self.min_height([min.x, max.x]) < (max.y + MIN_LINTEL).min(self.height) {
                self.holes[index] = rectangle(min, max.with_y(self.height + 1.0));
            }
        }
    }

    /// Levels the wall to a stump that lies under any top.
    pub fn raze(&mut self) {
        self.cut_down(|_| 0.0);
    }

    /// The lowest height of the top over a span, ignoring holes.
    pub fn min_height(&self, [from, to]: Span) -> f64 {
        let Some(top) = &self.top else {
            return self.height;
        };
        let sides = top
            .array_windows()
            .filter(|[a, b]| b.x >= from && a.x <= to);
        let ends = sides.flat_map(|&[a, b]| {
            [from, to].map(|x| a.lerp(b, ((x - a.x) / (b.x - a.x)).clamp(0.0, 1.0)).y)
        });
        ends.fold(self.height, f64::min)
    }

    fn mean_height(&self) -> f64 {
        self.top.as_ref().map_or(self.height, |top| {
            top.iter().map(|corner| corner.y).sum::<f64>() / top.len() as f64
        })
    }

    pub fn is_destroyed(&self) -> bool {
        self.mean_height() < DESTROYED_BELOW * self.height
    }

    /// The stretches that have no hole.
    pub fn solid(&self) -> Vec<Span> {
        span::gaps(
            [0.0, self.wall.line().length],
            self.holes.iter().map(|hole| span_of(hole)),
        )
    }

    fn rings(&self) -> Vec<Ring> {
        let whole = [
            dvec2(0.0, self.height),
            dvec2(self.wall.line().length, self.height),
        ];
        let mut top = self.top.clone().unwrap_or(whole.to_vec());
        // Level stretches need no corners between.
        let is_needed = |index: usize| {
            index == 0
                || index + 1 == top.len()
                || top[index - 1].y != top[index].y
                || top[index + 1].y != top[index].y
        };
        top = (0..top.len())
            .filter(|&index| is_needed(index))
            .map(|index| top[index])
            .collect();
        let strips = top
            .array_windows()
            .map(|&[a, b]| vec![a.with_y(0.0), b.with_y(0.0), b, a]);
        self.holes
            .iter()
            .fold(strips.collect(), |rings: Vec<Ring>, hole| {
                rings
                    .into_iter()
                    .flat_map(|ring| convex::difference(ring, hole))
                    .collect()
            })
    }

    pub fn blocks(&self, material_slot: MaterialSlot) -> Vec<Block> {
        let (length, spans) = (
            self.wall.line().length,
            Vec::from_iter(self.holes.iter().map(|hole| span_of(hole))),
        );
        let hole_at = |x: f64| {
            spans
                .iter()
                .position(|span| (span[0]..span[1]).contains(&x))
        };
        let block = |ring: Ring| {
            let face = |side: usize| {
                let [a, b] = [ring[side], ring[(side + 1) % ring.len()]];
                let (is_upright, is_level) = ((a.x - b.x).abs() < 1e-6, (a.y - b.y).abs() < 1e-6);
                let is_jamb = || {
                    hole_at(a.x + 1e-3 * (b.y - a.y).signum()).is_some()
                        && hole_at(convex::centre(&ring).x).is_none()
                };
                let is_end = a.x < 1e-6 || a.x > length - 1e-6;
                let is_covered = a.y < 1e-6 || (self.top.is_none() && a.y > self.height - 1e-6);
                match (is_upright, is_level) {
                    (true, _) if !is_end && !is_jamb() => Face::Hidden,
                    (_, true) if is_covered => Face::Hidden,
                    (false, false) => Face::Broken,
                    _ => Face::Finished,
                }
            };
            Block::new(
                &ring,
                self.wall.sheet(self.level, self.wall.thickness),
                material_slot,
            )
            .with_sides(face)
        };
        self.rings().into_iter().map(block).collect()
    }

    /// One block with no holes, for the low-detail mesh.
    pub fn low_detail(&self) -> Block {
        let ring = rectangle(
            DVec2::ZERO,
            dvec2(self.wall.line().length, self.mean_height()),
        );
        Block::new(
            &ring,
            self.wall.sheet(self.level, self.wall.thickness),
            MaterialSlot::Facade,
        )
    }

    /// A bank of rubble along the wall, which reaches to these depths, and then the chunks on it.
    pub fn rubble(
        &self,
        [right, left]: [f64; 2],
        material_slot: MaterialSlot,
        random: &mut Random,
    ) -> Vec<Block> {
        let line = self.wall.line();
        let mut corner =
            |x: f64, depth: f64| line.at(line.length * x, depth * (0.75 + 0.25 * random.unit()));
        let corners = [
            corner(0.0, 0.5 * right),
            corner(0.4, right),
            corner(1.0, 0.5 * right),
            corner(1.0, 0.5 * left),
            corner(0.6, left),
            corner(0.0, 0.5 * left),
        ];
        let base = convex::hull(corners);
        let height = RUBBLE_HEIGHT * (0.5 + 0.3 * random.unit());
        let mut blocks = vec![Block::mound(
            &base,
            convex::centre(&base),
            0.45,
            [self.level, height],
            MaterialSlot::Rubble,
        )];
        let radius = (0.4 * (left - right)).min(0.4).min(line.length / 4.0);
        for _ in 0..(area(&base) / 3.0).round().min(8.0) as u32 * u32::from(radius > 0.15) {
            let at = line.at(
                line.length * (0.25 + 0.5 * random.unit()),
                right.midpoint(left) + (left - right - 2.0 * radius) * 0.7 * (random.unit() - 0.5),
            );
            blocks.push(Block::chunk(
                at_height(at, self.level + height.min(RUBBLE_HEIGHT - 0.6 * radius)),
                radius,
                material_slot,
                random,
            ));
        }
        blocks
    }
}
