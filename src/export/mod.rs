//! Caches to formats that other tools read.

mod animation;
mod csv;
mod debris;
mod glb;
mod joints;
mod pieces;
mod points;

pub use animation::write_animation;
pub use debris::{write_events, write_particles};
pub use joints::write_joints;
pub use pieces::Pieces;
pub use points::write_points;
