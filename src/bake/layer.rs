//! One layer: its part of the model, the key of its inputs, and its simulation into the store.

use std::{borrow::Cow, sync::mpsc, thread};

use serde::{Serialize, Serializer};

use super::Job;
use crate::{
    cache::{Cache, FrameWriter, Key, Shot, ShotBond, ShotJoint, Store, Translation},
    check::Findings,
    error::Result,
    frame::Frame,
    material::Material,
    model::{Bond, Excerpt, Joint, Model, PieceId},
    scene::Built,
    sim::{PendingFrame, Scope, Simulation},
};

pub struct Layer<'a> {
    job: Job<'a>,
    number: u32,
    model: Cow<'a, Model>,
    shot: Shot,
    shift_bits: u8,
    pub key: Key,
}

/// A layer that is in the store, or about to be simulated into it.
pub struct Prepared<'a> {
    layer: &'a Layer<'a>,
    /// Placed elements need no simulation.
    work: Option<(Option<Simulation<'a>>, FrameWriter, Vec<String>)>,
}

/// Told each frame's number once it can be read.
type Listener<'a> = &'a mut (dyn FnMut(u32) -> Result<()> + Send);

impl<'a> Layer<'a> {
    /// `earlier` is the key of the layer before.
    pub fn new(
        job: Job<'a>,
        built: &'a Built,
        number: u32,
        earlier: Option<Key>,
        shift_bits: u8,
    ) -> Self {
        let (model, mut shot) = if built.shot.header.layers.len() == 1 {
            (Cow::Borrowed(&built.model), built.shot.clone())
        } else {
            let layers = Vec::from_iter(built.shot.pieces.iter().map(|piece| piece.layer));
            let excerpt = built.model.excerpt(number, &layers, &built.first_layers);
            let shot = excerpt_of(&built.shot, &excerpt);
            (Cow::Owned(excerpt.model), shot)
        };
        let (scene, processor) = (job.scene, job.processor);
        let solver = scene.timeline.solver(&scene.solver);
        (shot.header.fps, shot.header.frames) = (solver.fps, scene.timeline.simulated_frames());
        (shot.header.staging, shot.attributes) = Default::default();
        let machine = (
            processor.backend_name(),
            processor.adapter_name(),
            processor.driver(),
        );
        let approved = job.approved.map(|approved| approved.key(number));
        let settings = (solver, shot.header.frames, scene.strengthen, shift_bits);
        let library = serde_json::to_string(&shot.header.library).unwrap_or_default();
        let key = Key::of(&(
            Inputs(&model, &shot),
            settings,
            machine,
            earlier,
            approved,
            library,
        ));
        Self {
            job,
            number,
            model,
            shot,
            shift_bits,
            key,
        }
    }

    pub fn prepare(&'a self, store: &Store) -> Result<Prepared<'a>> {
        let Job {
            scene,
            processor,
            monitor,
            ..
        } = self.job;
        monitor.begin("preparing", None);
        if let Some((_, warnings)) = store.finished_layer(self.key) {
            warnings.iter().for_each(|warning| monitor.warn(warning));
            return Ok(Prepared {
                layer: self,
                work: None,
            });
        }
        if self.number == 0 && !self.shot.header.library.is_empty() {
            let writer = store.begin_layer(self.key, &self.shot, self.shift_bits)?;
            return Ok(Prepared {
                layer: self,
                work: Some((None, writer, Vec::new())),
            });
        }
        let solver = scene.timeline.solver(&scene.solver);
        let mut simulation =
            Simulation::new(&self.model, &self.shot.header.objects, &solver, processor)?;
        let mut warnings = simulation.warnings()?;
        warnings.extend(
            Findings::new(
                scene,
                &self.model,
                &self.shot,
                &mut simulation,
                Scope::Structures,
            )?
            .warnings(),
        );
        warnings.iter().for_each(|warning| monitor.warn(warning));
        let writer = store.begin_layer(self.key, &self.shot, self.shift_bits)?;
        Ok(Prepared {
            layer: self,
            work: Some((Some(simulation), writer, warnings)),
        })
    }

    fn simulate(
        &self,
        mut simulation: Simulation,
        writer: &mut FrameWriter,
        earlier: Option<&Cache>,
        listener: Listener,
    ) -> Result<()> {
        let translation =
            earlier.map(|earlier| (earlier, Translation::between(&earlier.shot, &self.shot)));
        let replayed = |number: u32| -> Result<Option<Frame>> {
            translation
                .as_ref()
                .map(|(layer, ids)| Ok(ids.frame(&layer.frame(number)?)))
                .transpose()
        };
        let mut write =
            |number: u32, frame: &Frame| writer.append(frame).and_then(|()| listener(number));
        let first = match self.job.approved {
            Some(approved) => {
                let (number, frame, broken) =
                    approved.replay(self.number, &self.shot, &mut write)?;
                simulation.take_up(number, &frame, &broken, replayed(number)?)?;
                number + 1
            }
            None => 0,
        };
        let frames = (first..=self.shot.header.frames).map(|number| {
            replayed(number)?
                .map(|frame| simulation.follow(frame))
                .transpose()?;
            self.job.monitor.reach(number.into());
            Ok((
                number,
                if number == 0 {
                    simulation.begin()
                } else {
                    simulation.advance()
                }?,
            ))
        });
        write_meanwhile(write, frames)
    }
}

impl Prepared<'_> {
    pub fn is_reused(&self) -> bool {
        self.work.is_none()
    }

