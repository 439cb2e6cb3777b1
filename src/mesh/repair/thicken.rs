//! Gives sheets a thickness, and solids a hollow.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{
    Csg,
    crossing::crossing_triangles,
    facing::facing,
    mitres::mitres,
    sides::{Occluders, Seen, Sheet},
};
use crate::{
    base::error::{Error, Result},
    mesh::{
        area_normal, levelset,
        soup::{Mesh, Triangle},
    },
};

/// The least and the most that a face of a hollow may move, where the wall is 1 thick.
const EVEN: std::ops::Range<f64> = 0.5..2.0;
/// Where a back would cross the surface, it is brought so much nearer, at most so many times.
const THINNING: f64 = 0.5;
const MAX_THINNINGS: usize = 6;

/// Thickens a sheet behind its front, which stays where it was. The slab is thinner where there is less room.
/// What is seen from both sides gets `two_sided_share` of the thickness.
pub fn slab(sheet: &Sheet, thickness: f64, two_sided_share: f64, occluders: &Occluders) -> Mesh {
    let Sheet { mesh: sheet, seen } = sheet;
    let mut is_two_sided = vec![false; sheet.positions.len()];
    for (triangle, _) in (sheet.triangles.iter().zip(seen)).filter(|own| own.1.is_both()) {
        (triangle.vertices.iter()).for_each(|&own| is_two_sided[own as usize] = true);
    }
    let depth = |is_two_sided| thickness * if is_two_sided { two_sided_share } else { 1.0 };
    let moves = mitres(sheet).into_iter().zip(is_two_sided);
    let mut moves = Vec::from_iter(moves.map(|(mitre, own)| mitre * -depth(own)));
    hide(sheet, seen, &mut moves, occluders);
    let (count, mut is_hopeless) = (sheet.positions.len(), vec![false; sheet.positions.len()]);
    // No thinning parts the back from the front where that crosses itself.
    for index in crossing_triangles(sheet, 0) {
        (sheet.triangles[index].vertices.iter()).for_each(|&own| is_hopeless[own as usize] = true);
    }
    for _ in 0..MAX_THINNINGS {
        let slab = backed(sheet, &moves);
        let crossing = crossing_triangles(&slab, 0)
            .into_iter()
            .map(|own| &slab.triangles[own]);
        let folded = sheet
            .triangles
            .iter()
            .filter(|own| is_folded(sheet, own, &moves));
        let behind = crossing
            .flat_map(|own| own.vertices)
            .filter_map(|own| own.checked_sub(count as u32));
        let mut cramped = Vec::from_iter(
            behind
                .chain(folded.flat_map(|own| own.vertices))
                .map(|own| own as usize),
        );
        cramped.retain(|&own| !is_hopeless[own]);
        if cramped.is_empty() {
            return slab;
        }
        cramped.sort_unstable();
        cramped.dedup();
        cramped.into_iter().for_each(|own| moves[own] *= THINNING);
    }
    backed(sheet, &moves)
}

/// Shortens the moves that would bring the back into view: through another face, or on the open side of its own.
fn hide(sheet: &Mesh, seen: &[Seen], moves: &mut [DVec3], occluders: &Occluders) {
    let mut suspects = Vec::from_iter(0..sheet.triangles.len());
    for _ in 0..MAX_THINNINGS {
        let corners = |index: usize| sheet.triangles[index].vertices.map(|own| own as usize);
        let mut vertices = BTreeMap::new();
        for &index in &suspects {
            for own in corners(index) {
                *vertices.entry(own).or_insert(false) |= seen[index].is_both();
            }
        }
        let pokes = |(own, is_two_sided): (usize, bool)| {
            let (at, step) = (sheet.positions[own], moves[own]);
            (occluders.comes_into_view(at, step)
                || !is_two_sided && occluders.leads_outside(at, step))
            .then_some(own)
        };
        let mut shown: BTreeSet<usize> = vertices.into_par_iter().filter_map(pokes).collect();
        let is_outside = |&&index: &&usize| {
            let mean = |of: &[DVec3]| corners(index).map(|own| of[own] / 3.0).iter().sum();
            !seen[index].is_both() && occluders.leads_outside(mean(&sheet.positions), mean(moves))
        };
        shown.par_extend(
            suspects
                .par_iter()
                .filter(is_outside)
                .flat_map_iter(|&own| corners(own)),
        );
        shown.iter().for_each(|&own| moves[own] *= THINNING);
        suspects.retain(|&index| corners(index).iter().any(|own| shown.contains(own)));
    }
}

/// Whether a triangle's back would face the other way.
fn is_folded(sheet: &Mesh, triangle: &Triangle, moves: &[DVec3]) -> bool {
    let moved = (triangle.vertices).map(|own| sheet.positions[own as usize] + moves[own as usize]);
    facing(sheet.corners(triangle)).is_some_and(|normal| area_normal(moved).dot(normal) <= 0.0)
}

/// A sheet with a back, whose points are moved from its own, and a rim between the two.
fn backed(sheet: &Mesh, moves: &[DVec3]) -> Mesh {
    let (mut slab, mut back) = (sheet.clone(), sheet.clone());
    (back.positions.iter_mut().zip(moves)).for_each(|(at, by)| *at += by);
    back.turn_inside_out();
    back.triangles
        .iter_mut()
        .for_each(|triangle| triangle.normals = [Vec3::ZERO; 3]);
    slab.append(&back);
    let mut triangle_at = vec![&sheet.triangles[0]; sheet.positions.len()];
    for triangle in &sheet.triangles {
        triangle
            .vertices
            .iter()
            .for_each(|&vertex| triangle_at[vertex as usize] = triangle);
    }
    let behind = sheet.positions.len() as u32;
    for [a, b] in sheet.boundary() {
        for side in [[b, a, a + behind], [b, a + behind, b + behind]] {
            slab.add_patch(side, triangle_at[a as usize]);
        }
    }
    slab
}

/// A body with an offset of its surface as the cavity, if that leaves the whole wall everywhere.
fn evenly_hollowed(body: &Mesh, wall: f64) -> Option<Mesh> {
    let moves = Vec::from_iter(mitres(body).into_iter().map(|mitre| mitre * -wall));
    let stays_even = |triangle: &Triangle| {
        let is_even = |normal: DVec3| {
            (triangle.vertices.iter())
                .all(|&own| EVEN.contains(&(moves[own as usize].dot(normal) / -wall)))
        };
        facing(body.corners(triangle)).is_none_or(is_even) && !is_folded(body, triangle, &moves)
    };
    let hollow = body
        .triangles
        .iter()
        .all(stays_even)
        .then(|| backed(body, &moves))?;
    let is_thick = (0.25 * body.area() * wall..body.volume()).contains(&hollow.volume());
    (is_thick && crossing_triangles(&hollow, 0).is_empty()).then_some(hollow)
}

/// Hollows a body. Where it is thinner than two walls it stays solid.
pub fn hollowed(body: Mesh, wall: f64, csg: &Csg) -> Result<Mesh> {
    if body.bounds().size().min_element() <= 2.0 * wall {
        return Ok(body);
    }
    if let Some(hollow) = evenly_hollowed(&body, wall) {
        return Ok(hollow);
    }
    let cavity = levelset::core_of(&body, wall)?;
    if cavity.triangles.is_empty() {
        return Ok(body);
    }
    let failure = || Error::input("it cannot be hollowed to this wall; try another, or `remesh`");
    csg.subtract(&[&body], &[&cavity]).ok_or_else(failure)
}
