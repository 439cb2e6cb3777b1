//! The springs between the storeys of a structure that flexes.
//!
//! All storey springs between two clusters make one joint, which allows sideways translation and
//! nothing else. Its reaction is shared out over the springs, so the bonds around them feel the
//! real load.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, Coordinate, JointState, RowLaw},
    joints::constraint_between,
};
use crate::{
    base::{
        error::Result,
        math::{Motion, outer},
    },
    model::{BodyId, BondId, JointId, Model, StoreySpring},
    sim::{
        rigid::{ContactForce, RigidSolver},
        rules::breaking::MIN_STOREY_SHARE,
        split::clusters::Clusters,
    },
};

#[derive(Serialize, Deserialize)]
pub struct StoreySprings {
    first_id: JointId,
    /// There is a slot for every joint that there can ever be.
    slots: Vec<Option<StoreyJoint>>,
    /// The model's storey springs that are intact, and not yet in a joint.
    unassigned: Vec<u32>,
    overstrained: Vec<usize>,
    broken: Vec<BondId>,
}

#[derive(Serialize, Deserialize)]
struct StoreyJoint {
    springs: Vec<u32>,
    /// The weighted centre of the springs at frame 0.
    centre: DVec3,
    /// The joint's state after the last step, with the motion of `centre`.
    state: Option<(JointState, Motion)>,
}

impl StoreySprings {
    pub fn new(model: &Model) -> Self {
        let live = model.live_storey_springs();
        let most = live.clone().map(|(_, spring)| spring.share).sum::<f64>() / MIN_STOREY_SHARE;
        Self {
            first_id: JointId::new(model.joints.len()),
            slots: (0..most.ceil() as usize).map(|_| None).collect(),
            unassigned: live.map(|entry| entry.0).collect(),
            overstrained: Vec::new(),
            broken: Vec::new(),
        }
    }

    pub fn end_id(&self) -> JointId {
        self.id_of(self.slots.len())
    }

    fn id_of(&self, slot: usize) -> JointId {
        JointId::new(self.first_id.index() + slot)
    }

    /// The springs that have not been reported as broken, by their indices in the model.
    pub fn unreported(&self, model: &Model) -> BTreeSet<u32> {
        let broken = BTreeSet::from_iter(&self.broken);
        let all = (0..).zip(&model.direction.storey_springs);
        let just_broken =
            all.filter_map(|(index, own)| broken.contains(&own.bond).then_some(index));
        let holding = self.slots.iter().flatten().flat_map(|joint| &joint.springs);
        (holding.chain(&self.unassigned).copied())
            .chain(just_broken)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.iter().all(Option::is_none)
    }

    /// Returns the bonds of the springs that have broken since the last call.
    pub fn take_broken(&mut self) -> Vec<BondId> {
        std::mem::take(&mut self.broken)
    }

    /// Drops the springs that were broken in a cached frame. After a restart all clusters count as
    /// remade.
    pub fn drop_broken(&mut self, broken: &BTreeSet<BondId>, model: &Model) {
        for joint in self.slots.iter_mut().flatten() {
            self.unassigned.append(&mut joint.springs);
        }
        self.unassigned
            .retain(|&spring| !broken.contains(&spring_of(model, spring).bond));
    }

    pub fn edits(
        &mut self,
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
    ) -> Vec<(JointId, Option<Constraint>)> {
        let ends = |spring: u32| {
            [
                spring_of(model, spring).upper,
                spring_of(model, spring).lower,
            ]
            .map(|piece| clusters.id_of(piece))
        };
        let (mut edited, mut former) = (BTreeSet::new(), BTreeMap::new());
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let is_torn = self.overstrained.contains(&index);
            let was_remade = |&spring: &u32| ends(spring).iter().any(|id| remade.contains(id));
            let is_stale = |joint: &mut StoreyJoint| {
                is_torn
                    || joint.springs.is_empty()
                    || (!remade.is_empty() && joint.springs.iter().any(was_remade))
            };
            let Some(joint) = slot.take_if(is_stale) else {
                continue;
            };
            edited.insert(index);
            if is_torn {
                self.broken.extend(
                    joint
                        .springs
                        .iter()
                        .map(|&spring| spring_of(model, spring).bond),
                );
            } else {
                former.extend(joint.springs.iter().map(|&spring| (ends(spring), index)));
                self.unassigned.extend(joint.springs);
            }
        }
        self.overstrained.clear();
        let mut by_pair: BTreeMap<[BodyId; 2], Vec<u32>> = BTreeMap::new();
        for spring in self.unassigned.drain(..) {
            by_pair.entry(ends(spring)).or_default().push(spring);
        }
        for (pair, springs) in by_pair {
            let joint = StoreyJoint::new(springs, model);
            let holds = joint.total(model, |spring| spring.share) >= MIN_STOREY_SHARE
                && pair.iter().all(|&id| clusters.ignored_body(id).is_none());
            // A joint that stays in its former slot keeps its warm-start impulses.
            let mut vacant = former
                .get(&pair)
                .copied()
                .into_iter()
                .chain((0..self.slots.len()).rev());
            match vacant.find(|&slot| holds && self.slots[slot].is_none()) {
                Some(slot) => {
                    self.slots[slot] = Some(joint);
                    edited.insert(slot);
                }
                None => self.broken.extend(
                    joint
                        .springs
                        .iter()
                        .map(|&spring| spring_of(model, spring).bond),
                ),
            }
        }
        let constraint = |slot: usize| self.slots[slot].as_ref()?.constraint(model, clusters);
        edited
            .into_iter()
            .map(|slot| (self.id_of(slot), constraint(slot)))
            .collect()
    }

    pub fn read_states(
        &mut self,
        states: &[JointState],
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let upper = |joint: &StoreyJoint| clusters.id_of(spring_of(model, joint.springs[0]).upper);
        let motions = clusters.motions(self.slots.iter().flatten().map(upper), rigid)?;
        let states = states.iter().skip(self.first_id.index());
        for (index, (slot, state)) in self.slots.iter_mut().zip(states).enumerate() {
            let Some(joint) = slot else { continue };
            let id = upper(joint);
            joint.state = Some((
                *state,
                motions[&id].of_part(joint.centre - clusters.get(id).mass.centre),
            ));
            self.overstrained.extend(
                (state.distance > spring_of(model, joint.springs[0]).max_drift).then_some(index),
            );
        }
        Ok(())
    }

    pub fn forces(&self, model: &Model) -> Vec<ContactForce> {
        self.slots
            .iter()
            .flatten()
            .filter_map(|joint| joint.forces(model))
            .flatten()
            .collect()
    }
}

