//! What both rigid solvers are given: settings, and joints as rows.

pub mod ambient;
pub mod bodies;
pub mod chains;
pub mod constraint;
pub mod detached;
pub mod guides;
pub mod joint_table;
pub mod joints;
mod recent_load;
pub mod settings;
pub mod stops;
pub mod storey_springs;
pub mod tethers;
pub mod ties;
