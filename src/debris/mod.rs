//! Debris: particles and small bodies that breaks and impacts throw. It reads frames, and nothing
//! of the simulator. `docs/debris.md` explains it.

mod bodies;
mod device;
mod emitter;
mod events;
mod flight;
mod obstacles;
mod records;
#[cfg(test)]
mod tests;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::{
    base::error::Result,
    cache::{Particle, Particles},
    gpu::Device,
    model::{Model, Wind, frame::Frame},
};
pub use bodies::{Nursery, Spawn, outline};
use device::DeviceFlight;
pub use device::SHADERS;
pub use emitter::{Emitter, Measure};
pub use events::{Cause, Event, Watcher};
use obstacles::Obstacles;
use records::{Conditions, Flyer, Kind, NONE};

/// A particle's path is taken as straight for so many seconds at most.
const LONGEST_LEG: f64 = 0.051;

/// All particles of a shot, frame by frame.
pub struct Debris<'a> {
    emitters: &'a [Emitter],
    winds: &'a [Wind],
    gravity: DVec3,
    watcher: Watcher<'a>,
    obstacles: Obstacles,
    device: Option<DeviceFlight>,
    /// Some may be yet to be born.
    flyers: Vec<Flyer>,
    born: Vec<u32>,
}

impl<'a> Debris<'a> {
    pub fn new(
        emitters: &'a [Emitter],
        winds: &'a [Wind],
        model: &Model,
        watcher: Watcher<'a>,
        device: Option<&Device>,
    ) -> Result<Self> {
        let obstacles = Obstacles::new(model);
        let kinds = Vec::from_iter(emitters.iter().map(Emitter::kind));
        Ok(Self {
            device: device
                .map(|device| DeviceFlight::new(device, &obstacles, &kinds))
                .transpose()?,
            emitters,
            winds,
            gravity: model.gravity,
            watcher,
            obstacles,
            flyers: Vec::new(),
            born: vec![0; emitters.len()],
        })
    }

    /// From one frame to the next, whose simulated times are `span`.
    pub fn advance(&mut self, earlier: &Frame, later: &Frame, span: [f64; 2]) -> Result<()> {
        let (events, origin) = (
            self.watcher.events(earlier, later, span),
            self.obstacles.origin,
        );
        for ((number, emitter), born) in (0..).zip(self.emitters).zip(&mut self.born) {
            let flyers = emitter
                .births(&events, born)
                .into_iter()
                .map(|birth| emitter.flyer(number, &birth, origin));
            self.flyers.extend(flyers);
        }
        self.flyers
            .retain(|flyer| flyer.birth + flyer.life > span[1] as f32);
        let legs = ((span[1] - span[0]) / LONGEST_LEG).ceil().max(1.0);
        let time = |leg: f64| span[0] + (span[1] - span[0]) * (leg / legs);
        let between = |leg: f64| {
            let mut frame = later.clone();
            frame.rewind(earlier, leg / legs);
            frame
        };
        let mut from = None;
        // A time scale of 0 freezes the shot.
        if self.flyers.is_empty() || span[1] - span[0] < 1e-7 {
            return Ok(());
        }
        for leg in (1..=legs as u32).map(f64::from) {
            let to = (leg < legs).then(|| between(leg));
            self.obstacles.pose(
                from.as_ref().unwrap_or(earlier),
                to.as_ref().unwrap_or(later),
            );
            self.fly([time(leg - 1.0), time(leg)])?;
            from = to;
        }
        Ok(())
    }

    fn fly(&mut self, [start, end]: [f64; 2]) -> Result<()> {
        let waves = self
            .winds
            .iter()
            .flat_map(|wind| wind.air(start.midpoint(end)).0);
        let waves =
            Vec::from_iter(waves.map(|wave| records::Wave::new(&wave, self.obstacles.origin)));
        let conditions = Conditions {
            gravity: self.gravity.as_vec3(),
            start: start as f32,
            seconds: (end - start) as f32,
            floor: self.obstacles.floor,
            waves: waves.len() as u32,
            nodes: self.obstacles.nodes.len() as u32,
        };
        if let Some(device) = &mut self.device {
            return device.fly(&mut self.flyers, &conditions, &waves, &self.obstacles);
        }
        let kinds: Vec<Kind> = self.emitters.iter().map(Emitter::kind).collect();
        let sky = flight::Sky {
            conditions,
            waves: &waves,
            kinds: &kinds,
            obstacles: &self.obstacles,
        };
        self.flyers
            .par_iter_mut()
            .with_min_len(256)
            .for_each(|flyer| sky.fly(flyer));
        Ok(())
    }

    /// As they are at the time that it has advanced to.
    pub fn particles(&self, time: f64) -> Particles {
        let alive = self
            .flyers
            .par_iter()
            .with_min_len(4096)
            .filter(|flyer| flyer.birth <= time as f32);
        let particle = |flyer: &Flyer| {
            self.emitters[(flyer.id >> Particle::SERIAL_BITS) as usize].particle(flyer, time as f32)
        };
        Particles {
            origin: self.obstacles.origin,
            born: self.born.clone(),
            list: alive.map(particle).collect(),
        }
    }

    /// Goes on from cached particles, whose emitters have the numbers that these have.
    pub fn take_up(&mut self, particles: &Particles) {
        let shift: Vec3 = (particles.origin - self.obstacles.origin).as_vec3();
        let flyer = |particle: &Particle| Flyer {
            position: particle.position + shift,
            velocity: particle.velocity,
            birth: particle.birth,
            angle: particle.radians(),
            perch: NONE,
            ..self.emitters[particle.emitter()].blank(particle.id)
        };
        self.flyers = particles.list.iter().map(flyer).collect();
        self.born.clone_from(&particles.born);
    }
}
