//! Frames on disk. `docs/cache.md` describes the format.

mod shot;

use std::path::{Path, PathBuf};

pub use shot::{Camera, Header, Look, Shot, ShotBond, ShotPiece, Summary};

use crate::{error::Result, frame::Frame, mesh::Surface};

/// The sole right to write a cache folder.
pub struct Claim;
pub struct Writer;
pub struct Cache;

impl Claim {
    pub fn new(_folder: &Path) -> Result<Self> {
        todo!()
    }

    /// There is one surface a piece, relative to its rest centre.
    pub fn begin(self, _shot: &Shot, _surfaces: &[Surface]) -> Result<Writer> {
        todo!()
    }
}

impl Writer {
    pub fn append(&mut self, _frame: &Frame) -> Result<()> {
        todo!()
    }

    pub fn finish(self) -> Result<Summary> {
        todo!()
    }
}

impl Cache {
    pub fn open(_folder: &Path) -> Result<Self> {
        todo!()
    }

    pub fn frame(&self, _number: u32) -> Result<Frame> {
        todo!()
    }

    pub fn contact_sheet_path(&self) -> PathBuf {
        todo!()
    }
}
