//! Gives a piece's triangles their normals, UVs and materials.

use super::{input::CutterInput, piece::Piece, polyhedron::Origin};
use crate::mesh::{Shading, Surface, SurfaceTriangle};

const NONE: u32 = u32::MAX;

/// The surface relative to the centre of mass, and which of the piece's points each vertex is.
pub fn build(input: &CutterInput, piece: &Piece) -> (Surface, Vec<u32>) {
    let sources = &input.solid.mesh().triangles;
    let mut builder = SurfaceBuilder::new(piece);
    for triangles in piece.triangles.chunk_by(|a, b| a.face == b.face) {
        let side = &piece.sides[triangles[0].face as usize];
        let (source, inner) = match side.origin {
            Origin::Outer(triangle) => (triangle as usize, false),
            _ => (piece.source as usize, true),
        };
        let shading = if inner {
            Shading::planar(side.normal, -input.origin)
        } else {
            let triangle = &sources[source];
            Shading::blended(input.bvh.triangles[source], triangle.normals, triangle.uvs)
        };
        for triangle in triangles {
            let mut vertices = triangle.corners;
            (vertices.iter_mut())
                .for_each(|point| *point = builder.vertex(*point, triangle.face, &shading));
            builder.surface.triangles.push(SurfaceTriangle::new(
                vertices,
                sources[source].material,
                inner,
            ));
        }
    }
    (builder.surface, builder.point_of)
}

struct SurfaceBuilder<'a> {
    piece: &'a Piece,
    surface: Surface,
    point_of: Vec<u32>,
    /// The last side that used each point, and the vertex that the point got there.
    recent: Vec<[u32; 2]>,
    /// Each point's newest vertex. `older` links each vertex to the one before it at that point.
    newest: Vec<u32>,
    older: Vec<u32>,
}

impl<'a> SurfaceBuilder<'a> {
    fn new(piece: &'a Piece) -> Self {
        let inner = piece
            .sides
            .iter()
            .filter(|side| matches!(side.origin, Origin::Wall(_)));
        let room = piece.triangles.len() + 2 * inner.count();
        Self {
            piece,
            surface: Surface {
                positions: Vec::with_capacity(room),
                normals: Vec::with_capacity(room),
                uvs: Vec::with_capacity(room),
                triangles: Vec::with_capacity(piece.triangles.len()),
                ..Surface::default()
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
