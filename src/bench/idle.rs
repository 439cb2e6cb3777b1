//! The `idle` benchmark: what a step costs when nothing happens.

use super::{Figures, Setup, collapse, figures::mean_ms, loose, pile};
use crate::{
    base::error::Result,
    sim::{Simulation, SolverOptions},
};

/// The heap gets this many seconds to fall asleep.
const PATIENCE: u64 = 60;

/// The common figures are the pile's, all awake.
pub fn idle(setup: &Setup) -> Result<Figures> {
    let (model, names) = (pile(setup.bodies), vec!["pile".into(); setup.bodies]);
    let mut figures = loose::loose_bodies(&model, setup)?;
    let options = SolverOptions {
        sleep: true,
        ..loose::OPTIONS
    };
    let mut heap = Simulation::new(&model, &names, &options, setup.processor)?;
    setup.monitor.begin("settling", Some(PATIENCE));
    for second in 1..=PATIENCE {
        (0..options.fps as u32).try_for_each(|_| heap.step())?;
        setup.monitor.reach(second);
        figures.set("settling_seconds", second);
        if heap.awake_bodies()? == 0 {
            break;
        }
    }
    figures.set("awake_bodies", heap.awake_bodies()?);
    measure("sleeping", &mut heap, setup, &mut figures)?;
    let building = collapse::building(setup, "")?;
    measure(
        "standing",
        &mut collapse::standing(&building, setup)?,
        setup,
        &mut figures,
    )?;
    Ok(figures)
}

fn measure(
    name: &str,
    simulation: &mut Simulation,
    setup: &Setup,
    figures: &mut Figures,
) -> Result<()> {
    // The first step still takes in the bodies.
    simulation.step()?;
    simulation.wait_for_device()?;
    let time = mean_ms(&setup.time_steps(name, || {
        simulation.step()?;
        simulation.wait_for_device()
    })?);
    let awake = figures.0["ms_per_step"].as_f64();
    figures.set(&format!("{name}_ms_per_step"), time);
    figures.set(&format!("{name}_share"), awake.map(|awake| time / awake));
    Ok(())
}
