//! A triangle soup: triangles as a file gives them, sound or not.

use std::{collections::HashMap, sync::Arc};

use glam::{DAffine3, DMat3, DVec3, Vec2, Vec3};
use serde::Serialize;
use smallvec::SmallVec;

use super::{
    Bounds, PrimvarSource, Shading, SurfaceMaterial, TriangleBvh,
    edges::{Edge, boundary_of},
    triangulate::{Corner, projection_along, triangulate},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Mesh {
    pub positions: Vec<DVec3>,
    pub triangles: Vec<Triangle>,
    /// A part or a material that the file does not name has an empty name.
    pub parts: Vec<String>,
    pub materials: Vec<SurfaceMaterial>,
    /// The names of each part's ancestor nodes, for the parts that have any.
    pub ancestors: Vec<Vec<String>>,
    /// Each position's colour, as far as the file gives any.
    pub colours: Vec<Vec3>,
    /// The colours and further UV sets. They stay where the file has them, whatever is done to the mesh.
    #[serde(serialize_with = "serialize_shared")]
    pub primvars: Option<Arc<PrimvarSource>>,
    /// What the file has, and spalt does not carry.
    pub notes: Vec<String>,
}

fn serialize_shared<S: serde::Serializer>(
    shared: &Option<Arc<PrimvarSource>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    shared.as_deref().serialize(serializer)
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Triangle {
    pub vertices: [u32; 3],
    /// The corners' normals, which are zero where the file gives none.
    pub normals: [Vec3; 3],
    pub uvs: [Vec2; 3],
    pub material: u32,
    pub part: u32,
}

/// A corner of a polygon.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vertex {
    pub position: u32,
    pub normal: Vec3,
    pub uv: Vec2,
}

/// The triangle's normal times its area.
#[inline]
pub fn area_normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    0.5 * (b - a).cross(c - a)
}

/// The matrix that takes normals along with a linear map, but for their length.
pub fn normal_matrix(matrix: DMat3) -> DMat3 {
    let (x, y, z) = (matrix.x_axis, matrix.y_axis, matrix.z_axis);
    let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    if matrix.determinant() < 0.0 {
        -cofactors
    } else {
        cofactors
    }
}

pub fn finite_or_zero(uv: Vec2) -> Vec2 {
    if uv.is_finite() { uv } else { Vec2::ZERO }
}

impl Vertex {
    /// A vertex with no normal and no UV.
    pub fn plain(position: u32) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}

impl Triangle {
    pub fn flip(&mut self) {
        self.vertices.swap(1, 2);
        self.normals.swap(1, 2);
        self.uvs.swap(1, 2);
    }
}

impl Mesh {
    /// An empty mesh with one part and one material.
    pub fn unnamed() -> Self {
        Self {
            parts: vec![String::new()],
            materials: vec![SurfaceMaterial::default()],
            ..Self::default()
        }
    }

    pub fn corners(&self, triangle: &Triangle) -> [DVec3; 3] {
        triangle
            .vertices
            .map(|vertex| self.positions[vertex as usize])
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::of(
            self.triangles
                .iter()
                .flat_map(|triangle| self.corners(triangle)),
        )
    }

    pub fn all_corners(&self) -> impl Iterator<Item = [DVec3; 3]> + Clone {
        self.triangles.iter().map(|triangle| self.corners(triangle))
    }

    pub fn bvh(&self) -> TriangleBvh {
        TriangleBvh::new(self.all_corners().collect())
    }

    /// The boundary: the edges that have no twin, going by index.
    pub fn boundary(&self) -> Vec<Edge> {
        boundary_of(self.triangles.iter().map(|triangle| triangle.vertices))
    }

    pub fn area(&self) -> f64 {
        let areas = self
            .all_corners()
            .map(|corners| area_normal(corners).length());
        areas.sum()
    }

    /// The volume, signed by the winding. It means something only where the mesh is closed.
    pub fn volume(&self) -> f64 {
        let apex = self.all_corners().next().unwrap_or_default()[0];
        let cone = |corners: [DVec3; 3]| area_normal(corners).dot(corners[0] - apex) / 3.0;
        self.all_corners().map(cone).sum()
    }

    pub fn shading(&self, triangle: &Triangle) -> Shading {
        Shading::blended(self.corners(triangle), triangle.normals, triangle.uvs)
    }

    pub fn turn_inside_out(&mut self) {
        for triangle in &mut self.triangles {
            triangle.flip();
            triangle.normals = triangle.normals.map(|normal| -normal);
        }
    }

    /// A mesh of these triangles alone, with the positions that they use. Their parts and materials
    /// keep their numbers, but the names stay behind.
    pub fn with_only(&self, triangles: impl IntoIterator<Item = Triangle>) -> Self {
        let (mut mesh, mut numbers) = (Self::default(), HashMap::new());
        for mut triangle in triangles {
            for vertex in &mut triangle.vertices {
                *vertex = *numbers.entry(*vertex).or_insert_with(|| {
                    mesh.positions.push(self.positions[*vertex as usize]);
                    mesh.positions.len() as u32 - 1
                });
            }
            mesh.triangles.push(triangle);
        }
        mesh
    }

