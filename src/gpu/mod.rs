//! The device, buffers, scan and sort. No physics.

mod compute;
mod device;
mod primitives;
mod shader;
mod stopwatch;
#[cfg(test)]
mod tests;

pub use compute::Compute;
pub use device::{Adapter, Device, adapters};
pub use shader::Shader;
pub(crate) use shader::wgsl;
#[cfg(test)]
pub use tests::{assert_translates, test_device};
