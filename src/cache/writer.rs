//! Streams a bake's frames to disk.

use serde::{Deserialize, Serialize};

use super::{
    Cache, Claim, Key, Making, Particles, Summary, Translation,
    channels::ChannelWriter,
    folder::{link, write_json},
    frame_file::{
        Layout, put_breaks, put_impulses, put_joints, put_staging, put_velocities, quantise_load,
    },
    pose::{self, Pose},
    shot_file::{encode_shot, encode_surfaces},
    take::Take,
};
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
        output::write_bytes,
    },
    mesh::Surface,
    model::{Shot, frame::Frame},
};

/// Rough stored sizes, for choosing keyframes.
const POSE_BYTES: usize = 14;
const MEMBERSHIP_BYTES: usize = 1;

/// Dropping it unfinished keeps its frames, and the last finished bake too.
pub struct Writer {
    claim: Claim,
    frames: FrameWriter,
    making: Making,
    particles: u64,
}

/// Writes the frames of a take, or of a layer in the store.
pub struct FrameWriter {
    pub(super) take: Take,
    /// Without what it places.
    shot: Shot,
    /// From the whole shot to that, where they differ.
    to_own: Option<Translation>,
    shift_bits: u8,
    pub(super) progress: Progress,
}

/// All that the frames so far leave to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub next_frame: u32,
    broken_bonds: u64,
    previous: Layout,
    key: Layout,
    key_frame: u32,
    /// The bytes spent since the keyframe on repeating what had not changed.
    repeated: usize,
}

impl Claim {
    /// There is one surface a piece, relative to its rest centre.
    pub fn begin(self, shot: &Shot, surfaces: &[Surface]) -> Result<Writer> {
        self.begin_from_layers(
            shot,
            surfaces,
            pose::shift_bits(surfaces.iter()),
            Making::default(),
        )
    }

    pub fn begin_from_layers(
        self,
        shot: &Shot,
        surfaces: &[Surface],
        shift_bits: u8,
        making: Making,
    ) -> Result<Writer> {
        let frames = FrameWriter::new(self.new_take()?, shot, shift_bits);
        let making = Making {
            take: Some(frames.take.number),
            ..making
        };
        let writer = Writer {
            frames,
            claim: self,
            making,
            particles: 0,
        };
        let take = &writer.frames.take;
        writer.frames.write_shot()?;
        let own = surfaces
            .iter()
            .zip(shot.placed_mask())
            .filter(|entry| !entry.1);
        encode_surfaces(&Vec::from_iter(own.map(|entry| entry.0))).write(&take.surfaces_file())?;
        // Those of elements are not loaded, and stay with them.
        let images = shot
            .header
            .materials
            .iter()
            .flat_map(|look| look.finish.images());
        for (image, path) in images
            .map(|image| (image, take.texture_file(image)))
            .filter(|(image, path)| !image.bytes.is_empty() && !path.exists())
        {
            write_bytes(&path, &image.bytes)?;
        }
        write_json(&take.making_file(), &writer.making)?;
        Ok(writer)
    }
}

impl Writer {
    /// The frame is readable when this returns.
    pub fn append(&mut self, frame: &Frame) -> Result<()> {
        self.claim.check()?;
        self.frames.append(frame)
    }

    /// Takes the next frame as it is from a layer that is the whole shot. The two share the file
    /// where the system can do that.
    pub fn adopt(&mut self, layer: &Cache) -> Result<()> {
        self.claim.check()?;
        let number = self.frames.progress.next_frame;
        link(
            &layer.take.frame_file(number),
            &self.frames.take.frame_file(number),
        )?;
        self.frames.progress.broken_bonds = layer.broken_bonds(number)?;
        self.frames.progress.next_frame += 1;
        Ok(())
    }

    /// Before their frame.
    pub fn put_particles(&mut self, particles: &Particles) -> Result<()> {
        self.particles = particles.born.iter().map(|&count| u64::from(count)).sum();
        particles.encode().write(
            &self
                .frames
                .take
                .particles_file(self.frames.progress.next_frame),
        )
    }

    /// Replaces the folder's earlier bake, and clears the store of all but the entries with these keys.
    pub fn finish_keeping(self, keys: &[Key]) -> Result<Summary> {
        let FrameWriter {
            take,
            shot,
            progress:
                Progress {
                    next_frame,
                    broken_bonds,
                    ..
                },
            ..
        } = &self.frames;
        let seconds = self.claim.finish(take)?;
        let store = self.claim.store();
        store.keep_only(keys);
        store.remove_unused_elements();
        if !shot.header.library.is_empty() {
            return Cache::of_take(self.claim.folder.clone(), take.clone(), 0)?.summary();
        }
        Ok(shot.summary(
            next_frame.saturating_sub(1),
            [*broken_bonds, self.particles],
            seconds,
            &self.making,
        ))
    }

    pub fn finish(self) -> Result<Summary> {
        self.finish_keeping(&[])
    }
}

