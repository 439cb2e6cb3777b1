//! Builds binary glTF files. Geometry is kept in memory, and keyframes on disk.

mod document;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufWriter, Seek, Write},
    path::Path,
};

use bytemuck::Pod;
use glam::{DVec3, Mat4, Vec2, Vec3};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{materials::gltf_material, playback::CameraSample};
use crate::{
    base::{
        error::{Error, Result},
        output::{scratch_beside, write_whole},
        paths::{folder_of, relative},
    },
    mesh::{Primvars, Surface, SurfaceTriangle, Texture, TextureMap, TextureSlot, Wrap},
    model::RenderMaterial,
};
use document::{JsonArrays, scene};

/// The property that animates the field of view of the only camera.
pub const ZOOM: &str = "/cameras/0/perspective/yfov";
const POINTER: &str = "KHR_animation_pointer";

const UNSIGNED_SHORT: u32 = 5123;
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

/// Accessors of one kind share a buffer view, which keeps the JSON small.
#[derive(Clone, Copy, PartialEq)]
enum BufferView {
    Vectors,
    Uvs,
    Joints,
    /// Skin weights and colours.
    Weights,
    Indices,
    Matrices,
    Image,
    /// Keyframes, whose bytes are kept on disk.
    Keyframes,
}

/// The skin joints and weights of one vertex.
#[derive(Clone, Copy)]
pub struct SkinWeights {
    pub joints: [u16; 4],
    pub weights: [f32; 4],
}

pub struct Glb<'a> {
    materials: &'a [RenderMaterial],
    path: &'a Path,
    /// The glTF material of each render material's outer or inner faces, once used.
    material_of: BTreeMap<(u32, bool), usize>,
    image_of: BTreeMap<String, usize>,
    /// The texture of each image with each sampler.
    texture_of: BTreeMap<(usize, String), usize>,
    extensions: BTreeSet<String>,
    /// Each buffer view's kind, bytes and length.
    views: Vec<(BufferView, Vec<u8>, usize)>,
    keyframes: BufWriter<File>,
    /// The nodes that have no parent.
    roots: Vec<usize>,
    /// The finished scenes. `roots` belongs to the next one.
    scenes: Vec<Value>,
    arrays: JsonArrays,
}

impl<'a> Glb<'a> {
    /// `materials` is what `SurfaceTriangle::material` indexes.
    pub fn new(materials: &'a [RenderMaterial], path: &'a Path) -> Result<Self> {
        Ok(Self {
            materials,
            path,
            material_of: BTreeMap::new(),
            image_of: BTreeMap::new(),
            texture_of: BTreeMap::new(),
            extensions: BTreeSet::new(),
            views: Vec::new(),
            keyframes: BufWriter::new(scratch_beside(path)?),
            roots: Vec::new(),
            scenes: Vec::new(),
            arrays: JsonArrays::default(),
        })
    }

    /// Adds a node at `position` that shows `surface`, and returns its index.
    pub fn add_piece(&mut self, name: &str, surface: &Surface, position: DVec3) -> usize {
        self.add_node(json!({ "name": name, "translation": position }), surface)
    }

    pub fn add_node(&mut self, node: Value, surface: &Surface) -> usize {
        let node = self.with_mesh(node, surface);
        self.add_root(&node)
    }

    /// Makes a node show a surface.
    pub fn with_mesh(&mut self, mut node: Value, surface: &Surface) -> Value {
        if let Some(mesh) = self.mesh(&node["name"], surface, &[]) {
            node["mesh"] = mesh.into();
        }
        node
    }

    /// Makes a scene of the roots so far. The first is the one that opens.
    pub fn end_scene(&mut self, name: &str) {
        let mut scene = scene(&std::mem::take(&mut self.roots));
        scene["name"] = name.into();
        self.scenes.push(scene);
    }

    /// Adds an index accessor for `add_bare_mesh`.
    pub fn add_indices(&mut self, indices: &[u32]) -> usize {
        self.accessor(BufferView::Indices, indices)
    }

    /// Adds a mesh with no normals and no material.
    pub fn add_bare_mesh(&mut self, name: &str, positions: &[Vec3], indices: usize) -> usize {
        let primitive =
            json!({ "attributes": { "POSITION": self.positions(positions) }, "indices": indices });
        self.arrays
            .meshes
            .push(json!({ "name": name, "primitives": [primitive] }))
    }

