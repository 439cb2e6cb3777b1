//! A triangle-mesh collider. The mesh need not be closed or consistently wound.

use std::{collections::HashMap, f32::consts::PI};

use glam::{DMat3, DVec3, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    Moments, Surface, area_normal,
    solid::with_normals,
    soup::{Mesh, Triangle},
};
use crate::base::math::MassProperties;

/// An open mesh weighs as if it were this thick, as a fraction of its size.
const THICKNESS: f64 = 1e-3;
/// Corners nearer to each other than this fraction of the mesh's size are one corner.
const SAME_CORNER: f64 = 1e-7;

#[derive(Serialize, Deserialize)]
pub struct TriangleCollider {
    /// Mass properties at density 1.
    pub mass: MassProperties,
    /// The triangles, relative to the centre of mass.
    pub facets: Vec<ColliderTriangle>,
    pub surface: Surface,
}

/// A triangle with the angles to its neighbours, so that internal edges give no ghost contacts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ColliderTriangle {
    pub corners: [Vec3; 3],
    /// The angle by which the surface falls away beyond the edge from each corner, seen from the
    /// front. It is negative where the surface rises, and `FREE_EDGE` where it ends.
    pub bends: [f32; 3],
}

impl ColliderTriangle {
    pub const FREE_EDGE: f32 = PI;

    pub fn normal(&self) -> Vec3 {
        let [a, b, c] = self.corners;
        (b - a).cross(c - a).normalize_or(Vec3::Y)
    }
}

impl TriangleCollider {
    /// Returns `None` where no triangle has any area.
    pub fn new(mesh: &Mesh) -> Option<Self> {
        let (mesh, size) = (&*with_normals(mesh), mesh.bounds().diagonal());
        let has_area = |triangle: &&Triangle| {
            area_normal(mesh.corners(triangle)).length() > 1e-14 * size * size
        };
        let triangles = Vec::from_iter(mesh.triangles.iter().filter(has_area).copied());
        let corners = Vec::from_iter(triangles.iter().map(|own| mesh.corners(own)));
        let bends = bends(&corners, SAME_CORNER * size);
        let is_closed = !bends.as_flattened().contains(&ColliderTriangle::FREE_EDGE);
        let mass = mass(&corners, corners.first()?[0], is_closed, THICKNESS * size);
        Some(Self::of(mesh, &triangles, &bends, mass).0)
    }

    /// One collider for each run of triangles. `sizes` has their lengths. The edges between them are internal.
    pub fn patches(mesh: &Mesh, sizes: &[usize]) -> Vec<Self> {
        let mesh = &*with_normals(mesh);
        let (corners, size) = (Vec::from_iter(mesh.all_corners()), mesh.bounds().diagonal());
        let (bends, mut end) = (bends(&corners, SAME_CORNER * size), 0);
        let patch = |count: &usize| {
            let range = end..end + count;
            end = range.end;
            let mass = mass(
                &corners[range.clone()],
                corners[range.start][0],
                false,
                THICKNESS * size,
            );
            let (mut own, points) =
                Self::of(mesh, &mesh.triangles[range.clone()], &bends[range], mass);
            own.surface.shared_points = points;
            own
        };
        sizes.iter().map(patch).collect()
    }

    /// Also returns the mesh's position at each vertex of the surface.
    fn of(
        mesh: &Mesh,
        triangles: &[Triangle],
        bends: &[[f32; 3]],
        mass: MassProperties,
    ) -> (Self, Vec<u32>) {
        let facet = |(triangle, &bends): (&Triangle, &[f32; 3])| ColliderTriangle {
            corners: mesh
                .corners(triangle)
                .map(|at| (at - mass.centre).as_vec3()),
            bends,
        };
        let facets = Vec::from_iter(triangles.iter().zip(bends).map(facet));
        let faces = triangles
            .iter()
            .zip(facets.iter().map(ColliderTriangle::normal));
        let surface = Surface::of_faces(mesh, faces, mass.centre, 0);
        let mut points = vec![0; surface.positions.len()];
        for (own, source) in surface.triangles.iter().zip(triangles) {
            (0..3)
                .for_each(|corner| points[own.vertices[corner] as usize] = source.vertices[corner]);
        }
        (
            Self {
                mass,
                facets,
                surface,
            },
            points,
        )
    }
}

fn bends(triangles: &[[DVec3; 3]], tolerance: f64) -> Vec<[f32; 3]> {
    let place = |at: DVec3| (at / tolerance).round().as_i64vec3().to_array();
    let ends = |corners: &[DVec3; 3], edge: usize| {
        let (from, to) = (place(corners[edge]), place(corners[(edge + 1) % 3]));
        (from.min(to), from.max(to))
    };
    let mut beyond: HashMap<_, Vec<(usize, DVec3)>> = HashMap::new();
    for (index, corners) in triangles.iter().enumerate() {
        for edge in 0..3 {
            beyond
                .entry(ends(corners, edge))
                .or_default()
                .push((index, corners[(edge + 2) % 3]));
        }
    }
    let bend = |index: usize, edge: usize| {
        let corners = &triangles[index];
        let normal = area_normal(*corners).normalize();
        let outward = (corners[(edge + 1) % 3] - corners[edge])
            .cross(normal)
            .normalize();
        let others = beyond[&ends(corners, edge)]
            .iter()
            .filter(|other| other.0 != index);
        let angles = others.map(|&(_, far)| {
            let offset = far - corners[edge];
            (-offset.dot(normal)).atan2(offset.dot(outward)) as f32
        });
        // The back of a two-sided sheet folds right over, and is no neighbour.
        angles
            .filter(|angle| angle.abs() < PI - 1e-3)
            .fold(ColliderTriangle::FREE_EDGE, f32::min)
    };
    (0..triangles.len())
        .map(|index| [0, 1, 2].map(|edge| bend(index, edge)))
        .collect()
}

fn mass(
    triangles: &[[DVec3; 3]],
    origin: DVec3,
    is_closed: bool,
    thickness: f64,
) -> MassProperties {
    let (mut volume, mut area) = (Moments::about(origin), Moments::about(origin));
    for &corners in triangles {
        volume.add_tetrahedron(corners);
        area.add_triangle(corners, area_normal(corners).normalize());
    }
    if is_closed && volume.measure.abs() > 1e-6 * area.measure * thickness {
        return volume.mass_properties(volume.measure.signum());
    }
    let mut mass = area.mass_properties(thickness);
    mass.inertia += DMat3::IDENTITY * (mass.mass * thickness * thickness);
    mass
}
