//! The sustained load's shaders, buffers and records, as the host sees them. The WGSL explains the records,
//! and tests compare the two.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::{
    gpu::{Shader, constants, opaque_records, records},
    sim::{gpu::impact::layout::shader, spatial::SpatialVector},
};

constants! {
    /// The threads of a team.
    TEAM_SIZE: u32 = 64;
    /// A level has about this many times the nodes of the next.
    COARSENING_RATIO: u32 = 4;

    // The slots of `stress_dispatches`, by what a kernel has a team for. It gets the slot as `args.z`.

    OVER_SMALL: u32 = 0;
    OVER_TAILS: u32 = 1;
    OVER_TEAMS: u32 = 2;

    /// A problem's coarse levels have room for as many nodes as it has, three quarters of its links, and so many more
    /// links. Planks need that much: they join only in rows, so each level has almost half the nodes of the last.
    COARSE_LINKS_PER_NODE: u32 = 2;
    COARSENING_STAGES: u32 = 9;
    JUDGING_STAGES: u32 = 5;
    /// A bit for each level whose correction is two steps of conjugate gradients. Each doubles the dispatches
    /// below it, and a third such level picks the failing bonds no better.
    K_CYCLE_LEVELS: u32 = 10;

    /// The blocks of a factorisation of 32 nodes that are all joined. The least that a problem takes limits the
    /// number of problems.
    DENSE_BLOCKS: u32 = 528;
    MIN_BLOCKS: u32 = 16;

    /// The Jacobi smoother needs half as many iterations again as the host's Gauss-Seidel.
    ITERATIONS_PER_SOLVE: u32 = 24;
}

#[rustfmt::skip]
pub const SHADERS: [Shader; 6] = [
    shader!("samples" + WGSL: "shared/sums", "stress/step", "stress/piece_loads", "stress/samples"),
    shader!("schedule" + WGSL: "stress/step", "stress/problems", "stress/schedule"),
    shader!("structure" + WGSL: "shared/union_find", "impact/notches", "stress/step", "stress/problems", "stress/teams", "stress/network", "stress/faces", "stress/structure"),
    shader!("levels" + WGSL: "stress/step", "stress/problems", "stress/teams", "stress/network", "stress/hash", "stress/aggregates", "stress/skyline", "stress/levels"),
    shader!("iteration" + WGSL: "stress/step", "stress/problems", "stress/teams", "stress/network", "stress/faces", "stress/skyline", "stress/cycle", "stress/iteration"),
    shader!("failure" + WGSL: "stress/step", "stress/problems", "stress/teams", "stress/network", "stress/faces", "stress/hash", "stress/failure"),
];

pub mod kernels {
    crate::gpu::kernel_handles! {
        samples { add_contact_loads, store_samples, take_medians, end_period }
        schedule {
            find_inertial_loads, find_load_changes, measure_clusters, find_due_clusters, begin_problems, key_nodes,
            number_nodes, find_pending,
        }
        structure { begin_small, make_large_links, make_large_loads, make_springs }
        levels { prepare_large_level, coarsen_large_level, build_tail }
        iteration {
            solve_small, restrict_large, cycle_large_tail, prolong_large, postsmooth_large,
            prolong_and_postsmooth_large, apply_large_stiffness, take_large_coarse_step, take_large_step,
            test_large_convergence,
        }
        failure { judge }
    }
}

pub mod buffers {
    use super::*;
    use crate::sim::{gpu::layout::Dispatch, rules::breaking::SAMPLES_PER_PERIOD};

    crate::gpu::buffer_handles! {
        // What one step leaves to the next
        cluster_records: ClusterRecord,
        crack_records: Crack,
        piece_loads: PieceLoads,
        piece_utilisations: f32,
        load_samples: [SpatialVector; SAMPLES_PER_PERIOD],

        // What the host writes for each step
        load_inputs: LoadInputs,

        // Scheduling
        cluster_sizes: ClusterSize,
        stress_counters: StressCounters,
        stress_dispatches: Dispatch,
        problems: Problem,
        teams: Team,
        partial_results: PartialResults,

        // The levels
        stress_nodes: StressNode,
        aggregations: Aggregation,
        compliances: Compliance,
        node_links: [u32; 2],
        spring_arms: SpringPart,
        translational_stiffnesses: SpringPart,
        rotational_stiffnesses: SpringPart,
        hash_slots: [u32; 2],
        pivots: Pivot,
        factor: QuarterBlock,

        // The iterations
        residuals: SpatialVector,
        presmoothed: SpatialVector,
        corrections: SpatialVector,
        cg_vectors: CgVectors,
        stress_faces: StressFace,
        face_states: FaceState,
    }
}

records! {
    struct LoadInputs {
        shaking: Vec3, period: u32, is_sudden: u32, is_large_turn: u32, grid_levels: u32, max_problems: u32,
        max_blocks: u32; pad 3
    }
    struct StressCounters {
        small: u32, large: u32, teams: u32, coarse_nodes: u32, coarse_links: u32, hash_slots: u32,
        is_pending: u32, grid_levels: u32, is_urgent: u32
    }
    struct ClusterRecord {
        angular_velocity: Vec3, flags: u32, solved_angular_velocity: Vec3, next_step: u32,
        extra_gravity: Vec3, capacity: f32, solved_extra_gravity: Vec3, peak: f32,
        crack_iterations: u32, iterations: u32, pieces: u32, filter_until: u32,
        past_velocity: Vec3, has_past_velocity: u32
    }
    struct Crack { grip: Vec3, is_unreported: u32 }
    struct PieceLoads { resting: [f32; 8], solved: [f32; 8], force: Vec3; pad 1 }
}

opaque_records! {
    ClusterSize: 24,
    Problem: 408,
    Team: 40,
    PartialResults: 112,
    StressNode: 32,
    Aggregation: 16,
    Compliance: 112,
    SpringPart: 32,
    Pivot: 20,
    QuarterBlock: 48,
    CgVectors: 128,
    StressFace: 32,
    FaceState: 64,
}
