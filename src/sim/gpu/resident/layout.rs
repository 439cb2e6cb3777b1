//! The shaders, buffers and records of keys, layers, zones, bursts, collision filters, ties and gates, as the host sees
//! them. The WGSL explains the records, and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

use crate::{
    gpu::{Shader, opaque_records, records},
    model::frame::Presence,
    sim::gpu::impact::layout::{IS_GONE, IS_HANDED_ON, IS_HERE, shader},
};

#[rustfmt::skip]
pub const SHADERS: [Shader; 10] = [
    shader!("gates": "stress/step", "resident/tie_types", "resident/gates"),
    shader!("keys": "direct/bursts", "direct/controls", "resident/requests", "direct/keys", "direct/replay"),
    shader!("strikes": "shared/inertia", "shared/world_contact", "direct/controls", "resident/requests", "direct/strikes", "direct/overlaps"),
    shader!("cuts": "impact/notches", "direct/bursts", "direct/cuts"),
    shader!("inherit": "stress/step", "split/inherit"),
    shader!("external_loads": "shared/air", "stress/step", "direct/bursts", "direct/exposure", "direct/loads"),
    shader!("pushes": "shared/air", "shared/inertia", "shared/sums", "direct/bursts", "direct/exposure", "direct/pushes"),
    shader!("filters": "shared/hull", "shared/separation", "split/filters"),
    shader!("bars": "shared/joint", "resident/tie_types", "resident/bars"),
    shader!("rebind": "shared/joint", "resident/tie_types", "resident/requests", "resident/rebind"),
];

pub mod kernels {
    crate::gpu::kernel_handles! {
        gates { after_scheduling, after_pass, without_split, after_lattice, after_listing_bars, after_solver }
        keys {
            find_first_pieces, move_kinematic_bodies, release_due, release_in_regions, keep_arrival_velocities,
            release_struck, sink_bodies, sink_pieces, get_origins,
            replay_breaks, move_replayed_bodies, take_over_pieces, take_over_bodies, hand_on_bodies,
        }
        strikes { find_struck_bodies, filter_deep_overlaps, find_sunk_bodies, free_trapped_bodies }
        cuts { cut_bonds, crush_pieces, open_cut_bodies, find_burst_breaks, cut_burst_breaks }
        inherit { inherit_bonds, inherit_pieces, refresh_fragments }
        external_loads { find_external_loads }
        pushes { sum_burst_impulses, apply_burst_impulses, sum_exposures, store_exposures }
        filters { find_overlaps, end_filters }
        bars { release_ties, list_bars, bundle_bars }
        rebind { bind_ties, split_masses, apply_requests, end_rebinding }
    }
}

pub mod buffers {
    use super::*;
    use crate::sim::gpu::layout::Exposure;

    crate::gpu::buffer_handles! {
        // What never changes
        piece_exposures: Exposure,
        piece_selections: u32,
        piece_controls: PieceControl,

        // What one step leaves to the next
        census: Census,
        bar_states: u32,
        ties: Tie,
        tied_pieces: u32,

        // What the host writes
        keyed_poses: KeyedPose,
        due_pieces: u32,
        regions: Region,
        region_corners: [f32; 4],
        cut_items: u32,
        origins: [u32; 2],
        bursts: Burst,
        burst_starts: u32,
        replayed_poses: ReplayedPose,
        replayed_pieces: [u32; 2],
        replayed_changes: ReplayedChange,

        // Scratch
        fixed_sums: FixedSum,
        body_requests: [u32; 3],
        struck_riders: u32,
        tie_counters: TieCounters,
        listed_bars: [u32; 2],
        bar_groups: [u32; 3],
        vacant_ties: u32,
        body_origins: BodyOrigin,
    }
}

records! {
    struct Census { bodies: u32, breaks: u32, is_remade: u32, is_cut: u32 }
    struct Burst { position: Vec3, radius: f32, speed: f32, falloff: f32, share: f32, is_starting: u32 }
    struct Tie { bond: u32, strength: f32 }
    struct TieCounters { bars: u32, vacant: u32, new_ties: u32, taken: u32 }
    struct BodyOrigin { cell: IVec3, driver: u32, centre: Vec3, presence: u32 }
    struct ReplayedPose {
        rest_centre: [f32; 4], rest_cell: [i32; 4], position: [f32; 4], cell: [i32; 4], rotation: [f32; 4]
    }
    struct ReplayedChange { velocity: Vec3, piece: u32, spin: Vec3, presence: u32 }
    struct PieceControl { velocity: Vec3, track: u32, spin: Vec3, region: u32, impulse: f32; pad 3 }
    struct Region {
        position: Vec3, radius: f32, rotation: [f32; 4], low: Vec3, selection: u32, high: Vec3, is_outside: u32,
        cell: IVec3, first_corner: u32, end_corner: u32; pad 3
    }
    struct KeyedVelocity { linear: [f32; 4], angular: [f32; 4], gradient: [[f32; 4]; 3] }
    struct KeyedPose {
        pivot: Vec3, is_active: u32, pivot_cell: IVec3, has_jumped: u32, position: [f32; 4], cell: [i32; 4],
        rotation: [f32; 4], position_gradient: [[f32; 4]; 3], velocities: [KeyedVelocity; 2]
    }
}

opaque_records! {
    FixedSum: 40,
}

pub fn presence_code(presence: Presence) -> u32 {
    match presence {
        Presence::Here => IS_HERE,
        Presence::Gone => IS_GONE,
        Presence::HandedOn => IS_HANDED_ON,
    }
}

pub fn presence_of(code: u32) -> Presence {
    match code {
        IS_HERE => Presence::Here,
        IS_GONE => Presence::Gone,
        _ => Presence::HandedOn,
    }
}
