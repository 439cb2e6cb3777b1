//! Simulates a layer into the store, and writes checkpoints on the way.

use std::{
    cell::Cell,
    collections::BTreeSet,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use super::layer::{FrameCallback, Layer};
use crate::{
    base::{error::Result, interrupt},
    cache::{Checkpoint, FrameWriter, IdMap, Store, StoredLayer},
    model::frame::Frame,
    sim::{PendingFrame, Simulation},
};

/// The most wall time between checkpoints, however few frames that is.
const MAX_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(600);

pub struct LayerRun<'a> {
    /// `None` for a layer of instances, which only play back.
    pub simulation: Option<Simulation<'a>>,
    pub writer: FrameWriter,
    pub warnings: Vec<String>,
    /// The checkpoint to resume from.
    pub checkpoint: Option<Checkpoint>,
}

/// A frame's number, the frame, and the simulation's state if a checkpoint is due.
type Simulated<'m> = (u32, PendingFrame<'m>, Option<Vec<u8>>);

impl LayerRun<'_> {
    pub fn run(
        self,
        layer: &Layer,
        store: &Store,
        earlier: Option<&StoredLayer>,
        on_frame: FrameCallback,
    ) -> Result<()> {
        let (
            Self {
                simulation,
                mut writer,
                warnings,
                checkpoint,
            },
            last,
        ) = (self, layer.shot.header.frames);
        let Some(mut simulation) = simulation else {
            let still = Frame::at_rest(layer.shot.pieces.len());
            (0..=last)
                .try_for_each(|number| writer.append(&still).and_then(|()| on_frame(number)))?;
            return store.finish_layer(writer, warnings);
        };
        let id_map = earlier.map(|earlier| (earlier, IdMap::between(earlier.shot(), &layer.shot)));
        let replayed = |number: u32| -> Result<Option<Frame>> {
            id_map
                .as_ref()
                .map(|(layer, ids)| Ok(ids.frame(&layer.frame(number)?)))
                .transpose()
        };
        let first = match (checkpoint, layer.context.approved()) {
            (Some(checkpoint), _) => {
                (0..=checkpoint.frame()).try_for_each(&mut *on_frame)?;
                simulation.resume(&checkpoint.simulation, replayed(checkpoint.frame())?)?;
                checkpoint.frame() + 1
            }
            (None, Some(approved)) => {
                let mut broken = BTreeSet::new();
                let mut write = |number: u32, frame: &Frame| {
                    simulation.retrace(frame, &mut broken)?;
                    writer.append(frame).and_then(|()| on_frame(number))
                };
                let (number, frame) = approved.replay(layer.number, &layer.shot, &mut write)?;
                simulation.restart_from(number, &frame, &broken, replayed(number)?)?;
                number + 1
            }
            (None, None) => 0,
        };
        let (mut is_due, mut unsynced) = (checkpoint_schedule(layer), 0);
        // A signal waits for the frame under way, which then gets a checkpoint and is the last.
        let deferral = interrupt::defer();
        let is_stopped = &Cell::new(false);
        // The frames own the simulation, so that the writer hears of its end, however that comes.
        let frames = (first..=last)
            .take_while(|_| !is_stopped.get())
            .map(move |number| {
                replayed(number)?
                    .map(|frame| simulation.follow(frame))
                    .transpose()?;
                layer.context.monitor.reach(number.into());
                let frame = match number {
                    0 => simulation.begin(),
                    _ if number == last => simulation.advance(),
                    _ => simulation.advance_ahead(),
                }?;
                is_stopped.set(interrupt::is_requested());
                let is_saved = is_due(number) || is_stopped.get() && number > 0;
                Ok((
                    number,
                    frame,
                    is_saved.then(|| simulation.save()).transpose()?,
                ))
            });
        let write = |(number, frame, saved): Simulated| {
            writer.append(&frame.wait()?)?;
            if let Some(saved) = saved {
                let checkpoint = Checkpoint::new(layer.keys.full, &writer, &warnings, saved);
                store.put_checkpoint(
                    layer.keys.prefix,
                    &checkpoint,
                    std::mem::replace(&mut unsynced, number),
                )?;
            }
            on_frame(number)
        };
        write_pipelined(write, frames)?;
        if is_stopped.get() {
            layer
                .context
                .monitor
                .warn("stopped by a signal; --resume goes on from the last frame");
            interrupt::exit();
        }
        drop(deferral);
        store.finish_layer(writer, warnings)?;
        // A checkpoint has a state for each instanced piece, and instances should take almost no
        // space.
        if layer.is_mostly_placed() {
            store.remove_checkpoint(layer.keys.prefix);
        }
        Ok(())
    }
}

/// A predicate for whether each simulated frame in turn gets a checkpoint. The last does, so that
/// the shot can be extended.
fn checkpoint_schedule(layer: &Layer) -> impl FnMut(u32) -> bool {
    let (scene, every) = (layer.context.scene, layer.context.options.checkpoint_every);
    let frames = (0..scene.frames)
        .step_by(every.max(1) as usize)
        .chain([scene.frames]);
    let (due, mut saved) = (
        BTreeSet::from_iter(frames.map(|frame| scene.timeline.source_of(frame).0)),
        Instant::now(),
    );
    move |number| {
        let is_due = every > 0
            && number > 0
            && (due.contains(&number) || saved.elapsed() > MAX_CHECKPOINT_INTERVAL);
        if is_due {
            saved = Instant::now();
        }
        is_due
    }
}

/// Reads back, compresses and writes each frame while the next is simulated.
fn write_pipelined<'m>(
    write: impl FnMut(Simulated<'m>) -> Result<()> + Send,
    frames: impl Iterator<Item = Result<Simulated<'m>>>,
) -> Result<()> {
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(1);
        let writing = scope.spawn(move || receiver.iter().try_for_each(write));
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
