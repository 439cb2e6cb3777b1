//! The ground's motion in an earthquake.

use std::f64::consts::TAU;

use glam::DVec3;
use serde::Serialize;

use crate::base::{curve::Curve, math::Random};

/// Between the samples of a record, in seconds.
const INTERVAL: f64 = 0.002;
/// Slower motion than this many radians a second is taken out of a record, or the least error in
/// its baseline would carry the ground away.
const SLOWEST: f64 = 0.5;
/// After a record's end, the ground is back in its place within this many seconds.
const RETURN: f64 = 30.0;
const OVERTONES: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub enum Shake {
    Formula {
        amplitude: [Curve; 3],
        frequency: f64,
        /// From 0 for a sine, to 1 for a jumble of frequencies around it.
        roughness: f64,
        start: f64,
        duration: f64,
        seed: u64,
    },
    Record {
        start: f64,
        /// Shifts and velocities.
        samples: Vec<[DVec3; 2]>,
    },
}

impl Shake {
    /// From accelerations whose first key is at time 0.
    pub fn recorded(accelerations: &[Curve; 3], start: f64) -> Self {
        let length = accelerations[0].keys.last().map_or(0.0, |key| key[0]);
        let (mut shift, mut velocity) = (DVec3::ZERO, DVec3::ZERO);
        let sample = |index: usize| {
            let (before, time) = ([shift, velocity], (index as f64 + 0.5) * INTERVAL);
            let given = Curve::vector(accelerations, time) * f64::from(time < length);
            let gain = (given - velocity * (2.0 * SLOWEST) - shift * SLOWEST.powi(2)) * INTERVAL;
            shift += (velocity + gain / 2.0) * INTERVAL;
            velocity += gain;
            before
        };
        let samples = (0..((length + RETURN) / INTERVAL) as usize)
            .map(sample)
            .collect();
        Self::Record { start, samples }
    }

    fn shift(&self, time: f64) -> DVec3 {
        match *self {
            Self::Formula {
                ref amplitude,
                frequency,
                roughness,
                start,
                duration,
                seed,
            } => {
                let own = time - start;
                let eased = |seconds: f64| {
                    let share = (seconds / frequency.recip().min(duration / 2.0)).clamp(0.0, 1.0);
                    share.powi(3) * (10.0 - 15.0 * share + 6.0 * share * share)
                };
                let mut random = Random::new(seed);
                let mut tone = |_| {
                    let pitch = (2.0 * random.unit() - 1.0).exp2();
                    (TAU * (frequency * pitch * own + random.unit())).sin() / pitch.max(1.0).powi(2)
                };
                let jumble =
                    DVec3::from([0; 3].map(|_| (0..OVERTONES).map(&mut tone).sum::<f64>()));
                let wave = DVec3::splat((TAU * frequency * own).sin())
                    .lerp(jumble / (OVERTONES as f64).sqrt(), roughness);
                Curve::vector(amplitude, time) * wave * (eased(own) * eased(duration - own))
            }
            Self::Record { start, ref samples } => {
                let place = (time - start).max(0.0) / INTERVAL;
                let pair = samples.get(place as usize..).and_then(<[_]>::first_chunk);
                let Some(&[[shift, velocity], [_, next]]) = pair else {
                    return DVec3::ZERO;
                };
                let share = place.fract();
                shift + velocity.lerp(next, share / 2.0) * (share * INTERVAL)
            }
        }
    }

    /// The ground's shift and velocity under all of these.
    pub fn ground(shakes: &[Self], time: f64) -> [DVec3; 2] {
        let shift = |time| shakes.iter().map(|shake| shake.shift(time)).sum::<DVec3>();
        let velocity = (shift(time + INTERVAL / 2.0) - shift(time - INTERVAL / 2.0)) / INTERVAL;
        [shift(time), velocity]
    }
}
