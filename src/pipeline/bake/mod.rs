//! The bake: fracture, simulate each layer, and write their composite with its debris.

mod approved;
mod assembler;
mod composite;
mod elements;
mod inputs;
mod keys;
mod layer;
mod ownership;
mod sharing;
mod simulating;
mod spawning;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use crate::{
    base::{error::Result, monitor::Monitor, paths::Location},
    cache::{
        LayerRecord, Provenance, Store, StoreKey, StoredLayer, Summary, WriteLock, Writer,
        position_bits,
    },
    mesh::Surface,
    model::Shot,
    scene::{BuiltScene, Scene},
    sim::Processor,
};
pub use approved::ApprovedFrames;
use assembler::FrameAssembler;
pub use elements::{bake_element, open_elements};
use inputs::Inputs;
use layer::{Layer, PreparedLayer};
pub use ownership::{check_owner, check_settings, default_cache, next_cache};
pub use sharing::bake_shared;

#[derive(Default)]
pub struct Options {
    /// Whether to reuse nothing from the store.
    pub fresh: bool,
    /// Whether the cache may hold a bake of another scene file, as when the user has named it.
    pub replaces_any_scene: bool,
    pub approved: Option<ApprovedFrames>,
    /// Whether to resume from the last checkpoint.
    pub resume: bool,
    /// Frames between checkpoints, or 0 for none.
    pub checkpoint_every: u32,
    /// Other caches, whose fracture results and layers may be reused.
    pub shared_caches: Vec<PathBuf>,
}

pub struct Baked {
    pub summary: Summary,
    /// The time spent simulating and writing particles.
    pub debris_time: Duration,
}

/// All that does not change during a bake.
#[derive(Clone, Copy)]
struct BakeContext<'a> {
    scene: &'a Scene,
    processor: &'a Processor,
    monitor: &'a dyn Monitor,
    options: &'a Options,
}

pub fn bake(
    scene: &Scene,
    folder: &Path,
    processor: &Processor,
    options: &Options,
    monitor: &dyn Monitor,
) -> Result<Baked> {
    BakeContext {
        scene,
        processor,
        monitor,
        options,
    }
    .bake(folder)
}

