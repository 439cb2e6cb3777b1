//! Shares a tree's mesh out among its segments, so that it can bend and part.
//!
//! Each takes the surface that is nearest to it. Where that cuts through wood, both sides are
//! capped. A leaf, or any other small shell, stays whole.

use std::collections::{BTreeMap, HashMap};

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::skeleton::Segment;
use crate::{
    base::math::median,
    mesh::{
        Bounds, nearest_on_segment,
        soup::{Mesh, Triangle},
        weld::{position_key, same_positions},
    },
};

/// In lengths of a typical segment: the widest shell that stays whole, and the longest edge.
const LEAF: f64 = 1.5;
const EDGE: f64 = 0.4;

#[derive(Clone, Copy)]
struct Corner {
    at: DVec3,
    normal: Vec3,
    uv: Vec2,
}

/// What one segment has so far.
#[derive(Clone, Default)]
struct Share {
    mesh: Mesh,
    numbers: HashMap<[u64; 3], u32>,
    /// The edges that cuts made, the other way round: from each corner to the next, with a material.
    rims: BTreeMap<u32, (u32, u32)>,
}

struct Cutter<'a> {
    segments: &'a [Segment],
    longest: f64,
    shares: Vec<Share>,
}

/// For each segment, its triangles, and how many of the last are caps.
pub fn divide(mesh: &Mesh, segments: &[Segment]) -> Vec<(Mesh, usize)> {
    let length = median(segments.iter().map(Segment::length)).unwrap_or(1.0);
    let mut cutter = Cutter {
        segments,
        longest: EDGE * length,
        shares: vec![Share::default(); segments.len()],
    };
    let (shell_of, bounds) = shells(mesh);
    let whole = |bounds: &Bounds| {
        (bounds.size().max_element() < LEAF * length).then(|| cutter.owner(bounds.centre()))
    };
    let owners: Vec<_> = bounds.par_iter().map(whole).collect();
    for triangle in &mesh.triangles {
        let corners = [0, 1, 2].map(|corner| Corner {
            at: mesh.positions[triangle.vertices[corner] as usize],
            normal: triangle.normals[corner],
            uv: triangle.uvs[corner],
        });
        match owners[shell_of[triangle.vertices[0] as usize] as usize] {
            Some(owner) => cutter.shares[owner].add(&corners, triangle.material),
            None => cutter.halve(corners, triangle.material),
        }
    }
    cutter.shares.into_iter().map(Share::capped).collect()
}

/// Each position's shell, and the bounds of each shell.
fn shells(mesh: &Mesh) -> (Vec<u32>, Vec<Bounds>) {
    let mut sets = same_positions(&mesh.positions);
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.vertices) {
        sets.join(a, b);
        sets.join(a, c);
    }
    let (shell_of, count) = sets.into_labels();
    let mut bounds = vec![Bounds::EMPTY; count];
    for (&shell, &at) in shell_of.iter().zip(&mesh.positions) {
        bounds[shell as usize] = bounds[shell as usize].with(at);
    }
    (shell_of, bounds)
}

impl Corner {
    /// The same from either end at a half.
    fn towards(self, other: Self, share: f64) -> Self {
        Self {
            at: self.at * (1.0 - share) + other.at * share,
            normal: self.normal.lerp(other.normal, share as f32),
            uv: self.uv.lerp(other.uv, share as f32),
        }
    }
}

