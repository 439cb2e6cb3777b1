//! Caches to exports, pictures and the viewer.

pub mod dressing;
pub mod export;
pub mod render;
pub mod skinning;
pub mod view;
