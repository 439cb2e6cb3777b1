//! One explicit time step of a run of links: gather the nodes' velocities, apply the links' laws, and
//! scatter the impulses.
//!
//! Each of those is a loop of its own over a few batches. As one loop, a batch is a chain of dependent
//! instructions that is too long for the processor to overlap with the next.

use std::mem::offset_of;

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::{Faces, LinkBatch, LinkEvents, WideStress};
use crate::sim::cpu::{
    lanes::{Columns, LANES, Lanes, Lanes3, Mask, Wide, Wide3, vectorised},
    memory::prefetch_start,
};

/// So many batches and their scratch space stay in the first-level cache.
const BATCHES_PER_RUN: usize = 8;

/// What one time step did.
#[derive(Default)]
pub struct Activity {
    /// Whether a contact pushes, or a bond is near failing.
    pub is_active: bool,
    /// The batches in which something happened, in an order that repeats.
    pub events: Vec<(usize, LinkEvents)>,
}

impl Activity {
    pub fn merged(mut self, later: Self) -> Self {
        self.is_active |= later.is_active;
        self.events.extend(later.events);
        self
    }
}

/// What a batch passes from one loop to the next.
#[derive(Clone, Copy, Default)]
struct Scratch {
    /// How the second side moves against the first.
    velocity: Lanes3,
    spin: Lanes3,
    /// The spare fields of each end's row. Only a batch with cracks or contacts gets them.
    crushing: [[Lanes; 2]; 2],
    /// The impulse on the first side, and the moment about the origin that each side feels.
    impulse: Lanes3,
    moments: [Lanes3; 2],
    /// Whether all of a batch's contacts are open, so that it has no impulse.
    is_open: bool,
}

/// Advances the links, and sets each slot of `sums` to the impulses on it. `nodes` has the rows that
/// `Nodes::velocities` explains. `first` is the index of the first batch. Unless the caller
/// `needs_activity`, none is searched for and `Activity::is_active` is true.
pub fn sweep(
    (first, batches): (usize, &mut [LinkBatch]),
    (nodes, sums): (&[Lanes], &mut [Lanes]),
    seconds: f32,
    needs_activity: bool,
) -> Activity {
    let mut activity = Activity {
        is_active: !needs_activity,
        events: Vec::new(),
    };
    vectorised!(simd => {
        let mut scratch = [Scratch::default(); BATCHES_PER_RUN];
        sums.fill(Lanes::ZERO);
        let step = Wide::splat(simd, seconds);
        for start in (0..batches.len()).step_by(BATCHES_PER_RUN) {
            let length = BATCHES_PER_RUN.min(batches.len() - start);
            let (run, later) = batches[start..].split_at_mut(length);
            for (batch, scratch) in run.iter().zip(&mut scratch) {
                batch.prefetch_faces();
                batch.gather(simd, nodes, scratch);
            }
            for (index, (batch, scratch)) in run.iter_mut().zip(&mut scratch).enumerate() {
                if let Some(ahead) = later.get(index) {
                    prefetch_start(ahead, size_of::<LinkBatch>());
                }
                let events = match batch.contacts {
                    0 => batch.advance_bonds((nodes, scratch), step, activity.is_active),
                    _ => batch.advance_contacts(scratch, step),
                };
                activity.is_active |= events.is_active;
                if events.any() {
                    activity.events.push((first + start + index, events));
                }
            }
            for (batch, scratch) in run.iter().zip(&scratch) {
                batch.scatter(simd, scratch, sums);
            }
        }
    });
    activity
}

impl LinkBatch {
    /// Starts to load as much of `faces` as the laws are likely to read.
    #[inline(always)]
    fn prefetch_faces(&self) {
        let faces = &*self.faces;
        if self.contacts != 0 {
            prefetch_start(faces, size_of::<Faces>());
        } else if self.cracked != 0 {
            prefetch_start(faces, offset_of!(Faces, second_point));
        } else if self.is_near_failing {
            prefetch_start(faces, offset_of!(Faces, ductility));
        } else if self.frontier != 0 {
            prefetch_start(faces, offset_of!(Faces, normal));
        }
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, nodes: &[Lanes], scratch: &mut Scratch) {
        let point = self.point.load(simd);
        if self.cracked == 0 {
            let mut differences = [point.x; LANES];
            for (lane, difference) in differences.iter_mut().enumerate() {
                *difference = nodes[self.nodes[1][lane] as usize].load(simd)
                    - nodes[self.nodes[0][lane] as usize].load(simd);
            }
            let [at_origin, spin] = Columns::of_rows(differences).vectors();
            scratch.velocity.store(at_origin + spin.cross(point));
            scratch.spin.store(spin);
            return;
        }
        let [a, spin_a] = Columns::gather(simd, nodes, &self.nodes[0]).quats();
        let [b, spin_b] = Columns::gather(simd, nodes, &self.nodes[1]).quats();
        scratch.crushing[0][0].store(a.w);
        scratch.crushing[0][1].store(spin_a.w);
        scratch.crushing[1][0].store(b.w);
        scratch.crushing[1][1].store(spin_b.w);
        if self.contacts == 0 {
            let spin = spin_b.xyz - spin_a.xyz;
            scratch.velocity.store(b.xyz - a.xyz + spin.cross(point));
            scratch.spin.store(spin);
        } else {
            let second = b.xyz + spin_b.xyz.cross(self.faces.second_point.load(simd));
            (scratch.velocity).store(second - (a.xyz + spin_a.xyz.cross(point)));
        }
    }

