//! The shaders' records and constants, as the host sees them. The WGSL explains them, and tests
//! compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{
    gpu::{opaque_records, records},
    sim::solve::constraint::MAX_ROWS,
};

pub const NONE: u32 = u32::MAX;

// The bits of `Body::flags`.
pub const STATIC: u32 = 1;
pub const ASLEEP: u32 = 2;
pub const REPORTS_IMPACTS: u32 = 4;
pub const DIRTY: u32 = 8;
pub const KINEMATIC: u32 = 32;
pub const ABSENT: u32 = 64;
pub const REPLAYED: u32 = 128;

pub const COLOURS: usize = 32;
pub const OVERFLOW: usize = 32;
pub const SLEEPING: usize = 33;
pub const COLOUR_SLOTS: usize = 36;
pub const MAX_SMALL_COLOUR_SIZE: u32 = 128;

pub const PAIR_BITS: u32 = 25;
pub const CACHED_PARTNERS: usize = 16;
pub const MASS_SCALING_ROUNDS: u32 = 4;
pub const PACKED_ONE: f32 = 1_048_575.0;
pub const COARSE_ONE: f32 = 511.0;
pub const IMPULSE_UNITS: f64 = 16_777_216.0;

records! {
    struct World {
        gravity: Vec3, step: f32, up: Vec3, substep: f32,
        ground_height: f32, margin: f32, impact_speed: f32, sleep_distance: f32,
        bias_rate: f32, impulse_scale: f32, max_push_speed: f32,
        ground_hull: u32, ground_body: u32, pair_capacity: u32, contact_capacity: u32,
        length_scale: f32, excluded_count: u32; pad 3
    }
    struct Hull {
        centre: Vec3, radius: f32, half_extent: Vec3, convex_radius: f32,
        first_vertex: u32, vertex_count: u32, first_face: u32, face_count: u32,
        piece: u32, piece_mass: f32, friction: f32, restitution: f32
    }
    struct Body {
        position: Vec3, flags: u32, rotation: [f32; 4],
        velocity: Vec3, mass: f32, angular_velocity: Vec3, ignored_body: u32,
        rest_centre: Vec3, sleep_time: f32, principal_axes: [f32; 4],
        principal_inertia: Vec3, island: u32,
        sleep_translation: Vec3, supported_mass: f32, sleep_rotation: Vec3, solver_mass: f32
    }
    struct BodyMotion {
        position: Vec3, flags: u32, rotation: [f32; 4],
        velocity: [f32; 4], angular_velocity: [f32; 4]
    }
    struct Pair { a: u32, b: u32, contact: u32, axis: u32, key: u32 }
    struct ContactHeader {
        a: u32, b: u32, body_a: u32, body_b: u32,
        pair: u32, colour: u32, dynamic_mask: u32, last_impulse: f32
    }
    struct Counters {
        pairs: u32, contacts: u32, incremental_pairs: u32, full_search_pairs: u32,
        uncoloured: u32, coloured: u32, reports: u32, any_awake: u32,
        colour_starts: [u32; COLOUR_SLOTS]
    }
    struct Report {
        point: Vec3, gap: f32, normal: Vec3, closing_speed: f32,
        a: u32, b: u32, impulse: f32; pad 1
    }
    struct Joint {
        arm_a: Vec3, body_a: u32, arm_b: Vec3, body_b: u32, frame_a: [f32; 4], frame_b: [f32; 4],
        mass_splits: Vec2, row_count: u32, serial: u32, rows: [[f32; 4]; MAX_ROWS]
    }
    struct JointState {
        force: Vec3, distance: f32, torque: Vec3, angle: f32, point: Vec3, serial: u32
    }
    struct ExternalForce { force: Vec3, body: u32, torque: Vec3; pad 1 }
    struct PieceImpulse { largest: f32, total_low: u32, total_high: u32 }
}

opaque_records! {
    HullPose: 48,
    BvhNode: 32,
    Manifold: 64,
    ContactPoints: 64,
    ContactImpulses: 32,
    BodyColouring: 20,
    SolverBody: 96,
    Accumulator: 52,
    StackLoad: 36,
    Island: 8,
    ContactConstraint: 64,
    ConstraintPoints: 64,
    WarmStart: 48,
}

/// How many pairs, contacts and reports the buffers have room for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Capacity {
    pub pairs: u32,
    pub contacts: u32,
    pub reports: u32,
}
