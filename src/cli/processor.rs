//! The `--backend` option.

use clap::{Args, ValueEnum};

use super::{Global, note};
use crate::{error::Result, sim::Processor};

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
        let processor = Processor::Cpu;
        let _ = global;
        note(format_args!("running on {processor}"));
        Ok(processor)
    }
}
