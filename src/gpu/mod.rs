//! The device, buffers, scan and sort. No physics.

mod adapter;
mod compute;
mod device;
mod handles;
pub mod primitives;
mod readback;
mod records;
mod shader;
#[cfg(test)]
mod tests;
mod timer;
mod usage;

pub use adapter::{Adapter, adapters};
pub use compute::{Compute, DeferredWrites, LateRead, Mark};
pub use device::{Device, has_hung};
pub use handles::{AnyBuffer, Buffer, Kernel};
pub(crate) use handles::{buffer_handles, kernel_handles, untyped};
pub use readback::values;
#[cfg(test)]
pub use records::Layout;
pub(crate) use records::{constants, opaque_records, records, wgsl_type};
pub use shader::Shader;
pub(crate) use shader::wgsl;
#[cfg(test)]
pub use tests::{assert_handles, assert_layouts, assert_translates, test_device};
pub use usage::Usage;
