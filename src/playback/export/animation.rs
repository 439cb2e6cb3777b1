//! A shot as a GLB file, with one animated node per piece.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    path::Path,
};

use bytemuck::Pod;
use glam::{DVec3, Quat, Vec3};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{
    Playback,
    glb::{Glb, ZOOM},
    skin::Skin,
    tracks::{Pose, Tracks, align_hemispheres, keyframes},
};
use crate::{
    base::error::{Error, Result},
    mesh::Surface,
    model::{PieceId, PointKind},
    playback::render_geometry::{Part, RenderGeometry},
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

/// If `is_skinned`, all pieces are one skinned mesh with those nodes as its joints. Pieces that bend are always skinned.
pub fn write_animation(
    playback: &Playback,
    geometry: &RenderGeometry,
    is_skinned: bool,
    path: &Path,
) -> Result<()> {
    let (shot, skinning) = (&*playback.shot, &geometry.skinning);
    let is_rigid = |id: &PieceId| !is_skinned && !skinning.influences.contains_key(id);
    let (rigid, skinned): (Vec<PieceId>, Vec<PieceId>) =
        playback.pieces.iter().partition(|id| is_rigid(id));
    let mut later = later_parts(playback, geometry)?;
    let in_skin = skinned
        .iter()
        .filter_map(|id| later.get(id))
        .map(Vec::len)
        .sum();
    let skin = Skin::new(playback, geometry, (skinned, in_skin), path)?;
    let bones = Vec::from_iter(
        rigid
            .iter()
            .map(|&id| [id; 2])
            .chain(skin.bones.iter().copied()),
    );
    let mut animator = Animator::new(playback, path)?;
    let mut tracks = Tracks::record(playback, bones.len(), path, |frame| {
        let posed = skinning.posed(shot, frame);
        let state = |&[owner, other]: &[PieceId; 2]| {
            let carrier = posed.stand_in(owner, other);
            (
                frame.piece_motion(carrier, shot.pieces[other].rest_centre),
                frame.is_present(carrier),
            )
        };
        bones.par_iter().with_min_len(1024).map(state).collect()
    })?;
    let (mut joints, mut part_joints) = (Vec::new(), Vec::new());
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
        let mut children = Vec::new();
        for (kind, part) in later.remove(&owner).unwrap_or_default() {
            let name = format!("{}:{kind}@{}", shot.piece_name(piece), part.first_frame);
            let surface = (track < rigid.len()).then_some(&*part.surface);
            let child = animator.add_part(playback, (&name, part.first_frame), surface)?;
            children.push(child);
            part_joints.extend((track >= rigid.len()).then_some((child, part)));
        }
        if !children.is_empty() {
            node["children"] = children.into();
        }
        let node = match track < rigid.len() {
            true => animator
                .glb
                .add_node(node, &geometry.parts(shot, owner)[0].surface),
            false => animator.glb.add_child(&node),
        };
        joints.extend((track >= rigid.len()).then_some(node));
        animator.animate(node, &poses)?;
    }
    skin.add_to(&mut animator.glb, joints, &part_joints);
    animator.add_camera(playback)?;
    animator.glb.write()
}

/// The cracks in glass and the bars that each piece comes to show, with the word for each.
type LaterParts<'a> = BTreeMap<PieceId, Vec<(&'static str, Part<'a>)>>;

fn later_parts<'a>(playback: &Playback, geometry: &'a RenderGeometry) -> Result<LaterParts<'a>> {
    let (shot, last, mut parts) = (&*playback.shot, playback.last_frame(), LaterParts::new());
    let cracks =
        (playback.pieces.iter()).flat_map(|&id| geometry.parts(shot, id).into_iter().skip(1));
    let bars = geometry
        .bars
        .rigid_parts(shot, last, &playback.frame(last)?);
    let all =
        (cracks.map(|part| ("crack", part))).chain(bars.into_iter().map(|part| ("bars", part)));
    for (kind, part) in all.filter(|own| own.1.first_frame <= last) {
        parts.entry(part.piece).or_default().push((kind, part));
    }
    Ok(parts)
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

    /// Adds a child node whose scale is zero before a frame.
    fn add_part(
        &mut self,
        playback: &Playback,
        (name, first_frame): (&str, u32),
        surface: Option<&Surface>,
    ) -> Result<usize> {
        let scale = |&number: &u32| Vec3::splat(f32::from(number >= first_frame));
        let mut node = json!({ "name": name, "scale": scale(&playback.frames[0]) });
        if let Some(surface) = surface {
            node = self.glb.with_mesh(node, surface);
        }
        let node = self.glb.add_child(&node);
        self.key(node, "scale", playback.frames.iter().map(scale))?;
        Ok(node)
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
        let angles = camera_samples.iter().map(|own| own.field_of_view as f32);
        self.key(node, ZOOM, angles)?;
        self.animate(node, &poses)
    }
}
