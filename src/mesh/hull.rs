//! Convex hulls for collision.

use glam::{DAffine3, DVec3, Vec3};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Bounds, Moments,
    quickhull::{self, Facet, GRID_RADIUS},
};
use crate::base::math::MassProperties;

pub const MAX_HULL_VERTICES: usize = 32;

/// A hull thinner than this fraction of its size has no volume in f32.
const MIN_THICKNESS: f64 = 2e-7;
/// A bump under this fraction of the hull's size would make faces whose normals are rounding noise.
const MIN_BUMP: f64 = 1e-4;
/// An edge under this fraction of the hull's size may belong to such a bump.
const MIN_EDGE: f64 = 5e-4;
/// Triangles within this fraction of the hull's size from one plane are one face.
const FLATNESS: f64 = 1e-6;

/// A convex polyhedron with volume and at most `MAX_HULL_VERTICES` vertices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hull {
    vertices: Vec<Vec3>,
    /// Each face is its corner count and then its corners.
    faces: Vec<u8>,
}

impl Hull {
    /// Builds a hull by Quickhull, or `None` where the points span no volume. The vertices are some
    /// of the points, so a hull that had to be simplified lies inside the true one.
    pub fn from_points(points: &[DVec3]) -> Option<Self> {
        let bounds = Bounds::of(points.iter().copied());
        let (centre, size) = (bounds.centre(), bounds.size().max_element());
        let scale = GRID_RADIUS / size;
        if !(size > 0.0 && scale.is_normal() && points.iter().all(|point| point.is_finite())) {
            return None;
        }
        let snap = |&point: &DVec3| ((point - centre) * scale).as_ivec3().as_dvec3();
        let snapped: Vec<DVec3> = points.iter().map(snap).collect();
        let (start, thickness) = quickhull::widest_tetrahedron(&snapped);
        if thickness < MIN_THICKNESS * GRID_RADIUS {
            return None;
        }
        let tolerance = |fraction: f64| (fraction * GRID_RADIUS).min(0.01 * thickness);
        let facets = quickhull::grow(&snapped, start, tolerance(MIN_BUMP), MAX_HULL_VERTICES);
        let outline = Outline::new(&facets, &snapped, tolerance(FLATNESS));
        // Ties let in points that end up inside an edge or a face.
        let true_corners = outline.corners.iter().filter(|corner| corner.faces >= 3);
        if true_corners.clone().count() < outline.corners.len() {
            let fewer: Vec<DVec3> = true_corners.map(|c| points[c.point as usize]).collect();
            if let Some(hull) = Self::from_points(&fewer) {
                return Some(hull);
            }
        }
        let position = |corner: &Corner| points[corner.point as usize].as_vec3();
        Some(Self {
            vertices: outline.corners.iter().map(position).collect(),
            faces: outline.faces.to_vec(),
        })
    }

    /// Copies a convex polyhedron whose faces are rings of edges. Returns `None` where it would
    /// have to be simplified, which `from_points` does.
    pub fn from_convex<'a>(
        points: &[DVec3],
        rings: impl Iterator<Item = &'a [[u32; 2]]>,
    ) -> Option<Self> {
        if points.len() > MAX_HULL_VERTICES {
            return None;
        }
        let least = (MIN_EDGE * Bounds::of(points.iter().copied()).size().max_element()).powi(2);
        let (mut faces, mut edges) = (Vec::with_capacity(4 * points.len()), 0);
        for ring in rings {
            faces.push(ring.len() as u8);
            for &[from, to] in ring {
                if points[from as usize].distance_squared(points[to as usize]) <= least {
                    return None;
                }
                faces.push(from as u8);
            }
            edges += ring.len();
        }
        (edges == 3 * points.len()).then(|| Self {
            vertices: points.iter().map(|point| point.as_vec3()).collect(),
            faces,
        })
    }

    pub fn vertices(&self) -> &[Vec3] {
        &self.vertices
    }

    /// The faces as convex polygons, anticlockwise from outside. Coplanar triangles form one face.
    pub fn faces(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.faces.as_slice();
        std::iter::from_fn(move || {
            let (&count, tail) = rest.split_first()?;
            let (face, tail) = tail.split_at(count.into());
            rest = tail;
            Some(face)
        })
    }

    /// One face as a triangle fan.
    pub fn triangles(&self, face: &[u8]) -> impl Iterator<Item = [DVec3; 3]> {
        let fan = face[1..].windows(2).map(|edge| [face[0], edge[0], edge[1]]);
        fan.map(|corners| corners.map(|corner| self.vertices[usize::from(corner)].as_dvec3()))
    }

    /// A face's normal times its area.
    pub fn face_area(&self, face: &[u8]) -> DVec3 {
        self.triangles(face).map(super::area_normal).sum()
    }

    /// How far a point lies above the face that it is farthest above. It is negative inside.
    pub fn height_of(&self, point: DVec3) -> f64 {
        let height = |face: &[u8]| {
            let corner = self.vertices[usize::from(face[0])].as_dvec3();
            (point - corner).dot(self.face_area(face).normalize_or_zero())
        };
        self.faces().map(height).fold(f64::MIN, f64::max)
    }

    pub fn mass_properties(&self, density: f64) -> MassProperties {
        let mut moments = Moments::about(self.vertices[0].as_dvec3());
        for triangle in self.faces().flat_map(|face| self.triangles(face)) {
            moments.add_tetrahedron(triangle);
        }
        moments.mass_properties(density)
    }

    /// The part whose points lie at most `offset` along `normal`. It is `None` where that has no volume.
    pub fn clipped(&self, normal: DVec3, offset: f64) -> Option<Self> {
        let mut points = Vec::from_iter(self.vertices.iter().map(|at| at.as_dvec3()));
        let height = |at: &DVec3| at.dot(normal) - offset;
        for face in self.faces() {
            for (&from, &to) in face.iter().zip(face.iter().cycle().skip(1)) {
                let [from, to] = [from, to].map(|corner| points[usize::from(corner)]);
                let [below, above] = [&from, &to].map(height);
                if below < 0.0 && above > 0.0 {
                    points.push(from.lerp(to, below / (below - above)));
                }
            }
        }
        let crossings = points.split_off(self.vertices.len());
        points.retain(|at| height(at) <= 0.0);
        Self::from_points(&[points, crossings].concat())
    }

    /// The transform must not mirror.
    pub fn transform(&mut self, transform: &DAffine3) {
        for vertex in &mut self.vertices {
            *vertex = transform.transform_point3(vertex.as_dvec3()).as_vec3();
        }
    }
}

