//! A baked piece's render geometry and colliders.

use glam::{DAffine3, DVec3, Vec2, Vec3};

use super::PieceStatus;
use crate::{
    base::math::Random,
    fracture::{Pattern, fracture},
    mesh::{
        Hull, Solid, Surface, SurfaceTriangle,
        soup::{Mesh, Vertex},
    },
    town::damage::model::Collider,
};

/// A piece whose hull is larger than itself by more than this factor is decomposed into several.
const MAX_HULL_VOLUME_RATIO: f64 = 1.02;

pub struct Piece<'a> {
    surface: &'a Surface,
    /// The rest centre, in the structure's coordinates.
    pub centre: DVec3,
    pub volume: f64,
    /// The hulls are relative to the centre, as the surface is.
    hulls: Vec<Collider>,
}

impl<'a> Piece<'a> {
    pub fn new(surface: &'a Surface, centre: DVec3) -> Self {
        let corners = |triangle: &SurfaceTriangle| {
            triangle
                .vertices
                .map(|vertex| surface.positions[vertex as usize].as_dvec3())
        };
        let volume = surface
            .triangles
            .iter()
            .map(corners)
            .map(|[a, b, c]| a.dot(b.cross(c)) / 6.0)
            .sum::<f64>()
            .abs();
        let hull = Hull::from_points(&Vec::from_iter(
            surface.positions.iter().map(|at| at.as_dvec3()),
        ));
        let is_concave = hull
            .as_ref()
            .is_some_and(|hull| hull.mass_properties(1.0).mass > MAX_HULL_VOLUME_RATIO * volume);
        let parts = is_concave
            .then(|| convex_parts(surface.triangles.iter().map(corners)))
            .flatten();
        Self {
            surface,
            centre,
            volume,
            hulls: parts.unwrap_or_else(|| {
                hull.iter()
                    .map(|hull| collider_of(hull, DVec3::ZERO))
                    .collect()
            }),
        }
    }

    pub fn pose(&self, status: PieceStatus) -> Option<DAffine3> {
        match status {
            PieceStatus::Standing => Some(DAffine3::from_translation(self.centre)),
            PieceStatus::Fallen(pose) => Some(pose),
            PieceStatus::Gone => None,
        }
    }

    /// The greatest distance that a vertex moves from one pose to the other.
    pub fn displacement(&self, from: &DAffine3, to: &DAffine3) -> f64 {
        let corners = self
            .hulls
            .iter()
            .flat_map(|hull| &hull.points)
            .chain([&DVec3::ZERO]);
        corners
            .map(|&at| from.transform_point3(at).distance(to.transform_point3(at)))
            .fold(0.0, f64::max)
    }

    pub fn colliders(&self, status: PieceStatus) -> impl Iterator<Item = Collider> {
        let placed = |pose: DAffine3, hull: &Collider| Collider {
            points: hull
                .points
                .iter()
                .map(|&at| pose.transform_point3(at))
                .collect(),
            triangles: hull.triangles.clone(),
        };
        self.pose(status)
            .into_iter()
            .flat_map(move |pose| self.hulls.iter().map(move |hull| placed(pose, hull)))
    }

    /// Appends the posed triangles that `is_wanted` accepts. It is told whether a cut made the
    /// face.
    pub fn append_to(
        &self,
        status: PieceStatus,
        is_wanted: impl Fn(bool) -> bool,
        into: &mut Surface,
    ) {
        let Some(pose) = self.pose(status) else {
            return;
        };
        let first = into.positions.len() as u32;
        into.positions.extend(
            self.surface
                .positions
                .iter()
                .map(|at| pose.transform_point3(at.as_dvec3()).as_vec3()),
        );
        into.normals.extend(
            self.surface
                .normals
                .iter()
                .map(|normal| pose.transform_vector3(normal.as_dvec3()).as_vec3()),
        );
        into.uvs.extend(&self.surface.uvs);
        let wanted = self
            .surface
            .triangles
            .iter()
            .filter(|triangle| is_wanted(triangle.inner));
        into.triangles
            .extend(wanted.map(|triangle| SurfaceTriangle {
                vertices: triangle.vertices.map(|vertex| first + vertex),
                ..*triangle
            }));
    }
}

fn collider_of(hull: &Hull, offset: DVec3) -> Collider {
    let fan = |face: &[u8]| {
        Vec::from_iter(
            (2..face.len()).map(|last| [face[0], face[last - 1], face[last]].map(u32::from)),
        )
    };
    Collider {
        points: hull
            .vertices()
            .iter()
            .map(|at| at.as_dvec3() + offset)
            .collect(),
        triangles: hull.faces().flat_map(fan).collect(),
    }
}

/// The convex decomposition that the simulation used, or `None` if the surface is not closed.
fn convex_parts(triangles: impl Iterator<Item = [DVec3; 3]>) -> Option<Vec<Collider>> {
    let mut mesh = Mesh::unnamed();
    for corners in triangles {
        let first = mesh.positions.len() as u32;
        mesh.positions.extend(corners);
        mesh.add_polygon(
            &[first, first + 1, first + 2].map(|position| Vertex {
                position,
                normal: Vec3::ZERO,
                uv: Vec2::ZERO,
            }),
            0,
            0,
        );
    }
    let cut = fracture(
        &Solid::new(mesh).ok()?,
        Pattern::Whole,
        Random::new(0),
        &|_| (),
    )
    .ok()?;
    Some(
        cut.fragments
            .iter()
            .flat_map(|fragment| {
                fragment
                    .hulls
                    .iter()
                    .map(|hull| collider_of(hull, fragment.mass.centre))
            })
            .collect(),
    )
}
