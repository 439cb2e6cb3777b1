//! The material libraries of OBJ files. A missing or faulty material is left at its defaults, but losing a material or
//! a texture to a stray byte is an error.

use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};

use super::{Parsed, Reading, textures::find_file};
use crate::{
    base::{
        input::read_input,
        paths::folder_of,
        text::{self, first_word, quoted},
    },
    mesh::{Mapping, SurfaceMaterial, TextureSlot, Wrap},
};

/// Fills in the `materials` that an MTL file defines.
pub fn read_library(
    path: &Path,
    materials: &mut [SurfaceMaterial],
    reading: &mut Reading,
) -> Parsed<()> {
    let Ok(bytes) = read_input(path) else {
        return Ok(());
    };
    let text = text::decode_checked(&bytes)?;
    let statements = Vec::from_iter(text::lines(&text).map(|line| first_word(line.1)));
    let (mut defined, mut missing_maps) = (Vec::new(), Vec::new());
    for own in statements.chunk_by(|_, next| next.0 != "newmtl") {
        let ("newmtl", name) = own[0] else { continue };
        defined.push(name);
        let Some(material) = materials.iter_mut().find(|material| material.name == name) else {
            continue;
        };
        for &(keyword, rest) in own {
            let keyword = keyword.to_lowercase();
            match slot_of(&keyword, rest) {
                Some(slot) => {
                    let file = find_map(rest, folder_of(path));
                    missing_maps.extend(file.is_none().then_some(rest));
                    let texture = reading.found_texture(rest, file);
                    material.pbr.set_map(slot, texture, mapping(slot, rest));
                }
                None if is_map(&keyword) => {
                    reading.note(format!(
                        "`{keyword}` of the material {} is not carried",
                        quoted(name)
                    ));
                }
                None => {}
            }
        }
        material.pbr.find_opacity_in_alpha();
        set_factors(material, own);
    }
    // A name with a stray byte matters only if it could be that of a material which was not found.
    let is_lost = |name: &str| !name.is_ascii() && !defined.contains(&name);
    if materials.iter().any(|material| is_lost(&material.name)) {
        text::check_values(&bytes, defined)?;
    }
    text::check_values(&bytes, missing_maps)
}

fn set_factors(material: &mut SurfaceMaterial, statements: &[(&str, &str)]) {
    let find = |wanted: &str| {
        statements
            .iter()
            .rfind(|own| own.0.eq_ignore_ascii_case(wanted))
    };
    let number = |wanted: &str| {
        let value = text::number(first_word(find(wanted)?.1).0).ok();
        value.filter(|own| own.is_finite()).map(|own| own as f32)
    };
    let share = |wanted| number(wanted).map(|own| own.clamp(0.0, 1.0));
    let colour = |wanted| {
        Some(
            text::position(find(wanted)?.1)
                .ok()?
                .as_vec3()
                .max(Vec3::ZERO),
        )
    };
    let pbr = &mut material.pbr;
    material.colour = colour("kd").map(|own| own.min(Vec3::ONE).into());
    // The inverse of what Blender writes for a roughness.
    let of_exponent = number("ns").map(|own| 1.0 - (own / 1000.0).clamp(0.0, 1.0).sqrt());
    let [rough, metal, glow] = [
        TextureSlot::Roughness,
        TextureSlot::Metallic,
        TextureSlot::Emission,
    ]
    .map(|slot| pbr.map(slot).map(|_| 1.0));
    pbr.roughness = rough
        .or(share("pr"))
        .or(of_exponent)
        .unwrap_or(pbr.roughness);
    pbr.metallic = metal.or(share("pm")).unwrap_or(pbr.metallic);
    pbr.emission = glow
        .map(Vec3::splat)
        .or(colour("ke"))
        .unwrap_or_default()
        .into();
    // Some exporters write an opacity of 0 for solid things, and most write a white `Tf` for them.
    let opacity = share("d").or(share("tr").map(|own| 1.0 - own));
    pbr.opacity = opacity.filter(|&own| own > 0.0).unwrap_or(1.0);
    let refracts = number("illum").is_some_and(|model| [6.0, 7.0, 9.0].contains(&model));
    pbr.transmission = share("tf").filter(|_| refracts).unwrap_or(0.0);
}

/// Whether a statement, in lower case, names a picture.
pub fn is_map(keyword: &str) -> bool {
    keyword.starts_with("map_") || ["norm", "bump", "disp", "decal", "refl"].contains(&keyword)
}

fn slot_of(keyword: &str, rest: &str) -> Option<TextureSlot> {
    Some(match keyword {
        "map_kd" => TextureSlot::Colour,
        "map_d" => TextureSlot::Opacity,
        "map_pr" => TextureSlot::Roughness,
        "map_pm" => TextureSlot::Metallic,
        "map_ke" => TextureSlot::Emission,
        "norm" => TextureSlot::Normal,
        // Blender writes its normal maps so, with a strength.
        "map_bump" if rest.contains("-bm") => TextureSlot::Normal,
        _ => return None,
    })
}

fn mapping(slot: TextureSlot, words: &str) -> Mapping {
    let after = |option| {
        words
            .split_whitespace()
            .skip_while(move |&word| word != option)
            .skip(1)
    };
    let numbers = |option, default: f32| {
        let mut own =
            after(option).map_while(|word| word.parse().ok().filter(|own: &f32| own.is_finite()));
        Vec2::new(own.next().unwrap_or(default), own.next().unwrap_or(default))
    };
    let channel = after("-imfchan").next().and_then(|own| "rgbm".find(own));
    let is_clamped = after("-clamp").next() == Some("on");
    Mapping {
        channel: channel.unwrap_or(0) as u8,
        offset: numbers("-o", 0.0),
        scale: numbers("-s", 1.0),
        wrap: [if is_clamped {
            Wrap::Clamp
        } else {
            Wrap::Repeat
        }; 2],
        strength: if slot == TextureSlot::Normal {
            numbers("-bm", 1.0).x
        } else {
            1.0
        },
        ..Mapping::default()
    }
}

/// Finds the file of a map statement. Options may come before the name, which may hold spaces.
pub fn find_map(words: &str, folder: &Path) -> Option<PathBuf> {
    let starts = std::iter::once(0).chain(words.match_indices([' ', '\t']).map(|(at, _)| at + 1));
    let names = starts.map(|start| words[start..].trim_matches('"'));
    let as_written = names
        .clone()
        .map(|name| folder.join(name.replace('\\', "/")));
    (as_written.into_iter().find(|path| path.is_file()))
        .or_else(|| names.into_iter().find_map(|name| find_file(name, folder)))
}
