//! What a scene's direction does in each step. `docs/directing.md` explains it.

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
    backend::{Backend, BodyId},
    split::{breakage::Damage, clusters::Cluster},
};
use crate::{
    base::{error::Result, math::Motion},
    model::{Model, PieceId},
};
pub use activation::release_struck;
pub use replay::Replay;

#[derive(Serialize, Deserialize)]
pub struct Director {
    /// The keyed clusters that the back end has moving.
    moving: BTreeSet<BodyId>,
    /// How many clusters there were in the last step.
    known: BodyId,
    /// The pieces that are handed over at a time, the latest first.
    timed: Vec<PieceId>,
    /// The pieces that a region has yet to reach.
    waiting: Vec<PieceId>,
    /// By guide, the pieces that it still pulls, with their tracks.
    guided: Vec<Vec<(PieceId, u32)>>,
    /// Of loose clusters in the wind, with the number of pieces that they had then.
    skins: BTreeMap<BodyId, (usize, DMat3)>,
    /// The velocities of keyed structures, one period ago.
    carried: BTreeMap<BodyId, DVec3>,
    was_bursting: bool,
}

/// Where the keyed clusters are at one time.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    pub model: &'a Model,
    pub replay: Option<&'a Replay>,
    pub time: f64,
    pub step: f64,
}

impl Keys<'_> {
    /// `None` for a cluster that is not keyed.
    pub fn motion(&self, cluster: &Cluster) -> Option<Motion> {
        self.motion_of(cluster.driver?, cluster.mass.centre)
    }

    /// Of a point on a piece, as its track or the layer before has it.
    pub fn motion_of(&self, piece: PieceId, rest: DVec3) -> Option<Motion> {
        let cue = self.model.cue(piece);
        match cue.track {
            Some(track) => {
                Some(self.model.direction.tracks[track as usize].motion(rest, self.time, self.step))
            }
            None => Some(
                self.replay
                    .filter(|_| cue.replayed)?
                    .motion(piece, rest, self.time),
            ),
        }
    }
}

impl Director {
    pub fn new(model: &Model) -> Self {
        let cued = 0..model.direction.cues.len() as PieceId;
        let time = |id: &PieceId| model.cue(*id).time;
        let mut timed = Vec::from_iter(cued.clone().filter(|id| time(id).is_some()));
        timed.sort_by(|a, b| time(b).unwrap_or(0.0).total_cmp(&time(a).unwrap_or(0.0)));
        Self {
            moving: BTreeSet::new(),
            known: 0,
            timed,
            waiting: cued.filter(|&id| model.cue(id).region.is_some()).collect(),
            guided: model
                .direction
                .guides
                .iter()
                .map(|guide| guide.pieces.clone())
                .collect(),
            skins: BTreeMap::new(),
            carried: BTreeMap::new(),
            was_bursting: false,
        }
    }

    /// Hands over what is due, and puts the rest on its keys.
    pub fn move_keyed(
        &mut self,
        keys: Keys,
        damage: &mut Damage,
        backend: &mut dyn Backend,
    ) -> Result<()> {
        self.release_due(keys, damage, backend)?;
        let (clusters, was_moving) = (&*damage.clusters, std::mem::take(&mut self.moving));
        let mut bodies = Vec::new();
        for id in clusters.keyed() {
            let Some(motion) = keys.motion(clusters.get(id)) else {
                continue;
            };
            self.moving.extend(motion.is_moving().then_some(id));
            // A part that has just split off has the velocity of the whole.
            if motion.is_moving() || was_moving.contains(&id) || id >= self.known {
                bodies.push(clusters.body(id, motion));
            }
        }
        self.known = clusters.list.len() as BodyId;
        backend.update_bodies(&bodies)
    }
}
