//! Finds chains: runs of pins, which are joints that lock all three offsets, through links that
//! have no other pin. Sweeps cannot carry a heavy load along light links, so the back ends solve
//! each chain directly.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::joint_table::Joint;
use crate::{
    model::{BodyId, JointId},
    sim::rules::breaking::MAX_CHAIN_PINS,
};

#[derive(Clone)]
pub struct Chain {
    pub pins: Vec<Pin>,
    /// How many chains end on this one's first body, and on its last. They split its mass.
    pub end_splits: [f32; 2],
}

#[derive(Clone, Copy)]
pub struct Pin {
    pub joint: JointId,
    /// The joint's end that comes first along the chain: 0 for its base, and 1 for its body.
    pub first_end: usize,
}

/// `is_link` tells whether a body has exactly two pins.
pub fn find_chains(joints: &[Joint], is_link: impl Fn(BodyId) -> bool + Sync) -> Vec<Chain> {
    let link_at = |joint: &Joint, end: usize| {
        (joint.is_pin() && joint.is_dynamic[end] && is_link(joint.bodies[end]))
            .then_some(joint.bodies[end])
    };
    let has_link = |&id: &JointId| (0..2).any(|end| link_at(&joints[id], end).is_some());
    let ids = (0..joints.len()).into_par_iter().with_min_len(4096);
    let candidates: Vec<JointId> = ids.map(JointId::new).filter(has_link).collect();
    let ends = || (candidates.iter()).flat_map(|&joint| [0, 1].map(|end| (joint, end)));

    let mut pins_of: HashMap<BodyId, Vec<Pin>> = HashMap::new();
    for (joint, first_end) in ends() {
        if let Some(link) = link_at(&joints[joint], first_end) {
            (pins_of.entry(link).or_default()).push(Pin { joint, first_end });
        }
    }
    let next = |pin: &Pin| {
        let link = link_at(&joints[pin.joint], 1 - pin.first_end)?;
        (pins_of[&link].iter().copied()).find(|other| other.joint != pin.joint)
    };
    // Open chains are walked from an end. What is left over is rings, which are cut anywhere.
    let open_ends = ends().filter(|&(joint, end)| link_at(&joints[joint], end).is_none());
    let (mut visited, mut runs) = (HashSet::new(), Vec::new());
    for (joint, first_end) in open_ends.chain(ends()) {
        let walk = std::iter::successors(Some(Pin { joint, first_end }), next);
        let pins = Vec::from_iter(walk.take_while(|pin| visited.insert(pin.joint)));
        runs.extend(pins.chunks(MAX_CHAIN_PINS).map(<[Pin]>::to_vec));
    }
    chains_of(runs, joints)
}

fn chains_of(runs: Vec<Vec<Pin>>, joints: &[Joint]) -> Vec<Chain> {
    let end_bodies = |pins: &[Pin]| {
        let (first, last) = (pins[0], pins[pins.len() - 1]);
        [
            joints[first.joint].bodies[first.first_end],
            joints[last.joint].bodies[1 - last.first_end],
        ]
    };
    let mut ends_on: HashMap<BodyId, f32> = HashMap::new();
    for body in runs.iter().flat_map(|pins| end_bodies(pins)) {
        *ends_on.entry(body).or_default() += 1.0;
    }
    let chain = |pins: Vec<Pin>| Chain {
        end_splits: end_bodies(&pins).map(|body| ends_on[&body]),
        pins,
    };
    runs.into_iter().map(chain).collect()
}
