//! A shot as a GLB file with one keyed node a piece.

use std::{collections::HashMap, path::Path};

use bytemuck::Pod;
use glam::{DQuat, DVec3, Quat, Vec3};
use serde_json::{Value, json};

use super::glb::{Glb, check_size};
use crate::{
    cache::{Cache, Camera, Points},
    error::{Error, Result},
    frame::{Frame, Presence},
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

/// All keys of one node. What is absent has a scale of zero.
struct Keys {
    positions: Track<Vec3>,
    rotations: Track<Quat>,
    scales: Track<Vec3>,
    /// Whether it starts anywhere but where it was modelled.
    is_displaced: bool,
}

impl Keys {
    fn new((position, rotation): (DVec3, DQuat), is_present: bool) -> Self {
        Self {
            positions: Track::new(position.as_vec3()),
            rotations: Track::new(rotation.as_quat()),
            scales: Track::new(Vec3::splat(f32::from(is_present))),
            is_displaced: false,
        }
    }

    fn push(&mut self, frame: u32, (position, rotation): (DVec3, DQuat), is_present: bool) {
        self.positions.push(frame, position.as_vec3());
        // Some importers interpolate the components, and would go the long way round.
        let rotation = rotation.as_quat();
        self.rotations.push(
            frame,
            rotation * rotation.dot(self.rotations.last()).signum(),
        );
        self.scales.push(frame, Vec3::splat(f32::from(is_present)));
    }

    fn node(&self, name: &str) -> Value {
        let mut node = json!({ "name": name, "translation": self.positions.values[0] });
        if self.rotations.values[0] != Quat::IDENTITY {
            node["rotation"] = json!(self.rotations.values[0]);
        }
        if self.scales.values[0] != Vec3::ONE {
            node["scale"] = json!(self.scales.values[0]);
        }
        node
    }

    fn animate(
        self,
        node: usize,
        glb: &mut Glb,
        times: &mut impl FnMut(&mut Glb, Vec<u32>) -> usize,
    ) {
        for (property, track) in [("translation", self.positions), ("scale", self.scales)] {
            if track.moves() {
                let times = times(glb, track.frames);
                glb.animate(node, property, times, &track.values);
            }
        }
        if self.rotations.moves() {
            let times = times(glb, self.rotations.frames);
            glb.animate(node, "rotation", times, &self.rotations.values);
        }
    }
}

/// A number where it is written as one, so that `007` stays text.
fn as_json(value: &str) -> Value {
    value.parse().map_or_else(|_| json!(value), Value::Number)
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
    for (id, ((piece, surface), keys)) in pieces.enumerate() {
        let own = shot
            .attributes_of(Points::Pieces)
            .filter(|attribute| !attribute.value(id).is_empty());
        let extras = own.map(|attribute| (attribute.name.clone(), as_json(attribute.value(id))));
        let mut node = keys.node(&shot.piece_name(piece));
        if !keys.is_displaced {
            node["translation"] = json!(piece.rest_centre);
        }
        if let extras @ [_, ..] = &Vec::from_iter(extras)[..] {
            node["extras"] = Value::from_iter(extras.iter().cloned());
        }
        let node = glb.add_node(node, &surface);
        keys.animate(node, &mut glb, &mut times);
    }
    if let Some(camera) = &shot.header.camera {
        let path = shot.header.staging.camera_path.as_ref();
        let poses = path.map_or(&[][..], |path| &path.poses);
        let pose = poses
            .first()
            .copied()
            .unwrap_or((camera.position, camera.rotation()));
        let node = glb.add_camera(
            camera,
            pose,
            path.map_or(Camera::FIELD_OF_VIEW, |path| path.field_of_view),
        );
        let mut keys = Keys::new(pose, true);
        (1..=cache.last_frame)
            .zip(poses.iter().skip(1))
            .for_each(|(number, &pose)| keys.push(number, pose, true));
        keys.animate(node, &mut glb, &mut times);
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

fn read_tracks(cache: &Cache, path: &Path, progress: &dyn Fn()) -> Result<Vec<Keys>> {
    let pieces = &cache.shot.pieces;
    let state = |frame: &Frame, id: usize| {
        (
            frame.piece_motion(id as u32, pieces[id].rest_centre).pose(),
            frame.presence(id as u32) == Presence::Here,
        )
    };
    let first = cache.frame(0)?;
    let start = |id: usize| {
        let (pose, is_present) = state(&first, id);
        Keys {
            is_displaced: pose.0 != pieces[id].rest_centre,
            ..Keys::new(pose, is_present)
        }
    };
    let mut tracks = Vec::from_iter((0..pieces.len()).map(start));
    progress();
    for number in 1..=cache.last_frame {
        let frame = cache.frame(number)?;
        for (id, keys) in tracks.iter_mut().enumerate() {
            let (pose, is_present) = state(&frame, id);
            keys.push(number, pose, is_present);
        }
        let bytes = tracks.iter().map(|keys| {
            size_of_val(&*keys.positions.values) + size_of_val(&*keys.rotations.values)
        });
        check_size(bytes.sum(), path)?;
        progress();
    }
    // Players take the length of the shot from its last key.
    if let Some(keys) = tracks.iter_mut().find(|keys| keys.positions.moves()) {
        keys.positions.hold_until(cache.last_frame);
    }
    Ok(tracks)
}
