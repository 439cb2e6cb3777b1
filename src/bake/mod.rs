//! The bake: fracture, simulate each layer, and publish their sum with its debris.

mod approved;
mod composite;
mod elements;
mod layer;
mod publisher;
mod spawning;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    cache::{Cache, Claim, MadeLayer, Making, Summary, shift_bits},
    error::Result,
    monitor::Monitor,
    scene::{Built, Scene},
    sim::Processor,
};
pub use approved::Approved;
use layer::Layer;
use publisher::Publisher;

#[derive(Default)]
pub struct Options {
    /// Whether to reuse nothing from the store.
    pub fresh: bool,
    pub approved: Option<Approved>,
}

pub struct Baked {
    pub summary: Summary,
    /// What the particles took, with their writing.
    pub debris_time: Duration,
}

/// All that does not change during a bake.
#[derive(Clone, Copy)]
struct Job<'a> {
    scene: &'a Scene,
    processor: &'a Processor,
    monitor: &'a dyn Monitor,
    approved: Option<&'a Approved>,
}

pub fn bake(
    scene: &Scene,
    folder: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Baked> {
    bake_within(scene, folder, processor, options, monitor, &[])
}

/// `within` are the files of the scenes that it is an element of.
fn bake_within(
    scene: &Scene,
    folder: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
    within: &[PathBuf],
) -> Result<Baked> {
    let job = Job {
        scene,
        processor,
        monitor,
        approved: options.approved.as_ref(),
    };
    let claim = Claim::new(folder)?;
    let mut store = claim.store();
    store.reuses = !options.fresh;

    let elements = elements::open(job, folder, options.fresh, within)?;
    monitor.begin("cutting", Some(scene.pieces_asked_for()));
    let mut built = scene.build_with(Some(&store), &elements, &|done| monitor.reach(done))?;
    built.shot.header.backend = processor.backend_name().into();
    built.shot.header.adapter = processor.adapter_name();
    built
        .warnings
        .iter()
        .for_each(|warning| monitor.warn(warning));
    job.approved
        .map(|approved| approved.check(&built))
        .transpose()?;
    let bits = job
        .approved
        .map_or_else(|| first_shift_bits(&built), Approved::shift_bits);

    let mut making = Making {
        layers: Vec::new(),
        resumed_from: job.approved.map(|approved| approved.frame),
    };
    let mut layers: Vec<Cache> = Vec::new();
    loop {
        let (number, name) = (
            layers.len() as u32,
            built.shot.header.layers[layers.len()].clone(),
        );
        spawning::spawn(job, number, &layers, &mut built)?;
        let is_last = layers.len() + 1 == built.shot.header.layers.len();
        let mut surfaces = if is_last {
            std::mem::take(&mut built.surfaces)
        } else {
            Vec::new()
        };
        let layer = Layer::new(
            job,
            &built,
            number,
            making.layers.last().map(|layer| layer.key),
            bits,
        );
        let (key, earlier) = (layer.key, layers.last());
        let mut prepared = layer.prepare(&store)?;
        making.layers.push(MadeLayer {
            name,
            key,
            reused: prepared.is_reused(),
        });
        if !is_last {
            prepared.run(&store, earlier, &mut |_| Ok(()))?;
            layers.push(store.layer(key)?);
            continue;
        }
        let keys = Vec::from_iter(
            making
                .layers
                .iter()
                .map(|layer| layer.key)
                .chain(built.cuts.iter().copied()),
        );
        let writer = claim.begin_from_layers(&built.shot, &surfaces, bits, making)?;
        if built.emitters.is_empty() {
            surfaces = Vec::new();
        }
        let last = store.layer(key)?;
        let mut publisher = Publisher::new(
            job,
            &built,
            &surfaces,
            layers.iter().chain([&last]).collect(),
            writer,
        )?;
        prepared.run(&store, earlier, &mut |number| publisher.offer(number))?;
        return publisher.finish(&keys);
    }
}

/// All layers round positions as the first does, so that its motion passes through them exactly.
fn first_shift_bits(built: &Built) -> u8 {
    shift_bits(
        built
            .surfaces
            .iter()
            .zip(&built.first_layers)
            .filter(|entry| *entry.1 == 0)
            .map(|entry| entry.0),
    )
}
