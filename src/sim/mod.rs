//! The simulator. `step.rs` lists the stages in order, and each stage is a folder.
//!
//! `direct` moves kinematic bodies and applies forces. `stress` and `impact` decide which bonds
//! break, and `split` makes new bodies of what is left. The rigid solvers, `cpu` and `gpu`, then
//! collide and solve, with what they share in `collide` and `solve`. For a large model, `gpu` takes every stage.

mod backend;
#[cfg(test)]
mod backend_tests;
pub mod cases;
mod collide;
mod cpu;
mod direct;
mod gpu;
mod host;
mod impact;
mod journal;
mod momentum;
mod processor;
mod rigid;
mod rules;
mod shatter;
mod simulation;
mod solve;
mod spatial;
mod split;
mod step;
mod stress;
pub mod timeline;

pub use processor::{Processor, SHADERS};
pub use rigid::{Body, Damping, Profile, RigidSolver, Settings};
pub use shatter::{Shatterer, Shattering};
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
