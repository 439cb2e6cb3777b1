//! What both back ends' constraint solvers are given: settings, and joints as rows.

pub mod bodies;
pub mod chains;
pub mod constraint;
pub mod detached;
pub mod joint_table;
pub mod joints;
pub mod settings;
mod storey_springs;
mod ties;
