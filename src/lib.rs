//! A GPU-accelerated rigid-body fracture simulator.
//!
//! The `spalt` command is the product; `docs/architecture.md` explains the modules behind it.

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
mod detail;
mod dressing;
mod error;
mod export;
mod fracture;
mod frame;
mod gpu;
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

pub use cli::run_command_line;
