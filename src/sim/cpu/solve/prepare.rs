//! Turns contacts into batches of constraints, in the order of their colours (`prepare.wgsl`).

use std::sync::atomic::Ordering::Relaxed;

use glam::{Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    Solver,
    colour::{Colouring, Uncoloured},
    contact::{ContactBatch, ReboundBatch},
    limits::max_normal_impulse,
    mass_scaling::StackLoad,
    reset,
};
use crate::sim::{
    cpu::{
        bodies::Bodies,
        collide::{Block, Contact, HullPose, Manifold},
        hulls::Hull,
        lanes::{LANES, vectorised},
        memory::make_room,
        quad::max,
        world_contact::WorldContact,
    },
    rules::{COLOURS, FAR, MIN_STACKING_STEEPNESS, OVERFLOW, TOUCH_MARGINS, World},
};

/// The number of contacts in a partition lies in this range. Each colour of a small one wastes
/// lanes, and large ones leave threads idle.
const CONTACTS_PER_PARTITION: [usize; 2] = [1024, 8192];
const PARTITIONS_PER_THREAD: usize = 8;

/// The colours and the overflow.
const COLOUR_SLOTS: usize = COLOURS as usize + 1;

/// The blocks of one partition.
pub type Group<'a, 'b> = &'a mut [&'b mut Block];

/// The constraints of a run of blocks.
#[derive(Default)]
pub struct Partition {
    /// There is one for each contact of the blocks, in order.
    pub members: Vec<Member>,
    pub uncoloured: Vec<Uncoloured>,
    pub batches: Vec<ContactBatch>,
    /// There is one for each batch, where any material has restitution.
    pub rebounds: Vec<ReboundBatch>,
    /// Where each colour's batches start, and where the last one's end.
    starts: Vec<usize>,
    /// The slots of an upper body and a lower one on which it rests.
    pub stacking_pairs: Vec<[u32; 2]>,
}

pub struct Member {
    pub slots: [u32; 2],
    pub is_dynamic: [bool; 2],
    /// `LANES` times the constraint's batch, plus its lane.
    pub place: u32,
}

impl Member {
    #[inline(always)]
    pub fn is_solved(&self) -> bool {
        self.is_dynamic[0] | self.is_dynamic[1]
    }

    /// The slots of the bodies that the contact can move. If there is only one, it stands twice.
    #[inline(always)]
    pub fn dynamic_slots(&self) -> [u32; 2] {
        [!self.is_dynamic[0], self.is_dynamic[1]].map(|is_b| self.slots[usize::from(is_b)])
    }

    #[inline(always)]
    pub fn batch_and_lane(&self) -> (usize, usize) {
        (self.place as usize / LANES, self.place as usize % LANES)
    }
}

impl Solver {
    /// Divides the blocks among the partitions. The results do not depend on the division.
    pub(super) fn partition<'a, 'b>(
        &mut self,
        blocks: &'a mut [&'b mut Block],
    ) -> Vec<Group<'a, 'b>> {
        let total: usize = blocks.iter().map(|block| block.contacts.len()).sum();
        let [least, most] = CONTACTS_PER_PARTITION;
        let wanted = PARTITIONS_PER_THREAD * rayon::current_num_threads();
        let count = wanted.min(total / least).max(total.div_ceil(most)).max(1);
        let (mut taken, mut groups) = (0, 1);
        let continues = |block: &&mut Block, _: &&mut Block| {
            taken += block.contacts.len();
            let is_full = taken * count >= total * groups;
            groups += usize::from(is_full);
            !is_full
        };
        let groups = Vec::from_iter(blocks.chunk_by_mut(continues));
        self.partitions
            .resize_with(groups.len(), Partition::default);
        groups
    }

    pub(super) fn prepare_contacts(
        &mut self,
        groups: &mut [Group],
        scene: (&[Hull], &[HullPose], &Bodies),
        world: &World,
    ) {
        let tasks = self.partitions.par_iter_mut().zip(groups);
        tasks.for_each(|(partition, group)| {
            partition.sort_by_colour(group, &self.colouring, self.has_restitution);
            vectorised!(_simd => partition.fill_batches(group, scene, &self.stack_loads, world));
        });
        let size = |colour| {
            self.partitions
                .iter()
                .map(|part| part.range(colour).len())
                .sum()
        };
        let sizes = (0..COLOURS as usize).map(|colour| (colour, size(colour)));
        self.colours = sizes.filter(|&(_, size)| size > 0).collect();

        let overflow = |partition: &Partition| {
            let batches = &partition.batches[partition.range(OVERFLOW as usize)];
            Vec::from_iter(batches.iter().flat_map(|batch| batch.dynamic_slots()))
        };
        self.overflow
            .connect(self.partitions.iter().map(overflow).collect());
        if !self.overflow.is_empty() {
            reset(&mut self.bodies.split_masses, self.bodies.ids.len());
        }
    }
}

