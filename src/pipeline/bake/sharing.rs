//! Bakes once what the wedges of a scene have in common.

use std::path::Path;

use super::{BakeContext, Options, layer::Layer};
use crate::{
    base::{error::Result, monitor::Monitor},
    scene::Scene,
    sim::Processor,
};

/// Fills a cache's store with both scenes' fracture results, and with their first layers as far as
/// those are the same. The cache gets no shot of its own.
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
    let contexts = scenes.map(|scene| BakeContext {
        scene,
        processor,
        monitor,
        options,
    });
    let mut write_lock = contexts[0].write_lock(folder)?;
    write_lock.record_scene(&scenes[0].path)?;
    write_lock.keeps_store = true;
    let store = write_lock.store();
    let built = [
        contexts[0].build(&store, folder)?,
        contexts[1].build(&store, folder)?,
    ];
    let (mut earlier, mut before) = (None, None);
    let mut kept = Vec::from_iter(
        built
            .iter()
            .flat_map(|(built, _)| built.cuts.iter().copied()),
    );
    // The bodies that emitters add to a layer are not known until the earlier layers have run.
    let is_known = |&number: &u32| {
        built.iter().all(|(built, _)| {
            (number as usize) < built.shot.header.layers.len()
                && built.spawners.iter().all(|spawner| spawner.0 != number)
        })
    };
    for number in (0..).take_while(is_known) {
        let [layer, other] = [0, 1].map(|side| {
            Layer::new(
                contexts[side],
                &built[side].0,
                number,
                before,
                built[side].1,
            )
        });
        if layer.keys != other.keys {
            break;
        }
        layer
            .prepare(&store)?
            .run(&store, earlier.as_ref(), &mut |_| write_lock.check())?;
        (earlier, before) = (Some(store.layer(layer.keys.full)?), Some(layer.keys));
        kept.push(layer.keys.full);
    }
    store.keep_only(&kept);
    Ok(())
}
