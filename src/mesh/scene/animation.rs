//! A scene with the clips that play in a shot.

use std::collections::BTreeMap;

use glam::DAffine3;
use serde::Serialize;

use super::{Channel, Lens, NodeKeys, Pose, SourceScene, Transform};
use crate::base::text::{counted, quoted};

pub struct Animation {
    pub scene: SourceScene,
    keys: BTreeMap<usize, NodeKeys>,
    /// The first node of each name.
    pub named: BTreeMap<String, usize>,
    /// The file's time at frame 0.
    start: f64,
    /// The times of the first and the last key, in seconds after frame 0.
    pub span: [f64; 2],
    /// Which clips play, if that had to be guessed.
    pub note: Option<String>,
}

/// A node with all its ancestors, which move it rigidly: their scales stay as they are at rest.
#[derive(Clone, Debug, Serialize)]
pub struct NodePath {
    /// The node itself comes first.
    links: Vec<Link>,
    start: f64,
}

#[derive(Clone, Debug, Serialize)]
struct Link {
    rest: Transform,
    translation: Option<Channel>,
    rotation: Option<Channel>,
}

impl Animation {
    /// Plays one clip, or else each that animates nothing which an earlier one does. `first` is the time of frame 0 in
    /// other tools. A file that ends before it counts from 0.
    pub fn new(mut scene: SourceScene, clip: Option<usize>, first: f64) -> Self {
        let mut clips = std::mem::take(&mut scene.clips);
        if let Some(chosen) = clip {
            clips = vec![clips.swap_remove(chosen)];
        }
        let (mut keys, mut skipped) = (BTreeMap::<usize, NodeKeys>::new(), Vec::new());
        let playing = clips.first().map(|clip| quoted(&clip.name));
        for clip in clips {
            let clashes = |(node, own): (&usize, &NodeKeys)| {
                let mut both = keys
                    .get(node)
                    .into_iter()
                    .flat_map(NodeKeys::times)
                    .zip(own.times());
                both.any(|(earlier, own)| !earlier.is_empty() && !own.is_empty())
            };
            if clip.nodes.iter().any(clashes) {
                skipped.push(clip.name);
                continue;
            }
            (clip.nodes.into_iter())
                .for_each(|(node, own)| keys.entry(node).or_default().absorb(own));
        }
        let times = keys
            .values()
            .flat_map(NodeKeys::times)
            .filter(|own| !own.is_empty());
        let span = times.fold([f64::MAX, f64::MIN], |[low, high], own| {
            [low.min(own[0]), high.max(own[own.len() - 1])]
        });
        let start = if span[1] > first { first.max(0.0) } else { 0.0 };
        let note = |(playing, other): (String, &String)| {
            let (others, other) = (counted(skipped.len(), "other"), quoted(other));
            format!("the clip {playing} plays; `clip` chooses among {others}, such as {other}")
        };
        let names = scene.nodes.iter().enumerate().rev();
        Self {
            named: names
                .map(|(index, node)| (node.name.clone(), index))
                .collect(),
            note: playing.zip(skipped.first()).map(note),
            span: [span[0].min(span[1]), span[1]].map(|time| (time - start).max(0.0)),
            scene,
            keys,
            start,
        }
    }

    /// `time` is in seconds after frame 0.
    pub fn pose(&self, time: f64) -> Pose<'_> {
        Pose::new(&self.scene, Some((&self.keys, time.max(0.0) + self.start)))
    }

    /// The node itself if it has keys, or else its nearest ancestor that has.
    pub fn animated_ancestor(&self, node: usize) -> Option<usize> {
        (self.scene.ancestry(node)).find(|node| self.keys.get(node).is_some_and(NodeKeys::moves))
    }

    /// Whether a node's shape is animated in any way but a rigid motion of the node.
    pub fn deforms(&self, node: usize) -> bool {
        let stretches = |node: usize| {
            let is_stretched = |own: usize| {
                (self.keys.get(&own))
                    .is_some_and(|keys| keys.stretches(&self.scene.nodes[own].rest))
            };
            self.scene.ancestry(node).any(is_stretched)
        };
        let mut joints = self.scene.nodes[node].joints.iter().map(|joint| joint.node);
        let morphs = |keys: &NodeKeys| keys.points.is_some() || !keys.morph_weights.is_empty();
        self.keys.get(&node).is_some_and(morphs)
            || stretches(node)
            || joints.any(|joint| self.animated_ancestor(joint).is_some() || stretches(joint))
    }

    pub fn cameras(&self) -> impl Iterator<Item = (&str, usize, Lens)> {
        let nodes = self.scene.nodes.iter().enumerate();
        nodes.filter_map(|(index, node)| Some((node.name.as_str(), index, node.lens?)))
    }

    /// `None` for a camera that does not zoom.
    pub fn focal_length(&self, camera: usize, time: f64) -> Option<f64> {
        let keys = self.keys.get(&camera)?.focal_length.as_ref()?;
        Some(keys.at(time + self.start).x)
    }

    pub fn path(&self, node: usize) -> NodePath {
        let link = |rest: Transform, keys: Option<&NodeKeys>| Link {
            rest,
            translation: keys.and_then(|own| own.translation.clone()),
            rotation: keys.and_then(|own| own.rotation.clone()),
        };
        let links = (self.scene.ancestry(node))
            .map(|own| link(self.scene.nodes[own].rest, self.keys.get(&own)));
        NodePath {
            links: links
                .chain([link(Transform::of(self.scene.convention), None)])
                .collect(),
            start: self.start,
        }
    }
}

impl NodePath {
    /// The transform from the node's coordinates to the file's, `time` seconds after frame 0.
    pub fn at(&self, time: f64) -> DAffine3 {
        let time = time.max(0.0) + self.start;
        self.links.iter().fold(DAffine3::IDENTITY, |below, link| {
            let mut own = link.rest;
            (link.rotation.iter()).for_each(|keys| own.rotation = keys.rotation_at(time));
            (link.translation.iter()).for_each(|keys| own.translation = keys.at(time).truncate());
            own.affine() * below
        })
    }

    /// The transform of the rest pose, in which the node's shapes are read.
    pub fn at_rest(&self) -> DAffine3 {
        (self.links.iter()).fold(DAffine3::IDENTITY, |below, link| link.rest.affine() * below)
    }
}
