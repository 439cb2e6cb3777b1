//! glTF 2.0 and GLB. Each node with a mesh is a part, in its rest pose.

use std::{borrow::Cow, path::Path};

use glam::{DAffine3, DVec3, Mat4, Quat, Vec2, Vec3};
use gltf::json::{
    Index, Node, Root,
    mesh::{Mode, Primitive, Semantic},
    validation::Checked,
};
use serde_json::Value;

use super::{
    Parsed, TextureFolders,
    accessor::{Buffers, lookup, valid},
    cut_short,
    materials::gltf_materials,
};
use crate::{
    base::text::{self, quoted},
    mesh::{
        PbrMaterial, SurfaceMaterial,
        soup::{Mesh, Vertex},
    },
};

const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// Extensions that we read, and the prefixes of those that change no geometry.
const ACCEPTED_EXTENSIONS: [&str; 7] = [
    INSTANCING,
    "KHR_mesh_quantization",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_",
    "MSFT_texture_",
];

/// A part keeps the names of this many ancestors, counted from the root.
const MAX_ANCESTORS: usize = 32;

/// The lists that are not in the `Root`, so that faults in them are no reason to refuse the shapes.
pub struct Unvalidated {
    /// Animations and cameras.
    pub motion: [Value; 2],
    /// Textures and images.
    images: [Value; 2],
}

/// Calls `read` with the document and its buffers.
pub fn open<T>(
    bytes: &[u8],
    path: &Path,
    read: impl for<'a> FnOnce(&'a Root, Buffers<'a>, Unvalidated) -> Parsed<T>,
) -> Parsed<T> {
    let glb = unpack(bytes)?;
    let (root, unvalidated) = parse(glb.as_ref().map_or(bytes, |glb| &glb.json))?;
    let blob = glb.as_ref().and_then(|glb| glb.bin.as_deref());
    read(&root, Buffers::new(&root, blob, path), unvalidated)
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

pub fn read(bytes: &[u8], path: &Path, folders: &TextureFolders) -> Parsed<Mesh> {
    open(bytes, path, |root, buffers, unvalidated| {
        let pbr_materials =
            gltf_materials(&root.materials, &unvalidated.images, &buffers, folders)?;
        read_shapes(root, buffers, pbr_materials)
    })
}

fn read_shapes<'a>(
    root: &'a Root,
    buffers: Buffers<'a>,
    pbr_materials: Vec<PbrMaterial>,
) -> Parsed<Mesh> {
    let mut reader = Reader {
        root,
        buffers,
        mesh: Mesh::unnamed(),
    };
    for (index, (material, finish)) in root.materials.iter().zip(pbr_materials).enumerate() {
        let [red, green, blue, _] = material.pbr_metallic_roughness.base_color_factor.0;
        // A factor only tints a texture, so it is not the colour that people see.
        let is_plain = material.pbr_metallic_roughness.base_color_texture.is_none();
        reader.mesh.materials.push(SurfaceMaterial {
            name: material
                .name
                .clone()
                .unwrap_or_else(|| format!("material_{index}")),
            colour: is_plain.then(|| [red, green, blue].map(|value| value.clamp(0.0, 1.0))),
            pbr: finish,
        });
    }
    reader.add_scene()?;
    Ok(reader.mesh)
}

fn parse(bytes: &[u8]) -> Parsed<(Root, Unvalidated)> {
    let faulty = |cause: serde_json::Error| format!("this is not valid glTF: {cause}");
    let text = text::decode_checked(bytes)?;
    let mut document: Value = serde_json::from_str(text.trim_end_matches('\0')).map_err(faulty)?;
    if document["asset"]["version"]
        .as_str()
        .is_some_and(|version| !version.starts_with('2'))
    {
        return Err("only glTF 2 is supported; export it again in that version".into());
    }
    let required = document["extensionsRequired"]
        .as_array()
        .into_iter()
        .flatten();
    let mut required = required.filter_map(Value::as_str);
    if let Some(name) = required.find(|name| {
        !ACCEPTED_EXTENSIONS
            .iter()
            .any(|start| name.starts_with(start))
    }) {
        return Err(format!(
            "it requires the extension {}, which is not supported; export it without that (it is usually a compression option)",
            quoted(name)
        ));
    }
    let mut take = |key: &str| document.as_object_mut().and_then(|keys| keys.remove(key));
    // What we do not use cannot then be a reason to refuse the file.
    for unused in ["samplers", "skins"] {
        take(unused);
    }
    let [motion, images] = [["animations", "cameras"], ["textures", "images"]]
        .map(|keys| keys.map(|key| take(key).unwrap_or_default()));
    let scenes = document
        .get_mut("scenes")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for scene in scenes.filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    }
    Ok((
        serde_json::from_value(document).map_err(faulty)?,
        Unvalidated { motion, images },
    ))
}

