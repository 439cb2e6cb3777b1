//! The connected solids that a clipped polyhedron consists of.

use glam::DVec3;

use super::polyhedron::{Origin, Polyhedron, Renumbering};
use crate::mesh::{
    DisjointSets, LoopTracer, Moments, TriangleBvh,
    triangulate::{sides, triangulate},
};

#[derive(Clone, Copy, Debug)]
pub struct FaceTriangle {
    pub corners: [u32; 3],
    pub face: u32,
}

impl FaceTriangle {
    #[inline]
    pub fn at(&self, points: &[DVec3]) -> [DVec3; 3] {
        let [a, b, c] = self.corners;
        [points[a as usize], points[b as usize], points[c as usize]]
    }
}

/// One connected solid. Each face of its shape is one region, and the triangles are in the order of
/// their faces.
#[derive(Clone, Debug, Default)]
pub struct Island {
    pub shape: Polyhedron,
    pub triangles: Vec<FaceTriangle>,
}

impl Island {
    pub fn all_of(shape: &Polyhedron, tracer: &mut LoopTracer) -> Vec<Self> {
        let whole = Self::triangulated(shape, tracer);
        // Walls alone bound a convex cell.
        if (shape.faces.iter()).all(|face| matches!(face.origin, Origin::Wall(_)))
            && !whole.triangles.is_empty()
        {
            return vec![whole];
        }
        let mut shells = DisjointSets::new(shape.points.len());
        for face in &whole.shape.faces {
            let edges = whole.shape.edges_of(face);
            edges
                .iter()
                .for_each(|edge| shells.join(edges[0][0], edge[0]));
        }
        let (shell_of, count) = shells.into_labels();
        if count == 1 {
            return vec![whole];
        }
        let island_of = whole.adopt_cavities(&shell_of, count);
        whole.divide(count, |point| island_of[shell_of[point as usize] as usize])
    }

    fn triangulated(shape: &Polyhedron, tracer: &mut LoopTracer) -> Self {
        let mut triangulated = Self {
            shape: shape.with_no_faces(),
            triangles: Vec::with_capacity(2 * shape.points.len()),
        };
        for face in &shape.faces {
            tracer.trace(
                &shape.points,
                shape.edges_of(face),
                face.normal,
                |outline, holes| {
                    let index = triangulated.shape.faces.len() as u32;
                    let edges = sides(outline).chain(holes.iter().flat_map(|hole| sides(hole)));
                    let edges = edges.map(|[from, to]| [from.id, to.id]);
                    triangulated.shape.add_face(edges, face.normal, face.origin);
                    triangulate(outline, holes, |corners| {
                        triangulated.triangles.push(FaceTriangle {
                            corners,
                            face: index,
                        });
                    });
                },
            );
        }
        triangulated
    }

    /// Maps each shell to itself, or to the one around it if it bounds a cavity.
    fn adopt_cavities(&self, shell_of: &[u32], count: usize) -> Vec<u32> {
        let points = &self.shape.points;
        let shell_of_tile = |triangle: &FaceTriangle| shell_of[triangle.corners[0] as usize];
        let groups: Vec<u32> = self.triangles.iter().map(shell_of_tile).collect();
        let mut shells = vec![(0.0, None); count];
        for (triangle, &shell) in self.triangles.iter().zip(&groups) {
            let (volume, sample) = &mut shells[shell as usize];
            let [a, b, c] = triangle.at(points);
            let origin: DVec3 = *sample.get_or_insert((a + b + c) / 3.0);
            *volume += (a - origin).dot((b - origin).cross(c - origin));
        }
        let mut bvh = None;
        let owner = |(&(volume, sample), shell): (&(f64, Option<DVec3>), u32)| {
            let Some(sample) = sample.filter(|_| volume < 0.0) else {
                return shell;
            };
            let corners = || {
                self.triangles
                    .iter()
                    .map(|triangle| triangle.at(points))
                    .collect()
            };
            let bvh = bvh.get_or_insert_with(|| TriangleBvh::new(corners()));
            let volume_of = |shell: &u32| shells[*shell as usize].0;
            let around = bvh.groups_around(sample, &groups).into_iter();
            let around = around.filter(|other| volume_of(other) > -volume);
            around
                .min_by_key(|other| volume_of(other).to_bits())
                .unwrap_or(shell)
        };
        shells.iter().zip(0..).map(owner).collect()
    }

    fn divide(&self, count: usize, island_of: impl Fn(u32) -> u32) -> Vec<Self> {
        let mut islands = vec![Self::default(); count];
        let mut numbers = Renumbering::new(self.shape.points.len());
        for triangles in self.triangles.chunk_by(|a, b| a.face == b.face) {
            let face = &self.shape.faces[triangles[0].face as usize];
            let island = &mut islands[island_of(triangles[0].corners[0]) as usize];
            let edges = self.shape.edges_of(face);
            for edge in edges {
                numbers.copy(edge[0], &self.shape.points, &mut island.shape.points);
            }
            island
                .triangles
                .extend(triangles.iter().map(|triangle| FaceTriangle {
                    corners: triangle.corners.map(|point| numbers.get(point)),
                    face: island.shape.faces.len() as u32,
                }));
            let edges = edges
                .iter()
                .map(|edge| edge.map(|point| numbers.get(point)));
            island.shape.add_face(edges, face.normal, face.origin);
        }
        islands.retain(|island| !island.triangles.is_empty());
        islands
    }

    pub fn moments(&self) -> Moments {
        let mut moments = Moments::about(self.shape.points[0]);
        for triangle in &self.triangles {
            moments.add_tetrahedron(triangle.at(&self.shape.points));
        }
        moments
    }
}
