//! The choice of back end, and how it is named in results.

use std::fmt;

use super::{
    RigidSolver, Settings,
    backend::Backend,
    cpu::{self, CpuSolver},
    gpu::{GpuSolver, resident::ResidentBackend},
    host::HostBackend,
};
use crate::{
    base::error::Result,
    gpu::{Device, Shader},
    model::Model,
};

/// What a simulation runs on.
#[derive(Clone)]
pub enum Processor {
    Cpu,
    Gpu(Device),
}

/// All shaders that a simulation may run.
pub const SHADERS: [&[Shader]; 5] = [
    &super::gpu::SHADERS,
    &super::gpu::stress::layout::SHADERS,
    &super::gpu::impact::layout::SHADERS,
    &super::gpu::resident::layout::SHADERS,
    &super::gpu::joints::layout::SHADERS,
];

impl Processor {
    pub(super) fn backend(&self, model: &Model, settings: Settings) -> Result<Box<dyn Backend>> {
        let Self::Gpu(device) = self else {
            return Ok(Box::new(HostBackend::new(CpuSolver::new(model, settings))));
        };
        let solver = GpuSolver::new(device, model, settings)?;
        Ok(match solver.has_resident_stages() {
            true => Box::new(ResidentBackend::new(solver)),
            false => Box::new(HostBackend::new(solver)),
        })
    }

    pub fn rigid_solver(&self, model: &Model, settings: Settings) -> Result<Box<dyn RigidSolver>> {
        Ok(match self {
            Self::Cpu => Box::new(CpuSolver::new(model, settings)),
            Self::Gpu(device) => Box::new(GpuSolver::new(device, model, settings)?),
        })
    }

    /// Two processors with the same identity give the same frames.
    pub fn identity(&self) -> (&'static str, String, String) {
        (self.backend_name(), self.adapter_name(), self.driver())
    }

    pub fn backend_name(&self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu(_) => "gpu",
        }
    }

    pub fn adapter_name(&self) -> String {
        match self {
            Self::Cpu => "cpu".into(),
            Self::Gpu(device) => device.adapter.name.clone(),
        }
    }

    pub fn is_software_driver(&self) -> bool {
        matches!(self, Self::Gpu(device) if !device.adapter.is_hardware)
    }

    pub fn driver(&self) -> String {
        match self {
            Self::Cpu => cpu::instruction_set().into(),
            Self::Gpu(device) => device.adapter.driver.clone(),
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "the CPU back end"),
            Self::Gpu(device) => write!(formatter, "the GPU back end on {}", device.adapter.name),
        }
    }
}
