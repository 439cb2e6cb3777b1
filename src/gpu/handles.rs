//! Typed names for the shaders' buffers and kernels.
//!
//! A handle is declared once, and spelt as in the WGSL so that one search finds both. The tests
//! compare each with the parsed shaders, through `assert_handles`.

use std::marker::PhantomData;

/// A buffer whose elements are `T`s.
pub struct Buffer<T> {
    pub(super) name: &'static str,
    element: PhantomData<fn() -> T>,
}

/// A buffer of any element type, for lists of them.
#[derive(Clone, Copy)]
pub struct AnyBuffer {
    pub(super) name: &'static str,
    pub(super) element_bytes: u64,
}

/// An entry point of a shader.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// `SHADER.ENTRY_POINT`
    pub(super) name: &'static str,
}

impl<T> Buffer<T> {
    /// Use `buffer_handles!`, which also lists the handle for the tests.
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            element: PhantomData,
        }
    }

    pub const fn untyped(self) -> AnyBuffer {
        AnyBuffer {
            name: self.name,
            element_bytes: size_of::<T>() as u64,
        }
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Buffer<T> {}

impl<T> From<Buffer<T>> for AnyBuffer {
    fn from(buffer: Buffer<T>) -> Self {
        buffer.untyped()
    }
}

impl Kernel {
    /// Use `kernel_handles!`, which also lists the handle for the tests.
    pub const fn named(name: &'static str) -> Self {
        Self { name }
    }
}

/// Declares a constant for each `name: Element`, and lists them in `ALL`.
macro_rules! buffer_handles {
    ($($name:ident: $element:ty),+ $(,)?) => {
        $(
            #[allow(non_upper_case_globals)]
            pub const $name: $crate::gpu::Buffer<$element> =
                $crate::gpu::Buffer::named(stringify!($name));
        )+

        #[cfg(test)]
        pub const ALL: &[$crate::gpu::AnyBuffer] = &[$($name.untyped()),+];
    };
}

/// Declares a module for each `shader { entry_point, ... }`, and lists all kernels in `ALL`.
macro_rules! kernel_handles {
    ($($shader:ident { $($entry:ident),+ $(,)? })+) => {
        $(
            #[allow(non_upper_case_globals)]
            pub mod $shader {
                $(pub const $entry: $crate::gpu::Kernel =
                    $crate::gpu::Kernel::named(concat!(stringify!($shader), ".", stringify!($entry)));)+
            }
        )+

        #[cfg(test)]
        pub const ALL: &[$crate::gpu::Kernel] = &[$($($shader::$entry),+),+];
    };
}

/// An array of `AnyBuffer`, from the names of handles in one module.
macro_rules! untyped {
    ($module:ident: $($name:ident),+ $(,)?) => {
        [$($module::$name.untyped()),+]
    };
}

pub(crate) use buffer_handles;
pub(crate) use kernel_handles;
pub(crate) use untyped;