    pub fn run(
        &mut self,
        store: &Store,
        earlier: Option<&Cache>,
        listener: Listener,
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
        layer.job.monitor.begin(&label, Some(header.frames.into()));
        let Some((simulation, mut writer, warnings)) = self.work.take() else {
            return (0..=header.frames).try_for_each(|number| {
                listener(number).map(|()| layer.job.monitor.reach(number.into()))
            });
        };
        match simulation {
            Some(simulation) => layer.simulate(simulation, &mut writer, earlier, listener)?,
            None => {
                let still = Frame::still(layer.shot.pieces.len());
                (0..=header.frames)
                    .try_for_each(|number| writer.append(&still).and_then(|()| listener(number)))?;
            }
        }
        store.finish_layer(writer, warnings)
    }
}

/// Reads back, compresses and writes each frame while the next is simulated.
fn write_meanwhile<'m>(
    mut write: impl FnMut(u32, &Frame) -> Result<()> + Send,
    frames: impl Iterator<Item = Result<(u32, PendingFrame<'m>)>>,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel::<(u32, PendingFrame)>(1);
        let writing = scope.spawn(move || {
            receiver
                .iter()
                .try_for_each(|(number, frame)| write(number, &frame.wait()?))
        });
        for frame in frames {
            // Only a writer that has failed hangs up, and its error follows.
            if sender.send(frame?).is_err() {
                break;
            }
        }
        drop(sender);
        writing
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn excerpt_of(whole: &Shot, excerpt: &Excerpt) -> Shot {
    let model = &excerpt.model;
    let bond = |(&id, bond): (&u32, &Bond)| {
        Some(ShotBond {
            piece: bond.piece,
            other: bond.other,
            ..*whole.bonds.get(id as usize).filter(|_| !bond.broken)?
        })
    };
    let joint = |(&id, joint): (&u32, &Joint)| ShotJoint {
        piece: joint.piece,
        other: joint.base,
        ..whole.joints[id as usize]
    };
    Shot {
        header: whole.header.clone(),
        pieces: excerpt
            .pieces
            .iter()
            .map(|&id| whole.pieces[id as usize])
            .collect(),
        bonds: excerpt
            .bonds
            .iter()
            .zip(&model.bonds)
            .filter_map(bond)
            .collect(),
        joints: excerpt
            .joints
            .iter()
            .zip(&model.joints)
            .map(joint)
            .collect(),
        attributes: Vec::new(),
    }
}

/// All of a model that a simulation depends on. It has no index into the scene's objects or
/// materials, which shift when a later layer gains one.
struct Inputs<'a>(&'a Model, &'a Shot);

impl Serialize for Inputs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Self(model, shot) = *self;
        let physical = |material: u32| Material {
            colour: [0.0; 3],
            ..model.materials[material as usize]
        };
        let piece = |id: PieceId| {
            let (piece, named) = (model.piece(id), &shot.pieces[id as usize]);
            let name = (&shot.header.objects[named.object as usize], named.index);
            (
                name,
                physical(piece.material),
                &piece.mass,
                &piece.shape,
                piece.fixed,
                [piece.velocity, piece.spin],
                model.cue(id),
            )
        };
        let pieces = Vec::from_iter((0..model.pieces.len() as PieceId).map(piece));
        let joints = Vec::from_iter(shot.joints.iter().map(|joint| shot.joint_name(joint)));
        let zones = Vec::from_iter(
            model
                .zones
                .iter()
                .filter(|zone| zone.action.is_some() || !zone.bonds.is_empty()),
        );
        let rigging = (
            &model.bonds,
            &model.bond_edits,
            zones,
            &model.joint_sets,
            &model.joints,
            joints,
        );
        (
            pieces,
            rigging,
            &model.direction,
            model.gravity,
            model.ground.map(physical),
        )
            .serialize(serializer)
    }
}
