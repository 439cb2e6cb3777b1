//! The step, clusters, stress and the two back ends.

mod backend;
pub mod cases;
mod gpu;
mod settings;
mod simulation;

pub use settings::SolverOptions;
pub use simulation::{Processor, Simulation};