struct Corner {
    point: u32,
    /// How many flat regions meet here.
    faces: u8,
}

/// A hull's triangles, merged into polygons.
#[derive(Default)]
struct Outline {
    corners: SmallVec<[Corner; MAX_HULL_VERTICES]>,
    faces: SmallVec<[u8; 256]>,
}

type Indices = SmallVec<[u32; 64]>;

impl Outline {
    fn new(facets: &[Facet], points: &[DVec3], flatness: f64) -> Self {
        let alive = (0..facets.len() as u32).filter(|&facet| facets[facet as usize].alive);
        let mut seeds: Indices = alive.collect();
        // Large triangles have the most trustworthy planes.
        seeds.sort_unstable_by_key(|&seed| !facets[seed as usize].double_area.to_bits());
        let mut region_of = vec![u32::MAX; facets.len()];
        let mut outline = Self::default();
        let (mut region, mut boundary) = (Indices::new(), Indices::new());
        for &seed in &seeds {
            if region_of[seed as usize] != u32::MAX {
                continue;
            }
            flood(facets, points, seed, flatness, &mut region_of, &mut region);
            trace_boundary(facets, &region, &region_of, &mut boundary);
            for &point in &boundary {
                let corner = outline.corner(point);
                outline.corners[corner].faces += 1;
            }
            let normal = facets[seed as usize].normal;
            if region.len() > 1 && is_convex(&boundary, points, normal, flatness) {
                outline.add_face(&boundary);
            } else {
                for &facet in &region {
                    outline.add_face(&facets[facet as usize].corners);
                }
            }
        }
        outline
    }

    fn corner(&mut self, point: u32) -> usize {
        let known = self.corners.iter().position(|corner| corner.point == point);
        known.unwrap_or_else(|| {
            self.corners.push(Corner { point, faces: 0 });
            self.corners.len() - 1
        })
    }

    fn add_face(&mut self, points: &[u32]) {
        self.faces.push(points.len() as u8);
        for &point in points {
            let corner = self.corner(point);
            self.faces.push(corner as u8);
        }
    }
}

/// Collects the free facets that join `seed` in its plane.
fn flood(
    facets: &[Facet],
    points: &[DVec3],
    seed: u32,
    flatness: f64,
    region_of: &mut [u32],
    region: &mut Indices,
) {
    let plane = &facets[seed as usize];
    let in_plane = |&corner: &u32| plane.height_of(points[corner as usize]) >= -flatness;
    region.clear();
    region.push(seed);
    region_of[seed as usize] = seed;
    let mut visited = 0;
    while let Some(&facet) = region.get(visited) {
        visited += 1;
        for next in facets[facet as usize].neighbours {
            let corners = &facets[next as usize].corners;
            if region_of[next as usize] == u32::MAX && corners.iter().all(in_plane) {
                region_of[next as usize] = seed;
                region.push(next);
            }
        }
    }
}

/// The region's boundary: in order if it is one simple loop, and else with its first corner twice.
fn trace_boundary(facets: &[Facet], region: &[u32], region_of: &[u32], boundary: &mut Indices) {
    let mut edges = SmallVec::<[[u32; 2]; 64]>::new();
    for facet in region.iter().map(|&facet| &facets[facet as usize]) {
        for edge in 0..3 {
            if region_of[facet.neighbours[edge] as usize] != region[0] {
                edges.push([facet.corners[edge], facet.corners[(edge + 1) % 3]]);
            }
        }
    }
    boundary.clear();
    let mut next = edges.first();
    while let Some(&[from, to]) = next.filter(|edge| !boundary.contains(&edge[0])) {
        boundary.push(from);
        next = edges.iter().find(|edge| edge[0] == to);
    }
    if boundary.len() != edges.len() {
        boundary.clear();
        boundary.extend(edges.iter().map(|edge| edge[0]));
        // A doubled corner makes `is_convex` refuse it.
        boundary.push(edges[0][0]);
    }
}

fn is_convex(boundary: &[u32], points: &[DVec3], normal: DVec3, flatness: f64) -> bool {
    let at = |index: usize| points[boundary[index % boundary.len()] as usize];
    boundary.first() != boundary.last()
        && (0..boundary.len()).all(|index| {
            let chord = at(index + 2) - at(index);
            let turn = normal.dot((at(index + 1) - at(index)).cross(chord));
            turn >= 0.0 || -turn <= flatness * chord.length()
        })
}

#[cfg(test)]
mod tests;
