//! A mesh's vertex colours, as seen from anywhere near it.

use glam::{DVec3, Vec3};

use super::{TriangleBvh, area_normal, soup::Mesh};

pub struct VertexColours {
    bvh: TriangleBvh,
    colours: Vec<[Vec3; 3]>,
}

impl VertexColours {
    /// Returns `None` where the mesh has no colours.
    pub fn of(mesh: &Mesh) -> Option<Self> {
        let colour = |vertex: u32| mesh.colours.get(vertex as usize).copied();
        let colours = (mesh.triangles.iter())
            .map(|triangle| triangle.vertices.map(|v| colour(v).unwrap_or_default()));
        (!mesh.colours.is_empty()).then(|| Self {
            bvh: mesh.bvh(),
            colours: colours.collect(),
        })
    }

    /// The colour of the nearest point of the surface.
    pub fn at(&self, point: DVec3) -> Vec3 {
        let Some((triangle, at)) = self.bvh.nearest(point, f64::INFINITY, |_| true) else {
            return Vec3::ZERO;
        };
        let [a, b, c] = self.bvh.triangles[triangle as usize];
        let areas = DVec3::from(
            [[at, b, c], [a, at, c], [a, b, at]].map(|part| area_normal(part).length()),
        );
        let weights = (areas / areas.element_sum().max(f64::MIN_POSITIVE)).as_vec3();
        let [a, b, c] = self.colours[triangle as usize];
        a * weights.x + b * weights.y + c * weights.z
    }
}
