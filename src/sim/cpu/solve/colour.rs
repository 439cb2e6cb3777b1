//! Constraint graph colouring (`colour.wgsl`): no two contacts of one colour move the same body.
//! Contacts keep their colours from step to step.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::{
    Solver, min_task_len,
    prepare::{Group, Member, Partition},
    reset,
    solver_bodies::SolverBodies,
};
use crate::sim::{
    cpu::lanes::LANES,
    rules::{COLOURS, MAX_COLOURED_CONTACTS, OVERFLOW},
};

/// A priority has the round in the bits above these, and a hash of the pair in these.
const PAIR_BITS: u32 = 52;

/// What colouring learns about a body.
#[derive(Default)]
pub struct Colouring {
    /// The number of its contacts in the high half, and one bit for each of their colours in the low
    /// half. The colours differ, so one addition counts a contact and claims its colour.
    contacts: AtomicU64,
    /// The highest priority among its uncoloured contacts, in even and in odd rounds.
    priorities: [AtomicU64; 2],
}

/// A contact that needs a colour.
pub struct Uncoloured {
    block: u32,
    contact: u32,
    /// The slots of the bodies that it can move. If there is only one, it stands twice.
    ends: [u32; 2],
    hash: u64,
    is_on_scenery: bool,
}

impl Colouring {
    #[inline(always)]
    pub fn has_contacts(&self) -> bool {
        self.contacts.load(Relaxed) != 0
    }

    /// Whether the body has too many contacts to colour them.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.contacts.load(Relaxed) >> 32 > MAX_COLOURED_CONTACTS.into()
    }
}

impl Uncoloured {
    fn priority(&self, round: usize) -> u64 {
        (round as u64 + 1) << PAIR_BITS | self.hash
    }

    fn post_priority(&self, bodies: &[Colouring], round: usize) {
        for end in self.ends {
            bodies[end as usize].priorities[round % 2].fetch_max(self.priority(round), Relaxed);
        }
    }

    /// A round of parallel colouring (Jones and Plassmann 1993): a contact with the highest priority
    /// on both of its bodies takes their lowest free colour. One with scenery takes the highest, so
    /// that it is solved last in a sweep.
    fn try_colour(&self, bodies: &[Colouring], round: usize) -> Option<u32> {
        let ends = self.ends.map(|end| &bodies[end as usize]);
        if (ends.iter()).any(|end| end.priorities[round % 2].load(Relaxed) != self.priority(round))
        {
            self.post_priority(bodies, round + 1);
            return None;
        }
        let free = !(ends[0].contacts.load(Relaxed) | ends[1].contacts.load(Relaxed)) as u32;
        if free == 0 {
            return Some(OVERFLOW);
        }
        let colour = if self.is_on_scenery {
            free.ilog2()
        } else {
            free.trailing_zeros()
        };
        for end in ends {
            end.contacts.fetch_or(1 << colour, Relaxed);
        }
        Some(colour)
    }
}

/// A bijective hash of two hulls' indices, so that no two pairs have the same priority.
fn hash_of([a, b]: [u32; 2]) -> u64 {
    let (mask, half) = ((1 << PAIR_BITS) - 1, PAIR_BITS / 2);
    let mix = |bits: u64| (bits ^ bits >> half).wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask;
    mix(mix(u64::from(a) << half ^ u64::from(b)))
}

impl Solver {
    pub(super) fn colour(&mut self, groups: &mut [Group]) {
        reset(&mut self.colouring, self.bodies.ids.len());
        let (bodies, colouring) = (&self.bodies, &self.colouring);
        (self.partitions.par_iter_mut().zip(&*groups))
            .for_each(|(partition, group)| partition.keep_colours(group, bodies, colouring));

        for round in 0.. {
            let left: usize = self
                .partitions
                .iter()
                .map(|part| part.uncoloured.len())
                .sum();
            if left == 0 {
                break;
            }
            let tasks = self.partitions.par_iter_mut().zip(&mut *groups);
            (tasks.with_min_len(min_task_len(left / LANES))).for_each(|(partition, group)| {
                partition.uncoloured.retain(|entry| {
                    if round == 0 {
                        let is_crowded = |end: u32| colouring[end as usize].is_crowded();
                        let is_wanted = !entry.ends.into_iter().any(is_crowded);
                        is_wanted.then(|| entry.post_priority(colouring, 1));
                        return is_wanted;
                    }
                    let contact = &mut group[entry.block as usize].contacts[entry.contact as usize];
                    let colour = entry.try_colour(colouring, round);
                    colour.map(|colour| contact.colour = colour as u8).is_none()
                });
            });
        }
    }
}

impl Partition {
    /// Finds the contacts' slots, counts each body's contacts, and lists those that have no colour.
    fn keep_colours(&mut self, group: &Group, bodies: &SolverBodies, colouring: &[Colouring]) {
        self.members.clear();
        for (block, contacts) in (0..).zip(group.iter().map(|block| &block.contacts)) {
            for (index, contact) in (0..).zip(contacts) {
                let slots = contact.bodies.map(|body| bodies.slot_of(body));
                let is_dynamic = [0, 1].map(|end| !contact.is_static[end] & (slots[end] != 0));
                let member = self.members.push_mut(Member {
                    slots,
                    is_dynamic,
                    place: 0,
                });
                let has_colour = u32::from(contact.colour) < COLOURS;
                let claim = 1 << 32 | u64::from(has_colour) << contact.colour;
                for end in (0..2).filter(|&end| is_dynamic[end]) {
                    // Leaving a crowded body alone keeps threads from contending for it.
                    let body = &colouring[slots[end] as usize];
                    if !body.is_crowded() {
                        body.contacts.fetch_add(claim, Relaxed);
                    }
                }
                if !has_colour && member.is_solved() {
                    self.uncoloured.push(Uncoloured {
                        block,
                        contact: index,
                        ends: member.dynamic_slots(),
                        hash: hash_of(contact.hulls),
                        is_on_scenery: contact.is_on_scenery,
                    });
                }
            }
        }
    }
}
