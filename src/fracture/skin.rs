//! Gives a piece's triangles their normals, UVs and materials.

use glam::{DVec3, Vec2, Vec3};

use super::{piece::Piece, polyhedron::Origin, stock::Stock};
use crate::mesh::{Surface, SurfaceTriangle};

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

/// Normals and UVs over a plane, as values at `origin` and their changes along two directions.
struct Shading {
    origin: DVec3,
    directions: [DVec3; 2],
    normals: [Vec3; 3],
    uvs: [Vec2; 3],
    /// A cut is flat, and shades like no other side.
    is_cut: bool,
}

impl Shading {
    /// One UV unit to one unit of length, and the same UVs on both sides of a cut.
    fn planar(normal: DVec3, origin: DVec3) -> Self {
        let facing = normal * normal[normal.abs().max_position()].signum();
        Self {
            origin,
            directions: (facing + 0.0).any_orthonormal_pair().into(),
            normals: [normal.as_vec3(), Vec3::ZERO, Vec3::ZERO],
            uvs: [Vec2::ZERO, Vec2::X, Vec2::Y],
            is_cut: true,
        }
    }

    fn blended([a, b, c]: [DVec3; 3], normals: [Vec3; 3], uvs: [Vec2; 3]) -> Self {
        let normal = (b - a).cross(c - a);
        let dual = normal / normal.length_squared().max(f64::MIN_POSITIVE);
        Self {
            origin: a,
            directions: [(c - a).cross(dual), dual.cross(b - a)],
            normals: [normals[0], normals[1] - normals[0], normals[2] - normals[0]],
            uvs: [uvs[0], uvs[1] - uvs[0], uvs[2] - uvs[0]],
            is_cut: false,
        }
    }

    fn at(&self, point: DVec3) -> (Vec3, Vec2) {
        let along = |direction: DVec3| direction.dot(point - self.origin) as f32;
        let (u, v) = (along(self.directions[0]), along(self.directions[1]));
        if self.is_cut {
            return (self.normals[0], Vec2::new(u, v));
        }
        let normal = self.normals[0] + self.normals[1] * u + self.normals[2] * v;
        let uv = self.uvs[0] + self.uvs[1] * u + self.uvs[2] * v;
        (normal.normalize_or(self.normals[0]), uv)
    }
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
