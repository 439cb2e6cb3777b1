//! The joints of a scene as it runs: which bodies they hold, and when they break.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, ConstraintEnd, Coordinate, JointParameters, JointState, RowLaw},
    detached::DetachedParts,
    recent_load::RecentLoad,
    storey_springs::StoreySprings,
    ties::Ties,
};
use crate::{
    base::error::Result,
    model::{
        BodyId, JointId, JointKind, JointParameter, JointSet, Lineage, Model, PieceId,
        frame::{JointLoad, Presence, Tie},
    },
    sim::{
        rigid::{ContactForce, RigidSolver},
        split::clusters::Clusters,
    },
};

#[derive(Serialize, Deserialize)]
pub struct Joints {
    /// The status of each joint of the model. Storey springs take the ids after these, and then
    /// ties.
    status: Vec<Status>,
    pub storey_springs: StoreySprings,
    ties: Ties,
    /// The last step's states, by joint id.
    states: Vec<JointState>,
    /// What the impact solver has passed through joints in the last step.
    blows: BTreeMap<JointId, JointBlow>,
    /// The recent loads of the joints on breakable clusters.
    recent: BTreeMap<JointId, RecentLoad>,
    #[serde(skip)]
    pub detached: DetachedParts,
}

/// What the impact solver has done to a joint in one step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct JointBlow {
    /// The mean force on the joint's piece, and the torque about its anchor.
    pub force: DVec3,
    pub torque: DVec3,
    /// The rows at which the blow goes on, as bits. They must pass nothing more.
    pub yielding_rows: u16,
    pub is_broken: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Status {
    /// The rigid solver lacks the joint, or has rows that are out of date.
    Unsent,
    /// The joint's pieces cannot move against each other yet.
    Idle,
    Active,
    /// The joint is broken, but still in the rigid solver.
    Breaking,
    Broken,
}

impl Joints {
    pub fn new(model: &Model) -> Self {
        let storey_springs = StoreySprings::new(model);
        Self {
            status: vec![Status::Unsent; model.joints.len()],
            ties: Ties::new(model, storey_springs.end_id()),
            storey_springs,
            states: Vec::new(),
            blows: BTreeMap::new(),
            recent: BTreeMap::new(),
            detached: DetachedParts::default(),
        }
    }

    pub fn inherit(&mut self, made: &Lineage) {
        self.ties.inherit(made);
    }

    pub fn is_unbroken(&self, id: JointId) -> bool {
        !matches!(self.status[id], Status::Breaking | Status::Broken)
    }

    /// Replaces the last step's blows. Call this before `sync_rigid_solver`.
    pub fn set_blows(&mut self, blows: BTreeMap<JointId, JointBlow>) {
        let earlier = std::mem::replace(&mut self.blows, blows);
        for (&id, _) in earlier
            .iter()
            .chain(&self.blows)
            .filter(|entry| entry.1.yielding_rows != 0)
        {
            if self.status[id] == Status::Active {
                self.status[id] = Status::Unsent;
            }
        }
        for (&id, _) in self.blows.iter().filter(|entry| entry.1.is_broken) {
            self.status[id] = Status::Breaking;
        }
    }

    /// Brings the rigid solver up to date for the step from `time`.
    pub fn sync_rigid_solver(
        &mut self,
        [time, step]: [f64; 2],
        model: &Model,
        clusters: &mut Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        let remade = clusters.take_remade();
        let mut edits = self.own_edits([time, step], &remade, model, clusters);
        edits.extend(self.storey_springs.edits(&remade, model, clusters));
        edits.extend(self.ties.edits(&remade, model, clusters, rigid)?);
        if edits.is_empty() {
            Ok(())
        } else {
            rigid.set_joints(&edits)
        }
    }

