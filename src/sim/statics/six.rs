//! Six-vectors and their symmetric matrices.

use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

/// A shift and a turn, or a force and a moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Six(pub [f64; 6]);

#[derive(Clone, Copy, Debug, Default)]
pub struct Block(pub [Six; 6]);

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

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f64 {
        let [a, b, c, d, e, f] = self.zip(*other, |a, b| a * b).0;
        (a + c + e) + (b + d + f)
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

pub fn dot(a: &[Six], b: &[Six]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.dot(b)).sum()
}

pub fn add_scaled(sum: &mut [Six], terms: &[Six], factor: f64) {
    sum.iter_mut()
        .zip(terms)
        .for_each(|(sum, &term)| *sum += term * factor);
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

impl SubAssign for Six {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Block {
    /// The stiffness about the origin of a spring at `arm`.
    pub fn spring(arm: DVec3, shifting: DMat3, turning: DMat3) -> Self {
        Self(std::array::from_fn(|column| {
            let mut unit = Six::ZERO;
            unit.0[column] = 1.0;
            Six::wrench(
                arm,
                shifting * unit.at(arm).linear(),
                turning * unit.angular(),
            )
        }))
    }

    #[inline(always)]
    pub fn times(&self, vector: &Six) -> Six {
        let ([a, b, c, d, e, f], x) = (self.0, vector.0);
        (a * x[0] + b * x[1] + c * x[2]) + (d * x[3] + e * x[4] + f * x[5])
    }

    /// Against shifting, which does not depend on the origin.
    pub fn strength(&self) -> f64 {
        self.0[0].0[0] + self.0[1].0[1] + self.0[2].0[2]
    }

    /// By Gauss-Jordan elimination. A direction with no stiffness stays still.
    pub fn inverse(&self) -> Self {
        let mut rows = self.0;
        for k in 0..6 {
            let scale = inverse_pivot(rows[k].0[k], self.0[k].0[k]);
            rows[k].0[k] = 1.0;
            rows[k] = rows[k] * scale;
            for other in (0..6).filter(|&other| other != k) {
                let factor = std::mem::take(&mut rows[other].0[k]);
                rows[other] -= rows[k] * factor;
            }
        }
        Self(rows)
    }
}

/// Elimination can leave a pivot nothing but rounding error.
pub fn inverse_pivot(pivot: f64, diagonal: f64) -> f64 {
    if diagonal > 0.0 {
        pivot.max(1e-15 * diagonal).recip()
    } else {
        0.0
    }
}

impl AddAssign<&Block> for Block {
    #[inline(always)]
    fn add_assign(&mut self, other: &Block) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(own, other)| *own += other);
    }
}
