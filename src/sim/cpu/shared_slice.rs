//! A slice that several threads write at once, each at indices of its own.

use std::cell::UnsafeCell;

pub struct SharedSlice<'a, T>(&'a [UnsafeCell<T>]);

// SAFETY: the callers of `get` and `get_mut` keep threads from racing on an element.
unsafe impl<T: Send + Sync> Sync for SharedSlice<'_, T> {}

impl<'a, T> SharedSlice<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        // SAFETY: `UnsafeCell<T>` has the layout of `T`, and the borrow is exclusive.
        Self(unsafe { &*(std::ptr::from_mut(items) as *const [UnsafeCell<T>]) })
    }

    /// # Safety
    /// No thread may write this element while the reference lives.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> &T {
        unsafe { &*self.0[index].get() }
    }

    /// # Safety
    /// No other reference to this element may exist while this one lives.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for exclusive use")]
    pub unsafe fn get_mut(&self, index: usize) -> &mut T {
        unsafe { &mut *self.0[index].get() }
    }
}
