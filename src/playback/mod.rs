//! Caches to exports, pictures and the viewer.

pub mod bars;
pub mod cracks;
pub mod export;
pub mod render;
pub mod render_geometry;
pub mod skinning;
pub mod swapping;
pub mod view;
