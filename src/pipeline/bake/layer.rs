//! One layer: its part of the model, and what the store already has of it.

use std::borrow::Cow;

use super::{BakeContext, keys::LayerKeys, simulating::LayerRun};
use crate::{
    base::error::Result,
    cache::{Checkpoint, Store, StoredLayer},
    mesh::Surface,
    model::{Bond, BondId, Joint, JointId, LayerModel, Model, PieceId, Shot, ShotBond, ShotJoint},
    pipeline::check::prepare,
    scene::{BuiltScene, CutLayer},
    sim::{Shatterer, Shattering, Simulation},
};

pub struct Layer<'a> {
    pub context: BakeContext<'a>,
    pub number: u32,
    model: Cow<'a, Model>,
    /// The ids that its pieces and bonds have in the whole model.
    whole_ids: (Vec<PieceId>, Vec<BondId>),
    pub shattering: Option<Shattering<'a>>,
    pub shot: Shot,
    position_bits: u8,
    pub keys: LayerKeys,
}

/// A layer that is in the store, or about to be simulated into it.
pub struct PreparedLayer<'a> {
    layer: &'a Layer<'a>,
    pending: Option<LayerRun<'a>>,
}

/// A callback that gets each frame's number once the frame can be read.
pub type FrameCallback<'a> = &'a mut (dyn FnMut(u32) -> Result<()> + Send);

impl<'a> Layer<'a> {
    /// `surfaces` are those of the scene's pieces, and `earlier` holds the previous layer's keys.
    pub fn new(
        context: BakeContext<'a>,
        (built, surfaces): (&'a BuiltScene, &'a [Surface]),
        number: u32,
        earlier: Option<LayerKeys>,
        position_bits: u8,
    ) -> Self {
        let whole = &built.model;
        let (model, mut shot, whole_ids) = if built.shot.header.layers.len() == 1 {
            let ids = (
                PieceId::all(whole.pieces.len()).collect(),
                BondId::all(whole.bonds.len()).collect(),
            );
            (Cow::Borrowed(whole), built.shot.clone(), ids)
        } else {
            let excerpt = whole.layer_model(number);
            let shot = excerpt_of(&built.shot, &excerpt);
            (
                Cow::Owned(excerpt.model),
                shot,
                (excerpt.pieces, excerpt.bonds),
            )
        };
        let shattering = fragment_budgets(built, number).map(|budgets| Shattering {
            budgets,
            surfaces: whole_ids
                .0
                .iter()
                .map(|&id: &PieceId| &surfaces[id])
                .collect(),
            seed: context.scene.seed,
        });
        if let Some(shattering) = &shattering {
            shot.add_spares(shattering.fragments(), model.bonds.len());
        }
        let timeline = &context.scene.timeline;
        (shot.header.fps, shot.header.frames) = (
            timeline.solver(&context.scene.solver).fps,
            timeline.simulated_frames(),
        );
        (shot.header.extras, shot.attributes) = Default::default();
        Self {
            keys: LayerKeys::new(
                context,
                number,
                (&model, &shot, shattering.as_ref()),
                earlier,
                position_bits,
            ),
            context,
            number,
            model,
            whole_ids,
            shattering,
            shot,
            position_bits,
        }
    }

