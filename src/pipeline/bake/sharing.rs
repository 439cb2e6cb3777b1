//! Bakes once what the wedges of a scene have in common.

use std::path::Path;

use super::{BakeContext, Options, layer::Layer};
use crate::{
    base::{error::Result, monitor::Monitor},
    scene::{BuiltScene, Scene},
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
    let mut built = [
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
    let is_known = |built: &BuiltScene, number: u32| {
        (number as usize) < built.shot.header.layers.len()
            && built.spawners.iter().all(|own| own.0 != number)
    };
    for number in 0.. {
        if !built.iter().all(|own| is_known(&own.0, number)) {
            break;
        }
        let surfaces = built.each_mut().map(|own| own.0.model.take_surfaces());
        let layers = [0, 1].map(|side| {
            let (scene, bits) = &built[side];
            Layer::new(
                contexts[side],
                (scene, &surfaces[side]),
                number,
                before,
                *bits,
            )
        });
        let keys = layers[0].keys;
        if keys != layers[1].keys {
            break;
        }
        (layers[0].prepare(&store)?).run(&store, earlier.as_ref(), &mut |_| write_lock.check())?;
        let opened = [layers[0].open(&store)?, layers[1].open(&store)?];
        drop(layers);
        for (((built, _), surfaces), (stored, cut)) in built.iter_mut().zip(surfaces).zip(opened) {
            built.model.put_surfaces(surfaces);
            cut.into_iter().for_each(|cut| built.add_fragments(cut));
            earlier = Some(stored);
        }
        before = Some(keys);
        kept.push(keys.full);
    }
    store.keep_only(&kept);
    Ok(())
}
