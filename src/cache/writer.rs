//! Streams a bake's frames to disk.

use std::sync::Arc;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::{
    Cache, IdMap, Particles, Provenance, StoreKey, Summary, WriteLock,
    channels::ChannelWriter,
    folder::{link, write_json},
    frame_file::{
        QuantisedFrame, put_breaks, put_cuts, put_impulses, put_joints, put_presence_and_ground,
        put_velocities, quantise_load,
    },
    pose::{self, QuantisedPose},
    shot_file::{encode_shot, encode_surfaces},
    take::Take,
};
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
        output::write_bytes,
    },
    mesh::{Bounds, Surface},
    model::{BodyId, Shot, frame::Frame},
};

/// Rough stored sizes of a pose and of a piece's cluster number, for choosing keyframes.
const POSE_BYTES: usize = 14;
const MEMBERSHIP_BYTES: usize = 1;
/// Fragments keep their precision up to so many metres from their original piece's centre.
const MAX_SHATTERED_RADIUS: f64 = 30.0;

/// Writes a take. Dropping the writer unfinished keeps its frames, and the last finished bake too.
pub struct Writer {
    write_lock: Arc<WriteLock>,
    frames: FrameWriter,
    provenance: Provenance,
    particles: u64,
}

/// Writes the frames of a take, or of a layer in the store.
pub struct FrameWriter {
    pub(super) take: Take,
    /// The shot without its instances.
    shot: Shot,
    /// The map from the whole shot to `shot`, if they differ.
    to_own: Option<IdMap>,
    position_bits: u8,
    pub(super) encoder: EncoderState,
}

/// The encoder's state between frames.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct EncoderState {
    pub next_frame: u32,
    broken_bonds: u64,
    previous: QuantisedFrame,
    keyframe: QuantisedFrame,
    keyframe_number: u32,
    /// The bytes spent since the keyframe on repeating what had not changed.
    repeated_bytes: usize,
}

impl WriteLock {
    /// Begins a take. There is one surface per piece, relative to its rest centre.
    pub fn begin(self, shot: &Shot, surfaces: &[Surface]) -> Result<Writer> {
        Arc::new(self).begin_from_layers(
            shot,
            surfaces,
            pose::position_bits(surfaces.iter()),
            Provenance::default(),
        )
    }

    pub fn begin_from_layers(
        self: Arc<Self>,
        shot: &Shot,
        surfaces: &[Surface],
        position_bits: u8,
        provenance: Provenance,
    ) -> Result<Writer> {
        let frames = FrameWriter::new(self.new_take()?, shot, position_bits);
        let provenance = Provenance {
            take: Some(frames.take.number),
            ..provenance
        };
        let writer = Writer {
            frames,
            write_lock: self,
            provenance,
            particles: 0,
        };
        let take = &writer.frames.take;
        writer.frames.write_shot()?;
        let own = surfaces
            .iter()
            .zip(shot.placed_mask())
            .filter(|entry| !entry.1);
        encode_surfaces(&Vec::from_iter(own.map(|entry| entry.0))).write(&take.surfaces_file())?;
        // Elements' textures are not loaded, and stay in the elements' folders.
        let images = shot
            .header
            .materials
            .iter()
            .flat_map(|material| material.pbr.images());
        for (image, path) in images
            .map(|image| (image, take.texture_file(image)))
            .filter(|(image, path)| !image.bytes.is_empty() && !path.exists())
        {
            write_bytes(&path, &image.bytes)?;
        }
        write_json(&take.provenance_file(), &writer.provenance)?;
        Ok(writer)
    }
}

impl Writer {
    /// The frame is readable when this returns.
    pub fn append(&mut self, frame: &Frame) -> Result<()> {
        self.write_lock.check()?;
        self.frames.append(frame)
    }

