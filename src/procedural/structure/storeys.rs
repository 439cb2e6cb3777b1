//! Finds the roof of a building's skin, and the heights at which floors fit behind it.

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::plan::{Ring, contains, intersect, offset_outlines, region_area};
use crate::{
    base::math::median,
    mesh::{Bounds, TriangleBvh, soup::Mesh},
};

/// The closing radii in metres, for a wall that runs all round and for one with openings. An outline
/// bridges gaps of up to twice its radius.
const CLOSING_RADII: [f64; 2] = [0.01, 2.5];
/// What has less than this fraction of the plan's area is the tip of a roof.
pub const MIN_FLOOR_FRACTION: f64 = 0.05;
/// The skin is cut at so many heights in a storey. A slab lies within the last few below its top.
const STEPS: usize = 16;
const SLAB_STEPS: usize = 2;
/// The lowest and the highest storey, in steps.
const STOREY_STEPS: std::ops::RangeInclusive<usize> = 13..=26;
/// The roof's height is sampled at so many points along each side of the plan.
const ROOF_SAMPLES: u32 = 48;

pub struct Storey {
    /// The heights of its floor and of its ceiling's top, above the skin's base.
    pub levels: [f64; 2],
    pub ceiling: Vec<Ring>,
    /// What is inside the skin at all its heights.
    pub room: Vec<Ring>,
}

pub struct Skin<'a> {
    meshes: &'a [&'a Mesh],
    wall: f64,
    base: f64,
    /// Points of the plan, with the height of the roof over each.
    roof: Vec<(DVec2, f64)>,
    /// The plan's area for each of those points.
    cell: f64,
}

/// The skin at one height.
struct Section {
    /// Through the middle of the wall.
    outlines: Vec<Ring>,
    /// The area of the openings, recesses and open roof that a slab would show in.
    exposure: f64,
}

impl<'a> Skin<'a> {
    pub fn new(meshes: &'a [&'a Mesh], bounds: Bounds, wall: f64) -> Self {
        let bvh = TriangleBvh::new(meshes.iter().flat_map(|own| own.all_corners()).collect());
        let cell = bounds.size().xz() / f64::from(ROOF_SAMPLES);
        let sample = |index: u32| {
            let place = DVec2::new((index % ROOF_SAMPLES).into(), (index / ROOF_SAMPLES).into());
            let (at, mut top) = (bounds.min.xz() + (place + 0.5) * cell, 0.0_f64);
            bvh.cast(
                DVec3::new(at.x, bounds.min.y, at.y),
                1,
                1.0,
                |_, height, _| top = top.max(height),
            );
            (at, top)
        };
        let roof = (0..ROOF_SAMPLES.pow(2)).map(sample);
        Self {
            meshes,
            wall,
            base: bounds.min.y,
            // What is lower is the ground floor of a building with no roof.
            roof: roof.filter(|own| own.1 > 2.0 * wall).collect(),
            cell: cell.element_product(),
        }
    }

    /// The height of the top storey's roof, leaving out parapets, chimneys and what else stands on it.
    pub fn roof_height(&self, storey_height: f64) -> Option<f64> {
        let mut heights = Vec::from_iter(self.roof.iter().map(|own| own.1));
        heights.sort_by(|a, b| b.total_cmp(a));
        let high = *heights.get((MIN_FLOOR_FRACTION * heights.len() as f64) as usize)?;
        median(
            heights
                .into_iter()
                .filter(|&own| own > high - 0.8 * storey_height),
        )
    }

    fn section(&self, level: f64) -> Section {
        let rings = Vec::from_iter(
            self.meshes
                .iter()
                .flat_map(|own| own.section(self.base + level)),
        );
        let [tight, bridged] = CLOSING_RADII.map(|radius| match rings.is_empty() {
            true => Vec::new(),
            false => offset_outlines(&offset_outlines(&rings, radius), -radius - 0.5 * self.wall),
        });
        let [tight_area, bridged_area] = [&tight, &bridged].map(|own| region_area(own));
        let outlines = if tight_area > 0.5 * bridged_area {
            tight
        } else {
            bridged
        };
        let is_open = |own: &&(DVec2, f64)| own.1 < level && contains(&outlines, own.0);
        Section {
            exposure: bridged_area - tight_area
                + self.cell * self.roof.iter().filter(is_open).count() as f64,
            outlines,
        }
    }

    /// About `count` storeys up to `top`, with their slabs where the wall is plain.
    pub fn storeys(&self, top: f64, count: usize) -> Vec<Storey> {
        let last = count * STEPS;
        let level = |step: usize| top * step as f64 / last as f64;
        let sections: Vec<Section> = ((0..=last).into_par_iter())
            .map(|step| self.section(level(step)))
            .collect();
        let exposure = |step: usize| {
            let own = sections[step.saturating_sub(SLAB_STEPS)..=step].iter();
            own.map(|own| own.exposure).fold(0.0, f64::max)
        };
        // Exposure counts against the usual amount at a window, up to one storey's worth.
        let least = (1..last).map(exposure).fold(f64::MAX, f64::min);
        let usual = median(
            (1..last)
                .map(|step| exposure(step) - least)
                .filter(|&own| own > 0.01),
        );
        // The cheapest way to each height, and the floor below it, by dynamic programming.
        let mut best = vec![(f64::INFINITY, 0); last + 1];
        best[0].0 = 0.0;
        for step in 1..=last {
            let shown = usual.map_or(0.0, |usual| ((exposure(step) - least) / usual).min(4.0));
            for rise in STOREY_STEPS.filter(|&rise| rise <= step) {
                let cost = best[step - rise].0 + shown + (rise as f64 / STEPS as f64 - 1.0).powi(2);
                if cost < best[step].0 {
                    best[step] = (cost, step - rise);
                }
            }
        }
        let mut steps = Vec::from_iter(std::iter::successors(Some(last), |&step| {
            (step > 0).then(|| best[step].1)
        }));
        steps.reverse();
        let within = |low: usize, high: usize| {
            let common = |rings: Vec<Ring>, own: &Section| match rings.is_empty()
                || own.outlines.is_empty()
            {
                true => Vec::new(),
                false => Vec::from_iter(
                    intersect(&rings, &own.outlines)
                        .into_iter()
                        .filter_map(|own| own.into_iter().next()),
                ),
            };
            sections[low..high]
                .iter()
                .fold(sections[high].outlines.clone(), common)
        };
        let storey = |ends: &[usize]| Storey {
            levels: [level(ends[0]), level(ends[1])],
            ceiling: within(ends[1] - SLAB_STEPS, ends[1]),
            room: within(ends[0] + 1, ends[1]),
        };
        steps.par_windows(2).map(storey).collect()
    }
}
