//! Four vectors as one SIMD register an axis: the points of a contact, or four corners of a face.

use std::ops::{Add, Mul, Sub};

use glam::{BVec4A, Mat3A, Vec3A, Vec4};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Quad {
    pub x: Vec4,
    pub y: Vec4,
    pub z: Vec4,
}

impl Quad {
    #[inline(always)]
    pub fn new([a, b, c, d]: [Vec3A; 4]) -> Self {
        Self {
            x: Vec4::new(a.x, b.x, c.x, d.x),
            y: Vec4::new(a.y, b.y, c.y, d.y),
            z: Vec4::new(a.z, b.z, c.z, d.z),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Vec3A {
        Vec3A::new(self.x[index], self.y[index], self.z[index])
    }

    #[inline(always)]
    pub fn dot(self, other: impl Into<Self>) -> Vec4 {
        let other = other.into();
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    #[inline(always)]
    pub fn length_squared(self) -> Vec4 {
        self.dot(self)
    }

    /// Normalises each vector. One that is too short becomes zero.
    #[inline(always)]
    pub fn directions(self) -> Self {
        let sizes = self.length_squared();
        let is_long = sizes.cmpgt(Vec4::splat(1e-36));
        self * Vec4::select(is_long, sizes.sqrt().recip(), Vec4::ZERO)
    }

    #[inline(always)]
    pub fn transformed(self, matrix: &Mat3A) -> Self {
        Self::from(matrix.x_axis) * self.x
            + Self::from(matrix.y_axis) * self.y
            + Self::from(matrix.z_axis) * self.z
    }

    /// The sum of the vectors, each times its weight.
    #[inline(always)]
    pub fn weighted_sum(self, weights: Vec4) -> Vec3A {
        Vec3A::new(
            self.x.dot(weights),
            self.y.dot(weights),
            self.z.dot(weights),
        )
    }

    #[inline(always)]
    pub fn select(mask: BVec4A, if_set: Self, if_clear: Self) -> Self {
        Self {
            x: Vec4::select(mask, if_set.x, if_clear.x),
            y: Vec4::select(mask, if_set.y, if_clear.y),
            z: Vec4::select(mask, if_set.z, if_clear.z),
        }
    }
}

impl From<Vec3A> for Quad {
    #[inline(always)]
    fn from(vector: Vec3A) -> Self {
        Self::new([vector; 4])
    }
}

macro_rules! by_axis {
    ($($trait:ident $method:ident;)+) => {$(
        impl<Other: Into<Quad>> $trait<Other> for Quad {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                let other = other.into();
                Self {
                    x: self.x.$method(other.x),
                    y: self.y.$method(other.y),
                    z: self.z.$method(other.z),
                }
            }
        }
    )+};
}

by_axis! {
    Add add;
    Sub sub;
}

impl Mul<Vec4> for Quad {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factors: Vec4) -> Self {
        Self {
            x: self.x * factors,
            y: self.y * factors,
            z: self.z * factors,
        }
    }
}

/// Normalises a vector, or returns `fallback` where it is too short.
#[inline(always)]
pub fn direction_or(vector: Vec3A, fallback: Vec3A) -> Vec3A {
    let size = vector.length_squared();
    if size > 1e-36 {
        vector / size.sqrt()
    } else {
        fallback
    }
}

/// The lesser number, in one instruction. `f32::min` takes several, to treat NaN as missing.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The index of the first element that equals `value`.
#[inline(always)]
pub fn position_of(value: f32, values: Vec4) -> usize {
    values.cmpeq(Vec4::splat(value)).bitmask().trailing_zeros() as usize % 4
}
