//! Finds which triangles meet at each edge, going by position.
//!
//! Corner `k` of triangle `t` has the number `3t + k`, as has the edge that starts there.

use glam::DVec3;
use rayon::prelude::*;

use super::{AabbTree, Bounds, DisjointSets, soup::Mesh};

/// Loose vertices within this fraction of the mesh's size are one. It covers rounding to f32.
const WELD_TOLERANCE: f64 = 1e-6;

pub const NO_TWIN: u32 = u32::MAX;

pub fn next_corner(corner: u32) -> u32 {
    corner - corner % 3 + (corner + 1) % 3
}

#[derive(Default)]
pub struct Welding {
    /// The first vertex at each corner's position.
    pub places: Vec<u32>,
    /// Each edge's twin: the same edge in the triangle across it.
    pub twins: Vec<u32>,
    /// Edges with one triangle.
    pub open: Vec<u32>,
    /// Non-manifold edges: one of each set of three or more that cannot be sorted into pairs.
    pub non_manifold: Vec<u32>,
    pub dropped_triangles: usize,
    pub closed_gaps: usize,
    trusts_winding: bool,
}

impl Welding {
    /// Welds by position, and drops the triangles that have two corners in one place.
    pub fn new(mesh: &mut Mesh) -> Self {
        Self::within(mesh, WELD_TOLERANCE * mesh.bounds().diagonal())
    }

    /// Welds, and closes gaps of up to `width`.
    pub fn within(mesh: &mut Mesh, width: f64) -> Self {
        let mut welding = Self::default();
        let mut places = same_positions(&mesh.positions);
        welding.pair_edges(mesh, &mut places);
        welding.closed_gaps = welding.close_gaps(mesh, &mut places, width);
        if welding.closed_gaps > 0 {
            welding.pair_edges(mesh, &mut places);
        }
        welding
    }

    /// Pairs the edges of a mesh that is closed by its own indices, and wound outward.
    pub fn by_index(mesh: &mut Mesh) -> Self {
        let mut welding = Self {
            trusts_winding: true,
            ..Self::default()
        };
        welding.pair_edges(mesh, &mut DisjointSets::new(mesh.positions.len()));
        welding
    }

    pub fn ends(&self, edge: u32) -> [u32; 2] {
        [edge, next_corner(edge)].map(|corner| self.places[corner as usize])
    }

    fn pair_edges(&mut self, mesh: &mut Mesh, places: &mut DisjointSets) {
        let before = mesh.triangles.len();
        self.places.clear();
        mesh.triangles.retain(|triangle| {
            let [a, b, c] = triangle.vertices.map(|vertex| places.root(vertex));
            let is_sound = a != b && b != c && c != a;
            if is_sound {
                self.places.extend([a, b, c]);
            }
            is_sound
        });
        self.dropped_triangles += before - mesh.triangles.len();
        self.twins = vec![NO_TWIN; self.places.len()];
        self.open.clear();
        self.non_manifold.clear();
        let keyed = |edge: u32| (unordered(self.ends(edge)), edge);
        let mut edges: Vec<(u64, u32)> = (0..self.places.len() as u32).map(keyed).collect();
        edges.par_sort_unstable();
        for edges in edges.chunk_by(|a, b| a.0 == b.0) {
            match *edges {
                [(_, edge)] => self.open.push(edge),
                [(_, a), (_, b)] => self.pair(a, b),
                _ if self.trusts_winding => {
                    self.pair_around(mesh, edges.iter().map(|edge| edge.1).collect())
                }
                _ => self.pair_non_manifold(mesh, edges.iter().map(|edge| edge.1).collect()),
            }
        }
    }

    fn pair(&mut self, a: u32, b: u32) {
        self.twins[a as usize] = b;
        self.twins[b as usize] = a;
    }

