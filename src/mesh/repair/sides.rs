//! Which side of a sheet can be seen, so that it is thickened on the other.
//!
//! Rays are cast from both sides, as in Takayama et al. 2014, "A simple method for correcting facet
//! orientations in polygon meshes based on ray casting".

use std::{
    cell::Cell,
    collections::{HashMap, VecDeque},
};

use glam::DVec3;
use rayon::prelude::*;

use super::{crossing::crossing, facing::flat_regions};
use crate::{
    base::math::Random,
    mesh::{
        Bounds, DisjointSets, TriangleBvh, area_normal,
        edges::{edges_of, undirected},
        soup::Mesh,
    },
};

/// The cosine of the angle within which triangles are judged together.
const FLAT: f64 = 0.95;
/// The fewest and the most rays from each side of a flat region.
const RAYS: [f64; 2] = [16.0, 256.0];
/// A side is hidden if less than this share as many rays escape from it as from the other.
const HIDDEN: f64 = 0.25;
/// A side from which fewer than this share of rays escape is only glimpsed through gaps.
const GLIMPSED: f64 = 0.1;
/// Rays start this share of the mesh's size off the surface.
const CLEARANCE: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Front,
    Back,
    Both,
    Neither,
}

/// A sheet that is not seen only from behind.
pub struct Sheet {
    pub mesh: Mesh,
    /// How each triangle is seen.
    pub seen: Vec<Seen>,
}

/// The whole mesh, as what hides a sheet.
pub struct Occluders {
    bvh: TriangleBvh,
    size: f64,
}

impl Occluders {
    pub fn new(mesh: &Mesh) -> Self {
        Self {
            bvh: mesh.bvh(),
            size: mesh.bounds().diagonal(),
        }
    }

    fn is_blocked(&self, from: DVec3, step: DVec3) -> bool {
        let (is_hit, inverse) = (Cell::new(false), step.recip());
        let is_met = |bounds: &Bounds| {
            let [a, b] = [bounds.min, bounds.max].map(|corner| (corner - from) * inverse);
            !is_hit.get()
                && a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(1.0) + 1e-9
        };
        self.bvh.tree.search(is_met, |triangle| {
            if crossing([from, from + step], self.bvh.triangles[triangle as usize]).is_some() {
                is_hit.set(true);
            }
        });
        is_hit.get()
    }

    fn escapes(&self, from: DVec3, direction: DVec3) -> bool {
        !self.is_blocked(from, direction * self.size)
    }

    /// Whether a point that moves off the surface passes through another face and comes into view.
    pub fn comes_into_view(&self, from: DVec3, step: DVec3) -> bool {
        let start = step.normalize_or_zero() * (10.0 * CLEARANCE * self.size);
        let mut random = Random::new(0);
        self.is_blocked(from + start, step - start)
            && (0..RAYS[0] as usize).any(|_| self.escapes(from + step, random.direction()))
    }

    fn seen(&self, mesh: &Mesh, region: &[usize]) -> Seen {
        let corners = |index: usize| mesh.corners(&mesh.triangles[region[index]]);
        let mut area = 0.0;
        let areas = Vec::from_iter((0..region.len()).map(|index| {
            area += area_normal(corners(index)).length();
            area
        }));
        let rays = (RAYS[1] * 10.0 * area.sqrt() / self.size).clamp(RAYS[0], RAYS[1]);
        let (mut random, mut escaped) = (Random::new(region[0] as u64), [0.0; 2]);
        for _ in 0..rays as usize {
            let share = area * random.unit();
            let own @ [a, b, c] = corners(areas.partition_point(|&sum| sum < share));
            let point = a.lerp(b.lerp(c, random.unit()), random.unit().sqrt());
            let normal = area_normal(own).normalize_or_zero();
            let direction = (normal + random.direction()).normalize_or(normal);
            for (count, sign) in escaped.iter_mut().zip([1.0, -1.0]) {
                let start = point + normal * (sign * CLEARANCE * self.size);
                *count += f64::from(self.escapes(start, direction * sign)) / rays;
            }
        }
        match escaped {
            [front, back] if front.max(back) < GLIMPSED => Seen::Neither,
            [front, back] if back < HIDDEN * front => Seen::Front,
            [front, back] if front < HIDDEN * back => Seen::Back,
            _ => Seen::Both,
        }
    }

