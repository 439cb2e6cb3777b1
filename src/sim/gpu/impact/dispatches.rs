//! The impact stage's dispatches, in order.
//!
//! The host records them for a lattice of the sizes that it expects, and the device sizes them for the one
//! that it finds (`plan.wgsl`). Nothing that outlasts the step changes unless that has room.

use super::{
    layout::{
        FINISHED, ImpactInputs, JOINED, OVER_BONDS, OVER_CONTACTS, OVER_EDITED_BODIES, OVER_ENDS,
        OVER_ITEMS, OVER_LINKS, OVER_NODES, STRUCK, TIME_STEPS_PER_CHECK, TOUCHED, buffers,
        kernels::{impact_plan, islands, lattice, new_bodies, parts},
    },
    sizes::Sizes,
};
use crate::{
    base::error::Result,
    gpu::{Compute, Kernel, untyped},
    sim::gpu::{kernels::sleep, layout::Counts},
};

/// A thread of `merge_sums` adds up this many sums, in all rounds but the last.
const SUMS_PER_THREAD: u32 = 32;

pub struct Recorder<'a> {
    pub compute: &'a mut Compute,
    pub counts: Counts,
    pub inputs: ImpactInputs,
}

/// How far the dispatches that have been recorded take a lattice.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub time_steps: u32,
    /// The checks of running ahead that count, since the step's own time steps had been taken.
    pub checks: u32,
}

