//! Geometry for drawing and export.

use std::collections::HashMap;

use glam::{DVec3, Mat3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    Hull, PbrMaterial, area_normal,
    soup::{Mesh, Triangle},
};
use crate::base::math::outer;

/// Indexed triangles, wound anticlockwise from outside. The three vertex arrays are equally long.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// UVs with the origin at the bottom left, as in OBJ.
    pub uvs: Vec<Vec2>,
    pub triangles: Vec<SurfaceTriangle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SurfaceTriangle {
    pub vertices: [u32; 3],
    /// An index into the owner's list of `SurfaceMaterial`s.
    pub material: u32,
    /// Whether a cut made this face.
    pub inner: bool,
}

/// A material of the source file. It has no physical meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SurfaceMaterial {
    pub name: String,
    /// Linear RGB, where the file gives one.
    pub colour: Option<[f32; 3]>,
    #[serde(rename = "finish")]
    pub pbr: PbrMaterial,
}

impl Surface {
    /// The area of the faces that cuts made.
    pub fn inner_area(&self) -> f64 {
        let area = |triangle: &SurfaceTriangle| {
            let corners = triangle
                .vertices
                .map(|vertex| self.positions[vertex as usize].as_dvec3());
            area_normal(corners).length()
        };
        self.triangles
            .iter()
            .filter(|triangle| triangle.inner)
            .map(area)
            .sum()
    }

    /// A hull's surface, flat shaded.
    pub fn of_hull(hull: &Hull, material: u32) -> Self {
        let mut surface = Self::default();
        for corners in hull.faces().flat_map(|face| hull.triangles(face)) {
            let (first, normal) = (
                surface.positions.len() as u32,
                area_normal(corners).as_vec3().normalize_or(Vec3::Y),
            );
            let (across, up) = normal.any_orthonormal_pair();
            for corner in corners.map(|corner| corner.as_vec3()) {
                surface.positions.push(corner);
                surface.normals.push(normal);
                surface
                    .uvs
                    .push(Vec2::new(corner.dot(across), corner.dot(up)));
            }
            surface.triangles.push(SurfaceTriangle {
                vertices: [first, first + 1, first + 2],
                material,
                inner: false,
            });
        }
        surface
    }

    /// A mesh's surface relative to `centre`, with its materials counted from `first_material`.
    pub fn of_mesh(mesh: &Mesh, centre: DVec3, first_material: u32) -> Self {
        let flat = |corners| area_normal(corners).normalize_or(DVec3::Y).as_vec3();
        let faces = mesh.triangles.iter().zip(mesh.all_corners().map(flat));
        Self::of_faces(mesh, faces, centre, first_material)
    }

    /// Like `of_mesh`, for some of the triangles. Each comes with a normal for corners that have
    /// none.
    pub(super) fn of_faces<'a>(
        mesh: &Mesh,
        faces: impl Iterator<Item = (&'a Triangle, Vec3)>,
        centre: DVec3,
        first_material: u32,
    ) -> Self {
        let (mut surface, mut known) = (Self::default(), HashMap::new());
        for (triangle, flat) in faces {
            let vertices = [0, 1, 2].map(|corner| {
                let (position, normal, uv) = (
                    triangle.vertices[corner],
                    triangle.normals[corner].normalize_or(flat),
                    triangle.uvs[corner],
                );
                let key = (
                    position,
                    normal.to_array().map(f32::to_bits),
                    uv.to_array().map(f32::to_bits),
                );
                *known.entry(key).or_insert_with(|| {
                    surface
                        .positions
                        .push((mesh.positions[position as usize] - centre).as_vec3());
                    surface.normals.push(normal);
                    surface.uvs.push(uv);
                    surface.uvs.len() as u32 - 1
                })
            });
            surface.triangles.push(SurfaceTriangle {
                vertices,
                material: first_material + triangle.material,
                inner: false,
            });
        }
        surface
    }

    /// The integral of `n nᵀ` over the surface.
    pub fn area_tensor(&self) -> Mat3 {
        let part = |triangle: &SurfaceTriangle| {
            let area = area_normal(
                triangle
                    .vertices
                    .map(|vertex| self.positions[vertex as usize].as_dvec3()),
            );
            outer(area, area.normalize_or_zero()).as_mat3()
        };
        self.triangles.iter().map(part).sum()
    }

    /// The largest distance of a vertex from the origin.
    pub fn radius(&self) -> f32 {
        let squares = self.positions.iter().map(|point| point.length_squared());
        squares.fold(0.0, f32::max).sqrt()
    }
}
