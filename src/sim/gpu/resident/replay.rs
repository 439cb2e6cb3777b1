//! The layer before, and what is left to a later one (`direct/replay.wgsl` and `direct/overlaps.wgsl`).

use glam::DVec3;
use rayon::prelude::*;

use super::{
    edits::put,
    layout::{
        ReplayedChange, ReplayedPose, buffers,
        kernels::{cuts, keys, rebind, strikes},
        presence_code,
    },
};
use crate::{
    base::error::Result,
    model::{
        Model, PieceId,
        frame::{Cluster, Presence},
    },
    sim::{
        direct::Replay,
        gpu::{
            GpuSolver, ITEMS_PER_TASK,
            convert::locate,
            impact::layout::{DRIVEN_PIECE, OWN_LAYER_PIECE, buffers::body_marks},
        },
    },
};

/// The two frames of a `Replay`.
pub struct ReplayedFrames {
    poses: Vec<ReplayedPose>,
    pieces: Vec<[u32; 2]>,
    broken: Vec<u32>,
}

/// Where a step lies between the two frames.
#[derive(Clone, Copy)]
pub struct ReplayTime {
    share_left: f32,
    frames_per_second: f32,
    /// Whether any body may move or stop.
    is_active: bool,
}

impl ReplayedFrames {
    /// The host has already broken the bonds of the frame that a simulation begins with.
    pub fn new(replay: &Replay, origin: DVec3) -> Self {
        let pose = |cluster: &Cluster| {
            let ((rest_cell, rest_centre), (cell, position)) = (
                locate(cluster.rest_centre, origin),
                locate(cluster.motion.position, origin),
            );
            ReplayedPose {
                rest_centre: rest_centre.extend(0.0).into(),
                rest_cell: rest_cell.extend(0).into(),
                position: position.extend(0.0).into(),
                cell: cell.extend(0).into(),
                rotation: cluster.motion.rotation.normalize().as_quat().into(),
            }
        };
        let (earlier, later) = (replay.earlier.as_deref(), &*replay.later);
        let clusters = earlier.map_or(&[][..], |frame| &frame.clusters);
        let poses = later.clusters.par_iter().chain(clusters);
        let places = |piece: PieceId| {
            let (own, first) = (later.cluster_of[piece].0, later.clusters.len() as u32);
            let before = earlier.filter(|frame| frame.is_present(piece));
            [
                before.map_or(own, |frame| first + frame.cluster_of[piece].0),
                own,
            ]
        };
        let breaks = later.breaks.iter().filter(|_| replay.has_moved_on());
        Self {
            poses: poses.with_min_len(ITEMS_PER_TASK).map(pose).collect(),
            pieces: PieceId::all(later.cluster_of.len()).map(places).collect(),
            broken: breaks.map(|event| event.bond.0).collect(),
        }
    }

    pub fn has_breaks(&self) -> bool {
        !self.broken.is_empty()
    }
}

impl ReplayTime {
    /// `may_be_new` says whether the step has new frames, or new replayed bodies.
    pub fn new(replay: &Replay, time: f64, may_be_new: bool) -> Self {
        let [start, end] = replay.span;
        let rate = if replay.has_moved_on() {
            (end - start).recip()
        } else {
            0.0
        };
        Self {
            share_left: ((end - time) * rate) as f32,
            frames_per_second: rate as f32,
            is_active: replay.has_motion || may_be_new,
        }
    }

    pub fn is_active(self) -> bool {
        self.is_active
    }
}

pub fn replayed_changes(replay: &Replay, model: &Model) -> Vec<ReplayedChange> {
    let change = |(piece, presence): (PieceId, Presence)| {
        let motion = replay.later.clusters[replay.later.cluster_of[piece]].motion;
        ReplayedChange {
            velocity: motion.velocity.as_vec3(),
            piece: piece.0,
            spin: motion.angular_velocity.as_vec3(),
            presence: presence_code(presence),
        }
    };
    replay.changes_of_presence(model).map(change).collect()
}

impl GpuSolver {
    pub(super) fn record_replayed_frames(&mut self, frames: &ReplayedFrames) -> Result<()> {
        self.write_step_inputs()?;
        self.resident().state.may_have_filters = true;
        self.compute.stage("layers");
        self.compute.write(buffers::replayed_poses, &frames.poses)?;
        self.compute
            .write(buffers::replayed_pieces, &frames.pieces)?;
        if frames.has_breaks() {
            self.expect_cuts();
            let compute = &mut self.compute;
            put(
                compute,
                (buffers::cut_items, keys::replay_breaks),
                &frames.broken,
            )?;
            compute.run(cuts::open_cut_bodies, self.counts.ground_body);
        }
        Ok(())
    }

    pub(super) fn move_replayed_bodies(&mut self, time: ReplayTime) {
        self.outdate_contacts();
        self.compute.stage("layers");
        self.find_first_pieces(DRIVEN_PIECE);
        let args = [time.share_left, time.frames_per_second, 0.0].map(f32::to_bits);
        (self.compute).run_with(keys::move_replayed_bodies, self.counts.ground_body, args);
    }

    pub(super) fn record_replayed_changes(&mut self, changes: &[ReplayedChange]) -> Result<()> {
        self.expect_cuts();
        self.resident().state.sunk_at = None;
        let (bodies, compute) = (self.counts.ground_body, &mut self.compute);
        compute.stage("layers");
        compute.write(buffers::replayed_changes, changes)?;
        compute.clear(body_marks);
        compute.run(keys::take_over_pieces, changes.len() as u32);
        compute.run(keys::take_over_bodies, bodies);
        compute.run(cuts::open_cut_bodies, bodies);
        Ok(())
    }

    /// Comes after the collision pass that follows the changes.
    pub(super) fn filter_deep_overlaps(&mut self) -> Result<()> {
        self.write_step_inputs()?;
        self.compute.stage("layers");
        for pass in [0, 1] {
            let contacts = self.counts.contact_capacity;
            (self.compute).run_with(strikes::filter_deep_overlaps, contacts, [pass, 0, 0]);
        }
        self.outdate_contacts();
        (self.compute).run(rebind::apply_requests, self.counts.ground_body);
        Ok(())
    }

    pub(super) fn free_trapped_bodies(&mut self) -> Result<()> {
        if self.is_at_rest() {
            return Ok(());
        }
        self.write_step_inputs()?;
        let (counts, compute) = (self.counts, &mut self.compute);
        compute.stage("layers");
        compute.run(strikes::find_sunk_bodies, counts.contact_capacity);
        compute.run(strikes::free_trapped_bodies, counts.contact_capacity);
        compute.run(rebind::apply_requests, counts.ground_body);
        Ok(())
    }

    pub(super) fn hand_on_bodies(&mut self) {
        self.expect_removals();
        self.compute.stage("layers");
        self.find_first_pieces(OWN_LAYER_PIECE);
        (self.compute).run(keys::hand_on_bodies, self.counts.ground_body);
        self.compute.run(keys::sink_pieces, self.counts.ground_body);
    }
}