    /// Applies `with_only` once for each label below `count`.
    pub fn divided(&self, count: usize, label_of: impl Fn(usize) -> Option<u32>) -> Vec<Self> {
        let mut groups = vec![Vec::new(); count];
        for (index, &triangle) in self.triangles.iter().enumerate() {
            if let Some(label) = label_of(index) {
                groups[label as usize].push(triangle);
            }
        }
        let meshes = groups
            .into_iter()
            .map(|triangles| self.with_only(triangles));
        meshes.collect()
    }

    /// Appends a mesh whose parts and materials are numbered as this one's are.
    pub fn append(&mut self, other: &Self) {
        let first = self.positions.len() as u32;
        self.positions.extend(&other.positions);
        (self.triangles).extend(other.triangles.iter().map(|triangle| Triangle {
            vertices: triangle.vertices.map(|vertex| first + vertex),
            ..*triangle
        }));
    }

    pub fn joined<'a>(meshes: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        meshes.into_iter().for_each(|mesh| whole.append(mesh));
        whole
    }

    /// Adds a generated face, with UVs that are lengths, and the material and part of `like`.
    pub fn add_patch(&mut self, vertices: [u32; 3], like: &Triangle) {
        let corners = vertices.map(|vertex| self.positions[vertex as usize]);
        let flatten = projection_along(area_normal(corners));
        self.triangles.push(Triangle {
            vertices,
            normals: [Vec3::ZERO; 3],
            uvs: corners.map(|at| flatten(at).as_vec2()),
            ..*like
        });
    }

    /// Triangulates and adds a polygon, which may be concave or bent. Its positions must exist.
    pub fn add_polygon(&mut self, polygon: &[Vertex], material: u32, part: u32) {
        self.add_polygon_with(polygon, material, part, drop);
    }

    /// Tells `visit` which of the polygon's corners each new triangle has.
    pub fn add_polygon_with(
        &mut self,
        polygon: &[Vertex],
        material: u32,
        part: u32,
        mut visit: impl FnMut([u32; 3]),
    ) {
        let mut add = |corners: [u32; 3]| {
            visit(corners);
            let corners = corners.map(|corner| polygon[corner as usize]);
            self.triangles.push(Triangle {
                vertices: corners.map(|corner| corner.position),
                normals: corners.map(|corner| corner.normal.normalize_or_zero()),
                uvs: corners.map(|corner| finite_or_zero(corner.uv)),
                material,
                part,
            });
        };
        match polygon.len() {
            0..3 => {}
            3 => add([0, 1, 2]),
            _ => {
                let at = |vertex: &Vertex| self.positions[vertex.position as usize];
                let fan = polygon
                    .windows(2)
                    .map(|side| [&polygon[0], &side[0], &side[1]].map(at));
                let flatten = projection_along(fan.map(area_normal).sum());
                let corner = |(vertex, id)| Corner {
                    id,
                    at: flatten(at(vertex)),
                };
                let outline: SmallVec<[Corner; 8]> = polygon.iter().zip(0..).map(corner).collect();
                triangulate(&outline, &[], add);
            }
        }
    }

    /// Adds a polygon on positions of its own, in the last part and the first material.
    pub fn add_loose_polygon(&mut self, corners: &[DVec3]) {
        let first = self.positions.len() as u32;
        self.positions.extend(corners);
        let polygon = Vec::from_iter((first..).take(corners.len()).map(Vertex::plain));
        self.add_polygon(&polygon, 0, self.parts.len() as u32 - 1);
    }

    pub fn colour_last_position(&mut self, colour: DVec3) {
        self.colours.resize(self.positions.len() - 1, Vec3::ZERO);
        (self.colours).push(colour.as_vec3().max(Vec3::ZERO).min(Vec3::ONE));
    }

    /// Moves the positions and triangles from these indices on. A mirrored mesh stays right side out.
    pub fn transform_from(&mut self, position: usize, triangle: usize, transform: &DAffine3) {
        for position in &mut self.positions[position..] {
            *position = transform.transform_point3(*position);
        }
        let mirrors = transform.matrix3.determinant() < 0.0;
        let for_normals = normal_matrix(transform.matrix3);
        for triangle in &mut self.triangles[triangle..] {
            let turn = |normal: Vec3| {
                (for_normals * normal.as_dvec3())
                    .normalize_or_zero()
                    .as_vec3()
            };
            triangle.normals = triangle.normals.map(turn);
            if mirrors {
                triangle.flip();
            }
        }
    }

    /// Drops the parts and materials that no triangle uses.
    pub fn drop_unused_names(&mut self) {
        self.ancestors.resize(self.parts.len(), Vec::new());
        let mut parts = Vec::from_iter(self.parts.drain(..).zip(self.ancestors.drain(..)));
        let used = self.triangles.iter_mut().map(|triangle| &mut triangle.part);
        keep_used(&mut parts, used);
        (self.parts, self.ancestors) = parts.into_iter().unzip();
        let used = self
            .triangles
            .iter_mut()
            .map(|triangle| &mut triangle.material);
        keep_used(&mut self.materials, used);
    }
}

/// Leaves the items that `indices` name, in order of first use, and renumbers those.
pub fn keep_used<'a, T: Clone>(list: &mut Vec<T>, indices: impl Iterator<Item = &'a mut u32>) {
    let all = std::mem::take(list);
    let mut numbers = vec![None; all.len()];
    for index in indices {
        *index = *numbers[*index as usize].get_or_insert_with(|| {
            list.push(all[*index as usize].clone());
            list.len() as u32 - 1
        });
    }
}
