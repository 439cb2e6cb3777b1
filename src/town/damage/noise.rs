//! Value noise over a plane, from 0 to 1.

use glam::DVec2;

use crate::base::noise::ValueNoise;

#[derive(Clone, Copy)]
pub struct Noise(ValueNoise);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(ValueNoise::new(seed))
    }

    /// Noise that repeats every `period`, which is a whole number.
    pub fn tiling(seed: u64, period: f64) -> Self {
        Self(ValueNoise::tiling(seed, period as i64))
    }

    /// The value changes over distances of about 1.
    pub fn at(&self, point: DVec2) -> f64 {
        0.5 + 0.5 * self.0.bilinear(point)
    }
}
