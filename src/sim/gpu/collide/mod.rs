//! The collide stage of a step (`shaders/collide`): finds and colours its contacts.
//!
//! A pass starts from the contacts of the one before, and leaves those as they are. So it can be
//! repeated when a buffer was too small. A pass after an edit looks only at the edited bodies.

mod colouring;
mod reports;

use bytemuck::Zeroable;

use super::{
    GpuSolver, buffers, kernels,
    layout::{COLOUR_SLOTS, Counters, PAIR_BITS, Report},
};
use crate::{
    base::error::{Error, Result},
    gpu::{AnyBuffer, untyped},
};

/// Hulls move little against each other in so few steps, and any order finds the same pairs.
const STEPS_BETWEEN_SORTS: u64 = 8;

/// A buffer that grows gets a quarter to spare, up to this many elements, and at least a sixteenth.
const MAX_SPARE: u32 = 1 << 16;

/// The buffers with an element for each contact. Each has an `old_` twin from the previous step.
pub const CONTACT_BUFFERS: [AnyBuffer; 4] =
    untyped![buffers: contact_headers, manifolds, points, impulses];
/// The buffers with an element for each of this step's pairs.
pub const PAIR_BUFFERS: [AnyBuffer; 3] =
    untyped![buffers: pairs, incremental_queue, full_search_queue];

/// The BVH's highest level, which has at most four nodes.
pub fn top_level(hulls: u32) -> u32 {
    (hulls.max(2) - 1).ilog2() / 2
}

/// The host may answer a pass's reports with edits. So its contacts are not coloured until they are
/// about to be solved.
#[derive(Clone)]
pub struct Pass {
    counters: Counters,
    /// The blows, if they were read with the counters.
    blows: Option<Vec<Report>>,
}

impl Pass {
    fn new(found: Counters, blows: Option<Vec<Report>>) -> Self {
        // What comes after the pass counts from zero.
        let counters = Counters {
            uncoloured: 0,
            coloured: 0,
            colouring_rounds: 0,
            reports: 0,
            ..found
        };
        Self { counters, blows }
    }
}

/// What the last steps needed. A wrong forecast costs a second wait.
pub struct Forecast {
    colouring_rounds: u32,
    /// These alone are saved. They choose each colour's kernel, and two kernels may round differently.
    pub colour_starts: [u32; COLOUR_SLOTS as usize],
    /// The lengths of the reports of blows, of contacts, and of forces.
    blows: u32,
    contacts: u32,
    forces: u32,
}

impl Forecast {
    pub const NONE: Self = Self {
        colouring_rounds: 0,
        colour_starts: [0; COLOUR_SLOTS as usize],
        blows: 0,
        contacts: 0,
        forces: 0,
    };
}

impl GpuSolver {
    /// The counters of the coming step's contacts, which are found if they are not yet known.
    pub(super) fn collide(&mut self) -> Result<Counters> {
        self.settle()?;
        loop {
            if let Some(pass) = &self.pass {
                return Ok(pass.counters);
            }
            self.prepare_pass()?;
            let (counters, blows) = self.list_blows()?;
            self.accept_pass(counters, blows)?;
        }
    }

    /// Records what leaves the coming step's contacts and their counters on the device, without waiting.
    pub(super) fn prepare_pass(&mut self) -> Result<()> {
        let known = self.pass.as_ref().map(|pass| pass.counters);
        let counters = known.unwrap_or(Counters {
            old_pairs: self.state.old_pairs,
            old_contacts: self.state.old_contacts,
            ..Zeroable::zeroed()
        });
        if !self.has_unread_pass {
            let any_awake = self.state.any_awake.into();
            self.compute.write(
                buffers::counters,
                &[Counters {
                    any_awake,
                    ..counters
                }],
            )?;
        } else if known.is_none() {
            (self.compute).run_with(kernels::aabbs::begin_pass, 1, self.stale_args());
        }
        if known.is_none() {
            self.collision_passes += 1;
            if !self.state.has_collided {
                self.compute.clear(buffers::woken_islands);
            }
            self.reserve_contacts()?;
            self.broadphase();
            self.narrowphase();
            if self.settings.sleep {
                self.find_woken_islands();
            }
        }
        Ok(())
    }

    /// Keeps a pass if all that it found had room, and returns whether it had.
    pub(super) fn accept_pass(
        &mut self,
        found: Counters,
        blows: Option<Vec<Report>>,
    ) -> Result<bool> {
        let fits = self.fits_or_grow(&found)?;
        if fits {
            self.state.any_awake |= found.any_awake != 0;
            (self.last_pairs, self.last_contacts) = (found.pairs, found.contacts);
            self.pass = Some(Pass::new(found, blows));
        }
        Ok(fits)
    }

    /// Goes on without reading a pass that has been recorded. Until `take_counters`, its counts are the most that
    /// they can be.
    pub(super) fn assume_pass_fits(&mut self) {
        let counters = Counters {
            pairs: self.counts.pair_capacity,
            contacts: self.counts.contact_capacity,
            ..Zeroable::zeroed()
        };
        self.pass = Some(Pass::new(counters, None));
        (self.has_unread_pass, self.state.any_awake) = (true, true);
    }

