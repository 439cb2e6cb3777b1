//! Smooth random values over a plane.

use glam::DVec2;

use crate::base::math::Random;

#[derive(Clone, Copy)]
pub struct Noise {
    seed: u64,
    period: i64,
}

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self::tiling(seed, 1e9)
    }

    pub fn tiling(seed: u64, period: f64) -> Self {
        Self {
            seed,
            period: period as i64,
        }
    }

    /// From 0 to 1. It changes over distances of about 1.
    pub fn at(&self, point: DVec2) -> f64 {
        let (cell, share) = (point.floor(), point - point.floor());
        let corner = |x: f64, y: f64| {
            let [x, y] =
                [cell.x + x, cell.y + y].map(|value| (value as i64).rem_euclid(self.period) as u64);
            Random::new(Random::new(self.seed).next_u64() ^ (x << 32 | y)).unit()
        };
        let [low, high] =
            [0.0, 1.0].map(|y| corner(0.0, y) * (1.0 - share.x) + corner(1.0, y) * share.x);
        low + (high - low) * share.y
    }
}
