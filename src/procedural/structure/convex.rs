//! Convex polygons in the plane.

use std::collections::BTreeMap;

use glam::DVec2;

use super::plan::{Ring, cleaned, clip, edges, extent, extents_overlap, overlap, rectangle};
use crate::mesh::triangulate::{Corner, triangulate};

const MAX_CORNERS: usize = 12;

/// Convex decomposition: triangulates, then removes diagonals while the parts stay convex (Hertel
/// and Mehlhorn 1983).
pub fn decompose(region: &[Ring]) -> Vec<Ring> {
    let (points, mut ids) = (region.concat(), 0..);
    let numbered = |ring: &Ring| {
        Vec::from_iter(
            ring.iter()
                .zip(ids.by_ref())
                .map(|(&at, id)| Corner { id, at }),
        )
    };
    let loops = Vec::from_iter(region.iter().map(numbered));
    let mut parts: Vec<Vec<u32>> = Vec::new();
    triangulate(
        &loops[0],
        &Vec::from_iter(loops[1..].iter().map(Vec::as_slice)),
        |triangle| parts.push(triangle.to_vec()),
    );
    let sides = |part: &[u32]| {
        Vec::from_iter(
            part.iter()
                .zip(part.iter().cycle().skip(1))
                .map(|(&a, &b)| [a, b]),
        )
    };
    let mut owners = BTreeMap::from_iter(
        parts
            .iter()
            .enumerate()
            .flat_map(|(index, part)| sides(part).into_iter().map(move |side| (side, index))),
    );
    let placed = |part: &[u32]| Ring::from_iter(part.iter().map(|&id| points[id as usize]));
    for [a, b] in Vec::from_iter(owners.keys().copied().filter(|[a, b]| a < b)) {
        let (own, Some(&other)) = (owners[&[a, b]], owners.get(&[b, a])) else {
            continue;
        };
        let after = |part: usize, start: u32| {
            let part = &parts[part];
            part.iter()
                .copied()
                .cycle()
                .skip(part.iter().position(|&id| id == start).unwrap_or(0))
                .take(part.len() - 1)
        };
        let joined = Vec::from_iter(after(own, b).chain(after(other, a)));
        let is_convex = || {
            edges(&placed(&joined))
                .iter()
                .all(|edge| (-1e-7..3.1).contains(&edge.turning_angles[0]))
        };
        if own != other && joined.len() <= MAX_CORNERS && is_convex() {
            owners.extend(sides(&joined).into_iter().map(|side| (side, own)));
            (parts[own], parts[other]) = (joined, Vec::new());
        }
    }
    parts
        .iter()
        .filter_map(|part| cleaned(placed(part)))
        .collect()
}

/// The convex hull, by the monotone chain (Andrew 1979).
pub fn hull(points: impl IntoIterator<Item = DVec2>) -> Ring {
    let mut points = Vec::from_iter(points);
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut ring = Ring::new();
    for _ in 0..2 {
        let first = ring.len();
        for &point in &points {
            while let [.., a, b] = ring[first..]
                && (b - a).perp_dot(point - a) <= 1e-9
            {
                ring.pop();
            }
            ring.push(point);
        }
        ring.pop();
        points.reverse();
    }
    ring
}

pub fn intersects(a: &[DVec2], b: &[DVec2]) -> bool {
    extents_overlap(extent(a.iter().copied()), extent(b.iter().copied())) && overlap(a, b)
}

pub fn intersection(a: &[DVec2], b: &[DVec2]) -> Option<Ring> {
    cleaned(edges(b).iter().fold(a.to_vec(), |rest, edge| {
        clip(&rest, |at| -edge.depth_of(at))
    }))
}

/// A ring minus a convex hole, as convex parts. The parts to either side of the hole keep their
/// full height.
pub fn difference(ring: Ring, hole: &[DVec2]) -> Vec<Ring> {
    if !intersects(&ring, hole) {
        return vec![ring];
    }
    let [min, max] = extent(hole.iter().copied());
    let sides = edges(&rectangle(min, max));
    let (mut rest, mut parts) = (ring, Vec::new());
    for edge in [sides[1], sides[3]].into_iter().chain(edges(hole)) {
        parts.extend(cleaned(clip(&rest, |at| edge.depth_of(at))));
        rest = clip(&rest, |at| -edge.depth_of(at));
    }
    parts
}

pub fn centre(ring: &[DVec2]) -> DVec2 {
    ring.iter().sum::<DVec2>() / ring.len() as f64
}
