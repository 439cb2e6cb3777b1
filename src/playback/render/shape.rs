//! One surface, with a BVH of its triangles.

use std::sync::OnceLock;

use glam::{Vec3A, Vec4};

use super::bvh::{Aabb, Bvh, Item, LeafPacking, Ray, nearest};
use crate::mesh::Surface;

/// Triangles overlap by this fraction of their size, so that no ray slips between two.
const EDGE_TOLERANCE: f32 = 1e-4;

/// A piece's surface. Its BVH is built when a ray first needs it, so buried pieces cost nothing.
pub struct Shape {
    pub surface: Surface,
    tree: OnceLock<Bvh<TrianglePacket>>,
}

/// Four triangles, one per SIMD lane. Spare lanes have no area.
#[derive(Default)]
struct TrianglePacket {
    corner: [Vec4; 3],
    edges: [[Vec4; 3]; 2],
    indices: [u32; 4],
}

#[derive(Clone, Copy)]
pub struct TriangleHit {
    pub distance: f32,
    pub triangle: u32,
    /// The barycentric weights of the second and third corner.
    pub barycentrics: [f32; 2],
}

impl Shape {
    pub fn new(surface: Surface) -> Self {
        let mut shape = Self {
            surface,
            tree: OnceLock::new(),
        };
        if !shape.surface.shared_points.is_empty() || shape.is_open() {
            shape.add_back_faces();
        }
        shape
    }

    /// Whether the surface has holes. A closed surface's area vectors sum to zero.
    fn is_open(&self) -> bool {
        let areas = (0..self.surface.triangles.len() as u32)
            .map(|index| self.corners(index))
            .map(|[a, b, c]| (b - a).cross(c - a));
        areas.clone().sum::<Vec3A>().length() > 1e-3 * areas.map(Vec3A::length).sum::<f32>()
    }

    fn add_back_faces(&mut self) {
        let (vertices, fronts) = (self.surface.positions.len(), self.surface.triangles.len());
        (0..vertices as u32).for_each(|vertex| self.surface.copy_vertex(vertex));
        let Surface {
            normals, triangles, ..
        } = &mut self.surface;
        triangles.extend_from_within(..);
        normals[vertices..]
            .iter_mut()
            .for_each(|normal| *normal = -*normal);
        for back in &mut triangles[fronts..] {
            back.vertices = [2, 1, 0].map(|corner| back.vertices[corner] + vertices as u32);
        }
    }

    pub fn corners(&self, triangle: u32) -> [Vec3A; 3] {
        let vertices = self.surface.triangles[triangle as usize].vertices;
        vertices.map(|vertex| self.surface.positions[vertex as usize].into())
    }

    /// Calls `found` for ever nearer hits. `found` returns the new `t_max`.
    #[inline]
    pub fn traverse(&self, ray: &Ray, t_max: &mut f32, mut found: impl FnMut(TriangleHit) -> f32) {
        let tree = self.tree.get_or_init(|| self.build_tree());
        tree.traverse(ray, t_max, &mut |triangles, t_max| {
            if let Some(hit) = triangles.intersect(ray, *t_max) {
                *t_max = found(hit);
            }
        });
    }

    fn build_tree(&self) -> Bvh<TrianglePacket> {
        let item = |index| Item {
            bounds: Aabb::around(self.corners(index)),
            index,
        };
        let mut items = Vec::from_iter((0..self.surface.triangles.len() as u32).map(item));
        let packing = LeafPacking {
            max_items: 4,
            pack: &|items| self.pack(items),
        };
        Bvh::new(&mut items, &packing)
    }

    fn pack(&self, items: &[Item]) -> TrianglePacket {
        let mut packed = TrianglePacket::default();
        for (lane, item) in items.iter().enumerate() {
            let [a, b, c] = self.corners(item.index);
            packed.indices[lane] = item.index;
            for axis in 0..3 {
                packed.corner[axis][lane] = a[axis];
                packed.edges[0][axis][lane] = (b - a)[axis];
                packed.edges[1][axis][lane] = (c - a)[axis];
            }
        }
        packed
    }
}

impl TrianglePacket {
    /// The ray-triangle test (Möller and Trumbore 1997). Back faces are culled: pieces are closed,
    /// and a ray that starts a little inside one must get out.
    #[inline]
    fn intersect(&self, ray: &Ray, t_max: f32) -> Option<TriangleHit> {
        let p_vector = cross(&ray.direction, &self.edges[1]);
        let determinant = dot(&self.edges[0], &p_vector);
        let offset = [0, 1, 2].map(|axis| ray.origin[axis] - self.corner[axis]);
        let q_vector = cross(&offset, &self.edges[0]);
        let (u, v) = (dot(&offset, &p_vector), dot(&ray.direction, &q_vector));
        let scaled_t = dot(&self.edges[1], &q_vector);
        let inside = u
            .min(v)
            .min(determinant - u - v)
            .cmpge(determinant * -EDGE_TOLERANCE);
        let ahead = scaled_t.cmpgt(Vec4::ZERO) & scaled_t.cmplt(determinant * t_max);
        let hit_mask = (determinant.cmpgt(Vec4::ZERO) & inside & ahead).bitmask();
        (hit_mask != 0).then(|| {
            let distances = (scaled_t / determinant).to_array();
            let lane = nearest(&distances, hit_mask);
            TriangleHit {
                distance: distances[lane],
                triangle: self.indices[lane],
                barycentrics: [u[lane] / determinant[lane], v[lane] / determinant[lane]],
            }
        })
    }
}

#[inline]
fn cross(a: &[Vec4; 3], b: &[Vec4; 3]) -> [Vec4; 3] {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

#[inline]
fn dot(a: &[Vec4; 3], b: &[Vec4; 3]) -> Vec4 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
