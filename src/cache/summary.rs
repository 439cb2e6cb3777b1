//! What `bake` and `info` both report.

use std::fmt;

use serde::Serialize;

use super::Provenance;
use crate::model::Shot;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub backend: String,
    pub adapter: String,
    pub pieces: usize,
    pub bonds: usize,
    pub broken_bonds: u64,
    pub joints: usize,
    pub particles: u64,
    /// The number of the last finished frame.
    pub frames: u32,
    pub resumed_from: Option<u32>,
    /// Wall time from the start of the bake to its last finished frame.
    pub seconds: f64,
    pub layers: Vec<LayerSummary>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LayerSummary {
    pub name: String,
    pub reused: bool,
}

impl Shot {
    pub(super) fn summary(
        &self,
        last_frame: u32,
        [broken_bonds, particles]: [u64; 2],
        seconds: f64,
        provenance: &Provenance,
    ) -> Summary {
        let layer = |name: &String| LayerSummary {
            name: name.clone(),
            reused: provenance
                .layers
                .iter()
                .any(|layer| layer.name == *name && layer.reused),
        };
        Summary {
            backend: self.header.backend.clone(),
            adapter: self.header.adapter.clone(),
            pieces: self.pieces.len(),
            bonds: self.bonds.len(),
            broken_bonds,
            joints: self.joints.len(),
            particles,
            frames: last_frame,
            resumed_from: provenance.resumed_from,
            seconds,
            layers: self.header.layers.iter().map(layer).collect(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (bonds, broken) = (self.bonds, self.broken_bonds);
        writeln!(out, "back end  {} ({})", self.backend, self.adapter)?;
        writeln!(out, "pieces    {}", self.pieces)?;
        writeln!(out, "bonds     {bonds}, of which {broken} broke")?;
        if self.joints > 0 {
            writeln!(out, "joints    {}", self.joints)?;
        }
        if self.particles > 0 {
            writeln!(out, "particles {}", self.particles)?;
        }
        if self.layers.len() > 1 || self.layers.iter().any(|layer| layer.reused) {
            let named = |layer: &LayerSummary| {
                layer.name.clone() + if layer.reused { " (reused)" } else { "" }
            };
            writeln!(
                out,
                "layers    {}",
                Vec::from_iter(self.layers.iter().map(named)).join(", ")
            )?;
        }
        write!(out, "frames    {}, in {:.1} s", self.frames, self.seconds)
    }
}
