//! Geometry for drawing and export.

use std::collections::HashMap;

use glam::{DVec3, Mat3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    Hull, PbrMaterial, Primvars, area_normal,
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
    pub primvars: Primvars,
    /// For a patch of a deforming mesh, the number of that mesh's point at each vertex. It is empty otherwise.
    pub shared_points: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SurfaceTriangle {
    pub vertices: [u32; 3],
    /// An index into the owner's list of `SurfaceMaterial`s.
    pub material: u32,
    /// Whether a cut made this face.
    pub inner: bool,
    /// The number of the bond that lies on an inner face, or `NO_BOND`. Only playback finds it.
    #[serde(skip, default = "SurfaceTriangle::no_bond")]
    pub bond: u32,
}

impl SurfaceTriangle {
    pub const NO_BOND: u32 = u32::MAX;

    pub fn new(vertices: [u32; 3], material: u32, inner: bool) -> Self {
        Self {
            vertices,
            material,
            inner,
            bond: Self::NO_BOND,
        }
    }

    fn no_bond() -> u32 {
        Self::NO_BOND
    }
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
    /// Adds a vertex that is like another.
    pub fn copy_vertex(&mut self, vertex: u32) {
        let vertex = vertex as usize;
        self.positions.push(self.positions[vertex]);
        self.normals.push(self.normals[vertex]);
        self.uvs.push(self.uvs[vertex]);
        self.primvars.push_midpoint(vertex, vertex);
        self.shared_points
            .extend(self.shared_points.get(vertex).copied());
    }

    /// Adds a vertex halfway between two, and returns its index.
    pub fn add_midpoint(&mut self, [a, b]: [usize; 2]) -> u32 {
        (self.positions).push(self.positions[a].midpoint(self.positions[b]));
        (self.normals).push((self.normals[a] + self.normals[b]).normalize_or(self.normals[a]));
        self.uvs.push(self.uvs[a].midpoint(self.uvs[b]));
        self.primvars.push_midpoint(a, b);
        self.uvs.len() as u32 - 1
    }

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
            surface.triangles.push(SurfaceTriangle::new(
                [first, first + 1, first + 2],
                material,
                false,
            ));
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
            surface.triangles.push(SurfaceTriangle::new(
                vertices,
                first_material + triangle.material,
                false,
            ));
        }
        surface
    }

    /// The same triangles, with one point for the vertices at each position. `place` moves those.
    pub fn to_mesh(&self, place: impl Fn(DVec3) -> DVec3) -> Mesh {
        let (mut mesh, mut known) = (Mesh::unnamed(), HashMap::new());
        for triangle in &self.triangles {
            let corners = triangle.vertices.map(|vertex| vertex as usize);
            let vertices = corners.map(|corner| {
                let at = self.positions[corner];
                *known
                    .entry(at.to_array().map(f32::to_bits))
                    .or_insert_with(|| {
                        mesh.positions.push(place(at.as_dvec3()));
                        mesh.positions.len() as u32 - 1
                    })
            });
            mesh.triangles.push(Triangle {
                vertices,
                normals: corners.map(|corner| self.normals[corner]),
                uvs: corners.map(|corner| self.uvs[corner]),
                material: triangle.material,
                part: 0,
            });
        }
        mesh
    }

    /// Some of the triangles, with only the vertices that they use.
    pub fn part(&self, triangles: impl IntoIterator<Item = SurfaceTriangle>) -> Self {
        let (mut part, mut known, mut used) = (Self::default(), HashMap::new(), Vec::new());
        for triangle in triangles {
            let vertices = triangle.vertices.map(|vertex| {
                *known.entry(vertex).or_insert_with(|| {
                    part.positions.push(self.positions[vertex as usize]);
                    part.normals.push(self.normals[vertex as usize]);
                    part.uvs.push(self.uvs[vertex as usize]);
                    used.push(vertex as usize);
                    part.uvs.len() as u32 - 1
                })
            });
            part.triangles.push(SurfaceTriangle {
                vertices,
                ..triangle
            });
        }
        part.primvars = self.primvars.picked(used.into_iter());
        part
    }

    /// Adds another surface, moved by `offset`.
    pub fn append(&mut self, other: &Self, offset: Vec3) {
        let first = self.positions.len() as u32;
        (self.primvars).append(first as usize, (&other.primvars, other.positions.len()));
        self.positions
            .extend(other.positions.iter().map(|at| offset + at));
        self.normals.extend(&other.normals);
        self.uvs.extend(&other.uvs);
        self.triangles
            .extend(other.triangles.iter().map(|triangle| SurfaceTriangle {
                vertices: triangle.vertices.map(|vertex| first + vertex),
                ..*triangle
            }));
    }

    /// Halves edges until none is longer than `longest`. Surfaces that share an edge divide it alike.
    pub fn bisect_edges(&mut self, longest: f32) {
        let (mut open, mut middles) = (std::mem::take(&mut self.triangles), HashMap::new());
        while let Some(mut triangle) = open.pop() {
            let at = triangle
                .vertices
                .map(|vertex| self.positions[vertex as usize]);
            let length = |side: usize| at[side].distance(at[(side + 1) % 3]);
            let side = (0..3)
                .max_by_key(|&side| length(side).to_bits())
                .unwrap_or(0);
            if length(side) <= longest {
                self.triangles.push(triangle);
                continue;
            }
            triangle.vertices.rotate_left(side);
            let [a, b, c] = triangle.vertices;
            let middle = middles.entry([a.min(b), a.max(b)]);
            let middle = *middle.or_insert_with(|| self.add_midpoint([a as usize, b as usize]));
            let halves = [[a, middle, c], [middle, b, c]];
            open.extend(halves.map(|vertices| SurfaceTriangle {
                vertices,
                ..triangle
            }));
        }
    }

    /// A triangle's corners, with the surface's origin at `centre`.
    pub fn corners(&self, triangle: &SurfaceTriangle, centre: DVec3) -> [DVec3; 3] {
        (triangle.vertices).map(|vertex| centre + self.positions[vertex as usize].as_dvec3())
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
