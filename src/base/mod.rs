//! What every other module builds on: errors, maths, files and text.

pub mod clock;
pub mod curve;
pub mod digest;
pub mod error;
pub mod input;
pub mod interrupt;
pub mod lease;
pub mod material;
pub mod math;
pub mod monitor;
pub mod noise;
pub mod output;
pub mod paths;
pub mod table;
pub mod temporary;
pub mod text;
