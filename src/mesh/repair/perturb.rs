//! Perturbed operands for the booleans.
//!
//! Real models are full of coplanar faces, which no exact test can sort. So each shell is offset by
//! a tiny amount of its own, the booleans work on that, and the result is put back.

use glam::{DVec3, Vec2, Vec3};

use super::mitres::mitres;
use crate::{
    base::math::Random,
    mesh::{
        Bounds, Shading, TriangleBvh, area_normal,
        soup::{Mesh, Triangle, finite_or_zero, keep_used},
    },
};

#[derive(Clone, Copy)]
pub struct Point {
    pub grown: DVec3,
    pub original: DVec3,
}

#[derive(Clone, Copy)]
pub struct Face {
    pub corners: [u32; 3],
    /// An index into `Sources`.
    pub source: u32,
}

#[derive(Clone, Default)]
pub struct PerturbedMesh {
    pub points: Vec<Point>,
    pub faces: Vec<Face>,
}

/// The triangles that faces were cut from.
#[derive(Default)]
pub struct Sources(pub Vec<Source>);

pub struct Source {
    pub corner: DVec3,
    pub normal: DVec3,
    pub triangle: Triangle,
    shading: Shading,
}

/// The positions, each offset outward by one to two times `growth`.
pub fn grown(mesh: &Mesh, growth: f64, random: &mut Random) -> Vec<DVec3> {
    let (growth, shift) = (
        growth * (1.0 + random.unit()),
        random.direction() * (0.3 * growth),
    );
    let moved = mesh.positions.iter().zip(mitres(mesh));
    moved
        .map(|(at, mitre)| at + mitre * growth + shift)
        .collect()
}

impl Sources {
    pub fn perturb(&mut self, mesh: &Mesh, growth: f64, random: &mut Random) -> PerturbedMesh {
        let face = |(triangle, source): (&Triangle, u32)| Face {
            corners: triangle.vertices,
            source,
        };
        let faces = mesh
            .triangles
            .iter()
            .zip(self.0.len() as u32..)
            .map(face)
            .collect();
        self.0.extend(mesh.triangles.iter().map(|&triangle| Source {
            corner: mesh.corners(&triangle)[0],
            normal: area_normal(mesh.corners(&triangle)).normalize_or_zero(),
            shading: mesh.shading(&triangle),
            triangle,
        }));
        let points = grown(mesh, growth, random).into_iter().zip(&mesh.positions);
        PerturbedMesh {
            points: points
                .map(|(grown, &original)| Point { grown, original })
                .collect(),
            faces,
        }
    }

    pub fn mesh(&self, positions: Vec<DVec3>, faces: &[Face]) -> Mesh {
        let all = Mesh {
            positions,
            ..Mesh::default()
        };
        all.with_only(faces.iter().map(|face| {
            let source = &self.0[face.source as usize];
            let shades: [(Vec3, Vec2); 3] = face
                .corners
                .map(|corner| source.shading.at(all.positions[corner as usize]));
            Triangle {
                vertices: face.corners,
                normals: shades.map(|shade| shade.0),
                uvs: shades.map(|shade| finite_or_zero(shade.1)),
                ..source.triangle
            }
        }))
    }
}

impl PerturbedMesh {
    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.points.iter().map(|point| point.grown))
    }

    pub fn probe(&self) -> TriangleBvh {
        let corners = |face: &Face| {
            face.corners
                .map(|corner| self.points[corner as usize].grown)
        };
        TriangleBvh::new(self.faces.iter().map(corners).collect())
    }

    pub fn append(&mut self, other: Self) {
        let first = self.points.len() as u32;
        self.points.extend(other.points);
        self.faces.extend(other.faces.into_iter().map(|face| Face {
            corners: face.corners.map(|corner| first + corner),
            ..face
        }));
    }

    pub fn drop_unused_points(&mut self) {
        let corners = self.faces.iter_mut().flat_map(|face| &mut face.corners);
        keep_used(&mut self.points, corners);
    }
}
