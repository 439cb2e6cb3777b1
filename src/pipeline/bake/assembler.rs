//! Assembles the shot's frames from simulated ones: composited, retimed, moved with the ground, and
//! with their debris.

use std::time::{Duration, Instant};

use glam::DVec3;

use super::{ApprovedFrames, BakeContext, Baked, composite::Compositor};
use crate::{
    base::error::Result,
    cache::{Cache, IdMap, StoreKey, StoredLayer, Writer},
    debris::{Debris, EventDetector},
    mesh::Surface,
    model::{
        Shake,
        frame::{Frame, PieceImpulse},
    },
    scene::BuiltScene,
    sim::Processor,
};

pub struct FrameAssembler<'a> {
    context: BakeContext<'a>,
    built: &'a BuiltScene,
    writer: Writer,
    /// The only layer, if its frames are the shot's as they are.
    passthrough: Option<&'a Cache>,
    composite: Compositor<'a>,
    /// The last two simulated frames. The later holds all events that are yet to be written.
    simulated: [Frame; 2],
    next: u32,
    last_written: Frame,
    kept: Option<(&'a ApprovedFrames, IdMap)>,
    /// The offset that keeps the ground's motion continuous after the approved frames.
    ground_offset: DVec3,
    debris: Option<Debris<'a>>,
    debris_time: Duration,
}

impl<'a> FrameAssembler<'a> {
    /// Without `surfaces` there is no debris.
    pub fn new(
        context: BakeContext<'a>,
        built: &'a BuiltScene,
        surfaces: Option<&'a [Surface]>,
        layers: Vec<&'a StoredLayer>,
        writer: Writer,
    ) -> Result<Self> {
        let is_plain = context.scene.timeline.is_real_time()
            && built.model.direction.shakes.is_empty()
            && context.approved().is_none();
        let device = match context.processor {
            Processor::Gpu(device) => Some(device),
            Processor::Cpu => None,
        };
        let passthrough = layers
            .first()
            .map(|layer| &layer.cache)
            .filter(|layer| is_plain && layers.len() == 1 && !layer.shot.has_spares());
        let debris = |surfaces| {
            Debris::new(
                &built.emitters,
                &built.winds,
                &built.model,
                EventDetector::new(&built.shot, surfaces),
                device,
            )
        };
        Ok(Self {
            context,
            built,
            writer,
            passthrough,
            composite: Compositor::new(
                &built.shot,
                if passthrough.is_some() { &[] } else { &layers },
            ),
            simulated: Default::default(),
            next: 0,
            last_written: Frame::default(),
            kept: context
                .approved()
                .map(|approved| (approved, IdMap::between(&approved.cache.shot, &built.shot))),
            ground_offset: DVec3::ZERO,
            debris: surfaces.map(debris).transpose()?,
            debris_time: Duration::ZERO,
        })
    }

    /// Takes in a simulated frame, and writes every frame of the shot that needs no later one.
    pub fn push(&mut self, number: u32) -> Result<()> {
        if let Some(layer) = self.passthrough {
            if self.debris.is_some() {
                self.advance_debris(number, layer.frame(number)?)?;
            }
            return self.writer.link_frame(layer);
        }
        let mut frame = self.composite.frame(number)?;
        let earlier = &mut self.simulated[1];
        frame.breaks.splice(0..0, earlier.breaks.drain(..));
        frame
            .impulses
            .iter_mut()
            .zip(&earlier.impulses)
            .for_each(|(sum, earlier)| sum.add(*earlier));
        self.simulated = [std::mem::take(earlier), frame];
        while self.next <= self.context.scene.frames {
            let (needed, weight) = self.context.scene.timeline.source_of(self.next);
            if needed > number {
                break;
            }
            let frame = self.retimed(weight)?;
            if self.debris.is_some() {
                self.advance_debris(self.next, frame.clone())?;
            }
            self.writer.append(&frame)?;
            self.next += 1;
        }
        Ok(())
    }

    /// The shot's next frame, which lies `weight` of the way to the later simulated frame.
    fn retimed(&mut self, weight: f64) -> Result<Frame> {
        let [earlier, later] = &mut self.simulated;
        let mut frame = later.clone();
        later.breaks.clear();
        later.impulses.fill(PieceImpulse::default());
        if weight < 1.0 {
            frame.rewind(earlier, weight);
        }
        let shakes = &self.built.model.direction.shakes;
        let time = self.time(self.next);
        if let Some((approved, ids)) = self.kept.as_ref().filter(|kept| self.next <= kept.0.frame) {
            let kept = ids.frame(&approved.cache.frame(self.next)?);
            self.ground_offset = kept.ground - Shake::ground(shakes, time)[0];
            return Ok(kept);
        }
        let ground = |time: f64| {
            let [translation, velocity] = Shake::ground(shakes, time);
            (translation + self.ground_offset, velocity)
        };
        let (translation, velocity) = ground(time);
        frame.ground = translation;
        for cluster in &mut frame.clusters {
            cluster.motion.position += translation;
            cluster.motion.velocity += velocity;
        }
        for event in &mut frame.breaks {
            let (translation, velocity) = ground(event.time);
            event.position += translation;
            event.velocity += velocity.as_vec3();
        }
        Ok(frame)
    }

    fn time(&self, number: u32) -> f64 {
        self.built.shot.header.time_of(number)
    }

    fn advance_debris(&mut self, number: u32, frame: Frame) -> Result<()> {
        let (started, span) = (
            Instant::now(),
            [self.time(number.saturating_sub(1)), self.time(number)],
        );
        let Some(debris) = &mut self.debris else {
            return Ok(());
        };
        let particles = match self
            .context
            .approved()
            .filter(|approved| number <= approved.frame)
        {
            Some(approved) => {
                let particles = approved.particles(number, &self.built.shot)?;
                if number == approved.frame {
                    debris.resume_from(&particles);
                }
                particles
            }
            None => {
                if number > 0 {
                    debris.advance(&self.last_written, &frame, span)?;
                }
                debris.particles(span[1])
            }
        };
        self.last_written = frame;
        self.writer.put_particles(&particles)?;
        self.debris_time += started.elapsed();
        Ok(())
    }

    pub fn discard(self) {
        self.writer.discard();
    }

    pub fn finish(self, keys: &[StoreKey]) -> Result<Baked> {
        Ok(Baked {
            summary: self.writer.finish_keeping(keys)?,
            debris_time: self.debris_time,
        })
    }
}
