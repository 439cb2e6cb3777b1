//! Frames on disk. `docs/cache.md` describes the format.

mod channels;
mod checkpoint;
mod folder;
mod frame_file;
mod id_map;
mod instance_frames;
mod instances;
mod particles;
mod pose;
mod reader;
#[cfg(test)]
pub mod samples;
mod shot_file;
mod store;
mod stored_layer;
mod summary;
mod take;
#[cfg(test)]
mod tests;
mod writer;

pub use checkpoint::Checkpoint;
pub use folder::{CONTACT_SHEET, WriteLock, has_finished_take, scene_of};
pub use id_map::IdMap;
pub use instances::InstancedCaches;
pub use particles::{Particle, Particles};
pub use pose::position_bits;
pub use reader::Cache;
pub use store::{LayerRecord, Provenance, Store, StoreKey};
pub use stored_layer::StoredLayer;
pub use summary::Summary;
pub use writer::{FrameWriter, Writer};
