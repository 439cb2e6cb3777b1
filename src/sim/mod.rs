//! The step, clusters, stress and the two back ends.

mod backend;
pub mod cases;
mod cluster;
mod clusters;
mod cpu;
mod crushing;
mod damage;
mod director;
mod geometry;
mod gpu;
mod graph;
mod impact;
mod joints;
mod linkage;
mod losses;
mod momentum;
mod overlaps;
mod pending;
mod processor;
mod schedule;
mod seams;
mod settings;
mod simulation;
mod standing;
mod statics;
mod stress;
mod taking_up;
mod ties;
pub mod timeline;

pub use backend::{Backend, Body, Profile, Settings};
pub use pending::PendingFrame;
pub use processor::{Processor, SHADERS};
pub use settings::SolverOptions;
pub use simulation::Simulation;
pub use standing::{Scope, Standing};
pub use statics::load_path;

use crate::base::error::{Error, Result};

/// Reads what a `save` wrote.
fn decode<'a, T: serde::Deserialize<'a>>(saved: &'a [u8]) -> Result<T> {
    postcard::from_bytes(saved)
        .map_err(|cause| Error::failure(format!("the saved state is damaged: {cause}")))
}
