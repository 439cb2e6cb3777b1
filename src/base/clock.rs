//! Wall time by stage.

use std::time::{Duration, Instant};

/// Wall time per stage, in the order in which the stages first ran.
pub type Stages = Vec<(&'static str, Duration)>;

pub struct Clock {
    started: Instant,
    pub stages: Stages,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            started: Instant::now(),
            stages: Stages::new(),
        }
    }
}

impl Clock {
    pub fn start(&mut self) {
        self.started = Instant::now();
    }

    /// Charges a stage with the time since the start or the last lap.
    pub fn lap(&mut self, stage: &'static str) {
        let started = std::mem::replace(&mut self.started, Instant::now());
        charge(&mut self.stages, stage, self.started - started);
    }
}

pub fn charge(stages: &mut Stages, stage: &'static str, time: Duration) {
    match stages.iter_mut().find(|(name, _)| *name == stage) {
        Some((_, total)) => *total += time,
        None => stages.push((stage, time)),
    }
}