    fn positions(&mut self, positions: &[Vec3]) -> usize {
        let mut accessor = self.store(BufferView::Vectors, positions);
        // An f32 that is simply widened to f64 would print with twice the digits.
        let short = |corner: Vec3| {
            corner
                .to_array()
                .map(|value| value.to_string().parse::<f64>().ok())
        };
        accessor["min"] = json!(positions.iter().copied().reduce(Vec3::min).map(short));
        accessor["max"] = json!(positions.iter().copied().reduce(Vec3::max).map(short));
        self.arrays.accessors.push(accessor)
    }

    pub fn add_root(&mut self, node: &Value) -> usize {
        self.roots.push(self.arrays.nodes.count);
        self.add_child(node)
    }

    pub fn add_child(&mut self, node: &Value) -> usize {
        self.arrays.nodes.push(node)
    }

    /// The joints are some bones, and then children of those. `inverse_bind` takes the world at rest into each joint's own coordinates.
    pub fn add_skin(
        &mut self,
        surface: &Surface,
        skin_weights: &[SkinWeights],
        [bones, children]: [Vec<usize>; 2],
        inverse_bind: &[Mat4],
    ) {
        if bones.is_empty() {
            return;
        }
        self.add_root(&json!({ "name": "bones", "children": bones }));
        let joints = [bones, children].concat();
        if let Some(mesh) = self.mesh(&json!("pieces"), surface, skin_weights) {
            let matrices = self.accessor(BufferView::Matrices, inverse_bind);
            let skin = self
                .arrays
                .skins
                .push(json!({ "joints": joints, "inverseBindMatrices": matrices }));
            self.add_root(&json!({ "name": "pieces", "mesh": mesh, "skin": skin }));
        }
    }

    fn mesh(
        &mut self,
        name: &Value,
        surface: &Surface,
        skin_weights: &[SkinWeights],
    ) -> Option<usize> {
        let material_key = |triangle: &SurfaceTriangle| (triangle.material, triangle.inner);
        let mut triangles = surface.triangles.clone();
        triangles.sort_by_key(material_key);
        let groups = triangles.chunk_by(|a, b| material_key(a) == material_key(b));
        let primitives =
            Vec::from_iter(groups.map(|group| self.primitive(surface, group, skin_weights)));
        (!primitives.is_empty()).then(|| {
            self.arrays
                .meshes
                .push(json!({ "name": name, "primitives": primitives }))
        })
    }

    /// Each primitive has only its own vertices, as importers load them once per primitive.
    fn primitive(
        &mut self,
        surface: &Surface,
        triangles: &[SurfaceTriangle],
        skin_weights: &[SkinWeights],
    ) -> Value {
        let corners = triangles.iter().flat_map(|triangle| triangle.vertices);
        let mut used: Vec<u32> = corners.clone().collect();
        used.sort_unstable();
        used.dedup();
        let renumbered = corners.map(|corner| used.partition_point(|&v| v < corner) as u32);
        let indices: Vec<u32> = renumbered.collect();
        let used = used.iter().map(|&vertex| vertex as usize);
        let positions: Vec<Vec3> = used.clone().map(|v| surface.positions[v]).collect();
        let unit_normal = |v: usize| surface.normals[v].normalize_or(Vec3::Y);
        let normals: Vec<Vec3> = used.clone().map(unit_normal).collect();
        // glTF counts V from the top.
        let flipped = |v: usize| Vec2::new(surface.uvs[v].x, 1.0 - surface.uvs[v].y);
        let uvs: Vec<Vec2> = used.clone().map(flipped).collect();

        let mut attributes = json!({
            "POSITION": self.positions(&positions),
            "NORMAL": self.accessor(BufferView::Vectors, &normals),
            "TEXCOORD_0": self.accessor(BufferView::Uvs, &uvs),
        });
        let (material, inner) = (triangles[0].material, triangles[0].inner);
        let (pbr, primvars) = (&self.materials[material as usize].pbr, &surface.primvars);
        let mapped_sets = TextureSlot::ALL
            .iter()
            .filter_map(|&slot| Some(usize::from(pbr.map(slot)?.mapping.uv_set)));
        let sets = mapped_sets
            .chain([primvars.0.len().saturating_sub(1)])
            .max()
            .unwrap_or(0);
        for set in (1..=sets.min(Primvars::MAX_COLUMNS)).filter(|_| !inner) {
            let uv = |v: usize| Vec2::new(primvars.value(set, v).x, 1.0 - primvars.value(set, v).y);
            let own = if primvars.has(set) {
                used.clone().map(uv).collect()
            } else {
                uvs.clone()
            };
            attributes[format!("TEXCOORD_{set}")] = self.accessor(BufferView::Uvs, &own).into();
        }
        if primvars.has(Primvars::COLOURS) && !inner {
            let colour = |v: usize| {
                primvars
                    .value(Primvars::COLOURS, v)
                    .to_array()
                    .map(|own| own.clamp(0.0, 1.0))
            };
            // glTF multiplies every material by `COLOR_0`.
            let name = if pbr.has_vertex_colours {
                "COLOR_0"
            } else {
                "_COLOR"
            };
            attributes[name] = self
                .accessor(
                    BufferView::Weights,
                    &Vec::from_iter(used.clone().map(colour)),
                )
                .into();
        }
        if !skin_weights.is_empty() {
            let (joints, weights): (Vec<_>, Vec<_>) = used
                .map(|v| (skin_weights[v].joints, skin_weights[v].weights))
                .unzip();
            attributes["JOINTS_0"] = self.accessor(BufferView::Joints, &joints).into();
            attributes["WEIGHTS_0"] = self.accessor(BufferView::Weights, &weights).into();
        }
        json!({
            "attributes": attributes,
            "indices": self.accessor(BufferView::Indices, &indices),
            "material": self.material(material, inner),
        })
    }

