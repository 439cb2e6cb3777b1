//! One mesh with the keys of an object, as `spalt fracture` takes it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{
    cut::{Cut, Source},
    document::{self, Table},
    files::SceneFiles,
    form::Form,
    materials::Materials,
    object::Object,
    read_text,
    scatter::Spot,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
        math::Random,
        paths::folder_of,
    },
    fracture::{Corners, Fracture, Kind, Progress, part_pinches, roughen_fracture},
    mesh::Finish,
};

/// They place or move an object, or need a bake.
const SCENE_KEYS: [&str; 10] = [
    "position",
    "rotation",
    "velocity",
    "spin",
    "fixed",
    "anchor",
    "bonds",
    "chunks",
    "render_mesh",
    "match",
];

/// These too, but they are let pass.
const IDLE_KEYS: [&str; 4] = ["scatter", "release", "flex", "animation"];

pub struct LoneMesh {
    pub warnings: Vec<String>,
    object: Object,
    source: Source,
    materials: Vec<(String, Material)>,
}

impl LoneMesh {
    /// `keys` is a TOML file, and each override is `KEY=VALUE`.
    pub fn read(
        mesh: &Path,
        keys: Option<&Path>,
        overrides: &[String],
        texture_folders: &[PathBuf],
    ) -> Result<Self> {
        let text = keys.map(read_text).transpose()?.unwrap_or_default();
        let table = document::parse(keys.unwrap_or(mesh), &text, overrides)?;
        if let Some(node) = SCENE_KEYS.iter().find_map(|key| table.get(key)) {
            return Err(node
                .place
                .error("this key means something only in a scene; remove it"));
        }
        let materials = Materials::read(&Table::new())?;
        let files = SceneFiles::beside(keys.unwrap_or(Path::new("")));
        let keys_folder = keys.map(|keys| folder_of(keys).to_owned());
        let texture_folders = [texture_folders, keys_folder.as_slice()].concat();
        let object = Object::read(
            "",
            &table,
            Some(Form::Mesh(mesh.into())),
            Spot::HERE,
            &files,
            &materials,
        )?;
        if object.recipe.kind == Kind::Whole
            && table.get("fracture").is_none()
            && !object.is_assembled()
        {
            return Err(Error::input(
                "say how to cut it, with --pieces N, --size WIDTH or --pattern NAME",
            ));
        }
        let idle = IDLE_KEYS.iter().filter(|key| table.get(key).is_some());
        let source = Source::read(mesh, &texture_folders)?;
        let references = Finish::reference_warnings(
            source
                .mesh
                .materials
                .iter()
                .map(|material| &material.finish),
        );
        Ok(Self {
            warnings: idle
                .map(|key| format!("`{key}` means something only in a scene, and is ignored"))
                .chain(references)
                .collect(),
            object,
            source,
            materials: materials.into_list(),
        })
    }

    /// With its detail. Each surface material has a colour.
    pub fn cut(&self, seed: u64, progress: Progress) -> Result<Cut<(Fracture, Vec<Corners>)>> {
        let mut cut = self.object.cut(
            &self.source,
            &self.materials,
            Random::new(seed),
            progress,
            |corners| corners,
        )?;
        let (pieces, corners) = &mut cut.geometry;
        roughen_fracture(
            pieces,
            corners,
            |group| cut.stuffs[group as usize].detail,
            seed,
        )?;
        (pieces.fragments.par_iter_mut().zip(corners))
            .for_each(|(fragment, corners)| part_pinches(fragment, corners));
        for fragment in &pieces.fragments {
            let physical = &self.materials[cut.stuffs[fragment.group as usize].material as usize].1;
            for triangle in &fragment.surface.triangles {
                cut.materials[triangle.material as usize]
                    .colour
                    .get_or_insert(physical.colour);
            }
        }
        Ok(cut)
    }
}
