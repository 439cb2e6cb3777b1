//! The first half of a step: find and colour its contacts.
//!
//! It changes nothing that outlasts the step, so it can be redone after an edit or an overflow.

use super::{
    GpuBackend,
    layout::{COLOUR_SLOTS, Counters, PAIR_BITS},
};
use crate::base::error::{Error, Result};

/// Hulls move little against each other in so few steps, and any order finds the same pairs.
const STEPS_BETWEEN_SORTS: u64 = 8;
/// Enough for the new contacts of an ordinary step. More follow if some are left.
const COLOURING_ROUNDS: u32 = 8;
/// A round's number has to fit above the pair's in a bid.
const MAX_COLOURING_ROUNDS: u32 = (1 << (32 - PAIR_BITS)) - 2;

const MAX_SPARE: u32 = 1 << 16;

/// The arrays that hold one element a contact. Each has an `old_` twin from the last step.
pub const CONTACT_ARRAYS: [&str; 4] = ["links", "manifolds", "points", "impulses"];

impl GpuBackend {
    /// The counters of the coming step's contacts, which are found if they are not yet known.
    pub(super) fn collide(&mut self) -> Result<Counters> {
        if let Some(counters) = self.collided {
            return Ok(counters);
        }
        let counters = loop {
            self.reserve_contacts()?;
            self.compute.clear("counters");
            self.compute.clear("tallies");
            self.broadphase();
            self.narrowphase();
            self.start_colouring();
            let counters = self.finish_colouring()?;
            if self.fits_or_grow(&counters)? {
                break counters;
            }
        };
        self.collided = Some(counters);
        self.impacts_reported = true;
        Ok(counters)
    }

    fn broadphase(&mut self) {
        let hulls = self.world.ground_hull;
        let compute = &mut self.compute;
        compute.stage("broadphase");
        compute.run("place.place_hulls", hulls + 1);
        if self.progress.steps.is_multiple_of(STEPS_BETWEEN_SORTS) {
            compute.clear("scene_box");
            compute.run("tree.measure_scene", hulls);
            compute.run("tree.make_keys", hulls);
            compute.sort(hulls, u32::BITS);
            compute.run("tree.keep_order", hulls);
        }
        compute.run("tree.fill_leaves", hulls);
        let (mut level, mut below) = (1, hulls);
        while below > 4 {
            compute.run_with("tree.fill_level", below.div_ceil(4), [level, below, 0]);
            (level, below) = (level + 1, below.div_ceil(4));
        }
        compute.run("pairs.count_pairs", hulls);
        compute.scan(hulls);
        compute.run("pairs.write_pairs", hulls);
    }

    fn narrowphase(&mut self) {
        let pairs = self.world.pair_capacity;
        self.compute.stage("narrowphase");
        self.compute.run("refresh.refresh_pairs", pairs);
        self.compute.run("manifold.renew_manifolds", pairs);
        self.compute.run("manifold.find_manifolds", pairs);
    }

    fn start_colouring(&mut self) {
        let contacts = self.world.contact_capacity;
        self.compute.stage("colouring");
        if self.settings.sleep {
            self.compute.run("colour.wake_islands", contacts);
            self.compute.run("colour.wake_jointed", self.working_joints);
        }
        self.compute.run("colour.count_contacts", contacts);
        self.compute.run("colour.keep_colours", contacts);
        if self.progress.watching {
            let room = self.progress.capacity.reports;
            self.compute
                .run_with("report.report_impacts", contacts, [room, 0, 0]);
        }
    }

    fn finish_colouring(&mut self) -> Result<Counters> {
        let contacts = self.world.contact_capacity;
        let mut rounds = 0..COLOURING_ROUNDS;
        loop {
            for round in rounds.clone() {
                self.compute
                    .run_with("colour.award_colours", contacts, [round, 0, 0]);
            }
            self.compute.run("colour.make_keys", contacts);
            let stride = self.compute.sort(contacts, COLOUR_SLOTS.ilog2() + 1);
            self.compute
                .run_with("colour.note_starts", COLOUR_SLOTS as u32, [stride, 0, 0]);
            let counters: Counters = self.compute.read("counters", 1)?[0];
            if counters.coloured == counters.listed {
                return Ok(counters);
            }
            rounds = rounds.end..(3 * rounds.end).min(MAX_COLOURING_ROUNDS);
            if rounds.is_empty() {
                return Err(Error::failure("the contacts could not be coloured"));
            }
        }
    }

    /// Whether all that was found had room. If not, there will be room in the next attempt.
    fn fits_or_grow(&mut self, found: &Counters) -> Result<bool> {
        if found.pairs >= 1 << PAIR_BITS {
            return Err(Error::input(format!(
                "{} pairs of hulls are near each other at once, which is more than the GPU back \
                 end can hold. Look for objects that lie inside each other.",
                found.pairs
            )));
        }
        let capacity = &mut self.progress.capacity;
        let mut fits = true;
        for (room, demand, widest) in [
            (&mut capacity.pairs, found.pairs, "pairs"),
            (&mut capacity.contacts, found.contacts, "rows"),
            (&mut capacity.reports, found.reports, "reports"),
        ] {
            if demand > *room {
                let most = self.compute.most_elements(widest) as u32;
                // Growing repeats a pass, but in a large scene spare room is much memory.
                let spare = (demand / 4).min(MAX_SPARE.max(demand / 16));
                *room = (demand + spare).min(most).max(demand);
                fits = false;
            }
        }
        Ok(fits)
    }

    fn reserve_contacts(&mut self) -> Result<()> {
        let capacity = self.progress.capacity;
        for name in ["pairs", "renewals", "searches"] {
            self.compute.reserve(name, capacity.pairs as usize)?;
        }
        for name in CONTACT_ARRAYS.into_iter().chain(["uncoloured"]) {
            self.compute.reserve(name, capacity.contacts as usize)?;
        }
        self.compute.reserve("reports", capacity.reports as usize)?;
        self.compute
            .reserve_sort(capacity.contacts.max(self.world.ground_hull))?;
        let world = &mut self.world;
        if (world.pair_capacity, world.contact_capacity) != (capacity.pairs, capacity.contacts) {
            (world.pair_capacity, world.contact_capacity) = (capacity.pairs, capacity.contacts);
            self.compute.write("world", &[*world])?;
        }
        Ok(())
    }
}
