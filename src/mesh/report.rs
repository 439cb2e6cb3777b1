//! What a mesh file holds, and what is wrong with it.
use crate::error::Result;
use std::{fmt, path::Path};

#[derive(Debug, serde::Serialize)]
pub struct MeshReport {}

impl MeshReport {
    pub fn read(_path: &Path) -> Result<Self> {
        todo!()
    }
}

impl fmt::Display for MeshReport {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        todo!()
    }
}
