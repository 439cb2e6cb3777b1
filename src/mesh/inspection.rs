//! What keeps a mesh from being a solid, and what can be mended, in words.

use super::{
    shells::{Shell, Shells},
    soup::Mesh,
    weld::Welding,
};

pub struct Inspection {
    pub mesh: Mesh,
    pub welding: Welding,
    pub shells: Shells,
}

/// Such as "1 shell" or "2 shells".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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

    /// Any of these makes the mesh unfit to cut.
    pub fn faults(&self) -> Vec<String> {
        let kinds = [
            (&self.welding.open, "open edge", ""),
            (
                &self.welding.crowded,
                "non-manifold edge",
                " between three or more faces",
            ),
            (
                &self.shells.twisted,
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

    /// What making a solid of it changes.
    pub fn repairs(&self) -> Vec<String> {
        let flipped = self
            .shells
            .flipped
            .iter()
            .filter(|&&flipped| flipped)
            .count();
        let flat = self
            .shells
            .shells
            .iter()
            .filter(|shell| shell.is_closed && shell.is_flat);
        let kinds = [
            (
                "closed",
                self.welding.closed_gaps,
                "hairline gap",
                " between vertices",
            ),
            (
                "dropped",
                self.welding.dropped_triangles,
                "triangle",
                " with no area",
            ),
            ("dropped", flat.count(), "shell", " with no volume"),
            ("turned", flipped, "triangle", " to face outward"),
        ];
        let done = kinds.into_iter().filter(|kind| kind.1 > 0);
        done.map(|(verb, count, noun, rest)| format!("{verb} {}{rest}", counted(count, noun)))
            .collect()
    }

    /// The mesh with its triangles on shared vertices, and each shell wound one way.
    pub fn knitted(&self) -> Mesh {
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