    /// Turns over the parts of a sheet that are seen only from behind, and cuts them from the rest.
    pub fn facing_the_view(&self, mesh: Mesh) -> Vec<Sheet> {
        let triangles = Vec::from_iter(mesh.triangles.iter().map(|own| own.vertices));
        let regions = flat_regions(&mesh.positions, &triangles, FLAT);
        let judged: Vec<_> = (regions.par_iter().map(|own| self.seen(&mesh, own))).collect();
        let mut seen = vec![Seen::Neither; triangles.len()];
        for (region, own) in regions.iter().zip(judged) {
            region.iter().for_each(|&triangle| seen[triangle] = own);
        }
        if !seen.contains(&Seen::Back) {
            return vec![Sheet { mesh, seen }];
        }
        let mut beside = HashMap::<_, Vec<usize>>::new();
        for (index, &triangle) in triangles.iter().enumerate() {
            for edge in edges_of(triangle) {
                beside.entry(undirected(edge)).or_default().push(index);
            }
        }
        let neighbours = |index: usize| {
            edges_of(triangles[index]).into_iter().flat_map(|edge| {
                let others = beside[&undirected(edge)].iter();
                others.map(move |&other| (edge, other))
            })
        };
        // A triangle that may face either way follows the nearest that may not.
        let mut is_turned =
            Vec::from_iter(seen.iter().map(|&own| {
                (own == Seen::Front || own == Seen::Back).then_some(own == Seen::Back)
            }));
        let mut queue =
            VecDeque::from_iter((0..seen.len()).filter(|&own| is_turned[own].is_some()));
        while let Some(index) = queue.pop_front() {
            for (_, other) in neighbours(index) {
                if is_turned[other].is_none() {
                    is_turned[other] = is_turned[index];
                    queue.push_back(other);
                }
            }
        }
        // Each fan of corners gets its own vertex, so that no two parts hang together by a point.
        let [mut parts, mut fans] = [1, 3].map(|each| DisjointSets::new(each * seen.len()));
        let corner = |index: usize, vertex: u32| {
            let place = triangles[index].iter().position(|&own| own == vertex);
            (3 * index + place.unwrap_or(0)) as u32
        };
        for index in 0..seen.len() {
            for (edge, other) in
                neighbours(index).filter(|own| is_turned[own.1] == is_turned[index])
            {
                parts.join(index as u32, other as u32);
                for end in edge {
                    fans.join(corner(index, end), corner(other, end));
                }
            }
        }
        let ((part_of, count), (fan_of, fans)) = (parts.into_labels(), fans.into_labels());
        let mut cut = Mesh {
            positions: vec![DVec3::ZERO; fans],
            ..mesh.clone()
        };
        let vertices = cut.triangles.iter_mut().flat_map(|own| &mut own.vertices);
        for (vertex, fan) in vertices.zip(fan_of) {
            cut.positions[fan as usize] = mesh.positions[*vertex as usize];
            *vertex = fan;
        }
        let meshes = cut.divided(count, |index| Some(part_of[index])).into_iter();
        let mut sheets = Vec::from_iter(meshes.map(|mesh| Sheet {
            mesh,
            seen: Vec::new(),
        }));
        for (index, &part) in part_of.iter().enumerate() {
            let sheet = &mut sheets[part as usize];
            if sheet.seen.is_empty() && is_turned[index] == Some(true) {
                sheet.mesh.turn_inside_out();
            }
            sheet.seen.push(seen[index]);
        }
        sheets
    }
}

impl Sheet {
    pub fn area_seen_from_both_sides(&self) -> f64 {
        let triangles = self.mesh.all_corners().zip(&self.seen);
        (triangles.filter(|own| *own.1 == Seen::Both))
            .map(|own| area_normal(own.0).length())
            .sum()
    }
}
