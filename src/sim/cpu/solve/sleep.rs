//! Bodies that touch or are jointed form an island, which sleeps once all of them have been at rest
//! for a while. Islands are found by lock-free union-find (`sleep.wgsl`).

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use glam::Vec3;
use rayon::prelude::*;

use super::{MIN_SLOTS_PER_TASK, Solver};
use crate::sim::{
    cpu::{
        bodies::{Bodies, is_awake},
        shared_slice::SharedSlice,
    },
    rules::{ASLEEP, SECONDS_TO_SLEEP},
    solve::joint_table::JointTable,
};

struct Island {
    parent: AtomicU32,
    stays_awake: AtomicBool,
}

/// Finds a root, with path splitting. Parents only ever decrease, so whatever the order of threads,
/// a root is its island's lowest slot.
fn find_root(islands: &[Island], mut slot: u32) -> u32 {
    let mut parent = islands[slot as usize].parent.load(Relaxed);
    while parent != slot {
        let grandparent = islands[parent as usize].parent.load(Relaxed);
        if grandparent != parent {
            islands[slot as usize]
                .parent
                .fetch_min(grandparent, Relaxed);
        }
        (slot, parent) = (parent, grandparent);
    }
    slot
}

fn unite(islands: &[Island], mut ends: [u32; 2]) {
    loop {
        let [a, b] = ends.map(|slot| find_root(islands, slot));
        let (low, high) = (a.min(b), a.max(b));
        if low == high {
            return;
        }
        // If another thread got to this root first, its link is joined in the next round.
        ends = [low, islands[high as usize].parent.fetch_min(low, Relaxed)];
    }
}

impl Solver {
    pub(super) fn sleep(&self, bodies: &mut Bodies, joints: &JointTable) {
        let slots = self
            .bodies
            .ids
            .par_iter()
            .enumerate()
            .with_min_len(MIN_SLOTS_PER_TASK);
        let island = |(slot, _)| Island {
            parent: AtomicU32::new(slot as u32),
            stays_awake: AtomicBool::new(false),
        };
        let islands: Vec<Island> = slots.clone().map(island).collect();

        self.partitions.par_iter().for_each(|partition| {
            let joining = partition
                .members
                .iter()
                .filter(|member| member.is_dynamic == [true; 2]);
            joining.for_each(|member| unite(&islands, member.slots));
        });
        (joints.slots.par_iter().with_min_len(MIN_SLOTS_PER_TASK))
            .filter_map(|joint| joint.held_bodies())
            .filter(|ends| ends.iter().all(|&id| is_awake(bodies.list[id].flags)))
            .for_each(|ends| unite(&islands, ends.map(|id| self.bodies.slot_of(id))));

        let root_of = |slot: usize| find_root(&islands, slot as u32) as usize;
        let awake: Vec<_> = slots
            .filter(|&(_, &id)| is_awake(bodies.list[id].flags))
            .collect();
        let awake = awake.par_iter().with_min_len(MIN_SLOTS_PER_TASK);
        awake.clone().for_each(|&(slot, &id)| {
            let stays_awake = &islands[root_of(slot)].stays_awake;
            if bodies.list[id].sleep_time < SECONDS_TO_SLEEP && !stays_awake.load(Relaxed) {
                stays_awake.store(true, Relaxed);
            }
        });
        let list = SharedSlice::new(&mut bodies.list);
        awake.for_each(|&(slot, id)| {
            let root = root_of(slot);
            if !islands[root].stays_awake.load(Relaxed) {
                // SAFETY: a dynamic body has one slot.
                let body = unsafe { list.get_mut(id.index()) };
                (body.flags, body.island) = (body.flags | ASLEEP, self.bodies.ids[root]);
                (body.velocity, body.angular_velocity) = (Vec3::ZERO, Vec3::ZERO);
            }
        });
    }
}
