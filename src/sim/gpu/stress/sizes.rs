//! The lengths of the sustained load's buffers. There is room to solve every piece at once, so no step is
//! ever repeated for want of it.

use super::layout::{
    COARSE_LINKS_PER_NODE, DENSE_BLOCKS, MIN_BLOCKS, OVER_TEAMS, TEAM_SIZE, buffers,
};
use crate::{
    gpu::untyped,
    model::Model,
    sim::gpu::{
        self,
        memory::{Lengths, lengths_of},
    },
};

/// A small model may factorise some thirty clusters in a step, each as densely as any may be.
const MIN_POOL_BLOCKS: u32 = 1 << 14;

/// The blocks that all of a step's factorisations share.
pub fn max_blocks(pieces: u32) -> u32 {
    pieces.max(MIN_POOL_BLOCKS)
}

pub fn max_problems(pieces: u32) -> u32 {
    max_blocks(pieces) / MIN_BLOCKS
}

pub fn lengths(model: &Model) -> Lengths {
    let (pieces, bonds) = (model.pieces.len() as u32, model.bonds.len() as u32);
    let (blocks, problems) = (max_blocks(pieces), max_problems(pieces));
    // `begin_problems` hands out the same shares.
    let coarse_links = (6 * bonds).div_ceil(4) + COARSE_LINKS_PER_NODE * pieces;
    let teams = problems + pieces / TEAM_SIZE + blocks / DENSE_BLOCKS;
    let shared = [(
        gpu::buffers::parents.untyped(),
        (problems + pieces) as usize,
    )];
    let own = lengths_of(&[
        (
            &untyped![buffers:
                cluster_records, cluster_sizes, piece_loads, piece_utilisations, load_samples,
            ],
            pieces + 1,
        ),
        (
            &untyped![buffers: crack_records, stress_faces, face_states],
            bonds,
        ),
        (
            &untyped![buffers:
                stress_nodes, aggregations, compliances, pivots, residuals, presmoothed, corrections,
                cg_vectors,
            ],
            2 * pieces,
        ),
        (
            &untyped![buffers: spring_arms, translational_stiffnesses, rotational_stiffnesses],
            bonds + coarse_links,
        ),
        (&untyped![buffers: node_links], 2 * bonds + coarse_links),
        (&untyped![buffers: hash_slots], 2 * bonds),
        (&untyped![buffers: factor], 4 * blocks),
        (&untyped![buffers: problems], problems),
        (&untyped![buffers: teams, partial_results], teams),
        (&untyped![buffers: stress_dispatches], OVER_TEAMS + 1),
    ]);
    own.into_iter().chain(shared).collect()
}