struct Reader<'a> {
    root: &'a Root,
    buffers: Buffers<'a>,
    mesh: Mesh,
}

impl Reader<'_> {
    fn top_nodes(&self) -> Parsed<Vec<Index<Node>>> {
        let root = self.root;
        if !root.scenes.is_empty() {
            return Ok(
                lookup(&root.scenes, root.scene.unwrap_or(Index::new(0)), "scene")?
                    .nodes
                    .clone(),
            );
        }
        let children = root
            .nodes
            .iter()
            .flat_map(|node| node.children.iter().flatten());
        let children: std::collections::HashSet<usize> = children.map(Index::value).collect();
        let tops = (0..root.nodes.len()).filter(|node| !children.contains(node));
        Ok(tops.map(|node| Index::new(node as u32)).collect())
    }

    fn add_scene(&mut self) -> Parsed<()> {
        let tops = self.top_nodes()?.into_iter().rev();
        let mut stack: Vec<_> = tops.map(|node| (node, DAffine3::IDENTITY, 0)).collect();
        let mut ancestry: Vec<Option<&String>> = Vec::new();
        let mut seen = vec![false; self.root.nodes.len()];
        while let Some((index, parent, depth)) = stack.pop() {
            let node = lookup(&self.root.nodes, index, "node")?;
            if std::mem::replace(&mut seen[index.value()], true) {
                return Err(format!(
                    "node {index} has two parents or is its own ancestor"
                ));
            }
            let transform = parent * local_transform(node);
            stack.extend(
                node.children
                    .iter()
                    .flatten()
                    .rev()
                    .map(|&child| (child, transform, depth + 1)),
            );
            ancestry.truncate(depth);
            self.mesh
                .ancestors
                .resize(self.mesh.parts.len(), Vec::new());
            self.add_node(node, index, transform)
                .map_err(|cause| format!("node {index}: {cause}"))?;
            let ancestors = ancestry
                .iter()
                .take(MAX_ANCESTORS)
                .flatten()
                .copied()
                .cloned();
            (self.mesh.ancestors).resize(self.mesh.parts.len(), ancestors.collect());
            ancestry.push(node.name.as_ref());
        }
        Ok(())
    }

    fn add_node(&mut self, node: &Node, index: Index<Node>, transform: DAffine3) -> Parsed<()> {
        let Some(shape) = node.mesh else {
            return Ok(());
        };
        let shape = lookup(&self.root.meshes, shape, "mesh")?;
        let name = node.name.as_ref().or(shape.name.as_ref());
        let instances = self.instances(node)?;
        for (number, instance) in instances.iter().enumerate() {
            self.mesh
                .parts
                .push(name.cloned().unwrap_or_else(|| format!("node_{index}")));
            let (positions, triangles) = (self.mesh.positions.len(), self.mesh.triangles.len());
            shape
                .primitives
                .iter()
                .try_for_each(|primitive| self.add_primitive(primitive))?;
            self.mesh
                .transform_from(positions, triangles, &(transform * *instance));
            let added =
                (self.mesh.triangles.len() - triangles).max(self.mesh.positions.len() - positions);
            // A small file can place a large mesh very many times.
            if triangles + added.saturating_mul(instances.len() - number) > super::MAX_TRIANGLES {
                return Err(super::too_many_triangles());
            }
        }
        Ok(())
    }

    fn instances(&self, node: &Node) -> Parsed<Vec<DAffine3>> {
        let extension = node
            .extensions
            .as_ref()
            .and_then(|all| all.others.get(INSTANCING));
        let Some(attributes) = extension.map(|extension| &extension["attributes"]) else {
            return Ok(vec![DAffine3::IDENTITY]);
        };
        let accessor = |name: &str| {
            attributes[name]
                .as_u64()
                .map(|index| Index::new(index as u32))
        };
        let vectors = |name| accessor(name).map_or(Ok(Vec::new()), |a| self.buffers.read::<3>(a));
        let (translations, scales) = (vectors("TRANSLATION")?, vectors("SCALE")?);
        let rotations =
            accessor("ROTATION").map_or(Ok(Vec::new()), |a| self.buffers.read::<4>(a))?;
        let instance = |index: usize| {
            let vector =
                |list: &[[f64; 3]]| list.get(index).map(|&v| DVec3::from(v).as_vec3().into());
            let quaternion = rotations
                .get(index)
                .map(|quaternion| quaternion.map(|value| value as f32));
            compose(vector(&scales), quaternion, vector(&translations))
        };
        Ok(
            (0..translations.len().max(scales.len()).max(rotations.len()))
                .map(instance)
                .collect(),
        )
    }

    /// Faulty colours are no reason to refuse the shape.
    fn colours(&self, accessor: Index<gltf::json::Accessor>) -> Vec<[f64; 3]> {
        self.buffers.read(accessor).unwrap_or_else(|_| {
            let with_alpha = self.buffers.read(accessor).unwrap_or_default().into_iter();
            with_alpha
                .map(|[red, green, blue, _]| [red, green, blue])
                .collect()
        })
    }

    fn add_primitive(&mut self, primitive: &Primitive) -> Parsed<()> {
        let attribute = |semantic| primitive.attributes.get(&Checked::Valid(semantic)).copied();
        let mode = valid(primitive.mode, "primitive mode")?;
        let is_surface = matches!(
            mode,
            Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan
        );
        let Some(positions) = attribute(Semantic::Positions).filter(|_| is_surface) else {
            return Ok(());
        };
        let positions = self.buffers.read::<3>(positions)?;
        let normals =
            attribute(Semantic::Normals).map_or(Ok(Vec::new()), |a| self.buffers.read::<3>(a))?;
        let uvs = attribute(Semantic::TexCoords(0))
            .map_or(Ok(Vec::new()), |a| self.buffers.read::<2>(a))?;
        let (first, count) = (self.mesh.positions.len(), positions.len());
        let vertex = |index: usize| {
            if index >= count {
                return Err(format!(
                    "vertex index {index} is out of range: there are {count}"
                ));
            }
            Ok(Vertex {
                position: (first + index) as u32,
                normal: normals
                    .get(index)
                    .map_or(Vec3::ZERO, |&n| DVec3::from(n).as_vec3()),
                // glTF counts V from the top.
                uv: uvs
                    .get(index)
                    .map_or(Vec2::ZERO, |&[u, v]| Vec2::new(u as f32, (1.0 - v) as f32)),
            })
        };
        let vertices: Parsed<Vec<Vertex>> = match primitive.indices {
            Some(indices) => self
                .buffers
                .read(indices)?
                .into_iter()
                .map(|[i]| vertex(i as usize))
                .collect(),
            None => (0..count).map(vertex).collect(),
        };
        let material = match primitive.material {
            Some(index) => {
                lookup(&self.root.materials, index, "material").map(|_| index.value() + 1)?
            }
            None => 0,
        };
        let colours = attribute(Semantic::Colors(0)).map_or(Vec::new(), |a| self.colours(a));
        for (index, position) in positions.into_iter().enumerate() {
            self.mesh.positions.push(position.into());
            if let Some(&colour) = colours.get(index) {
                self.mesh.colour_last_position(colour.into());
            }
        }
        let (vertices, part) = (vertices?, self.mesh.parts.len() as u32 - 1);
        for corners in triangles(mode, vertices.len()) {
            self.mesh.add_polygon(
                &corners.map(|corner| vertices[corner]),
                material as u32,
                part,
            );
        }
        Ok(())
    }
}

