//! The simulator. `simulation/step.rs` calls the stages in order, and each stage is a folder.
//!
//! `direct` moves kinematic bodies and applies forces. `stress` and `impact` decide which bonds
//! break, and `split` makes new bodies of what is left. The back ends, `cpu` and `gpu`, then
//! collide and solve, with what they share in `collide` and `solve`.

mod backend;
#[cfg(test)]
mod backend_tests;
pub mod cases;
mod collide;
mod cpu;
mod direct;
mod gpu;
mod impact;
mod journal;
mod momentum;
mod processor;
mod resident;
mod rules;
mod simulation;
mod solve;
mod spatial;
mod split;
mod stress;
pub mod timeline;

pub use backend::{Backend, Body, Damping, Profile, Settings};
pub use processor::{Processor, SHADERS};
pub use simulation::{PendingFrame, Simulation};
pub use solve::{
    constraint::{Constraint, ConstraintEnd, JointState, RowLaw, TRANSLATIONS},
    settings::SolverOptions,
};
pub use stress::{
    equilibrium::{EquilibriumScope, StaticEquilibrium},
    load_path,
};

use crate::base::error::{Error, Result};

/// Reads what a `save` wrote, and returns the bytes that follow too.
fn decode<'a, T: serde::Deserialize<'a>>(saved: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(saved)
        .map_err(|cause| Error::failure(format!("the saved state is damaged: {cause}")))
}
