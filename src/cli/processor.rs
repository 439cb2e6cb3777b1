//! The `--backend` option.

use clap::{Args, ValueEnum};

use super::{
    Global,
    report::{note, warn},
};
use crate::{
    base::error::{Error, Result},
    debris,
    gpu::{self, Device, Shader},
    sim,
    sim::Processor,
};

#[derive(Args)]
pub struct BackendOption {
    /// The back end to simulate on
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
    /// Opens the back end, and prints which it is.
    pub fn processor(&self, global: &Global) -> Result<Processor> {
        let processor = match (self.backend, global.adapter.as_deref()) {
            (Backend::Cpu, _) => Processor::Cpu,
            (Backend::Auto, wanted) => {
                automatic(wanted, &[&sim::SHADERS[..], &[&debris::SHADERS]].concat())?
            }
            (Backend::Gpu, wanted) => Processor::Gpu(Device::open(wanted)?),
        };
        note(format_args!("running on {processor}"));
        Ok(processor)
    }
}

/// Picks the named adapter or the best hardware one, or else the CPU, and prints why.
fn automatic(wanted: Option<&str>, shaders: &[&[Shader]]) -> Result<Processor> {
    if wanted.is_none() {
        let hardware = Vec::from_iter(
            gpu::adapters()
                .into_iter()
                .filter(|adapter| adapter.is_hardware),
        );
        if hardware.iter().all(|adapter| adapter.obstacle().is_some()) {
            hardware.iter().for_each(warn);
            note(if hardware.is_empty() {
                "no hardware GPU was found"
            } else {
                "no hardware GPU can be used"
            });
            return Ok(Processor::Cpu);
        }
    }
    match Device::open(wanted).and_then(|device| device.compile(shaders).map(|()| device)) {
        Ok(device) => Ok(Processor::Gpu(device)),
        Err(Error::Failure(cause)) => {
            warn(cause);
            Ok(Processor::Cpu)
        }
        Err(bad_input) => Err(bad_input),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_takes_the_cpu_where_a_shader_does_not_compile() {
        let Some(device) = gpu::test_device() else {
            return;
        };
        // This is valid WGSL, but no device has workgroups so large.
        let shader = Shader {
            name: "vast",
            parts: &["@compute @workgroup_size(16384, 16384) fn main() {}"],
        };
        let chosen = |shaders| {
            automatic(Some(&device.adapter.index.to_string()), shaders)
                .unwrap()
                .backend_name()
        };
        assert_eq!(chosen(&[]), "gpu");
        let broken: &[&[Shader]] = &[&[shader]];
        assert_eq!(chosen(broken), "cpu");
    }
}
