//! What every other module builds on: errors, maths, files and text.

pub mod clock;
pub mod curve;
pub mod error;
pub mod input;
pub mod material;
pub mod math;
pub mod monitor;
pub mod output;
pub mod table;
pub mod text;
