//! How long each of the device's buffers must be.

use super::{
    buffers,
    collide::{CONTACT_BUFFERS, PAIR_BUFFERS},
    layout::CACHED_PARTNERS,
    solve::ALLOCATED_CONSTRAINT_BUFFERS,
};
use crate::{
    gpu::{AnyBuffer, untyped},
    sim::rules::COLOURS,
};

/// Typical counts for each dynamic hull, once it lies in a heap.
const PAIRS_PER_HULL: f64 = 5.0;
pub const CONTACTS_PER_HULL: f64 = 3.2;

pub type Lengths = Vec<(AnyBuffer, usize)>;

/// The lengths that follow from the model alone. The ground counts as a body and a hull.
pub fn fixed(bodies: usize, hulls: usize) -> Lengths {
    let per_body = untyped![buffers:
        bodies, solver_bodies, body_colouring, stack_loads, accumulators, parents, stays_awake, selected,
        edited, woken_islands, piece_bodies, piece_impulses, body_motions, orientations,
        exposures, external_forces, guide_leaders,
    ];
    let per_hull =
        untyped![buffers: hull_poses, hull_aabbs, leaf_order, pair_ranges, old_pair_ranges];
    let others = [
        (
            buffers::body_constraints.untyped(),
            COLOURS as usize * bodies,
        ),
        (
            buffers::cached_partners.untyped(),
            CACHED_PARTNERS as usize * hulls,
        ),
        (buffers::bvh_nodes.untyped(), 2 * hulls + 64),
    ];
    let lengths = per_body.map(|buffer| (buffer, bodies)).into_iter();
    lengths
        .chain(per_hull.map(|buffer| (buffer, hulls)))
        .chain(others)
        .collect()
}

/// The likely final lengths of the buffers that grow on demand.
pub fn estimated(dynamic_hulls: usize) -> Lengths {
    let [pairs, contacts] =
        [PAIRS_PER_HULL, CONTACTS_PER_HULL].map(|each| (each * dynamic_hulls as f64) as usize);
    // The previous step's contacts and pairs are kept too.
    let per_contact = ([CONTACT_BUFFERS; 2].into_iter().flatten())
        .chain(ALLOCATED_CONSTRAINT_BUFFERS)
        .chain(untyped![buffers: uncoloured, sort_items, sort_scratch]);
    let per_pair = PAIR_BUFFERS
        .into_iter()
        .chain([buffers::old_pairs.untyped()]);
    per_contact
        .map(|buffer| (buffer, contacts))
        .chain(per_pair.map(|buffer| (buffer, pairs)))
        .collect()
}

/// Gives each group of buffers its length.
pub fn lengths_of(groups: &[(&[AnyBuffer], u32)]) -> Lengths {
    let each = |&(buffers, length): &(&[AnyBuffer], u32)| {
        Vec::from_iter(buffers.iter().map(|&buffer| (buffer, length as usize)))
    };
    groups.iter().flat_map(each).collect()
}
