//! A GPU-accelerated rigid-body fracture simulator.
//!
//! The `spalt` command bakes, renders and exports shots. This library lets a program build a
//! [`Model`] from a scene, step a [`Simulation`] of it, and read each piece's [`Pose`]:
//!
//! ```
#![doc = include_str!("../examples/smash.rs")]
//! ```

#![warn(missing_docs)]

mod api;
mod assembly;
mod bake;
mod bench;
mod cache;
mod check;
mod cli;
mod clock;
mod curve;
mod damage;
mod debris;
mod dressing;
mod error;
mod export;
mod farm;
mod fracture;
mod frame;
#[cfg(test)]
mod fuzzing;
mod gpu;
mod input;
mod lattice;
mod levelset;
mod map;
mod material;
mod math;
mod mesh;
mod model;
mod monitor;
mod output;
mod render;
mod repair;
mod rig;
mod scene;
mod sim;
mod structure;
mod table;
#[cfg(test)]
mod testing;
mod timeline;
mod view;
mod wedge;

pub use api::{Backend, Error, Model, Pose, Simulation};
pub use cli::run_command_line;
