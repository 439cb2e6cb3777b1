//! Splits the non-manifold edges and vertices at which a piece touches itself.
//!
//! Such a piece is closed, but a tool that welds by position finds four faces on one edge.

use std::collections::HashSet;

use glam::DVec3;

use super::{Corners, Fragment};
use crate::{
    base::math::Random,
    mesh::{
        Bounds, Surface,
        edges::{edges_of, undirected},
    },
};

/// Points that are nearer than this fraction of their coordinates may be one in f32.
const F32_RESOLUTION: f64 = 3e-7;
/// Some tools weld within a fixed 1e-8.
const MIN_GAP: f64 = 2e-8;
/// The largest gap, as a fraction of the piece's volume over its size squared, so that a film keeps
/// its shape.
const MAX_GAP: f64 = 0.01;
const MAX_PASSES: usize = 12;
/// A sweep direction that no row of points is likely to lie across.
const OBLIQUE: DVec3 = DVec3::new(0.613, 0.547, 0.569);

pub fn split_non_manifold(fragment: &mut Fragment, corners: &mut Corners) {
    let bounds = Bounds::of(corners.points.iter().copied());
    let nearest = (F32_RESOLUTION * bounds.min.abs().max(bounds.max.abs()).max_element())
        .max(MIN_GAP)
        .min(MAX_GAP * fragment.mass.mass / bounds.diagonal().powi(2));
    for _ in 0..MAX_PASSES {
        if !split_non_manifold_edges(&mut fragment.surface, corners) {
            break;
        }
    }
    let mut random = Random::new(0);
    for _ in 0..MAX_PASSES {
        let coincident = coincident_points(&corners.points, nearest);
        if coincident.is_empty() {
            break;
        }
        for &point in &coincident {
            corners.points[point as usize] += random.direction() * (3.0 * nearest);
        }
        let vertices = fragment.surface.positions.iter_mut().zip(&corners.point_of);
        for (position, &point) in
            vertices.filter(|vertex| coincident.binary_search(vertex.1).is_ok())
        {
            *position = (corners.points[point as usize] - fragment.mass.centre).as_vec3();
        }
    }
}

/// Gives a pair of the faces on each non-manifold edge a point of their own. Returns whether it
/// found any.
fn split_non_manifold_edges(surface: &mut Surface, corners: &mut Corners) -> bool {
    let mut sides = Vec::with_capacity(3 * surface.triangles.len());
    for (index, triangle) in surface.triangles.iter().enumerate() {
        let edges = edges_of(
            triangle
                .vertices
                .map(|vertex| corners.point_of[vertex as usize]),
        );
        sides.extend(
            edges
                .into_iter()
                .zip(0..3)
                .map(|(edge, side)| (undirected(edge), edge[0], index, side)),
        );
    }
    sides.sort_unstable();
    let (mut changed, mut folded) = (HashSet::new(), Vec::new());
    for sides in sides
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|sides| sides.len() > 2)
    {
        let pair = [sides[0], sides[sides.len() - 1]].map(|(.., index, side)| (index, side));
        if pair.iter().any(|side| changed.contains(&side.0)) {
            continue;
        }
        changed.extend(pair.map(|side| side.0));
        let apexes = pair.map(|(index, side)| {
            corners.point_of[surface.triangles[index].vertices[(side + 2) % 3] as usize]
        });
        if apexes[0] == apexes[1] {
            folded.extend(pair.map(|side| side.0));
            continue;
        }
        let [from, to] = sides[0].0.map(|end| corners.points[end as usize]);
        corners.points.push(from.midpoint(to));
        corners
            .point_of
            .extend([corners.points.len() as u32 - 1; 2]);
        pair.into_iter()
            .for_each(|(index, side)| halve(surface, index, side));
    }
    folded.sort_unstable();
    folded
        .iter()
        .rev()
        .for_each(|&index| _ = surface.triangles.swap_remove(index));
    !changed.is_empty()
}

fn halve(surface: &mut Surface, index: usize, side: usize) {
    let (mut other, next) = (surface.triangles[index], (side + 1) % 3);
    let [a, b] = [side, next].map(|corner| other.vertices[corner] as usize);
    other.vertices[side] = surface.add_midpoint([a, b]);
    surface.triangles[index].vertices[next] = other.vertices[side];
    surface.triangles.push(other);
}

/// One of each two that are nearer than `nearest`, in order.
fn coincident_points(points: &[DVec3], nearest: f64) -> Vec<u32> {
    let mut order = Vec::from_iter(
        points
            .iter()
            .zip(0..)
            .map(|(&at, point)| (at.dot(OBLIQUE), at, point)),
    );
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let is_crowded = |&place: &usize| {
        let (height, at, _) = order[place];
        let mut before = order[..place]
            .iter()
            .rev()
            .take_while(|other| height - other.0 < nearest);
        before.any(|other| other.1.distance(at) < nearest)
    };
    let mut coincident = Vec::from_iter(
        (0..order.len())
            .filter(is_crowded)
            .map(|place| order[place].2),
    );
    coincident.sort_unstable();
    coincident
}
