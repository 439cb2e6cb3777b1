//! The keys that give an object its shape.

use std::path::PathBuf;

use glam::DVec3;

use super::{
    building::BuildingDesign,
    data,
    document::Node,
    files::SceneFiles,
    materials::Materials,
    rigs::{Rig, RigKind},
};
use crate::{base::error::Result, procedural::rig::TreeKind};

pub const SHAPE_KEYS: [&str; 7] = [
    "mesh", "box", "sphere", "building", "vehicle", "tree", "pole",
];

#[derive(Debug, PartialEq)]
pub enum ObjectShape {
    Box(DVec3),
    Sphere(f64),
    Mesh(PathBuf),
    Building(BuildingDesign),
    Rig(Rig),
}

impl ObjectShape {
    /// Reads every shape that an object's table gives. A rig takes the `mesh` for its model.
    pub fn read_all(
        keys: &data::Object,
        table: &Node,
        files: &SceneFiles,
        materials: &Materials,
    ) -> Result<Vec<Self>> {
        let mut mesh = files.optional_file(&keys.mesh, table.at("mesh"))?;
        let mut shapes = Vec::from_iter(keys.r#box.map(|size| Self::Box(size.into())));
        shapes.extend(keys.sphere.map(Self::Sphere));
        if let Some(keys) = &keys.building {
            shapes.push(Self::Building(BuildingDesign::read(
                keys,
                table.at("building"),
                materials,
                files,
            )?));
        }
        for kind in RigKind::read_all(keys, table)? {
            let model = mesh.take();
            shapes.push(Self::Rig(Rig { kind, model }));
        }
        shapes.extend(mesh.map(Self::Mesh));
        Ok(shapes)
    }

    pub fn only(mut shapes: impl Iterator<Item = Self>, table: &Node) -> Result<Self> {
        let fault = match (shapes.next(), shapes.next()) {
            (Some(shape), None) => return Ok(shape),
            (None, _) => "has no shape; give it",
            (Some(_), Some(_)) => "has several shapes; keep only",
        };
        Err(table.place.error(format!(
            "this object {fault} one of mesh = \"FILE\", box = [x, y, z], sphere = RADIUS and building = {{ ... }}, or a `vehicle`, `tree` or `pole`"
        )))
    }

    /// The material of an object that names none.
    pub fn default_material(&self, materials: &Materials) -> u32 {
        match self {
            Self::Building(design) => design.default_material(materials),
            Self::Rig(rig) => materials.built_in(match &rig.kind {
                RigKind::Tree(tree) if tree.kind == TreeKind::Tree => "wood",
                _ => "steel",
            }),
            _ => materials.default_index(),
        }
    }
}
