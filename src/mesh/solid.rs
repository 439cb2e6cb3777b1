//! The closed solid.
use super::SurfaceMaterial;
use crate::error::Result;
use glam::{DAffine3, DVec3};
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Solid {}

impl Solid {
    pub fn read(_path: &Path) -> Result<Self> {
        todo!()
    }
    pub fn cuboid(_size: DVec3) -> Self {
        todo!()
    }
    pub fn sphere(_radius: f64) -> Self {
        todo!()
    }
    pub fn transformed(self, _transform: &DAffine3) -> Self {
        todo!()
    }
    pub fn materials(&self) -> &[SurfaceMaterial] {
        todo!()
    }
    pub fn parts(&self) -> &[String] {
        todo!()
    }
    pub fn repairs(&self) -> &[String] {
        todo!()
    }
}
