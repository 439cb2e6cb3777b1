//! Packs the pieces' shapes as `hull.wgsl` reads them: 20 bytes a vertex and 16 a face.

use std::collections::BTreeMap;

use bytemuck::Zeroable;
use glam::{DVec3, Vec3};

use super::{
    buffers,
    convert::locate,
    layout::{self, COARSE_ONE, PACKED_ONE},
};
use crate::{
    gpu::{AnyBuffer, Compute},
    mesh::ColliderTriangle,
    model::{Model, PieceId},
    sim::collide::colliders::{Collider, Colliders},
};

/// The vertices and faces that each spare piece has room for, with its share of an heir's.
const TYPICAL_VERTICES: usize = 24;

#[derive(Default)]
pub struct PackedHulls {
    /// The last hull stands for the ground.
    pub hulls: Vec<layout::Hull>,
    pub proxied: BTreeMap<PieceId, Proxied>,
    vertices: Vec<[u32; 2]>,
    coarse_vertices: Vec<u32>,
    vertex_faces: Vec<u64>,
    face_normals: Vec<[u32; 2]>,
    face_corners: Vec<[u32; 2]>,
    /// The numbers of vertices and faces that are on the device before these.
    start: [usize; 2],
}

/// The two hulls of a piece that has a proxy.
pub struct Proxied {
    /// The index in `PackedHulls::hulls`.
    pub index: usize,
    pub proxy: layout::Hull,
    pub own: layout::Hull,
}

impl PackedHulls {
    pub fn new(model: &Model, origin: DVec3) -> Self {
        let (mut packed, colliders) = (Self::default(), Colliders::new(model));
        let owner = |id: PieceId| (id, model.piece(id).mass.mass as f32);
        let mut own_colliders = BTreeMap::from_iter(colliders.proxied());
        for (id, part) in colliders.parts() {
            let hull = packed.pack(&colliders.get((id, part)), owner(id), origin);
            if let Some(own) = own_colliders.remove(&id) {
                let proxied = Proxied {
                    index: packed.hulls.len(),
                    proxy: hull,
                    own: packed.pack(&own, owner(id), origin),
                };
                packed.proxied.insert(id, proxied);
            }
            packed.hulls.push(hull);
        }
        let ground = (PieceId::new(model.pieces.len()), 0.0);
        let hull = packed.pack(&colliders.ground(), ground, DVec3::ZERO);
        packed.hulls.push(hull);
        packed
    }

    /// The hulls of some pieces, whose vertices and faces are to follow so many.
    pub fn of_pieces(model: &Model, pieces: &[PieceId], origin: DVec3, start: [usize; 2]) -> Self {
        let (mut packed, colliders) = (
            Self {
                start,
                ..Self::default()
            },
            Colliders::new(model),
        );
        for &id in pieces {
            let piece = model.piece(id);
            for part in 0..piece.shape.parts().count() {
                let hull = packed.pack(
                    &colliders.get((id, part)),
                    (id, piece.mass.mass as f32),
                    origin,
                );
                packed.hulls.push(hull);
            }
        }
        packed
    }

    /// The numbers of vertices and faces up to the end of these.
    pub fn end(&self) -> [usize; 2] {
        [
            self.start[0] + self.vertices.len(),
            self.start[1] + self.face_normals.len(),
        ]
    }

    /// The lengths of the buffers of vertices and faces, with room for so many more hulls of a typical size.
    pub fn lengths(&self, spare_hulls: usize) -> [(AnyBuffer, usize); 5] {
        let [vertices, faces] = self.end().map(|end| end + TYPICAL_VERTICES * spare_hulls);
        [
            (buffers::vertices.untyped(), vertices),
            (buffers::coarse_vertices.untyped(), vertices / 4),
            (buffers::vertex_faces.untyped(), vertices),
            (buffers::face_normals.untyped(), faces),
            (buffers::face_corners.untyped(), faces),
        ]
    }

    /// Writes the vertices and faces, for which there must be room.
    pub fn upload_shapes(&self, compute: &mut Compute) {
        let [vertex, face] = self.start;
        compute.write_at(buffers::vertices, vertex, &self.vertices);
        compute.write_at(
            buffers::coarse_vertices,
            vertex / 4,
            self.coarse_vertices.as_chunks().0,
        );
        compute.write_at(buffers::vertex_faces, vertex, &self.vertex_faces);
        compute.write_at(buffers::face_normals, face, &self.face_normals);
        compute.write_at(buffers::face_corners, face, &self.face_corners);
    }

    /// Adds a collider's vertices and faces, and returns its record.
    fn pack(
        &mut self,
        collider: &Collider,
        (piece, piece_mass): (PieceId, f32),
        origin: DVec3,
    ) -> layout::Hull {
        let (cell, centre) = locate(collider.centre, origin);
        let hull = layout::Hull {
            cell,
            centre,
            radius: collider.radius,
            half_extent: collider.half_extent.max(Vec3::splat(f32::MIN_POSITIVE)),
            convex_radius: collider.convex_radius,
            core: collider.core,
            inner_radius: collider.inner_radius,
            first_vertex: (self.start[0] + self.vertices.len()) as u32,
            vertex_count: collider.vertices.len() as u32,
            first_face: (self.start[1] + self.face_normals.len()) as u32,
            face_count: collider.faces.len() as u32,
            piece: piece.0,
            piece_mass,
            friction: collider.surface.friction,
            rolling_friction: collider.surface.rolling_friction,
            restitution: collider.surface.restitution,
            is_fixed: collider.is_fixed.into(),
            bearing_force: collider.bearing_force,
            ..Zeroable::zeroed()
        };
        // Coarse vertices are read in fours, so the last one repeats to fill its four.
        let count = collider.vertices.len();
        for index in 0..count.next_multiple_of(4) {
            let scaled = collider.vertices[index.min(count - 1)] / hull.half_extent;
            self.vertices.push(pack_vector(scaled));
            self.coarse_vertices.push(pack_coarsely(scaled));
            self.vertex_faces.push(collider.faces_at(index));
        }
        for face in &collider.faces {
            self.face_normals.push(pack_vector(face.normal));
            self.face_corners.push(pack_corners(&face.corners));
        }
        // A triangle's edge angles follow as a third normal.
        if let Some(angles) = collider.edge_angles {
            self.face_normals
                .push(pack_vector(angles / ColliderTriangle::FREE_EDGE));
            self.face_corners.push([0; 2]);
        }
        hull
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

fn pack_corners(corners: &[u8]) -> [u32; 2] {
    let count = corners.len() as u32;
    let mut words = [(count & 3) << 30, (count >> 2) << 30];
    for (index, &corner) in corners.iter().enumerate() {
        words[index / 6] |= u32::from(corner) << (5 * (index % 6));
    }
    words
}