impl<'a> BakeContext<'a> {
    fn approved(self) -> Option<&'a ApprovedFrames> {
        self.options.approved.as_ref()
    }

    fn bake(self, folder: &Path) -> Result<Baked> {
        let dependencies = self.scene.dependencies()?;
        let write_lock = Arc::new(self.write_lock(folder)?);
        let digest = dependencies.digest()?;
        let mut store = write_lock.store();
        (store.reuses, store.shared_caches) =
            (!self.options.fresh, self.options.shared_caches.clone());
        let (mut inputs, stopped) = (
            Inputs::of(self),
            store.inputs::<Inputs>().filter(|_| self.options.resume),
        );
        let check = |inputs: &Inputs| {
            stopped
                .as_ref()
                .map_or(Ok(()), |stopped| inputs.check_against(stopped, folder))
        };
        check(&inputs)?;
        if self.options.resume && stopped.is_none() {
            // A farm job names its cache, but that is no leave to replace the bake of another scene.
            check_owner(folder, self.scene)?;
            self.monitor
                .warn("there is no bake to resume, so this one starts at frame 0");
        }
        let (mut built, bits) = self.build(&store, folder)?;
        built
            .warnings
            .iter()
            .for_each(|warning| self.monitor.warn(warning));

        let mut provenance = Provenance {
            layers: Vec::new(),
            resumed_from: self.approved().map(|approved| approved.frame),
            inputs: Some(digest),
            files: dependencies
                .paths()
                .iter()
                .map(|file| Location::new(file, folder))
                .collect(),
            take: None,
        };
        let (mut layers, mut kept, mut before): (Vec<StoredLayer>, Vec<StoreKey>, _) =
            (Vec::new(), built.cuts.clone(), None);
        loop {
            let (number, name) = (
                layers.len() as u32,
                built.shot.header.layers[layers.len()].clone(),
            );
            spawning::spawn(self, number, &layers, &mut built)?;
            let is_last = layers.len() + 1 == built.shot.header.layers.len();
            let surfaces = built.model.take_surfaces();
            let shatters = layer::fragment_budgets(&built, number).is_some();
            // A large shot needs their memory, once it has written them.
            let (for_cutting, mut surfaces) = match shatters || !is_last {
                true => (surfaces, Vec::new()),
                false => (Vec::new(), surfaces),
            };
            let layer = Layer::new(self, (&built, &for_cutting), number, before, bits);
            let (key, earlier) = (layer.keys.full, layers.last());
            if before.replace(layer.keys).is_none() {
                inputs.model = Some(key);
                check(&inputs).and_then(|()| store.put_inputs(&inputs))?;
                write_lock.record_scene(&self.scene.path)?;
            }
            kept.extend([key, layer.keys.prefix]);
            let mut prepared = layer.prepare(&store)?;
            provenance.layers.push(LayerRecord {
                name,
                key,
                reused: prepared.is_reused(),
            });
            if stopped.is_some() {
                provenance.resumed_from =
                    self.resumed_from(provenance.resumed_from, &prepared, &provenance.layers);
            }
            let begin = |shot: &Shot, surfaces: &[Surface]| {
                (write_lock.clone()).begin_from_layers(shot, surfaces, bits, provenance.clone())
            };
            if is_last && !shatters {
                let (writer, last) = (
                    begin(&built.shot, &surfaces)?,
                    StoredLayer::new(store.layer(key)?),
                );
                surfaces.retain(|_| !built.emitters.is_empty());
                let for_debris = Some(&surfaces[..]).filter(|own| !own.is_empty());
                let all = layers.iter().chain([&last]).collect();
                let mut assembler = FrameAssembler::new(self, &built, for_debris, all, writer)?;
                prepared.run(&store, earlier, &mut |number| assembler.push(number))?;
                return assembler.finish(&kept);
            }
            if is_last && !prepared.is_reused() {
                // The shot's pieces are not known until the end. Meanwhile readers get the uncut ones.
                let mut shot = built.shot.clone();
                shot.header.extras.emitters.clear();
                let (writer, last) = (
                    begin(&shot, &for_cutting)?,
                    StoredLayer::new(store.layer(key)?),
                );
                let all = layers.iter().chain([&last]).collect();
                let mut preview = FrameAssembler::new(self, &built, None, all, writer)?;
                prepared.run(&store, earlier, &mut |number| preview.push(number))?;
                preview.discard();
            } else {
                prepared.run(&store, earlier, &mut |_| write_lock.check())?;
            }
            let (stored, cut) = layer.open(&store)?;
            drop(prepared);
            drop(layer);
            layers.push(stored);
            built.model.put_surfaces(for_cutting);
            cut.into_iter().for_each(|cut| built.add_fragments(cut));
            if is_last {
                let surfaces = built.model.take_surfaces();
                let writer = begin(&built.shot, &surfaces)?;
                return self.assemble((&built, &surfaces), &layers, writer, &kept);
            }
        }
    }

    /// Writes the shot from its finished layers.
    fn assemble(
        self,
        (built, surfaces): (&BuiltScene, &[Surface]),
        layers: &[StoredLayer],
        writer: Writer,
        kept: &[StoreKey],
    ) -> Result<Baked> {
        let for_debris = (!built.emitters.is_empty()).then_some(surfaces);
        let mut assembler =
            FrameAssembler::new(self, built, for_debris, layers.iter().collect(), writer)?;
        let last = self.scene.timeline.simulated_frames();
        self.monitor.begin("writing", Some(last.into()));
        for number in 0..=last {
            assembler.push(number)?;
            self.monitor.reach(number.into());
        }
        assembler.finish(kept)
    }

    fn write_lock(self, folder: &Path) -> Result<WriteLock> {
        let write_lock = WriteLock::new(folder)?;
        if !self.options.replaces_any_scene {
            check_owner(folder, self.scene)?;
        }
        Ok(write_lock)
    }

    /// Builds the scene. Also returns the fractional bits that its positions are quantised to.
    fn build(self, store: &Store, folder: &Path) -> Result<(BuiltScene, u8)> {
        let elements = elements::open(self, folder)?;
        self.monitor
            .begin("cutting", Some(self.scene.pieces_asked_for()));
        let mut built = self
            .scene
            .build_with(Some(store), &elements, &|done| self.monitor.reach(done))?;
        built.shot.header.backend = self.processor.backend_name().into();
        built.shot.header.adapter = self.processor.adapter_name();
        self.approved()
            .map(|approved| approved.check(&built))
            .transpose()?;
        let bits = self.approved().map_or_else(
            || first_layer_position_bits(&built),
            ApprovedFrames::position_bits,
        );
        Ok((built, bits))
    }

    /// The shot's frame at which the first unfinished layer resumed. `records` ends with `layer`'s.
    fn resumed_from(
        self,
        so_far: Option<u32>,
        layer: &PreparedLayer,
        records: &[LayerRecord],
    ) -> Option<u32> {
        let is_first_simulated = records.iter().rev().skip(1).all(|layer| layer.reused);
        let frame = (0..=self.scene.frames)
            .rfind(|&frame| self.scene.timeline.source_of(frame).0 <= layer.last_kept());
        if is_first_simulated { frame } else { so_far }
    }
}

/// All layers quantise positions as the first does, so that its motion passes through them exactly.
fn first_layer_position_bits(built: &BuiltScene) -> u8 {
    let pieces = built.model.pieces.iter();
    position_bits(
        pieces
            .filter(|piece| piece.label.first_layer == 0)
            .map(|piece| &piece.surface),
    )
}
