//! The ground's motion in an earthquake.

use std::f64::consts::TAU;

use glam::DVec3;
use serde::Serialize;

use crate::base::{curve::Curve, math::Random};

/// The time between the samples of a record, in seconds.
const SAMPLE_INTERVAL: f64 = 0.002;
/// A second-order high-pass filter takes motion slower than this many radians per second out of a
/// record, or the least error in its baseline would carry the ground away.
const HIGH_PASS_FREQUENCY: f64 = 0.5;
/// After a record's end, the ground is back in its place within this many seconds.
const RETURN_TIME: f64 = 30.0;
const OVERTONES: usize = 6;

#[derive(Clone, Debug, Serialize)]
pub enum Shake {
    Formula {
        amplitude: [Curve; 3],
        frequency: f64,
        /// The roughness runs from 0 for a sine, to 1 for a jumble of frequencies around it.
        roughness: f64,
        start: f64,
        duration: f64,
        seed: u64,
    },
    Record {
        start: f64,
        /// Displacements and velocities.
        samples: Vec<[DVec3; 2]>,
    },
}

impl Shake {
    /// Integrates a record of accelerations whose first key is at time 0.
    pub fn recorded(accelerations: &[Curve; 3], start: f64) -> Self {
        let length = accelerations[0].keys.last().map_or(0.0, |key| key[0]);
        let (mut displacement, mut velocity) = (DVec3::ZERO, DVec3::ZERO);
        let sample = |index: usize| {
            let (before, time) = (
                [displacement, velocity],
                (index as f64 + 0.5) * SAMPLE_INTERVAL,
            );
            let given = Curve::vector(accelerations, time) * f64::from(time < length);
            let gain = (given
                - velocity * (2.0 * HIGH_PASS_FREQUENCY)
                - displacement * HIGH_PASS_FREQUENCY.powi(2))
                * SAMPLE_INTERVAL;
            displacement += (velocity + gain / 2.0) * SAMPLE_INTERVAL;
            velocity += gain;
            before
        };
        let samples = (0..((length + RETURN_TIME) / SAMPLE_INTERVAL) as usize)
            .map(sample)
            .collect();
        Self::Record { start, samples }
    }

    fn displacement(&self, time: f64) -> DVec3 {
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
                let place = (time - start).max(0.0) / SAMPLE_INTERVAL;
                let pair = samples.get(place as usize..).and_then(<[_]>::first_chunk);
                let Some(&[[displacement, velocity], [_, next]]) = pair else {
                    return DVec3::ZERO;
                };
                let share = place.fract();
                displacement + velocity.lerp(next, share / 2.0) * (share * SAMPLE_INTERVAL)
            }
        }
    }

    /// The ground's displacement and velocity under all of these.
    pub fn ground(shakes: &[Self], time: f64) -> [DVec3; 2] {
        let displacement = |time| {
            shakes
                .iter()
                .map(|shake| shake.displacement(time))
                .sum::<DVec3>()
        };
        let velocity = (displacement(time + SAMPLE_INTERVAL / 2.0)
            - displacement(time - SAMPLE_INTERVAL / 2.0))
            / SAMPLE_INTERVAL;
        [displacement(time), velocity]
    }
}
