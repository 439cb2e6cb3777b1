//! Debris that becomes rigid bodies. Each flies ballistically from its event until it is clear of
//! the cached pieces, since two kinematic pieces would crush it.

use glam::{DQuat, DVec3};

use super::{
    emitter::{Emission, Emitter},
    events::Event,
    obstacles::Obstacles,
};
use crate::{
    base::math::Random,
    model::{Model, ParticleKind, PieceId, frame::Frame},
};

/// A body that is not clear within this time is never spawned.
const MAX_WAIT_SECONDS: f64 = 0.5;

pub struct Spawn {
    /// The piece that the body came from.
    pub source: PieceId,
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
    pub angular_velocity: DVec3,
    /// The hull's vertices, relative to `position`.
    pub vertices: Vec<DVec3>,
}

/// Turns one emitter's emissions into rigid bodies.
pub struct Spawner<'a> {
    emitter: &'a Emitter,
    gravity: DVec3,
    obstacles: Obstacles,
    emitted: u32,
    waiting: Vec<Emission>,
    pub spawns: Vec<Spawn>,
}

/// The vertices of a grain that is about 1 unit wide.
pub fn grain_vertices(grain: ParticleKind, random: &mut Random) -> Vec<DVec3> {
    let around = |count: u32, random: &mut Random| {
        let corner = |index: u32| {
            let angle =
                std::f64::consts::TAU * (f64::from(index) + 0.5 * random.unit()) / f64::from(count);
            DVec3::new(angle.cos(), 0.0, angle.sin()) * (0.35 + 0.2 * random.unit())
        };
        Vec::from_iter((0..count).map(corner))
    };
    match grain {
        ParticleKind::Shards => around(3, random)
            .into_iter()
            .flat_map(|at| [-0.04, 0.04].map(|y| at.with_y(y)))
            .collect(),
        _ => {
            let tips = [-0.3, 0.3].map(|y| random.direction() * 0.15 + DVec3::Y * y);
            around(5, random).into_iter().chain(tips).collect()
        }
    }
}

impl<'a> Spawner<'a> {
    pub fn new(emitter: &'a Emitter, model: &Model) -> Self {
        let (gravity, obstacles) = (model.gravity, Obstacles::new(model));
        Self {
            emitter,
            gravity,
            obstacles,
            emitted: 0,
            waiting: Vec::new(),
            spawns: Vec::new(),
        }
    }

    /// Spawns the bodies that have come clear. Call it with each frame in turn, and the events
    /// since the frame before.
    pub fn advance(&mut self, events: &[Event], frame: &Frame, time: f64) {
        self.waiting
            .append(&mut self.emitter.emissions(events, &mut self.emitted));
        if !self.waiting.is_empty() {
            self.obstacles.set_motion(frame, frame);
        }
        self.waiting.retain(|birth| {
            let (age, size) = (
                (time - birth.time).max(0.0),
                self.emitter.initial_state(birth.serial).size,
            );
            let position = birth.position + (birth.velocity + self.gravity * (age / 2.0)) * age;
            if !self.obstacles.is_clear(position, 0.4 * size) {
                return age < MAX_WAIT_SECONDS;
            }
            let mut random = self.emitter.random(birth.serial, 2);
            let rotation = DQuat::from_scaled_axis(random.direction() * 2.0);
            let corners = grain_vertices(self.emitter.appearance.kind, &mut random).into_iter();
            self.spawns.push(Spawn {
                source: birth.piece,
                time,
                position,
                velocity: birth.velocity + self.gravity * age,
                angular_velocity: random.direction() * (self.emitter.angular_speed * random.unit()),
                vertices: corners
                    .map(|corner| rotation * corner * f64::from(size))
                    .collect(),
            });
            false
        });
    }
}
