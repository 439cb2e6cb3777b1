//! The small bodies that emitters add to a layer, from the events of the layers before.

use super::{BakeContext, composite::Compositor};
use crate::{
    base::error::Result,
    cache::StoredLayer,
    debris::{EventDetector, Spawner},
    scene::BuiltScene,
};

pub fn spawn(
    context: BakeContext,
    layer: u32,
    earlier: &[StoredLayer],
    built: &mut BuiltScene,
) -> Result<()> {
    let emitters = Vec::from_iter(
        built
            .spawners
            .iter()
            .filter(|spawner| spawner.0 == layer)
            .map(|spawner| spawner.1.clone()),
    );
    let Some(header) = earlier
        .first()
        .filter(|_| !emitters.is_empty())
        .map(|layer| &layer.shot().header)
    else {
        return Ok(());
    };
    context
        .monitor
        .begin("throwing debris", Some(header.frames.into()));
    let mut spawners = Vec::from_iter(
        emitters
            .iter()
            .map(|emitter| Spawner::new(emitter, &built.model)),
    );
    let surfaces = built.model.take_surfaces();
    let (mut composite, detector) = (
        Compositor::new(&built.shot, &Vec::from_iter(earlier)),
        EventDetector::new(&built.shot, &surfaces),
    );
    let mut before = composite.frame(0)?;
    for number in 1..=header.frames {
        let (frame, span) = (
            composite.frame(number)?,
            [number - 1, number].map(|number| header.time_of(number)),
        );
        let events = detector.events(&before, &frame, span);
        spawners
            .iter_mut()
            .for_each(|spawner| spawner.advance(&events, &frame, span[1]));
        before = frame;
        context.monitor.reach(number.into());
    }
    built.model.put_surfaces(surfaces);
    for (emitter, spawner) in emitters.iter().zip(spawners) {
        built.add_spawns(&emitter.appearance, layer, spawner.spawns);
    }
    Ok(())
}
