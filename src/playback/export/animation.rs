//! A shot as a GLB file, with one animated node per piece.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    path::Path,
};

use bytemuck::Pod;
use glam::{DVec3, Quat, Vec3};
use serde_json::{Value, json};

use super::{
    Playback,
    glb::Glb,
    skin::Skin,
    tracks::{Pose, Tracks, align_hemispheres, keyframes},
};
use crate::{
    base::error::{Error, Result},
    mesh::Surface,
    model::{PieceId, PointKind},
    playback::skinning::Skinning,
};

struct Animator<'a> {
    glb: Glb<'a>,
    /// The time of each exported frame.
    seconds: Vec<f32>,
    /// The accessor of each list of key times, by the hash of its frames. Nodes that move over the
    /// same frames share one.
    times: HashMap<u64, usize>,
    hasher: RandomState,
    /// Whether any key lies on the last frame.
    reaches_end: bool,
}

/// If `is_skinned`, all pieces are one skinned mesh with those nodes as its joints. Trees are
/// always skinned.
pub fn write_animation(
    playback: &Playback,
    surfaces: &[Surface],
    is_skinned: bool,
    path: &Path,
) -> Result<()> {
    let (shot, skinning) = (&*playback.shot, Skinning::new(&playback.shot, surfaces));
    let is_rigid = |id: &PieceId| !is_skinned && !skinning.influences.contains_key(id);
    let (rigid, skinned): (Vec<PieceId>, Vec<PieceId>) =
        playback.pieces.iter().partition(|id| is_rigid(id));
    let skin = Skin::new(playback, &skinning, skinned, path)?;
    let bones = Vec::from_iter(
        rigid
            .iter()
            .map(|&id| [id; 2])
            .chain(skin.bones.iter().copied()),
    );
    let mut animator = Animator::new(playback, path)?;
    let mut tracks = Tracks::record(playback, bones.len(), path, |frame, track| {
        let [owner, other] = bones[track];
        let carrier = if owner == other {
            owner
        } else {
            skinning.stand_in(owner, other, frame)
        };
        (
            frame.piece_motion(carrier, shot.pieces[other].rest_centre),
            frame.is_present(carrier),
        )
    })?;
    let mut joints = Vec::new();
    for (track, &[owner, other]) in bones.iter().enumerate() {
        let (poses, piece) = (
            tracks
                .poses(track)
                .map_err(|cause| Error::writing(path, cause))?,
            &shot.pieces[owner],
        );
        let mut node = posed_node(&poses[0], piece.rest_centre);
        if owner == other {
            add_name_and_extras(&mut node, playback, owner);
        } else {
            node["name"] =
                format!("{}+{}", shot.piece_name(piece), shot.pieces[other].index).into();
        }
        let node = match track < rigid.len() {
            true => animator.glb.add_node(node, &surfaces[owner]),
            false => animator.glb.add_child(&node),
        };
        joints.extend((track >= rigid.len()).then_some(node));
        animator.animate(node, &poses)?;
    }
    skin.add_to(&mut animator.glb, joints, surfaces);
    animator.add_camera(playback)?;
    animator.glb.write()
}

/// A node in its first pose. An absent piece has a scale of zero.
fn posed_node(pose: &Pose, rest: DVec3) -> Value {
    let mut node = json!({ "translation": if pose.position == rest.as_vec3() { json!(rest) } else { json!(pose.position) } });
    if pose.rotation != Quat::IDENTITY {
        node["rotation"] = json!(pose.rotation);
    }
    if pose.presence == 0.0 {
        node["scale"] = json!(Vec3::ZERO);
    }
    node
}

fn add_name_and_extras(node: &mut Value, playback: &Playback, id: PieceId) {
    node["name"] = playback.shot.piece_name(&playback.shot.pieces[id]).into();
    for attribute in playback.shot.attributes_of(PointKind::Pieces) {
        // A value is a number only if JSON reads it as one, so that `007` stays text.
        let value = attribute.value(id.index());
        if !value.is_empty() {
            node["extras"][&attribute.name] =
                value.parse().map_or_else(|_| json!(value), Value::Number);
        }
    }
}

impl<'a> Animator<'a> {
    fn new(playback: &'a Playback, path: &'a Path) -> Result<Self> {
        let header = &playback.shot.header;
        // glTF has no negative times.
        let first = header.start_frame.max(0) as f64;
        let seconds = Vec::from_iter(
            playback
                .frames
                .iter()
                .map(|&frame| ((first + f64::from(frame)) / header.fps) as f32),
        );
        if !seconds.is_sorted_by(|earlier, later| earlier < later) {
            return Err(Error::in_file(
                path,
                "glTF's times cannot tell such late frames apart; use a lower start_frame, or export a .usdc",
            ));
        }
        Ok(Self {
            glb: Glb::new(&header.materials, path)?,
            seconds,
            times: HashMap::new(),
            hasher: RandomState::new(),
            reaches_end: false,
        })
    }

    fn animate(&mut self, node: usize, poses: &[Pose]) -> Result<()> {
        self.key(node, "translation", poses.iter().map(|pose| pose.position))?;
        self.key(
            node,
            "scale",
            poses.iter().map(|pose| Vec3::splat(pose.presence)),
        )?;
        self.key(node, "rotation", poses.iter().map(|pose| pose.rotation))
    }

    fn key<T: Pod + PartialEq>(
        &mut self,
        node: usize,
        property: &str,
        values: impl Iterator<Item = T>,
    ) -> Result<()> {
        let ((mut frames, mut values), last) = (keyframes(values), self.seconds.len() - 1);
        if frames.len() < 2 {
            return Ok(());
        }
        // Players take the length of the shot from its last key.
        if !std::mem::replace(&mut self.reaches_end, true) && frames.last() != Some(&last) {
            frames.push(last);
            values.extend_from_within(values.len() - 1..);
        }
        let hash = self.hasher.hash_one(&frames);
        if !self.times.contains_key(&hash) {
            self.times.insert(
                hash,
                self.glb.add_times(&Vec::from_iter(
                    frames.iter().map(|&frame| self.seconds[frame]),
                ))?,
            );
        }
        self.glb.animate(node, property, self.times[&hash], &values)
    }

    fn add_camera(&mut self, playback: &Playback) -> Result<()> {
        let camera_samples = Vec::from_iter(
            playback
                .frames
                .iter()
                .filter_map(|&frame| playback.camera_sample(frame)),
        );
        let Some(first) = camera_samples.first() else {
            return Ok(());
        };
        let node = self.glb.add_camera(first);
        let mut poses = Vec::from_iter(camera_samples.iter().map(|camera_sample| Pose {
            rotation: camera_sample.pose.1.as_quat(),
            position: camera_sample.pose.0.as_vec3(),
            presence: 1.0,
        }));
        align_hemispheres(&mut poses);
        self.animate(node, &poses)
    }
}
