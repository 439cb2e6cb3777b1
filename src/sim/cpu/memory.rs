//! Lists that waste little room, and prefetching.

const CACHE_LINE: usize = 64;

/// Makes room for `count` items. A `Vec` would double, and in a large heap that is half of all memory.
pub fn make_room<T>(list: &mut Vec<T>, count: usize) {
    if count > list.capacity() {
        list.reserve_exact(count + count / 12 + 4 - list.len());
    }
}

/// Appends an item, growing the list as `make_room` does.
#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) -> &mut T {
    make_room(list, list.len() + 1);
    list.push_mut(item)
}

/// Asks the processor to load an item that will soon be read.
#[inline(always)]
pub fn prefetch<T>(list: &[T], index: usize) {
    prefetch_address(list.as_ptr().wrapping_add(index).cast());
}

/// Asks the processor to load the first `bytes` of a value.
#[inline(always)]
pub fn prefetch_start<T>(value: &T, bytes: usize) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..bytes).step_by(CACHE_LINE) {
        prefetch_address(start.wrapping_add(offset));
    }
}

#[inline(always)]
fn prefetch_address(_address: *const u8) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
