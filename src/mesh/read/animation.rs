//! The rigid motion of a glTF file's nodes, and its cameras.

use std::{collections::BTreeMap, path::Path};

use glam::{DAffine3, DQuat, DVec3, DVec4};
use gltf::json::{Index, Root};
use serde::Serialize;
use serde_json::Value;

use super::{Parsed, accessor::Buffers, gltf as document};
use crate::base::{
    error::{Error, Result},
    input::read_input,
    paths::extension,
    text,
};

/// All clips of a file, played together.
pub struct Animation {
    nodes: Vec<Node>,
    /// The first node of each name.
    pub named: BTreeMap<String, usize>,
    /// Each camera's name, node and vertical field of view in radians.
    pub cameras: Vec<(String, usize, f64)>,
    /// The file's time at frame 0.
    start: f64,
}

struct Node {
    parent: Option<usize>,
    link: Link,
}

/// A node with all its ancestors.
#[derive(Clone, Debug, Serialize)]
pub struct NodePath {
    /// The node itself comes first.
    links: Vec<Link>,
    start: f64,
}

#[derive(Clone, Debug, Serialize)]
struct Link {
    rest: DAffine3,
    translation: Option<Channel>,
    rotation: Option<Channel>,
}

#[derive(Clone, Debug, Serialize)]
struct Channel {
    times: Vec<f64>,
    /// The keys' values. A spline's key has three: in-tangent, value and out-tangent.
    values: Vec<DVec4>,
    steps: bool,
}

impl Animation {
    /// `first` is the time of frame 0 in other tools. A file that ends before it counts from 0.
    pub fn read(path: &Path, first: f64) -> Result<Self> {
        if !["gltf", "glb"].contains(&extension(path).as_str()) {
            return Err(Error::in_file(
                path,
                "animation is read from .gltf and .glb files only",
            ));
        }
        let bytes = read_input(path)?;
        let read = document::open(&bytes, path, |root, buffers, unvalidated| {
            let [clips, camera_list] = unvalidated.motion;
            let mut animation = Self::at_rest(root, &camera_list)?;
            for clip in clips.as_array().into_iter().flatten() {
                for channel in clip["channels"].as_array().into_iter().flatten() {
                    animation.add_channel(clip, channel, &buffers)?;
                }
            }
            let moving = (animation.named.iter())
                .filter(|&(_, &node)| animation.animated_ancestor(node).is_some());
            let names = moving
                .map(|(name, _)| name)
                .chain(animation.cameras.iter().map(|camera| &camera.0));
            text::check_values(&document::json_of(&bytes), names.map(String::as_str))?;
            Ok(animation)
        });
        let mut animation = read.map_err(|cause| Error::in_file(path, cause))?;
        let channels = animation.nodes.iter().flat_map(|node| node.link.channels());
        if channels
            .filter_map(|channel| channel.times.last())
            .any(|&end| end > first)
        {
            animation.start = first.max(0.0);
        }
        Ok(animation)
    }

    fn at_rest(root: &Root, camera_list: &Value) -> Parsed<Self> {
        let (mut nodes, mut named, mut cameras) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (index, node) in root.nodes.iter().enumerate() {
            let shape = node
                .mesh
                .and_then(|mesh| root.meshes.get(mesh.value())?.name.clone());
            let name = node
                .name
                .clone()
                .or(shape)
                .unwrap_or_else(|| format!("node_{index}"));
            let angle = node
                .camera
                .and_then(|camera| camera_list[camera.value()]["perspective"]["yfov"].as_f64());
            let angle = angle.filter(|angle| (1e-4..3.1).contains(angle));
            cameras.extend(angle.map(|angle| (name.clone(), index, angle)));
            named.entry(name).or_insert(index);
            let link = Link {
                rest: document::local_transform(node),
                translation: None,
                rotation: None,
            };
            nodes.push(Node { parent: None, link });
        }
        for (index, node) in root.nodes.iter().enumerate() {
            for child in node.children.iter().flatten() {
                let own = nodes.get_mut(child.value());
                own.ok_or_else(|| format!("node {child} is out of range"))?
                    .parent = Some(index);
            }
        }
        let animation = Self {
            nodes,
            named,
            cameras,
            start: 0.0,
        };
        let count = animation.nodes.len();
        match (0..count).find(|&node| animation.ancestry(node).nth(count).is_some()) {
            Some(node) => Err(format!("node {node} is its own ancestor")),
            None => Ok(animation),
        }
    }

