//! Materials as OBJ and glTF have them.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::names::Names;
use crate::{
    mesh::{Finish, Map, Texture},
    model::Look,
};

/// For each look, the names of its outer and its inner faces, all different.
pub fn material_names(looks: &[Look], name: fn(&mut Names, &str) -> String) -> Vec<[String; 2]> {
    let mut names = Names::default();
    let outer = Vec::from_iter(looks.iter().map(|look| name(&mut names, &look.name)));
    outer
        .into_iter()
        .map(|outer| [outer.clone(), names.distinct(outer + "_inner")])
        .collect()
}

/// With `has_images` it names the pictures, which are to lie beside it.
pub fn write_library(
    out: &mut impl Write,
    looks: &[Look],
    names: &[[String; 2]],
    has_images: bool,
) -> io::Result<()> {
    for (look, [outer, inner]) in looks.iter().zip(names) {
        let finish = &look.finish;
        let colour_map = finish.texture(Map::Colour).filter(|_| has_images);
        let [red, green, blue] = colour_map.as_ref().map_or(look.colour, |_| finish.tint);
        writeln!(out, "\nnewmtl {outer}\nKd {red} {green} {blue}")?;
        if !finish.is_plain() {
            writeln!(
                out,
                "Pr {}\nPm {}\nd {}",
                finish.roughness, finish.metallic, finish.opacity
            )?;
        }
        let normal_map = finish.texture(Map::Normal).filter(|_| has_images);
        for (keyword, image) in [
            ("map_Kd", colour_map.clone()),
            ("map_d", colour_map.filter(|_| finish.has_holes)),
            ("map_Bump -bm 1", normal_map),
        ] {
            image.map_or(Ok(()), |image| writeln!(out, "{keyword} {}", image.name()))?;
        }
        let [red, green, blue] = look.inner_colour;
        writeln!(out, "\nnewmtl {inner}\nKd {red} {green} {blue}")?;
    }
    Ok(())
}

/// `texture` gives a picture's number in the file, if it can have one.
pub fn gltf_material(
    look: &Look,
    inner: bool,
    mut texture: impl FnMut(Texture) -> Option<usize>,
) -> Value {
    let maps = [Map::Colour, Map::Roughness, Map::Normal].map(|map| {
        let own = look.finish.texture(map).filter(|_| !inner)?;
        Some(json!({ "index": texture(own)? }))
    });
    let finish = if inner {
        &Finish::default()
    } else {
        &look.finish
    };
    let [red, green, blue] = if maps[0].is_some() {
        finish.tint
    } else {
        look.colour_of(inner)
    }
    .map(|value| value.clamp(0.0, 1.0));
    let mut material = json!({
        "name": format!("{}{}", look.name, if inner { "_inner" } else { "" }),
        "pbrMetallicRoughness": {
            "baseColorFactor": [red, green, blue, finish.opacity],
            "metallicFactor": finish.metallic,
            "roughnessFactor": finish.roughness,
        },
    });
    let [colour, roughness, normal] = maps;
    for (key, map) in [
        ("baseColorTexture", colour),
        ("metallicRoughnessTexture", roughness),
    ] {
        map.into_iter()
            .for_each(|map| material["pbrMetallicRoughness"][key] = map);
    }
    normal
        .into_iter()
        .for_each(|map| material["normalTexture"] = map);
    if finish.opacity < 1.0 || finish.has_holes {
        material["alphaMode"] = json!(if finish.opacity < 1.0 {
            "BLEND"
        } else {
            "MASK"
        });
        material["doubleSided"] = json!(true);
    }
    material
}
