//! Frames on disk. `docs/cache.md` describes the format.

mod channels;
mod folder;
mod frame_file;
mod particles;
mod pose;
mod reader;
#[cfg(test)]
pub mod samples;
mod shot;
mod shot_file;
mod store;
#[cfg(test)]
mod tests;
mod translation;
mod writer;

pub use folder::Claim;
pub use particles::{Particle, Particles};
pub use pose::shift_bits;
pub use reader::Cache;
pub use shot::{
    Attribute, Camera, CameraPath, Grain, Header, JointGroup, Look, Points, Shot, ShotBond,
    ShotEmitter, ShotJoint, ShotPiece, Staging, Summary,
};
pub use store::{Key, MadeLayer, Making, Store};
pub use translation::Translation;
pub use writer::{FrameWriter, Writer};