    pub fn prepare(&'a self, store: &Store) -> Result<PreparedLayer<'a>> {
        self.context.monitor.begin("preparing", None);
        let (pending, warnings) = match store.finished_layer(self.keys.full) {
            Some((_, warnings)) => (None, warnings),
            None => {
                let pending = self.begin_run(store)?;
                let warnings = pending.warnings.clone();
                (Some(pending), warnings)
            }
        };
        warnings
            .iter()
            .for_each(|warning| self.context.monitor.warn(warning));
        Ok(PreparedLayer {
            layer: self,
            pending,
        })
    }

    fn begin_run(&'a self, store: &Store) -> Result<LayerRun<'a>> {
        let (scene, key) = (self.context.scene, self.keys.full);
        let begin = || store.begin_layer(key, &self.shot, self.position_bits);
        if self.number == 0 && !self.shot.header.library.is_empty() {
            return Ok(LayerRun {
                simulation: None,
                writer: begin()?,
                warnings: Vec::new(),
                checkpoint: None,
            });
        }
        let solver = scene.timeline.solver(&scene.solver);
        let (model, names, processor) = (
            &*self.model,
            &self.shot.header.objects,
            self.context.processor,
        );
        let mut simulation = match self.shattering.clone() {
            Some(own) => Simulation::shattering(model, names, (&solver, processor), own),
            None => Simulation::new(model, names, &solver, processor),
        }?;
        let checkpoint = self.checkpoint(store);
        let (warnings, writer) = match &checkpoint {
            Some(checkpoint) => (
                checkpoint.warnings.clone(),
                store.resume_layer(key, &self.shot, self.position_bits, checkpoint)?,
            ),
            None => (
                prepare(scene, &self.model, &self.shot, &mut simulation)?,
                begin()?,
            ),
        };
        Ok(LayerRun {
            simulation: Some(simulation),
            writer,
            warnings,
            checkpoint,
        })
    }

    /// Opens the finished layer. Also returns its model after the cuts, if it made any.
    pub fn open(&self, store: &Store) -> Result<(StoredLayer, Option<CutLayer>)> {
        let cache = store.layer(self.keys.full)?;
        let cuts = self.shattering.as_ref().map(|_| cache.cuts()).transpose()?;
        let Some((shattering, cuts)) = self
            .shattering
            .clone()
            .zip(cuts.filter(|cuts| !cuts.is_empty()))
        else {
            return Ok((StoredLayer::new(cache), None));
        };
        self.context.monitor.begin("adding fragments", None);
        let mut model = shattering.with_spares(&self.model);
        let lineage =
            Shatterer::new(&model, shattering).cut(&mut model, &cuts, self.shot.header.fps)?;
        let shot = Shot {
            pieces: model.shot_pieces(),
            bonds: Vec::from_iter(model.bonds.iter().map(ShotBond::of)).into(),
            ..self.shot.clone()
        };
        let (stored, (pieces, bonds)) = (
            StoredLayer::with_fragments(cache, &self.shot, shot, lineage.clone()),
            self.whole_ids.clone(),
        );
        Ok((
            stored,
            Some(CutLayer {
                model,
                lineage,
                pieces,
                bonds,
            }),
        ))
    }

    pub fn is_mostly_placed(&self) -> bool {
        let first = self.shot.pieces.iter().filter(|piece| piece.layer == 0);
        !self.shot.header.library.is_empty() && 2 * first.count() > self.shot.pieces.len()
    }

    fn checkpoint(&self, store: &Store) -> Option<Checkpoint> {
        let found = self
            .context
            .options
            .resume
            .then(|| store.checkpoint(self.keys.prefix))?;
        let name = &self.shot.header.layers[self.number as usize];
        let found = found.inspect_err(|fault| {
            self.context
                .monitor
                .warn(&format!("layer {name} starts again, since {fault}"))
        });
        found
            .ok()?
            .filter(|checkpoint| checkpoint.frame() <= self.shot.header.frames)
    }
}

impl PreparedLayer<'_> {
    pub fn is_reused(&self) -> bool {
        self.pending.is_none()
    }

    /// The last frame that needs no simulating, or else 0.
    pub fn last_kept(&self) -> u32 {
        self.pending
            .as_ref()
            .map_or(self.layer.shot.header.frames, |pending| {
                pending.checkpoint.as_ref().map_or(0, Checkpoint::frame)
            })
    }

    pub fn run(
        &mut self,
        store: &Store,
        earlier: Option<&StoredLayer>,
        on_frame: FrameCallback,
    ) -> Result<()> {
        let (layer, header) = (self.layer, &self.layer.shot.header);
        let name = &header.layers[layer.number as usize];
        let verb = if self.is_reused() {
            "reusing"
        } else {
            "simulating"
        };
        let label = if header.layers.len() > 1 {
            format!("{verb} {name}")
        } else {
            verb.into()
        };
        layer
            .context
            .monitor
            .begin(&label, Some(header.frames.into()));
        match self.pending.take() {
            Some(pending) => pending.run(layer, store, earlier, on_frame),
            None => (0..=header.frames).try_for_each(|number| {
                on_frame(number).map(|()| layer.context.monitor.reach(number.into()))
            }),
        }
    }
}

/// Each object's budget of fragments in one layer, in proportion to its pieces there. It is `None` if none has any.
pub fn fragment_budgets(built: &BuiltScene, layer: u32) -> Option<Vec<u32>> {
    let mut budgets = built.fragment_budgets.clone();
    budgets.resize(built.shot.header.objects.len(), 0);
    for (object, budget) in (0..).zip(&mut budgets).filter(|entry| *entry.1 > 0) {
        let pieces = built.model.pieces[built.model.pieces_of(object).indices()].iter();
        let originals =
            pieces.filter(|piece| piece.label.descent.is_none_or(|own| own.number == 0));
        let own = originals.clone().filter(|piece| piece.label.layer == layer);
        *budget = (*budget as usize * own.count() / originals.count().max(1)) as u32;
    }
    budgets.iter().any(|&budget| budget > 0).then_some(budgets)
}

fn excerpt_of(whole: &Shot, excerpt: &LayerModel) -> Shot {
    let model = &excerpt.model;
    let bond = |(&id, bond): (&BondId, &Bond)| {
        Some(ShotBond {
            piece: bond.piece,
            other: bond.other,
            ..*whole.bonds.get(id.index()).filter(|_| !bond.broken)?
        })
    };
    let joint = |(&id, joint): (&JointId, &Joint)| ShotJoint {
        piece: joint.piece,
        other: joint.base,
        ..whole.joints[id]
    };
    Shot {
        header: whole.header.clone(),
        pieces: model.shot_pieces(),
        bonds: Vec::from_iter(excerpt.bonds.iter().zip(&model.bonds).filter_map(bond)).into(),
        joints: excerpt
            .joints
            .iter()
            .zip(&model.joints)
            .map(joint)
            .collect(),
        attributes: Vec::new(),
    }
}