impl FrameWriter {
    pub(super) fn new(take: Take, shot: &Shot, shift_bits: u8) -> Self {
        let own = shot.own();
        Self {
            take,
            to_own: (!shot.header.library.is_empty()).then(|| Translation::between(shot, &own)),
            shot: own,
            shift_bits,
            progress: Progress::default(),
        }
    }

    pub(super) fn write_shot(&self) -> Result<()> {
        encode_shot(&self.shot, self.shift_bits).write(&self.take.shot_file())
    }

    /// The frame is readable when this returns.
    pub fn append(&mut self, frame: &Frame) -> Result<()> {
        let own = self.to_own.as_ref().map(|ids| ids.frame(frame));
        let frame = own.as_ref().unwrap_or(frame);
        self.check_finite(frame)?;
        let number = self.progress.next_frame;
        let (layout, motions) = self.quantise(frame);
        let mut file = ChannelWriter::default();
        if number == 0 || self.progress.keyframe_pays(&layout) {
            layout.put(&mut file, &Layout::default());
            (
                self.progress.key,
                self.progress.key_frame,
                self.progress.repeated,
            ) = (layout.clone(), number, 0);
        } else {
            layout.put(&mut file, &self.progress.key);
        }
        self.progress.broken_bonds += frame.breaks.len() as u64;
        file.put("frame", [[number, self.progress.key_frame]]);
        file.put("broken_bonds", [self.progress.broken_bonds]);
        put_velocities(&mut file, &motions, number == 0);
        put_impulses(&mut file, &frame.impulses);
        put_staging(&mut file, frame);
        put_breaks(&mut file, &frame.breaks);
        put_joints(&mut file, &frame.joints, &frame.ties);
        file.write(&self.take.frame_file(number))?;
        self.progress.previous = layout;
        self.progress.next_frame += 1;
        Ok(())
    }

    fn check_finite(&self, frame: &Frame) -> Result<()> {
        let is_lost = |&cluster: &u32| {
            let motion = &frame.clusters[cluster as usize].motion;
            let vectors = [motion.position, motion.velocity, motion.spin];
            !(motion.rotation.is_finite() && vectors.iter().all(|v| v.as_vec3().is_finite()))
        };
        let Some(piece) = frame.cluster_of.iter().position(is_lost) else {
            return Ok(());
        };
        Err(Error::failure(format!(
            "the motion of piece {} is not a number in frame {}; try more solver.substeps",
            self.shot.piece_name(&self.shot.pieces[piece]),
            self.progress.next_frame,
        )))
    }

    /// Poses and velocities about the centres of mass that a reader will derive.
    fn quantise(&self, frame: &Frame) -> (Layout, Vec<Motion>) {
        let pieces = &self.shot.pieces;
        let centres = pose::rest_centres(pieces, &frame.cluster_of, frame.clusters.len());
        let mut reaches = vec![0.0f64; centres.len()];
        for (piece, &cluster) in pieces.iter().zip(&frame.cluster_of) {
            let reach = &mut reaches[cluster as usize];
            *reach = reach.max(piece.rest_centre.distance(centres[cluster as usize]));
        }
        let quantise = |index: usize| {
            let (cluster, centre) = (&frame.clusters[index], centres[index]);
            let motion = cluster.motion.of_part(centre - cluster.rest_centre);
            let shift = motion.position - centre;
            let pose = Pose::new(shift, motion.rotation, reaches[index], self.shift_bits);
            (pose, motion)
        };
        let (poses, motions) = (0..centres.len()).map(quantise).unzip();
        let cluster_of = frame.cluster_of.clone();
        let loads = frame.loads.iter().copied().map(quantise_load).collect();
        (
            Layout {
                cluster_of,
                poses,
                loads,
            },
            motions,
        )
    }
}

impl Progress {
    /// A body that has stopped is stored again in every frame until the next keyframe, and a
    /// keyframe stores all that stopped earlier. So one is due when the repeats have cost as much
    /// as it would, and a shot at rest never needs another.
    fn keyframe_pays(&mut self, layout: &Layout) -> bool {
        let mut keyframe_cost = 0;
        for (cluster, &pose) in layout.poses.iter().enumerate() {
            if pose == self.key.pose(cluster) {
                keyframe_cost += POSE_BYTES * usize::from(pose != Pose::default());
            } else if pose == self.previous.pose(cluster) {
                self.repeated += POSE_BYTES;
            }
        }
        for (piece, &cluster) in layout.cluster_of.iter().enumerate() {
            if cluster == self.key.cluster(piece) {
                keyframe_cost += MEMBERSHIP_BYTES * usize::from(cluster != 0);
            } else if cluster == self.previous.cluster(piece) {
                self.repeated += MEMBERSHIP_BYTES;
            }
        }
        for (piece, &load) in layout.loads.iter().enumerate() {
            if load == self.key.load(piece) {
                keyframe_cost += size_of::<u16>() * usize::from(load != 0);
            } else if load == self.previous.load(piece) {
                self.repeated += size_of::<u16>();
            }
        }
        self.repeated > keyframe_cost
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.frames.take.is_finished() {
            self.claim.abandon(&self.frames.take);
        }
    }
}
