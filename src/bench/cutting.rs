//! The `fracture` benchmark: a solid to pieces with their hulls, surfaces and bonds. A step is
//! one whole cut.

use super::{
    Figures, Setup,
    figures::{OURS, mean_ms},
    on_threads,
};
use crate::{
    base::{clock::Clock, error::Result, math::Random},
    fracture::{Pattern, fracture_timed},
    mesh::Solid,
};

pub fn cutting(solid: &Solid, setup: &Setup) -> Result<Figures> {
    let (mut figures, mut clock, mut last) = (Figures::new(setup), Clock::default(), None);
    let pattern = Pattern::Voronoi {
        pieces: setup.bodies,
    };
    let cut = |clock: &mut Clock| fracture_timed(solid, pattern, Random::new(1), &|_| (), clock);
    let times = setup.time_steps("cutting", || {
        last = None;
        last = Some(cut(&mut clock)?);
        Ok(())
    })?;
    figures.set_times(OURS, &times);
    figures.set("host_ms_per_step", mean_ms(&times));
    figures.set_stages("stages", &clock.stages, setup.steps.into());
    figures.set_peak_memory();
    let Some(fracture) = last else {
        return Ok(figures);
    };
    let (pieces, fragments) = (fracture.fragments.len(), fracture.fragments.iter());
    let volume: f64 = fragments.map(|fragment| fragment.mass.mass).sum();
    figures.set("pieces", pieces);
    figures.set("bonds", fracture.faces.len());
    figures.set("volume_error", (volume / solid.volume() - 1.0).abs());
    drop(fracture);
    let alone = mean_ms(&on_threads(1, || {
        setup.time_steps("cutting on one thread", || {
            cut(&mut Clock::default()).map(drop)
        })
    })?);
    figures.set("one_thread_ms", alone);
    figures.set("pieces_per_cpu_second", 1e3 * pieces as f64 / alone);
    figures.set("speed_up", alone / mean_ms(&times));
    Ok(figures)
}
