//! The solid as the cutter sees it: near the origin, and quick to search.

use glam::DVec3;
use smallvec::SmallVec;

use super::polyhedron::{Origin, Polyhedron, Renumbering};
use crate::mesh::{Bounds, Solid, TriangleBvh, area_normal};

pub struct CutterInput<'a> {
    pub solid: &'a Solid,
    /// The working origin, in the solid's own coordinates.
    pub origin: DVec3,
    pub bounds: Bounds,
    pub bvh: TriangleBvh,
    pub bodies: Vec<Body>,
}

/// An outer shell with its cavities. Bodies are cut one by one, as they may touch or overlap.
#[derive(Clone, Default)]
pub struct Body {
    pub triangles: Vec<u32>,
    pub size: f64,
}

impl<'a> CutterInput<'a> {
    pub fn new(solid: &'a Solid) -> Self {
        let mesh = solid.mesh();
        let bounds = mesh.bounds();
        // Near the origin nothing is gained, and the input's vertices keep their last bits.
        let is_far = bounds.centre().length() > 4.0 * bounds.diagonal();
        let origin = if is_far { bounds.centre() } else { DVec3::ZERO };
        let corners = mesh.triangles.iter().map(|triangle| mesh.corners(triangle));
        let bvh = TriangleBvh::new(
            corners
                .map(|corners| corners.map(|at| at - origin))
                .collect(),
        );
        let mut bodies = vec![Body::default(); solid.body_count()];
        for (&body, triangle) in solid.body_of().iter().zip(0..) {
            bodies[body as usize].triangles.push(triangle);
        }
        for body in &mut bodies {
            let corners = body
                .triangles
                .iter()
                .flat_map(|&t| bvh.triangles[t as usize]);
            body.size = Bounds::of(corners).diagonal();
        }
        Self {
            solid,
            origin,
            bounds: Bounds::of([bounds.min - origin, bounds.max - origin]),
            bvh,
            bodies,
        }
    }

    /// The box that cells are confined to.
    pub fn around(&self) -> Bounds {
        self.bounds.grown(0.01 * self.bounds.diagonal())
    }

    pub fn bodies_at(&self, point: DVec3) -> SmallVec<[u32; 8]> {
        self.bvh.groups_around(point, self.solid.body_of())
    }

    /// One polyhedron for each body.
    pub fn polyhedra(&self) -> Vec<Polyhedron> {
        let mesh = self.solid.mesh();
        let positions: Vec<DVec3> = mesh.positions.iter().map(|&at| at - self.origin).collect();
        let mut numbers = Renumbering::new(positions.len());
        let polyhedron = |body: &Body| {
            let mut shape = Polyhedron::default();
            let vertices = |triangle: u32| mesh.triangles[triangle as usize].vertices;
            for &triangle in &body.triangles {
                let [a, b, c] =
                    vertices(triangle).map(|v| numbers.copy(v, &positions, &mut shape.points));
                let normal = area_normal(self.bvh.triangles[triangle as usize]).normalize_or_zero();
                shape.add_face([[a, b], [b, c], [c, a]], normal, Origin::Outer(triangle));
            }
            // Another body may touch this one at a vertex.
            let used = body
                .triangles
                .iter()
                .flat_map(|&triangle| vertices(triangle));
            used.for_each(|vertex| numbers.forget(vertex));
            shape
        };
        self.bodies.iter().map(polyhedron).collect()
    }
}