    /// Solids that touch along an edge are told apart by the file's own indices, or by their parts.
    fn pair_non_manifold(&mut self, mesh: &Mesh, mut edges: Vec<u32>) {
        let triangle = |edge: u32| &mesh.triangles[edge as usize / 3];
        let vertex = |corner: u32| triangle(corner).vertices[corner as usize % 3];
        let by_index = |edge: u32| unordered([edge, next_corner(edge)].map(vertex));
        let by_part = |edge: u32| u64::from(triangle(edge).part);
        for key in [&by_index as &dyn Fn(u32) -> u64, &by_part, &|_| 0] {
            edges.sort_by_key(|&edge| key(edge));
            for group in edges.chunk_by(|&a, &b| key(a) == key(b)) {
                if let [a, b] = *group {
                    self.pair(a, b);
                }
            }
            edges.retain(|&edge| self.twins[edge as usize] == NO_TWIN);
        }
        self.non_manifold.extend(edges.first());
    }

    /// Pairs each triangle with the next one round the edge through the material behind it.
    fn pair_around(&mut self, mesh: &Mesh, mut edges: Vec<u32>) {
        let at = |corner: u32| mesh.positions[self.places[corner as usize] as usize];
        let ends = self.ends(edges[0]);
        let axis = (at(next_corner(edges[0])) - at(edges[0])).normalize_or(DVec3::Z);
        let across = axis.any_orthonormal_vector();
        let angle = |edge: u32| {
            let arm = at(next_corner(next_corner(edge))) - at(edge);
            arm.dot(axis.cross(across)).atan2(arm.dot(across))
        };
        edges.sort_by(|&a, &b| angle(a).total_cmp(&angle(b)));
        let mut waiting = Vec::new();
        for (turn, &edge) in (0..2).flat_map(|turn| edges.iter().map(move |edge| (turn, edge))) {
            if self.ends(edge) != ends {
                waiting.extend((turn == 0).then_some(edge));
            } else if self.twins[edge as usize] == NO_TWIN
                && let Some(twin) = waiting.pop()
            {
                self.pair(edge, twin);
            }
        }
        (self.non_manifold).extend(
            edges
                .iter()
                .find(|&&edge| self.twins[edge as usize] == NO_TWIN),
        );
    }

    /// Joins the ends of open edges that nearly meet, and counts them.
    fn close_gaps(&self, mesh: &Mesh, places: &mut DisjointSets, width: f64) -> usize {
        let mut loose: Vec<u32> = self.open.iter().flat_map(|&edge| self.ends(edge)).collect();
        if !self.non_manifold.is_empty() {
            // A pole whose vertices differ in their last bits has no open edge to give it away.
            loose.clone_from(&self.places);
        }
        loose.sort_unstable();
        loose.dedup();
        let spot = |vertex: u32| Bounds::of([mesh.positions[vertex as usize]]);
        let tree = AabbTree::new(loose.iter().map(|&vertex| spot(vertex)));
        for &vertex in &loose {
            let near = spot(vertex).grown(width);
            if places.root(vertex) == vertex {
                tree.search(
                    |b| b.overlaps(&near),
                    |other| places.join(vertex, loose[other as usize]),
                );
            }
        }
        loose
            .iter()
            .filter(|&&vertex| places.root(vertex) != vertex)
            .count()
    }

    /// The sets of corners that are joined across the edges that pass the test.
    pub fn fans(&self, joins: impl Fn(u32, u32) -> bool) -> (Vec<u32>, usize) {
        let mut fans = DisjointSets::new(self.twins.len());
        for (&twin, edge) in self.twins.iter().zip(0..) {
            if twin < edge && joins(edge, twin) {
                let mut across = [next_corner(twin), twin];
                if self.ends(edge) == self.ends(twin) {
                    across.reverse();
                }
                fans.join(edge, across[0]);
                fans.join(next_corner(edge), across[1]);
            }
        }
        fans.into_labels()
    }
}

fn unordered([a, b]: [u32; 2]) -> u64 {
    u64::from(a.min(b)) << 32 | u64::from(a.max(b))
}

/// A key that is the same for equal positions. Adding zero turns -0 into 0.
pub fn position_key(at: DVec3) -> [u64; 3] {
    (at + 0.0).to_array().map(f64::to_bits)
}

pub fn same_positions(positions: &[DVec3]) -> DisjointSets {
    let keys = positions.iter().copied().map(position_key);
    let mut keyed: Vec<([u64; 3], u32)> = keys.zip(0..).collect();
    keyed.par_sort_unstable();
    let mut sets = DisjointSets::new(positions.len());
    for pair in keyed.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        sets.join(pair[0].1, pair[1].1);
    }
    sets
}