    fn own_edits(
        &mut self,
        [time, step]: [f64; 2],
        remade: &BTreeSet<BodyId>,
        model: &Model,
        clusters: &Clusters,
    ) -> Vec<(JointId, Option<Constraint>)> {
        let changes = |set: &JointSet| {
            set.parameters
                .iter()
                .any(|entry| entry.1.changes_within(time - step, time))
        };
        let is_animated = Vec::from_iter(model.joint_sets.iter().map(changes));
        let mut edits = Vec::new();
        for ((id, joint), status) in JointId::enumerate(&model.joints).zip(&mut self.status) {
            let parameters = JointParameters::of(model, id, time);
            let was_remade = || {
                joint
                    .pieces()
                    .any(|piece| remade.contains(&clusters.id_of(piece)))
            };
            // Setting a joint wakes its bodies, which a slow motor would not.
            let is_driven = || parameters.get(JointParameter::MotorSpeed, 0.0) != 0.0;
            if let (JointKind::Wheel(_), Some(chassis)) = (parameters.set.kind, joint.base) {
                self.detached
                    .wheels
                    .extend((*status == Status::Breaking).then_some([joint.piece, chassis]));
                if remade.contains(&clusters.id_of(chassis)) {
                    self.detached.note_panels(chassis, remade, model, clusters);
                }
            }
            match *status {
                Status::Broken => continue,
                Status::Breaking => {
                    *status = Status::Broken;
                    edits.push((id, None));
                }
                Status::Active | Status::Idle
                    if !(is_animated[joint.set as usize] || was_remade() || is_driven()) =>
                {
                    continue;
                }
                _ => {
                    let mut rows = parameters.rows();
                    if let Some(blow) = self.blows.get(&id) {
                        release_rows(&mut rows, blow.yielding_rows);
                    }
                    let constraint = constraint_between(
                        clusters,
                        (joint.piece, joint.base),
                        joint.anchors,
                        joint.axis,
                        rows,
                    );
                    *status = if constraint.is_some() {
                        Status::Active
                    } else {
                        Status::Idle
                    };
                    edits.push((
                        id,
                        constraint.map(|constraint| Constraint {
                            frames: parameters.frames(),
                            collide: parameters.set.collide,
                            ..constraint
                        }),
                    ));
                }
            }
        }
        edits
    }

    /// Takes the joints' states after a step, and marks the joints whose limits they exceed.
    pub fn mark_overloaded(
        &mut self,
        states: Vec<JointState>,
        [time, step]: [f64; 2],
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        if model.joints.is_empty() && self.ties.is_empty() && self.storey_springs.is_empty() {
            return Ok(());
        }
        self.set_states(states, model, clusters, rigid)?;
        for (id, joint) in JointId::enumerate(&model.joints) {
            let is_on_bonds = joint
                .pieces()
                .any(|piece| clusters.of_piece(piece).breakable);
            if is_on_bonds && !JointParameters::of(model, id, time).is_wheel_or_limb() {
                let radius = model.size_of(joint.piece);
                self.recent
                    .entry(id)
                    .or_default()
                    .add(&self.states[id], radius, step);
            }
        }
        let states = self.status.iter_mut().zip(&self.states);
        for ((id, joint), (status, state)) in JointId::enumerate(&model.joints).zip(states) {
            let parameters = JointParameters::of(model, id, time);
            let blow = self.blows.get(&id).copied().unwrap_or_default();
            let strain = match status {
                Status::Active => (state.distance - joint.length()).abs(),
                _ => 0.0,
            };
            let loads = [state.force + blow.force, state.torque + blow.torque];
            let measures = [loads[0].length(), loads[1].length(), strain, state.angle];
            // A limit animated to zero releases even a joint that bears nothing.
            let fails = |(limit, measure)| measure >= parameters.get(limit, f64::MAX);
            if matches!(status, Status::Active | Status::Idle)
                && JointParameter::LIMITS.into_iter().zip(measures).any(fails)
            {
                *status = Status::Breaking;
            }
        }
        self.ties.find_snapped(&self.states, model, clusters);
        Ok(())
    }

    /// Breaks the joints that were broken in a cached frame.
    pub fn restart_from(&mut self, loads: &[JointLoad]) {
        for (status, _) in self
            .status
            .iter_mut()
            .zip(loads)
            .filter(|entry| entry.1.broken)
        {
            *status = Status::Breaking;
        }
    }

