//! How a processor is named in results.

use std::fmt;

use super::Processor;

impl Processor {
    pub fn backend_name(&self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
        }
    }

    pub fn adapter_name(&self) -> String {
        match self {
            Self::Cpu => "cpu".into(),
        }
    }

    pub fn driver(&self) -> String {
        match self {
            Self::Cpu => format!("rapier {}", rapier3d::VERSION),
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "the CPU back end"),
        }
    }
}
