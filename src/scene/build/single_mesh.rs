//! One mesh with the keys of an object, as `spalt fracture` takes it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{
    cut::{Cut, SourceMesh},
    data,
    deserialize::read_table,
    document,
    document::read_text,
    files::SceneFiles,
    materials::Materials,
    object::Object,
    scatter::Instance,
    shape::ObjectShape,
};
use crate::{
    base::{
        error::{Error, Result},
        material::Material,
        math::Random,
        paths::folder_of,
    },
    fracture::{Corners, Fracture, Kind, Progress, roughen_fracture, split_non_manifold},
    mesh::PbrMaterial,
};

/// Keys that are refused, because they place or move an object, or need a bake.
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

/// Keys that also mean something only in a scene, but get just a warning.
const IGNORED_KEYS: [&str; 5] = ["scatter", "release", "flex", "animation", "clip"];

pub struct SingleMeshScene {
    pub warnings: Vec<String>,
    object: Object,
    source: SourceMesh,
    materials: Vec<(String, Material)>,
}

impl SingleMeshScene {
    /// `keys` is a TOML file, and each override is `KEY=VALUE`.
    pub fn read(
        mesh: &Path,
        keys: Option<&Path>,
        overrides: &[String],
        texture_folders: &[PathBuf],
    ) -> Result<Self> {
        let text = keys.map(read_text).transpose()?.unwrap_or_default();
        let mut table = document::parse(keys.unwrap_or(mesh), &text, overrides)?;
        if let Some(node) = SCENE_KEYS.iter().find_map(|key| table.get(key)) {
            return Err(node
                .place
                .error("this key means something only in a scene; remove it"));
        }
        let ignored = IGNORED_KEYS.iter().filter(|key| table.has(key));
        let mut warnings = Vec::from_iter(
            ignored.map(|key| format!("`{key}` means something only in a scene, and is ignored")),
        );
        table.remove("scatter");
        let object_keys: data::Object = read_table(&table)?;
        let materials = Materials::read(&data::Named::new(), &table)?;
        let files = SceneFiles::beside(keys.unwrap_or(Path::new("")));
        let keys_folder = keys.map(|keys| folder_of(keys).to_owned());
        let texture_folders = [texture_folders, keys_folder.as_slice()].concat();
        let object = Object::read(
            Instance::original("", &object_keys, &table),
            Some(ObjectShape::Mesh(mesh.into())),
            &files,
            &materials,
        )?;
        if object.fracture.kind == Kind::Whole
            && object_keys.fracture.is_none()
            && !object.is_assembled()
        {
            return Err(Error::input(
                "say how to cut it, with --pieces N, --size WIDTH or --pattern NAME",
            ));
        }

        let source = SourceMesh::read(mesh, &texture_folders)?;
        warnings.extend(source.mesh.notes.iter().cloned());
        let surface_materials = source.mesh.materials.iter();
        warnings.extend(PbrMaterial::reference_warnings(
            surface_materials.map(|material| &material.pbr),
        ));
        Ok(Self {
            warnings,
            object,
            source,
            materials: materials.into_list(),
        })
    }

    /// Cuts the mesh and adds its detail. Every surface material gets a colour.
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
            |group| cut.material_groups[group as usize].detail,
            seed,
        )?;
        (pieces.fragments.par_iter_mut().zip(&mut *corners))
            .for_each(|(fragment, corners)| split_non_manifold(fragment, corners));
        if let Some(transfer) = self.source.mesh.primvars.as_ref().map(|own| own.transfer()) {
            for (fragment, corners) in pieces.fragments.iter_mut().zip(corners) {
                let to_source = self.object.from_file.inverse()
                    * glam::DAffine3::from_translation(fragment.mass.centre);
                for original in transfer.onto(&mut fragment.surface, to_source) {
                    corners.point_of.push(corners.point_of[original as usize]);
                }
            }
        }
        for fragment in &pieces.fragments {
            let physical =
                &self.materials[cut.material_groups[fragment.group as usize].material as usize].1;
            for triangle in &fragment.surface.triangles {
                cut.materials[triangle.material as usize]
                    .colour
                    .get_or_insert(physical.colour);
            }
        }
        Ok(cut)
    }
}