impl Partition {
    pub fn range(&self, colour: usize) -> std::ops::Range<usize> {
        self.starts[colour]..self.starts[colour + 1]
    }

    /// Gives each member its place by a counting sort. Within a colour, contacts are in order of
    /// their numbers of points, so that most batches can skip their unused ones.
    pub fn sort_by_colour(
        &mut self,
        group: &mut Group,
        colouring: &[Colouring],
        has_rebounds: bool,
    ) {
        let mut places = [[0_u32; 4]; COLOUR_SLOTS];
        let contacts = group.iter_mut().flat_map(|block| &mut block.contacts);
        for (member, contact) in self.members.iter_mut().zip(contacts) {
            if member.is_solved() {
                let [a, b] = member.dynamic_slots().map(|slot| &colouring[slot as usize]);
                // Overflow contacts keep their order, which is the order of their sums.
                let mut rank = contact.point_count - 1;
                if a.is_crowded() | b.is_crowded() | (contact.colour >= OVERFLOW as u8) {
                    (contact.colour, rank) = (OVERFLOW as u8, 0);
                }
                member.place = 4 * u32::from(contact.colour) + u32::from(rank);
                places.as_flattened_mut()[member.place as usize] += 1;
            }
        }
        self.starts.clear();
        self.starts.push(0);
        for ranks in &mut places {
            let mut next = (LANES * self.starts[self.starts.len() - 1]) as u32;
            for place in ranks {
                next += std::mem::replace(place, next);
            }
            self.starts.push((next as usize).div_ceil(LANES));
        }
        for member in self.members.iter_mut().filter(|member| member.is_solved()) {
            let next = &mut places.as_flattened_mut()[member.place as usize];
            (member.place, *next) = (*next, *next + 1);
        }

        let count = self.starts[COLOUR_SLOTS];
        make_room(&mut self.batches, count);
        self.batches.resize(count, ContactBatch::default());
        self.rebounds.clear();
        self.rebounds
            .resize(count * usize::from(has_rebounds), ReboundBatch::default());
        self.batches.iter_mut().for_each(ContactBatch::clear_flags);
        for colour in 0..COLOUR_SLOTS {
            if let Some(last) = self.range(colour).last() {
                self.batches[last] = ContactBatch::default();
            }
        }
    }

    #[inline(always)]
    fn fill_batches(
        &mut self,
        group: &Group,
        (hulls, poses, bodies): (&[Hull], &[HullPose], &Bodies),
        loads: &[StackLoad],
        world: &World,
    ) {
        self.stacking_pairs.clear();
        let mut members = self.members.iter();
        for block in group.iter() {
            for ((contact, manifold), member) in block
                .contacts
                .iter()
                .zip(&block.manifolds)
                .zip(&mut members)
            {
                if !member.is_solved() {
                    continue;
                }
                let ends = [
                    &poses[contact.hulls[0] as usize],
                    &poses[contact.hulls[1] as usize],
                ];
                let in_world = WorldContact::new(manifold, ends, world);
                let (batch, lane) = member.batch_and_lane();
                // The body that rolls is the lighter one.
                let [a, b] = member.slots.map(|slot| loads[slot as usize].mass);
                let end = usize::from((a == 0.0) | (b > 0.0) & (b < a));
                let radius = max(
                    manifold.inner_radii[end],
                    loads[member.slots[end] as usize].half_thickness,
                );
                let rolling_lever = manifold.rolling_friction * radius;
                self.batches[batch].set(
                    lane,
                    (member, contact),
                    (manifold, rolling_lever),
                    &in_world,
                    world,
                );
                self.batches[batch].max_impulse.0[lane] =
                    max_normal_impulse((contact, &in_world), ends, (hulls, bodies), world);
                let is_driven = member.is_dynamic != [true; 2] && !contact.is_on_scenery;
                self.batches[batch].driven |= u8::from(is_driven) << lane;
                if let Some(rebounds) = self.rebounds.get_mut(batch) {
                    rebounds.set(lane, manifold, &in_world, world);
                }
                if let Some(upper) =
                    upper_end(&in_world, world).filter(|&end| member.is_dynamic[end])
                {
                    self.stacking_pairs
                        .push([member.slots[upper], member.slots[1 - upper]]);
                    loads[member.slots[upper] as usize]
                        .supports
                        .fetch_add(1, Relaxed);
                }
            }
        }
    }
}