    /// Scales and morphs are no rigid motion, and are left out.
    fn add_channel(&mut self, clip: &Value, channel: &Value, buffers: &Buffers) -> Parsed<()> {
        let index = |value: &Value| value.as_u64().map(|index| index as usize);
        let (property, target) = (
            channel["target"]["path"].as_str(),
            index(&channel["target"]["node"]),
        );
        let (Some(property @ ("translation" | "rotation")), Some(target)) = (property, target)
        else {
            return Ok(());
        };
        let fault = |what: &str| format!("the {property} keys of node {target} {what}");
        let link = &mut self
            .nodes
            .get_mut(target)
            .ok_or_else(|| fault("have no such node"))?
            .link;
        let sampler = &clip["samplers"][index(&channel["sampler"]).unwrap_or(usize::MAX)];
        let accessor = |key: &str| {
            index(&sampler[key])
                .map(|at| at as u32)
                .ok_or_else(|| fault("have no data"))
        };
        let times = buffers
            .read::<1>(Index::new(accessor("input")?))?
            .into_flattened();
        let output = Index::new(accessor("output")?);
        let (slot, values): (_, Vec<DVec4>) = if property == "rotation" {
            (
                &mut link.rotation,
                buffers
                    .read(output)?
                    .into_iter()
                    .map(DVec4::from_array)
                    .collect(),
            )
        } else {
            let places = buffers.read(output)?.into_iter().map(DVec3::from_array);
            (
                &mut link.translation,
                places.map(|place| place.extend(0.0)).collect(),
            )
        };
        let each = if sampler["interpolation"] == "CUBICSPLINE" {
            3
        } else {
            1
        };
        if times.is_empty() || values.len() != each * times.len() {
            return Err(fault("do not have one value for each time"));
        }
        if !(times.is_sorted()
            && times.iter().all(|time| time.is_finite())
            && values.iter().all(|value| value.is_finite()))
        {
            return Err(fault("are not finite, or not in order of time"));
        }
        slot.get_or_insert(Channel {
            times,
            values,
            steps: sampler["interpolation"] == "STEP",
        });
        Ok(())
    }

    fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// The node itself if it has keys, or else its nearest ancestor that has.
    pub fn animated_ancestor(&self, node: usize) -> Option<usize> {
        self.ancestry(node)
            .find(|&node| self.nodes[node].link.channels().next().is_some())
    }

    pub fn path(&self, node: usize) -> NodePath {
        let links = self
            .ancestry(node)
            .map(|node| self.nodes[node].link.clone())
            .collect();
        NodePath {
            links,
            start: self.start,
        }
    }
}

impl NodePath {
    /// The transform from the node's coordinates to the file's, `time` seconds after frame 0.
    pub fn at(&self, time: f64) -> DAffine3 {
        let links = self.links.iter();
        links.fold(DAffine3::IDENTITY, |below, link| {
            link.at(time.max(0.0) + self.start) * below
        })
    }

    /// The transform of the rest pose, in which the node's shapes are read.
    pub fn at_rest(&self) -> DAffine3 {
        self.links
            .iter()
            .fold(DAffine3::IDENTITY, |below, link| link.rest * below)
    }
}

impl Link {
    fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.translation.iter().chain(&self.rotation)
    }

    fn at(&self, time: f64) -> DAffine3 {
        let mut transform = self.rest;
        if let Some(channel) = &self.rotation {
            let (scale, _, place) = transform.to_scale_rotation_translation();
            let quaternion = channel.at(time, |a, b, fraction| {
                unit(a).slerp(unit(b), fraction).into()
            });
            transform = DAffine3::from_scale_rotation_translation(scale, unit(quaternion), place);
        }
        if let Some(channel) = &self.translation {
            transform.translation = channel.at(time, DVec4::lerp).truncate();
        }
        transform
    }
}

fn unit(quaternion: DVec4) -> DQuat {
    DQuat::from_vec4(quaternion.normalize_or(DVec4::W))
}

impl Channel {
    fn at(&self, time: f64, blend: impl Fn(DVec4, DVec4, f64) -> DVec4) -> DVec4 {
        let is_spline = self.values.len() > self.times.len();
        let value = |key: usize| self.values[if is_spline { 3 * key + 1 } else { key }];
        let next = self.times.partition_point(|&key| key <= time);
        if next == 0 || next == self.times.len() || self.steps {
            return value(next.saturating_sub(1));
        }
        let (from, to, span) = (
            value(next - 1),
            value(next),
            self.times[next] - self.times[next - 1],
        );
        let fraction = (time - self.times[next - 1]) / span;
        if !is_spline {
            return if from == to {
                from
            } else {
                blend(from, to, fraction)
            };
        }
        let [leaving, arriving] =
            [3 * next - 1, 3 * next].map(|at| self.values[at] * span - (to - from));
        from + (to - from) * fraction
            + (leaving * (1.0 - fraction) - arriving * fraction) * (fraction * (1.0 - fraction))
    }
}
