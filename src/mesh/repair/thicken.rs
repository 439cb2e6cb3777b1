//! Gives sheets a thickness, and solids a hollow.

use glam::{DVec3, Vec3};

use super::{
    Csg,
    crossing::crosses_itself,
    facing::{facing, flat_regions},
    mitres::mitres,
};
use crate::{
    base::error::{Error, Result},
    mesh::{area_normal, levelset, soup::Mesh},
};

/// A sheet that cannot be thickened whole is divided into parts that are ever flatter.
const FLATNESS: [f64; 3] = [0.8, 0.99, 0.99999];
/// The least and the most that a face may move, where the wall is 1 thick.
const EVEN: std::ops::Range<f64> = 0.5..2.0;

/// Thickens a sheet into closed meshes that may overlap. A sheet that stays whole keeps its front
/// where it was.
pub fn slabs(sheet: &Mesh, thickness: f64) -> Vec<Mesh> {
    match sound_slab(sheet, [0.0, -thickness]) {
        Some(slab) => vec![slab],
        None => slabs_of_parts(sheet, thickness, &FLATNESS),
    }
}

/// Thickens a sheet in parts. They grow to both sides, so that they overlap at any fold.
fn slabs_of_parts(sheet: &Mesh, thickness: f64, flatness: &[f64]) -> Vec<Mesh> {
    let triangles = Vec::from_iter(sheet.triangles.iter().map(|triangle| triangle.vertices));
    let heights = [thickness / 2.0, -thickness / 2.0];
    let of_region = |region: Vec<usize>| {
        let part = sheet.with_only(region.into_iter().map(|index| sheet.triangles[index]));
        if part.area() < 0.01 * thickness * part.bounds().diagonal() {
            return Vec::new();
        }
        if flatness.len() > 1 {
            return sound_slab(&part, heights).map_or_else(
                || slabs_of_parts(&part, thickness, &flatness[1..]),
                |slab| vec![slab],
            );
        }
        let normal = part
            .all_corners()
            .map(area_normal)
            .sum::<DVec3>()
            .normalize_or_zero();
        vec![slab(&part, &vec![normal; part.positions.len()], heights)]
    };
    let regions = flat_regions(&sheet.positions, &triangles, flatness[0]);
    regions.into_iter().flat_map(of_region).collect()
}

fn sound_slab(sheet: &Mesh, heights: [f64; 2]) -> Option<Mesh> {
    let mitres = mitres(sheet);
    let stays_sound = |triangle: &crate::mesh::soup::Triangle| {
        let (corners, moves) = (
            sheet.corners(triangle),
            triangle.vertices.map(|v| mitres[v as usize]),
        );
        facing(corners).is_none_or(|normal| {
            let moved =
                |height: f64| area_normal([0, 1, 2].map(|k| corners[k] + moves[k] * height));
            moves.iter().all(|mitre| EVEN.contains(&mitre.dot(normal)))
                && heights
                    .iter()
                    .all(|&height| moved(height).dot(normal) > 0.0)
        })
    };
    let slab = sheet
        .triangles
        .iter()
        .all(stays_sound)
        .then(|| slab(sheet, &mitres, heights))?;
    let is_thick = slab.volume() > 0.25 * sheet.area() * (heights[0] - heights[1]);
    (is_thick && !crosses_itself(&slab, 0)).then_some(slab)
}

fn slab(sheet: &Mesh, mitres: &[DVec3], heights: [f64; 2]) -> Mesh {
    let [mut slab, mut back] = heights.map(|height| {
        let mut side = sheet.clone();
        (side.positions.iter_mut().zip(mitres)).for_each(|(at, mitre)| *at += mitre * height);
        side
    });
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

/// Hollows a body. Where it is thinner than two walls it stays solid.
pub fn hollowed(body: Mesh, wall: f64, csg: &Csg) -> Result<Mesh> {
    if body.bounds().size().min_element() <= 2.0 * wall {
        return Ok(body);
    }
    if let Some(hollow) =
        sound_slab(&body, [0.0, -wall]).filter(|slab| slab.volume() < body.volume())
    {
        return Ok(hollow);
    }
    let cavity = levelset::core_of(&body, wall)?;
    if cavity.triangles.is_empty() {
        return Ok(body);
    }
    let failure = || Error::input("it cannot be hollowed to this wall; try another, or `remesh`");
    csg.subtract(&[&body], &[&cavity]).ok_or_else(failure)
}
