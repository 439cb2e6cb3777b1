//! Surfaces from signed distances, sampled only in a band around them.

mod contour;
mod cube;
mod winding;

use glam::DVec3;
use rayon::prelude::*;

use crate::{
    base::error::{Error, Result},
    mesh::{
        Probe, area_normal,
        soup::{Mesh, Triangle, finite_or_zero},
    },
};
use contour::Lattice;
use winding::Winding;

/// On the surface. Each makes about two triangles.
pub const MAX_VOXELS: f64 = 1e7;
/// The coarsest that a cavity is meshed, and the finest, as shares of the solid's size.
const CAVITY_VOXEL: [f64; 2] = [1.0 / 30.0, 1.0 / 150.0];
/// A wall of fewer voxels would have holes.
const THINNEST: f64 = 1.8;

/// A closed mesh anew.
pub fn resample(mesh: &Mesh, voxel: f64) -> Result<Mesh> {
    let probe = mesh.probe();
    surface(mesh, &probe, voxel, 0.0, |point, reach| {
        signed_distance(&probe, point, reach)
    })
}

/// What lies deeper in a closed mesh than `wall`.
pub fn core_of(mesh: &Mesh, wall: f64) -> Result<Mesh> {
    let (probe, [coarsest, finest]) = (
        mesh.probe(),
        CAVITY_VOXEL.map(|share| share * mesh.bounds().diagonal()),
    );
    let field = |point, reach| signed_distance(&probe, point, reach) + wall;
    surface(mesh, &probe, wall.min(coarsest).max(finest), wall, field)
}

/// Around any triangles: what they mostly enclose, and a wall on those that enclose nothing.
pub fn wrap(mesh: &Mesh, voxel: f64, thickness: f64) -> Result<Mesh> {
    let probe = mesh.probe();
    let winding = Winding::new(&probe.triangles);
    let is_sheet = |&corners: &[DVec3; 3]| {
        let middle = corners.iter().sum::<DVec3>() / 3.0;
        let step = area_normal(corners).normalize_or_zero() * voxel;
        [middle + step, middle - step]
            .iter()
            .all(|&side| winding.at(side).abs() < 0.65)
    };
    let sheets = Probe::new(
        probe
            .triangles
            .par_iter()
            .copied()
            .filter(is_sheet)
            .collect(),
    );
    let half = thickness.max(THINNEST * voxel) / 2.0;
    surface(mesh, &probe, voxel, half, |point, reach| {
        let sign = if winding.at(point).abs() > 0.5 {
            -1.0
        } else {
            1.0
        };
        (sign * distance(&probe, point, reach)).min(distance(&sheets, point, reach) - half)
    })
}

/// At most `reach`.
fn distance(probe: &Probe, point: DVec3, reach: f64) -> f64 {
    (probe.nearest(point, reach, |_| true)).map_or(reach, |(_, at)| at.distance(point))
}

fn signed_distance(probe: &Probe, point: DVec3, reach: f64) -> f64 {
    distance(probe, point, reach) * if probe.winding(point) > 0 { -1.0 } else { 1.0 }
}

/// Where `field` is zero, about `offset` from the mesh. It is told how far it need look.
fn surface(
    mesh: &Mesh,
    probe: &Probe,
    voxel: f64,
    offset: f64,
    field: impl Fn(DVec3, f64) -> f64 + Sync,
) -> Result<Mesh> {
    let bounds = mesh.bounds();
    let finest = (mesh.area() / MAX_VOXELS)
        .sqrt()
        .max(1e-5 * bounds.diagonal());
    if voxel < finest {
        return Err(Error::input(format!(
            "voxels of {voxel} are too fine for this shape; make them at least {:.2e}",
            1.01 * finest
        )));
    }
    // Flat sides of the box then lie well between samples.
    let lattice = Lattice {
        origin: bounds.min - 0.47 * voxel,
        voxel,
    };
    let seeds = lattice.blocks_near(probe, bounds, offset);
    let (positions, triangles) = lattice.contour(seeds, |point| field(point, offset + 2.0 * voxel));
    let dress = |vertices: [u32; 3]| {
        let corners = vertices.map(|vertex| positions[vertex as usize]);
        let nearest = probe.nearest(corners.iter().sum::<DVec3>() / 3.0, f64::INFINITY, |_| true);
        let like = &mesh.triangles[nearest.map_or(0, |found| found.0 as usize)];
        let shading = mesh.shading(like);
        Triangle {
            vertices,
            normals: Default::default(),
            uvs: corners.map(|at| finite_or_zero(shading.at(at).1)),
            ..*like
        }
    };
    let triangles = triangles.into_par_iter().map(dress).collect();
    Ok(Mesh {
        positions,
        triangles,
        ..Mesh::default()
    })
}
