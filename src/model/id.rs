//! Typed indices of pieces, bonds, bodies and joints, so that one cannot be passed as another.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut, Range},
};

/// Consecutive ids. A `Range` of a type of our own could not be iterated.
#[derive(Clone, Debug, PartialEq)]
pub struct IdRange<I>(Range<u32>, PhantomData<I>);

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
        #[serde(transparent)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The first `count` ids.
            pub fn all(count: usize) -> IdRange<Self> {
                IdRange::new(Self(0), Self::new(count))
            }

            /// Pairs each item with the id of its position.
            pub fn enumerate<T: IntoIterator>(items: T) -> std::iter::Zip<IdRange<Self>, T::IntoIter> {
                IdRange::new(Self(0), Self(u32::MAX)).zip(items)
            }
        }

        impl From<u32> for $name {
            #[inline]
            fn from(number: u32) -> Self {
                Self(number)
            }
        }

        impl From<$name> for u32 {
            #[inline]
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(out)
            }
        }

        ids!(@index $name, [T]);
        ids!(@index $name, Vec<T>);
    )+};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// An index into `Model::pieces`.
    PieceId,
    /// An index into `Model::bonds`.
    BondId,
    /// A rigid body, which is one cluster of bonded pieces. There are never more bodies than pieces.
    BodyId,
    /// An index into `Model::joints`. In a back end, storey springs and ties follow those.
    JointId,
}

impl<I: From<u32> + Into<u32>> IdRange<I> {
    /// The ids from `start` up to, and not including, `end`.
    pub fn new(start: I, end: I) -> Self {
        Self(start.into()..end.into(), PhantomData)
    }

    pub fn start(&self) -> I {
        self.0.start.into()
    }

    pub fn end(&self) -> I {
        self.0.end.into()
    }

    pub fn contains(&self, id: I) -> bool {
        self.0.contains(&id.into())
    }

    /// For slicing a list.
    pub fn indices(&self) -> Range<usize> {
        self.0.start as usize..self.0.end as usize
    }
}

impl<I: From<u32>> Iterator for IdRange<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        self.0.next().map(I::from)
    }

    fn nth(&mut self, skipped: usize) -> Option<I> {
        self.0.nth(skipped).map(I::from)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: From<u32>> DoubleEndedIterator for IdRange<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        self.0.next_back().map(I::from)
    }
}

impl<I: From<u32>> ExactSizeIterator for IdRange<I> {}
