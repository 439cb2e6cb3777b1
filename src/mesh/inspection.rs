//! What keeps a mesh from being a solid, and what can be repaired, in words.

use super::{
    RepairAction, RepairLog,
    shells::{Shell, Shells},
    soup::Mesh,
    weld::Welding,
};
use crate::base::text::counted;

pub struct Inspection {
    pub mesh: Mesh,
    pub welding: Welding,
    pub shells: Shells,
}

impl Inspection {
    pub fn new(mut mesh: Mesh) -> Self {
        let welding = Welding::new(&mut mesh);
        Self::welded(mesh, welding)
    }

    pub fn welded(mesh: Mesh, welding: Welding) -> Self {
        let shells = Shells::new(&mesh, &welding);
        Self {
            mesh,
            welding,
            shells,
        }
    }

    /// The faults that make the mesh unfit to cut.
    pub fn faults(&self) -> Vec<String> {
        let kinds = [
            (&self.welding.open, "open edge", ""),
            (
                &self.welding.non_manifold,
                "non-manifold edge",
                " between three or more faces",
            ),
            (
                &self.shells.non_orientable,
                "edge",
                " where the surface turns inside out",
            ),
        ];
        let describe = |(edges, noun, rest): (&Vec<u32>, &str, &str)| {
            let place = self.place_of(*edges.first()?);
            Some(format!(
                "{}{rest} (the first {place})",
                counted(edges.len(), noun)
            ))
        };
        let mut faults: Vec<String> = kinds.into_iter().filter_map(describe).collect();
        if faults.is_empty() && !self.shells.shells.iter().any(Shell::encloses) {
            faults.push("no volume between its faces".into());
        }
        faults
    }

    /// The changes that making a solid of the mesh involves.
    pub fn repairs(&self) -> Vec<String> {
        let (welding, shells) = (&self.welding, &self.shells);
        let flat = shells
            .shells
            .iter()
            .filter(|shell| shell.is_closed && shell.is_flat);
        let flipped = shells.flipped.iter().filter(|&&flipped| flipped);
        let mut log = RepairLog::default();
        log.add(RepairAction::Welded, welding.closed_gaps);
        log.add(RepairAction::DroppedEmpty, welding.dropped_triangles);
        log.add(RepairAction::DroppedFlat, flat.count());
        log.add(RepairAction::Turned, flipped.count());
        log.lines()
    }

    /// The mesh with its triangles on shared vertices, and each shell wound one way.
    pub fn welded_mesh(&self) -> Mesh {
        let mut mesh = Mesh::joined([&self.mesh]);
        super::solid::share_vertices(&mut mesh, &self.welding);
        for (triangle, _) in (mesh.triangles.iter_mut().zip(&self.shells.flipped)).filter(|t| *t.1)
        {
            triangle.flip();
        }
        mesh
    }

    fn place_of(&self, corner: u32) -> String {
        let triangle = &self.mesh.triangles[corner as usize / 3];
        let [x, y, z] = self.mesh.corners(triangle)[corner as usize % 3]
            .as_vec3()
            .to_array();
        match (self.mesh.parts.get(triangle.part as usize)).map_or("", String::as_str) {
            "" => format!("at [{x}, {y}, {z}]"),
            part => format!("at [{x}, {y}, {z}] in {part:?}"),
        }
    }
}