    pub fn set_states(
        &mut self,
        states: Vec<JointState>,
        model: &Model,
        clusters: &Clusters,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        self.states = states;
        self.states.resize(
            self.states.len().max(self.status.len()),
            JointState::default(),
        );
        self.storey_springs
            .read_states(&self.states, model, clusters, rigid)
    }

    /// The sustained loads of all joints.
    pub fn forces(&self, model: &Model) -> Vec<ContactForce> {
        let working =
            JointId::enumerate(&model.joints).filter(|(id, _)| self.status[*id] == Status::Active);
        let own = working.map(|(id, joint)| (id, joint.piece, joint.base));
        let mut forces = self.storey_springs.forces(model);
        for (id, piece, other) in own.chain(self.ties.ends(model)) {
            let Some(state) = self.states.get(id.index()) else {
                continue;
            };
            let [force, torque] = (self.recent.get(&id))
                .map_or([state.force, state.torque], |recent| {
                    recent.to_sample(state, model.size_of(piece))
                });
            forces.push(ContactForce {
                piece,
                other,
                point: state.point,
                force,
                torque,
            });
        }
        forces
    }

    pub fn loads(&self) -> Vec<JointLoad> {
        let load = |(id, status): (usize, &Status)| {
            let state = self
                .states
                .get(id)
                .filter(|_| *status != Status::Broken)
                .copied()
                .unwrap_or_default();
            let blow = self
                .blows
                .get(&JointId::new(id))
                .copied()
                .unwrap_or_default();
            JointLoad {
                broken: matches!(status, Status::Breaking | Status::Broken),
                force: (state.force + blow.force).as_vec3(),
                torque: (state.torque + blow.torque).as_vec3(),
            }
        };
        self.status.iter().enumerate().map(load).collect()
    }

    pub fn ties(&self) -> Vec<Tie> {
        self.ties.for_frame(&self.states)
    }
}

/// Lets the rows in a bit mask pass nothing. A motor goes with its limit, which it would overrun.
fn release_rows(rows: &mut [(Coordinate, RowLaw)], mask: u16) {
    let coordinates = (rows.iter().zip(0..)).filter(|entry| mask >> entry.1 & 1 != 0);
    let coordinates = Vec::from_iter(coordinates.map(|(row, _)| row.0));
    for (row, index) in rows.iter_mut().zip(0..) {
        let is_motor = matches!(row.1, RowLaw::Motor { .. });
        if mask >> index & 1 != 0 || is_motor && coordinates.contains(&row.0) {
            row.1 = RowLaw::Friction { strength: 0.0 };
        }
    }
    rows.sort_by_key(|row| row.1 != RowLaw::Lock);
}

/// Returns `None` where the two pieces cannot move against each other.
pub fn constraint_between(
    clusters: &Clusters,
    (piece, base): (PieceId, Option<PieceId>),
    anchors: [DVec3; 2],
    axis: DVec3,
    rows: Vec<(Coordinate, RowLaw)>,
) -> Option<Constraint> {
    let end = |piece: Option<PieceId>, anchor: DVec3| {
        let cluster = piece.map(|piece| clusters.of_piece(piece));
        ConstraintEnd {
            id: piece.map(|piece| clusters.id_of(piece)),
            anchor,
            centre: cluster.map_or(anchor, |cluster| cluster.mass.centre),
            inverse_mass: cluster
                .filter(|cluster| !cluster.immovable)
                .map_or(0.0, |cluster| cluster.mass.mass.recip()),
        }
    };
    let (body, base) = (end(Some(piece), anchors[0]), end(base, anchors[1]));
    let is_here = |id: BodyId| clusters.get(id).presence == Presence::Here;
    let are_here = body.id.into_iter().chain(base.id).all(is_here);
    (are_here && body.id != base.id && body.inverse_mass + base.inverse_mass > 0.0).then(|| {
        Constraint {
            body,
            base,
            frames: [DQuat::from_rotation_arc(DVec3::X, axis); 2],
            collide: true,
            rows,
        }
    })
}
