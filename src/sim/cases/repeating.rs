//! The same shot must give the same bits.

use glam::{DVec3, dvec3};

use super::{
    Check,
    scene::{CaseRun, CaseScene},
};
use crate::{
    base::error::{Error, Result},
    fracture::Pattern,
    mesh::Solid,
    model::{Behaviour, frame::Frame},
    sim::Processor,
};

pub fn thread_count(processor: &Processor) -> Result<Vec<Check>> {
    let scene = smash()?;
    let bake = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        (pool.build().map_err(Error::failure)?)
            .install(|| record(&mut scene.start(processor)?, 0.75))
    };
    let first = bake(1)?;
    Ok(vec![
        differences("frames that differ in a second bake", &first, &bake(1)?),
        differences("frames that differ on 4 threads", &first, &bake(4)?),
    ])
}

pub fn save_and_restore(processor: &Processor) -> Result<Vec<Check>> {
    let scene = smash()?;
    let (mut original, mut resumed) = (scene.start(processor)?, scene.start(processor)?);
    original.advance(0.125)?;
    resumed.simulation.restore(&original.simulation.save()?)?;
    let (expected, repeated) = (record(&mut original, 0.625)?, record(&mut resumed, 0.625)?);
    Ok(vec![differences(
        "frames that differ",
        &expected,
        &repeated,
    )])
}

/// A ball breaks a pillar, whose parts fall among loose stones.
fn smash() -> Result<CaseScene> {
    let mut scene = CaseScene::new();
    let (pillar, pattern) = (
        Solid::cuboid(dvec3(0.5, 2.0, 0.5)),
        Pattern::Voronoi { pieces: 120 },
    );
    scene.cut(
        &pillar,
        (pattern, 1),
        dvec3(-1.3, 1.0, 0.0),
        &Behaviour::default(),
    )?;
    scene.rubble(6, 2, 0.3)?;
    scene.steel_ball(0.2, dvec3(-3.0, 0.8, 0.1), DVec3::X * 15.0)?;
    Ok(scene)
}

fn record(run: &mut CaseRun, seconds: f64) -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    run.watch(seconds, |run| frames.push(run.frame.clone()))?;
    Ok(frames)
}

fn differences(what: &str, a: &[Frame], b: &[Frame]) -> Check {
    Check::count(what, a.iter().zip(b).filter(|(a, b)| a != b).count(), 0)
}
