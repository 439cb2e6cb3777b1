//! The same shot must give the same bits.

use glam::{DVec3, dvec3};

use super::{
    Check,
    stage::{Stage, Take},
};
use crate::{
    base::error::{Error, Result},
    fracture::Pattern,
    mesh::Solid,
    model::{Behaviour, frame::Frame},
    sim::Processor,
};

pub fn thread_count(processor: &Processor) -> Result<Vec<Check>> {
    let stage = smash()?;
    let bake = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        (pool.build().map_err(Error::failure)?)
            .install(|| record(&mut stage.start(processor)?, 0.75))
    };
    let first = bake(1)?;
    Ok(vec![
        differences("frames that differ in a second bake", &first, &bake(1)?),
        differences("frames that differ on 4 threads", &first, &bake(4)?),
    ])
}

pub fn save_and_restore(processor: &Processor) -> Result<Vec<Check>> {
    let stage = smash()?;
    let (mut original, mut resumed) = (stage.start(processor)?, stage.start(processor)?);
    original.run(0.125)?;
    resumed.simulation.restore(&original.simulation.save()?)?;
    let (expected, repeated) = (record(&mut original, 0.625)?, record(&mut resumed, 0.625)?);
    Ok(vec![differences(
        "frames that differ",
        &expected,
        &repeated,
    )])
}

/// A ball breaks a pillar, whose parts fall among loose stones.
fn smash() -> Result<Stage> {
    let mut stage = Stage::new();
    let (pillar, pattern) = (
        Solid::cuboid(dvec3(0.5, 2.0, 0.5)),
        Pattern::Voronoi { pieces: 120 },
    );
    stage.cut(
        &pillar,
        (pattern, 1),
        dvec3(-1.3, 1.0, 0.0),
        &Behaviour::default(),
    )?;
    stage.rubble(6, 2, 0.3)?;
    stage.steel_ball(0.2, dvec3(-3.0, 0.8, 0.1), DVec3::X * 15.0)?;
    Ok(stage)
}

fn record(take: &mut Take, seconds: f64) -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    take.watch(seconds, |take| frames.push(take.frame.clone()))?;
    Ok(frames)
}

fn differences(what: &str, a: &[Frame], b: &[Frame]) -> Check {
    Check::count(what, a.iter().zip(b).filter(|(a, b)| a != b).count(), 0)
}
