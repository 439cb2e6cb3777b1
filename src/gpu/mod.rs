//! The device, buffers, scan and sort. No physics.

mod adapter;
mod compute;
mod device;
mod primitives;
mod reading;
mod records;
mod shader;
mod stopwatch;
#[cfg(test)]
mod tests;
mod usage;

pub use adapter::{Adapter, adapters};
pub use compute::{Arrays, Compute};
pub use device::Device;
#[cfg(test)]
pub use records::Layout;
pub(crate) use records::records;
pub use shader::Shader;
pub(crate) use shader::wgsl;
#[cfg(test)]
pub use tests::{assert_layouts, assert_translates, test_device};
pub use usage::Usage;
