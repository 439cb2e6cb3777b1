//! Guides, which pull dynamic bodies toward tracks. `guides.wgsl` has the same equations.
//!
//! A rigid solver keeps the guided pieces, and finds their bodies itself. So a body may split without the
//! host saying anything, and each step needs only the tracks' poses.

use std::{collections::BTreeMap, ops::Range};

use glam::{DMat3, DVec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    base::math::{Motion, rotation_between},
    mesh::DisjointSets,
    model::{Model, PieceId},
    sim::{direct::AffineMotion, rules::MAX_GUIDE_FREQUENCY},
};

/// Fewer targets are not worth a thread.
const TARGETS_PER_TASK: usize = 64;

#[derive(Default)]
pub struct GuideTable {
    /// Each guided piece, with an index in `sources`. A piece comes once for each of its guides. A body
    /// follows the track of the first of its pieces.
    pub pieces: Vec<(PieceId, u32)>,
    /// Ranges of `pieces`. Within one, no body has two guides.
    pub rounds: Vec<Range<usize>>,
    pub sources: Vec<TargetSource>,
}

/// One track of one guide.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TargetSource {
    guide: usize,
    track: u32,
    /// A point among the guided pieces at frame 0, which keeps their arms short.
    pivot: DVec3,
}

/// Where one track wants its bodies in one step. A track may scale, so it is an affine map.
#[derive(Clone)]
pub struct Target {
    pub pivot: DVec3,
    /// The motion of the pivot.
    pub motion: Motion,
    /// How position and velocity change with a point's arm from the pivot at frame 0.
    pub position_gradient: DMat3,
    pub velocity_gradient: DMat3,
    pub strength: f64,
    /// The guide lets go of a body that strays by more metres.
    pub limit: f64,
    /// Whether the guide pulls in this step or the next, so that its bodies may not sleep.
    pub is_active: bool,
}

impl GuideTable {
    pub fn new(model: &Model) -> Self {
        let mut table = Self::default();
        if model.direction.guides.is_empty() {
            return table;
        }
        // Bodies only split, so two guides can share one only where bonds join their pieces.
        let mut sets = DisjointSets::new(model.pieces.len());
        for bond in &model.bonds {
            sets.join(bond.piece.0, bond.other.unwrap_or(bond.piece).0);
        }
        let (labels, count) = sets.into_labels();
        let (mut first_free_round, mut entries) = (vec![0; count], Vec::new());
        for (guide, own) in model.direction.guides.iter().enumerate() {
            let sets = own.pieces.iter().map(|entry| labels[entry.0] as usize);
            let round = (sets.clone().map(|set| first_free_round[set]).max()).unwrap_or(0);
            sets.for_each(|set| first_free_round[set] = round + 1);
            let mut targets = BTreeMap::new();
            for &(piece, track) in &own.pieces {
                let target = targets.entry(track).or_insert_with(|| {
                    table.sources.push(TargetSource {
                        guide,
                        track,
                        pivot: model.piece(piece).mass.centre,
                    });
                    table.sources.len() as u32 - 1
                });
                entries.push((round, (piece, *target)));
            }
        }
        entries.sort_by_key(|entry| entry.0);
        for round in entries.chunk_by(|a, b| a.0 == b.0) {
            let start = table.pieces.len();
            table.pieces.extend(round.iter().map(|entry| entry.1));
            table.rounds.push(start..table.pieces.len());
        }
        table
    }
}

impl TargetSource {
    /// The targets of a step of `seconds` from `time`. There are none where no guide is at work.
    pub fn targets(sources: &[Self], model: &Model, time: f64, seconds: f64) -> Vec<Target> {
        match sources
            .iter()
            .any(|own| own.is_active(model, time, seconds))
        {
            true => (sources.par_iter().with_min_len(TARGETS_PER_TASK))
                .map(|own| own.target(model, time, seconds))
                .collect(),
            false => Vec::new(),
        }
    }

    fn is_active(&self, model: &Model, time: f64, seconds: f64) -> bool {
        let strength = &model.direction.guides[self.guide].strength;
        strength.at(time).max(strength.at(time + seconds)) > 0.0
    }

    fn target(&self, model: &Model, time: f64, seconds: f64) -> Target {
        let (guide, track) = (
            &model.direction.guides[self.guide],
            &model.direction.tracks[self.track as usize],
        );
        let AffineMotion {
            motion,
            position_gradient,
            velocity_gradient,
        } = AffineMotion::new(self.pivot, |rest| track.motion(rest, time, seconds));
        Target {
            pivot: self.pivot,
            motion,
            position_gradient,
            velocity_gradient,
            strength: guide.strength.at(time),
            limit: guide.limit,
            is_active: self.is_active(model, time, seconds),
        }
    }
}

impl Target {
    /// The linear and angular accelerations of a body whose centre lay at `rest` at frame 0, or `None` if
    /// it has strayed.
    pub fn pull(&self, rest: DVec3, body: &Motion, seconds: f64) -> Option<[DVec3; 2]> {
        let (arm, wanted) = (rest - self.pivot, &self.motion);
        let offset = wanted.position + self.position_gradient * arm - body.position;
        let velocity = wanted.velocity + self.velocity_gradient * arm - body.velocity;
        let rotation = rotation_between(body.rotation, wanted.rotation).to_scaled_axis();
        // The spring is integrated by implicit Euler, so that no step is too long for it.
        let frequency = f64::from(MAX_GUIDE_FREQUENCY) * self.strength;
        let rate = frequency * seconds;
        let spring = |offset: DVec3, velocity: DVec3| {
            (offset * frequency + velocity * (2.0 + rate)) * (frequency / (1.0 + rate).powi(2))
        };
        (offset.length() <= self.limit).then(|| {
            [
                spring(offset, velocity),
                spring(rotation, wanted.angular_velocity - body.angular_velocity),
            ]
        })
    }
}
