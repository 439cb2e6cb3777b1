//! The `fracture` benchmark: a solid to pieces with their hulls, surfaces and bonds. A step is
//! one whole cut.

use super::{
    Metrics, Setup,
    metrics::{OURS, mean_ms},
    on_threads,
};
use crate::{
    base::{clock::Clock, error::Result, math::Random},
    fracture::{Pattern, fracture_timed},
    mesh::Solid,
};

pub fn cutting(solid: &Solid, setup: &Setup) -> Result<Metrics> {
    let (mut metrics, mut clock, mut last) = (Metrics::new(setup), Clock::default(), None);
    let pattern = Pattern::Voronoi {
        pieces: setup.bodies,
    };
    let cut = |clock: &mut Clock| fracture_timed(solid, pattern, Random::new(1), &|_| (), clock);
    let times = setup.time_steps("cutting", || {
        last = None;
        last = Some(cut(&mut clock)?);
        Ok(())
    })?;
    metrics.set_times(OURS, &times);
    metrics.set("host_ms_per_step", mean_ms(&times));
    metrics.set_stages("stages", &clock.stages, setup.steps.into());
    metrics.set_peak_memory();
    let Some(fracture) = last else {
        return Ok(metrics);
    };
    let (pieces, fragments) = (fracture.fragments.len(), fracture.fragments.iter());
    let volume: f64 = fragments.map(|fragment| fragment.mass.mass).sum();
    metrics.set("pieces", pieces);
    metrics.set("bonds", fracture.faces.len());
    metrics.set("volume_error", (volume / solid.volume() - 1.0).abs());
    drop(fracture);
    let alone = mean_ms(&on_threads(1, || {
        setup.time_steps("cutting on one thread", || {
            cut(&mut Clock::default()).map(drop)
        })
    })?);
    metrics.set("one_thread_ms", alone);
    metrics.set("pieces_per_cpu_second", 1e3 * pieces as f64 / alone);
    metrics.set("speed_up", alone / mean_ms(&times));
    Ok(metrics)
}