fn triangles(mode: Mode, corners: usize) -> impl Iterator<Item = [usize; 3]> {
    let step = if mode == Mode::Triangles { 3 } else { 1 };
    (2..corners).step_by(step).map(move |last| match mode {
        Mode::TriangleFan => [0, last - 1, last],
        Mode::TriangleStrip if last % 2 == 1 => [last - 1, last - 2, last],
        _ => [last - 2, last - 1, last],
    })
}

pub fn local_transform(node: &Node) -> DAffine3 {
    match node.matrix {
        Some(matrix) => DAffine3::from_mat4(Mat4::from_cols_array(&matrix).as_dmat4()),
        None => compose(
            node.scale,
            node.rotation.map(|quaternion| quaternion.0),
            node.translation,
        ),
    }
}

fn compose(
    scale: Option<[f32; 3]>,
    quaternion: Option<[f32; 4]>,
    place: Option<[f32; 3]>,
) -> DAffine3 {
    let quaternion = quaternion
        .map_or(Quat::IDENTITY, Quat::from_array)
        .as_dquat();
    DAffine3::from_scale_rotation_translation(
        scale.map_or(Vec3::ONE, Vec3::from).as_dvec3(),
        if quaternion.length() > 0.0 {
            quaternion.normalize()
        } else {
            Default::default()
        },
        place.map_or(Vec3::ZERO, Vec3::from).as_dvec3(),
    )
}
