//! The shaders' buffers, with their element types.

use super::layout::*;
pub use crate::gpu::primitives::buffers::{sort_items, sort_scratch};
use crate::{
    gpu::buffer_handles,
    model::BodyId,
    sim::{rules::World, solve::constraint::MAX_ROWS},
};

buffer_handles! {
    world: World,
    counts: Counts,
    bodies: Body,
    piece_bodies: u32,
    piece_impulses: PieceImpulse,

    // Shapes
    hulls: Hull,
    vertices: [u32; 2],
    coarse_vertices: [u32; 4],
    vertex_faces: u64,
    face_normals: [u32; 2],
    face_corners: [u32; 2],

    // Edits and queries
    body_ids: BodyId,
    body_records: Body,
    body_motions: BodyMotion,
    piece_moves: [u32; 2],
    edited: u32,
    selected: u32,
    reports: Report,

    // Collide: broadphase
    counters: Counters,
    hull_poses: HullPose,
    hull_aabbs: BvhNode,
    scene_bounds: [u32; 6],
    leaf_order: u32,
    bvh_nodes: BvhNode,
    cached_partners: u32,
    pairs: Pair,
    old_pairs: Pair,
    pair_ranges: [u32; 2],
    old_pair_ranges: [u32; 2],

    // Collide: narrowphase
    exclusions: [u32; 4],
    incremental_queue: u32,
    full_search_queue: u32,
    contact_headers: ContactHeader,
    old_contact_headers: ContactHeader,
    manifolds: Manifold,
    old_manifolds: Manifold,
    points: ContactPoints,
    old_points: ContactPoints,
    impulses: ContactImpulses,
    old_impulses: ContactImpulses,

    // Collide: waking and colouring
    woken_islands: u32,
    body_colouring: BodyColouring,
    uncoloured: u32,
    dispatches: Dispatch,

    // Solve: bodies
    solver_bodies: SolverBody,
    orientations: Orientation,
    external_forces: ExternalForce,
    exposures: Exposure,
    airs: Air,
    waves: Wave,
    guided_pieces: [u32; 2],
    guide_releases: u32,
    guide_targets: GuideTarget,
    guide_leaders: u32,
    accumulators: Accumulator,
    stack_loads: StackLoad,
    parents: u32,
    stays_awake: u32,

    // Solve: contacts
    constraints: ContactConstraint,
    constraint_points: ConstraintPoints,
    constraint_impulses: ContactImpulses,
    warm_starts: WarmStart,
    landing_gaps: f32,
    stacking_pairs: [u32; 2],
    overflow_active: u32,
    body_constraints: u32,

    // Solve: joints
    joints: Joint,
    joint_states: JointState,
    joint_impulses: [f32; MAX_ROWS],
    joint_stick_values: [f32; MAX_ROWS],
    chains: Chain,
    pins: u32,
    pin_solutions: PinSolution,
}
