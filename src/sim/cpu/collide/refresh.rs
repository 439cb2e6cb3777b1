//! Narrowphase, part 1 (`refresh.wgsl`): keeps the persistent manifolds that are still valid,
//! rejects pairs by their cached separating axes, and hands the rest to `manifold.rs`.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Mat3A, Vec3, Vec3A, Vec4};

use super::{
    Block, Contact, HullPose, Impulses, Manifold, Scene,
    contact::Pair,
    hull_pair::{HullPair, VertexBuffer},
    manifold::{find_manifold, match_impulses},
};
use crate::{
    model::BodyId,
    sim::{
        cpu::{
            bodies::{is_moving, is_scenery},
            memory::push,
            quad::{Quad, direction_or},
        },
        rules::{ASLEEP, DRIFT_PER_STEP, FAR, NONE, REUSE_DRIFT, STATIC, UNCOLOURED},
    },
};

impl Block {
    /// Updates the pairs of hulls that have moved. A sleeping body that something moving touches,
    /// or leaves, is added to `disturbed`.
    #[simd]
    pub(super) fn update_contacts<S: Simd>(
        &mut self,
        simd: S,
        scene: Scene,
        poses: &[HullPose],
        disturbed: &mut Vec<BodyId>,
    ) {
        let ends_of = |hulls: [u32; 2]| [&poses[hulls[0] as usize], &poses[hulls[1] as usize]];
        let has_moved = |[a, b]: [&HullPose; 2]| a.moved_in.max(b.moved_in) == scene.bodies.pass;
        let (mut buffer, old_pairs) = (VertexBuffer::default(), self.separated.len());

        let mut index = 0;
        while let Some(contact) = self.contacts.get_mut(index) {
            let (hulls, ends) = (contact.hulls, ends_of(contact.hulls));
            if has_moved(ends) {
                note_disturbed(ends, disturbed);
                contact.follow_bodies(ends, scene.hulls.ground());
                let (local, old) = (
                    HullPair::new(hulls, poses, scene),
                    &mut self.manifolds[index],
                );
                if !old.refresh(&local, either_moves(ends)) {
                    match find_manifold(simd, local, (old.normal.into(), old.simplex), &mut buffer)
                    {
                        Ok(new) => {
                            contact.impulses = match_impulses(&contact.impulses, old, &new);
                            (contact.point_count, *old) = (new.point_count(), new);
                        }
                        Err(axis) => {
                            let axis = axis.into();
                            push(&mut self.separated, Pair { hulls, axis });
                            self.remove_contact(index);
                            continue;
                        }
                    }
                }
            }
            index += 1;
        }

        for index in (0..old_pairs).rev() {
            let Pair { hulls, axis } = self.separated[index];
            let ends = ends_of(hulls);
            if !(aabbs_overlap(ends) && has_moved(ends) && either_moves(ends)) {
                continue;
            }
            let local = HullPair::new(hulls, poses, scene);
            let axis = match axis == Vec3::ZERO {
                true => direction_or(local.b_position, Vec3A::Y),
                false => axis.into(),
            };
            if !local.is_on_ground && local.is_separated_by(simd, axis) {
                continue;
            }
            match find_manifold(simd, local, (axis, NONE), &mut buffer) {
                Ok(manifold) => {
                    note_disturbed(ends, disturbed);
                    let contact = push(&mut self.contacts, Contact::new(hulls));
                    contact.follow_bodies(ends, scene.hulls.ground());
                    contact.point_count = manifold.point_count();
                    push(&mut self.manifolds, manifold);
                    self.separated.swap_remove(index);
                }
                Err(axis) => self.separated[index].axis = axis.into(),
            }
        }
    }
}

#[inline(always)]
fn either_moves([a, b]: [&HullPose; 2]) -> bool {
    is_moving(a.flags) | is_moving(b.flags)
}

#[inline(always)]
pub fn aabbs_overlap([a, b]: [&HullPose; 2]) -> bool {
    (Vec3A::from(a.low).cmple(b.high.into()) & Vec3A::from(b.low).cmple(a.high.into())).all()
}

#[inline(always)]
fn note_disturbed([a, b]: [&HullPose; 2], disturbed: &mut Vec<BodyId>) {
    if (a.flags | b.flags) & ASLEEP != 0 && either_moves([a, b]) {
        disturbed.push(if is_moving(a.flags) { b.body } else { a.body });
    }
}

impl Contact {
    /// A contact loses its impulses when a split has moved a hull to another body, as they were
    /// solved for another mass. Its colour holds only while it moves the same bodies.
    #[inline(always)]
    fn follow_bodies(&mut self, [a, b]: [&HullPose; 2], ground: u32) {
        self.is_on_scenery = is_scenery(a.flags) | is_scenery(b.flags) | (self.hulls[1] == ground);
        let (bodies, is_static) = (
            [a.body, b.body],
            [a.flags & STATIC != 0, b.flags & STATIC != 0],
        );
        if (bodies, is_static) != (self.bodies, self.is_static) {
            if bodies != self.bodies {
                self.impulses = Impulses::default();
            }
            (self.bodies, self.is_static, self.colour) = (bodies, is_static, UNCOLOURED as u8);
        }
    }
}

impl Manifold {
    #[inline(always)]
    fn point_count(&self) -> u8 {
        self.gaps.cmplt(Vec4::splat(FAR)).bitmask().count_ones() as u8
    }

    /// Moves the manifold with the hulls and updates its gaps, if it is still valid then.
    #[inline(always)]
    fn refresh(&mut self, local: &HullPair, is_moving: bool) -> bool {
        let (scale, rotation) = (
            local.near_distance(),
            local.b_rotation * self.b_rotation.inverse(),
        );
        let coming_drift = local.travel.length() + local.max_gap - local.margin;
        let allowed = (REUSE_DRIFT - DRIFT_PER_STEP) * scale - coming_drift;
        let turned = self.drift + 2.0 * Vec3A::from_vec4(rotation.into()).length() * local.size;
        if is_moving && turned >= allowed {
            return false;
        }
        let (axes, is_used) = (
            Mat3A::from_quat(rotation),
            self.gaps.cmplt(Vec4::splat(FAR)),
        );
        let before = self.points
            + Quad::from(Vec3A::from(self.normal)) * Vec4::select(is_used, self.gaps, Vec4::ZERO);
        let after = (before - Vec3A::from(self.b_position)).transformed(&axes) + local.b_position;
        let moves = Vec4::select(is_used, (after - before).length_squared(), Vec4::ZERO);
        let drift = turned + moves.max_element().sqrt();
        if is_moving && drift >= allowed {
            return false;
        }
        if self.normal_of_b {
            self.normal = (axes * Vec3A::from(self.normal)).normalize().into();
        }
        self.gaps = Vec4::select(
            is_used,
            (after - self.points).dot(Vec3A::from(self.normal)),
            self.gaps,
        );
        self.drift = if is_moving {
            drift + DRIFT_PER_STEP * scale
        } else {
            0.0
        };
        (self.b_position, self.b_rotation) = (local.b_position.into(), local.b_rotation);
        self.b_advance = Vec3::ZERO;
        true
    }
}