    fn material(&mut self, material_id: u32, inner: bool) -> usize {
        if let Some(&known) = self.material_of.get(&(material_id, inner)) {
            return known;
        }
        let materials = self.materials;
        let mut extensions = std::mem::take(&mut self.extensions);
        let material = gltf_material(
            &materials[material_id as usize],
            inner,
            &mut extensions,
            |map| self.texture(map),
        );
        self.extensions = extensions;
        *self
            .material_of
            .entry((material_id, inner))
            .or_insert(self.arrays.materials.push(material))
    }

    fn texture(&mut self, TextureMap { texture, mapping }: &TextureMap) -> Option<usize> {
        let source = self.image(texture)?;
        let [s, t] = mapping.wrap.map(|own| match own {
            Wrap::Repeat => 10497,
            Wrap::Clamp => 33071,
            Wrap::Mirror => 33648,
        });
        let mut sampler = json!({ "wrapS": s, "wrapT": t });
        if mapping.is_nearest {
            [sampler["magFilter"], sampler["minFilter"]] = [json!(9728), json!(9728)];
        }
        Some(
            *self
                .texture_of
                .entry((source, sampler.to_string()))
                .or_insert_with(|| {
                    let sampler = self.arrays.texture_samplers.push(sampler);
                    self.arrays
                        .textures
                        .push(json!({ "source": source, "sampler": sampler }))
                }),
        )
    }

    fn image(&mut self, texture: &Texture) -> Option<usize> {
        let media_type = texture.media_type()?;
        let entry = self.image_of.entry(texture.name().to_owned());
        Some(*entry.or_insert_with(|| {
            let image = match texture {
                Texture::Reference(file) => {
                    json!({ "uri": relative_uri(file.as_ref(), self.path) })
                }
                Texture::Image(image) => {
                    self.views
                        .push((BufferView::Image, image.bytes.to_vec(), image.bytes.len()));
                    json!({ "bufferView": self.views.len() - 1, "mimeType": media_type })
                }
            };
            self.arrays.images.push(image)
        }))
    }

    pub fn add_camera(&mut self, camera_sample: &CameraSample) -> usize {
        let mut lens = json!({ "type": "perspective", "perspective": { "yfov": camera_sample.field_of_view, "znear": camera_sample.distance / 100.0 } });
        if let Some([width, height]) = camera_sample.film_back {
            lens["perspective"]["aspectRatio"] = json!(width / height);
        }
        let camera = self.arrays.cameras.push(lens);
        self.add_root(&json!({ "name": "camera", "camera": camera, "translation": camera_sample.pose.0, "rotation": camera_sample.pose.1 }))
    }

    /// Adds rising key times in seconds, for `animate`.
    pub fn add_times(&mut self, times: &[f32]) -> Result<usize> {
        let mut accessor = self.store_keys(times)?;
        accessor["min"] = json!([times.first()]);
        accessor["max"] = json!([times.last()]);
        Ok(self.arrays.accessors.push(accessor))
    }