fn spring_of(model: &Model, index: u32) -> &StoreySpring {
    &model.direction.storey_springs[index as usize]
}

impl StoreyJoint {
    fn new(springs: Vec<u32>, model: &Model) -> Self {
        let mut joint = Self {
            springs,
            centre: DVec3::ZERO,
            state: None,
        };
        let moment = joint.total(model, |spring| {
            model.bonds[spring.bond].centre * spring.share
        });
        joint.centre = moment / joint.total(model, |spring| spring.share);
        joint
    }

    fn total<T: std::iter::Sum>(&self, model: &Model, of: impl Fn(&StoreySpring) -> T) -> T {
        self.springs
            .iter()
            .map(|&spring| of(spring_of(model, spring)))
            .sum()
    }

    fn constraint(&self, model: &Model, clusters: &Clusters) -> Option<Constraint> {
        let sideways = RowLaw::Spring {
            stiffness: self.total(model, |spring| spring.stiffness),
            damping: self.total(model, |spring| spring.damping),
            rest: 0.0,
        };
        let locks = [
            Coordinate::X,
            Coordinate::Twist,
            Coordinate::SwingY,
            Coordinate::SwingZ,
        ]
        .map(|coordinate| (coordinate, RowLaw::Lock));
        let rows = [
            &locks[..],
            &[(Coordinate::Y, sideways), (Coordinate::Z, sideways)],
        ]
        .concat();
        let spring = spring_of(model, self.springs[0]);
        let constraint = constraint_between(
            clusters,
            (spring.upper, Some(spring.lower)),
            [self.centre; 2],
            DVec3::Y,
            rows,
        )?;
        Some(Constraint {
            collide: false,
            ..constraint
        })
    }

    /// Shares the joint's reaction out over its springs. The load takes the paths that it would in
    /// the rigid structure. What those do not explain is shared as in a beam's section: the force
    /// evenly, and the torque by lever arm.
    fn forces(&self, model: &Model) -> Option<Vec<ContactForce>> {
        let (state, motion) = self.state?;
        let bond = |spring: &StoreySpring| &model.bonds[spring.bond];
        let inertia = |spread: DMat3| DMat3::IDENTITY * spread.diagonal().element_sum() - spread;
        let own = |spring: &StoreySpring| {
            inertia(bond(spring).second_moment / bond(spring).area) * spring.share
        };
        let arm = |spring: &StoreySpring| bond(spring).centre - self.centre;
        let whole = self.total(model, |spring| {
            own(spring) + inertia(outer(arm(spring), arm(spring))) * spring.share
        });
        let [force, torque] =
            [state.force, state.torque].map(|part| motion.rotation.inverse() * part);
        let cases = |part: &dyn Fn(&StoreySpring, [DVec3; 2]) -> DVec3| {
            self.total(model, |spring| {
                DMat3::from_cols_array_2d(
                    &spring
                        .unit_load_wrenches
                        .map(|wrench| part(spring, wrench).to_array()),
                )
            })
        };
        let forces = cases(&|_, [force, _]| force);
        let moments = cases(&|spring, [force, torque]| torque + arm(spring).cross(force));
        // Damped least squares, as a remnant of the springs may have borne nothing in some
        // direction.
        let square = forces.transpose() * forces;
        let damping = DMat3::IDENTITY * (1e-3 * square.diagonal().element_sum() + 1e-12);
        let pull = (square + damping).inverse() * (forces.transpose() * force);
        let rotation = whole.inverse() * (torque - moments * pull);
        let mean = (force - forces * pull) / self.total(model, |spring| spring.share);
        let along_paths = |spring: &StoreySpring, part: usize| {
            (0..3)
                .map(|case| spring.unit_load_wrenches[case][part] * pull[case])
                .sum::<DVec3>()
        };
        let force_of = |spring: &StoreySpring| ContactForce {
            piece: spring.upper,
            other: Some(spring.lower),
            point: motion.of_part(arm(spring)).position,
            force: motion.rotation
                * (along_paths(spring, 0) + (mean + rotation.cross(arm(spring))) * spring.share),
            torque: motion.rotation * (along_paths(spring, 1) + own(spring) * rotation),
        };
        rotation.is_finite().then(|| {
            self.springs
                .iter()
                .map(|&spring| force_of(spring_of(model, spring)))
                .collect()
        })
    }
}
