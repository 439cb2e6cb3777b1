//! glTF's animations.

use glam::{DVec3, DVec4};
use serde_json::Value;

use super::{Document, Parsed, accessor_in, focal_length, index_in, items};
use crate::mesh::scene::{Channel, Clip, Interpolation, NodeKeys, SceneNode, SourceScene};

impl Document<'_> {
    pub(super) fn add_clips(&self, places: &[usize], scene: &mut SourceScene) -> Parsed<()> {
        for (number, source) in items(&self.lists["animations"]).iter().enumerate() {
            let mut clip = Clip {
                name: source["name"]
                    .as_str()
                    .map_or(format!("clip_{number}"), str::to_owned),
                ..Clip::default()
            };
            for channel in items(&source["channels"]) {
                let sampler = &source["samplers"][index_in(&channel["sampler"])];
                for (node, property) in self.targets(&channel["target"]) {
                    let fault = |what: String| format!("the {property} keys of node {node} {what}");
                    let place = *places
                        .get(node)
                        .ok_or_else(|| fault("have no such node".into()))?;
                    let keys = clip.nodes.entry(place).or_default();
                    self.add_keys(sampler, property, (&scene.nodes[place], keys))
                        .map_err(fault)?;
                }
            }
            scene.clips.push(clip);
        }
        Ok(())
    }

    /// The nodes that a channel animates, each with the property. `KHR_animation_pointer` may name a camera.
    fn targets<'v>(&self, target: &'v Value) -> Vec<(usize, &'v str)> {
        let pointer = target["extensions"]["KHR_animation_pointer"]["pointer"].as_str();
        let steps = Vec::from_iter(pointer.unwrap_or_default().split('/'));
        match (&steps[..], target["node"].as_u64(), target["path"].as_str()) {
            (_, Some(node), Some(property)) => vec![(node as usize, property)],
            (&["", "nodes", node, property], ..) => {
                Vec::from_iter(node.parse().map(|own| (own, property)))
            }
            (&["", "cameras", camera, "perspective", "yfov"], ..) => {
                let nodes = self.root.nodes.iter().enumerate();
                let users = nodes.filter(|own| {
                    own.1
                        .camera
                        .is_some_and(|own| Ok(own.value()) == camera.parse())
                });
                users.map(|own| (own.0, "yfov")).collect()
            }
            _ => Vec::new(),
        }
    }

    fn add_keys(
        &self,
        sampler: &Value,
        property: &str,
        (node, keys): (&SceneNode, &mut NodeKeys),
    ) -> Parsed<()> {
        let [input, output] =
            ["input", "output"].map(|key| accessor_in(&sampler[key]).ok_or("have no data"));
        let unread = |cause| format!("cannot be read: {cause}");
        let times = self
            .buffers
            .read::<1>(input?)
            .map_err(unread)?
            .into_flattened();
        let interpolation = match sampler["interpolation"].as_str() {
            Some("STEP") => Interpolation::Step,
            Some("CUBICSPLINE") => Interpolation::Spline,
            _ => Interpolation::Linear,
        };
        let channel = |values| Channel::new(times.clone(), values, interpolation);
        let vectors = || {
            let values = self.buffers.read(output?).map_err(unread)?.into_iter();
            channel(values.map(|own| DVec3::from(own).extend(0.0)).collect())
        };
        let numbers = || {
            Parsed::Ok(
                self.buffers
                    .read::<1>(output?)
                    .map_err(unread)?
                    .into_flattened(),
            )
        };
        match (property, node.lens) {
            ("translation", _) => keys.translation = Some(vectors()?),
            ("scale", _) => keys.scale = Some(vectors()?),
            ("rotation", _) => {
                let values = self.buffers.read(output?).map_err(unread)?;
                keys.rotation = Some(channel(values.into_iter().map(DVec4::from).collect())?);
            }
            ("weights", _) => {
                let all = numbers()?;
                let each = if interpolation == Interpolation::Spline {
                    3
                } else {
                    1
                };
                let targets = all.len() / (each * times.len()).max(1);
                for target in 0..targets {
                    let own = all.iter().skip(target).step_by(targets);
                    (keys.morph_weights).push((
                        target,
                        channel(own.map(|&own| DVec4::splat(own)).collect())?,
                    ));
                }
            }
            ("yfov", Some(lens)) => {
                let angles = channel(numbers()?.into_iter().map(DVec4::splat).collect())?;
                let key = |&time: &f64| (time, focal_length(lens.film_back[1], angles.at(time).x));
                keys.focal_length = Some(Channel::of_numbers(times.iter().map(key))?);
            }
            _ => {}
        }
        Ok(())
    }
}
