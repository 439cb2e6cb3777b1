//! The poses of many things over a shot. A cache has them frame by frame, and some formats want
//! them thing by thing, so they wait on disk.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};
use rayon::prelude::*;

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
    /// 1 or 0.
    pub presence: f32,
}

pub struct Tracks {
    file: File,
    things: usize,
    frames: usize,
    /// By frame, for the things from `first` on.
    block: Vec<Pose>,
    first: usize,
}

impl Tracks {
    /// `state` gives a thing's motion and whether it is there. `path` is the export's.
    pub fn record(
        playback: &Playback,
        things: usize,
        path: &Path,
        state: impl Fn(&Frame, usize) -> (Motion, bool) + Sync,
    ) -> Result<Self> {
        let mut file = scratch_beside(path)?;
        for &number in &playback.frames {
            let frame = playback.frame(number)?;
            let pose = |thing: usize| {
                let (motion, is_present) = state(&frame, thing);
                Pose {
                    rotation: motion.rotation.as_quat(),
                    position: motion.position.as_vec3(),
                    presence: is_present.into(),
                }
            };
            let poses: Vec<Pose> = (0..things)
                .into_par_iter()
                .with_min_len(1024)
                .map(pose)
                .collect();
            file.write_all(bytemuck::cast_slice(&poses))
                .map_err(|cause| Error::writing(path, cause))?;
            (playback.progress)();
        }
        Ok(Self {
            file,
            things,
            frames: playback.frames.len(),
            block: Vec::new(),
            first: 0,
        })
    }

    /// By frame. It is quick where the things are asked for in order.
    pub fn of(&mut self, thing: usize) -> io::Result<Vec<Pose>> {
        if !(self.first..self.first + self.block.len() / self.frames).contains(&thing) {
            let width =
                (BLOCK_BYTES / size_of::<Pose>() / self.frames).clamp(1, self.things - thing);
            (self.first, self.block) = (thing, vec![Pose::zeroed(); width * self.frames]);
            for (frame, row) in self.block.chunks_mut(width).enumerate() {
                self.file.seek(SeekFrom::Start(
                    (frame as u64 * self.things as u64 + thing as u64) * size_of::<Pose>() as u64,
                ))?;
                self.file.read_exact(bytemuck::cast_slice_mut(row))?;
            }
        }
        let mut poses = Vec::from_iter(
            self.block
                .iter()
                .skip(thing - self.first)
                .step_by(self.block.len() / self.frames)
                .copied(),
        );
        keep_to_short_ways(&mut poses);
        Ok(poses)
    }
}

/// Some readers interpolate the components of rotations, and would go the long way round.
pub fn keep_to_short_ways(poses: &mut [Pose]) {
    for index in 1..poses.len() {
        poses[index].rotation *= poses[index]
            .rotation
            .dot(poses[index - 1].rotation)
            .signum();
    }
}

/// The frames that need a key, with their values. A stretch without change keeps only its two
/// ends, and the last stretch only its start.
pub fn keys<T: Copy + PartialEq>(values: impl Iterator<Item = T>) -> (Vec<usize>, Vec<T>) {
    let mut keys: Vec<(usize, T)> = Vec::new();
    for (frame, value) in values.enumerate() {
        match keys.last().copied() {
            Some((_, held)) if held == value => continue,
            Some((since, held)) if since + 1 < frame => keys.push((frame - 1, held)),
            _ => {}
        }
        keys.push((frame, value));
    }
    keys.into_iter().unzip()
}
