//! Procedural generators: buildings, vehicles, trees and reinforcement.

pub mod reinforcement;
pub mod rig;
pub mod structure;
