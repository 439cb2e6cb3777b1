//! The records that the CPU's threads and `shaders/debris` both work on. The WGSL explains their
//! fields, and a test compares the two.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};

use crate::{gpu::records, model};

pub const NONE: u32 = u32::MAX;

records! {
    struct ParticleState {
        position: Vec3, size: f32, velocity: Vec3, drag: f32,
        id: u32, resting_on: u32, birth: f32, life: f32, angle: f32, spin: f32; pad 2
    }
    struct KindParameters { wind: Vec3, gravity: f32, restitution: f32, friction: f32, radius_fraction: f32; pad 1 }
    struct Conditions { gravity: Vec3, start: f32, seconds: f32, floor: f32, waves: u32, nodes: u32 }
    struct Wave { number: Vec3, phase: f32, amplitude: Vec3; pad 1 }
    struct PieceSweep {
        start: Vec3, present: u32, end: Vec3, moves: u32, start_rotation: [f32; 4], end_rotation: [f32; 4]
    }
    struct Convex { first_plane: u32, planes: u32, piece: u32, bonded: u32 }
    struct BvhNode { low: Vec3, next: u32, high: Vec3, convex: u32 }
}

impl Wave {
    pub fn new(wave: &model::Wave, origin: DVec3) -> Self {
        Self {
            number: wave.wave_vector.as_vec3(),
            phase: ((wave.phase + wave.wave_vector.dot(origin)) % std::f64::consts::TAU) as f32,
            amplitude: wave.amplitude.as_vec3(),
            ..Self::zeroed()
        }
    }
}
