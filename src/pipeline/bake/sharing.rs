//! What variations of a scene have in common, made once.

use std::path::Path;

use super::{Job, Options, layer::Layer};
use crate::{
    base::{error::Result, monitor::Monitor},
    scene::Scene,
    sim::Processor,
};

/// Leaves both scenes' cuts in a cache's store, with the first layers as far as they are the same.
/// The cache gets no shot of its own.
pub fn bake_shared(
    scenes: [&Scene; 2],
    folder: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<()> {
    for scene in scenes {
        scene.dependencies()?;
    }
    let jobs = scenes.map(|scene| Job {
        scene,
        processor,
        monitor,
        options,
    });
    let mut claim = jobs[0].claim(folder)?;
    claim.record_scene(&scenes[0].path)?;
    claim.keeps_store = true;
    let store = claim.store();
    let built = [
        jobs[0].build(&store, folder)?,
        jobs[1].build(&store, folder)?,
    ];
    let (mut earlier, mut before) = (None, None);
    let mut kept = Vec::from_iter(
        built
            .iter()
            .flat_map(|(built, _)| built.cuts.iter().copied()),
    );
    // What debris adds to a layer is not known before those before it have run.
    let is_known = |&number: &u32| {
        built.iter().all(|(built, _)| {
            (number as usize) < built.shot.header.layers.len()
                && built.spawners.iter().all(|spawner| spawner.0 != number)
        })
    };
    for number in (0..).take_while(is_known) {
        let [layer, other] = [0, 1]
            .map(|side| Layer::new(jobs[side], &built[side].0, number, before, built[side].1));
        if layer.keys != other.keys {
            break;
        }
        layer
            .prepare(&store)?
            .run(&store, earlier.as_ref(), &mut |_| claim.check())?;
        (earlier, before) = (Some(store.layer(layer.keys.whole)?), Some(layer.keys));
        kept.push(layer.keys.whole);
    }
    store.keep_only(&kept);
    Ok(())
}
