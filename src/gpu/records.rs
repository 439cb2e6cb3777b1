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

/// Declares records that only shaders look into, by their sizes in bytes. `assert_handles` checks those.
macro_rules! opaque_records {
    ($($name:ident: $bytes:literal),+ $(,)?) => {
        $(
            #[repr(C)]
            pub struct $name([u8; $bytes]);
        )+
    };
}

pub(crate) use opaque_records;
pub(crate) use records;
