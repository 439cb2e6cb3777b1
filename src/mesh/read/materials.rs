//! The materials of OBJ and glTF files. One that is missing or faulty costs only its look.

use std::{collections::HashMap, path::Path};

use glam::Vec3;
use serde_json::Value;

use super::accessor::Buffers;
use crate::{
    base::{
        input::read_file,
        output::{extension, folder_of},
        text::{self, first_word},
    },
    mesh::{Finish, Image, SurfaceMaterial},
};

/// Fills in those of `materials` that an MTL file names.
pub fn read_library(path: &Path, materials: &mut [SurfaceMaterial]) {
    let Ok(bytes) = read_file(path) else { return };
    let (folder, mut images, mut current) = (folder_of(path), HashMap::new(), None);
    for (_, line) in text::lines(&text::decode(&bytes)) {
        let (keyword, rest) = first_word(line);
        if keyword == "newmtl" {
            current = materials.iter().position(|material| material.name == rest);
        }
        let Some(SurfaceMaterial { colour, finish, .. }) =
            current.map(|index| &mut materials[index])
        else {
            continue;
        };
        let share = text::number(first_word(rest).0)
            .ok()
            .filter(|value| value.is_finite())
            .map(|value| value.clamp(0.0, 1.0) as f32);
        let mut image = || {
            images
                .entry(rest.to_owned())
                .or_insert_with(|| find_image(rest, folder))
                .clone()
        };
        match (keyword.to_lowercase().as_str(), share) {
            ("kd", _) => {
                *colour = text::position(rest)
                    .ok()
                    .map(|c| c.as_vec3().clamp(Vec3::ZERO, Vec3::ONE).into())
            }
            ("pr", Some(share)) => finish.roughness = share,
            ("pm", Some(share)) => finish.metallic = share,
            // Some exporters write 0 for solid things.
            ("d", Some(share)) if share > 0.0 => finish.opacity = share,
            ("map_kd", _) => finish.colour_map = image(),
            ("map_d", _) => finish.has_holes = true,
            ("norm", _) => finish.normal_map = image(),
            // Blender writes its normal maps so, with a strength.
            ("map_bump", _) if rest.starts_with("-bm") => finish.normal_map = image(),
            _ => {}
        }
    }
}

/// Options may come before the name, which may hold spaces, or be a path on another machine.
fn find_image(words: &str, folder: &Path) -> Option<Image> {
    let words = words.replace('\\', "/");
    let starts =
        std::iter::once(0).chain(words.match_indices([' ', '\t', '/']).map(|(at, _)| at + 1));
    starts
        .map(|start| folder.join(words[start..].trim_matches('"')))
        .find_map(|path| Image::new(&read_file(&path).ok()?, &extension(&path)))
}

/// `lists` are the document's textures and images.
pub fn gltf_finishes(
    materials: &[gltf::json::Material],
    [textures, images]: &[Value; 2],
    buffers: &Buffers,
) -> Vec<Finish> {
    let mut loaded: HashMap<u64, Option<Image>> = HashMap::new();
    let mut image = |texture: Option<usize>| {
        let source = textures[texture?]["source"].as_u64()?;
        let load = || {
            let (uri, view) = (
                images[source as usize]["uri"].as_str(),
                images[source as usize]["bufferView"].as_u64(),
            );
            match uri {
                Some(uri) => Image::new(&buffers.load(Some(uri)).ok()?, &extension(Path::new(uri))),
                None => Image::new(buffers.view(view? as usize)?, ""),
            }
        };
        loaded.entry(source).or_insert_with(load).clone()
    };
    let finish = |material: &gltf::json::Material| {
        use gltf::json::{material::AlphaMode, validation::Checked::Valid};
        let (pbr, mode) = (&material.pbr_metallic_roughness, material.alpha_mode);
        let [red, green, blue, alpha] = pbr.base_color_factor.0.map(|value| value.clamp(0.0, 1.0));
        let colour_map = image(
            pbr.base_color_texture
                .as_ref()
                .map(|info| info.index.value()),
        );
        Finish {
            roughness: pbr.roughness_factor.0.clamp(0.0, 1.0),
            metallic: pbr.metallic_factor.0.clamp(0.0, 1.0),
            opacity: if mode == Valid(AlphaMode::Blend) {
                alpha
            } else {
                1.0
            },
            has_holes: colour_map.is_some() && mode != Valid(AlphaMode::Opaque),
            tint: if colour_map.is_some() {
                [red, green, blue]
            } else {
                [1.0; 3]
            },
            colour_map,
            normal_map: image(
                material
                    .normal_texture
                    .as_ref()
                    .map(|info| info.index.value()),
            ),
            roughness_map: image(
                pbr.metallic_roughness_texture
                    .as_ref()
                    .map(|info| info.index.value()),
            ),
        }
    };
    materials.iter().map(finish).collect()
}
