//! Caches to exports, pictures and the viewer.

pub mod export;
pub mod render;
pub mod render_geometry;
pub mod skinning;
pub mod view;
