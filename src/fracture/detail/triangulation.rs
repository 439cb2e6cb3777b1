//! Refines a closed surface by longest-edge bisection, and keeps each flat patch Delaunay by edge
//! flips (Lawson 1977).
//!
//! The result depends on a patch's outline and not on how it was triangulated. Lengths and angles
//! are measured in a slightly skewed space, which settles the ties that boxes are full of.

use std::collections::{BinaryHeap, HashMap, HashSet};

use glam::{DMat3, DVec3};

use crate::mesh::edges::{Edge, edges_of, undirected};

const SKEW: DMat3 =
    DMat3::from_cols_array(&[1.0, 0.013, 0.021, 0.017, 1.009, 0.007, 0.003, 0.029, 0.987]);

#[derive(Clone, Copy)]
pub struct PatchTriangle {
    pub corners: [u32; 3],
    pub patch: u32,
}

pub struct Triangulation {
    pub points: Vec<DVec3>,
    pub triangles: Vec<PatchTriangle>,
    triangle_at: HashMap<Edge, u32>,
    /// Non-manifold edges, where more than two triangles meet.
    frozen: HashSet<Edge>,
    /// Edges that may be too long, the longest on top.
    queue: BinaryHeap<(u64, Edge)>,
}

impl Triangulation {
    pub fn new(points: Vec<DVec3>, triangles: Vec<PatchTriangle>) -> Self {
        let (mut triangle_at, mut frozen) =
            (HashMap::with_capacity(12 * triangles.len()), HashSet::new());
        for (triangle, index) in triangles.iter().zip(0..) {
            for edge in edges_of(triangle.corners) {
                frozen.extend(triangle_at.insert(edge, index).map(|_| undirected(edge)));
            }
        }
        let mut triangulation = Self {
            points,
            triangles,
            triangle_at,
            frozen,
            queue: BinaryHeap::new(),
        };
        let edges = triangulation.edges();
        edges.iter().for_each(|&edge| triangulation.enqueue(edge));
        triangulation.flip(edges);
        triangulation
    }

    pub fn edges(&self) -> Vec<Edge> {
        self.triangles
            .iter()
            .flat_map(|triangle| edges_of(triangle.corners))
            .filter(|[a, b]| a < b)
            .collect()
    }

    pub fn ends(&self, edge: Edge) -> [DVec3; 2] {
        edge.map(|end| self.points[end as usize])
    }

    /// The triangles on an edge's left and right, each with its third corner.
    fn beside(&self, [a, b]: Edge) -> Option<[(u32, u32); 2]> {
        let side = |edge: Edge| {
            let index = *self.triangle_at.get(&edge)?;
            Some((
                index,
                *self.triangles[index as usize]
                    .corners
                    .iter()
                    .find(|corner| !edge.contains(corner))?,
            ))
        };
        Some([side([a, b])?, side([b, a])?])
            .filter(|_| self.frozen.is_empty() || !self.frozen.contains(&undirected([a, b])))
    }

    pub fn patches_beside(&self, edge: Edge) -> Option<[u32; 2]> {
        Some(
            self.beside(edge)?
                .map(|(triangle, _)| self.triangles[triangle as usize].patch),
        )
    }

    /// Splits edges until none is longer than `longest` allows for its middle and its two patches.
    pub fn refine(&mut self, longest: impl Fn(DVec3, [u32; 2]) -> f64, shortest: f64) {
        while let Some((length, edge)) = self.queue.pop() {
            let ([from, to], length) = (self.ends(edge), f64::from_bits(length));
            if length <= shortest {
                break;
            }
            if self
                .patches_beside(edge)
                .is_some_and(|patches| length > longest(from.midpoint(to), patches))
            {
                self.split(edge, from.midpoint(to));
            }
        }
    }

    /// Splits an edge, and returns the new point.
    pub fn split(&mut self, edge @ [a, b]: Edge, at: DVec3) -> Option<u32> {
        let [(left, c), (right, d)] = self.beside(edge).filter(|sides| sides[0].1 != sides[1].1)?;
        let middle = self.points.len() as u32;
        self.points.push(at);
        self.forget(edge);
        for (triangle, [from, to, apex]) in [(left, [a, b, c]), (right, [b, a, d])] {
            self.triangles.push(self.triangles[triangle as usize]);
            self.set(triangle, [from, middle, apex]);
            self.set(self.triangles.len() as u32 - 1, [middle, to, apex]);
        }
        [a, b, c, d]
            .into_iter()
            .for_each(|end| self.enqueue([end, middle]));
        self.flip(vec![
            [b, c],
            [c, a],
            [a, d],
            [d, b],
            [middle, c],
            [middle, d],
        ]);
        Some(middle)
    }

    fn flip(&mut self, mut doubtful: Vec<Edge>) {
        // Rounding could keep a patch of slivers flipping for ever.
        for _ in 0..1000 * doubtful.len() {
            let Some(edge @ [a, b]) = doubtful.pop() else {
                return;
            };
            let Some([(left, c), (right, d)]) = self.beside(edge) else {
                continue;
            };
            if self.triangles[left as usize].patch == self.triangles[right as usize].patch
                && self.is_better_across(edge, [c, d])
                && !self.triangle_at.contains_key(&[c, d])
            {
                self.forget(edge);
                self.set(left, [a, d, c]);
                self.set(right, [d, b, c]);
                self.enqueue([c, d]);
                doubtful.extend([[b, c], [c, a], [a, d], [d, b]]);
            }
        }
    }

    /// The Delaunay test: whether the angles that face the edge sum to more than a straight one.
    fn is_better_across(&self, edge: Edge, across: Edge) -> bool {
        let [(cos_c, sin_c), (cos_d, sin_d)] = self.ends(across).map(|apex| {
            let [a, b] = self
                .ends(edge)
                .map(|end| (SKEW * (end - apex)).normalize_or_zero());
            (a.dot(b), a.cross(b).length())
        });
        across[0] != across[1] && cos_c * sin_d + cos_d * sin_c < -1e-5
    }

    fn enqueue(&mut self, edge: Edge) {
        let [from, to] = self.ends(edge);
        self.queue
            .push(((SKEW * (to - from)).length().to_bits(), edge));
    }

    fn forget(&mut self, [a, b]: Edge) {
        self.triangle_at.remove(&[a, b]);
        self.triangle_at.remove(&[b, a]);
    }

    fn set(&mut self, triangle: u32, corners: [u32; 3]) {
        self.triangles[triangle as usize].corners = corners;
        self.triangle_at
            .extend(edges_of(corners).map(|edge| (edge, triangle)));
    }
}
