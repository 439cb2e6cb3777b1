//! A shot as a GLB file with one keyed node a piece.

use std::{collections::HashMap, path::Path};

use bytemuck::Pod;
use glam::{Quat, Vec3};

use super::glb::{Glb, check_size};
use crate::{
    cache::Cache,
    error::{Error, Result},
    mesh::Surface,
};

/// The keys of one property. A stretch without change keeps only its two ends, and the last
/// stretch only its start.
struct Track<T> {
    frames: Vec<u32>,
    values: Vec<T>,
}

impl<T: Pod + PartialEq> Track<T> {
    fn new(start: T) -> Self {
        Self {
            frames: vec![0],
            values: vec![start],
        }
    }

    fn last(&self) -> T {
        self.values[self.values.len() - 1]
    }

    fn push(&mut self, frame: u32, value: T) {
        if value != self.last() {
            self.hold_until(frame - 1);
            self.frames.push(frame);
            self.values.push(value);
        }
    }

    fn hold_until(&mut self, frame: u32) {
        if self.frames.last() != Some(&frame) {
            self.frames.push(frame);
            self.values.push(self.last());
        }
    }

    fn moves(&self) -> bool {
        self.frames.len() > 1
    }
}

/// Calls `progress` after each frame.
pub fn write_animation(
    cache: &Cache,
    surfaces: Vec<Surface>,
    path: &Path,
    progress: &dyn Fn(),
) -> Result<()> {
    let shot = &cache.shot;
    let clock = frame_times(cache, path)?;
    let seconds = |&frame: &u32| clock[frame as usize];
    let tracks = read_tracks(cache, path, progress)?;
    let mut glb = Glb::new(&shot.header.materials);
    // Pieces that move over the same frames share their key times.
    let mut shared_times = HashMap::new();
    let mut times = |glb: &mut Glb, frames: Vec<u32>| {
        let add = |frames: &Vec<u32>| glb.add_times(&Vec::from_iter(frames.iter().map(seconds)));
        *shared_times.entry(frames).or_insert_with_key(add)
    };
    let pieces = shot.pieces.iter().zip(surfaces).zip(tracks);
    for ((piece, surface), (positions, rotations)) in pieces {
        let node = glb.add_piece(&shot.piece_name(piece), &surface, piece.rest_centre);
        if positions.moves() {
            let times = times(&mut glb, positions.frames);
            glb.animate(node, "translation", times, &positions.values);
        }
        if rotations.moves() {
            let times = times(&mut glb, rotations.frames);
            glb.animate(node, "rotation", times, &rotations.values);
        }
    }
    if let Some(camera) = &shot.header.camera {
        glb.add_camera(camera);
    }
    glb.write(path)
}

fn frame_times(cache: &Cache, path: &Path) -> Result<Vec<f32>> {
    let header = &cache.shot.header;
    // glTF has no negative times.
    let first = header.start_frame.max(0) as f64;
    let seconds = |frame: u32| ((first + f64::from(frame)) / header.fps) as f32;
    let times = Vec::from_iter((0..=cache.last_frame).map(seconds));
    if !times.is_sorted_by(|earlier, later| earlier < later) {
        let advice = "glTF's times cannot tell such late frames apart; use a lower start_frame";
        return Err(Error::in_file(path, advice));
    }
    Ok(times)
}

fn read_tracks(
    cache: &Cache,
    path: &Path,
    progress: &dyn Fn(),
) -> Result<Vec<(Track<Vec3>, Track<Quat>)>> {
    let pieces = &cache.shot.pieces;
    let starts = pieces.iter().map(|piece| piece.rest_centre.as_vec3());
    let at_rest = |start| (Track::new(start), Track::new(Quat::IDENTITY));
    let mut tracks: Vec<_> = starts.map(at_rest).collect();
    progress();
    for number in 1..=cache.last_frame {
        let frame = cache.frame(number)?;
        for (id, (positions, rotations)) in tracks.iter_mut().enumerate() {
            let motion = frame.piece_motion(id as u32, pieces[id].rest_centre);
            positions.push(number, motion.position.as_vec3());
            // Some importers interpolate the components, and would go the long way round.
            let rotation = motion.rotation.as_quat();
            rotations.push(number, rotation * rotation.dot(rotations.last()).signum());
        }
        let bytes = tracks
            .iter()
            .map(|(p, r)| size_of_val(&*p.values) + size_of_val(&*r.values));
        check_size(bytes.sum(), path)?;
        progress();
    }
    // Players take the length of the shot from its last key.
    if let Some((positions, _)) = tracks.iter_mut().find(|track| track.0.moves()) {
        positions.hold_until(cache.last_frame);
    }
    Ok(tracks)
}
