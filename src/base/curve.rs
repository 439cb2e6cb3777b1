//! Numbers that change over time, and from place to place.

use glam::DVec3;
use serde::Serialize;

use crate::base::noise::ValueNoise;

/// A keyframed value. It holds its first and last value, and jumps where two keys have the same
/// time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Curve {
    /// Keys as seconds and value, in order of time. There is at least one.
    pub keys: Vec<[f64; 2]>,
    /// Whether keys are joined by a monotone cubic Hermite spline, and not by straight lines.
    pub smooth: bool,
}

/// A parameter of bonds or joints that varies with time and position.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Varying {
    /// `None` keeps the value that the parameter would have had.
    pub curve: Option<Curve>,
    pub noise: Option<Noise>,
}

/// A random factor between `1 - amount` and `1 + amount`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Noise {
    pub amount: f64,
    /// The noise's feature size in metres. `None` gives each position a factor of its own.
    pub size: Option<f64>,
    pub seed: u64,
}

impl Curve {
    pub fn constant(value: f64) -> Self {
        Self {
            keys: vec![[0.0, value]],
            smooth: false,
        }
    }

    pub fn vector(curves: &[Self; 3], time: f64) -> DVec3 {
        curves.each_ref().map(|curve| curve.at(time)).into()
    }

    pub fn at(&self, time: f64) -> f64 {
        let next = self.keys.partition_point(|key| key[0] <= time);
        if next == 0 || next == self.keys.len() {
            return self.keys[next.saturating_sub(1)][1];
        }
        let ([start, from], [end, to]) = (self.keys[next - 1], self.keys[next]);
        let (along, rise) = ((time - start) / (end - start), to - from);
        let mut value = from + rise * along;
        if self.smooth {
            let [leaving, arriving] =
                [next - 1, next].map(|key| self.slope(key) * (end - start) - rise);
            value += along * (1.0 - along) * (leaving * (1.0 - along) - arriving * along);
        }
        value
    }

    /// The value at `end` without the jumps since `start`, which may be the later time.
    pub fn continued(&self, start: f64, end: f64) -> f64 {
        let after = |time: f64| self.keys.partition_point(|key| key[0] <= time);
        let passed = &self.keys[after(start.min(end))..after(start.max(end))];
        let jumps = passed.windows(2).filter(|pair| pair[0][0] == pair[1][0]);
        let jumped: f64 = jumps.map(|pair| pair[1][1] - pair[0][1]).sum();
        self.at(end) - jumped * (end - start).signum()
    }

    /// The tangent at a key: the harmonic mean of the slopes on both sides, which cannot overshoot
    /// (Fritsch and Butland 1984).
    fn slope(&self, key: usize) -> f64 {
        let Some(&[a, b, c]) = key
            .checked_sub(1)
            .and_then(|first| self.keys[first..].first_chunk())
        else {
            return 0.0;
        };
        let slowness = |from: [f64; 2], to: [f64; 2]| (to[0] - from[0]) / (to[1] - from[1]);
        let (before, after) = (slowness(a, b), slowness(b, c));
        if before * after > 0.0 {
            2.0 / (before + after)
        } else {
            0.0
        }
    }

    /// Whether the curve may have more than one value between two times.
    pub fn changes_within(&self, start: f64, end: f64) -> bool {
        let overlaps =
            |pair: &[[f64; 2]]| pair[0][1] != pair[1][1] && pair[0][0] <= end && pair[1][0] > start;
        self.keys.windows(2).any(overlaps)
    }
}

impl Varying {
    pub fn constant(value: f64) -> Self {
        Self {
            curve: Some(Curve::constant(value)),
            noise: None,
        }
    }

    pub fn at(&self, time: f64, place: DVec3, otherwise: f64) -> f64 {
        let value = self
            .curve
            .as_ref()
            .map_or(otherwise, |curve| curve.at(time));
        value * self.noise.map_or(1.0, |noise| noise.factor(place))
    }

    pub fn changes_within(&self, start: f64, end: f64) -> bool {
        (self.curve.as_ref()).is_some_and(|curve| curve.changes_within(start, end))
    }
}

impl Noise {
    fn factor(&self, place: DVec3) -> f64 {
        let noise = ValueNoise::new(self.seed);
        let value = match self.size {
            Some(size) => noise.smooth(place / size),
            None => noise.at_grid_point((place * 1e6).round().as_i64vec3()),
        };
        1.0 + self.amount * value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_holds_its_ends_and_jumps_at_a_repeated_time() {
        let keys = vec![[1.0, 2.0], [3.0, 6.0], [3.0, 0.0]];
        let curve = Curve {
            keys,
            smooth: false,
        };
        assert_eq!(
            [0.0, 2.0, 2.5, 3.0, 9.0].map(|time| curve.at(time)),
            [2.0, 4.0, 5.0, 0.0, 0.0]
        );
        assert_eq!(
            [curve.continued(2.0, 4.0), curve.continued(4.0, 2.0)],
            [6.0, -2.0]
        );
        assert!(curve.changes_within(2.99, 3.0) && !curve.changes_within(3.0, 4.0));
    }

    #[test]
    fn a_smooth_curve_starts_at_rest_and_never_overshoots() {
        let keys = vec![[0.0, 0.0], [1.0, 9.0], [3.0, 10.0], [4.0, 10.0]];
        let curve = Curve { keys, smooth: true };
        let values = Vec::from_iter((0..=400).map(|step| curve.at(f64::from(step) / 100.0)));
        assert!(values.is_sorted() && values[1] < 0.01);
        assert_eq!([values[100], values[300], values[400]], [9.0, 10.0, 10.0]);
    }

    #[test]
    fn noise_fills_its_range_and_is_even_within_a_patch() {
        for size in [None, Some(2.0)] {
            let noise = Noise {
                amount: 0.5,
                size,
                seed: 7,
            };
            let places = (0..4000).map(|step| DVec3::new(0.05, 0.03, -0.04) * f64::from(step));
            let factors = Vec::from_iter(places.map(|place| noise.factor(place)));
            assert!(factors.iter().all(|factor| (0.5..=1.5).contains(factor)));
            assert!(factors.iter().any(|&f| f < 0.7) && factors.iter().any(|&f| f > 1.3));
            let is_even = factors
                .windows(2)
                .all(|pair| (pair[0] - pair[1]).abs() < 0.1);
            assert_eq!(is_even, size.is_some());
        }
    }
}
