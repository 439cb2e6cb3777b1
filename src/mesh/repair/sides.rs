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
/// A point from which this share of upward rays escape lies in the open.
const OPEN: f64 = 0.15;
/// A shell with less than this share of the mesh's area is a detail of it.
const DETAIL: f64 = 0.1;
/// A detail is a tray, such as a balcony, if caps of this share of its area would be seen.
const TRAY: f64 = 0.15;
/// Rays start this share of the mesh's size off the surface.
const CLEARANCE: f64 = 1e-5;

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    Front,
    Back,
    /// Which side is plainly the more open, if one is.
    Both {
        is_back_more_open: Option<bool>,
    },
    Neither,
}

impl Seen {
    pub fn is_both(self) -> bool {
        matches!(self, Self::Both { .. })
    }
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
    pub area: f64,
}

impl Occluders {
    pub fn new(mesh: &Mesh) -> Self {
        Self {
            bvh: mesh.bvh(),
            size: mesh.bounds().diagonal(),
            area: mesh.area(),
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
            && (0..RAYS[1] as usize / 4).any(|_| self.escapes(from + step, random.direction()))
    }

    /// The share of upward rays that escape from a point.
    fn openness(&self, point: DVec3) -> f64 {
        let mut random = Random::new(0);
        let upward = (0..RAYS[0] as usize)
            .map(|_| random.direction())
            .map(|own| own.with_y(own.y.abs()));
        upward.filter(|&own| self.escapes(point, own)).count() as f64 / RAYS[0]
    }

    /// Whether a step off the surface leads into the open, where the opposite step does not.
    pub fn leads_outside(&self, from: DVec3, step: DVec3) -> bool {
        let ahead = self.openness(from + step);
        ahead > OPEN && ahead > OPEN + self.openness(from - step)
    }

    /// Whether filling a shell would put a lid on it. `closed` is the shell, followed by its caps.
    pub fn is_tray(&self, shell: &Mesh, closed: &Mesh) -> bool {
        let (area, outward) = (shell.area(), closed.volume().signum());
        let shown = |corners @ [a, b, c]: [DVec3; 3]| {
            let (normal, area) = (area_normal(corners) * outward).normalize_and_length();
            let start = (a + b + c) / 3.0 + normal * (CLEARANCE * self.size);
            f64::from(normal.y > -0.5 && self.openness(start) > OPEN) * area
        };
        area < DETAIL * self.area
            && closed
                .all_corners()
                .skip(shell.triangles.len())
                .map(shown)
                .sum::<f64>()
                > TRAY * area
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
            [front, back] => Seen::Both {
                is_back_more_open: ((front - back).abs() > rays.sqrt().recip())
                    .then_some(back > front),
            },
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
        // A sheet that is the whole model keeps the front that it was given, wherever that can be seen.
        let is_free = seen.contains(&Seen::Back) || mesh.area() < DETAIL * self.area;
        let mut is_turned = Vec::from_iter(seen.iter().map(|&own| match own {
            Seen::Front | Seen::Back => Some(own == Seen::Back),
            Seen::Both { is_back_more_open } => is_back_more_open.filter(|_| is_free),
            Seen::Neither => None,
        }));
        if !is_turned.contains(&Some(true)) {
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
        (triangles.filter(|own| own.1.is_both()))
            .map(|own| area_normal(own.0).length())
            .sum()
    }
}
