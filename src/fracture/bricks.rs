//! Level courses of bricks in running bond, which follow the faces of any wall.
//!
//! In each course, sites are laid along the outline of the solid's section, and then behind those.
//! The bricks are their Voronoi cells.

use std::collections::HashMap;

use glam::{DVec2, DVec3, I64Vec2, Vec3Swizzles};
use rayon::prelude::*;

use super::{
    blocks::{self, Block},
    input::CutterInput,
    polyhedron::Plane,
};

/// The cosine of the sharpest turn that a run of bricks follows.
const CORNER_COSINE: f64 = 0.85;
/// A site keeps others this many lengths away along its wall, and this many depths across it.
const SITE_SPACING: DVec2 = DVec2::new(0.7, 1.5);

/// `size` is a brick's length, height and depth. The courses are fitted to the solid's height.
pub fn courses(input: &CutterInput, size: DVec3) -> Vec<Block> {
    let bounds = input.bounds;
    let count = (bounds.size().y / size.y).round().max(1.0) as usize;
    let level = |course: f64| bounds.min.y + bounds.size().y * course / count as f64;
    let course = |index: usize| {
        let mut course = Course {
            brick: size.xz(),
            is_odd: index % 2 == 1,
            sites: HashMap::new(),
            order: Vec::new(),
        };
        let middle = level(index as f64 + 0.5);
        let mut rings = input.solid.mesh().section(middle + input.origin.y);
        rings
            .iter_mut()
            .flatten()
            .for_each(|at| *at -= input.origin.xz());
        course.lay_faces(&rings);
        let lifted = |at: DVec2| DVec3::new(at.x, middle, at.y);
        course.lay_core([bounds.min.xz(), bounds.max.xz()], |at| {
            !input.bodies_at(lifted(at)).is_empty()
        });
        let sites = Vec::from_iter(course.order.iter().copied().map(lifted));
        let bricks = if sites.is_empty() {
            vec![Block::default()]
        } else {
            blocks::voronoi(&sites, input.around())
        };
        let beds = [
            (index > 0, index, -1.0),
            (index + 1 < count, index + 1, 1.0),
        ];
        let beds = beds.into_iter().filter(|bed| bed.0);
        let beds = beds
            .map(move |(_, at, side)| Plane::through(DVec3::Y * level(at as f64), DVec3::Y * side));
        bricks
            .into_iter()
            .map(move |brick| brick.with(beds.clone()))
    };
    let mut bricks: Vec<Block> = (0..count).into_par_iter().flat_map_iter(course).collect();
    bricks
        .iter_mut()
        .zip(0..)
        .for_each(|(brick, family)| brick.family = family);
    bricks
}

struct Course {
    /// A brick's length and depth.
    brick: DVec2,
    is_odd: bool,
    /// The sites in each square of a hash grid, each with the direction of its wall.
    sites: HashMap<I64Vec2, Vec<[DVec2; 2]>>,
    order: Vec<DVec2>,
}

impl Course {
    /// Lays long runs first, so that they decide the bond at corners and reveals.
    fn lay_faces(&mut self, rings: &[Vec<DVec2>]) {
        let mut runs = Vec::from_iter(rings.iter().flat_map(|ring| runs_of(ring)));
        runs.sort_by_cached_key(|run| -(length(run) / self.brick.x * 10.0).round() as i64);
        runs.iter_mut().for_each(|run| self.lay_run(run));
    }

    /// A straight run takes its joints from the coordinates, so that openings do not shift them.
    fn lay_run(&mut self, run: &mut [DVec2]) {
        let (whole, forward) = (length(run), DVec2::new(1.0, 0.37));
        if (run[run.len() - 1] - run[0]).dot(forward) < 0.0 {
            run.reverse();
        }
        let (along, span) = (run[run.len() - 1] - run[0]).normalize_and_length();
        let (pitch, start) = match span {
            0.0 => (whole / (whole / self.brick.x).round().max(3.0), 0.0),
            _ if span > 0.9999 * whole => (self.brick.x, run[0].dot(along)),
            _ => (self.brick.x, 0.0),
        };
        let mut next = (if self.is_odd { 0.0 } else { 0.5 * pitch } - start + 1e-6 * pitch)
            .rem_euclid(pitch)
            - 1e-6 * pitch;
        for side in run.windows(2) {
            let (along, length) = (side[1] - side[0]).normalize_and_length();
            while next < length + 1e-6 * pitch {
                self.add(side[0] + along * next, along);
                next += pitch;
            }
            next -= length;
        }
    }

    fn lay_core(&mut self, [min, max]: [DVec2; 2], is_inside: impl Fn(DVec2) -> bool) {
        let shift = DVec2::new(if self.is_odd { 0.0 } else { 0.5 }, 0.0);
        let step = self.brick * DVec2::new(1.0, 2.0);
        let (first, last) = (
            (min / step).floor().as_i64vec2(),
            (max / step).ceil().as_i64vec2(),
        );
        for (x, z) in (first.y..=last.y).flat_map(|z| (first.x..=last.x).map(move |x| (x, z))) {
            let at = (I64Vec2::new(x, z).as_dvec2() + shift) * step;
            if is_inside(at) {
                self.add(at, DVec2::X);
            }
        }
    }

    fn add(&mut self, at: DVec2, along: DVec2) {
        let room = SITE_SPACING * self.brick;
        let square = (at / room.length()).floor().as_i64vec2();
        let around = (0..9).filter_map(|index| {
            self.sites
                .get(&(square + I64Vec2::new(index % 3 - 1, index / 3 - 1)))
        });
        let is_near = |&[site, wall]: &[DVec2; 2]| {
            (at - site).dot(wall).abs() < room.x && (at - site).perp_dot(wall).abs() < room.y
        };
        if !around.flatten().any(is_near) {
            self.sites.entry(square).or_default().push([at, along]);
            self.order.push(at);
        }
    }
}

fn length(run: &[DVec2]) -> f64 {
    run.windows(2).map(|side| side[0].distance(side[1])).sum()
}

/// Splits a ring at its corners. A ring with none starts and ends at its least X.
fn runs_of(ring: &[DVec2]) -> Vec<Vec<DVec2>> {
    let least = 1e-7 * length(ring);
    let mut ring = ring.to_vec();
    ring.dedup_by(|a, b| a.distance(*b) <= least);
    if ring[0].distance(ring[ring.len() - 1]) <= least {
        ring.pop();
    }
    let count = ring.len();
    let heading = |from: usize| (ring[(from + 1) % count] - ring[from % count]).normalize_or_zero();
    let mut cuts = Vec::from_iter(
        (0..count).filter(|&at| heading(at + count - 1).dot(heading(at)) < CORNER_COSINE),
    );
    if cuts.is_empty() {
        cuts.extend((0..count).min_by(|&a, &b| ring[a].x.total_cmp(&ring[b].x)));
    }
    cuts.extend(cuts.first().map(|first| first + count));
    cuts.windows(2)
        .map(|ends| (ends[0]..=ends[1]).map(|at| ring[at % count]).collect())
        .collect()
}
