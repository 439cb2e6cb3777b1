//! Lists contacts for the simulator's queries (`report.wgsl`).

use glam::{DVec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    CpuSolver,
    bodies::{Body, MIN_BODIES_PER_TASK, is_awake},
    collide::{self, HullPose, Manifold},
    world_contact::WorldContact,
};
use crate::{
    model::{BodyId, PieceId},
    sim::{
        rigid::{Contact, ContactForce, Report, Wanted},
        rules::{REPORTS_IMPACTS, STATIC},
    },
};

/// A contact, with the bodies as they are now.
struct Found<'a> {
    contact: &'a collide::Contact,
    manifold: &'a Manifold,
    in_world: WorldContact,
    pieces: (PieceId, Option<PieceId>),
    /// The point from which the anchors lead.
    centre: DVec3,
    advance: Vec3A,
}

impl CpuSolver {
    pub(super) fn report_step(&mut self, has_moved: bool, wanted: &Wanted) -> Report {
        let is_watched = |body: &Body| {
            is_awake(body.flags)
                && (body.flags & REPORTS_IMPACTS != 0 || body.ignored_body.is_some())
        };
        let memories = self.state.joint_memories.par_iter();
        let states = (memories.with_min_len(MIN_BODIES_PER_TASK)).map(|memory| memory.state);
        Report {
            has_moved,
            watched: match has_moved && wanted.bodies {
                true => self.state.bodies.select(is_watched),
                false => Vec::new(),
            },
            joints: states.collect(),
            forces: self.report_forces(wanted.forces_on),
            impulses: self.report_contacts(wanted.impulses_on, f32::MIN_POSITIVE),
        }
    }

    pub(super) fn report_impacts(&mut self) -> Vec<Contact> {
        let world = self.world;
        let is_watched = |_: &collide::Contact, flags: u32| flags & REPORTS_IMPACTS != 0;
        self.report(None, is_watched, |found| {
            let is_unstoppable = found.contact.is_static == [true; 2];
            (found.in_world.is_blow(is_unstoppable, &world)).then(|| found.as_contact())
        })
    }

    /// These bodies, and the dynamic ones that are up to `rings` contacts away (`select.wgsl`).
    pub(super) fn with_rings(&mut self, first: &[BodyId], rings: u32) -> Vec<BodyId> {
        let (bodies, collisions) = (&self.state.bodies, &mut self.state.collisions);
        let (mut all, mut ring) = (first.to_vec(), 0);
        let mut is_selected = vec![false; bodies.list.len()];
        first.iter().for_each(|&id| is_selected[id] = true);
        for _ in 0..rings {
            let marked = bodies.mark_blocks_of(&all[std::mem::replace(&mut ring, all.len())..]);
            let touched = |contact: &collide::Contact| {
                let [a, b] = contact.bodies;
                let other = if is_selected[a] { b } else { a };
                (is_selected[a] != is_selected[b] && bodies.list[other].flags & STATIC == 0)
                    .then_some(other)
            };
            let blocks = collisions.blocks_reaching(&marked);
            let touched: Vec<_> = (blocks.par_iter().with_min_len(16))
                .flat_map_iter(|block| block.contacts.iter().filter_map(touched))
                .collect();
            let is_new = |id: &BodyId| !std::mem::replace(&mut is_selected[*id], true);
            all.extend(touched.into_iter().filter(is_new));
        }
        all
    }

    pub(super) fn report_contacts(&mut self, bodies: &[BodyId], min_impulse: f32) -> Vec<Contact> {
        let is_wanted = |contact: &collide::Contact, _| contact.last_impulse >= min_impulse;
        self.report(Some(bodies), is_wanted, |found| Some(found.as_contact()))
    }

