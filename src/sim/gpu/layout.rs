//! The shaders' records that the host reads or writes. A test compares them with the WGSL.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{gpu::records, sim::solve::constraint::MAX_ROWS};

pub const NONE: u32 = u32::MAX;

pub const FIXED: u32 = 1;
pub const ASLEEP: u32 = 2;
pub const WATCHED: u32 = 4;
pub const CHANGED: u32 = 8;
pub const DRIVEN: u32 = 32;
pub const ABSENT: u32 = 64;
pub const REPLAYED: u32 = 128;

pub const COLOURS: usize = 32;
pub const SHARED: usize = 32;
pub const DORMANT: usize = 33;
pub const COLOUR_SLOTS: usize = 36;
pub const SMALL_COLOUR: u32 = 128;

pub const PAIR_BITS: u32 = 25;
pub const NOTED_PARTNERS: usize = 16;
pub const BURDEN_ROUNDS: u32 = 4;
pub const PACKED_ONE: f32 = 1_048_575.0;
pub const ROUGH_ONE: f32 = 511.0;
pub const LOAD_UNITS: f64 = 16_777_216.0;

records! {
    struct World {
        gravity: Vec3, step: f32, up: Vec3, substep: f32,
        ground_height: f32, margin: f32, impact_speed: f32, still_distance: f32,
        bias_rate: f32, give: f32, push_speed: f32,
        ground_hull: u32, ground_body: u32, pair_capacity: u32, contact_capacity: u32,
        length: f32, excluded_count: u32; pad 3
    }
    struct Hull {
        centre: Vec3, radius: f32, extent: Vec3, rounding: f32,
        first_vertex: u32, vertex_count: u32, first_face: u32, face_count: u32,
        piece: u32, piece_mass: f32, friction: f32, restitution: f32
    }
    struct Body {
        position: Vec3, flags: u32, rotation: [f32; 4],
        velocity: Vec3, mass: f32, spin: Vec3, passes_through: u32,
        rest_centre: Vec3, still_time: f32, principal_axes: [f32; 4],
        principal_inertia: Vec3, island: u32,
        shift: Vec3, burden: f32, turn: Vec3, solver_mass: f32
    }
    struct BodyMotion {
        position: Vec3, flags: u32, rotation: [f32; 4], velocity: [f32; 4], spin: [f32; 4]
    }
    struct Counters {
        pairs: u32, contacts: u32, renewals: u32, searches: u32, listed: u32, coloured: u32,
        reports: u32, any_awake: u32, colour_starts: [u32; COLOUR_SLOTS]
    }
    struct Report {
        point: Vec3, gap: f32, normal: Vec3, closing_speed: f32,
        a: u32, b: u32, impulse: f32; pad 1
    }
    struct Joint {
        arm_a: Vec3, body_a: u32, arm_b: Vec3, body_b: u32, frame_a: [f32; 4], frame_b: [f32; 4],
        shares: Vec2, row_count: u32, serial: u32, rows: [[f32; 4]; MAX_ROWS]
    }
    struct JointState {
        force: Vec3, distance: f32, torque: Vec3, angle: f32, point: Vec3, serial: u32
    }
    struct Drive { force: Vec3, body: u32, torque: Vec3; pad 1 }
    struct PieceLoad { largest: f32, total_low: u32, total_high: u32 }
}

/// How many of each the buffers have room for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Capacity {
    pub pairs: u32,
    pub contacts: u32,
    pub reports: u32,
}
