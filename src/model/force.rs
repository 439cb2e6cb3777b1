//! Bursts and wind.

use std::f64::consts::{FRAC_PI_2, TAU};

use glam::DVec3;
use serde::Serialize;

use super::PieceId;
use crate::base::{curve::Curve, math::Random};

/// Turbulence is this many plane waves, each about three quarters as long as the one before.
const GUSTS: i32 = 8;
const WAVELENGTH_RATIO: f64 = 0.75;

#[derive(Clone, Debug, Serialize)]
pub struct Burst {
    pub position: DVec3,
    pub radius: f64,
    /// The speed that the burst gives an unbonded piece at its centre, in metres per second.
    pub speed: f64,
    /// The power by which that fades toward `radius`.
    pub falloff: f64,
    pub start: f64,
    pub duration: f64,
    /// The pieces that the burst acts on, as an index into `Direction::burst_selections`.
    pub selection: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Wind {
    pub velocity: [Curve; 3],
    /// The root mean square of the gusts, in metres per second.
    pub turbulence: Curve,
    /// The width of the largest gusts.
    pub size: f64,
    /// The drag coefficient of pieces.
    pub drag: f64,
    pub seed: u64,
    /// The pieces that feel the wind, in rising order.
    pub pieces: Vec<PieceId>,
}

/// A plane wave with a velocity of `amplitude · sin(wave_vector · position + phase)`.
#[derive(Clone, Copy)]
pub struct Wave {
    pub wave_vector: DVec3,
    pub phase: f64,
    pub amplitude: DVec3,
}

/// The air's velocity at one time.
#[derive(Clone)]
pub struct WindField(pub Vec<Wave>);

impl Burst {
    /// The whole change of velocity that the burst gives a piece at a point.
    pub fn velocity_at(&self, point: DVec3) -> DVec3 {
        let (outward, distance) = (point - self.position).normalize_and_length();
        match distance < self.radius {
            true if distance == 0.0 => DVec3::Y * self.speed,
            true => outward * (self.speed * (1.0 - distance / self.radius).powf(self.falloff)),
            false => DVec3::ZERO,
        }
    }

    /// The share of the burst that falls into a step.
    pub fn share_in(&self, time: f64, step: f64) -> f64 {
        let done = |time: f64| ((time - self.start) / self.duration).clamp(0.0, 1.0);
        Some(done(time + step) - done(time))
            .filter(|&share| share > 1e-9)
            .unwrap_or(0.0)
    }
}

impl Wind {
    /// Turbulence is a sum of random Fourier modes (Kraichnan 1970). Each gust moves across its own
    /// wave vector, so the field is free of divergence.
    pub fn field_at(&self, time: f64) -> WindField {
        let steady = Wave {
            wave_vector: DVec3::ZERO,
            phase: FRAC_PI_2,
            amplitude: Curve::vector(&self.velocity, time),
        };
        let (strength, mut random) = (self.turbulence.at(time), Random::new(self.seed));
        // The pace stays the same, or a change of the keys would race through the phases.
        let curves = self.velocity.iter().chain([&self.turbulence]);
        let pace = curves
            .flat_map(|curve| &curve.keys)
            .fold(0.0, |top, key| key[1].abs().max(top));
        let weight = |index: i32| WAVELENGTH_RATIO.powi(index).cbrt();
        let scale =
            strength * (2.0 / (0..GUSTS).map(|index| weight(index).powi(2)).sum::<f64>()).sqrt();
        let gusts = (0..GUSTS).filter(|_| strength > 0.0).map(|index| {
            let (along, length) = (
                random.direction(),
                2.0 * self.size * WAVELENGTH_RATIO.powi(index),
            );
            let frequency = (0.2 + 0.3 * random.unit()) * pace / length;
            Wave {
                wave_vector: along * (TAU / length),
                phase: TAU * (random.unit() + frequency * time).fract(),
                amplitude: along.cross(random.direction()).normalize_or_zero()
                    * (scale * weight(index)),
            }
        });
        WindField(std::iter::once(steady).chain(gusts).collect())
    }
}

impl WindField {
    pub fn at(&self, point: DVec3) -> DVec3 {
        let part = |wave: &Wave| wave.amplitude * (wave.wave_vector.dot(point) + wave.phase).sin();
        self.0.iter().map(part).sum()
    }
}
