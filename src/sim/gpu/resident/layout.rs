//! The shaders, buffers and records of zones, bursts, collision filters, ties and gates, as the host sees them. The
//! WGSL explains the records, and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

use crate::{
    gpu::{Shader, opaque_records, records},
    sim::gpu::impact::layout::shader,
};

#[rustfmt::skip]
pub const SHADERS: [Shader; 7] = [
    shader!("gates": "stress/step", "resident/tie_types", "resident/gates"),
    shader!("cuts": "impact/notches", "direct/bursts", "direct/cuts"),
    shader!("external_loads": "shared/air", "stress/step", "direct/bursts", "direct/exposure", "direct/loads"),
    shader!("pushes": "shared/air", "shared/inertia", "shared/sums", "direct/bursts", "direct/exposure", "direct/pushes"),
    shader!("filters": "shared/hull", "shared/separation", "split/filters"),
    shader!("bars": "shared/joint", "resident/tie_types", "resident/bars"),
    shader!("rebind": "shared/joint", "resident/tie_types", "resident/rebind"),
];

pub mod kernels {
    crate::gpu::kernel_handles! {
        gates { after_scheduling, after_pass, after_lattice, after_listing_bars, after_solver }
        cuts { cut_bonds, crush_pieces, open_cut_bodies, find_shattered, cut_shattered }
        external_loads { find_external_loads }
        pushes { sum_burst_impulses, apply_burst_impulses, sum_exposures, store_exposures }
        filters { find_overlaps, end_filters }
        bars { release_ties, list_bars, bundle_bars }
        rebind { bind_joints, split_masses, end_rebinding, get_rest_centres }
    }
}

pub mod buffers {
    use super::*;
    use crate::sim::gpu::layout::Exposure;

    crate::gpu::buffer_handles! {
        // What never changes
        piece_exposures: Exposure,
        piece_selections: u32,

        // What one step leaves to the next
        census: Census,
        bar_states: u32,
        ties: Tie,
        tied_pieces: u32,

        // What the host writes
        cut_items: u32,
        bursts: Burst,
        burst_starts: u32,

        // Scratch
        fixed_sums: FixedSum,
        tie_counters: TieCounters,
        listed_bars: [u32; 2],
        bar_groups: [u32; 3],
        vacant_ties: u32,
        rest_centres: RestCentre,
    }
}

records! {
    struct Census { bodies: u32, breaks: u32, is_remade: u32 }
    struct Burst { position: Vec3, radius: f32, speed: f32, falloff: f32, share: f32, is_starting: u32 }
    struct Tie { bond: u32, strength: f32 }
    struct TieCounters { bars: u32, vacant: u32, new_ties: u32, taken: u32 }
    struct RestCentre { cell: [i32; 4], centre: Vec3; pad 1 }
}

opaque_records! {
    FixedSum: 40,
}

impl RestCentre {
    pub fn cell(&self) -> IVec3 {
        IVec3::from_slice(&self.cell)
    }
}
