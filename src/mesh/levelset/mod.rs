//! Surfaces from signed distance fields, sampled only in a narrow band around them.

mod contour;
mod cube;
mod winding;

use glam::DVec3;
use rayon::prelude::*;

use crate::{
    base::error::{Error, Result},
    mesh::{
        TriangleBvh, area_normal,
        soup::{Mesh, Triangle, finite_or_zero},
    },
};
use contour::VoxelGrid;
pub use winding::WindingTree;

/// The most voxels on a surface. Each makes about two triangles.
pub const MAX_VOXELS: f64 = 1e7;
/// The coarsest and the finest voxel for a cavity, as fractions of the solid's size.
const CAVITY_VOXEL: [f64; 2] = [1.0 / 30.0, 1.0 / 150.0];
/// A wall of fewer voxels would have holes.
const MIN_WALL_VOXELS: f64 = 1.8;

/// Remeshes a closed mesh from its signed distance field.
pub fn resample(mesh: &Mesh, voxel: f64) -> Result<Mesh> {
    let bvh = mesh.bvh();
    surface(mesh, &bvh, voxel, 0.0, |point, reach| {
        signed_distance(&bvh, point, reach)
    })
}

/// The region that lies deeper in a closed mesh than `wall`.
pub fn core_of(mesh: &Mesh, wall: f64) -> Result<Mesh> {
    let (bvh, [coarsest, finest]) = (
        mesh.bvh(),
        CAVITY_VOXEL.map(|share| share * mesh.bounds().diagonal()),
    );
    let field = |point, reach| signed_distance(&bvh, point, reach) + wall;
    surface(mesh, &bvh, wall.min(coarsest).max(finest), wall, field)
}

/// Wraps any triangles: it takes in what they mostly enclose, and gives a wall to those that
/// enclose nothing.
pub fn wrap(mesh: &Mesh, voxel: f64, thickness: f64) -> Result<Mesh> {
    let bvh = mesh.bvh();
    let winding = WindingTree::new(&bvh.triangles);
    let is_sheet = |&corners: &[DVec3; 3]| {
        let middle = corners.iter().sum::<DVec3>() / 3.0;
        let step = area_normal(corners).normalize_or_zero() * voxel;
        [middle + step, middle - step]
            .iter()
            .all(|&side| winding.at(side).abs() < 0.65)
    };
    let sheets = TriangleBvh::new(bvh.triangles.par_iter().copied().filter(is_sheet).collect());
    let half = thickness.max(MIN_WALL_VOXELS * voxel) / 2.0;
    surface(mesh, &bvh, voxel, half, |point, reach| {
        let sign = if winding.at(point).abs() > 0.5 {
            -1.0
        } else {
            1.0
        };
        (sign * distance(&bvh, point, reach)).min(distance(&sheets, point, reach) - half)
    })
}

/// The distance to the nearest triangle, clamped to `reach`.
fn distance(bvh: &TriangleBvh, point: DVec3, reach: f64) -> f64 {
    (bvh.nearest(point, reach, |_| true)).map_or(reach, |(_, at)| at.distance(point))
}

fn signed_distance(bvh: &TriangleBvh, point: DVec3, reach: f64) -> f64 {
    distance(bvh, point, reach) * if bvh.winding(point) > 0 { -1.0 } else { 1.0 }
}

/// Meshes the zero level set of `field`, which lies about `offset` from the mesh. The field is told
/// how far it need search.
fn surface(
    mesh: &Mesh,
    bvh: &TriangleBvh,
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
    // This offset puts the flat sides of the bounding box well between samples.
    let grid = VoxelGrid {
        origin: bounds.min - 0.47 * voxel,
        voxel,
    };
    let seeds = grid.blocks_near(bvh, bounds, offset);
    let (positions, triangles) = grid.contour(seeds, |point| field(point, offset + 2.0 * voxel));
    let shade = |vertices: [u32; 3]| {
        let corners = vertices.map(|vertex| positions[vertex as usize]);
        let nearest = bvh.nearest(corners.iter().sum::<DVec3>() / 3.0, f64::INFINITY, |_| true);
        let like = &mesh.triangles[nearest.map_or(0, |found| found.0 as usize)];
        let shading = mesh.shading(like);
        Triangle {
            vertices,
            normals: Default::default(),
            uvs: corners.map(|at| finite_or_zero(shading.at(at).1)),
            ..*like
        }
    };
    let triangles = triangles.into_par_iter().map(shade).collect();
    Ok(Mesh {
        positions,
        triangles,
        ..Mesh::default()
    })
}
