//! Procedural generators: buildings, vehicles and trees.

pub mod rig;
pub mod structure;
