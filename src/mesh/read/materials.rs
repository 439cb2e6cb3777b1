//! The materials of OBJ and glTF files. A missing or faulty one is left at its defaults, but losing
//! a material or a texture to a stray byte is an error.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use glam::Vec3;
use gltf::json::Index;
use serde_json::Value;

use super::{
    Parsed,
    accessor::{Buffers, check_uri, find_uri},
    textures::{TextureFolders, reference},
};
use crate::{
    base::input::read_input,
    mesh::{Texture, TextureSlot},
};

use crate::{
    base::{
        paths::folder_of,
        text::{self, first_word},
    },
    mesh::{Image, PbrMaterial, SurfaceMaterial},
};

/// Fills in the `materials` that an MTL file defines.
pub fn read_library(
    path: &Path,
    materials: &mut [SurfaceMaterial],
    folders: &TextureFolders,
) -> Parsed<()> {
    let Ok(bytes) = read_input(path) else {
        return Ok(());
    };
    let (folder, mut images, mut current) = (folder_of(path), HashMap::new(), None);
    let text = text::decode_checked(&bytes)?;
    let (mut defined, mut missing_maps) = (Vec::new(), Vec::new());
    for (_, line) in text::lines(&text) {
        let (keyword, rest) = first_word(line);
        if keyword == "newmtl" {
            current = materials.iter().position(|material| material.name == rest);
            defined.push(rest);
        }
        let Some(SurfaceMaterial {
            colour,
            pbr: finish,
            ..
        }) = current.map(|index| &mut materials[index])
        else {
            continue;
        };
        let share = text::number(first_word(rest).0)
            .ok()
            .filter(|value| value.is_finite())
            .map(|value| value.clamp(0.0, 1.0) as f32);
        let mut image = || {
            let load = || {
                let file = find_map(rest, folder);
                missing_maps.extend(file.is_none().then_some(rest));
                folders.load(&file?)
            };
            images.entry(rest).or_insert_with(load).clone()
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
            ("map_kd", _) => finish.set_texture(TextureSlot::Colour, image()),
            ("map_d", _) => finish.has_holes = true,
            ("norm", _) => finish.set_texture(TextureSlot::Normal, image()),
            // Blender writes its normal maps so, with a strength.
            ("map_bump", _) if rest.starts_with("-bm") => {
                finish.set_texture(TextureSlot::Normal, image())
            }
            _ => {}
        }
    }
    // A name with a stray byte matters only if it could be that of a material which was not found.
    let is_lost = |name: &str| !name.is_ascii() && !defined.contains(&name);
    if materials.iter().any(|material| is_lost(&material.name)) {
        text::check_values(&bytes, defined)?;
    }
    text::check_values(&bytes, missing_maps)
}

/// Finds the file of a map statement. Options may come before the name, which may hold spaces, or
/// be a path on another machine.
pub fn find_map(words: &str, folder: &Path) -> Option<PathBuf> {
    let words = words.replace('\\', "/");
    let starts =
        std::iter::once(0).chain(words.match_indices([' ', '\t', '/']).map(|(at, _)| at + 1));
    starts
        .map(|start| folder.join(words[start..].trim_matches('"')))
        .find(|path| path.is_file())
}

/// Loads an entry of a glTF's `images`.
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

/// Reads a glTF's materials. The two lists are the document's textures and images.
pub fn gltf_materials(
    materials: &[gltf::json::Material],
    [textures, images]: &[Value; 2],
    buffers: &Buffers,
    folders: &TextureFolders,
) -> Parsed<Vec<PbrMaterial>> {
    let mut loaded: BTreeMap<u64, Option<Texture>> = BTreeMap::new();
    let mut texture = |index: Option<Index<gltf::json::Texture>>| {
        let source = textures[index?.value()]["source"].as_u64()?;
        let load = || gltf_texture(&images[source as usize], buffers, folders);
        loaded.entry(source).or_insert_with(load).clone()
    };
    let finish = |material: &gltf::json::Material| {
        use gltf::json::{material::AlphaMode, validation::Checked::Valid};
        let (factors, mode) = (&material.pbr_metallic_roughness, material.alpha_mode);
        let [red, green, blue, alpha] = factors
            .base_color_factor
            .0
            .map(|value| value.clamp(0.0, 1.0));
        let colour_map = texture(factors.base_color_texture.as_ref().map(|info| info.index));
        let mut finish = PbrMaterial {
            roughness: factors.roughness_factor.0.clamp(0.0, 1.0),
            metallic: factors.metallic_factor.0.clamp(0.0, 1.0),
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
            ..PbrMaterial::default()
        };
        let normal = material.normal_texture.as_ref().map(|info| info.index);
        let roughness = factors
            .metallic_roughness_texture
            .as_ref()
            .map(|info| info.index);
        finish.set_texture(TextureSlot::Colour, colour_map);
        finish.set_texture(TextureSlot::Normal, texture(normal));
        finish.set_texture(TextureSlot::Roughness, texture(roughness));
        finish
    };
    let pbr_materials = materials.iter().map(finish).collect();
    let missing = loaded.iter().filter(|(_, texture)| texture.is_none());
    for uri in missing.filter_map(|(&source, _)| images[source as usize]["uri"].as_str()) {
        check_uri(uri).map_err(|cause| format!("the texture {cause}"))?;
    }
    Ok(pbr_materials)
}
