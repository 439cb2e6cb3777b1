//! Caches to formats that other tools read.

mod animation;
mod csv;
mod glb;
mod joints;
mod pieces;
mod points;

pub use animation::write_animation;
pub use joints::write_joints;
pub use pieces::Pieces;
pub use points::write_points;
