//! Frames on disk. `docs/cache.md` describes the format.

mod channels;
mod folder;
mod frame_file;
mod pose;
mod reader;
#[cfg(test)]
pub mod samples;
mod shot;
mod shot_file;
#[cfg(test)]
mod tests;
mod writer;

pub use folder::Claim;
pub use reader::Cache;
pub use shot::{Camera, Header, JointGroup, Look, Shot, ShotBond, ShotJoint, ShotPiece, Summary};
pub use writer::Writer;
