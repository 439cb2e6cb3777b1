//! The particles of one frame.

use glam::{DVec3, I8Vec3, Vec3};
use rayon::prelude::*;

use super::channels::{ChannelReader, ChannelWriter, Decoded, ensure};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Particles {
    /// The point that positions are relative to.
    pub origin: DVec3,
    /// How many particles each emitter has made up to this frame.
    pub emitted: Vec<u32>,
    pub list: Vec<Particle>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    pub id: u32,
    pub position: Vec3,
    pub velocity: Vec3,
    /// The width in metres.
    pub size: f32,
    /// The time of birth, in simulated seconds.
    pub birth: f32,
    /// The age as a fraction of the lifetime, in 255ths.
    pub age: u8,
    /// The rotation: an axis of any length, and an angle in 256ths of a turn.
    pub axis: I8Vec3,
    pub angle: u8,
}

impl Particle {
    /// The low bits of an id, which count an emitter's particles. The high bits are its index.
    pub const SERIAL_BITS: u32 = 26;
    pub const MAX_EMITTERS: usize = 1 << (u32::BITS - Self::SERIAL_BITS);

    pub fn emitter(&self) -> usize {
        (self.id >> Self::SERIAL_BITS) as usize
    }

    /// The age as a fraction of the lifetime, from 0 to 1.
    pub fn normalised_age(&self) -> f32 {
        f32::from(self.age) / 255.0
    }

    /// The angle of rotation.
    pub fn radians(&self) -> f32 {
        f32::from(self.angle) / 256.0 * std::f32::consts::TAU
    }

    pub fn rotation(&self) -> glam::Quat {
        glam::Quat::from_axis_angle(self.axis.as_vec3().normalize_or(Vec3::Y), self.radians())
    }
}

impl Particles {
    pub(super) fn encode(&self) -> ChannelWriter {
        let all = || self.list.iter();
        let before = || std::iter::once(0).chain(all().map(|particle| particle.id));
        let parts: [&(dyn Fn(&mut ChannelWriter) + Sync); 4] = [
            &|file| file.put("position", all().map(|particle| particle.position)),
            &|file| file.put("velocity", all().map(|particle| particle.velocity)),
            &|file| {
                file.put(
                    "id",
                    all()
                        .zip(before())
                        .map(|(particle, before)| particle.id.wrapping_sub(before)),
                );
                file.put("birth", all().map(|particle| particle.birth));
                file.put("age", all().map(|particle| particle.age));
            },
            &|file| {
                file.put("size", all().map(|particle| particle.size));
                file.put("axis", all().map(|particle| particle.axis));
                file.put("angle", all().map(|particle| particle.angle));
            },
        ];
        let filled = |fill: &&(dyn Fn(&mut ChannelWriter) + Sync)| {
            let mut part = ChannelWriter::default();
            fill(&mut part);
            part
        };
        let mut file = ChannelWriter::default();
        file.put("origin", [self.origin]);
        file.put("born", self.emitted.iter().copied());
        parts
            .par_iter()
            .map(filled)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|part| file.append(part));
        file
    }

    pub(super) fn decode(file: &ChannelReader, emitters: usize) -> Decoded<Self> {
        let id_deltas = file.get::<u32>("id")?;
        let count = id_deltas.len();
        let (positions, velocities) = (
            file.exactly("position", count)?,
            file.exactly("velocity", count)?,
        );
        let (sizes, births) = (file.exactly("size", count)?, file.exactly("birth", count)?);
        let (ages, axes, angles) = (
            file.exactly("age", count)?,
            file.exactly("axis", count)?,
            file.exactly("angle", count)?,
        );
        let mut id = 0u32;
        let particle = |row: usize| {
            id = id.wrapping_add(id_deltas[row]);
            Particle {
                id,
                position: positions[row],
                velocity: velocities[row],
                size: sizes[row],
                birth: births[row],
                age: ages[row],
                axis: axes[row],
                angle: angles[row],
            }
        };
        let list = Vec::from_iter((0..count).map(particle));
        ensure(
            list.iter().all(|particle| particle.emitter() < emitters),
            "a particle has no emitter",
        )?;
        Ok(Self {
            origin: file.one("origin")?,
            emitted: file.exactly("born", emitters)?,
            list,
        })
    }
}
