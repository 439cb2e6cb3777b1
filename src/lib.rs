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
mod base;
mod bench;
mod cache;
mod cli;
mod debris;
mod fracture;
mod gpu;
mod mesh;
mod model;
mod pipeline;
mod playback;
mod procedural;
mod scene;
mod sim;
#[cfg(test)]
mod testing;
mod town;

pub use api::{Backend, Error, Model, Pose, Simulation};
pub use cli::run_command_line;
