//! From simulated frames to those of the shot: added up, retimed, shaken and with their debris.

use std::time::{Duration, Instant};

use glam::DVec3;

use super::{Approved, Baked, Job, composite::Composite};
use crate::{
    base::error::Result,
    cache::{Cache, Key, Translation, Writer},
    debris::{Debris, Watcher},
    mesh::Surface,
    model::{
        Shake,
        frame::{Frame, PieceImpulse},
    },
    scene::Built,
    sim::Processor,
};

pub struct Publisher<'a> {
    job: Job<'a>,
    built: &'a Built,
    writer: Writer,
    /// The one layer, where its frames are the shot's as they are.
    whole: Option<&'a Cache>,
    composite: Composite<'a>,
    /// The last two simulated frames. The later has all events that are yet to be published.
    simulated: [Frame; 2],
    next: u32,
    published: Frame,
    kept: Option<(&'a Approved, Translation)>,
    /// By how much the ground lay elsewhere in the approved frames.
    ground_offset: DVec3,
    debris: Option<Debris<'a>>,
    debris_time: Duration,
}

impl<'a> Publisher<'a> {
    pub fn new(
        job: Job<'a>,
        built: &'a Built,
        surfaces: &'a [Surface],
        layers: Vec<&'a Cache>,
        writer: Writer,
    ) -> Result<Self> {
        let is_plain = job.scene.timeline.is_plain()
            && built.model.direction.shakes.is_empty()
            && job.approved().is_none();
        let device = match job.processor {
            Processor::Gpu(device) => Some(device),
            Processor::Cpu => None,
        };
        let whole = layers
            .first()
            .copied()
            .filter(|_| is_plain && layers.len() == 1);
        let debris = || {
            Debris::new(
                &built.emitters,
                &built.winds,
                &built.model,
                Watcher::new(&built.shot, surfaces),
                device,
            )
        };
        Ok(Self {
            job,
            built,
            writer,
            whole,
            composite: Composite::new(&built.shot, if whole.is_some() { &[] } else { &layers }),
            simulated: Default::default(),
            next: 0,
            published: Frame::default(),
            kept: job.approved().map(|approved| {
                (
                    approved,
                    Translation::between(&approved.cache.shot, &built.shot),
                )
            }),
            ground_offset: DVec3::ZERO,
            debris: (!built.emitters.is_empty()).then(debris).transpose()?,
            debris_time: Duration::ZERO,
        })
    }

    /// Publishes all that needs no later simulated frame than this.
    pub fn offer(&mut self, number: u32) -> Result<()> {
        if let Some(layer) = self.whole {
            if self.debris.is_some() {
                self.throw_debris(number, layer.frame(number)?)?;
            }
            return self.writer.adopt(layer);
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
        while self.next <= self.job.scene.frames {
            let (needed, share) = self.job.scene.timeline.source_of(self.next);
            if needed > number {
                break;
            }
            let frame = self.retimed(share)?;
            if self.debris.is_some() {
                self.throw_debris(self.next, frame.clone())?;
            }
            self.writer.append(&frame)?;
            self.next += 1;
        }
        Ok(())
    }

    /// The next frame, which lies `share` of the way to the later simulated one.
    fn retimed(&mut self, share: f64) -> Result<Frame> {
        let [earlier, later] = &mut self.simulated;
        let mut frame = later.clone();
        later.breaks.clear();
        later.impulses.fill(PieceImpulse::default());
        if share < 1.0 {
            frame.rewind(earlier, share);
        }
        let shakes = &self.built.model.direction.shakes;
        let time = self.time(self.next);
        if let Some((approved, ids)) = self.kept.as_ref().filter(|kept| self.next <= kept.0.frame) {
            let kept = ids.frame(&approved.cache.frame(self.next)?);
            self.ground_offset = kept.ground - Shake::ground(shakes, time)[0];
            return Ok(kept);
        }
        let ground = |time: f64| {
            let [shift, velocity] = Shake::ground(shakes, time);
            (shift + self.ground_offset, velocity)
        };
        let (shift, velocity) = ground(time);
        frame.ground = shift;
        for cluster in &mut frame.clusters {
            cluster.motion.position += shift;
            cluster.motion.velocity += velocity;
        }
        for event in &mut frame.breaks {
            let (shift, velocity) = ground(event.time);
            event.position += shift;
            event.velocity += velocity.as_vec3();
        }
        Ok(frame)
    }

    fn time(&self, number: u32) -> f64 {
        self.built.shot.header.time_of(number)
    }

    fn throw_debris(&mut self, number: u32, frame: Frame) -> Result<()> {
        let (started, span) = (
            Instant::now(),
            [self.time(number.saturating_sub(1)), self.time(number)],
        );
        let Some(debris) = &mut self.debris else {
            return Ok(());
        };
        let particles = match self
            .job
            .approved()
            .filter(|approved| number <= approved.frame)
        {
            Some(approved) => {
                let particles = approved.particles(number, &self.built.shot)?;
                if number == approved.frame {
                    debris.take_up(&particles);
                }
                particles
            }
            None => {
                if number > 0 {
                    debris.advance(&self.published, &frame, span)?;
                }
                debris.particles(span[1])
            }
        };
        self.published = frame;
        self.writer.put_particles(&particles)?;
        self.debris_time += started.elapsed();
        Ok(())
    }

    pub fn finish(self, keys: &[Key]) -> Result<Baked> {
        Ok(Baked {
            summary: self.writer.finish_keeping(keys)?,
            debris_time: self.debris_time,
        })
    }
}
