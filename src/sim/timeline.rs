//! The mapping from a shot's frames to simulated time.

use crate::{base::curve::Curve, sim::SolverOptions};

/// The time scale is integrated by the midpoint rule, with this many samples per frame.
const SAMPLES_PER_FRAME: u32 = 16;

#[derive(Debug)]
pub struct Timeline {
    fps: f64,
    frames: u32,
    /// Each frame's simulated time in seconds. It is empty where there is no time scale.
    pub times: Vec<f64>,
    /// Simulated frames for each `1 / fps` simulated seconds. Slow motion needs every step.
    oversampling: f64,
}

impl Timeline {
    /// The keys of `scale` are in the shot's own seconds.
    pub fn new(frames: u32, solver: &SolverOptions, scale: Option<&Curve>) -> Self {
        let (fps, scale) = (
            solver.fps,
            scale.filter(|curve| curve.keys.iter().any(|key| key[1] != 1.0)),
        );
        let times = |scale: &Curve| {
            let part = |frame: u32, part: u32| {
                scale.at((f64::from(frame)
                    + (f64::from(part) + 0.5) / f64::from(SAMPLES_PER_FRAME))
                    / fps)
            };
            let lengths = (0..frames).map(|frame| {
                (0..SAMPLES_PER_FRAME)
                    .map(|index| part(frame, index))
                    .sum::<f64>()
                    / f64::from(SAMPLES_PER_FRAME)
            });
            let ends = lengths.scan(0.0, |sum, length| {
                *sum += length;
                Some(*sum / fps)
            });
            std::iter::once(0.0).chain(ends).collect()
        };
        let is_slowed = scale.is_some_and(|curve| curve.keys.iter().any(|key| key[1] < 1.0));
        let steps = (solver.step_rate.unwrap_or(60.0) / fps - 1e-6)
            .ceil()
            .max(1.0);
        Self {
            fps,
            frames,
            times: scale.map_or(Vec::new(), times),
            oversampling: if is_slowed { steps } else { 1.0 },
        }
    }

    pub fn is_real_time(&self) -> bool {
        self.times.is_empty()
    }

    pub fn time_of(&self, frame: u32) -> f64 {
        self.times
            .get(frame as usize)
            .copied()
            .unwrap_or(f64::from(frame) / self.fps)
    }

    /// Returns the options with `fps` set to the rate of the simulated frames.
    pub fn solver(&self, solver: &SolverOptions) -> SolverOptions {
        SolverOptions {
            fps: self.fps * self.oversampling,
            ..*solver
        }
    }

    pub fn simulated_frames(&self) -> u32 {
        self.source_of(self.frames).0
    }

    /// The first simulated frame that is not before a frame, and how far the frame lies on the way
    /// to it.
    pub fn source_of(&self, frame: u32) -> (u32, f64) {
        let place = self.time_of(frame) * self.fps * self.oversampling;
        match (place - place.round()).abs() < 1e-6 {
            true => (place.round() as u32, 1.0),
            false => (place.ceil() as u32, place.fract()),
        }
    }
}
