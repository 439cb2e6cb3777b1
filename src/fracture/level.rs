//! The first level of cells, for each kind of pattern.

use glam::DVec3;

use super::{
    FractureSettings, Kind, Plane, Progress,
    blocks::{self, Block},
    bricks,
    cells::Cells,
    glass,
    input::CutterInput,
    layout::Layout,
    refine,
    shape::{longest_axis, thinnest_axis},
    sites,
};
use crate::{base::math::Random, mesh::Bounds};

/// The inputs of the first level. Each attempt starts from the same random numbers.
pub struct Level<'a> {
    pub settings: &'a FractureSettings,
    pub input: &'a CutterInput<'a>,
    pub random: Random,
    pub progress: Progress<'a>,
}

impl Level<'_> {
    pub fn first(&self, wanted: usize) -> Layout {
        let (input, around) = (self.input, self.input.around());
        let grid = |counts| {
            self.cut(Cells::Grid {
                bounds: input.bounds,
                counts,
            })
        };
        let moved = |plane: &Plane| Plane {
            offset: -plane.height_of(input.origin),
            ..*plane
        };
        match self.settings.kind {
            Kind::Grid(counts) => grid(counts),
            Kind::Sites(ref sites) => self.voronoi(&Vec::from_iter(
                sites.iter().map(|site| site - input.origin),
            )),
            Kind::Planes(ref planes) => self.blocks(
                blocks::sliced(&Vec::from_iter(planes.iter().map(moved)), around),
                false,
            ),
            Kind::Bricks { size, .. } => self.blocks(bricks::courses(input, size), false),
            _ if wanted == 1 => grid([1; 3]),
            Kind::Concrete { chips } => self.concrete(wanted, chips),
            Kind::Glass { impact } if wanted > 2 => self.glass(wanted, impact),
            Kind::Wood { grain, stretch } => {
                let grain = grain.unwrap_or_else(|| longest_axis(input.solid));
                Layout::tuned(wanted, |count| {
                    self.blocks(
                        blocks::splinters(&self.sites(count), grain, stretch, around),
                        true,
                    )
                })
            }
            Kind::Slices { normal, tilt } => self.slices(
                wanted,
                normal.unwrap_or_else(|| longest_axis(input.solid)),
                tilt,
            ),
            _ => Layout::tuned(wanted, |count| self.voronoi(&self.sites(count))),
        }
    }

    fn cut(&self, cells: Cells) -> Layout {
        Layout::cut(self.input, cells, self.progress)
    }

    fn blocks(&self, blocks: Vec<Block>, interlock: bool) -> Layout {
        self.cut(Cells::Blocks { blocks, interlock })
    }

    fn voronoi(&self, sites: &[DVec3]) -> Layout {
        self.cut(Cells::voronoi(sites, self.input.bounds.diagonal()))
    }

    fn sites(&self, count: usize) -> Vec<DVec3> {
        let (density, input, seed) = (
            &self.settings.density,
            self.input,
            self.random.clone().next_u64(),
        );
        if density.is_even() {
            return sites::scatter(input, count, self.random.clone());
        }
        let chance = |point: DVec3| density.at(point + input.origin, input.bounds.diagonal(), seed);
        sites::scatter_unevenly(input, count, self.random.clone(), chance)
    }

    fn concrete(&self, wanted: usize, chips: f64) -> Layout {
        let lumps = ((1.0 - chips) * wanted as f64).round().max(2.0) as usize;
        let lumps = Layout::tuned(lumps, |count| self.voronoi(&self.sites(count)));
        let chipped = |count: usize| {
            let random = Random::named(self.random.clone().next_u64(), "chips");
            self.cut(refine::chipped(
                &lumps,
                count.saturating_sub(lumps.pieces.len()),
                self.input,
                random,
            ))
        };
        Layout::tuned(wanted, chipped)
    }

    /// A pane that the impact misses is struck near its middle.
    fn glass(&self, wanted: usize, impact: Option<DVec3>) -> Layout {
        let (normal, bounds, mut random) = (
            thinnest_axis(self.input.solid),
            self.input.bounds,
            self.random.clone(),
        );
        let on_pane = |point: DVec3| {
            bounds.centre() + (point - bounds.centre()).reject_from_normalized(normal)
        };
        let impact = impact.map(|point| on_pane(point - self.input.origin));
        let impact = impact.filter(|&point| self.input.around().contains(point));
        let panes = if impact.is_some() {
            vec![(bounds, Vec::new())]
        } else {
            glass::panes(bounds, normal, wanted)
        };
        let mut near_middle =
            |pane: Bounds| on_pane(pane.centre().lerp(random.in_box(pane.min, pane.max), 0.4));
        let impacts = Vec::from_iter(
            panes
                .iter()
                .map(|pane| impact.unwrap_or_else(|| near_middle(pane.0))),
        );
        Layout::tuned(wanted, |count| {
            let (mut random, mut blocks) = (random.clone(), Vec::new());
            for ((pane, walls), &impact) in panes.iter().zip(&impacts) {
                let shards = glass::shards(
                    count / panes.len(),
                    impact,
                    normal,
                    *pane,
                    Random::new(random.next_u64()),
                );
                blocks.extend(shards.iter().map(|shard| shard.with(walls.iter().copied())));
            }
            self.blocks(blocks, true)
        })
    }

    fn slices(&self, wanted: usize, normal: DVec3, tilt: f64) -> Layout {
        let centre = self.input.bounds.centre();
        let heights = self
            .input
            .bvh
            .triangles
            .iter()
            .flatten()
            .map(|at| (at - centre).dot(normal));
        let (low, high) = (
            heights.clone().fold(f64::MAX, f64::min),
            heights.fold(f64::MIN, f64::max),
        );
        let across =
            |corner: DVec3| 2.0 * (corner - centre).reject_from_normalized(normal).length();
        let breadth = self
            .input
            .around()
            .corners()
            .map(across)
            .into_iter()
            .fold(0.0, f64::max);
        Layout::tuned(wanted, |count| {
            let mut random = self.random.clone();
            // Planes that crossed would make cells by the cube of their number.
            let slope = tilt.tan().min(0.9 * (high - low) / count as f64 / breadth);
            let plane = |index: usize| {
                let lean = random.direction().reject_from_normalized(normal) * slope;
                let height = low + (high - low) * index as f64 / count as f64;
                Plane::through(centre + normal * height, (normal + lean).normalize())
            };
            self.blocks(
                blocks::sliced(&Vec::from_iter((1..count).map(plane)), self.input.around()),
                tilt > 0.0,
            )
        })
    }
}
