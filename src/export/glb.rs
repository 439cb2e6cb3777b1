//! Builds binary glTF files with one node a piece.

use std::{
    collections::BTreeMap,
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

pub struct Glb<'a> {
    looks: &'a [Look],
    /// The glTF material of each look's outer or inner faces, once used.
    material_of: BTreeMap<(u32, bool), usize>,
    views: Vec<(View, Vec<u8>)>,
    materials: Vec<Value>,
    accessors: Vec<Value>,
    meshes: Vec<Value>,
    nodes: Vec<Value>,
    cameras: Vec<Value>,
    samplers: Vec<Value>,
    channels: Vec<Value>,
}

impl<'a> Glb<'a> {
    /// `looks` is what `SurfaceTriangle::material` indexes.
    pub fn new(looks: &'a [Look]) -> Self {
        Self {
            looks,
            material_of: BTreeMap::new(),
            views: Vec::new(),
            materials: Vec::new(),
            accessors: Vec::new(),
            meshes: Vec::new(),
            nodes: Vec::new(),
            cameras: Vec::new(),
            samplers: Vec::new(),
            channels: Vec::new(),
        }
    }

    /// Adds a node at `position` that shows `surface`, and returns its index.
    pub fn add_piece(&mut self, name: &str, surface: &Surface, position: DVec3) -> usize {
        let finish = |triangle: &SurfaceTriangle| (triangle.material, triangle.inner);
        let mut triangles = surface.triangles.clone();
        triangles.sort_by_key(finish);
        let primitives: Vec<Value> = triangles
            .chunk_by(|a, b| finish(a) == finish(b))
            .map(|group| self.primitive(surface, group))
            .collect();
        let mut node = json!({ "name": name, "translation": position });
        if !primitives.is_empty() {
            let mesh = json!({ "name": name, "primitives": primitives });
            node["mesh"] = push(&mut self.meshes, mesh).into();
        }
        push(&mut self.nodes, node)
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

        let position = self.accessor(View::Vectors, &positions);
        self.accessors[position]["min"] = json!(positions.iter().copied().reduce(Vec3::min));
        self.accessors[position]["max"] = json!(positions.iter().copied().reduce(Vec3::max));
        json!({
            "attributes": {
                "POSITION": position,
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
            push(&mut self.materials, material)
        })
    }

    pub fn add_camera(&mut self, camera: &Camera) {
        let near = camera.position.distance(camera.look_at) / 100.0;
        let lens = json!({
            "type": "perspective",
            "perspective": { "yfov": Camera::FIELD_OF_VIEW, "znear": near },
        });
        self.nodes.push(json!({
            "name": "camera",
            "camera": push(&mut self.cameras, lens),
            "translation": camera.position,
            "rotation": camera.rotation(),
        }));
    }

    /// Adds rising key times in seconds, for `animate`.
    pub fn add_times(&mut self, times: &[f32]) -> usize {
        let accessor = self.accessor(View::Keys, times);
        self.accessors[accessor]["min"] = json!([times.first()]);
        self.accessors[accessor]["max"] = json!([times.last()]);
        accessor
    }

    /// Keys a node's `translation` or `rotation`.
    pub fn animate<T: Pod>(&mut self, node: usize, property: &str, times: usize, values: &[T]) {
        let sampler = json!({ "input": times, "output": self.accessor(View::Keys, values) });
        self.channels.push(json!({
            "sampler": push(&mut self.samplers, sampler),
            "target": { "node": node, "path": property },
        }));
    }

    /// `T` is one to four floats, or one index.
    fn accessor<T: Pod>(&mut self, kind: View, values: &[T]) -> usize {
        let known = self.views.iter().position(|view| view.0 == kind);
        let view = known.unwrap_or_else(|| push(&mut self.views, (kind, Vec::new())));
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
        push(&mut self.accessors, accessor)
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        let views = std::mem::take(&mut self.views);
        let mut text = self.into_document(&views).to_string();
        text.push_str(&" ".repeat(text.len().next_multiple_of(4) - text.len()));
        let binary: usize = views.iter().map(|view| view.1.len()).sum();
        let total = 20 + text.len() + if binary > 0 { 8 + binary } else { 0 };
        let total = u32::try_from(total).map_err(|_| {
            let advice = "a GLB file holds at most 4 GiB; use fewer pieces or frames, or CSV";
            Error::in_file(path, advice)
        })?;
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

    fn into_document(self, views: &[(View, Vec<u8>)]) -> Value {
        let mut length = 0;
        let mut describe = |(kind, bytes): &(View, Vec<u8>)| {
            length += bytes.len();
            describe_view(*kind, length - bytes.len(), bytes.len())
        };
        let views = views.iter().map(&mut describe).collect();
        let buffer = (length > 0).then(|| json!({ "byteLength": length }));
        let animation = (!self.channels.is_empty()).then(
            || json!({ "name": "shot", "samplers": self.samplers, "channels": self.channels }),
        );
        let generator = concat!("spalt ", env!("CARGO_PKG_VERSION"));
        let mut document = json!({
            "asset": { "version": "2.0", "generator": generator },
            "scene": 0,
            "scenes": [{ "nodes": Vec::from_iter(0..self.nodes.len()) }],
        });
        let lists = [
            ("nodes", self.nodes),
            ("cameras", self.cameras),
            ("meshes", self.meshes),
            ("materials", self.materials),
            ("animations", Vec::from_iter(animation)),
            ("accessors", self.accessors),
            ("bufferViews", views),
            ("buffers", Vec::from_iter(buffer)),
        ];
        // glTF forbids empty lists.
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            document[key] = Value::Array(list);
        }
        document
    }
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

fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
