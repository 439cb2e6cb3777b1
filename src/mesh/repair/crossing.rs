//! Where edges pass through triangles.

use glam::DVec3;
use rayon::prelude::*;
use robust::{Coord3D, orient3d};

use crate::mesh::{Bounds, TriangleBvh, area_normal, edges::edges_of, soup::Mesh};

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

/// Whether the edge plainly passes through a triangle.
fn pierces(ends: [DVec3; 2], bvh: &TriangleBvh) -> bool {
    let (bounds, least) = (Bounds::of(ends), GRAZING * ends[0].distance(ends[1]));
    let is_pierced = |triangle: u32| {
        let corners = bvh.triangles[triangle as usize];
        let normal = area_normal(corners).normalize_or_zero();
        ends.iter()
            .all(|&end| (end - corners[0]).dot(normal).abs() > least)
            && crossing(ends, corners).is_some()
    };
    bvh.tree.overlapping(&bounds).into_iter().any(is_pierced)
}

/// Whether any edge passes through one of the triangles from `first` on.
pub fn crosses_itself(mesh: &Mesh, first: usize) -> bool {
    let bvh = TriangleBvh::new(mesh.all_corners().skip(first).collect());
    mesh.triangles.par_iter().any(|triangle| {
        let mut edges = edges_of(triangle.vertices)
            .into_iter()
            .filter(|[a, b]| a < b);
        edges.any(|edge| pierces(edge.map(|end| mesh.positions[end as usize]), &bvh))
    })
}
