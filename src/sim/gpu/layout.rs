//! The shaders' records, as the host sees them, and the constants that only this back end has. The
//! WGSL explains the records, and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{
    gpu::{constants, opaque_records, records},
    sim::solve::constraint::MAX_ROWS,
};

constants! {
    /// A body's flag: it was edited or put to sleep since the last solve, so what was derived from
    /// it is stale.
    DIRTY: u32 = 8;

    /// The colour of contacts between sleeping bodies, which are kept for their impulses.
    SLEEPING: u32 = 33;
    COLOUR_SLOTS: u32 = 36;
    /// The dispatch over all constraints. Those of the colours and the overflow come before it.
    ALL_CONSTRAINTS: u32 = 33;
    MAX_SMALL_COLOUR_SIZE: u32 = 128;
    /// One workgroup would take too long over more constraints, so the host records the step again.
    MAX_SHARED_COLOUR_SIZE: u32 = 16 * MAX_SMALL_COLOUR_SIZE;
    PAIR_BITS: u32 = 25;

    /// This many partners are cached while counting, which spares most leaves a second traversal.
    CACHED_PARTNERS: u32 = 16;
    PACKED_ONE: f32 = 1048575.0;
    COARSE_ONE: f32 = 511.0;
}

records! {
    struct Counts {
        ground_hull: u32, ground_body: u32, pair_capacity: u32, contact_capacity: u32,
        exclusions: u32
    }
    struct Hull {
        centre: Vec3, radius: f32, half_extent: Vec3, convex_radius: f32,
        first_vertex: u32, vertex_count: u32, first_face: u32, face_count: u32,
        piece: u32, piece_mass: f32, friction: f32, restitution: f32,
        cell: IVec3, rolling_friction: f32, core: Vec3, inner_radius: f32,
        is_fixed: u32, bearing_force: f32; pad 2
    }
    struct Body {
        position: Vec3, flags: u32, rotation: [f32; 4],
        velocity: Vec3, mass: f32, angular_velocity: Vec3, ignored_body: u32,
        rest_centre: Vec3, sleep_time: f32, principal_axes: [f32; 4],
        principal_inertia: Vec3, island: u32,
        sleep_translation: Vec3, supported_mass: f32, sleep_rotation: Vec3, solver_mass: f32,
        cell: IVec3, core_hull: u32, rest_cell: IVec3, settling_time: f32,
        crush_strength: [f32; 4]
    }
    struct BodyMotion {
        position: Vec3, flags: u32, rotation: [f32; 4],
        velocity: Vec3, ignored_body: u32, angular_velocity: [f32; 4], cell: IVec3; pad 1
    }
    struct Pair { a: u32, b: u32, contact: u32, axis: u32, key: u32 }
    struct ContactHeader {
        a: u32, b: u32, body_a: u32, body_b: u32,
        pair: u32, colour: u32, dynamic_mask: u32, last_impulse: f32
    }
    struct Counters {
        pairs: u32, contacts: u32, incremental_pairs: u32, full_search_pairs: u32,
        uncoloured: u32, coloured: u32, colouring_rounds: u32, reports: u32, any_awake: u32,
        is_solved: u32, old_pairs: u32, old_contacts: u32, colour_starts: [u32; COLOUR_SLOTS as usize]
    }
    struct Dispatch { workgroups: [u32; 3], first: u32, count: u32; pad 3 }
    struct Report {
        point: Vec3, gap: f32, normal: Vec3, closing_speed: f32,
        advance: Vec3, a: u32, b: u32, impulse: f32, touching_points: u32, touching_area: f32
    }
    struct Joint {
        arm_a: Vec3, body_a: u32, arm_b: Vec3, body_b: u32, frame_a: [f32; 4], frame_b: [f32; 4],
        mass_splits: Vec2, row_count: u32, serial: u32, rows: [[f32; 4]; MAX_ROWS],
        world_cell: IVec3, excludes: u32
    }
    struct Orientation { turn: [f32; 4], axes: [f32; 4], moments: Vec2, is_ball: u32; pad 1 }
    struct Chain { first_pin: u32, pin_count: u32, end_splits: Vec2 }
    struct JointState {
        force: Vec3, distance: f32, torque: Vec3, angle: f32, point: Vec3, serial: u32
    }
    struct GuideTarget {
        pivot: Vec3, strength: f32, pivot_cell: IVec3, limit: f32, position: Vec3, is_active: u32,
        cell: [i32; 4], rotation: [f32; 4], velocity: [f32; 4], angular_velocity: [f32; 4],
        position_gradient: [[f32; 4]; 3], velocity_gradient: [[f32; 4]; 3]
    }
    struct Exposure { areas: Vec3, air: u32, area_products: Vec3, waking_force: f32 }
    struct Air { first_wave: u32, wave_count: u32, drag_coefficient: f32 }
    struct Wave { turns_per_metre: Vec3, phase: f32, amplitude: Vec3; pad 1 }
    struct PieceImpulse { largest: f32, total_low: u32, total_high: u32 }
}

opaque_records! {
    HullPose: 64,
    BvhNode: 32,
    Manifold: 64,
    ContactPoints: 64,
    ContactImpulses: 48,
    BodyColouring: 16,
    SolverBody: 96,
    ExternalForce: 32,
    PinSolution: 64,
    Accumulator: 52,
    StackLoad: 36,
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
