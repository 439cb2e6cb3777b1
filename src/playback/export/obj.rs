//! OBJ writing that the exports of frames and of fractured solids share.

use std::fmt::Write;

use crate::mesh::Surface;

/// Printing numbers is slow, so this many pieces are printed at once, in parallel.
pub const PIECES_PER_BATCH: usize = 512;

/// The indices of a piece's first `v` line, and of its first `vt` and `vn` lines.
#[derive(Clone, Copy)]
pub struct IndexOffsets {
    point: usize,
    vertex: usize,
}

impl IndexOffsets {
    pub const FIRST: Self = Self {
        point: 1,
        vertex: 1,
    };

    /// Advances past a piece, and returns that piece's offsets.
    pub fn advance(&mut self, points: usize, vertices: usize) -> Self {
        let start = *self;
        self.point += points;
        self.vertex += vertices;
        start
    }
}

/// Appends a piece's faces. They share their `v` lines, so a piece is closed for readers that do
/// not weld. `point_of` gives the `v` line of each vertex.
pub fn push_faces(
    text: &mut String,
    surface: &Surface,
    point_of: &[u32],
    start: IndexOffsets,
    materials: &[[String; 2]],
) {
    let mut triangles = surface.triangles.clone();
    triangles.sort_by_key(|triangle| (triangle.inner, triangle.material));
    for group in triangles.chunk_by(|a, b| (a.inner, a.material) == (b.inner, b.material)) {
        let name = &materials[group[0].material as usize][usize::from(group[0].inner)];
        // Writing to a string cannot fail.
        let _ = writeln!(text, "usemtl {name}");
        for triangle in group {
            let vertices = triangle.vertices.map(|vertex| vertex as usize);
            let [a, b, c] = vertices.map(|vertex| start.point + point_of[vertex] as usize);
            let [i, j, k] = vertices.map(|vertex| start.vertex + vertex);
            let _ = writeln!(text, "f {a}/{i}/{i} {b}/{j}/{j} {c}/{k}/{k}");
        }
    }
}