/// The end that rests on the other, if one does. A body that passes by sideways rests on nothing.
#[inline(always)]
fn upper_end(contact: &WorldContact, world: &World) -> Option<usize> {
    let up = Vec3A::from(world.up);
    let (steepness, rise) = (contact.normal.dot(up), contact.velocity.dot(up));
    let is_passing = (contact.velocity - up * rise).length() > max(world.impact_speed, rise.abs());
    let is_touching = contact.predicted_gap <= 0.5 * world.margin;
    ((steepness.abs() >= MIN_STACKING_STEEPNESS) & !is_passing & is_touching)
        .then_some(usize::from(steepness > 0.0))
}

impl ContactBatch {
    #[inline(always)]
    fn set(
        &mut self,
        lane: usize,
        (member, contact): (&Member, &Contact),
        (manifold, rolling_lever): (&Manifold, f32),
        in_world: &WorldContact,
        world: &World,
    ) {
        let (normal, impulses) = (in_world.normal, &contact.impulses);
        for end in 0..2 {
            self.slots[end][lane] = member.slots[end];
            self.dynamic[end] |= u8::from(member.is_dynamic[end]) << lane;
        }
        self.impacts |= u8::from(in_world.is_impact(world)) << lane;
        self.point_count = self.point_count.max(contact.point_count);
        self.has_rolling |= rolling_lever > 0.0;

        let distances = (in_world.anchors - in_world.centre).length_squared().sqrt();
        self.normal.set(lane, normal);
        self.centre_b_to_a.set(lane, in_world.offset);
        self.friction_anchor.set(lane, in_world.centre);
        self.friction.0[lane] = manifold.friction;
        self.twist_lever.0[lane] =
            manifold.friction * distances.dot(in_world.weights) + rolling_lever;
        self.rolling_lever.0[lane] = rolling_lever;
        self.total_normal_impulse.0[lane] = 0.0;
        self.friction_impulse.set(
            lane,
            Vec3A::from(impulses.friction).reject_from_normalized(normal),
        );
        self.rolling_impulse.set(
            lane,
            Vec3A::from(impulses.rolling).reject_from_normalized(normal),
        );
        self.twist_impulse.0[lane] = impulses.twist;
        let levers = in_world.anchors.cross(normal);
        for (index, point) in self.points.iter_mut().enumerate() {
            point.lever.set(lane, levers.get(index));
            point.gap.0[lane] = manifold.gaps[index];
            point.initial_gap.0[lane] = manifold.gaps[index];
            point.impulse.0[lane] = impulses.normal[index];
        }
    }
}

impl ReboundBatch {
    /// A point falls through its gap before it hits, so it rebounds at e sqrt(v² + 2 g gap).
    #[inline(always)]
    fn set(&mut self, lane: usize, manifold: &Manifold, contact: &WorldContact, world: &World) {
        let (speeds, is_used) = (
            contact.closing_speeds,
            manifold.gaps.cmplt(Vec4::splat(FAR)),
        );
        let rebounds = speeds.cmpgt(Vec4::splat(world.impact_speed)) & is_used;
        if contact.is_impact(world) && manifold.restitution > 0.0 {
            let fall = Vec4::select(is_used, manifold.gaps.max(Vec4::ZERO), Vec4::ZERO);
            let arrival = speeds * speeds + 2.0 * contact.closing_acceleration * fall;
            let leaving = manifold.restitution * arrival.max(Vec4::ZERO).sqrt();
            for (point, speed) in Vec4::select(rebounds, leaving, Vec4::ZERO)
                .to_array()
                .into_iter()
                .enumerate()
            {
                self.speeds[point].0[lane] = speed;
            }
            self.landing_gap.0[lane] =
                TOUCH_MARGINS * world.margin + max(contact.closing_speed, 0.0) * world.substep;
            self.is_used = true;
        }
    }
}