impl Recorder<'_> {
    fn room(&self) -> Sizes {
        Sizes {
            nodes: self.inputs.max_nodes,
            bonds: self.inputs.max_bonds,
            contacts: self.inputs.max_contacts,
        }
    }

    fn sources(&self) -> u32 {
        self.counts.pair_capacity + self.inputs.stops
    }

    fn items(&self) -> u32 {
        self.counts.ground_body + self.inputs.bonds + self.sources()
    }

    fn run(&mut self, kernel: Kernel, slot: u32) {
        self.run_with(kernel, slot, [0; 3]);
    }

    fn run_with(&mut self, kernel: Kernel, slot: u32, args: [u32; 3]) {
        let room = self.room();
        let threads = match slot {
            OVER_ENDS => 2 * room.links(),
            OVER_ITEMS => self.items() * u32::from(room.nodes > 0),
            OVER_EDITED_BODIES => self.counts.ground_body * self.inputs.may_edit,
            _ => [room.nodes, room.bonds, room.contacts, room.links()][(slot % FINISHED) as usize],
        };
        let sizes = (buffers::impact_dispatches, slot as usize);
        self.compute.run_indirect(kernel, sizes, threads, args);
    }

    /// Sorts `count` items by the nodes or bodies that `kernel` gives them.
    fn sort_by(&mut self, kernel: Kernel, count: u32) {
        if count > 0 {
            self.compute.run(kernel, count);
            (self.compute).sort(count, (self.counts.ground_body + 1).ilog2() + 1);
        }
    }

    fn merge_sums(&mut self, slot: u32) {
        let spans = [1, SUMS_PER_THREAD, SUMS_PER_THREAD.pow(2), 1 << 30];
        for round in spans.windows(2) {
            self.run_with(lattice::merge_sums, slot, [round[0], round[1], 0]);
        }
    }

    pub fn prepare(&mut self) -> Result<()> {
        let (room, items, compute) = (self.room(), self.items(), &mut *self.compute);
        for (buffer, length) in room.lengths() {
            compute.reserve_with_spare(buffer, length)?;
        }
        compute.reserve_sort(room.nodes.max(2 * room.links()))?;
        compute.reserve_scan(items + 1)?;
        let counted = untyped![buffers:
            impact_counters, body_marks, lattice_bodies, kept_chains,
        ];
        counted.into_iter().for_each(|buffer| compute.clear(buffer));
        Ok(())
    }

    pub fn find_islands(&mut self) {
        let (sources, items) = (self.sources() * self.inputs.follows_blows, self.items());
        self.compute.stage("islands");
        if self.inputs.stops > 0 {
            self.group_stops();
        }
        for kernel in [
            islands::find_blow_energies,
            islands::drop_weak_blows,
            islands::mark_struck,
        ] {
            self.compute.run(kernel, sources);
        }
        (self.compute).run(islands::mark_ringing, self.counts.ground_body);
        self.spread_marks(STRUCK, JOINED);
        if self.inputs.stops > 0 {
            self.spread_marks(TOUCHED, JOINED - 1);
        }
        self.compute.run(islands::unite_bodies, sources);
        self.compute
            .run(islands::find_islands, self.counts.ground_body);
        self.compute.run(islands::flag_items, items + 1);
        self.compute.scan(items + 1);
        self.compute.run(impact_plan::plan_lattice, 1);
        self.run(islands::list_items, OVER_ITEMS);
        self.run(islands::describe_contacts, OVER_CONTACTS);
    }

    fn group_stops(&mut self) {
        self.compute.clear(buffers::group_marks);
        (self.compute).run(sleep::reset_islands, self.counts.ground_body + 1);
        self.compute.run(islands::unite_stops, self.inputs.stops);
        self.compute.run(islands::group_stops, self.inputs.stops);
    }

    /// Gives `mark` to all that is joined to a body with at least the mark `from`, and then adds the rings
    /// below that.
    fn spread_marks(&mut self, from: u32, mark: u32) {
        let (sources, stops) = (
            self.sources() * self.inputs.follows_blows,
            self.inputs.stops,
        );
        (self.compute).run_with(islands::mark_groups, stops, [from, mark, 0]);
        self.compute.run(islands::mark_joined, stops);
        for ring in (TOUCHED..mark).rev() {
            (self.compute).run_with(islands::mark_ring, sources, [ring, 0, 0]);
        }
    }

    pub fn begin_lattice(&mut self, is_ringing: bool) {
        let room = self.room();
        self.run(lattice::begin_nodes, OVER_NODES);
        self.sort_by(lattice::key_ends, 2 * room.links());
        self.run(lattice::assign_slots, OVER_ENDS);
        if is_ringing {
            self.sort_by(lattice::key_bodies, room.nodes);
            self.run(lattice::begin_body_sums, OVER_NODES);
            self.merge_sums(OVER_NODES);
            self.run(lattice::find_recoils, OVER_NODES);
        }
        self.run(lattice::begin_bonds, OVER_BONDS);
        self.run(lattice::begin_contacts, OVER_CONTACTS);
        self.run(lattice::set_contact_laws, OVER_CONTACTS);
        // The slots are empty, so this only starts the waves.
        self.run(lattice::advance_nodes, OVER_NODES);
    }

    /// Goes on from time step `taken` to `last`, if the step has so many, and then makes the first check.
    pub fn take_time_steps(&mut self, taken: u32, last: u32) -> Progress {
        self.compute.stage("blows");
        (taken + 1..=last).for_each(|now| self.time_step(now, false));
        self.check(Progress {
            time_steps: last,
            checks: 0,
        })
    }

    pub fn run_ahead(&mut self, mut progress: Progress, checks: u32) -> Progress {
        self.compute.stage("blows");
        for _ in 0..checks {
            for _ in 0..TIME_STEPS_PER_CHECK {
                progress.time_steps += 1;
                self.time_step(progress.time_steps, true);
            }
            progress = self.check(progress);
        }
        progress
    }

    fn time_step(&mut self, now: u32, is_ahead: bool) {
        let args = [now, is_ahead.into(), 0];
        self.run_with(lattice::advance_links, OVER_LINKS, args);
        self.run_with(lattice::advance_nodes, OVER_NODES, args);
    }

    fn check(&mut self, mut progress: Progress) -> Progress {
        progress.checks += 1;
        let args = [progress.time_steps, progress.checks, 0];
        self.run_with(lattice::check_islands, OVER_LINKS, args);
        self.run_with(lattice::freeze_links, OVER_LINKS, args);
        self.run_with(lattice::freeze_nodes, OVER_NODES, args);
        progress
    }

    /// Splits the clusters, and gives the parts their momentum. It does nothing unless the lattice has
    /// finished.
    pub fn write_back(&mut self, progress: Progress) {
        let [nodes, bonds, contacts] =
            [OVER_NODES, OVER_BONDS, OVER_CONTACTS].map(|slot| FINISHED + slot);
        let (room, args) = (self.room(), [progress.time_steps, progress.checks, 0]);
        self.compute.stage("splitting");
        self.compute.run_with(impact_plan::plan_write_back, 1, args);
        self.run(lattice::finish_bonds, bonds);
        self.run(parts::unite_pieces, bonds);
        self.sort_by(parts::key_parts, room.nodes);
        self.run(parts::begin_part_sums, nodes);
        self.merge_sums(nodes);
        self.run(parts::find_heaviest_parts, nodes);
        self.run(parts::choose_main_parts, nodes);
        if room.nodes > 0 {
            self.compute.run(parts::flag_new_bodies, room.nodes + 1);
            self.compute.scan(room.nodes + 1);
        }
        self.run(parts::make_parts, nodes);

        self.run(parts::follow_contacts, contacts);
        self.run(parts::find_peaks, nodes);
        self.run(parts::keep_contacts, contacts);
        self.run(parts::keep_bonds, bonds);
        self.run(parts::keep_pieces, nodes);
        self.run(parts::finish_breaks, bonds);

        self.run(new_bodies::begin_edits, OVER_EDITED_BODIES);
        self.run(new_bodies::move_pieces, nodes);
        for are_main_parts in [0, 1] {
            self.run_with(new_bodies::make_bodies, nodes, [are_main_parts, 0, 0]);
        }
        if self.inputs.follows_blows == 0 {
            self.run(new_bodies::filter_sockets, nodes);
        }
    }
}