    /// Links or copies the next frame's file from a layer that is the whole shot.
    pub fn link_frame(&mut self, layer: &Cache) -> Result<()> {
        self.write_lock.check()?;
        let number = self.frames.encoder.next_frame;
        link(
            &layer.take.frame_file(number),
            &self.frames.take.frame_file(number),
        )?;
        self.frames.encoder.broken_bonds = layer.broken_bonds(number)?;
        self.frames.encoder.next_frame += 1;
        Ok(())
    }

    /// Writes the next frame's particles. Call this before writing that frame.
    pub fn put_particles(&mut self, particles: &Particles) -> Result<()> {
        self.particles = particles
            .emitted
            .iter()
            .map(|&count| u64::from(count))
            .sum();
        particles.encode().write(
            &self
                .frames
                .take
                .particles_file(self.frames.encoder.next_frame),
        )
    }

    /// Replaces the folder's earlier bake, and clears the store of all but the entries with these
    /// keys.
    pub fn finish_keeping(self, keys: &[StoreKey]) -> Result<Summary> {
        let FrameWriter {
            take,
            shot,
            encoder:
                EncoderState {
                    next_frame,
                    broken_bonds,
                    ..
                },
            ..
        } = &self.frames;
        let seconds = self.write_lock.finish(take)?;
        let store = self.write_lock.store();
        store.keep_only(keys);
        store.remove_unused_elements();
        if !shot.header.library.is_empty() {
            return Cache::of_take(self.write_lock.folder.clone(), take.clone(), 0)?.summary();
        }
        Ok(shot.summary(
            next_frame.saturating_sub(1),
            [*broken_bonds, self.particles],
            seconds,
            &self.provenance,
        ))
    }

    /// Removes the take.
    pub fn discard(self) {
        self.frames.take.remove();
    }

    pub fn finish(self) -> Result<Summary> {
        self.finish_keeping(&[])
    }
}

impl FrameWriter {
    pub(super) fn new(take: Take, shot: &Shot, position_bits: u8) -> Self {
        let own = shot.own();
        Self {
            take,
            to_own: (!shot.header.library.is_empty()).then(|| IdMap::between(shot, &own)),
            shot: own,
            position_bits,
            encoder: EncoderState::default(),
        }
    }

    pub(super) fn write_shot(&self) -> Result<()> {
        encode_shot(&self.shot, self.position_bits).write(&self.take.shot_file())
    }

    /// The frame is readable when this returns.
    pub fn append(&mut self, frame: &Frame) -> Result<()> {
        let own = self.to_own.as_ref().map(|ids| ids.frame(frame));
        let frame = own.as_ref().unwrap_or(frame);
        self.check_finite(frame)?;
        let number = self.encoder.next_frame;
        let (quantised, motions) = self.quantise(frame);
        let mut file = ChannelWriter::default();
        if number == 0 || self.encoder.is_keyframe_due(&quantised) {
            quantised.put(&mut file, &QuantisedFrame::default());
            (
                self.encoder.keyframe,
                self.encoder.keyframe_number,
                self.encoder.repeated_bytes,
            ) = (quantised.clone(), number, 0);
        } else {
            quantised.put(&mut file, &self.encoder.keyframe);
        }
        self.encoder.broken_bonds += frame.breaks.len() as u64;
        file.put("frame", [[number, self.encoder.keyframe_number]]);
        file.put("broken_bonds", [self.encoder.broken_bonds]);
        put_velocities(&mut file, &motions, number == 0);
        put_impulses(&mut file, &frame.impulses);
        put_presence_and_ground(&mut file, frame);
        put_breaks(&mut file, &frame.breaks);
        put_joints(&mut file, &frame.joints, &frame.ties);
        put_cuts(&mut file, &frame.cuts);
        file.write(&self.take.frame_file(number))?;
        self.encoder.previous = quantised;
        self.encoder.next_frame += 1;
        Ok(())
    }

