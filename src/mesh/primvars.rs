//! Vertex colours, and the UV sets after the first.
//!
//! Cutting and repair know nothing of them. They are looked up in the source afterwards, so they cost nothing in a mesh
//! that has none.

use glam::{DAffine3, DVec3, Vec3, Vec4};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Surface, TriangleBvh, area_normal};

/// A corner is looked up this share of the way to its triangle's middle, so that it finds its own side of a seam.
const INSET: f64 = 0.02;
/// A face that lies within this share of its size of a source triangle is a part of it.
const FLUSH: f64 = 1e-3;

/// Columns of values, each of which is empty or has one for every vertex. The first has colours in linear RGBA, and
/// column `n` has UV set `n`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Primvars(pub Vec<Vec<Vec4>>);

/// Triangles with primvars at their corners.
#[derive(Debug, Default, Serialize)]
pub struct PrimvarSource {
    pub triangles: Vec<[DVec3; 3]>,
    pub values: Primvars,
}

pub struct PrimvarTransfer<'a> {
    bvh: TriangleBvh,
    values: &'a Primvars,
}

impl Primvars {
    pub const COLOURS: usize = 0;
    pub const MAX_COLUMNS: usize = 8;

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    pub fn has(&self, column: usize) -> bool {
        self.0.get(column).is_some_and(|own| !own.is_empty())
    }

    /// The value of a vertex that has none: white, or the origin of a UV set.
    pub fn neutral(column: usize) -> Vec4 {
        Vec4::splat(f32::from(column == Self::COLOURS))
    }

    pub fn value(&self, column: usize, vertex: usize) -> Vec4 {
        let own = self.0.get(column).and_then(|own| own.get(vertex));
        own.copied().unwrap_or(Self::neutral(column))
    }

    pub fn picked(&self, vertices: impl Iterator<Item = usize> + Clone) -> Self {
        let pick = |column: &Vec<Vec4>| match column.is_empty() {
            true => Vec::new(),
            false => vertices.clone().map(|vertex| column[vertex]).collect(),
        };
        Self(self.0.iter().map(pick).collect())
    }

    /// Each of the two comes with its number of vertices.
    pub fn append(&mut self, count: usize, (other, added): (&Self, usize)) {
        self.0.resize(self.0.len().max(other.0.len()), Vec::new());
        for (index, column) in self.0.iter_mut().enumerate() {
            if !column.is_empty() || other.has(index) {
                column.resize(count, Self::neutral(index));
                column.extend((0..added).map(|vertex| other.value(index, vertex)));
            }
        }
    }

    pub fn push_midpoint(&mut self, a: usize, b: usize) {
        for column in self.0.iter_mut().filter(|own| !own.is_empty()) {
            column.push(column[a].midpoint(column[b]));
        }
    }
}

impl PrimvarSource {
    /// The outer faces of a surface, if it has primvars.
    pub fn of_surface(surface: &Surface) -> Option<Self> {
        let outer = surface.triangles.iter().filter(|face| !face.inner);
        let corners = outer.clone().flat_map(|face| face.vertices);
        (!surface.primvars.is_empty()).then(|| Self {
            triangles: Vec::from_iter(outer.map(|face| surface.corners(face, DVec3::ZERO))),
            values: (surface.primvars).picked(corners.map(|vertex| vertex as usize)),
        })
    }

    pub fn transfer(&self) -> PrimvarTransfer<'_> {
        PrimvarTransfer {
            bvh: TriangleBvh::new(self.triangles.clone()),
            values: &self.values,
        }
    }
}

impl PrimvarTransfer<'_> {
    /// Gives a surface's outer faces the source's values. A vertex on a seam is copied, and the vertex that each copy
    /// was made from is returned.
    pub fn onto(&self, surface: &mut Surface, to_source: DAffine3) -> Vec<u32> {
        let mirror = to_source.matrix3.determinant().signum();
        let look_up = |face| {
            let corners = surface.corners(face, DVec3::ZERO);
            let corners = corners.map(|at| to_source.transform_point3(at));
            [0, 1, 2].map(|corner| {
                self.weights(corners, corner, mirror)
                    .filter(|_| !face.inner)
            })
        };
        let found: Vec<_> = surface.triangles.par_iter().map(look_up).collect();
        let used = Vec::from_iter((0..self.values.0.len()).filter(|&own| self.values.has(own)));
        let count = surface.positions.len();
        let mut columns = vec![Vec::new(); self.values.0.len()];
        (used.iter()).for_each(|&own| columns[own] = vec![Primvars::neutral(own); count]);
        // Each vertex that has its values lists itself, and then its copies.
        let (mut copies, mut originals) = (vec![Vec::<u32>::new(); count], Vec::new());
        let corners = (surface.triangles.iter_mut()).flat_map(|face| &mut face.vertices);
        for (vertex, found) in corners.zip(found.into_flattened()) {
            let value = |own: usize| found.map_or(Primvars::neutral(own), |at| self.blend(own, at));
            let agrees = |&other: &u32| {
                (used.iter()).all(|&own| columns[own][other as usize].abs_diff_eq(value(own), 1e-4))
            };
            let copies = &mut copies[*vertex as usize];
            if let Some(same) = copies.iter().copied().find(agrees) {
                *vertex = same;
                continue;
            }
            if !copies.is_empty() {
                originals.push(*vertex);
                *vertex = (count + originals.len() - 1) as u32;
            }
            copies.push(*vertex);
            for &own in &used {
                columns[own].resize(count + originals.len(), Vec4::ZERO);
                columns[own][*vertex as usize] = value(own);
            }
        }
        surface.primvars = Primvars::default();
        originals.iter().for_each(|&own| surface.copy_vertex(own));
        surface.primvars = Primvars(columns);
        originals
    }

    /// The source triangle under a corner, and the corner's barycentric weights in it.
    fn weights(&self, corners: [DVec3; 3], corner: usize, mirror: f64) -> Option<(usize, Vec3)> {
        let (at, normal) = (corners[corner], area_normal(corners) * mirror);
        let probe = at.lerp(corners.iter().sum::<DVec3>() / 3.0, INSET);
        // Where two parts touch, their faces lie back to back.
        let faces_alike =
            |own: u32| area_normal(self.bvh.triangles[own as usize]).dot(normal) > 0.0;
        let flush = (self.bvh).nearest(probe, FLUSH * normal.length().sqrt(), faces_alike);
        let source = flush
            .or_else(|| self.bvh.nearest(probe, f64::INFINITY, |_| true))?
            .0 as usize;
        let [a, b, c] = self.bvh.triangles[source];
        let shares = [[at, b, c], [a, at, c], [a, b, at]].map(|part| {
            area_normal(part)
                .dot(area_normal([a, b, c]))
                .max(f64::MIN_POSITIVE)
        });
        let shares = DVec3::from(shares);
        Some((source, (shares / shares.element_sum()).as_vec3()))
    }

    fn blend(&self, column: usize, (triangle, weights): (usize, Vec3)) -> Vec4 {
        let corner = |corner: usize| self.values.0[column][3 * triangle + corner] * weights[corner];
        corner(0) + corner(1) + corner(2)
    }
}
