//! Caches to exports, pictures and the viewer.

pub mod dressing;
pub mod export;
pub mod lattice;
pub mod render;
pub mod view;