    /// Takes the counters of the last pass, if they have not been read.
    pub(super) fn take_counters(&mut self, found: Counters) {
        if !std::mem::take(&mut self.has_unread_pass) {
            return;
        }
        let (is_current, state) = (self.pass.is_some(), &mut self.state);
        state.any_awake = found.any_awake != 0 && (is_current || state.has_collided);
        (state.old_pairs, state.old_contacts) = match is_current {
            true => (found.old_pairs, found.old_contacts),
            false => (found.pairs, found.contacts),
        };
        self.pass = is_current.then(|| Pass::new(found, None));
    }

    /// Takes the counters of a pass that had no room, and is to be repeated.
    pub(super) fn forget_pass(&mut self, found: &Counters) -> Result<()> {
        self.take_counters(Counters {
            pairs: found.old_pairs,
            contacts: found.old_contacts,
            ..*found
        });
        self.fits_or_grow(found).map(drop)
    }

    /// Comes before each edit, so that the next pass knows what is stale.
    pub(super) fn outdate_contacts(&mut self) {
        if self.pass.is_some() {
            self.retire_edited_contacts();
            self.compute.clear(buffers::edited);
        }
    }

    /// The next pass is to look only at the bodies that `edited` marks.
    pub(super) fn retire_edited_contacts(&mut self) {
        self.retire_contacts();
        self.state.has_collided = true;
    }

    /// The contacts that have been found, if any, become the old ones.
    pub(super) fn retire_contacts(&mut self) {
        if let Some(Pass { counters, .. }) = self.pass.take() {
            self.swap_contacts();
            (self.state.old_pairs, self.state.old_contacts) = (counters.pairs, counters.contacts);
        }
    }

    fn swap_contacts(&mut self) {
        let compute = &mut self.compute;
        compute.swap(buffers::contact_headers, buffers::old_contact_headers);
        compute.swap(buffers::manifolds, buffers::old_manifolds);
        compute.swap(buffers::points, buffers::old_points);
        compute.swap(buffers::impulses, buffers::old_impulses);
        compute.swap(buffers::pairs, buffers::old_pairs);
        compute.swap(buffers::pair_ranges, buffers::old_pair_ranges);
    }

    /// The arguments that `stale.wgsl` reads.
    fn stale_args(&self) -> [u32; 3] {
        [self.state.has_collided.into(), 0, 0]
    }

    fn broadphase(&mut self) {
        let (hulls, args) = (self.counts.ground_hull, self.stale_args());
        let compute = &mut self.compute;
        compute.stage("broadphase");
        compute.run(kernels::aabbs::update_aabbs, hulls + 1);
        if self.state.steps >= self.state.next_sort {
            self.state.next_sort = self.state.steps + STEPS_BETWEEN_SORTS;
            compute.clear(buffers::scene_bounds);
            compute.run(kernels::bvh::measure_scene, hulls);
            compute.run(kernels::bvh::make_keys, hulls);
            compute.sort(hulls, u32::BITS);
            compute.run(kernels::bvh::store_leaf_order, hulls);
        }
        compute.run_with(kernels::bvh::refit_leaves, hulls, args);
        for level in 1..=top_level(hulls) {
            let below = hulls.div_ceil(1 << (2 * level - 2));
            compute.run_with(
                kernels::bvh::refit_level,
                below.div_ceil(4),
                [level, below, 0],
            );
        }
        compute.run_with(kernels::pairs::count_pairs, hulls, args);
        compute.scan(hulls);
        compute.run_with(kernels::pairs::write_pairs, hulls, args);
    }

    fn narrowphase(&mut self) {
        let pairs = self.counts.pair_capacity;
        self.compute.stage("narrowphase");
        self.compute
            .run_with(kernels::refresh::refresh_pairs, pairs, self.stale_args());
        self.compute
            .run(kernels::manifold::update_incrementally, pairs);
        self.compute.run(kernels::manifold::search_fully, pairs);
    }

    fn find_woken_islands(&mut self) {
        let compute = &mut self.compute;
        compute.run(kernels::wake::wake_islands, self.counts.contact_capacity);
        compute.run(kernels::wake::wake_jointed, self.joint_counts.joints);
        compute.run(kernels::wake::wake_unsupported, self.state.old_contacts);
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
        let capacity = &mut self.state.capacity;
        let mut fits = true;
        for (room, demand, widest) in [
            (&mut capacity.pairs, found.pairs, buffers::pairs.untyped()),
            (
                &mut capacity.contacts,
                found.contacts,
                buffers::constraints.untyped(),
            ),
        ] {
            if demand > *room {
                let limit = self.compute.max_elements(widest) as u32;
                // Growing repeats a pass, but in a large scene spare room is much memory.
                let spare = (demand / 4).min(MAX_SPARE.max(demand / 16));
                *room = (demand + spare).min(limit).max(demand);
                fits = false;
            }
        }
        Ok(fits)
    }

    fn reserve_contacts(&mut self) -> Result<()> {
        let capacity = self.state.capacity;
        for buffer in PAIR_BUFFERS {
            self.compute.reserve(buffer, capacity.pairs as usize)?;
        }
        for buffer in CONTACT_BUFFERS
            .into_iter()
            .chain([buffers::uncoloured.untyped()])
        {
            self.compute.reserve(buffer, capacity.contacts as usize)?;
        }
        self.compute
            .reserve_sort(capacity.contacts.max(self.counts.ground_hull))?;
        let counts = &mut self.counts;
        if (counts.pair_capacity, counts.contact_capacity) != (capacity.pairs, capacity.contacts) {
            (counts.pair_capacity, counts.contact_capacity) = (capacity.pairs, capacity.contacts);
            self.compute.write(buffers::counts, &[*counts])?;
        }
        Ok(())
    }
}
