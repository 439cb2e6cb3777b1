//! The keys that give an object its shape.

use std::path::PathBuf;

use glam::DVec3;

use super::{
    SIZE,
    building::Design,
    document::Node,
    files::SceneFiles,
    materials::Materials,
    rigs::{Plan, Rig},
    values::Keys,
};
use crate::{base::error::Result, procedural::rig::Habit};

pub const SHAPE_KEYS: [&str; 7] = [
    "mesh", "box", "sphere", "building", "vehicle", "tree", "pole",
];

#[derive(Debug, PartialEq)]
pub enum Form {
    Box(DVec3),
    Sphere(f64),
    Mesh(PathBuf),
    Building(Design),
    Rig(Rig),
}

impl Form {
    /// All that an object's table gives. A rig takes the `mesh` for its model.
    pub fn read_all(
        keys: &mut Keys,
        table: &Node,
        files: &SceneFiles,
        materials: &Materials,
    ) -> Result<Vec<Self>> {
        let mut mesh = keys.read("mesh", |node| files.file(node))?;
        let others = [
            keys.vector("box", SIZE)?.map(Self::Box),
            keys.number("sphere", SIZE)?.map(Self::Sphere),
            keys.read("building", |node| Design::read(node, materials, files))?
                .map(Self::Building),
        ];
        let mut forms = Vec::from_iter(others.into_iter().flatten());
        for plan in Plan::read(keys, table)?.into_iter().flatten() {
            let model = mesh.take();
            forms.push(Self::Rig(Rig { plan, model }));
        }
        forms.extend(mesh.map(Self::Mesh));
        Ok(forms)
    }

    pub fn only(mut forms: impl Iterator<Item = Self>, table: &Node) -> Result<Self> {
        let fault = match (forms.next(), forms.next()) {
            (Some(form), None) => return Ok(form),
            (None, _) => "has no shape; give it",
            (Some(_), Some(_)) => "has several shapes; keep only",
        };
        Err(table.place.error(format!(
            "this object {fault} one of mesh = \"FILE\", box = [x, y, z], sphere = RADIUS and building = {{ ... }}, or a `vehicle`, `tree` or `pole`"
        )))
    }

    /// The object's material, where it names none.
    pub fn usual_material(&self, materials: &Materials) -> u32 {
        match self {
            Self::Building(design) => design.usual_material(materials),
            Self::Rig(rig) => materials.built_in(match &rig.plan {
                Plan::Tree(tree) if tree.habit == Habit::Tree => "wood",
                _ => "steel",
            }),
            _ => materials.default_index(),
        }
    }
}
