//! A state as a GLB file with three scenes: the visible mesh, its low-detail version, and the
//! colliders.

use std::{collections::HashMap, path::Path};

use glam::{DVec3, Vec3};
use serde_json::json;

use crate::{base::error::Result, mesh::Surface, model::RenderMaterial, playback::export::Glb};

pub struct StateModel {
    pub materials: Vec<RenderMaterial>,
    pub visible: Surface,
    pub low_detail: Surface,
    pub colliders: Vec<Collider>,
    /// The number of colliders that are standing. The rest are rubble.
    pub standing: usize,
}

/// A closed, convex triangle mesh.
#[derive(Clone)]
pub struct Collider {
    pub points: Vec<DVec3>,
    pub triangles: Vec<[u32; 3]>,
}

/// The game engine whose naming convention the colliders follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    /// UCX_NAME_01
    Unreal,
    /// NAME-convcolonly
    Godot,
}

impl StateModel {
    pub fn write(&self, name: &str, engine: Option<Engine>, path: &Path) -> Result<()> {
        let mut glb = Glb::new(&self.materials, path)?;
        glb.add_node(json!({ "name": name }), &self.visible);
        // Engines import only the scene that opens.
        if engine.is_some() {
            self.add_colliders(name, engine, &mut glb);
        }
        glb.end_scene("visible");
        glb.add_node(json!({ "name": format!("{name}_LOD1") }), &self.low_detail);
        glb.end_scene("low");
        if engine.is_none() {
            self.add_colliders(name, None, &mut glb);
            glb.end_scene("collision");
        }
        glb.write()
    }

    fn add_colliders(&self, model: &str, engine: Option<Engine>, glb: &mut Glb) {
        // Most colliders are boxes, and many differ only in position, so meshes are shared.
        let (mut indices_of, mut mesh_of) = (HashMap::new(), HashMap::new());
        for (number, Collider { points, triangles }) in self.colliders.iter().enumerate() {
            let rubble = if number < self.standing {
                ""
            } else {
                "rubble_"
            };
            let name = match engine {
                None => format!("collision_{rubble}{number}"),
                Some(Engine::Godot) => format!("collision_{rubble}{number}-convcolonly"),
                Some(Engine::Unreal) => format!("UCX_{model}_{:02}", number + 1),
            };
            let indices = *indices_of
                .entry(triangles)
                .or_insert_with(|| glb.add_indices(triangles.as_flattened()));
            let origin = if engine == Some(Engine::Unreal) {
                DVec3::ZERO
            } else {
                (points[0] * 1e3).round() / 1e3
            };
            let offsets = Vec::from_iter(points.iter().map(|&at| (at - origin).as_vec3()));
            let shape = Vec::from_iter(
                offsets
                    .iter()
                    .map(|&offset: &Vec3| (offset.as_dvec3() * 1e5).round().as_i64vec3()),
            );
            let mesh = *mesh_of
                .entry((indices, shape))
                .or_insert_with(|| glb.add_bare_mesh(&name, &offsets, indices));
            glb.add_root(&json!({ "name": name, "mesh": mesh, "translation": origin }));
        }
    }
}
