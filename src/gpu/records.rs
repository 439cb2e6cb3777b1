//! Records that the host shares with shaders. Tests compare their `LAYOUTS` with the WGSL.

/// A record's name, its size, and its fields' names and offsets.
#[cfg(test)]
pub type Layout = (&'static str, usize, &'static [(&'static str, usize)]);

macro_rules! records {
    ($(struct $name:ident { $($field:ident: $type:ty),+ $(; pad $words:literal)? })+) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Pod, Zeroable)]
            pub struct $name {
                $(pub $field: $type,)+
                $(pub padding: [u32; $words],)?
            }
        )+

        #[cfg(test)]
        pub const LAYOUTS: &[$crate::gpu::Layout] = &[$((
            stringify!($name),
            size_of::<$name>(),
            &[$((stringify!($field), std::mem::offset_of!($name, $field))),+],
        )),+];
    };
}

pub(crate) use records;