impl Cutter<'_> {
    fn distance(&self, index: usize, at: DVec3) -> f64 {
        let segment = &self.segments[index];
        let girth = if segment.buried > 0.0 {
            0.0
        } else {
            segment.radii[1]
        };
        // Without the squares, a thicker neighbour would claim a long stretch of the bark.
        nearest_on_segment([segment.at(segment.buried.min(0.7)), segment.ends[1]], at)
            .distance_squared(at)
            - girth * girth
    }

    fn owner(&self, at: DVec3) -> usize {
        let distances = (0..self.segments.len()).map(|index| (self.distance(index, at), index));
        distances
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |nearest| nearest.1)
    }

    /// Whether an edge is halved depends on it alone, so neighbours agree.
    fn halve(&mut self, mut corners: [Corner; 3], material: u32) {
        let length = |edge: usize| corners[edge].at.distance(corners[(edge + 1) % 3].at);
        let edge = (0..3)
            .max_by(|&a, &b| length(a).total_cmp(&length(b)))
            .unwrap_or(0);
        if length(edge) <= self.longest {
            return self.cut(corners, material);
        }
        corners.rotate_left(edge);
        let ([a, b, c], middle) = (corners, corners[0].towards(corners[1], 0.5));
        self.halve([a, middle, c], material);
        self.halve([middle, b, c], material);
    }

    fn crossing(&self, mut ends: [(Corner, usize); 2]) -> Corner {
        ends.sort_by_key(|end| end.1);
        let ([(from, own), (to, other)], mut share) = (ends, 0.5);
        for step in 2..14 {
            let at = from.at.lerp(to.at, share);
            share +=
                (self.distance(other, at) - self.distance(own, at)).signum() * 0.5f64.powi(step);
        }
        from.towards(to, share)
    }

    fn cut(&mut self, corners: [Corner; 3], material: u32) {
        let mut owned = corners.map(|corner| (corner, self.owner(corner.at)));
        let agreeing = (0..3).find(|&first| owned[(first + 1) % 3].1 == owned[(first + 2) % 3].1);
        owned.rotate_left(agreeing.unwrap_or(0));
        let [a, b, c] = owned;
        if a.1 == b.1 {
            return self.shares[a.1].add(&corners, material);
        }
        let (ab, ca) = (self.crossing([a, b]), self.crossing([c, a]));
        if b.1 == c.1 {
            self.shares[a.1].add_cut(&[ab, ca], &[a.0], material);
            return self.shares[b.1].add_cut(&[ca, ab], &[b.0, c.0], material);
        }
        let bc = self.crossing([b, c]);
        let middle = ab.towards(ca, 0.5).towards(bc, 1.0 / 3.0);
        for ((corner, owner), after, before) in [(a, ab, ca), (b, bc, ab), (c, ca, bc)] {
            self.shares[owner].add_cut(&[after, middle, before], &[corner], material);
        }
    }
}

impl Share {
    fn number(&mut self, at: DVec3) -> u32 {
        *self.numbers.entry(position_key(at)).or_insert_with(|| {
            self.mesh.positions.push(at);
            self.mesh.positions.len() as u32 - 1
        })
    }

    fn add(&mut self, polygon: &[Corner], material: u32) {
        for pair in polygon[1..].windows(2) {
            let corners = [polygon[0], pair[0], pair[1]];
            let vertices = corners.map(|corner| self.number(corner.at));
            let (normals, uvs) = (
                corners.map(|corner| corner.normal),
                corners.map(|corner| corner.uv),
            );
            self.mesh.triangles.push(Triangle {
                vertices,
                normals,
                uvs,
                material,
                part: 0,
            });
        }
    }

    /// A polygon that runs along `cut`, and then through `rest`.
    fn add_cut(&mut self, cut: &[Corner], rest: &[Corner], material: u32) {
        self.add(&[rest, cut].concat(), material);
        for pair in cut.windows(2) {
            let [from, to] = [pair[1].at, pair[0].at].map(|at| self.number(at));
            self.rims.insert(from, (to, material));
        }
    }

    /// A rim that does not close lies on a sheet, and needs no cap.
    fn capped(mut self) -> (Mesh, usize) {
        let before = self.mesh.triangles.len();
        while let Some((start, (mut next, material))) = self.rims.pop_first() {
            let mut rim = vec![start];
            while let Some((after, _)) = self.rims.remove(&next) {
                rim.push(std::mem::replace(&mut next, after));
            }
            if next != start || rim.len() < 3 {
                continue;
            }
            let centre = rim
                .iter()
                .map(|&id| self.mesh.positions[id as usize])
                .sum::<DVec3>()
                / rim.len() as f64;
            let (centre, like) = (
                self.number(centre),
                Triangle {
                    material,
                    ..self.mesh.triangles[0]
                },
            );
            for (&from, &to) in rim.iter().zip(rim.iter().cycle().skip(1)) {
                self.mesh.add_patch([centre, from, to], &like);
            }
        }
        let caps = self.mesh.triangles.len() - before;
        (self.mesh, caps)
    }
}
