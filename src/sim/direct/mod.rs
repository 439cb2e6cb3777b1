//! Art direction in each step: kinematic motion, activation, forces, guides, sinks and zones.
//! `docs/directing.md` explains it.

mod activation;
mod bursts;
mod forces;
mod guides;
mod removal;
mod replay;
pub mod schedule;

use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

use super::{
    backend::Backend,
    split::{breakage::Breakage, clusters::Cluster},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{BodyId, Model, PieceId},
};
pub use activation::activate_struck;
pub use replay::Replay;

#[derive(Serialize, Deserialize)]
pub struct Director {
    /// The kinematic clusters to which the back end has been given a velocity.
    moving: BTreeSet<BodyId>,
    /// How many clusters there were in the last step.
    cluster_count: usize,
    /// The pieces that are activated at a set time, the latest first.
    timed: Vec<PieceId>,
    /// The pieces that a region has yet to reach.
    waiting: Vec<PieceId>,
    /// The pieces that each guide still pulls, with their tracks.
    guided: Vec<Vec<(PieceId, u32)>>,
    /// The area tensors of dynamic clusters in the wind, each with the number of pieces that it was
    /// summed over.
    area_tensors: BTreeMap<BodyId, (usize, DMat3)>,
    /// The velocities of kinematic structures one sampling period ago.
    past_velocities: BTreeMap<BodyId, DVec3>,
    was_bursting: bool,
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
            moving: BTreeSet::new(),
            cluster_count: 0,
            timed,
            waiting: controlled
                .filter(|&id| model.control_of(id).region.is_some())
                .collect(),
            guided: model
                .direction
                .guides
                .iter()
                .map(|guide| guide.pieces.clone())
                .collect(),
            area_tensors: BTreeMap::new(),
            past_velocities: BTreeMap::new(),
            was_bursting: false,
        }
    }

    /// Activates the pieces that are due, and moves the other kinematic clusters to their inputs.
    pub fn move_kinematic(
        &mut self,
        inputs: StepInputs,
        breakage: &mut Breakage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        self.activate_due(inputs, breakage, backend)?;
        let (clusters, was_moving) = (&*breakage.clusters, std::mem::take(&mut self.moving));
        let mut bodies = Vec::new();
        for id in clusters.kinematic() {
            let Some(motion) = inputs.motion(clusters.get(id)) else {
                continue;
            };
            self.moving.extend(motion.is_moving().then_some(id));
            // A part that has just split off has the velocity of the whole.
            if motion.is_moving() || was_moving.contains(&id) || id.index() >= self.cluster_count {
                bodies.push(clusters.body(id, motion));
            }
        }
        self.cluster_count = clusters.list.len();
        backend.update_bodies(&bodies)
    }
}
