//! Removes the slivers that a boolean leaves where faces were coplanar. The surface stays closed.

use std::collections::{HashMap, HashSet};

use glam::DVec3;

use super::perturb::Face;
use crate::mesh::{
    DisjointSets, area_normal,
    edges::{Edge, edges_of, undirected},
};

/// Each pass repairs what the last one brought together. Slivers that are left do no harm.
const MAX_PASSES: usize = 40;

/// Removes anything narrower than `width`, by edge collapses and flips.
pub fn remove_slivers(points: &[DVec3], faces: &mut Vec<Face>, width: f64) {
    for _ in 0..MAX_PASSES {
        collapse_short_edges(points, faces, width);
        cancel_folds(faces);
        if !flip_flat_faces(points, faces, width / 2.0) {
            break;
        }
    }
    cancel_folds(faces);
    drop_films(points, faces, width);
}

fn length(points: &[DVec3], [a, b]: Edge) -> f64 {
    points[a as usize].distance(points[b as usize])
}

fn collapse_short_edges(points: &[DVec3], faces: &mut Vec<Face>, width: f64) {
    let mut same = DisjointSets::new(points.len());
    for edge in faces.iter().flat_map(|face| edges_of(face.corners)) {
        if length(points, edge) < width {
            same.join(edge[0], edge[1]);
        }
    }
    faces.retain_mut(|face| {
        face.corners = face.corners.map(|corner| same.root(corner));
        edges_of(face.corners).iter().all(|[a, b]| a != b)
    });
}

/// Removes pairs of faces that lie back to back.
fn cancel_folds(faces: &mut Vec<Face>) {
    let key = |mut corners: [u32; 3]| {
        let lowest = (0..3).min_by_key(|&corner| corners[corner]).unwrap_or(0);
        corners.rotate_left(lowest);
        corners
    };
    let (mut waiting, mut is_kept) = (HashMap::with_capacity(faces.len()), vec![true; faces.len()]);
    for (
        index,
        &Face {
            corners: [a, b, c], ..
        },
    ) in faces.iter().enumerate()
    {
        match waiting.remove(&key([a, c, b])) {
            Some(other) => (is_kept[index], is_kept[other]) = (false, false),
            None => _ = waiting.insert(key([a, b, c]), index),
        }
    }
    let mut is_kept = is_kept.into_iter();
    faces.retain(|_| is_kept.next() == Some(true));
}

/// A face whose corners lie in a line splits the one across its longest edge. Returns whether any did.
fn flip_flat_faces(points: &[DVec3], faces: &mut [Face], width: f64) -> bool {
    let height = |corners: [u32; 3]| {
        let longest = edges_of(corners)
            .map(|edge| length(points, edge))
            .into_iter()
            .fold(0.0, f64::max);
        2.0 * area_normal(corners.map(|corner| points[corner as usize])).length() / longest
    };
    let mut flat = Vec::new();
    for (index, face) in faces
        .iter_mut()
        .enumerate()
        .filter(|(_, face)| height(face.corners) < width)
    {
        let edges = edges_of(face.corners);
        let longest = (0..3).max_by_key(|&edge| length(points, edges[edge]).to_bits());
        face.corners.rotate_left(longest.unwrap_or(0));
        flat.push(index);
    }
    let base = |face: &Face| [face.corners[0], face.corners[1]];
    flat.sort_by_key(|&index| !length(points, base(&faces[index])).to_bits());
    let wanted: HashSet<Edge> = flat
        .iter()
        .map(|&index| undirected(base(&faces[index])))
        .collect();
    let mut face_at = HashMap::new();
    for (index, face) in faces.iter().enumerate() {
        let edges = edges_of(face.corners)
            .into_iter()
            .filter(|&edge| wanted.contains(&undirected(edge)));
        face_at.extend(edges.map(|edge| (edge, index)));
    }
    let mut changed = HashSet::new();
    for index in flat {
        let [a, b, c] = faces[index].corners;
        let Some(&other) = face_at
            .get(&[b, a])
            .filter(|other| !changed.contains(*other) && !changed.contains(&index))
        else {
            continue;
        };
        let across = faces[other];
        let Some(&d) = across
            .corners
            .iter()
            .find(|corner| ![a, b, c].contains(corner))
        else {
            continue;
        };
        let halves = [[a, d, c], [d, b, c]];
        let is_better = match height(across.corners) < width {
            true => length(points, [c, d]) < length(points, [a, b]),
            false => halves.iter().all(|&half| height(half) > height([a, b, c])),
        };
        if is_better {
            [faces[index], faces[other]] = halves.map(|corners| Face { corners, ..across });
            changed.extend([index, other]);
        }
    }
    !changed.is_empty()
}

/// Removes shells and cavities that have no thickness.
fn drop_films(points: &[DVec3], faces: &mut Vec<Face>, width: f64) {
    let mut shells = DisjointSets::new(points.len());
    for &Face {
        corners: [a, b, c], ..
    } in faces.iter()
    {
        shells.join(a, b);
        shells.join(a, c);
    }
    let mut measures = vec![(0.0, 0.0); points.len()];
    for face in faces.iter() {
        let (shell, corners) = (
            shells.root(face.corners[0]) as usize,
            face.corners.map(|corner| points[corner as usize]),
        );
        let normal = area_normal(corners);
        measures[shell].0 += normal.dot(corners[0] - points[shell]) / 3.0;
        measures[shell].1 += normal.length();
    }
    faces.retain(|face| {
        let (volume, area): (f64, f64) = measures[shells.root(face.corners[0]) as usize];
        volume.abs() > width * area
    });
}
