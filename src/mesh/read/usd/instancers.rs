//! `PointInstancer` prims, whose instances become nodes that share their shapes.

use std::{collections::HashSet, ops::Range};

use glam::{DQuat, DVec3};
use openusd::usd::Prim;

use super::{
    Context, Importer, Parsed,
    values::{Values, described},
};
use crate::mesh::scene::{SceneNode, Transform};

/// The transforms of instances or joints, from three arrays. Their number is that of the translations.
pub fn transforms_in(
    values: Values,
    [translations, rotations, scales]: [&str; 3],
) -> Parsed<Vec<Transform>> {
    let (rotations, scales) = (values.rotations(rotations)?, values.vectors(scales)?);
    let transform = |(index, translation)| {
        let rotation = rotations.get(index).copied().unwrap_or(DQuat::IDENTITY);
        Transform::new(
            translation,
            rotation,
            scales.get(index).copied().unwrap_or(DVec3::ONE),
        )
    };
    Ok(values
        .vectors(translations)?
        .into_iter()
        .enumerate()
        .map(transform)
        .collect())
}

impl Importer<'_, '_> {
    /// `context` is that of the instancer's children.
    pub(super) fn add_instances(&mut self, prim: &Prim, context: Context) -> Parsed<()> {
        let values = self.values(prim);
        let rotations = if values.get("orientationsf")?.is_some() {
            "orientationsf"
        } else {
            "orientations"
        };
        let names = ["positions", rotations, "scales"];
        let samples = self.sampled(prim, &self.sample_times(prim, &names)?, |own| {
            transforms_in(own, names)
        })?;
        let prototypes = prim
            .relationship("prototypes")
            .forwarded_targets()
            .map_err(described)?;
        let (ids, hidden) = (
            values.counts("ids")?,
            HashSet::<u32>::from_iter(values.counts("invisibleIds")?),
        );
        let mut originals = vec![None; prototypes.len()];
        let instances = values
            .counts("protoIndices")?
            .into_iter()
            .zip(transforms_in(values, names)?);
        for (index, (prototype, rest)) in instances.enumerate() {
            if hidden.contains(&ids.get(index).copied().unwrap_or(index as u32)) {
                continue;
            }
            let missing = || format!("{}: its prototype {prototype} is missing", prim.path());
            let original = originals.get_mut(prototype as usize).ok_or_else(missing)?;
            let node = self.scene.add_node(SceneNode {
                parent: context.parent,
                rest,
                ..SceneNode::default()
            })?;
            let keys = samples
                .iter()
                .filter_map(|(time, all)| Some((*time, *all.get(index)?)));
            if !samples.is_empty() {
                self.scene
                    .keys_of(node)
                    .set_transforms(&Vec::from_iter(keys))?;
            }
            match original {
                Some(nodes) => self.copy_nodes(Range::clone(nodes), node)?,
                None => {
                    let own = self.stage.prim(prototypes[prototype as usize].clone());
                    self.add_prim(
                        &own,
                        Context {
                            parent: Some(node),
                            ..context
                        },
                    )?;
                    *original = Some(node + 1..self.scene.nodes.len());
                }
            }
        }
        Ok(())
    }

    /// Copies a subtree, at rest, below the last node.
    fn copy_nodes(&mut self, nodes: Range<usize>, parent: usize) -> Parsed<()> {
        let offset = parent + 1 - nodes.start;
        for index in nodes {
            let mut copy = self.scene.nodes[index].clone();
            copy.parent = copy.parent.map(|own| own + offset);
            self.scene.add_node(copy)?;
            if self.transforms.binary_search(&index).is_ok() {
                self.transforms.push(index + offset);
            }
            if self
                .scene
                .clips
                .iter()
                .any(|clip| clip.nodes.contains_key(&index))
            {
                self.reading
                    .note("an animated prototype moves only in its first instance");
            }
        }
        Ok(())
    }
}