    fn check_finite(&self, frame: &Frame) -> Result<()> {
        let is_non_finite = |&cluster: &BodyId| {
            let motion = &frame.clusters[cluster].motion;
            let vectors = [motion.position, motion.velocity, motion.angular_velocity];
            !(motion.rotation.is_finite() && vectors.iter().all(|v| v.as_vec3().is_finite()))
        };
        let Some(piece) = frame.cluster_of.iter().position(is_non_finite) else {
            return Ok(());
        };
        Err(Error::failure(format!(
            "the motion of piece {} is not a number in frame {}; try more solver.substeps",
            self.shot.piece_name(&self.shot.pieces[piece]),
            self.encoder.next_frame,
        )))
    }

    /// Poses and velocities about the centres of mass that a reader will derive.
    fn quantise(&self, frame: &Frame) -> (QuantisedFrame, Vec<Motion>) {
        let (centres, radii) = self.centres_and_radii(frame);
        let quantise = |index: usize| {
            let (cluster, centre) = (&frame.clusters[index], centres[index]);
            let motion = cluster.motion.of_part(centre - cluster.rest_centre);
            let translation = motion.position - centre;
            let pose = QuantisedPose::new(
                translation,
                motion.rotation,
                radii[index],
                self.position_bits,
            );
            (pose, motion)
        };
        let (poses, motions) = (0..centres.len()).map(quantise).unzip();
        let cluster_of = frame.cluster_of.clone();
        let loads = frame
            .utilisations
            .iter()
            .copied()
            .map(quantise_load)
            .collect();
        (
            QuantisedFrame {
                cluster_of,
                poses,
                loads,
                centres: match self.shot.has_spares() {
                    true => bytemuck::cast_slice(&centres).to_vec(),
                    false => Vec::new(),
                },
            },
            motions,
        )
    }

    /// Each cluster's rest centre, and how far from that its pieces' centres may lie.
    fn centres_and_radii(&self, frame: &Frame) -> (Vec<DVec3>, Vec<f64>) {
        let pieces = &self.shot.pieces;
        if self.shot.has_spares() {
            let radius = Bounds::of(pieces.iter().map(|piece| piece.rest_centre)).diagonal()
                + MAX_SHATTERED_RADIUS;
            return frame
                .clusters
                .iter()
                .map(|own| (own.rest_centre, radius))
                .unzip();
        }
        let centres = pose::rest_centres(pieces, &frame.cluster_of, frame.clusters.len());
        let mut radii = vec![0.0f64; centres.len()];
        for (piece, &cluster) in pieces.iter().zip(&frame.cluster_of) {
            let radius = &mut radii[cluster];
            *radius = radius.max(piece.rest_centre.distance(centres[cluster]));
        }
        (centres, radii)
    }
}

impl EncoderState {
    /// Whether to write a keyframe. A body that has stopped is stored again in every frame until
    /// the next keyframe, and a keyframe stores all that stopped earlier. So one is due when the
    /// repeats have cost as much as it would, and a shot at rest never needs another.
    fn is_keyframe_due(&mut self, quantised: &QuantisedFrame) -> bool {
        let mut keyframe_cost = 0;
        for (cluster, &pose) in quantised.poses.iter().enumerate() {
            if pose == self.keyframe.pose(cluster) {
                keyframe_cost += POSE_BYTES * usize::from(pose != QuantisedPose::default());
            } else if pose == self.previous.pose(cluster) {
                self.repeated_bytes += POSE_BYTES;
            }
        }
        for (piece, &cluster) in quantised.cluster_of.iter().enumerate() {
            if cluster == self.keyframe.cluster(piece) {
                keyframe_cost += MEMBERSHIP_BYTES * usize::from(cluster != BodyId(0));
            } else if cluster == self.previous.cluster(piece) {
                self.repeated_bytes += MEMBERSHIP_BYTES;
            }
        }
        for (piece, &load) in quantised.loads.iter().enumerate() {
            if load == self.keyframe.load(piece) {
                keyframe_cost += size_of::<u16>() * usize::from(load != 0);
            } else if load == self.previous.load(piece) {
                self.repeated_bytes += size_of::<u16>();
            }
        }
        self.repeated_bytes > keyframe_cost
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.frames.take.is_finished() {
            self.write_lock.abandon(&self.frames.take);
        }
    }
}
