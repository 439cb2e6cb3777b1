//! The joints that a rigid solver holds, and what follows from them: mass splitting, the collision
//! filter and chains. An edit costs time only for the joints that it names.

use std::collections::BTreeMap;

use glam::{DVec3, Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    chains::{Chain, find_chains},
    constraint::{Constraint, ConstraintEnd, Coordinate, MAX_ROWS, RowLaw},
};
use crate::{
    model::{BodyId, JointId},
    sim::rules::{COORDINATE_Z, LIMIT, LOCK, MOTOR, SPRING},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct JointTable {
    /// The joints by id. A vacant slot has no rows.
    pub slots: Vec<Joint>,
    /// What each body's joints add up to. The last body is the ground, which stands for the world.
    totals: Vec<JointTotals>,
    /// The pairs of bodies that do not collide, each with the number of joints that say so.
    excluded: BTreeMap<[BodyId; 2], u32>,
    /// `None` after an edit that may have changed the chains.
    #[serde(skip)]
    chains: Option<Vec<Chain>>,
}

/// A `Constraint` in the solver's terms. In each pair the base comes first.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Joint {
    pub bodies: [BodyId; 2],
    pub row_count: u32,
    /// Locks come first.
    pub kinds: [u8; MAX_ROWS],
    pub is_dynamic: [bool; 2],
    pub collide: bool,
    /// The serial changes when the slot gets a joint between other bodies.
    pub serial: u32,
    reduced_mass: f32,
    /// The arms lead from each centre of mass to its anchor, at frame 0. The world's arm is zero.
    pub arms: [Vec3; 2],
    /// The base's anchor if the base is the world, and otherwise zero.
    pub world_anchor: DVec3,
    pub frames: [Quat; 2],
    /// The parameters of each row's law.
    pub parameters: [Vec3; MAX_ROWS],
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct JointTotals {
    reduced_mass: f64,
    joints: u32,
    pins: u32,
}

/// What an edit changes for the bodies.
#[derive(Default)]
pub struct JointEffects {
    /// The bodies of the old and the new joints, in order.
    pub woken: Vec<BodyId>,
    /// The pairs of bodies that have begun or ceased to collide.
    pub refiltered: Vec<[BodyId; 2]>,
}

impl JointTable {
    pub fn new(ground: BodyId) -> Self {
        Self {
            slots: Vec::new(),
            totals: vec![JointTotals::default(); ground.index() + 1],
            excluded: BTreeMap::new(),
            chains: None,
        }
    }

    pub fn edit(&mut self, edits: &[(JointId, Option<Constraint>)]) -> JointEffects {
        let (ground, mut effects) = (BodyId::new(self.totals.len() - 1), JointEffects::default());
        for (id, constraint) in edits {
            let room = self.slots.len().max(id.index() + 1);
            self.slots.resize(room, Joint::default());
            let old = self.slots[*id];
            let mut new = (constraint.as_ref()).map_or(Joint::default(), |c| Joint::new(c, ground));
            new.serial = old.serial + u32::from(old.held_bodies() != new.held_bodies());
            self.slots[*id] = new;
            self.count(&old, -1);
            self.count(&new, 1);
            if old.pinned_bodies() != new.pinned_bodies() {
                self.chains = None;
            }
            let pairs = [old, new].map(|joint| joint.filtered_pair(ground));
            if pairs[0] != pairs[1] {
                self.replace_exclusion(pairs);
                effects.refiltered.extend(pairs.into_iter().flatten());
            }
            let held = [old, new].into_iter().filter_map(|j| j.held_bodies());
            effects
                .woken
                .extend(held.flatten().filter(|&b| b != ground));
        }
        effects.woken.sort_unstable();
        effects.woken.dedup();
        effects
    }

    /// Adds a joint to its bodies' totals, or takes it from them.
    fn count(&mut self, joint: &Joint, change: i32) {
        let Some(bodies) = joint.held_bodies() else {
            return;
        };
        for body in bodies {
            let totals = &mut self.totals[body];
            totals.joints = totals.joints.wrapping_add_signed(change);
            totals.pins = (totals.pins).wrapping_add_signed(change * i32::from(joint.is_pin()));
            totals.reduced_mass = match totals.joints {
                0 => 0.0,
                _ => totals.reduced_mass + f64::from(change) * f64::from(joint.reduced_mass),
            };
        }
    }

    fn replace_exclusion(&mut self, [old, new]: [Option<[BodyId; 2]>; 2]) {
        if let Some(pair) = old {
            let others = self.excluded.remove(&pair).filter(|&count| count > 1);
            self.excluded.extend(others.map(|count| (pair, count - 1)));
        }
        if let Some(pair) = new {
            *self.excluded.entry(pair).or_default() += 1;
        }
    }

    /// Each body's mass divided by the part of it that this joint may use (Tonge et al. 2012). The
    /// parts follow the joints' reduced masses, since a joint to something light needs little.
    pub fn mass_splits(&self, joint: &Joint) -> Vec2 {
        let split = |body: BodyId| self.totals[body].reduced_mass as f32 / joint.reduced_mass;
        joint.bodies.map(split).into()
    }

    /// Whether a joint keeps two bodies from colliding.
    pub fn excludes(&self, a: BodyId, b: BodyId) -> bool {
        !self.excluded.is_empty()
            && self.totals[a].joints.min(self.totals[b].joints) > 0
            && self.excluded.contains_key(&[a.min(b), a.max(b)])
    }

    pub fn excludes_any(&self) -> bool {
        !self.excluded.is_empty()
    }

    /// The chains, and the slots that they name.
    pub fn chains(&mut self) -> (&[Chain], &[Joint]) {
        let is_link = |body: BodyId| self.totals[body].pins == 2;
        let chains = (self.chains).get_or_insert_with(|| find_chains(&self.slots, is_link));
        (chains, &self.slots)
    }
}

impl Joint {
    fn new(constraint: &Constraint, ground: BodyId) -> Self {
        let ends = [&constraint.base, &constraint.body];
        let arm = |end: &ConstraintEnd| end.id.map_or(DVec3::ZERO, |_| end.anchor - end.centre);
        let mut joint = Self {
            bodies: ends.map(|end| end.id.unwrap_or(ground)),
            row_count: constraint.rows.len() as u32,
            is_dynamic: ends.map(|end| end.inverse_mass > 0.0),
            collide: constraint.collide,
            reduced_mass: (ends[0].inverse_mass + ends[1].inverse_mass).recip() as f32,
            arms: ends.map(|end| arm(end).as_vec3()),
            world_anchor: ends[0].id.map_or(ends[0].anchor, |_| DVec3::ZERO),
            frames: constraint.frames.map(|frame| frame.as_quat()),
            ..Self::default()
        };
        for (row, &(measure, law)) in constraint.rows.iter().enumerate() {
            (joint.kinds[row], joint.parameters[row]) = pack_row(measure, law);
        }
        joint
    }

    /// `None` for a vacant slot.
    pub fn held_bodies(&self) -> Option<[BodyId; 2]> {
        (self.row_count > 0).then_some(self.bodies)
    }

    /// Whether the joint locks all three offsets.
    pub fn is_pin(&self) -> bool {
        u32::from(self.kinds[2]) == 8 * LOCK + COORDINATE_Z
    }

    fn pinned_bodies(&self) -> Option<([BodyId; 2], [bool; 2])> {
        self.is_pin().then_some((self.bodies, self.is_dynamic))
    }

    fn filtered_pair(&self, ground: BodyId) -> Option<[BodyId; 2]> {
        let [a, b] = self.held_bodies().filter(|_| !self.collide)?;
        (a != ground).then_some([a.min(b), a.max(b)])
    }
}

/// A row's `8 * law + measure`, and its law's parameters.
pub fn pack_row(measure: Coordinate, law: RowLaw) -> (u8, Vec3) {
    let (law, parameters) = match law {
        RowLaw::Lock => (LOCK, [0.0; 3]),
        RowLaw::Limit { lower, upper } => (LIMIT, [lower, upper, 0.0]),
        RowLaw::Spring {
            stiffness,
            damping,
            rest,
        } => (SPRING, [stiffness, damping, rest]),
        RowLaw::Motor { speed, strength } => (MOTOR, [speed, strength, 0.0]),
        RowLaw::Friction { strength } => (MOTOR, [0.0, strength, 0.0]),
    };
    (
        8 * law as u8 + measure as u8,
        DVec3::from(parameters).as_vec3(),
    )
}
