//! The materials of OBJ and glTF files. One that is missing or faulty costs only its look.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use glam::Vec3;
use gltf::json::Index;
use serde_json::Value;

use super::{
    accessor::{Buffers, find_uri},
    textures::{TextureFolders, reference},
};
use crate::{
    base::input::read_input,
    mesh::{Map, Texture},
};

use crate::{
    base::{
        paths::folder_of,
        text::{self, first_word},
    },
    mesh::{Finish, Image, SurfaceMaterial},
};

/// Fills in those of `materials` that an MTL file names.
pub fn read_library(path: &Path, materials: &mut [SurfaceMaterial], folders: &TextureFolders) {
    let Ok(bytes) = read_input(path) else { return };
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
                .or_insert_with(|| folders.load(&find_map(rest, folder)?))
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
            ("map_kd", _) => finish.set_texture(Map::Colour, image()),
            ("map_d", _) => finish.has_holes = true,
            ("norm", _) => finish.set_texture(Map::Normal, image()),
            // Blender writes its normal maps so, with a strength.
            ("map_bump", _) if rest.starts_with("-bm") => finish.set_texture(Map::Normal, image()),
            _ => {}
        }
    }
}

/// Options may come before the name, which may hold spaces, or be a path on another machine.
pub fn find_map(words: &str, folder: &Path) -> Option<PathBuf> {
    let words = words.replace('\\', "/");
    let starts =
        std::iter::once(0).chain(words.match_indices([' ', '\t', '/']).map(|(at, _)| at + 1));
    starts
        .map(|start| folder.join(words[start..].trim_matches('"')))
        .find(|path| path.is_file())
}

/// An entry of a glTF's `images`.
fn gltf_texture(image: &Value, buffers: &Buffers, folders: &TextureFolders) -> Option<Texture> {
    let embedded = |bytes: &[u8]| Image::validated(bytes, "").map(Texture::Image);
    if let Some(uri) = image["uri"].as_str() {
        return match find_uri(uri, buffers.path) {
            Some(file) => file.is_file().then(|| folders.load(&file))?,
            None => embedded(&buffers.load(Some(uri)).ok()?),
        };
    }
    let view = image["bufferView"].as_u64()? as usize;
    // A buffer can be any file too.
    match buffers.file_of_view(view) {
        Some(file) if !folders.contain(&file) => reference(&file),
        _ => embedded(buffers.view(view)?),
    }
}

/// The two lists are the document's textures and images.
pub fn gltf_finishes(
    materials: &[gltf::json::Material],
    [textures, images]: &[Value; 2],
    buffers: &Buffers,
    folders: &TextureFolders,
) -> Vec<Finish> {
    let mut loaded: HashMap<u64, Option<Texture>> = HashMap::new();
    let mut texture = |index: Option<Index<gltf::json::Texture>>| {
        let source = textures[index?.value()]["source"].as_u64()?;
        let load = || gltf_texture(&images[source as usize], buffers, folders);
        loaded.entry(source).or_insert_with(load).clone()
    };
    let finish = |material: &gltf::json::Material| {
        use gltf::json::{material::AlphaMode, validation::Checked::Valid};
        let (pbr, mode) = (&material.pbr_metallic_roughness, material.alpha_mode);
        let [red, green, blue, alpha] = pbr.base_color_factor.0.map(|value| value.clamp(0.0, 1.0));
        let colour_map = texture(pbr.base_color_texture.as_ref().map(|info| info.index));
        let mut finish = Finish {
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
            ..Finish::default()
        };
        let normal = material.normal_texture.as_ref().map(|info| info.index);
        let roughness = pbr
            .metallic_roughness_texture
            .as_ref()
            .map(|info| info.index);
        finish.set_texture(Map::Colour, colour_map);
        finish.set_texture(Map::Normal, texture(normal));
        finish.set_texture(Map::Roughness, texture(roughness));
        finish
    };
    materials.iter().map(finish).collect()
}
