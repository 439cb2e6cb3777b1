//! Packs the pieces' shapes as `hull.wgsl` reads them: 20 bytes a vertex and 16 a face.

use std::collections::BTreeMap;

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};

use super::{
    buffers,
    layout::{self, COARSE_ONE, PACKED_ONE},
};
use crate::{
    base::{error::Result, material::Material},
    gpu::{AnyBuffer, Compute},
    mesh::{ColliderTriangle, Hull},
    model::{Model, PieceId, Shape},
};

/// A face with more corners is thinned evenly. Contacts use only four points of it anyway.
const MAX_CORNERS: usize = 12;

#[derive(Default)]
pub struct PackedHulls {
    /// The last hull stands for the ground.
    pub hulls: Vec<layout::Hull>,
    pub wheels: BTreeMap<PieceId, Wheel>,
    vertices: Vec<[u32; 2]>,
    coarse_vertices: Vec<u32>,
    vertex_faces: Vec<u64>,
    face_normals: Vec<[u32; 2]>,
    face_corners: Vec<[u32; 2]>,
}

/// A wheel collides as a sphere while it rolls, and as its own hull once it is torn off.
pub struct Wheel {
    /// The index in `PackedHulls::hulls`.
    pub index: usize,
    pub rolling: layout::Hull,
    pub torn: layout::Hull,
}

impl PackedHulls {
    pub fn new(model: &Model, origin: DVec3) -> Self {
        let (mut packed, radii) = (Self::default(), BTreeMap::from_iter(model.wheels()));
        for (id, piece) in PieceId::enumerate(&model.pieces) {
            let template = layout::Hull {
                centre: (piece.mass.centre - origin).as_vec3(),
                piece_mass: piece.mass.mass as f32,
                ..blank(id, &model.materials[piece.material as usize])
            };
            match &piece.shape {
                Shape::Sphere { radius } => packed.add_sphere(*radius, template),
                Shape::Hulls(hulls) => hulls.iter().for_each(|h| packed.add_hull(h, template)),
                Shape::Facets(facets) => facets.iter().for_each(|f| packed.add_facet(f, template)),
            }
            // A wheel has one hull.
            if let Some(&radius) = radii.get(&id)
                && let Some(torn) = packed.hulls.pop()
            {
                let index = packed.hulls.len();
                packed.add_sphere(radius, template);
                packed.wheels.insert(
                    id,
                    Wheel {
                        index,
                        rolling: packed.hulls[index],
                        torn,
                    },
                );
            }
        }
        let floor = model
            .ground
            .map(|material| &model.materials[material as usize]);
        packed.hulls.push(layout::Hull {
            radius: 1e9,
            ..blank(
                PieceId::new(model.pieces.len()),
                floor.unwrap_or(&crate::base::material::CONCRETE),
            )
        });
        packed
    }

    pub fn lengths(&self) -> [(AnyBuffer, usize); 6] {
        let (vertices, faces) = (self.vertices.len(), self.face_normals.len());
        [
            (buffers::hulls.untyped(), self.hulls.len()),
            (buffers::vertices.untyped(), vertices),
            (buffers::coarse_vertices.untyped(), vertices / 4),
            (buffers::vertex_faces.untyped(), vertices),
            (buffers::face_normals.untyped(), faces),
            (buffers::face_corners.untyped(), faces),
        ]
    }

    pub fn upload(&self, compute: &mut Compute) -> Result<()> {
        compute.write(buffers::hulls, &self.hulls)?;
        compute.write(buffers::vertices, &self.vertices)?;
        compute.write(buffers::coarse_vertices, self.coarse_vertices.as_chunks().0)?;
        compute.write(buffers::vertex_faces, &self.vertex_faces)?;
        compute.write(buffers::face_normals, &self.face_normals)?;
        compute.write(buffers::face_corners, &self.face_corners)
    }

    fn add_sphere(&mut self, radius: f32, template: layout::Hull) {
        self.hulls.push(layout::Hull {
            radius,
            convex_radius: radius,
            first_vertex: self.vertices.len() as u32,
            vertex_count: 1,
            ..template
        });
        self.add_vertices(&[Vec3::ZERO]);
    }

