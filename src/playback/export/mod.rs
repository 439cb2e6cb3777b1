//! Caches to formats that other tools read.

mod animation;
mod csv;
mod debris;
mod file_set;
mod frames;
mod glb;
mod joints;
mod materials;
mod names;
mod obj;
mod packing;
mod pieces;
mod playback;
mod points;
mod skin;
mod tracks;
mod usd;

pub use animation::write_animation;
pub use debris::{write_events, write_particles};
pub use frames::{MeshFormat, write_meshes};
pub use glb::Glb;
pub use joints::write_joints;
pub use names::UniqueNames;
pub use pieces::Pieces;
pub use playback::{ExportOptions, Extra, Playback, Space};
pub use points::write_points;
pub use usd::{UsdLayout, write_usd};
