//! Random points spread through a solid, however thin or hollow.

use glam::DVec3;
use rayon::prelude::*;

use super::input::CutterInput;
use crate::{base::math::Random, mesh::area_normal};

const TRIES: usize = 48;
const MAX_REJECTIONS: usize = 20_000;

/// Uniform sites, by rejection sampling. A shorter list from the same stream is the start of a
/// longer one.
pub fn scatter(input: &CutterInput, count: usize, mut random: Random) -> Vec<DVec3> {
    let chords = Chords::new(input);
    let site = |seed: u64| {
        let mut random = Random::new(seed);
        let mut samples = (0..TRIES).map(|_| random.in_box(input.bounds.min, input.bounds.max));
        let hit = samples.find(|&point| !input.bodies_at(point).is_empty());
        hit.unwrap_or_else(|| chords.sample(&mut random))
    };
    let seeds: Vec<u64> = (0..count).map(|_| random.next_u64()).collect();
    seeds.into_par_iter().map(site).collect()
}

/// Like `scatter`, but a point is kept with the `chance` that it has.
pub fn scatter_unevenly(
    input: &CutterInput,
    count: usize,
    mut random: Random,
    chance: impl Fn(DVec3) -> f64 + Sync,
) -> Vec<DVec3> {
    let chords = Chords::new(input);
    let fills_box =
        input.solid.volume() * TRIES as f64 > 4.0 * input.bounds.size().element_product();
    let site = |seed: u64| {
        let mut random = Random::new(seed);
        let attempt = |_| {
            let point = match fills_box {
                true => random.in_box(input.bounds.min, input.bounds.max),
                false => chords.sample(&mut random),
            };
            let is_kept = random.unit() < chance(point);
            (is_kept && !(fills_box && input.bodies_at(point).is_empty())).then_some(point)
        };
        let found = (0..MAX_REJECTIONS).find_map(attempt);
        found.unwrap_or_else(|| chords.sample(&mut random))
    };
    let seeds: Vec<u64> = (0..count).map(|_| random.next_u64()).collect();
    seeds.into_par_iter().map(site).collect()
}

/// Finds points by walking inward from the surface, for solids that fill little of their box.
struct Chords<'a> {
    input: &'a CutterInput<'a>,
    /// The cumulative area of the triangles, up to and including each one.
    areas: Vec<f64>,
    /// A chord of this length is always taken, and a shorter one in proportion.
    long: f64,
}

impl<'a> Chords<'a> {
    fn new(input: &'a CutterInput) -> Self {
        let mut total = 0.0;
        let running_total = |&corners: &[DVec3; 3]| {
            total += area_normal(corners).length();
            total
        };
        let areas = input.bvh.triangles.iter().map(running_total).collect();
        let mean_chord = 4.0 * input.solid.volume() / total;
        Self {
            input,
            areas,
            long: 3.0 * mean_chord,
        }
    }

    fn sample(&self, random: &mut Random) -> DVec3 {
        let mut point = DVec3::ZERO;
        for _ in 0..TRIES {
            let (start, chord) = self.chord(random);
            point = start + chord * random.unit();
            if random.unit() * self.long < chord.length() {
                break;
            }
        }
        point
    }

    fn chord(&self, random: &mut Random) -> (DVec3, DVec3) {
        let last = self.areas.len() - 1;
        let target = random.unit() * self.areas[last];
        let triangle = self.areas.partition_point(|&area| area <= target).min(last);
        let [a, b, c] = self.input.bvh.triangles[triangle];
        let start = a.lerp(b.lerp(c, random.unit()), random.unit().sqrt());
        let normal = area_normal([a, b, c]);
        let axis = normal.abs().max_position();
        let (sign, mut length) = (-normal[axis].signum(), f64::MAX);
        self.input
            .bvh
            .cast(start, axis, sign, |_, distance, leaves| {
                if leaves {
                    length = length.min(distance);
                }
            });
        let length = if length < f64::MAX { length } else { 0.0 };
        (start, DVec3::AXES[axis] * (sign * length))
    }
}
