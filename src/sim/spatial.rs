//! Six-vectors in f64, for the sums that f32 would spoil.

use std::ops::{Add, AddAssign, Mul, Sub};

use glam::DVec3;
use serde::{Deserialize, Serialize};

/// A shift and a turn, or a force and a moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Six(pub [f64; 6]);

impl Six {
    pub const ZERO: Self = Self([0.0; 6]);

    pub fn new(linear: DVec3, angular: DVec3) -> Self {
        Self([
            linear.x, linear.y, linear.z, angular.x, angular.y, angular.z,
        ])
    }

    /// A force that acts at `arm`, and a pure moment.
    pub fn wrench(arm: DVec3, force: DVec3, moment: DVec3) -> Self {
        Self::new(force, moment + arm.cross(force))
    }

    pub fn linear(&self) -> DVec3 {
        DVec3::from_slice(&self.0[..3])
    }

    pub fn angular(&self) -> DVec3 {
        DVec3::from_slice(&self.0[3..])
    }

    /// The same small motion, measured at a point that lies `arm` further on.
    pub fn at(&self, arm: DVec3) -> Self {
        Self::new(self.linear() + self.angular().cross(arm), self.angular())
    }

    /// Written out, as `array::from_fn` is not reliably inlined.
    #[inline(always)]
    fn zip(self, Self(b): Self, op: impl Fn(f64, f64) -> f64) -> Self {
        let a = self.0;
        Self([
            op(a[0], b[0]),
            op(a[1], b[1]),
            op(a[2], b[2]),
            op(a[3], b[3]),
            op(a[4], b[4]),
            op(a[5], b[5]),
        ])
    }
}

impl Add for Six {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for Six {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul<f64> for Six {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self.zip(self, |a, _| a * factor)
    }
}

impl AddAssign for Six {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
