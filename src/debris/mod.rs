//! Debris: particles and small bodies that breaks and impacts throw. It reads frames, and nothing
//! of the simulator. `docs/debris.md` explains it.

mod device;
mod emitter;
mod events;
mod flight;
mod obstacles;
mod records;
mod spawner;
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
use device::DeviceFlight;
pub use device::SHADERS;
pub use emitter::{Emitter, ImpulseMeasure};
pub use events::{Cause, Event, EventDetector};
use obstacles::Obstacles;
use records::{Conditions, KindParameters, NONE, ParticleState};
pub use spawner::{Spawn, Spawner, grain_vertices};

/// The longest time over which a particle's path is taken as straight.
const MAX_SUBSTEP_SECONDS: f64 = 0.051;

/// All particles of a shot, frame by frame.
pub struct Debris<'a> {
    emitters: &'a [Emitter],
    winds: &'a [Wind],
    gravity: DVec3,
    detector: EventDetector<'a>,
    obstacles: Obstacles,
    device: Option<DeviceFlight>,
    /// The live particles, including some whose birth time is still to come.
    states: Vec<ParticleState>,
    emitted: Vec<u32>,
}

impl<'a> Debris<'a> {
    pub fn new(
        emitters: &'a [Emitter],
        winds: &'a [Wind],
        model: &Model,
        detector: EventDetector<'a>,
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
            detector,
            obstacles,
            states: Vec::new(),
            emitted: vec![0; emitters.len()],
        })
    }

    /// Advances from one frame to the next. `span` has their simulated times.
    pub fn advance(&mut self, earlier: &Frame, later: &Frame, span: [f64; 2]) -> Result<()> {
        let (events, origin) = (
            self.detector.events(earlier, later, span),
            self.obstacles.origin,
        );
        for ((number, emitter), born) in (0..).zip(self.emitters).zip(&mut self.emitted) {
            let states = emitter
                .emissions(&events, born)
                .into_iter()
                .map(|birth| emitter.state(number, &birth, origin));
            self.states.extend(states);
        }
        self.states
            .retain(|state| state.birth + state.life > span[1] as f32);
        let substeps = ((span[1] - span[0]) / MAX_SUBSTEP_SECONDS).ceil().max(1.0);
        let time = |substep: f64| span[0] + (span[1] - span[0]) * (substep / substeps);
        let between = |substep: f64| {
            let mut frame = later.clone();
            frame.rewind(earlier, substep / substeps);
            frame
        };
        let mut from = None;
        // A time scale of 0 freezes the shot.
        if self.states.is_empty() || span[1] - span[0] < 1e-7 {
            return Ok(());
        }
        for substep in (1..=substeps as u32).map(f64::from) {
            let to = (substep < substeps).then(|| between(substep));
            self.obstacles.set_motion(
                from.as_ref().unwrap_or(earlier),
                to.as_ref().unwrap_or(later),
            );
            self.integrate([time(substep - 1.0), time(substep)])?;
            from = to;
        }
        Ok(())
    }

    fn integrate(&mut self, [start, end]: [f64; 2]) -> Result<()> {
        let waves = self
            .winds
            .iter()
            .flat_map(|wind| wind.field_at(start.midpoint(end)).0);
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
            return device.fly(&mut self.states, &conditions, &waves, &self.obstacles);
        }
        let kinds: Vec<KindParameters> = self.emitters.iter().map(Emitter::kind).collect();
        let environment = flight::Environment {
            conditions,
            waves: &waves,
            kinds: &kinds,
            obstacles: &self.obstacles,
        };
        self.states
            .par_iter_mut()
            .with_min_len(256)
            .for_each(|state| environment.integrate(state));
        Ok(())
    }

    /// The particles at `time`, which must be the end of the last `advance`.
    pub fn particles(&self, time: f64) -> Particles {
        let alive = self
            .states
            .par_iter()
            .with_min_len(4096)
            .filter(|state| state.birth <= time as f32);
        let particle = |state: &ParticleState| {
            self.emitters[(state.id >> Particle::SERIAL_BITS) as usize].particle(state, time as f32)
        };
        Particles {
            origin: self.obstacles.origin,
            emitted: self.emitted.clone(),
            list: alive.map(particle).collect(),
        }
    }

    /// Resumes from cached particles, which must number their emitters in the same way.
    pub fn resume_from(&mut self, particles: &Particles) {
        let translation: Vec3 = (particles.origin - self.obstacles.origin).as_vec3();
        let state = |particle: &Particle| ParticleState {
            position: particle.position + translation,
            velocity: particle.velocity,
            birth: particle.birth,
            angle: particle.radians(),
            resting_on: NONE,
            ..self.emitters[particle.emitter()].initial_state(particle.id)
        };
        self.states = particles.list.iter().map(state).collect();
        self.emitted.clone_from(&particles.emitted);
    }
}
