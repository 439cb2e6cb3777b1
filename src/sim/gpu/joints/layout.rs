//! The shader, buffers and records of the scene's joints and storey springs, as the host sees them. The WGSL explains
//! the records, and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

use crate::{
    gpu::{Shader, constants, opaque_records, records},
    sim::{
        gpu::{impact::layout::shader, layout::Hull},
        solve::constraint::MAX_ROWS,
    },
};

constants! {
    // The statuses of a joint. One that is breaking still has its rows.

    HOLDING: u32 = 0;
    BREAKING: u32 = 1;
    BROKEN: u32 = 2;

    // The bits of a `JointShape`'s flags.

    EXCLUDES: u32 = 1;
    IS_WHEEL: u32 = 2;
    IS_WHEEL_OR_LIMB: u32 = 4;
    /// The joint's base is nearer to its tether's first end.
    AGAINST_TETHER: u32 = 8;
}

#[rustfmt::skip]
pub const SHADERS: [Shader; 1] = [
    shader!("scene_joints" + WGSL:
        "shared/joint", "shared/joint_measures", "shared/sums", "impact/notches", "impact/contacts", "resident/requests",
        "resident/tie_types", "stress/piece_loads", "joints/types", "joints/stops", "joints/blows", "joints/bind",
        "joints/storey_types", "joints/storeys", "joints/wheels", "joints/chains", "joints/loads"
    ),
];

pub mod kernels {
    crate::gpu::kernel_handles! {
        scene_joints {
            find_joint_stops, find_tether_stops, bind_joints, find_overloaded_joints,
            group_springs, keep_storeys, start_storeys, assign_springs, bind_storeys,
            drop_proxies, forget_proxies, filter_panels, count_pins, find_chains, split_chain_ends,
            add_joint_loads, add_spring_loads,
        }
    }
}

pub mod buffers {
    use super::*;

    crate::gpu::buffer_handles! {
        // What never changes
        joint_shapes: JointShape,
        stop_sources: StopSource,
        tether_ends: u32,
        storey_springs: StoreySpring,
        wheels: Wheel,
        piece_chassis: u32,

        // What one step leaves to the next
        joint_laws: JointLaw,
        joint_outcomes: JointOutcome,
        recent_loads: RecentLoad,
        spring_slots: u32,
        storey_joints: StoreyJoint,

        // Scratch
        joint_counters: [u32; 5],
        body_pins: [u32; 3],
        spring_groups: [u32; 3],
        vacant_storeys: u32,
    }
}

records! {
    struct JointShape {
        arm_a: Vec3, piece_a: u32, arm_b: Vec3, piece_b: u32, world_cell: IVec3, length: f32,
        first_stop: u32, end_stop: u32, tether_stop: u32, flags: u32
    }
    struct JointLaw {
        frame_a: [f32; 4], frame_b: [f32; 4], rows: [[f32; 4]; MAX_ROWS], limits: [f32; 4],
        row_count: u32, sent_in: u32; pad 2
    }
    struct JointOutcome { force: Vec3, status: u32, torque: Vec3, released_rows: u32 }
    struct StopSource { joint: u32, index: u32, first_end: u32, end_count: u32, rigid_length: f32 }
    struct StoreySpring {
        forces: [[f32; 4]; 3], torques: [[f32; 4]; 3], pieces: [u32; 2], storey: [u32; 2],
        bond: u32, share: f32, stiffness: f32, damping: f32, max_drift: f32; pad 3
    }
    struct Wheel { hull: Hull, joint: u32, index: u32; pad 2 }
}

opaque_records! {
    RecentLoad: 80,
    StoreyJoint: 224,
}
