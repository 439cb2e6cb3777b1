//! Emitters: how many particles an event makes, and their initial state.

use std::f64::consts::{PI, TAU};

use bytemuck::Zeroable;
use glam::DVec3;

use super::{
    events::{Cause, Event},
    records::{KindParameters, NONE, ParticleState},
};
use crate::{
    base::math::Random,
    cache::Particle,
    model::{ParticleKind, PieceId, ShotEmitter},
};

/// A dust puff's collision radius, as a fraction of its width.
const DUST_RADIUS_PER_WIDTH: f32 = 0.1;

#[derive(Clone, Debug)]
pub struct Emitter {
    pub appearance: ShotEmitter,
    pub causes: Vec<Cause>,
    /// The pieces whose events emit, in ascending order.
    pub pieces: Vec<PieceId>,
    /// The smallest impulse at which an impact emits.
    pub impulse: (ImpulseMeasure, f64),
    /// Particles per square metre of broken bond, per kilojoule of impact, and per broken joint.
    pub per_area: f64,
    pub per_energy: f64,
    pub per_joint: f64,
    pub max_count: u32,
    /// Sizes follow a truncated power law: the number wider than `s` is proportional to
    /// `s^-size_power`.
    pub size: [f64; 2],
    pub size_power: f64,
    /// The growth of a particle's size, in metres per second.
    pub growth: f64,
    pub speed: f64,
    /// The greatest angular speed, in radians per second.
    pub angular_speed: f64,
    /// The linear drag rate of the smallest particle, per second. Larger ones have less.
    pub drag: f64,
    pub gravity: f64,
    pub wind: DVec3,
    pub lifetime: [f64; 2],
    pub restitution: f64,
    pub friction: f64,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImpulseMeasure {
    Max,
    Total,
}

pub struct Emission {
    pub serial: u32,
    pub piece: PieceId,
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
}

impl Emitter {
    /// The emissions that the events cause. `emitted` is the emitter's running total.
    pub(super) fn emissions(&self, events: &[Event], emitted: &mut u32) -> Vec<Emission> {
        let mut emissions = Vec::new();
        for event in events
            .iter()
            .filter(|event| event.time >= 0.0 && self.causes.contains(&event.cause))
        {
            let mut pieces = std::iter::once(event.piece).chain(event.other);
            let Some(piece) = pieces.find(|piece| self.pieces.binary_search(piece).is_ok()) else {
                continue;
            };
            // The seed comes from position and time, since ids shift when other objects are added.
            let place = event.position.extend(event.time).to_array();
            let mut random = Random::new(place.iter().fold(self.seed, |seed, part| {
                Random::new(seed).next_u64() ^ part.to_bits()
            }));
            let count = ((self.expected_count(event) + random.unit()) as u32)
                .min(self.max_count.saturating_sub(*emitted));
            let (across, along) = event.normal.normalize_or(DVec3::Y).any_orthonormal_pair();
            for serial in *emitted..*emitted + count {
                let (radius, angle) = (
                    (event.area / PI * random.unit()).sqrt(),
                    TAU * random.unit(),
                );
                let mut scatter = random.direction() * (self.speed * random.unit().sqrt());
                if event.cause == Cause::Impact && scatter.dot(event.normal) < 0.0 {
                    scatter = scatter.reflect(event.normal);
                }
                emissions.push(Emission {
                    serial,
                    piece,
                    time: event.time,
                    position: event.position
                        + (across * angle.cos() + along * angle.sin()) * radius,
                    velocity: event.velocity + scatter,
                });
            }
            *emitted += count;
        }
        emissions
    }

    fn expected_count(&self, event: &Event) -> f64 {
        let impulse = if self.impulse.0 == ImpulseMeasure::Max {
            event.impulse.max
        } else {
            event.impulse.total
        };
        match event.cause {
            Cause::Bond => self.per_area * event.area,
            Cause::Joint => self.per_joint,
            Cause::Impact if f64::from(impulse) < self.impulse.1 => 0.0,
            Cause::Impact => self.per_energy * event.energy / 1e3,
        }
    }

    /// A random stream that depends only on the seed, the particle's serial number and `purpose`.
    pub(super) fn random(&self, id: u32, purpose: u64) -> Random {
        let serial = id & ((1 << Particle::SERIAL_BITS) - 1);
        Random::new(Random::new(self.seed ^ (u64::from(serial) << 2 | purpose)).next_u64())
    }

    /// The part of a particle's initial state that does not depend on its event.
    pub(super) fn initial_state(&self, id: u32) -> ParticleState {
        let mut random = self.random(id, 0);
        let [smallest, most] = self.size;
        let rarest = (smallest / most).powf(self.size_power);
        let size = smallest * (1.0 - random.unit() * (1.0 - rarest)).powf(-self.size_power.recip());
        ParticleState {
            id,
            size: size as f32,
            drag: (self.drag * smallest / size) as f32,
            spin: (self.angular_speed * (0.3 + 0.7 * random.unit())) as f32,
            angle: (TAU * random.unit()) as f32,
            life: (self.lifetime[0] + (self.lifetime[1] - self.lifetime[0]) * random.unit()) as f32,
            resting_on: NONE,
            ..ParticleState::zeroed()
        }
    }

    pub(super) fn state(&self, number: u32, birth: &Emission, origin: DVec3) -> ParticleState {
        ParticleState {
            position: (birth.position - origin).as_vec3(),
            velocity: birth.velocity.as_vec3(),
            birth: birth.time as f32,
            ..self.initial_state(number << Particle::SERIAL_BITS | birth.serial)
        }
    }

    pub(super) fn kind(&self) -> KindParameters {
        KindParameters {
            wind: self.wind.as_vec3(),
            gravity: self.gravity as f32,
            restitution: self.restitution as f32,
            friction: self.friction as f32,
            radius_fraction: if self.appearance.kind == ParticleKind::Dust {
                DUST_RADIUS_PER_WIDTH
            } else {
                0.25
            },
            ..KindParameters::zeroed()
        }
    }

    pub(super) fn particle(&self, state: &ParticleState, time: f32) -> Particle {
        let (age, size) = (
            time - state.birth,
            state.size + self.growth as f32 * (time - state.birth),
        );
        let [x, y, z, ..] = self
            .random(state.id, 1)
            .next_u64()
            .to_le_bytes()
            .map(|byte| byte as i8);
        Particle {
            id: state.id,
            position: state.position,
            velocity: state.velocity,
            // Three digits are plenty, and the rest would not compress.
            size: f32::from_bits(size.to_bits() & !0xffff),
            birth: state.birth,
            age: (255.0 * age / state.life) as u8,
            axis: [x, y, z].into(),
            angle: (state.angle / std::f32::consts::TAU * 256.0).round() as u32 as u8,
        }
    }
}
