//! Level-set fracture: the solid is remeshed from its distance field, and its cuts are warped.

use rayon::prelude::*;

use super::{
    Corners, Detail, Fracture, piece::translate_hulls, roughen_fracture, shape::thickness,
};
use crate::{
    base::error::{Error, Result},
    mesh::{Moments, Solid, levelset, soup::Mesh},
};

/// The default number of voxels across a piece, and through the solid.
const VOXELS: [f64; 2] = [10.0, 4.0];
/// Bodies of fewer voxels than this are dropped. A thin tip leaves such bodies afloat.
const MIN_BODY_VOXELS: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rock {
    pub voxel: f64,
    /// The width of a piece.
    width: f64,
}

impl Rock {
    pub fn new(solid: &Solid, pieces: usize, voxel: Option<f64>) -> Self {
        let (share, thickness) = (solid.volume() / pieces as f64, thickness(solid));
        let width = share.cbrt().max((share / thickness).sqrt());
        let usual = (width / VOXELS[0])
            .min(thickness / VOXELS[1])
            .min(solid.bounds().diagonal() / 60.0);
        let finest = (10.0 * solid.mesh().area() / levelset::MAX_VOXELS).sqrt();
        Self {
            voxel: voxel.unwrap_or(usual.max(finest)),
            width,
        }
    }

    pub fn resample(&self, solid: &Solid) -> Result<Solid> {
        let surface = Solid::from_closed(levelset::resample(solid.mesh(), self.voxel)?);
        let mut bodies = surface.map(|surface| surface.bodies()).unwrap_or_default();
        bodies.retain(|body| body.volume() > MIN_BODY_VOXELS * self.voxel.powi(3));
        let rock = Solid::from_closed(Mesh::joined(&bodies));
        rock.filter(|rock| rock.volume() > 0.5 * solid.volume()).ok_or_else(|| {
            Error::input(format!(
                "most of the shape is thinner than its voxels of {:.2e}; give a finer `resolution`",
                self.voxel
            ))
        })
    }

    /// Warps the cuts by `warp`, a fraction of a piece's width. Hulls and bonds stay as they were
    /// cut.
    pub fn warp(
        &self,
        cut: &mut Fracture,
        corners: &mut [Corners],
        warp: f64,
        seed: u64,
    ) -> Result<()> {
        let detail = Detail {
            depth: Some(warp * self.width),
            size: Some(self.width),
            jagged: Some(1.0),
            resolution: Some(self.voxel),
        };
        roughen_fracture(cut, corners, |_| Some(detail), seed)?;
        cut.fragments
            .par_iter_mut()
            .zip(corners)
            .for_each(|(fragment, corners)| {
                let mut moments = Moments::about(fragment.mass.centre);
                for triangle in &fragment.surface.triangles {
                    moments.add_tetrahedron(
                        triangle.vertices.map(|vertex| {
                            corners.points[corners.point_of[vertex as usize] as usize]
                        }),
                    );
                }
                if moments.measure > 0.1 * fragment.mass.mass {
                    let offset = fragment.mass.centre - moments.centre();
                    translate_hulls(&mut fragment.hulls, offset);
                    fragment
                        .surface
                        .positions
                        .iter_mut()
                        .for_each(|at| *at += offset.as_vec3());
                    fragment.mass = moments.mass_properties(1.0);
                }
            });
        Ok(())
    }
}
