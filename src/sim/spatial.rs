//! Spatial vectors (Featherstone 2008), for the stress and impact solvers.

use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3A};
use serde::{Deserialize, Serialize};

/// A twist or a wrench, about some reference point.
///
/// A twist is a velocity and an angular velocity, or a small translation and rotation. A wrench is
/// a force and a moment, or their impulses. Shaders read the default, f32 form as it is.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable, Serialize, Deserialize)]
pub struct SpatialVector<V = Vec3A> {
    pub linear: V,
    pub angular: V,
}

/// The f64 form, for the sums that f32 would spoil.
pub type DSpatialVector = SpatialVector<DVec3>;

// SAFETY: two `Pod` fields of one type in a `repr(C)` struct leave no padding. The derive macro
// refuses any generic struct that is not packed.
unsafe impl<V: Pod> Pod for SpatialVector<V> {}

/// The three-vector, f32 or f64, that each half of a spatial vector is.
pub trait Vector3: Copy + Add<Output = Self> + Sub<Output = Self> {
    const ZERO: Self;

    fn cross(self, other: Self) -> Self;
}

impl Vector3 for Vec3A {
    const ZERO: Self = Vec3A::ZERO;

    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        Vec3A::cross(self, other)
    }
}

impl Vector3 for DVec3 {
    const ZERO: Self = DVec3::ZERO;

    #[inline(always)]
    fn cross(self, other: Self) -> Self {
        DVec3::cross(self, other)
    }
}

impl<V: Vector3> SpatialVector<V> {
    pub const ZERO: Self = Self::new(V::ZERO, V::ZERO);

    #[inline(always)]
    pub const fn new(linear: V, angular: V) -> Self {
        Self { linear, angular }
    }

    /// The wrench of a force that acts at `arm`, together with a pure moment.
    #[inline(always)]
    pub fn wrench(arm: V, force: V, moment: V) -> Self {
        Self::new(force, moment + arm.cross(force))
    }

    /// This wrench, taken about a point from which its present reference point lies at `arm`.
    #[inline(always)]
    pub fn acting_at(self, arm: V) -> Self {
        Self::wrench(arm, self.linear, self.angular)
    }

    /// This twist, measured at a point that lies `arm` further on.
    #[inline(always)]
    pub fn at(self, arm: V) -> Self {
        Self::new(self.linear + self.angular.cross(arm), self.angular)
    }
}

impl SpatialVector {
    /// The work that a wrench does along a twist.
    #[inline(always)]
    pub fn dot(self, other: Self) -> f32 {
        (self.linear * other.linear + self.angular * other.angular).element_sum()
    }

    #[inline(always)]
    pub fn as_f64(self) -> DSpatialVector {
        SpatialVector::new(self.linear.as_dvec3(), self.angular.as_dvec3())
    }
}

impl DSpatialVector {
    #[inline(always)]
    pub fn as_f32(self) -> SpatialVector {
        SpatialVector::new(self.linear.as_vec3a(), self.angular.as_vec3a())
    }

    /// The linear part comes first.
    pub fn from_array([x, y, z, a, b, c]: [f64; 6]) -> Self {
        Self::new(DVec3::new(x, y, z), DVec3::new(a, b, c))
    }

    /// The linear part comes first.
    pub fn to_array(self) -> [f64; 6] {
        let Self { linear, angular } = self;
        [
            linear.x, linear.y, linear.z, angular.x, angular.y, angular.z,
        ]
    }
}

impl<V: Vector3> Add for SpatialVector<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.linear + other.linear, self.angular + other.angular)
    }
}

impl<V: Vector3> Sub for SpatialVector<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.linear - other.linear, self.angular - other.angular)
    }
}

impl<V: Vector3 + Mul<Scalar, Output = V>, Scalar: Copy> Mul<Scalar> for SpatialVector<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Scalar) -> Self {
        Self::new(self.linear * factor, self.angular * factor)
    }
}

impl<V: Vector3> AddAssign for SpatialVector<V> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
