//! How a processor is named in results.

use std::fmt;

use super::Processor;

impl Processor {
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
            Self::Cpu => format!("rapier {}", rapier3d::VERSION),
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
