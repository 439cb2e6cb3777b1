//! Gives a piece's triangles their normals, UVs and materials.

use super::{piece::Piece, polyhedron::Origin, stock::Stock};
use crate::mesh::{Shading, Surface, SurfaceTriangle};

const NONE: u32 = u32::MAX;

/// The surface relative to the centre of mass, and which of the piece's points each vertex is.
pub fn skin(stock: &Stock, piece: &Piece) -> (Surface, Vec<u32>) {
    let triangles = &stock.solid.mesh().triangles;
    let mut skin = Skin::new(piece);
    for tiles in piece.tiles.chunk_by(|a, b| a.face == b.face) {
        let side = &piece.sides[tiles[0].face as usize];
        let (source, inner) = match side.origin {
            Origin::Outer(triangle) => (triangle as usize, false),
            _ => (piece.source as usize, true),
        };
        let shading = if inner {
            Shading::planar(side.normal, -stock.origin)
        } else {
            let triangle = &triangles[source];
            Shading::blended(
                stock.probe.triangles[source],
                triangle.normals,
                triangle.uvs,
            )
        };
        for tile in tiles {
            let mut vertices = tile.corners;
            (vertices.iter_mut())
                .for_each(|point| *point = skin.vertex(*point, tile.face, &shading));
            skin.surface.triangles.push(SurfaceTriangle {
                vertices,
                material: triangles[source].material,
                inner,
            });
        }
    }
    (skin.surface, skin.point_of)
}

struct Skin<'a> {
    piece: &'a Piece,
    surface: Surface,
    point_of: Vec<u32>,
    /// For each point, the last side that used it and the vertex that it got there.
    recent: Vec<[u32; 2]>,
    /// For each point its newest vertex, and for each vertex the one before it at that point.
    newest: Vec<u32>,
    older: Vec<u32>,
}

impl<'a> Skin<'a> {
    fn new(piece: &'a Piece) -> Self {
        let inner = piece
            .sides
            .iter()
            .filter(|side| matches!(side.origin, Origin::Wall(_)));
        let room = piece.tiles.len() + 2 * inner.count();
        Self {
            piece,
            surface: Surface {
                positions: Vec::with_capacity(room),
                normals: Vec::with_capacity(room),
                uvs: Vec::with_capacity(room),
                triangles: Vec::with_capacity(piece.tiles.len()),
            },
            point_of: Vec::with_capacity(room),
            recent: vec![[NONE; 2]; piece.points.len()],
            newest: vec![NONE; piece.points.len()],
            older: Vec::with_capacity(room),
        }
    }

    #[inline]
    fn vertex(&mut self, point: u32, side: u32, shading: &Shading) -> u32 {
        if self.recent[point as usize][0] != side {
            self.recent[point as usize] = [side, self.find_or_add(point as usize, shading)];
        }
        self.recent[point as usize][1]
    }

    /// Sides that shade alike at a point share its vertex.
    fn find_or_add(&mut self, point: usize, shading: &Shading) -> u32 {
        let (position, surface) = (self.piece.points[point], &mut self.surface);
        let (normal, uv) = shading.at(position);
        let mut vertex = if shading.is_cut {
            NONE
        } else {
            self.newest[point]
        };
        while let Some(&older) = self.older.get(vertex as usize) {
            if surface.normals[vertex as usize].abs_diff_eq(normal, 1e-5)
                && surface.uvs[vertex as usize].abs_diff_eq(uv, 1e-6)
            {
                return vertex;
            }
            vertex = older;
        }
        let vertex = self.point_of.len() as u32;
        self.older
            .push(std::mem::replace(&mut self.newest[point], vertex));
        self.point_of.push(point as u32);
        surface
            .positions
            .push((position - self.piece.mass.centre).as_vec3());
        surface.normals.push(normal);
        surface.uvs.push(uv);
        vertex
    }
}
