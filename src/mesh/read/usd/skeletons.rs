//! UsdSkel: skeletons, their animation, skin weights and blend shapes.

use std::collections::HashMap;

use glam::DAffine3;
use openusd::usd::Prim;

use super::{
    Importer, Parsed,
    instancers::transforms_in,
    values::{described, inherited_target, numbers, text},
};
use crate::mesh::scene::{Channel, Joint, SceneNode, SkinWeights, Transform};

const POSE: [&str; 3] = ["translations", "rotations", "scales"];
const INDICES: &str = "primvars:skel:jointIndices";

pub struct Skeleton {
    /// Each joint's path, with its node and the inverse of its transform in the bind pose.
    joints: Vec<(String, Joint)>,
    animation: Option<Prim>,
}

impl Importer<'_, '_> {
    pub(super) fn add_skeleton(&mut self, prim: &Prim, root: usize) -> Parsed<()> {
        let (values, mut nodes) = (self.values(prim), HashMap::new());
        let (rests, binds) = (
            values.transforms("restTransforms")?,
            values.transforms("bindTransforms")?,
        );
        let mut joints = Vec::new();
        for (index, path) in values.tokens("joints")?.into_iter().enumerate() {
            let mut ancestors = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
            let node = self.scene.add_node(SceneNode {
                name: path.rsplit('/').next().unwrap_or_default().to_owned(),
                parent: ancestors
                    .find_map(|own| nodes.get(own).copied())
                    .or(Some(root)),
                rest: rests
                    .get(index)
                    .copied()
                    .map(Transform::of)
                    .unwrap_or_default(),
                ..SceneNode::default()
            })?;
            nodes.insert(path.clone(), node);
            let inverse_bind = binds
                .get(index)
                .map_or(DAffine3::IDENTITY, DAffine3::inverse);
            joints.push((path, Joint { node, inverse_bind }));
        }
        let animation = inherited_target(prim, "skel:animationSource")?;
        if let Some(own) = &animation {
            let samples = self.sampled(own, &self.sample_times(own, &POSE)?, |own| {
                transforms_in(own, POSE)
            })?;
            let posed = self
                .values(own)
                .tokens("joints")?
                .into_iter()
                .zip(transforms_in(self.values(own), POSE)?);
            for (index, (path, rest)) in posed.enumerate() {
                let Some(&node) = nodes.get(&path) else {
                    continue;
                };
                let keys = samples
                    .iter()
                    .filter_map(|(time, all)| Some((*time, *all.get(index)?)));
                self.scene.nodes[node].rest = rest;
                self.scene
                    .keys_of(node)
                    .set_transforms(&Vec::from_iter(keys))?;
            }
        }
        self.skeletons
            .insert(prim.path().clone(), Skeleton { joints, animation });
        Ok(())
    }

    /// A mesh may come before its skeleton, so this follows the whole stage.
    pub(super) fn bind_skins(&mut self) -> Parsed<()> {
        let skeletons = std::mem::take(&mut self.skeletons);
        for (prim, node) in std::mem::take(&mut self.meshes)
            .into_iter()
            .filter(|_| !skeletons.is_empty())
        {
            let target = inherited_target(&prim, "skel:skeleton")?;
            if let (Some(skeleton), Some(shape)) = (
                target.and_then(|own| skeletons.get(own.path())),
                self.scene.nodes[node].shape,
            ) {
                (self.bind_joints(&prim, skeleton, [node, shape]))
                    .and_then(|()| self.bind_blend_shapes(&prim, skeleton, [node, shape]))
                    .map_err(|cause| format!("{}: {cause}", prim.path()))?;
            }
        }
        Ok(())
    }

    fn bind_joints(
        &mut self,
        prim: &Prim,
        skeleton: &Skeleton,
        [node, shape]: [usize; 2],
    ) -> Parsed<()> {
        let values = self.values(prim);
        let (indices, weights) = (
            values.counts(INDICES)?,
            values.numbers("primvars:skel:jointWeights")?,
        );
        let size = values
            .metadata(INDICES, "elementSize")?
            .and_then(|own| numbers(own).pop());
        let pairs = Vec::from_iter(
            indices
                .into_iter()
                .zip(weights.into_iter().map(|own| own as f32)),
        );
        let of_points = pairs.chunks((size.unwrap_or(1.0) as usize).max(1));
        let of_points = of_points
            .map(|own| SkinWeights::from_iter(own.iter().copied().filter(|own| own.1 > 0.0)));
        let is_rigid = values
            .metadata(INDICES, "interpolation")?
            .and_then(text)
            .as_deref()
            != Some("vertex");
        let shape = &mut self.scene.shapes[shape];
        shape.weights = of_points.collect();
        if let (true, Some(only)) = (is_rigid, shape.weights.first()) {
            shape.weights = vec![only.clone(); shape.mesh.positions.len()];
        }
        let to_bind_pose = values
            .transforms("primvars:skel:geomBindTransform")?
            .pop()
            .unwrap_or_default();
        let mut order = values.tokens("skel:joints")?;
        if order.is_empty() {
            order.extend(skeleton.joints.iter().map(|own| own.0.clone()));
        }
        let by_path = HashMap::<_, _>::from_iter(skeleton.joints.iter().map(|own| (&own.0, own.1)));
        let joint = |path: &String| {
            let own = by_path
                .get(path)
                .ok_or_else(|| format!("its skeleton has no joint {path:?}"))?;
            Ok(Joint {
                inverse_bind: own.inverse_bind * to_bind_pose,
                ..*own
            })
        };
        self.scene.nodes[node].joints = order.iter().map(joint).collect::<Parsed<_>>()?;
        if values.text("primvars:skel:skinningMethod")? == "dualQuaternion" {
            self.reading
                .note("dual quaternion skins are blended linearly");
        }
        Ok(())
    }

    fn bind_blend_shapes(
        &mut self,
        prim: &Prim,
        skeleton: &Skeleton,
        [node, shape]: [usize; 2],
    ) -> Parsed<()> {
        const WEIGHTS: &str = "blendShapeWeights";
        let Some(animation) = &skeleton.animation else {
            return Ok(());
        };
        let (animated, rests) = (
            self.values(animation).tokens("blendShapes")?,
            self.values(animation).numbers(WEIGHTS)?,
        );
        let samples = self.sampled(
            animation,
            &self.sample_times(animation, &[WEIGHTS])?,
            |own| own.numbers(WEIGHTS),
        )?;
        let targets = prim
            .relationship("skel:blendShapeTargets")
            .forwarded_targets()
            .map_err(described)?;
        for (target, (name, path)) in self
            .values(prim)
            .tokens("skel:blendShapes")?
            .into_iter()
            .zip(targets)
            .enumerate()
        {
            let own = self.stage.prim(path);
            let (points, offsets) = (
                self.values(&own).counts("pointIndices")?,
                self.values(&own).vectors("offsets")?,
            );
            let moved = (0..).zip(offsets).map(|(rank, by)| {
                (
                    points.get(rank as usize).copied().unwrap_or(rank),
                    by.as_vec3(),
                )
            });
            self.scene.shapes[shape].morphs.push(moved.collect());
            let index = animated.iter().position(|own| *own == name);
            let weight = |all: &[f64]| index.and_then(|own| all.get(own).copied()).unwrap_or(0.0);
            self.scene.nodes[node].morph_weights.push(weight(&rests));
            if !samples.is_empty() {
                let keys =
                    Channel::of_numbers(samples.iter().map(|(time, all)| (*time, weight(all))))?;
                self.scene.keys_of(node).morph_weights.push((target, keys));
            }
        }
        Ok(())
    }
}
