//! Builds binary glTF files with one node a piece.

use std::{
    collections::BTreeMap,
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use bytemuck::Pod;
use glam::{DVec3, Vec2, Vec3};
use serde_json::{Value, json};

use crate::{
    cache::{Camera, Look},
    error::{Error, Result},
    mesh::{Surface, SurfaceTriangle},
    output::write_whole,
};

const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;

/// Accessors of one kind share a buffer view, which keeps the JSON small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum View {
    Vectors,
    Uvs,
    Indices,
    Keys,
}

/// The items of a JSON array. They are kept as text, which takes a tenth of a `Value`'s memory.
#[derive(Default)]
struct List {
    text: String,
    count: usize,
}

impl List {
    fn push(&mut self, item: impl Display) -> usize {
        let comma = if self.count > 0 { "," } else { "" };
        self.text += &format!("{comma}{item}");
        self.count += 1;
        self.count - 1
    }
}

#[derive(Default)]
pub struct Glb<'a> {
    looks: &'a [Look],
    /// The glTF material of each look's outer or inner faces, once used.
    material_of: BTreeMap<(u32, bool), usize>,
    views: Vec<(View, Vec<u8>)>,
    materials: List,
    accessors: List,
    meshes: List,
    nodes: List,
    cameras: List,
    samplers: List,
    channels: List,
}

impl<'a> Glb<'a> {
    /// `looks` is what `SurfaceTriangle::material` indexes.
    pub fn new(looks: &'a [Look]) -> Self {
        Self {
            looks,
            ..Self::default()
        }
    }

    /// Adds a node at `position` that shows `surface`, and returns its index.
    pub fn add_piece(&mut self, name: &str, surface: &Surface, position: DVec3) -> usize {
        self.add_node(json!({ "name": name, "translation": position }), surface)
    }

    pub fn add_node(&mut self, mut node: Value, surface: &Surface) -> usize {
        let finish = |triangle: &SurfaceTriangle| (triangle.material, triangle.inner);
        let mut triangles = surface.triangles.clone();
        triangles.sort_by_key(finish);
        let primitives: Vec<Value> = triangles
            .chunk_by(|a, b| finish(a) == finish(b))
            .map(|group| self.primitive(surface, group))
            .collect();
        if !primitives.is_empty() {
            let mesh = json!({ "name": node["name"], "primitives": primitives });
            node["mesh"] = self.meshes.push(mesh).into();
        }
        self.nodes.push(node)
    }

    /// Each primitive has only its own vertices, as importers load them once a primitive.
    fn primitive(&mut self, surface: &Surface, triangles: &[SurfaceTriangle]) -> Value {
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
        let uvs: Vec<Vec2> = used.map(flipped).collect();

        let mut position = self.store(View::Vectors, &positions);
        position["min"] = json!(positions.iter().copied().reduce(Vec3::min));
        position["max"] = json!(positions.iter().copied().reduce(Vec3::max));
        json!({
            "attributes": {
                "POSITION": self.accessors.push(position),
                "NORMAL": self.accessor(View::Vectors, &normals),
                "TEXCOORD_0": self.accessor(View::Uvs, &uvs),
            },
            "indices": self.accessor(View::Indices, &indices),
            "material": self.material(triangles[0].material, triangles[0].inner),
        })
    }

    fn material(&mut self, look: u32, inner: bool) -> usize {
        *self.material_of.entry((look, inner)).or_insert_with(|| {
            let look = &self.looks[look as usize];
            let [red, green, blue] = look.colour_of(inner).map(|value| value.clamp(0.0, 1.0));
            let material = json!({
                "name": format!("{}{}", look.name, if inner { "_inner" } else { "" }),
                "pbrMetallicRoughness": {
                    "baseColorFactor": [red, green, blue, 1.0],
                    "metallicFactor": 0.0,
                    "roughnessFactor": 0.9,
                },
            });
            self.materials.push(material)
        })
    }

    pub fn add_camera(
        &mut self,
        camera: &Camera,
        pose: (DVec3, glam::DQuat),
        field_of_view: f64,
    ) -> usize {
        let near = camera.position.distance(camera.look_at) / 100.0;
        let lens = json!({
            "type": "perspective",
            "perspective": { "yfov": field_of_view, "znear": near },
        });
        self.nodes.push(json!({
            "name": "camera",
            "camera": self.cameras.push(lens),
            "translation": pose.0,
            "rotation": pose.1,
        }))
    }

    /// Adds rising key times in seconds, for `animate`.
    pub fn add_times(&mut self, times: &[f32]) -> usize {
        let mut accessor = self.store(View::Keys, times);
        accessor["min"] = json!([times.first()]);
        accessor["max"] = json!([times.last()]);
        self.accessors.push(accessor)
    }

