//! Where edges pass through triangles.

use glam::DVec3;
use rayon::prelude::*;
use robust::{Coord3D, orient3d};

use crate::mesh::{
    Bounds, TriangleBvh, area_normal,
    edges::edges_of,
    soup::{Mesh, Triangle},
};

/// An edge that reaches less than this fraction of its length through a face only touches it.
const GRAZING: f64 = 1e-4;

/// An orientation predicate with an exact sign (Shewchuk 1997), which is positive where the point
/// lies behind the triangle.
fn depth([a, b, c]: [DVec3; 3], point: DVec3) -> f64 {
    let exact = |DVec3 { x, y, z }: DVec3| Coord3D { x, y, z };
    orient3d(exact(a), exact(b), exact(c), exact(point))
}

/// How far along the edge it crosses the triangle, and whether it passes from front to back.
pub fn crossing([from, to]: [DVec3; 2], corners: [DVec3; 3]) -> Option<(f64, bool)> {
    let (start, end) = (depth(corners, from), depth(corners, to));
    if start.min(end) >= 0.0 || start.max(end) <= 0.0 {
        return None;
    }
    let mut sides = edges_of(corners)
        .into_iter()
        .map(|[p, q]| depth([from, to, p], q));
    let first = sides.next()?;
    let agrees = |side: f64| side != 0.0 && first != 0.0 && (side > 0.0) == (first > 0.0);
    sides
        .all(agrees)
        .then(|| (start / (start - end), end > 0.0))
}

/// The triangles that an edge plainly passes through.
fn pierced(ends: [DVec3; 2], bvh: &TriangleBvh) -> Vec<u32> {
    let (bounds, least) = (Bounds::of(ends), GRAZING * ends[0].distance(ends[1]));
    let mut found = Vec::new();
    let test = |triangle: u32| {
        let corners = bvh.triangles[triangle as usize];
        if ends.iter().any(|end| corners.contains(end)) {
            return;
        }
        let normal = area_normal(corners).normalize_or_zero();
        let is_plain = |end: &DVec3| (end - corners[0]).dot(normal).abs() > least;
        found.extend(
            (ends.iter().all(is_plain) && crossing(ends, corners).is_some()).then_some(triangle),
        );
    };
    bvh.tree.search(|own| own.overlaps(&bounds), test);
    found
}

/// For each time that an edge passes through one of the triangles from `first` on: that, and a triangle of the edge.
pub fn crossing_triangles(mesh: &Mesh, first: usize) -> Vec<usize> {
    let bvh = TriangleBvh::new(mesh.all_corners().skip(first).collect());
    let of_triangle = |(index, triangle): (usize, &Triangle)| {
        let edges = edges_of(triangle.vertices)
            .into_iter()
            .filter(|[a, b]| a < b);
        let others =
            edges.flat_map(|edge| pierced(edge.map(|end| mesh.positions[end as usize]), &bvh));
        others.flat_map(move |other| [index, first + other as usize])
    };
    mesh.triangles
        .par_iter()
        .enumerate()
        .flat_map_iter(of_triangle)
        .collect()
}
