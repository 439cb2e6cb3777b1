//! What keys, hand-over and sinks prescribe for one step, for a back end that applies them to its own bodies.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Director, MIN_JUMP, StepInputs};
use crate::{
    base::math::Motion,
    model::{Model, PieceId, RegionPose},
};

/// Fewer tracks are not worth a thread.
const TRACKS_PER_TASK: usize = 64;

pub struct Cues {
    /// One for each of `keyed_tracks`.
    pub poses: Vec<KeyedPose>,
    /// The pieces whose time has come.
    pub due: Vec<PieceId>,
    /// The regions that release pieces. There are none where nothing can have come into them.
    pub regions: Vec<RegionPose>,
}

/// The open sinks, each with its index in `Direction::sinks`.
pub struct OpenSinks {
    pub regions: Vec<(usize, RegionPose)>,
    pub have_changed: bool,
}

/// Where a track has its bodies in one step.
pub struct KeyedPose {
    pub pivot: DVec3,
    /// With the velocity that leads to the next step's pose, and with that with which the bodies came.
    pub motions: [AffineMotion; 2],
    pub has_jumped: bool,
    /// Whether the track moves or jumps, or has just stopped.
    pub is_active: bool,
}

/// The motion of a pivot, and how it changes with a point's arm from that at frame 0. A track may scale.
#[derive(Clone, Copy)]
pub struct AffineMotion {
    pub motion: Motion,
    pub position_gradient: DMat3,
    pub velocity_gradient: DMat3,
}

/// What the last cues have said.
#[derive(Serialize, Deserialize)]
pub struct LastCues {
    tracks: Vec<(u32, DVec3)>,
    /// The pose to which each track's pivot was heading, and whether it moved.
    headings: Vec<Option<(Motion, bool)>>,
    regions: Vec<RegionPose>,
    sinks: Vec<(usize, RegionPose)>,
}

/// The tracks that pieces follow, in order, each with a point among those pieces.
pub fn keyed_tracks(model: &Model) -> Vec<(u32, DVec3)> {
    let mut pivots = BTreeMap::new();
    for (piece, control) in PieceId::enumerate(&model.direction.controls) {
        if let Some(track) = control.track {
            pivots
                .entry(track)
                .or_insert(model.piece(piece).mass.centre);
        }
    }
    pivots.into_iter().collect()
}

impl AffineMotion {
    pub fn new(pivot: DVec3, motion_at: impl Fn(DVec3) -> Motion) -> Self {
        let (motion, along_axes) = (
            motion_at(pivot),
            DVec3::AXES.map(|axis| motion_at(pivot + axis)),
        );
        let gradient = |field: fn(Motion) -> DVec3| {
            let [x, y, z] = along_axes.map(|own| field(own) - field(motion));
            DMat3::from_cols(x, y, z)
        };
        Self {
            motion,
            position_gradient: gradient(|own| own.position),
            velocity_gradient: gradient(|own| own.velocity),
        }
    }
}

impl LastCues {
    pub fn new(model: &Model) -> Self {
        let tracks = keyed_tracks(model);
        Self {
            headings: vec![None; tracks.len()],
            tracks,
            regions: Vec::new(),
            sinks: Vec::new(),
        }
    }

    fn poses(&mut self, inputs: StepInputs) -> Vec<KeyedPose> {
        let pose = |(&(track, pivot), heading): (&(u32, DVec3), &mut Option<(Motion, bool)>)| {
            let track = &inputs.model.direction.tracks[track as usize];
            let motions = [inputs.dt, inputs.arrival_step()]
                .map(|step| AffineMotion::new(pivot, |rest| track.motion(rest, inputs.time, step)));
            let now = motions[0].motion;
            let has_jumped = heading.is_some_and(|(expected, _)| {
                let turn = (expected.rotation.inverse() * now.rotation).xyz().length();
                expected.position.distance(now.position).max(turn) > MIN_JUMP
            });
            let moves =
                now.is_moving() || motions[0].velocity_gradient != DMat3::ZERO || has_jumped;
            let has_moved = heading
                .replace((now.after(inputs.dt), moves))
                .is_none_or(|before| before.1);
            KeyedPose {
                pivot,
                motions,
                has_jumped,
                is_active: moves || has_moved,
            }
        };
        let tracks = self.tracks.par_iter().zip(&mut self.headings);
        tracks.with_min_len(TRACKS_PER_TASK).map(pose).collect()
    }
}

impl Director {
    /// Takes the place of `move_kinematic`.
    pub fn cues(&mut self, inputs: StepInputs) -> Cues {
        let (poses, due) = (self.last_cues.poses(inputs), self.take_due(inputs));
        let all = inputs.model.direction.regions.iter();
        let all = all.filter(|_| inputs.time >= 0.0 && !self.waiting.is_empty());
        let mut regions = Vec::from_iter(all.map(|region| region.pose_at(inputs.time)));
        let are_still = std::mem::replace(&mut self.last_cues.regions, regions.clone()) == regions;
        if are_still && due.is_empty() && !poses.iter().any(|pose| pose.is_active) {
            regions.clear();
        }
        Cues {
            poses,
            due,
            regions,
        }
    }

    /// Takes the place of `remove_leaving`.
    pub fn open_sinks(&mut self, model: &Model, time: f64) -> OpenSinks {
        let open =
            (model.direction.sinks.iter().enumerate()).filter(|(_, sink)| sink.start <= time);
        let regions = Vec::from_iter(open.map(|(index, sink)| (index, sink.region.pose_at(time))));
        OpenSinks {
            have_changed: std::mem::replace(&mut self.last_cues.sinks, regions.clone()) != regions,
            regions,
        }
    }
}
