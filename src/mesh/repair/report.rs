//! What a mesh file holds, and what is wrong with it.

use std::{collections::BTreeSet, fmt, path::Path};

use glam::DVec3;
use serde::Serialize;

use super::{RepairSettings, Repairer};
use crate::{
    base::{error::Result, text::counted},
    mesh::{Wanted, inspection::Inspection, read_mesh, read_scene},
};

/// The text lists at most so many names of each kind. JSON has them all.
const MAX_LISTED: usize = 20;

#[derive(Debug, Serialize)]
pub struct MeshReport {
    /// Whether the mesh bounds a volume as it is.
    closed: bool,
    #[serde(flatten)]
    counts: Counts,
    volume: Option<f64>,
    min: DVec3,
    max: DVec3,
    materials: Vec<String>,
    parts: Vec<Part>,
    faults: Vec<String>,
    repairs: Vec<String>,
    warnings: Vec<String>,
    clips: Vec<String>,
    cameras: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Part {
    name: String,
    materials: Vec<String>,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Counts {
    triangles: usize,
    shells: usize,
    open_edges: usize,
    non_manifold_edges: usize,
}

impl MeshReport {
    pub fn read(path: &Path) -> Result<Self> {
        let mesh = read_mesh(path)?;
        let motion = read_scene(path, Wanted::MOTION, &[]).unwrap_or_default();
        let cameras = motion.nodes.iter().filter(|node| node.lens.is_some());
        let bounds = mesh.bounds();
        let mut counts = vec![Counts::default(); mesh.parts.len()];
        let triangles = mesh.triangles.len();
        mesh.triangles
            .iter()
            .for_each(|triangle| counts[triangle.part as usize].triangles += 1);
        let solid = Repairer::of(&mesh, RepairSettings::default()).solid(mesh.clone());
        let used = BTreeSet::from_iter(
            mesh.triangles
                .iter()
                .map(|triangle| (triangle.part, triangle.material)),
        );
        let inspection = Inspection::new(mesh);
        let Inspection {
            mesh,
            welding,
            shells,
        } = &inspection;
        let part_of = |triangle: u32| mesh.triangles[triangle as usize].part as usize;
        shells
            .shells
            .iter()
            .for_each(|shell| counts[part_of(shell.triangles[0])].shells += 1);
        welding
            .open
            .iter()
            .for_each(|edge| counts[part_of(edge / 3)].open_edges += 1);
        welding
            .non_manifold
            .iter()
            .for_each(|edge| counts[part_of(edge / 3)].non_manifold_edges += 1);
        let faults = inspection.faults();
        let part = |((name, counts), part): ((&String, Counts), u32)| {
            let materials = used
                .range((part, 0)..(part + 1, 0))
                .map(|used| mesh.materials[used.1 as usize].name.clone());
            Part {
                name: name.clone(),
                materials: materials.filter(|name| !name.is_empty()).collect(),
                counts,
            }
        };
        let materials = mesh.materials.iter().map(|material| material.name.clone());
        Ok(Self {
            closed: faults.is_empty(),
            counts: Counts {
                triangles,
                shells: shells.shells.len(),
                open_edges: welding.open.len(),
                non_manifold_edges: welding.non_manifold.len(),
            },
            volume: (solid.as_ref().ok().filter(|_| faults.is_empty())).map(|solid| solid.volume()),
            min: bounds.min,
            max: bounds.max,
            materials: materials.filter(|name| !name.is_empty()).collect(),
            parts: mesh.parts.iter().zip(counts).zip(0..).map(part).collect(),
            faults,
            repairs: solid
                .iter()
                .flat_map(|solid| solid.repairs())
                .cloned()
                .collect(),
            warnings: (mesh.notes.iter().cloned())
                .chain(solid.err().map(|cause| cause.to_string()))
                .collect(),
            clips: (motion
                .clips
                .iter()
                .map(|own| own.name.clone())
                .filter(|name| !name.is_empty()))
            .collect(),
            cameras: cameras.map(|node| node.name.clone()).collect(),
        })
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let others = [
            (self.shells, "shell"),
            (self.open_edges, "open edge"),
            (self.non_manifold_edges, "non-manifold edge"),
        ];
        write!(out, "{}", counted(self.triangles, "triangle"))?;
        let mut others = others.into_iter().filter(|&(count, _)| count > 0);
        others.try_for_each(|(count, noun)| write!(out, ", {}", counted(count, noun)))
    }
}

impl fmt::Display for MeshReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut line = |label: &str, text: &dyn fmt::Display| writeln!(out, "{label:<10}{text}");
        let verdict = if self.closed {
            "a closed solid"
        } else {
            "not a closed solid"
        };
        line("mesh", &format_args!("{verdict}: {}", self.counts))?;
        let [x, y, z] = (self.max - self.min).as_vec3().to_array();
        line("size", &format_args!("{x} × {y} × {z}"))?;
        line(
            "bounds",
            &format_args!("{} to {}", self.min.as_vec3(), self.max.as_vec3()),
        )?;
        if let Some(volume) = self.volume {
            line("volume", &(volume as f32))?;
        }
        let notes = [
            ("fault", &self.faults),
            ("repair", &self.repairs),
            ("warning", &self.warnings),
        ];
        for (label, notes) in notes {
            notes.iter().try_for_each(|note| line(label, note))?;
        }
        let part = |Part {
                        name,
                        materials,
                        counts,
                    }: &Part| {
            let name = if name.is_empty() {
                "unnamed".into()
            } else {
                format!("{name:?}")
            };
            match materials.as_slice() {
                [] => format!("{name}: {counts}"),
                _ => format!("{name}: {counts}, in {materials:?}"),
            }
        };
        let parts = self
            .parts
            .iter()
            .filter(|own| self.parts.len() > 1 || !own.name.is_empty());
        let quoted =
            |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
        for (label, all) in [
            ("camera", quoted(&self.cameras)),
            ("clip", quoted(&self.clips)),
            ("material", quoted(&self.materials)),
            ("part", parts.map(part).collect()),
        ] {
            (all.iter().take(MAX_LISTED)).try_for_each(|own| line(label, own))?;
            if all.len() > MAX_LISTED {
                line(
                    label,
                    &format_args!("and {} more, which --json lists", all.len() - MAX_LISTED),
                )?;
            }
        }
        Ok(())
    }
}
