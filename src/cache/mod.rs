//! Frames on disk. `docs/cache.md` describes the format.

mod channels;
mod checkpoint;
mod folder;
mod frame_file;
mod particles;
mod playing;
mod pose;
mod reader;
#[cfg(test)]
pub mod samples;
mod shelf;
mod shot_file;
mod store;
mod summary;
mod take;
#[cfg(test)]
mod tests;
mod translation;
mod writer;

pub use checkpoint::Checkpoint;
pub use folder::{CONTACT_SHEET, Claim, scene_of};
pub use particles::{Particle, Particles};
pub use pose::shift_bits;
pub use reader::Cache;
pub use shelf::Shelf;
pub use store::{Key, MadeLayer, Making, Store};
pub use summary::Summary;
pub use translation::Translation;
pub use writer::{FrameWriter, Writer};