    /// Where the lattice `is_active` already, the batch need not find out whether it is.
    #[inline(always)]
    fn advance_bonds<S: Simd>(
        &mut self,
        (nodes, scratch): (&[Lanes], &mut Scratch),
        step: Wide<S>,
        is_active: bool,
    ) -> LinkEvents {
        let simd = step.simd;
        let (velocity, stiffness) = (scratch.velocity.load(simd), self.stiffness.load(simd));
        let rate = WideStress {
            mean: velocity * stiffness,
            gradient: scratch.spin.load(simd) * stiffness,
        };
        let mut stress = self.load_stress(simd).plus(rate, step);
        let mut events = self.soften(&mut stress, is_active);
        if self.hinges != 0 {
            self.flow(&mut stress);
        }
        let viscosity = (-self.softening.load(simd) + 1.0).max(0.0) * self.viscosity;
        let mut passed = stress.plus(rate, viscosity);
        if self.cracked != 0 {
            if self.cracked == events.broken {
                // The batch was whole when it was gathered, and so lacks its crushing forces.
                self.gather(simd, nodes, scratch);
            }
            let [kept, borne] =
                self.press(stress, &scratch.crushing, (velocity, step), &mut events);
            let is_crack = Mask::from_bitmask(simd, (self.cracked & !self.hinges).into());
            stress = WideStress::select(is_crack, kept, stress);
            passed = WideStress::select(is_crack, borne, passed);
        }
        self.mean.store(stress.mean);
        self.gradient.store(stress.gradient);

        let scale = self.area.load(simd) * step;
        let impulse = passed.mean * scale;
        let couple = passed.gradient * self.polar(simd)
            - Wide3::symmetric_times(&self.gyration, passed.gradient);
        scratch.impulse.store(impulse);
        scratch.moments[0].store(couple.mul_add(scale, self.point.load(simd).cross(impulse)));
        events
    }

    #[inline(always)]
    fn advance_contacts<S: Simd>(&mut self, scratch: &mut Scratch, step: Wide<S>) -> LinkEvents {
        let simd = step.simd;
        let velocity = scratch.velocity.load(simd);
        let mean = velocity.mul_add(self.stiffness.load(simd) * step, self.mean.load(simd));
        let mut events = LinkEvents::default();
        scratch.is_open = self.stay_open(mean, velocity, step);
        if scratch.is_open {
            return events;
        }
        let trial = WideStress {
            mean,
            gradient: Wide3::splat(simd, Vec3A::ZERO),
        };
        let [kept, borne] = self.press(trial, &scratch.crushing, (velocity, step), &mut events);
        self.mean.store(kept.mean);
        let impulse = borne.mean * step;
        scratch.impulse.store(impulse);
        scratch.moments[0].store(self.point.load(simd).cross(impulse));
        scratch.moments[1].store(self.faces.second_point.load(simd).cross(impulse));
        events
    }

    /// Adds the impulses to the first ends, and takes them from the others.
    #[inline(always)]
    fn scatter<S: Simd>(&self, simd: S, scratch: &Scratch, sums: &mut [Lanes]) {
        if self.contacts != 0 && scratch.is_open {
            return;
        }
        let impulse = scratch.impulse.load(simd);
        let first = Columns::of_vectors(impulse, scratch.moments[0].load(simd)).rows();
        let second = match self.contacts {
            0 => first,
            _ => Columns::of_vectors(impulse, scratch.moments[1].load(simd)).rows(),
        };
        for lane in 0..LANES {
            let sum = &mut sums[usize::from(self.slots[0][lane])];
            sum.store(sum.load(simd) + first[lane]);
            let sum = &mut sums[usize::from(self.slots[1][lane])];
            sum.store(sum.load(simd) - second[lane]);
        }
    }
}