    /// Animates a node's `translation`, `rotation` or `scale`, or `ZOOM`. Scale uses step interpolation.
    pub fn animate<T: Pod>(
        &mut self,
        node: usize,
        property: &str,
        times: usize,
        values: &[T],
    ) -> Result<()> {
        let output = self.store_keys(values)?;
        let mut sampler = json!({ "input": times, "output": self.arrays.accessors.push(output) });
        if property == "scale" {
            sampler["interpolation"] = "STEP".into();
        }
        let sampler = self.arrays.samplers.push(sampler);
        let mut target = json!({ "node": node, "path": property });
        if property == ZOOM {
            target = json!({ "path": "pointer", "extensions": { POINTER: { "pointer": ZOOM } } });
            self.extensions.insert(POINTER.into());
        }
        (self.arrays.channels).push(json!({ "sampler": sampler, "target": target }));
        Ok(())
    }

    fn store_keys<T: Pod>(&mut self, values: &[T]) -> Result<Value> {
        self.keyframes
            .write_all(bytemuck::cast_slice(values))
            .map_err(|cause| Error::writing(self.path, cause))?;
        self.check_size(0)
            .map(|_| self.store(BufferView::Keyframes, values))
    }

    fn accessor<T: Pod>(&mut self, kind: BufferView, values: &[T]) -> usize {
        let accessor = self.store(kind, values);
        self.arrays.accessors.push(accessor)
    }

    /// Appends values to a buffer view, and returns their accessor, which is not yet listed.
    fn store<T: Pod>(&mut self, kind: BufferView, values: &[T]) -> Value {
        let known = self.views.iter().position(|view| view.0 == kind);
        let view = known.unwrap_or_else(|| {
            self.views.push((kind, Vec::new(), 0));
            self.views.len() - 1
        });
        let (component, shape) = match kind {
            BufferView::Indices => (UNSIGNED_INT, "SCALAR"),
            BufferView::Joints => (UNSIGNED_SHORT, "VEC4"),
            BufferView::Matrices => (FLOAT, "MAT4"),
            _ => (
                FLOAT,
                ["SCALAR", "VEC2", "VEC3", "VEC4"][size_of::<T>() / 4 - 1],
            ),
        };
        let (_, bytes, length) = &mut self.views[view];
        let accessor = json!({ "bufferView": view, "byteOffset": *length, "componentType": component, "count": values.len(), "type": shape });
        if kind != BufferView::Keyframes {
            bytes.extend_from_slice(bytemuck::cast_slice(values));
        }
        *length += size_of_val(values);
        accessor
    }

    /// Checks that the file stays under 4 GiB, and returns the length of the binary chunk.
    fn check_size(&self, more: usize) -> Result<u32> {
        let binary: usize = self
            .views
            .iter()
            .map(|view| view.2.next_multiple_of(4))
            .sum();
        let advice = "a GLB file holds at most 4 GiB; export a .usdc with --layout rest, or choose fewer --frames or --layers";
        u32::try_from(binary + more)
            .map(|_| binary as u32)
            .map_err(|_| Error::in_file(self.path, advice))
    }

    pub fn write(mut self) -> Result<()> {
        if self.scenes.is_empty() {
            self.scenes.push(scene(&self.roots));
        }
        (self.extensions.iter()).for_each(|name| _ = self.arrays.extensions.push(json!(name)));
        let mut text = std::mem::take(&mut self.arrays).into_document(&self.views, &self.scenes);
        text.push_str(&" ".repeat(text.len().next_multiple_of(4) - text.len()));
        let (binary, path) = (self.check_size(28 + text.len())?, self.path);
        let total = 20 + text.len() as u32 + if binary > 0 { 8 + binary } else { 0 };
        let mut write = |out: &mut dyn Write| -> io::Result<()> {
            out.write_all(b"glTF\x02\0\0\0")?;
            out.write_all(&total.to_le_bytes())?;
            out.write_all(&(text.len() as u32).to_le_bytes())?;
            out.write_all(b"JSON")?;
            out.write_all(text.as_bytes())?;
            if binary > 0 {
                out.write_all(&binary.to_le_bytes())?;
                out.write_all(b"BIN\0")?;
            }
            for (kind, bytes, length) in &self.views {
                if *kind == BufferView::Keyframes {
                    self.keyframes.rewind()?;
                    io::copy(self.keyframes.get_mut(), out)?;
                }
                out.write_all(bytes)?;
                out.write_all(&[0; 3][..length.next_multiple_of(4) - length])?;
            }
            Ok(())
        };
        write_whole(path, |out| {
            write(out).map_err(|cause| Error::writing(path, cause))
        })
    }
}

/// The URI by which `document` refers to `file`.
fn relative_uri(file: &Path, document: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let escaped =
        |name: &std::ffi::OsStr| utf8_percent_encode(&name.to_string_lossy(), ESCAPED).to_string();
    Vec::from_iter(relative(file, folder_of(document)).iter().map(escaped)).join("/")
}
