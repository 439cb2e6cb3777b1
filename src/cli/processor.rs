//! The `--backend` option.

use clap::{Args, ValueEnum};

use super::{
    Global,
    report::{note, warn},
};
use crate::{
    base::error::Result,
    gpu::{self, Device},
    sim::Processor,
};

#[derive(Args)]
pub struct BackendOption {
    /// What simulates
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    backend: Backend,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    /// A hardware GPU or the one that --adapter names, else the CPU
    Auto,
    /// The compute shaders, on a software driver if need be
    Gpu,
    /// The CPU back end
    Cpu,
}

impl BackendOption {
    /// Also says which was taken.
    pub fn processor(&self, global: &Global) -> Result<Processor> {
        let processor = match (self.backend, global.adapter.as_deref()) {
            (Backend::Cpu, _) => Processor::Cpu,
            (Backend::Auto, None) => hardware_or_cpu(),
            (Backend::Auto | Backend::Gpu, name) => Processor::Gpu(Device::open(name)?),
        };
        note(format_args!("running on {processor}"));
        Ok(processor)
    }
}

fn hardware_or_cpu() -> Processor {
    if !gpu::adapters().iter().any(|adapter| adapter.is_hardware) {
        note("no hardware GPU was found");
        return Processor::Cpu;
    }
    let opened = Device::open(None).inspect_err(|cause| warn(cause));
    opened.map_or(Processor::Cpu, Processor::Gpu)
}
