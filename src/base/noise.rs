//! Value noise: seeded random values at the points of an integer grid, interpolated between them.

use glam::{DVec2, DVec3, I64Vec3};

use super::math::Random;

/// Noise from -1 to 1 that changes over distances of about 1.
#[derive(Clone, Copy, Debug)]
pub struct ValueNoise {
    seed: u64,
    period: Option<i64>,
}

impl ValueNoise {
    pub fn new(seed: u64) -> Self {
        Self { seed, period: None }
    }

    /// Noise that repeats every `period` along each axis. The period must be above 0.
    pub fn tiling(seed: u64, period: i64) -> Self {
        Self {
            seed,
            period: Some(period),
        }
    }

    pub fn at_grid_point(&self, point: I64Vec3) -> f64 {
        let point = self
            .period
            .map_or(point, |period| point.rem_euclid(I64Vec3::splat(period)));
        let mix = |seed: u64, part: i64| Random::new(seed).next_u64() ^ part as u64;
        2.0 * Random::new(point.to_array().into_iter().fold(self.seed, mix)).unit() - 1.0
    }

    /// Samples in space with smoothstep weights, which leave no creases between cells.
    pub fn smooth(&self, point: DVec3) -> f64 {
        let along = point - point.floor();
        self.interpolate(point.floor(), along * along * (3.0 - 2.0 * along), 8)
    }

    /// Samples the plane z = 0 with linear weights.
    pub fn bilinear(&self, point: DVec2) -> f64 {
        let point = point.extend(0.0);
        self.interpolate(point.floor(), point - point.floor(), 4)
    }

    /// Blends the first `corners` corners of a cell. The first four have the lower z.
    #[inline]
    fn interpolate(&self, cell: DVec3, along: DVec3, corners: i64) -> f64 {
        let cell = cell.as_i64vec3();
        let term = |corner: i64| {
            let side = I64Vec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
            let weights = (1.0 - side.as_dvec3() - along).abs();
            weights.element_product() * self.at_grid_point(cell.wrapping_add(side))
        };
        (0..corners).map(term).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiling_noise_repeats() {
        let (noise, point) = (ValueNoise::tiling(3, 16), DVec2::new(15.25, 0.5));
        assert_eq!(
            noise.bilinear(point),
            noise.bilinear(point + DVec2::new(-32.0, 16.0))
        );
        assert_ne!(noise.bilinear(point), noise.bilinear(point + 8.0));
    }

    #[test]
    fn bilinear_noise_has_the_mean_and_variance_of_its_weights() {
        let (noise, mut random) = (ValueNoise::new(1), Random::new(2));
        let sample = |_| noise.bilinear(DVec2::new(random.unit(), random.unit()) * 1e3 - 500.0);
        let values = Vec::from_iter((0..20_000).map(sample));
        let moment = |power| values.iter().map(|value| value.powi(power)).sum::<f64>() / 20_000.0;
        // Grid values have the variance 1/3, and each axis's weights keep 2/3 of it.
        assert!(moment(1).abs() < 0.01 && (moment(2) - 4.0 / 27.0).abs() < 0.005);
    }
}