    /// Coarse vertices are read in fours, so the last one repeats to fill its four.
    fn add_vertices(&mut self, scaled: &[Vec3]) {
        for index in 0..scaled.len().next_multiple_of(4) {
            let point = scaled[index.min(scaled.len() - 1)];
            self.vertices.push(pack_vector(point));
            self.coarse_vertices.push(pack_coarsely(point));
            self.vertex_faces.push(0);
        }
    }

    /// A triangle is a flat hull with a front and a back. Its edges' angles follow as a third normal.
    fn add_facet(&mut self, facet: &ColliderTriangle, template: layout::Hull) {
        let sides: [(&[u8], _); 2] = [(&[0, 1, 2], facet.normal()), (&[2, 1, 0], -facet.normal())];
        self.add_convex(&facet.corners, sides.into_iter(), template);
        self.face_normals.push(pack_vector(
            Vec3::from(facet.bends) / ColliderTriangle::FREE_EDGE,
        ));
        self.face_corners.push([0; 2]);
    }

    fn add_hull(&mut self, hull: &Hull, template: layout::Hull) {
        let normal = |face| hull.face_area(face).normalize_or(DVec3::Y);
        self.add_convex(
            hull.vertices(),
            hull.faces().map(|face| (face, normal(face).as_vec3())),
            template,
        );
    }

    fn add_convex<'a>(
        &mut self,
        points: &[Vec3],
        faces: impl Iterator<Item = (&'a [u8], Vec3)>,
        template: layout::Hull,
    ) {
        let low = points.iter().fold(Vec3::MAX, |low, point| low.min(*point));
        let high = points
            .iter()
            .fold(Vec3::MIN, |high, point| high.max(*point));
        let centre = (low + high) / 2.0;
        let half_extent = ((high - low) / 2.0).max(Vec3::splat(f32::MIN_POSITIVE));
        let (first_vertex, first_face) = (self.vertices.len(), self.face_normals.len());

        let scaled = points.iter().map(|point| (point - centre) / half_extent);
        self.add_vertices(&Vec::from_iter(scaled));
        for (index, (face, normal)) in faces.enumerate() {
            self.face_normals.push(pack_vector(normal));
            self.face_corners.push(pack_corners(face));
            for &corner in face {
                self.vertex_faces[first_vertex + usize::from(corner)] |= 1 << index;
            }
        }
        self.hulls.push(layout::Hull {
            centre: template.centre + centre,
            radius: points
                .iter()
                .map(|p| p.distance(centre))
                .fold(0.0, f32::max),
            half_extent,
            first_vertex: first_vertex as u32,
            vertex_count: points.len() as u32,
            first_face: first_face as u32,
            face_count: (self.face_normals.len() - first_face) as u32,
            ..template
        });
    }
}

fn blank(piece: PieceId, material: &Material) -> layout::Hull {
    layout::Hull {
        piece: piece.0,
        friction: material.friction as f32,
        restitution: material.restitution as f32,
        ..Zeroable::zeroed()
    }
}

/// Each coordinate lies between -1 and 1, and gets 21 bits.
fn pack_vector(vector: Vec3) -> [u32; 2] {
    let [x, y, z] = quantised(vector, PACKED_ONE).map(|bits| bits & 0x1f_ffff);
    [x | z << 21, y | (z >> 11) << 21]
}

fn pack_coarsely(vector: Vec3) -> u32 {
    let [x, y, z] = quantised(vector, COARSE_ONE).map(|bits| bits & 0x3ff);
    x | y << 10 | z << 20
}

fn quantised(vector: Vec3, one: f32) -> [u32; 3] {
    let whole = (vector.clamp(Vec3::NEG_ONE, Vec3::ONE) * one).round();
    whole.as_ivec3().as_uvec3().to_array()
}

fn pack_corners(face: &[u8]) -> [u32; 2] {
    let count = face.len().min(MAX_CORNERS);
    let mut words = [(count as u32 & 3) << 30, (count as u32 >> 2) << 30];
    for index in 0..count {
        words[index / 6] |= u32::from(face[index * face.len() / count]) << (5 * (index % 6));
    }
    words
}
