//! The load that a joint gives the stress solver.
//!
//! A jerk that the impact solver did not foresee must not fall between the samples of the sustained
//! load. So the force is smoothed over one sample, which makes it the same at any step rate, and the
//! peak of a jerk is held for a period.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::constraint::JointState;
use crate::sim::{
    rules::breaking::SAMPLES_PER_PERIOD,
    rules::breaking::{JERK_RATIO, LOAD_PERIOD},
};

/// A joint's smoothed load and its recent peak, each as a force and a torque.
#[derive(Default, Serialize, Deserialize)]
pub struct RecentLoad {
    smoothed: [DVec3; 2],
    peak: [DVec3; 2],
    seconds_since_peak: f64,
}

impl RecentLoad {
    /// Adds one step's load.
    pub fn add(&mut self, state: &JointState, radius: f64, step: f64) {
        let share = (step * SAMPLES_PER_PERIOD as f64 / LOAD_PERIOD).min(1.0);
        let [force, torque] = self.smoothed;
        self.smoothed = [
            force.lerp(state.force, share),
            torque.lerp(state.torque, share),
        ];
        self.seconds_since_peak += step;
        if self.seconds_since_peak > LOAD_PERIOD
            || size(self.smoothed, radius) >= size(self.peak, radius)
        {
            (self.peak, self.seconds_since_peak) = (self.smoothed, 0.0);
        }
    }

    /// The last step's force and torque, or the peak's if that was a jerk. The peak of a steady load
    /// would lag behind a body that turns.
    pub fn to_sample(&self, state: &JointState, radius: f64) -> [DVec3; 2] {
        let last = [state.force, state.torque];
        match size(self.peak, radius) > JERK_RATIO * size(last, radius) {
            true => self.peak,
            false => last,
        }
    }
}

/// A load's magnitude in newtons, with its torque weighed as a force at `radius`.
fn size([force, torque]: [DVec3; 2], radius: f64) -> f64 {
    force.length() + torque.length() / radius
}
