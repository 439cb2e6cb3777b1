//! Caches to formats that other tools read.

mod animation;
mod glb;
mod points;

pub use animation::write_animation;
pub use points::write_points;
