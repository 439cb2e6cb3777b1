//! glTF 2.0 and GLB.

mod accessor;
mod clips;
mod compression;
mod materials;
mod meshes;

use std::{borrow::Cow, collections::HashMap};

use glam::{DAffine3, DMat4, DQuat, DVec3, Mat4, Quat, Vec3};
use gltf::json::{Index, Node, Root};
use serde_json::Value;

pub use accessor::find_uri;

use self::accessor::{Buffers, lookup};
use super::{Parsed, Reading, cut_short};
use crate::{
    base::text::{self, quoted},
    mesh::scene::{Joint, Lens, SceneNode, SourceScene, Transform},
};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// Extensions that we read, and the prefixes of those that change no geometry.
const ACCEPTED_EXTENSIONS: [&str; 11] = [
    INSTANCING,
    compression::DRACO,
    compression::MESHOPT[0],
    compression::MESHOPT[1],
    "KHR_mesh_quantization",
    "KHR_animation_pointer",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_",
    "MSFT_texture_",
];
/// The lists that stay out of the `Root`, so that faults in them are no reason to refuse the shapes.
const UNVALIDATED: [&str; 7] = [
    "animations",
    "cameras",
    "images",
    "materials",
    "samplers",
    "skins",
    "textures",
];
/// glTF has only an angle of view, so a camera gets a film back of this width in millimetres.
const FILM_WIDTH: f64 = 36.0;

struct Document<'a> {
    root: &'a Root,
    /// An object with the `UNVALIDATED` lists.
    lists: Value,
    buffers: Buffers<'a>,
}

/// Splits a GLB file into its chunks. Returns `None` for a `.gltf`, which is all JSON.
pub fn unpack(bytes: &[u8]) -> Parsed<Option<gltf::Glb<'_>>> {
    let glb = bytes
        .starts_with(b"glTF")
        .then(|| gltf::Glb::from_slice(bytes));
    glb.transpose()
        .map_err(|cause| cut_short(format_args!("cannot unpack it ({cause})")))
}

/// The JSON chunk of a GLB file, or all of any other file.
pub fn json_of(bytes: &[u8]) -> Cow<'_, [u8]> {
    unpack(bytes)
        .ok()
        .flatten()
        .map_or(bytes.into(), |glb| glb.json)
}

pub fn read(bytes: &[u8], reading: &mut Reading) -> Parsed<SourceScene> {
    let glb = unpack(bytes)?;
    let (root, lists) = parse(glb.as_ref().map_or(bytes, |glb| &glb.json))?;
    let blob = glb.as_ref().and_then(|glb| glb.bin.as_deref());
    let document = Document {
        buffers: Buffers::new(&root, blob, reading.path),
        root: &root,
        lists,
    };
    let mut scene = SourceScene::new();
    let (places, shown) = document.add_nodes(&mut scene)?;
    if reading.wanted.shapes {
        document.add_materials(&mut scene, reading)?;
        let mut shapes = HashMap::new();
        for index in shown {
            (document.add_shape(index, &places, &mut shapes, &mut scene))
                .map_err(|cause| format!("node {index}: {cause}"))?;
        }
    }
    if reading.wanted.motion {
        document.add_clips(&places, &mut scene)?;
    }
    Ok(scene)
}