    /// A force is the impulse of the last substep, at its centre of pressure.
    fn report_forces(&mut self, bodies: &[BodyId]) -> Vec<ContactForce> {
        let substep = f64::from(self.world.substep);
        let is_pressed = |contact: &collide::Contact, _| contact.impulses.normal != [0.0; 4];
        self.report(Some(bodies), is_pressed, |found| {
            let (impulses, in_world) = (&found.contact.impulses, &found.in_world);
            let normal_impulses = Vec4::from(impulses.normal);
            let total = normal_impulses.element_sum();
            let anchor = in_world.anchors.weighted_sum(normal_impulses / total);
            let impulse = in_world.normal * total + Vec3A::from(impulses.friction);
            let couple = in_world.normal * impulses.twist + Vec3A::from(impulses.rolling);
            Some(ContactForce {
                piece: found.pieces.0,
                other: found.pieces.1,
                point: found.centre + anchor.as_dvec3(),
                force: -impulse.as_dvec3() / substep,
                torque: -couple.as_dvec3() / substep,
            })
        })
    }

    /// Describes the contacts of `selected` bodies, or else those of all moving ones, in the order
    /// of their pieces. `is_wanted` gets a contact with the union of its bodies' flags.
    fn report<T: Copy + Send + Sync>(
        &mut self,
        selected: Option<&[BodyId]>,
        is_wanted: impl Fn(&collide::Contact, u32) -> bool + Sync,
        describe: impl Fn(Found) -> Option<T> + Sync,
    ) -> Vec<T> {
        let (bodies, hulls, world) = (&self.state.bodies, &self.hulls, &self.world);
        let marked = match selected {
            Some([]) => return Vec::new(),
            Some(selected) => bodies.mark_blocks_of(selected),
            None => self.state.collisions.moving_blocks.clone(),
        };
        let mut is_selected = vec![selected.is_none(); bodies.list.len()];
        (selected.into_iter().flatten()).for_each(|&id| is_selected[id] = true);
        let entry = |(contact, manifold): (&collide::Contact, &Manifold)| {
            let [a, b] = contact.bodies;
            let flags = || bodies.list[a].flags | bodies.list[b].flags;
            if !((is_selected[a] || is_selected[b]) && is_wanted(contact, flags())) {
                return None;
            }
            let hull = |end: usize| &hulls.list[contact.hulls[end] as usize];
            let pose = |end: usize, id: BodyId| HullPose::new(hull(end), (id, &bodies.list[id]));
            let (ends, poses) = ([hull(0), hull(1)], [pose(0, a), pose(1, b)]);
            let is_on_ground = contact.hulls[1] == hulls.ground();
            let pieces = (ends[0].piece, (!is_on_ground).then_some(ends[1].piece));
            let described = describe(Found {
                contact,
                manifold,
                in_world: WorldContact::new(manifold, poses.each_ref(), world),
                pieces,
                advance: poses[0].rotation * Vec3A::from(manifold.b_advance),
                centre: poses[0].position - poses[0].arm.as_dvec3(),
            })?;
            let other = pieces.1.map_or(0, |piece| piece.0 + 1);
            Some((
                [pieces.0.0, other, ends[0].number, ends[1].number],
                described,
            ))
        };
        let blocks = self.state.collisions.blocks_reaching(&marked);
        let entries: Vec<_> = (blocks.par_iter().with_min_len(4))
            .flat_map_iter(|block| {
                block
                    .contacts
                    .iter()
                    .zip(&block.manifolds)
                    .filter_map(entry)
            })
            .collect();
        // The entries are too large to be moved about by a sort.
        let mut order = Vec::from_iter(entries.iter().map(|entry| entry.0).zip(0..));
        order.par_sort_unstable();
        let sorted = order.par_iter().with_min_len(MIN_BODIES_PER_TASK);
        sorted
            .map(|&(_, index): &(_, usize)| entries[index].1)
            .collect()
    }
}

impl Found<'_> {
    fn as_contact(&self) -> Contact {
        Contact {
            piece: self.pieces.0,
            other: self.pieces.1,
            point: self.centre + self.in_world.centre.as_dvec3(),
            advance: self.advance.as_dvec3(),
            normal: self.in_world.normal.as_dvec3().normalize_or(DVec3::Y),
            touching_points: self.in_world.touching_points(),
            touching_area: self.in_world.touching_area(),
            gap: self.manifold.gaps.min_element().into(),
            closing_speed: self.in_world.closing_speed.into(),
            impulse: self.contact.last_impulse.into(),
            stop: None,
        }
    }
}
