//! Art direction in each step: kinematic motion, activation, forces, guides, sinks and zones.
//! `docs/directing.md` explains it.

mod activation;
mod bursts;
mod cues;
mod forces;
mod removal;
mod replay;
pub mod schedule;
mod wind;

use std::collections::BTreeMap;

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    rigid::{Body, RigidSolver},
    solve::guides::{GuideTable, TargetSource},
    split::{breakage::Breakage, clusters::Cluster},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{BodyId, Lineage, Model, PieceId},
};
pub use activation::activate_struck;
pub use cues::{AffineMotion, Cues, OpenSinks, keyed_tracks};
pub use forces::{ExternalForces, ExternalLoads};
pub use replay::Replay;
pub use wind::Exposures;

/// A cluster has jumped if it is this many metres or radians from where its motion would bring it.
const MIN_JUMP: f64 = 1e-6;

#[derive(Serialize, Deserialize)]
pub struct Director {
    /// What the rigid solver has been told of each kinematic cluster.
    sent: Vec<Option<SentMotion>>,
    /// The pieces that are activated at a set time, the latest first.
    timed: Vec<PieceId>,
    /// The pieces that a region has yet to reach.
    waiting: Vec<PieceId>,
    target_sources: Vec<TargetSource>,
    exposures: Exposures,
    /// The velocities of kinematic structures one sampling period ago.
    past_velocities: BTreeMap<BodyId, DVec3>,
    was_bursting: bool,
    last_cues: cues::LastCues,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct SentMotion {
    /// Where the motion brings the model's origin by the next step, and with which rotation.
    next_pose: (DVec3, DQuat),
    is_kinematic: bool,
}

/// What the scene prescribes for one step: kinematic motion, bursts, wind and shaking.
#[derive(Clone, Copy)]
pub struct StepInputs<'a> {
    pub model: &'a Model,
    pub replay: Option<&'a Replay>,
    pub time: f64,
    /// The length of the step, in seconds.
    pub dt: f64,
}

impl StepInputs<'_> {
    /// Returns `None` for a cluster that is not kinematic.
    pub fn motion(&self, cluster: &Cluster) -> Option<Motion> {
        self.motion_of(cluster.driver?, cluster.mass.centre)
    }

    /// The step that gives the velocity with which a released piece came. Keys often end just at the release.
    fn arrival_step(&self) -> f64 {
        if self.time > 0.5 * self.dt {
            -self.dt
        } else {
            self.dt
        }
    }

    /// The motion of a point on a piece, as its track or the layer before has it.
    pub fn motion_of(&self, piece: PieceId, rest: DVec3) -> Option<Motion> {
        let control = self.model.control_of(piece);
        match control.track {
            Some(track) => {
                Some(self.model.direction.tracks[track as usize].motion(rest, self.time, self.dt))
            }
            None => Some(
                self.replay
                    .filter(|_| control.replayed)?
                    .motion(piece, rest, self.time),
            ),
        }
    }
}

impl Director {
    pub fn new(model: &Model) -> Self {
        let controlled = PieceId::all(model.direction.controls.len());
        let time = |id: &PieceId| model.control_of(*id).time;
        let mut timed = Vec::from_iter(controlled.clone().filter(|id| time(id).is_some()));
        timed.sort_by(|a, b| time(b).unwrap_or(0.0).total_cmp(&time(a).unwrap_or(0.0)));
        Self {
            sent: Vec::new(),
            timed,
            waiting: controlled
                .filter(|&id| model.control_of(id).region.is_some())
                .collect(),
            target_sources: GuideTable::new(model).sources,
            exposures: Exposures::new(model),
            past_velocities: BTreeMap::new(),
            was_bursting: false,
            last_cues: cues::LastCues::new(model),
        }
    }

    /// Fragments are released when their parents would have been, and feel the same winds.
    pub fn inherit(&mut self, made: &Lineage) {
        let mut fragments: BTreeMap<PieceId, Vec<PieceId>> = BTreeMap::new();
        for own in made.pieces.iter().filter(|own| own.id != own.parent) {
            fragments.entry(own.parent).or_default().push(own.id);
            self.exposures.inherit(own);
        }
        for list in [&mut self.timed, &mut self.waiting] {
            let mut left = std::mem::take(list);
            while let Some(piece) = left.pop() {
                list.push(piece);
                left.extend(fragments.get(&piece).into_iter().flatten());
            }
            list.reverse();
        }
    }

    /// Activates the pieces that are due, and moves the other kinematic clusters to their inputs.
    pub fn move_kinematic(
        &mut self,
        inputs: StepInputs,
        breakage: &mut Breakage,
        rigid: &mut dyn RigidSolver,
    ) -> Result<()> {
        self.activate_due(inputs, breakage, rigid)?;
        let (clusters, mut bodies) = (&*breakage.clusters, Vec::new());
        self.sent.resize(clusters.list.len(), None);
        for id in clusters.kinematic() {
            let cluster = clusters.get(id);
            let Some(motion) = inputs.motion(cluster) else {
                continue;
            };
            let pose_of = |motion: Motion| motion.of_part(-cluster.mass.centre).pose();
            let (now, before) = (pose_of(motion), self.sent[id]);
            let has_jumped = before.is_some_and(|SentMotion { next_pose, .. }| {
                let turn = (next_pose.1.inverse() * now.1).xyz().length();
                next_pose.0.distance(now.0).max(turn) > MIN_JUMP
            });
            let is_kinematic = motion.is_moving() || has_jumped;
            // A part that has just split off has the velocity of the whole.
            if is_kinematic || before.is_none_or(|sent| sent.is_kinematic) {
                let next_pose = pose_of(motion.after(inputs.dt));
                self.sent[id] = Some(SentMotion {
                    next_pose,
                    is_kinematic,
                });
                bodies.push(Body {
                    has_jumped,
                    ..clusters.body(id, motion)
                });
            }
        }
        rigid.update_bodies(&bodies)
    }
}