fn parse(bytes: &[u8]) -> Parsed<(Root, Value)> {
    let faulty = |cause: serde_json::Error| format!("this is not valid glTF: {cause}");
    let text = text::decode_checked(bytes)?;
    let mut document: Value = serde_json::from_str(text.trim_end_matches('\0')).map_err(faulty)?;
    if document["asset"]["version"]
        .as_str()
        .is_some_and(|version| !version.starts_with('2'))
    {
        return Err("only glTF 2 is supported; export it again in that version".into());
    }
    let is_accepted = |name: &str| {
        ACCEPTED_EXTENSIONS
            .iter()
            .any(|start| name.starts_with(start))
    };
    let mut required = items(&document["extensionsRequired"])
        .iter()
        .filter_map(Value::as_str);
    if let Some(name) = required.find(|name| !is_accepted(name)) {
        return Err(format!(
            "it requires the extension {}, which is not supported; export it without that",
            quoted(name)
        ));
    }
    let take = |key: &str| Some((key.to_owned(), document.as_object_mut()?.remove(key)?));
    let lists = Value::Object(UNVALIDATED.into_iter().filter_map(take).collect());
    let scenes = document
        .get_mut("scenes")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for scene in scenes.filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    Ok((serde_json::from_value(document).map_err(faulty)?, lists))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An index, which is out of every range where it is missing.
fn index_in(value: &Value) -> usize {
    value.as_u64().map_or(usize::MAX, |index| index as usize)
}

fn accessor_in(value: &Value) -> Option<Index<gltf::json::Accessor>> {
    Some(Index::new(value.as_u64()?.try_into().ok()?))
}

impl Document<'_> {
    /// Returns each node's place in the scene, and the nodes of the scene that the file shows.
    fn add_nodes(&self, scene: &mut SourceScene) -> Parsed<(Vec<usize>, Vec<usize>)> {
        let nodes = &self.root.nodes;
        let mut is_top = vec![true; nodes.len()];
        for &child in nodes.iter().flat_map(|node| node.children.iter().flatten()) {
            is_top
                .get_mut(child.value())
                .into_iter()
                .for_each(|own| *own = false);
        }
        let tops = (0..nodes.len()).filter(|&node| is_top[node]);
        let tops = Vec::from_iter(tops.map(|node| Index::new(node as u32)));
        let first = match self.root.scenes.is_empty() {
            true => &tops,
            false => {
                &lookup(
                    &self.root.scenes,
                    self.root.scene.unwrap_or(Index::new(0)),
                    "scene",
                )?
                .nodes
            }
        };
        let (mut places, mut shown) = (vec![None; nodes.len()], Vec::new());
        for &top in first {
            shown.extend(self.add_tree(top, &mut places, scene)?);
        }
        // Joints and cameras may lie outside the scene.
        for &top in &tops {
            if places[top.value()].is_none() {
                let _ = self.add_tree(top, &mut places, scene);
            }
        }
        let place =
            |own: Option<usize>| own.map_or_else(|| scene.add_node(SceneNode::default()), Ok);
        Ok((places.into_iter().map(place).collect::<Parsed<_>>()?, shown))
    }

    fn add_tree(
        &self,
        top: Index<Node>,
        places: &mut [Option<usize>],
        scene: &mut SourceScene,
    ) -> Parsed<Vec<usize>> {
        let (mut stack, mut added) = (vec![(top, None)], Vec::new());
        while let Some((index, parent)) = stack.pop() {
            let node = lookup(&self.root.nodes, index, "node")?;
            if places[index.value()].is_some() {
                return Err(format!(
                    "node {index} has two parents or is its own ancestor"
                ));
            }
            let mesh = node
                .mesh
                .and_then(|mesh| self.root.meshes.get(mesh.value()));
            let name = node.name.clone().or_else(|| mesh?.name.clone());
            let weights = node.weights.as_ref().or_else(|| mesh?.weights.as_ref());
            let place = scene.add_node(SceneNode {
                name: name.unwrap_or_else(|| format!("node_{index}")),
                parent,
                rest: local_transform(node),
                morph_weights: weights
                    .into_iter()
                    .flatten()
                    .map(|&own| own.into())
                    .collect(),
                lens: node.camera.and_then(|own| self.lens(own.value())),
                ..SceneNode::default()
            })?;
            places[index.value()] = Some(place);
            added.push(index.value());
            stack.extend(
                node.children
                    .iter()
                    .flatten()
                    .rev()
                    .map(|&child| (child, Some(place))),
            );
        }
        Ok(added)
    }

    fn lens(&self, camera: usize) -> Option<Lens> {
        let own = &self.lists["cameras"][camera]["perspective"];
        let height = FILM_WIDTH / own["aspectRatio"].as_f64().unwrap_or(16.0 / 9.0);
        Lens::new(
            focal_length(height, own["yfov"].as_f64()?),
            [FILM_WIDTH, height],
        )
    }

    /// `shapes` has the shape and the curves of each mesh that has been read.
    fn add_shape(
        &self,
        index: usize,
        places: &[usize],
        shapes: &mut HashMap<usize, (usize, Vec<Vec<DVec3>>)>,
        scene: &mut SourceScene,
    ) -> Parsed<()> {
        let node = &self.root.nodes[index];
        let Some(mesh) = node.mesh else {
            return Ok(());
        };
        if let std::collections::hash_map::Entry::Vacant(entry) = shapes.entry(mesh.value()) {
            let (shape, curves) = self.shape(
                lookup(&self.root.meshes, mesh, "mesh")?,
                &mut scene.materials,
            )?;
            entry.insert((scene.add_shape(shape), curves));
        }
        let ((shape, curves), place) = (&shapes[&mesh.value()], places[index]);
        let Some(instances) = self.instances(node)? else {
            let own = &mut scene.nodes[place];
            (own.shape, own.curves) = (Some(*shape), curves.clone());
            own.joints = node
                .skin
                .map_or(Ok(Vec::new()), |skin| self.joints(skin.value(), places))?;
            return Ok(());
        };
        for rest in instances {
            scene.add_node(SceneNode {
                name: scene.nodes[place].name.clone(),
                parent: Some(place),
                rest,
                shape: Some(*shape),
                ..SceneNode::default()
            })?;
        }
        Ok(())
    }

    fn joints(&self, skin: usize, places: &[usize]) -> Parsed<Vec<Joint>> {
        let skin = &self.lists["skins"][skin];
        let matrices =
            accessor_in(&skin["inverseBindMatrices"]).map(|own| self.buffers.read::<16>(own));
        let matrices = matrices.transpose()?.unwrap_or_default();
        let joint = |(rank, node): (usize, &Value)| {
            let matrix = matrices
                .get(rank)
                .map_or(DMat4::IDENTITY, DMat4::from_cols_array);
            Ok(Joint {
                node: *places
                    .get(index_in(node))
                    .ok_or(format!("its joint {rank} is no node"))?,
                inverse_bind: DAffine3::from_mat4(matrix),
            })
        };
        items(&skin["joints"])
            .iter()
            .enumerate()
            .map(joint)
            .collect()
    }

    fn instances(&self, node: &Node) -> Parsed<Option<Vec<Transform>>> {
        let Some(extension) = node
            .extensions
            .as_ref()
            .and_then(|all| all.others.get(INSTANCING))
        else {
            return Ok(None);
        };
        let accessor = |name: &str| accessor_in(&extension["attributes"][name]);
        let vectors = |name| accessor(name).map_or(Ok(Vec::new()), |a| self.buffers.read::<3>(a));
        let (translations, scales) = (vectors("TRANSLATION")?, vectors("SCALE")?);
        let rotations =
            accessor("ROTATION").map_or(Ok(Vec::new()), |a| self.buffers.read::<4>(a))?;
        let instance = |index: usize| {
            Transform::new(
                translations
                    .get(index)
                    .map_or(DVec3::ZERO, |&own| own.into()),
                rotations
                    .get(index)
                    .map_or(DQuat::IDENTITY, |&own| DQuat::from_array(own)),
                scales.get(index).map_or(DVec3::ONE, |&own| own.into()),
            )
        };
        let count = translations.len().max(scales.len()).max(rotations.len());
        Ok(Some((0..count).map(instance).collect()))
    }
}

fn focal_length(film_height: f64, field_of_view: f64) -> f64 {
    0.5 * film_height / (0.5 * field_of_view).tan()
}

fn local_transform(node: &Node) -> Transform {
    match node.matrix {
        Some(matrix) => Transform::of(DAffine3::from_mat4(
            Mat4::from_cols_array(&matrix).as_dmat4(),
        )),
        None => Transform::new(
            node.translation.map_or(Vec3::ZERO, Vec3::from).as_dvec3(),
            node.rotation
                .map_or(Quat::IDENTITY, |own| Quat::from_array(own.0))
                .as_dquat(),
            node.scale.map_or(Vec3::ONE, Vec3::from).as_dvec3(),
        ),
    }
}
