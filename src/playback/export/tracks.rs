//! Animation tracks: the poses of many nodes over a shot. A cache has them frame by frame and some
//! formats want them node by node, so they are transposed through a scratch file.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};

use super::Playback;
use crate::{
    base::{
        error::{Error, Result},
        math::Motion,
        output::scratch_beside,
    },
    model::frame::Frame,
};

/// How much is read back at once.
const BLOCK_BYTES: usize = 16 << 20;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Pose {
    pub rotation: Quat,
    pub position: Vec3,
    /// 1 if the piece is present, and otherwise 0.
    pub presence: f32,
}

pub struct Tracks {
    file: File,
    track_count: usize,
    frames: usize,
    /// The poses read back last: one row per frame, for the nodes from `first` on.
    block: Vec<Pose>,
    first: usize,
}

impl Tracks {
    /// `states` gives each node's motion in a frame, and whether it is present. The scratch file goes beside
    /// `path`.
    pub fn record(
        playback: &Playback,
        track_count: usize,
        path: &Path,
        states: impl Fn(&Frame) -> Vec<(Motion, bool)>,
    ) -> Result<Self> {
        let mut file = scratch_beside(path)?;
        for &number in &playback.frames {
            let pose = |(motion, is_present): (Motion, bool)| Pose {
                rotation: motion.rotation.as_quat(),
                position: motion.position.as_vec3(),
                presence: is_present.into(),
            };
            let poses = Vec::from_iter(states(&playback.frame(number)?).into_iter().map(pose));
            file.write_all(bytemuck::cast_slice(&poses))
                .map_err(|cause| Error::writing(path, cause))?;
            (playback.progress)();
        }
        Ok(Self {
            file,
            track_count,
            frames: playback.frames.len(),
            block: Vec::new(),
            first: 0,
        })
    }

    /// One node's pose in each frame. Asking for the nodes in order is fastest.
    pub fn poses(&mut self, track: usize) -> io::Result<Vec<Pose>> {
        if !(self.first..self.first + self.block.len() / self.frames).contains(&track) {
            let width =
                (BLOCK_BYTES / size_of::<Pose>() / self.frames).clamp(1, self.track_count - track);
            (self.first, self.block) = (track, vec![Pose::zeroed(); width * self.frames]);
            for (frame, row) in self.block.chunks_mut(width).enumerate() {
                self.file.seek(SeekFrom::Start(
                    (frame as u64 * self.track_count as u64 + track as u64)
                        * size_of::<Pose>() as u64,
                ))?;
                self.file.read_exact(bytemuck::cast_slice_mut(row))?;
            }
        }
        let mut poses = Vec::from_iter(
            self.block
                .iter()
                .skip(track - self.first)
                .step_by(self.block.len() / self.frames)
                .copied(),
        );
        align_hemispheres(&mut poses);
        Ok(poses)
    }
}

/// Flips quaternions into the hemisphere of the one before. Some readers interpolate their
/// components, and would otherwise go the long way round.
pub fn align_hemispheres(poses: &mut [Pose]) {
    for index in 1..poses.len() {
        poses[index].rotation *= poses[index]
            .rotation
            .dot(poses[index - 1].rotation)
            .signum();
    }
}

/// The frames that need a key, with their values. A stretch without change keeps only its two
/// ends, and the last stretch only its start.
pub fn keyframes<T: Copy + PartialEq>(values: impl Iterator<Item = T>) -> (Vec<usize>, Vec<T>) {
    let mut keyframes: Vec<(usize, T)> = Vec::new();
    for (frame, value) in values.enumerate() {
        match keyframes.last().copied() {
            Some((_, held)) if held == value => continue,
            Some((since, held)) if since + 1 < frame => keyframes.push((frame - 1, held)),
            _ => {}
        }
        keyframes.push((frame, value));
    }
    keyframes.into_iter().unzip()
}
