//! How long each of the device's arrays must be.

use super::{
    collide::CONTACT_ARRAYS,
    layout::{COLOURS, NOTED_PARTNERS},
    solve::ROW_ARRAYS,
};

/// For each hull that can move, once it lies in a heap.
const PAIRS_A_HULL: f64 = 5.0;
const CONTACTS_A_HULL: f64 = 3.2;

pub type Lengths = Vec<(&'static str, usize)>;

/// Those that the model fixes. The ground counts as a body and a hull.
#[rustfmt::skip]
pub fn fixed(bodies: usize, hulls: usize) -> Lengths {
    let by_body = ["bodies", "movers", "tallies", "bearings", "nudges", "islands", "selected", "stirred", "piece_bodies", "piece_loads", "body_motions"];
    let by_hull = ["placed", "boxes", "leaf_order", "pair_ranges", "old_pair_ranges"];
    let others = [("body_rows", COLOURS * bodies), ("first_partners", NOTED_PARTNERS * hulls), ("nodes", 2 * hulls + 64)];
    let lengths = by_body.map(|name| (name, bodies)).into_iter();
    lengths.chain(by_hull.map(|name| (name, hulls))).chain(others).collect()
}

/// Those that grow with the demand, as they are likely to end up.
pub fn heaped(loose_hulls: usize) -> Lengths {
    let [pairs, contacts] =
        [PAIRS_A_HULL, CONTACTS_A_HULL].map(|each| (each * loose_hulls as f64) as usize);
    // The last step's contacts are kept too.
    let by_contact = [CONTACT_ARRAYS; 2].into_iter().flatten().chain(ROW_ARRAYS);
    let by_contact = by_contact.chain(["uncoloured", "sort_items", "sort_spare"]);
    let by_pair = ["pairs", "old_pairs", "renewals", "searches"].map(|name| (name, pairs));
    by_contact
        .map(|name| (name, contacts))
        .chain(by_pair)
        .collect()
}
