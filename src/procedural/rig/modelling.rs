//! Mesh helpers shared by the default vehicles and trees.

use glam::DVec3;

use crate::mesh::{
    Hull, SurfaceMaterial,
    soup::{Mesh, Vertex},
};

/// Adds the hull of some points to the mesh's last part.
pub fn add_hull(mesh: &mut Mesh, points: &[DVec3], material: u32) {
    let Some(hull) = Hull::from_points(points) else {
        return;
    };
    let first = mesh.positions.len() as u32;
    mesh.positions
        .extend(hull.vertices().iter().map(|at| at.as_dvec3()));
    for face in hull.faces() {
        let vertex = |&corner: &u8| Vertex::plain(first + u32::from(corner));
        mesh.add_polygon(
            &Vec::from_iter(face.iter().map(vertex)),
            material,
            mesh.parts.len() as u32 - 1,
        );
    }
}

pub fn flat_materials(named: &[(&str, [f32; 3])]) -> Vec<SurfaceMaterial> {
    named
        .iter()
        .map(|&(name, colour)| SurfaceMaterial {
            name: name.into(),
            colour: Some(colour),
            ..Default::default()
        })
        .collect()
}
