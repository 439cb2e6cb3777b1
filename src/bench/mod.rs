//! Benchmarks.

mod peer;
mod pile;
mod quality;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use crate::{
    error::Result,
    math::Motion,
    model::Model,
    monitor::Monitor,
    sim::{Processor, Profile},
};
pub use pile::pile;
pub use quality::Quality;

pub struct Measurement {
    pub ms_per_step: f64,
    pub p95_ms: f64,
    pub quality: Quality,
}

/// Steps a model of loose hulls on one of our back ends. The profile covers the timed steps.
pub fn measure(
    model: &Model,
    steps: u32,
    processor: &Processor,
    monitor: &dyn Monitor,
) -> Result<(Measurement, Profile)> {
    monitor.begin("preparing", None);
    let mut backend = processor.backend(model, pile::OPTIONS.settings(model))?;
    let ids: Vec<u32> = (0..model.pieces.len() as u32).collect();
    let bodies: Vec<_> = ids
        .chunks(1)
        .map(|id| (pile::body(model, id[0]), id))
        .collect();
    backend.set_bodies(&bodies)?;
    // Reading a body back makes the device finish what it was given.
    backend.states(&[0])?;
    let set_up = backend.profile()?;
    let times = time_steps("stepping", steps, monitor, || {
        backend.step()?;
        backend.states(&[0]).map(drop)
    })?;
    let mut profile = since(&set_up, backend.profile()?);
    if matches!(processor, Processor::Cpu) {
        profile.host = times.iter().sum();
    }
    let ends: Vec<Motion> = backend
        .states(&ids)?
        .iter()
        .map(|state| state.motion)
        .collect();
    Ok((Measurement::new(times, model, &ends)?, profile))
}

/// Steps the same model in plain rapier, on all cores.
pub fn measure_peer(model: &Model, steps: u32, monitor: &dyn Monitor) -> Result<Measurement> {
    monitor.begin("preparing rapier", None);
    let (times, ends) = peer::on_all_cores(|| {
        let mut peer = peer::Peer::new(model)?;
        let times = time_steps("stepping rapier", steps, monitor, || {
            peer.step();
            Ok(())
        })?;
        Ok((times, peer.motions()))
    })?;
    Measurement::new(times, model, &ends)
}

fn since(earlier: &Profile, mut profile: Profile) -> Profile {
    profile.dispatches -= earlier.dispatches;
    profile.host -= earlier.host;
    for (name, time) in &mut profile.stages {
        let before = earlier.stages.iter().find(|(other, _)| other == name);
        *time -= before.map_or(Duration::ZERO, |&(_, time)| time);
    }
    profile
}

fn time_steps(
    stage: &str,
    steps: u32,
    monitor: &dyn Monitor,
    mut step: impl FnMut() -> Result<()>,
) -> Result<Vec<Duration>> {
    monitor.begin(stage, Some(steps.into()));
    let timed = |number: u32| {
        let start = Instant::now();
        step()?;
        let time = start.elapsed();
        monitor.reach(number.into());
        Ok(time)
    };
    (1..=steps).map(timed).collect()
}

impl Measurement {
    fn new(mut times: Vec<Duration>, model: &Model, ends: &[Motion]) -> Result<Self> {
        times.sort();
        let rank = (times.len() * 95).div_ceil(100);
        Ok(Self {
            ms_per_step: milliseconds(times.iter().sum()) / times.len() as f64,
            p95_ms: milliseconds(times[rank - 1]),
            quality: Quality::of(model, ends)?,
        })
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