    /// Keys a node's `translation`, `rotation` or `scale`. The last jumps from key to key.
    pub fn animate<T: Pod>(&mut self, node: usize, property: &str, times: usize, values: &[T]) {
        let mut sampler = json!({ "input": times, "output": self.accessor(View::Keys, values) });
        if property == "scale" {
            sampler["interpolation"] = "STEP".into();
        }
        self.channels.push(json!({
            "sampler": self.samplers.push(sampler),
            "target": { "node": node, "path": property },
        }));
    }

    fn accessor<T: Pod>(&mut self, kind: View, values: &[T]) -> usize {
        let accessor = self.store(kind, values);
        self.accessors.push(accessor)
    }

    /// Returns the accessor, not yet listed. `T` is one to four floats, or one index.
    fn store<T: Pod>(&mut self, kind: View, values: &[T]) -> Value {
        let known = self.views.iter().position(|view| view.0 == kind);
        let view = known.unwrap_or_else(|| {
            self.views.push((kind, Vec::new()));
            self.views.len() - 1
        });
        let bytes = &mut self.views[view].1;
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"][size_of::<T>() / 4 - 1];
        let accessor = json!({
            "bufferView": view,
            "byteOffset": bytes.len(),
            "componentType": if kind == View::Indices { UNSIGNED_INT } else { FLOAT },
            "count": values.len(),
            "type": shape,
        });
        bytes.extend_from_slice(bytemuck::cast_slice(values));
        accessor
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        let views = std::mem::take(&mut self.views);
        let mut text = self.into_document(&views);
        text.push_str(&" ".repeat(text.len().next_multiple_of(4) - text.len()));
        let binary: usize = views.iter().map(|view| view.1.len()).sum();
        let total = 20 + text.len() + if binary > 0 { 8 + binary } else { 0 };
        let total = check_size(total, path)?;
        let write = |out: &mut dyn Write| -> io::Result<()> {
            out.write_all(b"glTF\x02\0\0\0")?;
            out.write_all(&total.to_le_bytes())?;
            out.write_all(&(text.len() as u32).to_le_bytes())?;
            out.write_all(b"JSON")?;
            out.write_all(text.as_bytes())?;
            if binary > 0 {
                out.write_all(&(binary as u32).to_le_bytes())?;
                out.write_all(b"BIN\0")?;
            }
            views.iter().try_for_each(|view| out.write_all(&view.1))
        };
        write_whole(path, |out| {
            write(out).map_err(|cause| Error::writing(path, cause))
        })
    }

    fn into_document(self, stored: &[(View, Vec<u8>)]) -> String {
        let [mut views, mut buffers, mut animations] = <[List; 3]>::default();
        let mut length = 0;
        for (kind, bytes) in stored {
            views.push(describe_view(*kind, length, bytes.len()));
            length += bytes.len();
        }
        if length > 0 {
            buffers.push(json!({ "byteLength": length }));
        }
        if self.channels.count > 0 {
            let (samplers, channels) = (self.samplers.text, self.channels.text);
            animations.push(format_args!(
                r#"{{"name":"shot","samplers":[{samplers}],"channels":[{channels}]}}"#
            ));
        }
        let generator = concat!("spalt ", env!("CARGO_PKG_VERSION"));
        let asset = json!({ "version": "2.0", "generator": generator });
        let scene = json!({ "nodes": Vec::from_iter(0..self.nodes.count) });
        let mut document = format!(r#"{{"asset":{asset},"scene":0,"scenes":[{scene}]"#);
        let lists = [
            ("nodes", self.nodes),
            ("cameras", self.cameras),
            ("meshes", self.meshes),
            ("materials", self.materials),
            ("animations", animations),
            ("accessors", self.accessors),
            ("bufferViews", views),
            ("buffers", buffers),
        ];
        // glTF forbids empty lists.
        for (key, list) in lists.into_iter().filter(|(_, list)| list.count > 0) {
            document.extend([",\"", key, "\":[", &list.text, "]"]);
        }
        document + "}"
    }
}

pub fn check_size(bytes: usize, path: &Path) -> Result<u32> {
    let advice = "a GLB file holds at most 4 GiB; use fewer pieces or frames, or another format";
    u32::try_from(bytes).map_err(|_| Error::in_file(path, advice))
}

fn describe_view(kind: View, offset: usize, length: usize) -> Value {
    const VERTEX_BUFFER: u32 = 34962;
    const INDEX_BUFFER: u32 = 34963;
    let mut view = json!({ "buffer": 0, "byteOffset": offset, "byteLength": length });
    match kind {
        View::Vectors | View::Uvs => {
            view["byteStride"] = json!(if kind == View::Uvs { 8 } else { 12 });
            view["target"] = json!(VERTEX_BUFFER);
        }
        View::Indices => view["target"] = json!(INDEX_BUFFER),
        View::Keys => {}
    }
    view
}
